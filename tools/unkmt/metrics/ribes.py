"""RIBES (Isozaki et al., 2010): how well a translation keeps the reference's word order.

It behaves as NTT's RIBES.py 1.03 with `--case --emptyref`. nltk's gives other values, which differ
between its releases.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Sequence
from statistics import fmean

VERSION = "1.03"
PRECISION_WEIGHT = 0.25
BREVITY_WEIGHT = 0.10


def corpus_ribes(
    hypotheses: Sequence[Sequence[str]], *references: Sequence[Sequence[str]]
) -> float:
    """The mean over the lines that have a reference, each against the one that suits it best."""
    scores = []
    for line in zip(hypotheses, *references, strict=True):
        hypothesis, *choices = (" ".join(words).split() for words in line)  # U+3000 is no word here
        if any(choices):
            scores.append(max(sentence_ribes(hypothesis, choice) for choice in choices))
    return fmean(scores) if scores else 0.0


def sentence_ribes(hypothesis: Sequence[str], reference: Sequence[str]) -> float:
    order = align(hypothesis, reference)
    if len(order) < 2:  # no pair to rank, which is no fault if the reference has none either
        concordance = float(len(order) == len(reference) == 1)
    else:
        concordance = _ascending_pairs(order) / math.comb(len(order), 2)
    if not concordance:
        return 0.0
    precision = len(order) / len(hypothesis)
    brevity = min(1.0, math.exp(1 - len(reference) / len(hypothesis)))
    return concordance * precision**PRECISION_WEIGHT * brevity**BREVITY_WEIGHT


def align(hypothesis: Sequence[str], reference: Sequence[str]) -> list[int]:
    """The reference position of each word that some context makes unique in both sentences.

    The narrowest context decides, and of two equally narrow the left one.
    """
    # With one character for each word, `str.find` searches for phrases.
    letters = {word: chr(n) for n, word in enumerate({*hypothesis, *reference})}
    ours, theirs = ("".join(map(letters.__getitem__, words)) for words in (hypothesis, reference))
    rightwards = _unique_phrases(ours, theirs)
    leftwards = _unique_phrases(ours[::-1], theirs[::-1])[::-1]
    order = []
    for left, right in zip(leftwards, rightwards, strict=True):
        if left and (not right or left[0] <= right[0]):
            order.append(len(reference) - 1 - left[1])
        elif right:
            order.append(right[1])
    return order


def _unique_phrases(hypothesis: str, reference: str) -> list[tuple[int, int] | None]:
    """From each word, the shortest phrase that both have once: its length and reference position.

    A phrase that repeats still does without its first word, so `end` never has to go back.
    """
    phrases: list[tuple[int, int] | None] = [None] * len(hypothesis)
    start, end = 0, 1
    while end <= len(hypothesis):
        phrase = hypothesis[start:end]
        if _repeats(phrase, hypothesis) or _repeats(phrase, reference):
            end += 1
            continue
        if (position := reference.find(phrase)) >= 0:
            phrases[start] = len(phrase), position
        start += 1
        end = max(end, start + 1)
    return phrases


def _repeats(phrase: str, text: str) -> bool:
    return text.find(phrase, text.find(phrase) + 1) >= 0  # `count` would miss overlaps


def _ascending_pairs(order: Sequence[int]) -> int:
    earlier: list[int] = []
    pairs = 0
    for position in order:
        pairs += bisect_left(earlier, position)
        insort(earlier, position)
    return pairs
