"""Text as people type and paste it, respelt as the text that a model was trained on.

A vocabulary lists its tokens by falling frequency. That is all that is known of the training
text here, so any stored model will do.
"""

import math
import re
import unicodedata
from functools import cache, partial

import regex

from unkmt.text.segmenters import Segmenter
from unkmt.text.sentences import split_japanese_sentences, split_plain_sentences, split_sentences
from unkmt.text.vocabulary import SPECIALS, UNK, Vocabulary

_INVISIBLE = regex.compile(
    r"\p{Default_Ignorable_Code_Point}|\x1b\[[0-9;]*m"
)  # terminal colours too
# What NFKC leaves apart. The first match counts.
_LOOKALIKES = {
    " ": regex.compile(r"[\p{White_Space}\p{Cc}]"),
    "'": regex.compile("[‘’‚‛‹›ʼ′´`]"),
    '"': regex.compile(r"(?!['＇])[\p{Quotation_Mark}″]"),
    "-": regex.compile(r"\p{Dash}"),
    ".": regex.compile("[。｡]"),
    ",": regex.compile("[、､]"),
}
_ENDING = r"(?<=\w')(?i:s|t|d|m|ll|re|ve)\b"  # of `it's` and `I'll`
_CONTRACTED = regex.compile(_ENDING)
_WORD = regex.compile(rf"(?<!\p{{L}})(?!{_ENDING})\p{{L}}+")
_ABBREVIATED = re.compile(r"(?<![\w.])(?:[^\W\d_]\.){2,}")
_QUESTION = re.compile(
    r"(who|whose|whom|why|where|which|what(?! an? )|how|when(?= (is|are|was|were|do|did|will|can))"
    r"|(am|is|are|was|were|does|did|has|can|could|will|would|shall|should|may)(n?'t)?|won't"
    r"|(do|have)(n't)? (i|you|we|they))\b",
    re.I,
)
# A capital inside a sentence must be this many times as common as the small letter, since the
# counts include the first words of sentences: `I` and `Japan` are, `He` and `Please` are not.
CAPITAL_ODDS = 10
LONGEST_ACRONYM = 3  # `US` and `WHO` are not `us` and `who`, but `REALLY` is `really`
FULL_STOP_RANK = 10  # in a corpus of whole sentences, few tokens are more frequent


def visible(text: str) -> str:
    """In composed form, and without soft hyphens, zero-width spaces and their like."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


@cache
def _plain(character: str) -> str:
    lookalike = (plain for plain, forms in _LOOKALIKES.items() if forms.match(character))
    return next(lookalike, None) or unicodedata.normalize("NFKC", character)


def plain_characters(line: str) -> str:
    """NFKC, with a keyboard's quotation marks, dashes and spaces."""
    return " ".join("".join(map(_plain, visible(line))).split())


class Speller:
    """For English."""

    plain = staticmethod(plain_characters)
    sentences = staticmethod(split_sentences)
    _plain_character = staticmethod(_plain)

    def __init__(self, segmenter: Segmenter, vocabulary: Vocabulary) -> None:
        self._segmenter, self._vocabulary = segmenter, vocabulary
        tokens = vocabulary.tokens[len(SPECIALS) :]
        # A model that was trained on curly apostrophes must get those.
        self._usual_form: dict[str, str] = {}
        for character in dict.fromkeys("".join(tokens)):
            if len(plain := self._plain_character(character)) == 1 and plain not in ' "':
                self._usual_form.setdefault(plain, character)
        self._has_curly_quotes = self._cost("“") < self._cost('"')
        self._usual_case = {token.lower(): token for token in reversed(tokens)}
        self._commonest = [self._plain_character(token[0]) for token in tokens[:FULL_STOP_RANK]]

    def tokens(self, sentence: str) -> list[str]:
        """Of one sentence in plain characters."""
        return self._segmenter.segment(self.characters(self.cased(sentence)))

    def characters(self, text: str) -> str:
        """Each in its most frequent form, one for one."""
        if self._has_curly_quotes:
            text = re.sub(r'(?<![^ (])"', "“", text).replace('"', "”")
        return "".join(self._usual_form.get(c, c) for c in text)

    def missing_stop(self, sentence: str) -> str:
        """A heading has none, so one in ordinary case gets it only if the corpus had few."""
        if not sentence[-1].isalnum():
            return ""
        if "." not in self._commonest[: 1 if self.cased(sentence) == sentence else None]:
            return ""
        return "?" if _QUESTION.match(sentence) else "."

    def cased(self, sentence: str) -> str:
        """Capitals where the training text has them. A sentence in ordinary case is kept."""
        if not (words := _WORD.findall(sentence)):
            return sentence
        is_upper = sentence.isupper()
        is_title = len(words) > 2 and all(word[0].isupper() for word in words)
        is_careless = is_upper or is_title or sentence[0].islower() or sentence.islower()
        first = next(at for at, character in enumerate(sentence) if character.isalnum())

        def respelt(word: regex.Match[str]) -> str:
            typed, is_first = word[0], word.start() == first
            if is_careless and (is_upper or is_title or is_first or typed.islower()):
                return self._likeliest(typed, is_first)
            is_shouted = len(typed) > LONGEST_ACRONYM and typed.isupper()
            is_pronoun = typed == "i" and not _ABBREVIATED.match(sentence, word.start())
            if is_pronoun or (is_shouted and self._cost(typed) == math.inf):
                return self._likeliest(typed, is_first)
            return typed

        text = _WORD.sub(respelt, sentence)
        if is_careless:
            text = _CONTRACTED.sub(lambda ending: ending[0].lower(), text)
            text = _ABBREVIATED.sub(_initials, text)
        return text

    def _likeliest(self, word: str, is_first: bool) -> str:
        expected = word.capitalize() if is_first else word.lower()
        if word in ("i", "I"):  # even characters, where `i` is the more frequent
            expected = "I"
        others = word.capitalize(), word.lower(), self._usual_case.get(word.lower(), word)
        costs = {other: self._cost(other) + math.log(CAPITAL_ODDS) for other in (word, *others)}
        costs[expected] = self._cost(expected)
        if is_first and costs[expected] < math.inf and not others[2].isupper():
            return expected
        return min(costs, key=costs.__getitem__)  # as typed, if none is known

    def _cost(self, word: str) -> float:
        """-log p but for a constant, by Zipf's law: frequency falls as 1 / rank."""
        ranks = self._vocabulary.encode(self._segmenter.segment(word))
        return math.inf if UNK in ranks else sum(map(math.log, ranks))


class ForeignSpeller(Speller):
    """For another language with spaces: widths and case are respelt, but no punctuation."""

    sentences = staticmethod(split_plain_sentences)
    _plain_character = staticmethod(cache(partial(unicodedata.normalize, "NFKC")))

    def __init__(self, segmenter: Segmenter, vocabulary: Vocabulary) -> None:
        super().__init__(segmenter, vocabulary)
        self._has_curly_quotes = False

    @staticmethod
    def plain(line: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", visible(line)).split())

    def missing_stop(self, sentence: str) -> str:
        return ""


class JapaneseSpeller(ForeignSpeller):
    sentences = staticmethod(split_japanese_sentences)

    def cased(self, sentence: str) -> str:
        return sentence

    def missing_stop(self, sentence: str) -> str:
        return "。" * (sentence[-1].isalnum() and "。" in self._commonest[:1])


def _initials(letters: re.Match[str]) -> str:
    lower = letters[0].lower()
    return lower if lower in ("a.m.", "p.m.", "e.g.", "i.e.") else lower.upper()
