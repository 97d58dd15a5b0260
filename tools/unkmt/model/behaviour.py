"""Telling networks apart by what they compute for a few made-up sentences.

Model files hold these numbers, so the sentences and the steps here must never change.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import chainer.functions as F
import numpy as np
from numpy.typing import NDArray

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt import ops
from unkmt.model.devices import computing
from unkmt.model.layout import parameter_layout
from unkmt.ops.arrays import to_host
from unkmt.text.trees import right_branching
from unkmt.text.vocabulary import BOS, EOS, SPECIALS, UNK

Sizes = tuple[int, int]  # of the source and the target vocabulary
Outputs = list[list[float]]  # runs of log-probabilities, each in the order of its steps

LENGTHS = ((2, 3), (8, 10), (60, 40))  # of source and target
COMMON_WORDS = 199  # the first of a vocabulary, which a model knows best
SEARCH_STEPS = 4
FLOOR = -100.0  # a lower log-probability says nothing more

TOLERANCE = 0.01  # in a log-probability
JIGGLE = 1e-4  # of each weight: a thousand times float32's rounding
JIGGLES, MARGIN = 3, 20


def sentences(sizes: Sizes) -> tuple[list[Source], list[list[int]]]:
    def words(length: int, size: int) -> list[int]:
        known = max(1, min(size - len(SPECIALS), COMMON_WORDS))
        ids = [
            (len(SPECIALS) + (length + k**3) % COMMON_WORDS % known) % size for k in range(length)
        ]
        return [UNK if k == 5 else word for k, word in enumerate(ids)]

    sources = [Source(words(length, sizes[0]), right_branching(length)) for length, _ in LENGTHS]
    return sources, [words(length, sizes[1]) for _, length in LENGTHS]


def outputs(model: EncoderDecoder, sizes: Sizes) -> Outputs:
    """Each sentence's log-probabilities by the loss, and those of its first words by search."""
    sources, targets = sentences(sizes)
    with computing(train=False):
        losses = to_host(model.loss(sources, targets)[0].array)
        runs = np.split(-losses, np.cumsum([len(target) + 1 for target in targets[:-1]]))
        runs += list(_searched(model, sources, sizes[1]).T)
    return [
        np.nan_to_num(run.astype(float), nan=FLOOR).clip(FLOOR).round(4).tolist() for run in runs
    ]


def _searched(model: EncoderDecoder, sources: Sequence[Source], size: int) -> NDArray[Any]:
    """(steps, values), from a beam in which each sentence's second row begets the next two."""
    decoder, (state, memories) = model.decoder, model.start(sources)
    owners, parents, found = np.arange(len(sources)), None, []
    words = np.full(len(sources), BOS)
    for step in range(SEARCH_STEPS):
        projected = decoder.project_words(words)
        state = decoder.step(projected, state, memories, ops.Owners(owners), parents)
        last_rows = np.arange(len(sources)) if parents is None else 2 * np.arange(len(sources)) + 1
        log_p = to_host(decoder.log_probabilities(state))[last_rows]
        found.append(log_p[:, np.array([UNK, EOS, EOS + 1]) % size].ravel())
        state, owners = state.take(last_rows), np.arange(len(sources)).repeat(2)
        words, parents = (len(SPECIALS) + step + np.arange(len(owners))) % size, owners
    return np.array(found)


def gives(model: EncoderDecoder, sizes: Sizes, expected: Outputs) -> bool:
    """Whether `outputs` are these, but for rounding.

    An LSTM can magnify rounding without bound. So a gap counts only if it is far beyond what
    jiggling the weights does to that run of numbers, up to that step.
    """

    def gaps(ours: Outputs, theirs: Outputs) -> NDArray[Any]:
        pairs = zip(ours, theirs, strict=True)
        return np.concatenate([np.maximum.accumulate(abs(np.subtract(a, b))) for a, b in pairs])

    found = outputs(model, sizes)
    excess = gaps(found, expected) - TOLERANCE
    for seed in range(JIGGLES):
        if (excess <= 0).all():
            break
        with _jiggled(model, seed):
            excess -= MARGIN / JIGGLES * gaps(found, outputs(model, sizes))
    return bool((excess <= 0).all())


@contextmanager
def _jiggled(model: EncoderDecoder, seed: int) -> Iterator[None]:
    generator = np.random.default_rng(seed)
    originals = [(parameter, parameter.array) for parameter in model.params()]
    try:
        for parameter, array in originals:
            factors = 1 + JIGGLE * (2 * generator.random(array.shape, np.float32) - 1)
            parameter.array = model.xp.asarray(array * model.xp.asarray(factors))
        yield
    finally:
        for parameter, array in originals:
            parameter.array = array


def training_numbers(model: EncoderDecoder, sizes: Sizes) -> list[float]:
    """A fresh model's loss without dropout, with it, and its gradient's norm, at fixed weights."""
    for name, stored in parameter_layout(model, lambda parameter: parameter.array).items():
        # By name, so that an added weight changes no other. RandomState's streams are frozen.
        generator = np.random.RandomState(zlib.crc32(name.encode()))
        stored.set(generator.uniform(-0.5, 0.5, stored.shape))
    numbers, parameters = [], ops.Parameters(model)
    ops.seed_dropout(0)
    for train in False, True:
        with computing(train):
            total = F.sum(model.loss(*sentences(sizes))[0])
            numbers.append(float(total.array))
    with computing(train=True):
        ops.backward(total)
        parameters.gather()
    return [*numbers, parameters.gradient_norm()]
