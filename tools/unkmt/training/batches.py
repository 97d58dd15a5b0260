"""The batches of an epoch: a function of the seed and the epoch, so nothing need be saved."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from unkmt.model.examples import Example
from unkmt.training.options import TrainingOptions

Batch = list[Example]


def token_count(*batches: Batch) -> int:
    return sum(len(source.words) + len(target) for batch in batches for source, target in batch)


def by_source_length(examples: Sequence[Example], size: int) -> list[Batch]:
    """Batches of one source length each; the last of a length is smaller."""
    groups = defaultdict(list)
    for example in examples:
        groups[len(example.source.words)].append(example)
    return [group[i : i + size] for group in groups.values() for i in range(0, len(group), size)]


def epoch_batches(examples: Sequence[Example], options: TrainingOptions, epoch: int) -> list[Batch]:
    if options.shuffle_data_mode == 2 and epoch == 0:
        return by_source_length(examples, options.batch_size)

    def shuffled(count: int, *purpose: int) -> list[int]:
        # RandomState's streams are frozen, so a run resumes in the same order on any NumPy.
        return np.random.RandomState([options.random_seed, *purpose]).permutation(count).tolist()

    order = shuffled(len(examples), 0, epoch if options.shuffle_data_mode else 0)
    batches = by_source_length([examples[i] for i in order], options.batch_size)
    return [batches[i] for i in shuffled(len(batches), 1, epoch)]
