"""RIBES (Isozaki et al., 2010): how well a translation keeps the reference's word order.

nltk's differs between releases and may divide by zero, so it cannot back a regression check.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest

PRECISION_WEIGHT = 0.25
BREVITY_WEIGHT = 0.10


def sentence_ribes(hypothesis: Sequence[str], reference: Sequence[str]) -> float:
    order = align(hypothesis, reference)
    if len(order) < 2:  # no pair to rank, which is no fault if the reference has none either
        concordance = float(len(order) == len(reference) == 1)
    else:
        concordance = sum(a < b for a, b in combinations(order, 2)) / math.comb(len(order), 2)
    if not concordance:
        return 0.0
    precision = len(order) / len(hypothesis)
    brevity = min(1.0, math.exp(1 - len(reference) / len(hypothesis)))
    return concordance * precision**PRECISION_WEIGHT * brevity**BREVITY_WEIGHT


def align(hypothesis: Sequence[str], reference: Sequence[str]) -> list[int]:
    """The reference position of each word that some context makes unique in both sentences."""
    in_hypothesis, in_reference = _positions(hypothesis), _positions(reference)

    def widen(position: int, direction: int) -> Iterator[int | None]:
        """Yield the word's match, or None, for each longer context on one side of it."""
        word = hypothesis[position]
        here, there = in_hypothesis[word], in_reference[word]
        offset = 0
        while there:
            yield there[0] if len(here) == len(there) == 1 else None
            offset += direction
            if not 0 <= position + offset < len(hypothesis):
                return
            neighbour = hypothesis[position + offset]
            here = [k for k in here if k + offset in in_hypothesis[neighbour]]
            there = [k for k in there if k + offset in in_reference[neighbour]]

    order = []
    for position in range(len(hypothesis)):
        widths = zip_longest(widen(position, +1), widen(position, -1))  # right first, as the paper
        match = next((k for sides in widths for k in sides if k is not None), None)
        if match is not None:
            order.append(match)
    return order


def _positions(words: Sequence[str]) -> defaultdict[str, list[int]]:
    positions = defaultdict(list)
    for position, word in enumerate(words):
        positions[word].append(position)
    return positions
