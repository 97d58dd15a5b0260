"""What search does about slots: each of the source's is written once, and no other."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unkmt.ops.arrays import Array, Index, module_of
from unkmt.text.unseen.japanese import NUMERALS
from unkmt.text.unseen.slots import NUMBER, SLOT_TOKENS, SLOTS
from unkmt.text.vocabulary import EOS, UNK, Vocabulary

OWED_COST = 2.0  # of each slot until it is written, so that the beam keeps those who write it
EARLY_END_COST = 8.0  # of </s> while any is owed


class SlotRules:
    """`owed` is (hypotheses, slots): how often each is still to be written."""

    def __init__(self, target: Vocabulary) -> None:
        self._target = target
        known = zip(SLOT_TOKENS, target.encode(SLOT_TOKENS), strict=True)
        self.tokens = [token for token, index in known if index != UNK]
        self.ids = np.array(target.encode(self.tokens), int)
        self._is_number = np.isin(self.tokens, SLOTS[NUMBER])

    def owed_by(self, sources: Sequence[Sequence[str]]) -> Index:
        return np.array([[tokens.count(slot) for slot in self.tokens] for tokens in sources], int)

    def apply(self, log_p: Array, owed: Index, at_first: Index, last_words: Index) -> None:
        """Change `log_p`, (hypotheses, vocabulary). `at_first` is what their sources had."""
        xp = module_of(log_p)
        change = np.where(owed > 0, OWED_COST, -np.inf).astype(log_p.dtype)
        if len(numeric := np.flatnonzero(at_first[:, self._is_number].any(axis=1))):
            # Digits of the model's own would be a second number, and 万 beside a slot another one.
            digits, numerals = self._numerals
            log_p[numeric[:, None], digits] = -np.inf
            after_slot = np.isin(last_words[numeric], self.ids[self._is_number])
            log_p[numeric[after_slot, None], numerals] = -np.inf
            after_number = numeric[after_slot | np.isin(last_words[numeric], numerals)]
            change[np.ix_(after_number, self._is_number)] = -np.inf
        log_p[:, self.ids] = log_p[:, self.ids] + xp.asarray(change)
        log_p[:, EOS] -= xp.asarray((EARLY_END_COST * owed.any(axis=1)).astype(log_p.dtype))

    @cached_property
    def _numerals(self) -> list[Index]:
        """The tokens that have digits, and those that are numerals in kanji."""
        patterns = re.compile(r"(?!<).*\d"), re.compile(f"[{NUMERALS}]+(@@)?$")
        return [np.flatnonzero([bool(p.match(t)) for t in self._target.tokens]) for p in patterns]
