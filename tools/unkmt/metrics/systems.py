"""Any systems' translations of one test set, each tested against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unkmt.metrics.bleu import Sentences, bleu_of_sums, sentence_statistics
from unkmt.metrics.scores import score
from unkmt.metrics.significance import Bootstrap, Estimate, Figures
from unkmt.metrics.tokeniser import Tokeniser

COVERAGE = (
    "The test covers the choice of test sentences, not of seeds: "
    "another training of the same system may differ by more."
)


@dataclass(frozen=True)
class System:
    name: str
    scores: dict[str, Any]
    bleu: Estimate
    gain: Estimate | None  # in bleu; the baseline has none


def compare_systems(
    outputs: Mapping[str, Sentences],
    references: Sequence[Sentences],
    baseline: str,
    tokeniser: Tokeniser,
    sources: Sentences | None = None,
    training_counts: Mapping[str, int] | None = None,
) -> list[System]:
    """Without `sources`, no two lines are known to share one, and each is drawn alone."""
    numbers = map(str, range(len(references[0])))
    bootstrap = Bootstrap(list(map("".join, sources) if sources else numbers))
    reference_words = list(map(tokeniser.words, references))
    scores, resampled = {}, dict[str, Figures]()
    for name, output in outputs.items():
        scores[name] = score(
            output, *references, tokeniser=tokeniser, training_counts=training_counts
        )
        sums = bootstrap.sums(sentence_statistics(tokeniser.words(output), *reference_words))
        resampled[name] = np.array(list(map(bleu_of_sums, sums)))
    return [
        System(
            name,
            scores[name],
            bootstrap.estimate(figures),
            None if name == baseline else bootstrap.estimate(figures - resampled[baseline]),
        )
        for name, figures in resampled.items()
    ]
