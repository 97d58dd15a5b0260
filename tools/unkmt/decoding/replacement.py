"""Replacing the UNKs of a finished translation by the source words that they attended to."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unkmt.text import subwords
from unkmt.text.unknown import UNKNOWN
from unkmt.text.unseen.lexicon import Entry
from unkmt.text.unseen.slots import RESERVED_TOKENS
from unkmt.text.vocabulary import SPECIALS

LONGEST_KEY = 12  # in MeCab's words
LEAST_ATTENTION = 0.2  # that a word needs before the lexicon is asked for it
# What MeCab cuts and is one thing, its words set apart by spaces: `4 , 321`, `3 . 5`, `Wi - Fi`.
_CUT = re.compile(r"(?:\d+(?: , \d{3}\b| [.:/-] \d+)+|\w+(?: - \w+)+)(?!\S)")

LookUp = Callable[[str], Entry | None]


class Unit(NamedTuple):
    """A word, number or dictionary key of the source."""

    text: str
    tokens: slice


class Replaced(str):
    """An output token that was UNK."""

    source: str
    origin: str


class Replacer:
    """By `dictionary` or else by copying, if there is one, even empty; otherwise by `look_up`."""

    def __init__(self, dictionary: Mapping[str, str] | None, look_up: LookUp | None) -> None:
        self.dictionary, self._look_up = dictionary, look_up

    @cached_property
    def _spaced_keys(self) -> dict[str, str]:
        return {key.replace(" ", ""): key for key in self.dictionary or () if " " in key}

    def units(self, tokens: Sequence[str]) -> Iterator[Unit]:
        """Punctuation is none."""
        groups = list(subwords.by_word(tokens))
        words, first = list(map(subwords.join, groups)), 0
        starts = np.cumsum([0, *map(len, groups)]).tolist()
        while first < len(words):
            ahead = words[first : first + LONGEST_KEY]
            cut = _CUT.match(" ".join(ahead))
            length = cut[0].count(" ") + 1 if cut else 1
            text = joined = "".join(ahead[:length])
            for count, word in enumerate(ahead[length:], length + 1) if self.dictionary else ():
                joined += word
                if (key := self._spaced_keys.get(joined, joined)) in (self.dictionary or ()):
                    text, length = key, count
            if text not in (self.dictionary or ()):
                text = self._spaced_keys.get(text, text)
            if any(map(str.isalnum, text)) and text not in (*RESERVED_TOKENS, *SPECIALS):
                yield Unit(text, slice(starts[first], starts[first + length]))
            first += length

    def replace(
        self, source: Sequence[str], output: list[str], weights: NDArray[np.float64]
    ) -> None:
        """In `output`. No unit is used twice: an UNK that would repeat one becomes empty."""
        units, last = list(self.units(source)), None
        unused = set(range(len(units)))
        for position, token in enumerate(output):
            if token != UNKNOWN or not units:
                last = None
                continue
            shares = [weights[position][unit.tokens].sum() for unit in units]
            order = sorted(range(len(units)), key=lambda index: -shares[index])
            if order[0] == last:  # one source word, and a run of UNKs
                output[position] = ""
                continue
            for index in filter(unused.__contains__, order):
                if entry := self._entry(units[index].text, shares[index]):
                    unused.remove(index)
                    written = subwords.join(t for t in output if not isinstance(t, Replaced))
                    is_said = len(entry.text) > 1 and entry.text in written.replace(UNKNOWN, " ")
                    output[position] = replaced = Replaced("" if is_said else entry.text)
                    replaced.source, replaced.origin, last = units[index].text, entry.origin, index
                    break

    def _entry(self, word: str, attention: float) -> Entry | None:
        if self.dictionary is None:
            return self._look_up(word) if self._look_up and attention >= LEAST_ATTENTION else None
        if word in self.dictionary:
            return Entry(self.dictionary[word], origin="dictionary")
        return Entry(word)
