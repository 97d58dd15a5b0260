"""What search does about slots: each of the source's is written once, and no other."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unkmt.ops.arrays import Array, Index, module_of
from unkmt.text.unseen.english import small_numbers
from unkmt.text.unseen.japanese import NUMERALS
from unkmt.text.unseen.slots import NUMBER, SLOT_TOKENS, SLOTS
from unkmt.text.vocabulary import EOS, UNK, Vocabulary

OWED_COST = 2.0  # of each slot until it is written, so that the beam keeps those who write it
EARLY_END_COST = 8.0  # of </s> while any is owed


class Needs(NamedTuple):
    """Of each source."""

    slots: Index  # (sources, slots): how often it has each
    digits: Index  # (sources, 10): those of the numbers that it says in words, as March says 3


class SlotRules:
    """`owed` is (hypotheses, slots): how often each is still to be written."""

    def __init__(self, target: Vocabulary) -> None:
        self._target = target
        known = zip(SLOT_TOKENS, target.encode(SLOT_TOKENS), strict=True)
        self.tokens = [token for token, index in known if index != UNK]
        self.ids = np.array(target.encode(self.tokens), int)
        self._is_number = np.isin(self.tokens, SLOTS[NUMBER])

    def needs(self, sources: Sequence[Sequence[str]]) -> Needs:
        slots = np.array([[tokens.count(slot) for slot in self.tokens] for tokens in sources], int)
        digits = np.zeros((len(sources), 10), int)
        for n in np.flatnonzero(slots[:, self._is_number].any(axis=1)).tolist():
            digits[n] = _count_digits(str(small_numbers(sources[n])))
        return Needs(slots, digits)

    def apply(self, log_p: Array, owed: Index, needs: Needs, history: Index) -> None:
        """Change `log_p`, (hypotheses, vocabulary). `needs` has a row for each hypothesis."""
        xp = module_of(log_p)
        change = np.where(owed > 0, OWED_COST, -np.inf).astype(log_p.dtype)
        if len(numeric := np.flatnonzero(needs.slots[:, self._is_number].any(axis=1))):
            # Other digits would be an invented number, and 万 beside a slot would change its value.
            digits, numerals = self._numerals
            spare = needs.digits[numeric] - digits[history[numeric]].sum(axis=1)
            last = history[numeric, -1]
            after_slot = np.isin(last, self.ids[self._is_number])
            is_banned = (digits[numerals] > spare[:, None]).any(axis=2) | after_slot[:, None]
            rows, columns = np.nonzero(is_banned)
            log_p[numeric[rows], numerals[columns]] = -np.inf
            beside = numeric[after_slot | np.isin(last, numerals)]
            change[beside[:, None], np.flatnonzero(self._is_number)] = -np.inf
        log_p[:, self.ids] = log_p[:, self.ids] + xp.asarray(change)
        log_p[:, EOS] -= xp.asarray((EARLY_END_COST * owed.any(axis=1)).astype(log_p.dtype))

    @cached_property
    def _numerals(self) -> tuple[Index, Index]:
        """The digits of each token, (vocabulary, 10); and the tokens with any, or in kanji."""
        tokens, pattern = self._target.tokens, re.compile(rf"(?!<).*\d|[{NUMERALS}]+(@@)?$")
        numerals = np.flatnonzero([bool(pattern.match(token)) for token in tokens])
        digits = np.zeros((len(tokens), 10), int)
        for n in numerals:
            digits[n] = _count_digits(tokens[n])
        return digits, numerals


def _count_digits(text: str) -> Index:
    return np.bincount([int(c) for c in text if c.isdecimal()], minlength=10)
