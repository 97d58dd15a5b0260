"""Where a system wins or loses: by how rare a word is, and by how long a sentence is."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from unkmt.experiments.finished_runs import Run
from unkmt.metrics.bleu import corpus_bleu

# Each bin's lowest value. The thesis's word vocabulary begins at a count of 3.
FREQUENCY_BINS = (0, 3, 10, 100, 1000)
LENGTH_BINS = (0, 8, 11, 14, 18)


@dataclass(frozen=True)
class Breakdown:
    """Only the bins that hold something."""

    sizes: dict[str, int]  # by bin
    values: dict[str, list[float]]  # by run, one per bin


def accuracy_by_frequency(runs: Sequence[Run], training_counts: Mapping[str, int]) -> Breakdown:
    """The share of reference words that stand in the translation of the same line."""

    def tally(sentences: Sequence[Counter[str]]) -> Counter[str]:
        words = (word for sentence in sentences for word in sentence.elements())
        return Counter(_bin(training_counts.get(word, 0), FREQUENCY_BINS) for word in words)

    references = [Counter(words) for words in runs[0].reference_words]
    sizes = _in_order(tally(references), FREQUENCY_BINS)
    values = {}
    for run in runs:
        found = tally(
            [Counter(w) & wanted for w, wanted in zip(run.words, references, strict=True)]
        )
        values[run.label] = [found[name] / size for name, size in sizes.items()]
    return Breakdown(sizes, values)


def bleu_by_length(runs: Sequence[Run]) -> Breakdown:
    references = runs[0].reference_words
    bins = [_bin(len(words), LENGTH_BINS) for words in references]
    sizes = _in_order(Counter(bins), LENGTH_BINS)
    members = [[line for line, name in enumerate(bins) if name == wanted] for wanted in sizes]
    values = {
        run.label: [
            corpus_bleu([run.words[line] for line in lines], [references[line] for line in lines])
            for lines in members
        ]
        for run in runs
    }
    return Breakdown(sizes, values)


def _names(bins: Sequence[int]) -> list[str]:
    return [*(f"{low}–{high - 1}" for low, high in pairwise(bins)), f"{bins[-1]}+"]


def _bin(value: int, bins: Sequence[int]) -> str:
    return _names(bins)[bisect_right(bins, value) - 1]


def _in_order(counts: Counter[str], bins: Sequence[int]) -> dict[str, int]:
    return {name: counts[name] for name in _names(bins) if counts[name]}
