"""Finding a source sentence's terms: what is copied or looked up, and not left to the model."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from unkmt.text.segmenters import Segmenter
from unkmt.text.unseen.language import Language, Number, Span
from unkmt.text.unseen.languages import language
from unkmt.text.unseen.lexicon import LONGEST_PHRASE, Entry, Lexicon
from unkmt.text.unseen.lookup import LIKELY, POSSIBLE, Lookup
from unkmt.text.unseen.slots import HINT_TOKENS, NAME, NUMBER, WORD

UNKNOWN_BELOW = 3  # times in the training text
RARE_BELOW = 10
LEARNT_SPELT = {*map(str, range(13))}  # the model has learnt to translate `one` to `twelve`

_LITERAL = r"""(?ax)
    (?<![\w@/.+-])(?:
        (?:[a-z][a-z+]*://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]']            # a URL
      | [\w.+%-]++@[\w-]+(?:\.[\w-]+)+                                  # an address
      | (?=[\w-]*[A-Za-z])[\w-]++(?:\.[\w-]+)*\.[a-z][a-z0-9]+\b        # a host or a file,
        (?:/(?:[^\s<>"]*[\w/])?)?                                       # and what is below it
      | (?:~|\.\.?)?(?:/[\w.-]*\w){2,}/? | [A-Z]:(?:\\[\w.-]*\w)+       # a path
      | [@\#][A-Za-z]\w+ | \w+_\w+                                      # a handle, an identifier
    )
  | (?<!\w)
    (?!\d[\d.,:/-]{0,99}(?:[sk]|[kcm]?[mgl]|(?i:st|nd|rd|th|[ap]m|bn|mph|ft|lbs?|oz|yen))?
        (?!\w|[.,:/-]\d|-[A-Z]))                                        # neither `5km`
    (?![A-Z]?[a-z]{2,}-\d)                                              # nor `mid-1990s`, but
    (?=[\w-]{0,99}\d)(?=[\w.-]{0,99}[A-Za-z])                           # digits and letters:
    [A-Za-z\d]+(?:-[A-Z\d]\w*|-[a-z]+\d\w*|\.\d\w*)*                    # a code
"""
_GOES_ON = re.compile(r"[\w,;&][ /-]$|\b[A-Z]\w{0,3}\. $")  # before a word that begins no sentence
_AFTER_HYPHEN = re.compile(r"-\w+")
_WITHIN_NAME = re.compile(r"[ -]|(?<=\b[A-Z])\. ?")
_NUMBERED = re.compile(r" \d")  # as in `Room 105`


class Term(NamedTuple):
    start: int
    end: int
    text: str
    kind: str  # of slot
    reason: str  # glossary, literal, number, unknown, rare; or known, in training
    entries: Sequence[Entry]  # the likeliest first
    context: str = ""  # what the model reads after the slot: words, or a hint's token
    seen: int = 0

    def overlaps(self, other: Term) -> bool:
        return self.start < other.end and other.start < self.end

    def context_tokens(self, segmenter: Segmenter) -> list[str]:
        return [self.context] if self.context in HINT_TOKENS else segmenter.segment(self.context)


def without_overlaps(terms: Iterable[Term]) -> list[Term]:
    """In order. Of two that overlap, the earlier stays, then the longer, then the first given."""
    kept: list[Term] = []
    for term in sorted(terms, key=lambda term: (term.start, -term.end)):
        if not kept or kept[-1].end <= term.start:
            kept.append(term)
    return kept


def literals(text: str) -> Iterator[Term]:
    for found in re.finditer(_LITERAL, text) if re.search(r"[\d@#_/\\]|\.\w", text) else ():
        if re.search("[A-Za-z]", found[0]) and not found[0].isalpha():
            yield Term(*found.span(), found[0], NAME, "literal", [Entry(found[0])])


def phrases(source: Language, text: str, words: Sequence[Span]) -> Iterator[tuple[slice, str]]:
    """Each word, and each run of words that a lexicon might list, with its key."""
    is_content = [text[start:end].lower() not in source.function_words for start, end in words]
    for first, (start, end) in enumerate(words):
        yield slice(first, first + 1), text[start:end]
        for last in range(first + 1, min(first + LONGEST_PHRASE, len(words))):
            if not is_content[first] or text[end : words[last][0]] not in (" ", "-"):
                break
            end = words[last][1]
            if is_content[last]:
                yield slice(first, last + 1), text[start:end].replace("-", " ")


class Finder:
    """For translating, `is_in_vocabulary` says which words the model can read. Otherwise it is
    for marking training text, in which known words get slots too, and so need their entries.
    """

    def __init__(
        self, lexicon: Lexicon, is_in_vocabulary: Callable[[str], bool] | None = None
    ) -> None:
        self._is_translating = is_in_vocabulary is not None
        self._seen, self._header = lexicon.seen, lexicon.header
        self.source, self.target = language(self._header.source), language(self._header.target)
        self._is_in_vocabulary = lru_cache(50_000)(is_in_vocabulary or (lambda word: True))
        self._word = lru_cache(50_000)(self._look_up)
        self._lookup = Lookup(lexicon, self.source)
        self.entries = self._lookup.entries

    def fixed(self, text: str, given: Sequence[Term] = ()) -> list[Term]:
        """Literal strings, numbers in digits, and dates that hold none of the `given` terms."""
        terms = list(literals(text))
        if re.search("[0-9]", text):
            terms += (date for date in self._dates(text) if not any(map(date.overlaps, given)))
            terms += (self._number(text, number) for number in self.source.numbers(text))
        return without_overlaps(terms)

    def words(self, text: str, typed: str) -> list[Term]:
        """Every word, name and phrase that could be a term. They overlap.

        `typed` is the text before its case was mended.
        """
        terms = [self._number(text, number) for number in self.source.spelt_numbers(text)]
        spans = self.source.words(text)
        has_case = not (typed.isupper() or (len(spans) > 3 and typed.istitle()))
        has_capitals = has_case and not typed.islower()
        single, ordinary_to = [], 0
        for start, end in spans:
            case_counts, is_person = has_capitals and text[start].islower(), False
            if has_case and text[start].isupper():
                # `Mr. Baker` is no bakery, but `the Industrial Revolution` is a revolution.
                if text.endswith(self.source.articles, 0, start) or start == ordinary_to:
                    ordinary_to = end + 1 if start else 0
                elif _GOES_ON.search(text, max(0, start - 6), start):
                    case_counts = text[start - 2] == "." or not _NUMBERED.match(text, end)
                    is_person = text.endswith(self.source.titles, 0, start)
            found = self._word(text[start:end], case_counts, is_person)
            single.append(Term(start, end, *found[2:]))
        for run, key in phrases(self.source, text, spans):
            if " " in key:
                terms += self._phrase(text, key, single[run])
        terms += [*self._full_names(text, single), *single]
        return [*self.honoured(text, terms), *terms] if "-" in text else terms

    def chosen(self, text: str, typed: str) -> tuple[list[Term], list[Term]]:
        """The terms that get slots, and the rare words that are left to the model."""
        terms = [term for term in self.words(text, typed) if term.reason != "known"]
        if not terms:
            return [], []
        terms = without_overlaps(t for t in terms if self._is_trusted(t) or t.text.isalpha())
        return [t for t in terms if self._is_trusted(t)], [
            t for t in terms if not self._is_trusted(t)
        ]

    def noun_for(self, word: str, can_write: Callable[[str], bool]) -> Entry | None:
        """What the model may have meant by UNK: a likely translation that it cannot write."""
        entries = self.entries(word)[0] or self.entries(word.lower())[0]
        likely = (e for e in entries if e.probability >= POSSIBLE and e.part_of_speech == "noun")
        return next((entry for entry in likely if not can_write(entry.text)), None)

    @staticmethod
    def _is_trusted(term: Term) -> bool:
        best = term.entries[0]
        return term.reason != "rare" or (best.probability >= LIKELY and best.origin != "copied")

    def _dates(self, text: str) -> Iterator[Term]:
        """Each is one term: behind slots, the model could not tell the day from the year."""
        for date in self.source.dates(text):
            if entry := self.target.date(date, self._header.wide_digits):
                typed = text[date.start : date.end]
                yield Term(date.start, date.end, typed, NUMBER, "number", [entry], date.context)

    def _number(self, text: str, number: Number) -> Term:
        typed = text[number.start : number.end]
        entry = self.target.number(number, typed, self._header.wide_digits)
        is_learnt = typed[0].isalpha() and number.digits in LEARNT_SPELT
        reason = "known" if is_learnt else "number"
        return Term(number.start, number.end, typed, NUMBER, reason, [entry], number.context)

    def _look_up(self, word: str, case_counts: bool, is_person: bool) -> Term:
        if self._is_translating and (word.islower() or word.lower() in self.source.function_words):
            seen = self._seen(word)
            if seen >= RARE_BELOW and self._is_in_vocabulary(word):  # most words; saves look-ups
                return Term(0, 0, word, WORD, "known", [Entry(word)], seen=seen)
        key = self._lookup.key(word, case_counts)
        seen = sum(self._seen(spelling) for spelling in {word, key})
        is_unknown = seen < UNKNOWN_BELOW or not self._is_in_vocabulary(word)
        reason = "unknown" if is_unknown else "rare" if seen < RARE_BELOW else "known"
        if self._lookup.is_name(key):
            if is_person and self._lookup.is_mostly_a_word(key):
                reason = "unknown"
            spellings = self._lookup.spellings(key, is_person)
            return Term(0, 0, word, NAME, reason, spellings or [Entry(word)], "", seen)
        entries, hint = self.entries(key)
        return Term(0, 0, word, WORD, reason, entries or [Entry(word)], hint, seen)

    def _phrase(self, text: str, key: str, parts: Sequence[Term]) -> Iterator[Term]:
        if parts[0].kind == WORD and not key.islower():  # `Sea urchins`, `the Ministry of Defense`
            spellings = key, key[0].lower() + key[1:], key.lower()
            key = next((spelling for spelling in spellings if self.entries(spelling)[0]), key)
        entries, hint = self.entries(key)
        if not entries:
            return
        seen = self._seen(key)
        if any(part.reason == "unknown" for part in parts):
            reason = "unknown"
        else:
            reason = "rare" if seen < RARE_BELOW and entries[0].probability >= LIKELY else "known"
        kind, hint = (NAME, "") if parts[0].kind == parts[-1].kind == NAME else (WORD, hint)
        start, end = parts[0].start, parts[-1].end
        yield Term(start, end, text[start:end], kind, reason, entries, hint, seen)

    def honoured(self, text: str, terms: Iterable[Term]) -> Iterator[Term]:
        """`Sato-san` is one term."""
        for term in terms:
            ending = _AFTER_HYPHEN.match(text, term.end)
            is_given = term.reason == "glossary"
            is_name = is_given or term.text[0].isupper()
            if ending and is_name and ending[0] in self.target.honorifics:
                name = term.entries[0] if is_given or term.kind == NAME else Entry(term.text)
                honorific = self.target.honorifics[ending[0]]
                spelt = name.text.removesuffix(honorific) + honorific
                entry = name._replace(text=spelt, word_class="n-honoured")
                reason = "glossary" if is_given else "unknown"
                yield Term(term.start, ending.end(), term.text + ending[0], NAME, reason, [entry])

    def _full_names(self, text: str, words: Iterable[Term]) -> Iterator[Term]:
        """`Anneliese Brandt` is one name, and keeps its own letters unless each part has others."""
        runs: list[list[Term]] = []
        for word in words:
            lower = word.text.lower()
            is_part = word.kind == NAME and lower not in self.source.function_words
            if (is_part and self._seen(lower) < RARE_BELOW) or self._is_minor(text, word):
                if not runs or not _WITHIN_NAME.fullmatch(text, runs[-1][-1].end, word.start):
                    runs.append([])
                runs[-1].append(word)
        for run in runs:
            # `the U.S. Senate`, `the van Tom bought` and `Tom B.` have no initials or particles.
            is_after_article = text.endswith(self.source.articles, 0, run[0].start)
            while run and is_after_article and self._is_minor(text, run[0]):
                del run[0]
            while run and self._is_minor(text, run[-1]):
                del run[-1]
            names = [word for word in run if not self._is_minor(text, word)]
            has_initial = any(len(word.text) == 1 and word.reason != "known" for word in run)
            if len(run) > 1 and (has_initial or any(word.reason == "unknown" for word in names)):
                typed, parts = text[run[0].start : run[-1].end], [word.entries[0] for word in run]
                is_spelt = names == run and all(part.origin != "copied" for part in parts)
                spelt = is_spelt and self.target.full_name([part.text for part in parts])
                entries = [parts[0]._replace(text=spelt) if spelt else Entry(typed)]
                yield Term(run[0].start, run[-1].end, typed, NAME, "unknown", entries)

    def _is_minor(self, text: str, word: Term) -> bool:
        """An initial or a particle, as in `J. van Dijk`."""
        is_initial = len(word.text) == 1 and word.text.isupper() and text.startswith(".", word.end)
        return is_initial or word.text in self.source.particles
