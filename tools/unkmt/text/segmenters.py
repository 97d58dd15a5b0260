"""The thesis's three ways to split a sentence: words, characters and subwords."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from unkmt.errors import UserError
from unkmt.files import read_json, write_json
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    line_error,
    read_lines,
    require_within_limit,
    split_tokens,
)

MARKER = "@@"  # ends a subword that the next token continues
FORMAT_VERSION = 1


def remove_markers(tokens: Iterable[str]) -> list[str]:
    """Take the marker off each subword, the last included. A bare `@@` marks nothing: it stays."""
    return [token.removesuffix(MARKER) or token for token in tokens]


def _split_false_marker(token: str) -> list[str]:
    """Cut text that happens to end like a marked subword, so that joining cannot shorten it."""
    if token == MARKER or not token.endswith(MARKER):
        return [token]
    stem = token.rstrip("@")
    return [piece for piece in (stem, *token[len(stem) :]) if piece]


class Segmenter(ABC):
    """`join(segment(line))` is the line without its ASCII spaces and tabs."""

    kind: ClassVar[str]

    @abstractmethod
    def segment(self, line: str) -> list[str]: ...

    @staticmethod
    def join(tokens: Iterable[str]) -> str:
        return "".join(remove_markers(tokens))

    def segment_file(self, path: str | Path, encoding: str = "utf-8") -> Iterator[list[str]]:
        return self.segment_lines(read_lines(path, encoding, MAX_SENTENCE_CHARACTERS), path)

    def segment_lines(self, lines: Iterable[str], origin: str | Path) -> Iterator[list[str]]:
        """Refuses a line that is too long, naming `origin` and the line's number."""
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_SENTENCE_CHARACTERS:
                raise line_error(origin, number, f"over {MAX_SENTENCE_CHARACTERS} characters")
            yield require_within_limit(self.segment(line), origin, number)

    def as_json(self) -> dict[str, Any]:
        header = {"format": "unkmt segmenter", "version": FORMAT_VERSION, "kind": self.kind}
        return header | self.settings()

    def settings(self) -> dict[str, Any]:
        """Everything that `from_settings` needs, as plain JSON values."""
        return {}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError if the settings are damaged."""
        return cls()


class Words(Segmenter):
    """`mecab -O wakati` with the IPA dictionary (thesis 2.7), for Japanese and English alike."""

    kind = "words"
    _LOST_BY_MECAB = re.compile("([\0\v])")  # it stops at NUL and drops a vertical tab

    def __init__(self) -> None:
        import ipadic
        import MeCab

        self._tagger = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -O wakati")

    def segment(self, line: str) -> list[str]:
        words: list[str] = []
        for index, part in enumerate(self._LOST_BY_MECAB.split(line)):
            words += [part] if index % 2 else split_tokens(self._tagger.parse(part)[:-1])
        if MARKER in line:
            return [piece for word in words for piece in _split_false_marker(word)]
        return words


class Characters(Segmenter):
    """Appendix A, by grapheme cluster: a combining mark stays with its letter."""

    kind = "chars"

    def __init__(self) -> None:
        import regex

        self._clusters = regex.compile(r"\X").findall

    def segment(self, line: str) -> list[str]:
        return [cluster for run in split_tokens(line) for cluster in self._clusters(run)]


class BPE(Segmenter):
    """subword-nmt's `apply-bpe` (thesis 2.8), on the text as it stands or on MeCab's words.

    A subword that is not in `vocabulary` is split further. An empty vocabulary admits them all.
    """

    kind = "bpe"

    def __init__(
        self,
        merges: Iterable[tuple[str, str]],
        vocabulary: Iterable[str] = (),
        over_words: bool = False,
    ) -> None:
        # Not its BPE class, which reads merges from text and misreads those that hold a CR.
        from subword_nmt.apply_bpe import encode

        self.merges = list(merges)
        self.vocabulary = set(vocabulary)
        self.over_words = over_words
        self._encode = encode
        self._split = Words().segment if over_words else split_tokens
        # Backwards, so that the earlier of two merges with the same result wins.
        self._ranks = {pair: rank for rank, pair in reversed(list(enumerate(self.merges)))}
        self._halves = {left + right: (left, right) for left, right in self._ranks}
        self._cache: dict[str, tuple[str, ...]] = {}

    def segment(self, line: str) -> list[str]:
        if len(self._cache) > 50_000:  # unsegmented sentences seldom repeat: bound the memory
            self._cache.clear()
        tokens = []
        for word in self._split(line):
            *inner, last = self._subwords(word)
            *more, last = _split_false_marker(last)
            tokens += [subword + MARKER for subword in (*inner, *more)]
            tokens.append(last)
        return tokens

    def _subwords(self, word: str) -> Iterable[str]:
        try:
            subwords = self._encode(
                word, self._ranks, self._halves, self.vocabulary, MARKER, (0, 2), self._cache
            )
        except RecursionError:  # it undoes a rare subword's merges recursively
            return list(word)
        # subword-nmt can take a literal `</w>` for its own end-of-word sign, and lose text.
        return subwords if all(subwords) and "".join(subwords) == word else list(word)

    def settings(self) -> dict[str, Any]:
        return {
            "over_words": self.over_words,
            "merges": [" ".join(pair) for pair in self.merges],
            "vocabulary": sorted(self.vocabulary),
        }

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        merges, vocabulary = settings["merges"], settings["vocabulary"]
        for texts in (merges, vocabulary):
            if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
                raise TypeError("merges and vocabulary must be lists of text")
        if not isinstance(settings["over_words"], bool):
            raise TypeError("over_words must be true or false")
        pairs = [(left, right) for left, right in map(split_tokens, merges)]
        return cls(pairs, vocabulary, settings["over_words"])


SEGMENTERS: dict[str, type[Segmenter]] = {cls.kind: cls for cls in (Words, Characters, BPE)}


def save_segmenter(segmenter: Segmenter, path: str | Path) -> None:
    write_json(path, segmenter.as_json())


def load_segmenter(path: str | Path) -> Segmenter:
    return segmenter_from_json(read_json(path), path)


def segmenter_from_json(saved: Any, path: str | Path) -> Segmenter:
    if not isinstance(saved, dict) or saved.get("format") != "unkmt segmenter":
        raise UserError(f"{path}: not a segmenter; `unkmt segment bpe --learn` makes one")
    if saved.get("version") != FORMAT_VERSION:
        raise UserError(
            f"{path}: segmenter format {saved.get('version')!r}, "
            f"but this unkmt reads format {FORMAT_VERSION}"
        )
    try:
        return SEGMENTERS[saved["kind"]].from_settings(saved)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path}: damaged segmenter ({error!r}); learn it again") from None
