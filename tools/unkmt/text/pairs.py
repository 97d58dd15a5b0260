"""Sentence pairs, and what every corpus format needs to make them."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from unkmt.errors import UserError
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    MAX_TOKENS,
    display_name,
    line_error,
    require_within_limit,
    split_tokens,
)

JAPANESE = re.compile("[\u3041-\u30fa\u4e00-\u9fff\uff66-\uff9d]")  # kana and kanji
_SAMPLE = 2000  # sentences, spread over the file: enough to tell a language


class Pair(NamedTuple):
    source: str
    target: str

    @property
    def en(self) -> str:
        """The source, by its name in the default direction."""
        return self.source

    @property
    def ja(self) -> str:
        return self.target

    @property
    def is_whole(self) -> bool:
        return bool(self.source.strip() and self.target.strip())

    def swapped(self) -> Pair:
        return Pair(self.target, self.source)


class Corpus(NamedTuple):
    files: Pair  # the name of the file that holds each language
    pairs: dict[int, Pair]  # by line number; those with an empty side too

    def whole_pairs(self) -> list[Pair]:
        if pairs := [pair for pair in self.pairs.values() if pair.is_whole]:
            return pairs
        names = dict.fromkeys(map(display_name, self.files))
        raise UserError(f"{' and '.join(names)}: no sentence pairs")


def tidy(sentence: str, path: str | Path, number: int) -> str:
    """The sentence with single spaces, the same whichever format or editor it came through."""
    sentence = sentence.strip(" \t\r\ufeff")
    if len(sentence) > MAX_SENTENCE_CHARACTERS:
        raise line_error(path, number, f"a sentence of over {MAX_SENTENCE_CHARACTERS} characters")
    if len(sentence) > MAX_TOKENS or "  " in sentence or "\t" in sentence:
        return " ".join(require_within_limit(split_tokens(sentence), path, number))
    return sentence


def mostly(pattern: re.Pattern[str], texts: Sequence[str]) -> bool:
    """Whether `pattern` is found in more than half of the texts that are not empty."""
    filled = [text for text in texts if text]
    sample = filled[:: len(filled) // _SAMPLE + 1]
    return 2 * sum(bool(pattern.search(text)) for text in sample) > len(sample)


def content_sha256(pairs: Iterable[Pair]) -> str:
    """Names the pairs, whatever their order and file format."""
    rows = sorted(f"{source}\t{target}\n" for source, target in pairs)
    return hashlib.sha256("".join(rows).encode()).hexdigest()
