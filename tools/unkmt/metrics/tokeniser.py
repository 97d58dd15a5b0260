"""Bring translations and references to the same words, whatever their segmentation was."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import chain
from typing import Literal, Self

from sacrebleu.metrics import BLEU

from unkmt.metrics.bleu import Sentences
from unkmt.text import subwords
from unkmt.text.lines import split_tokens
from unkmt.text.pairs import JAPANESE
from unkmt.text.segmenters import Words
from unkmt.text.spacing import JOINER, LITERAL_JOINER, natural_text, spaced_words
from unkmt.text.unknown import UNKNOWN, UNKNOWN_MARK

# MeCab keeps a run of letters whole and reads it as a noun. Cutting the line at each UNK instead
# would make it read the next particle as the start of a sentence.
_UNKNOWN_AS_WORD = "unkmtunknown"
_LETTERS = re.compile(r"[^\W\d_]+")
_LONGEST_MEAN_WORD = 2.5  # characters; Japanese words have under 2, and phrases over 3
_mecab = cache(Words)
_join_subwords = lru_cache(2**15)(spaced_words)  # every metric asks for the same lines


@dataclass(frozen=True)
class Tokeniser:
    """MeCab for Japanese, sacrebleu's 13a for a language with spaces, or the tokens as given."""

    kind: Literal["ja-mecab", "13a", "none"] = "ja-mecab"
    nfkc: bool = False

    @classmethod
    def suiting(cls, references: Sentences, *, as_is: bool = False, nfkc: bool = False) -> Self:
        if as_is:
            return cls("none", nfkc)
        return cls("13a" if is_spaced_language(references) else "ja-mecab", nfkc)

    @property
    def signature(self) -> str:
        name: str = self.kind
        if self.kind == "ja-mecab":
            name = f"mecab-{version('mecab-python3')}-ipadic-{version('ipadic')}"
        form = "nfkc" if self.nfkc else "none" if self.kind == "none" else "nfc"
        return f"tok:{name}|norm:{form}"

    def words(
        self, sentences: Sentences, *, whole_unknown: bool = True, keep_markers: bool = False
    ) -> list[list[str]]:
        """Without `whole_unknown`, `$UNK$` is cut in three, as MeCab would have it."""
        texts = (self._text(tokens, whole_unknown, keep_markers) for tokens in sentences)
        return [list(_cut_again(self.kind, text)) for text in texts]

    def count_words(self, lines: Iterable[str]) -> Counter[str]:
        """Of raw or segmented text."""
        texts = (self._text(split_tokens(line)) for line in lines)
        cut = _cutter(self.kind)
        if self.kind == "13a":  # which never looks past a space, so each word is cut only once
            cut, texts = cache(cut), (word for text in texts for word in text.split())
        return Counter(chain.from_iterable(map(cut, texts)))

    def standard_words(self, sentences: Sentences) -> list[list[str]]:
        """What sacrebleu's own tokeniser makes of the text as a reader would get it."""
        segmented = _is_segmented_japanese(sentences)
        texts: Iterable[str] = (self._readable(tokens, segmented) for tokens in sentences)
        if self.nfkc:
            texts = (unicodedata.normalize("NFKC", text) for text in texts)
        return [_standard_tokeniser(self.kind)(text).split() for text in texts]

    def _text(
        self, tokens: Sequence[str], whole_unknown: bool = True, keep_markers: bool = False
    ) -> str:
        if self.kind == "none":
            text = " ".join(tokens)
            return unicodedata.normalize("NFKC", text) if self.nfkc else text
        space = " " if self.kind == "13a" else ""
        text = space.join(tokens if keep_markers else _without_markers(tokens))
        if self.nfkc:  # which makes ASCII spaces of others; they go the way of the rest
            text = unicodedata.normalize("NFKC", text).replace(" ", space)
        else:
            text = unicodedata.normalize("NFC", text)  # か + ゙ is が
        return UNKNOWN_MARK.sub(f" {_UNKNOWN_AS_WORD} ", text) if whole_unknown else text

    def _readable(self, tokens: Sequence[str], segmented: bool) -> str:
        if self.kind == "ja-mecab" and (segmented or any(map(subwords.continues, tokens))):
            known = (token for token in tokens if not UNKNOWN_MARK.fullmatch(token))
            return natural_text(
                _without_markers(tokens), "", any(len(token) > 1 for token in known)
            )
        return " ".join(_without_markers(tokens))


def is_spaced_language(sentences: Sentences) -> bool:
    """Whether most lines are like English. A number, or a name within Japanese, is not."""

    def spaced(tokens: Sequence[str]) -> bool:
        rest, japanese_characters = JAPANESE.subn(" ", " ".join(tokens))
        words = _LETTERS.findall(rest)
        if japanese_characters:  # a lone letter may be part of a name, cut into characters
            words = [word for word in words if len(word) > 1]
        return len(tokens) > 1 and len(words) > max(1, japanese_characters)

    lines = [tokens for tokens in sentences if tokens]
    return 2 * sum(map(spaced, lines)) > len(lines)


def _is_segmented_japanese(sentences: Sentences) -> bool:
    """Whether spaces stand between words or characters, rather than where a writer put them."""
    lengths = [len(token) for tokens in sentences for token in tokens if JAPANESE.search(token)]
    return sum(lengths) < _LONGEST_MEAN_WORD * len(lengths)


def _without_markers(tokens: Sequence[str]) -> Sequence[str]:
    line = "".join(tokens)
    marked = subwords.MARKER in line or "<0x" in line or JOINER in line or LITERAL_JOINER in line
    return _join_subwords(tuple(tokens)) if marked else tokens


@cache
def _standard_tokeniser(kind: str) -> Callable[[str], str]:
    return BLEU(tokenize=kind).tokenizer


def _cutter(kind: str) -> Callable[[str], list[str]]:
    if kind == "13a":
        return lambda text: _standard_tokeniser(kind)(text).split()
    return _mecab().segment if kind == "ja-mecab" else split_tokens


@lru_cache(2**15)  # runs share their references, and a line without UNK is cut only one way
def _cut_again(kind: str, text: str) -> tuple[str, ...]:
    words = _cutter(kind)(text)
    return tuple(UNKNOWN if word == _UNKNOWN_AS_WORD else sys.intern(word) for word in words)
