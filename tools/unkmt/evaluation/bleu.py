"""Unsmoothed BLEU-4 on a 0-1 scale, with sacrebleu's bootstrap. Tokens are taken as given."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest, Result

Sentences = Sequence[Sequence[str]]

RESAMPLES = 1000
_WHITE_SPACE = re.compile(r"\s")


@dataclass(frozen=True)
class Estimate:
    """A score, and half the width of its 95% bootstrap interval."""

    value: float
    margin: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ± {self.margin:.3f}"


def corpus_bleu(hypotheses: Sentences, references: Sentences) -> float:
    return _fraction(_metric().corpus_score(_lines(hypotheses), [_lines(references)]).score)


def sentence_bleu(hypothesis: Sequence[str], reference: Sequence[str]) -> float:
    """Thesis section 2.9: N is the highest order that has a match."""
    counted = _metric().corpus_score(_lines([hypothesis]), [_lines([reference])])
    precisions = [n / total for n, total in zip(counted.counts, counted.totals, strict=True) if n]
    return counted.bp * math.prod(precisions) ** (1 / len(precisions)) if precisions else 0.0


def sentence_statistics(hypotheses: Sentences, references: Sentences) -> NDArray[np.int64]:
    """Per sentence: both lengths, the matches of each order, and the n-grams of each order."""
    metric = _metric()
    return np.array(metric._extract_corpus_statistics(_lines(hypotheses), [_lines(references)]))


def bleu_of_sums(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """The BLEU of each row of summed `sentence_statistics`."""
    rows = sums.astype(int).tolist()
    return np.array([_fraction(BLEU.compute_bleu(r[2:6], r[6:], *r[:2]).score) for r in rows])


def estimate(hypotheses: Sentences, references: Sentences) -> Estimate:
    (result,) = _bootstrap([hypotheses], references)
    return Estimate(_fraction(result.score), _fraction(result.ci or 0.0))


def paired_p_value(first: Sentences, second: Sentences, references: Sentences) -> float:
    """How often resampling the test set alone gives a difference in BLEU this large."""
    one, other = _bootstrap([first, second], references)
    # sacrebleu counts only strictly larger differences, so it calls identical outputs distinct.
    return 1.0 if one.score == other.score or other.p_value is None else other.p_value


def _bootstrap(systems: Sequence[Sentences], references: Sentences) -> list[Result]:
    named: list[tuple[str, Sequence[str]]] = [(str(n), _lines(s)) for n, s in enumerate(systems)]
    test = PairedTest(named, {"BLEU": _metric()}, [_lines(references)], "bs", RESAMPLES)
    return [result for result in test()[1]["BLEU"] if isinstance(result, Result)]


def _metric() -> BLEU:
    return BLEU(tokenize="none", smooth_method="none", force=True)


def _lines(sentences: Sentences) -> list[str]:
    """sacrebleu splits at any white space, but U+3000 is a token to MeCab and to the thesis."""
    return [
        " ".join(_WHITE_SPACE.sub(lambda space: ascii(space[0]), token) for token in tokens)
        for tokens in sentences
    ]


def _fraction(percentage: float) -> float:
    return round(float(percentage) / 100, 12)  # a perfect score is 1, not 1.0000000000000004
