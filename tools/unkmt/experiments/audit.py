"""The same translations, scored under each reading of the thesis's procedure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from unkmt.experiments import published
from unkmt.experiments.claims import ranking
from unkmt.experiments.finished_runs import Run
from unkmt.metrics.bleu import corpus_bleu
from unkmt.text.segmenters import Words

ONE_TOKEN, THREE_TOKENS, LITERAL = "one token", "three tokens", "as in thesis 3.1"
REMOVED, LEFT_IN = "removed", "left in"


@dataclass(frozen=True)
class Reading:
    unknown: str
    markers: str
    bleu: dict[str, float]  # by run
    ranking: str


def audit(runs: Sequence[Run]) -> list[Reading]:
    """The runs share a test set. The first reading is `bleu`, and the second `bleu_thesis`."""
    # The thesis takes spaces out of its outputs only, so there the references keep theirs.
    literal_references = list(map(Words().segment, runs[0].references))
    names = [published.PATTERNS[run.name].units for run in runs]
    if len(set(names)) < len(names):
        names = [run.label for run in runs]
    readings = []
    for markers, unknown in product((REMOVED, LEFT_IN), (ONE_TOKEN, THREE_TOKENS, LITERAL)):
        scores = {}
        for run in runs:
            words = run.outputs
            if unknown != LITERAL or run.name != "pattern1":
                words = run.tokeniser.words(
                    words, whole_unknown=unknown == ONE_TOKEN, keep_markers=markers == LEFT_IN
                )
            references = literal_references if unknown == LITERAL else run.reference_words
            scores[run.label] = corpus_bleu(words, references)
        order = ranking(dict(zip(names, scores.values(), strict=True)), 3)
        readings.append(Reading(unknown, markers, scores, order))
    return readings
