"""BLEU-4 on a 0-1 scale, by sacrebleu. Tokens are taken as given.

Each of `references` is one whole reference translation. Its empty lines count as absent.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU

Sentences = Sequence[Sequence[str]]

_WHITE_SPACE = re.compile(r"[^\S ]")
# Only its counts are used. Without `effective_order`, it logs advice for every sentence.
_COUNTER = BLEU(tokenize="none", smooth_method="none", force=True, effective_order=True)


def corpus_bleu(hypotheses: Sentences, *references: Sentences, smoothing: str = "none") -> float:
    return bleu_of_sums(sentence_statistics(hypotheses, *references).sum(axis=0), smoothing)


def sentence_bleu(hypothesis: Sequence[str], *references: Sequence[str]) -> float:
    """Thesis section 2.9: N is the highest order that has a match."""
    length, reference_length, *grams = _count(hypothesis, *references)
    precisions = [n / total for n, total in zip(grams[:4], grams[4:], strict=True) if n]
    if not precisions:
        return 0.0
    brevity = min(1.0, math.exp(1 - reference_length / length))
    return brevity * math.prod(precisions) ** (1 / len(precisions))


def sentence_statistics(hypotheses: Sentences, *references: Sentences) -> NDArray[np.int64]:
    """(sentences, 10): both lengths, the matches of each order, and the n-grams of each order."""
    return np.array([_count(*line) for line in zip(hypotheses, *references, strict=True)])


def bleu_of_sums(sums: NDArray[np.number], smoothing: str = "none") -> float:
    """From `sentence_statistics`, summed over sentences."""
    length, reference_length, *grams = sums.astype(int).tolist()
    bleu = BLEU.compute_bleu(grams[:4], grams[4:], length, reference_length, smoothing)
    return round(bleu.score / 100, 12)  # a perfect score is 1, not 1.0000000000000004


def _count(hypothesis: Sequence[str], *references: Sequence[str]) -> tuple[int, ...]:
    present = [_line(reference) for reference in references if reference]
    return _count_lines(_line(hypothesis), *(present or [""]))


@lru_cache(2**15)  # most lines have the same tokens under each of our kinds of BLEU
def _count_lines(hypothesis: str, *references: str) -> tuple[int, ...]:
    counted = _COUNTER.sentence_score(hypothesis, references)
    return counted.sys_len, counted.ref_len, *counted.counts, *counted.totals


def _line(tokens: Sequence[str]) -> str:
    """sacrebleu splits at any white space, but U+3000 is a token to MeCab and to the thesis."""
    return _WHITE_SPACE.sub(lambda space: ascii(space[0]), " ".join(tokens))
