"""From a typed line to the tokens that a model reads."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from unkmt.text.languages import language_name
from unkmt.text.lines import MAX_TOKENS, require_short, require_within_limit
from unkmt.text.typed import ForeignSpeller, JapaneseSpeller, Speller
from unkmt.text.unseen.glossary import Glossary
from unkmt.text.unseen.lexicon import Lexicon
from unkmt.text.unseen.marks import Mark, Marker, Side
from unkmt.text.unseen.slots import segment_between
from unkmt.text.unseen.terms import Finder, Term, without_overlaps

# Hides a term from sentence splitting and respelling. To them it is a digit, and no input has it,
# since NFKC makes it a plain 0.
HIDDEN = "\N{MATHEMATICAL BOLD DIGIT ZERO}"


class Sentence(NamedTuple):
    text: str
    tokens: list[str]
    marks: Sequence[Mark] = ()
    rare: Sequence[Term] = ()  # words that are left to the model


class Line(NamedTuple):
    """A line of input, as the model will read it."""

    number: int
    text: str
    sentences: list[Sentence]  # none if it has no letter or digit outside its `terms`
    terms: Sequence[Term] = ()  # the glossary's, literal strings, and numbers in digits


class Reader:
    def __init__(self, source: Side, target: Side, lexicon: Lexicon | None, language: str) -> None:
        self._segmenter = source.segmenter
        spellers = {"English": Speller, "Japanese": JapaneseSpeller}
        self._speller = spellers.get(language_name(language), ForeignSpeller)(*source)
        self.marker = Marker(source, target)
        self.finder = Finder(lexicon, source.can_read) if lexicon else None

    def line(self, typed: str, origin: str | Path, number: int, glossary: Glossary | None) -> Line:
        """Refuses a line that is too long, naming `origin` and the line's number."""
        text = self._speller.plain(require_short(typed, origin, number))
        require_short(text, origin, number)
        terms = list(glossary.terms(text)) if glossary else []
        if self.finder:
            terms += [*self.finder.honoured(text, terms), *self.finder.fixed(text, terms)]
        terms = without_overlaps(terms)
        hidden = with_texts(text, terms, [HIDDEN] * len(terms))
        has_words = any(map(str.isalnum, hidden.replace(HIDDEN, "")))
        parts = self._speller.sentences(hidden) if has_words else []
        sentences = self._sentences(parts, iter(terms), with_stops=True)
        if sum(len(sentence.tokens) for sentence in sentences) > MAX_TOKENS:
            as_given = self._sentences(parts, iter(terms), with_stops=False)
            require_within_limit([t for s in as_given for t in s.tokens], origin, number)
        return Line(number, text, sentences, terms)

    def _sentences(
        self, parts: Sequence[str], hidden: Iterator[Term], with_stops: bool
    ) -> list[Sentence]:
        sentences = []
        for part in parts:
            text = self._speller.cased(part + self._speller.missing_stop(part) * with_stops)
            places = [at for at, c in enumerate(text) if c == HIDDEN] if HIDDEN in text else []
            terms = [next(hidden)._replace(start=at, end=at + 1) for at in places]
            words, rare = self.finder.chosen(text, part) if self.finder else ([], [])
            marks = list(self.marker.marks(without_overlaps(terms + words), text))
            inserts = [(term.start, term.end, tokens) for term, tokens, _ in marks]
            tokens = segment_between(self._segmenter, self._speller.characters(text), inserts)
            sentences.append(Sentence(part, tokens, marks, rare))
        return sentences


def with_texts(text: str, terms: Sequence[Term], others: Sequence[str]) -> str:
    """The text, with another in the place of each term."""
    for term, other in zip(reversed(terms), reversed(others), strict=True):
        text = text[: term.start] + other + text[term.end :]
    return text
