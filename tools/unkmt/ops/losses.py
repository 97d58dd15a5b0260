"""An output layer fused with its loss: the full softmax, and BlackOut."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from chainer import Variable
from numpy.typing import NDArray

from unkmt.ops.arrays import (
    Array,
    Index,
    column_sums,
    compute,
    empty,
    mapped,
    matmul,
    module_of,
    plus,
    scaled,
)
from unkmt.ops.graph import Function
from unkmt.ops.weight import Weight


def _top_and_sum(xp: Any, logits: Array) -> tuple[Array, Array]:
    return logits.max(axis=1), logits.sum(axis=1)


def _total(xp: Any, logits: Array, top: Array) -> tuple[Array, Array]:
    """The softmax's denominator, and how many classes share the top."""
    return xp.exp(logits - top).sum(axis=1), xp.where(logits < top, 0, 1).sum(axis=1)


def _probabilities(xp: Any, logits: Array, top: Array, share: Array, less: float) -> tuple[Array]:
    return (xp.exp(logits - top) * share - less,)


def _summary(logits: Array) -> Array:
    """For each row: the top logit, the sum of logits, and the two results of `_total`."""
    tops, sums, totals, ties = summary = empty(logits, 4, len(logits))
    compute(_top_and_sum, logits.shape, [logits], [tops, sums])
    compute(_total, logits.shape, [logits, tops[:, None]], [totals, ties])
    return summary


def log_softmax(x: Array, weight: Weight, bias: Weight) -> Array:
    """Log-probabilities of every class, on arrays: (rows, classes)."""
    logits = weight.product(x, bias.array)
    tops, _, totals, _ = _summary(logits)
    return mapped(plus, logits, -(tops + module_of(x).log(totals))[:, None], out=logits)


class _SoftmaxLoss(Function):
    def __init__(self, weight: Weight, bias: Weight, targets: Index, smoothing: float) -> None:
        self.weight, self.bias, self.targets, self.smoothing = weight, bias, targets, smoothing

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (self.x,) = inputs
        xp = module_of(self.x)
        logits = self.weight.product(self.x, self.bias.array)
        (count, classes), smoothing = logits.shape, self.smoothing
        wanted = xp.arange(count), xp.asarray(self.targets)
        tops, sums, totals, ties = _summary(logits)
        gaps = tops - logits[wanted]
        self.right = xp.where(gaps > 0, 0, ties) == 1
        losses = xp.log(totals) + gaps * (1 - smoothing) + (tops - sums / classes) * smoothing
        per_row = tops[:, None], 1 / totals[:, None]
        self.errors = mapped(_probabilities, logits, *per_row, smoothing / classes, out=logits)
        self.errors[wanted] -= 1 - smoothing
        return (losses,)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        # The small operands take the scale, which spares a pass over (rows, classes).
        scale = gy[0][:, None]
        self.weight.note(self.errors, mapped(scaled, self.x, scale))
        self.bias.note(column_sums([self.errors], gy[0])[None])
        return [mapped(scaled, self.weight.backward_product(self.errors), scale)]


def softmax_loss(
    x: Variable, weight: Weight, bias: Weight, targets: Index, smoothing: float = 0
) -> tuple[Variable, Array]:
    """Each row's cross-entropy, and whether its target was the likeliest class.

    `smoothing` is the share of the target's probability that is spread over all classes.
    """
    function = _SoftmaxLoss(weight, bias, targets, smoothing)
    return function.apply((x,))[0], function.right


class _BlackOutLoss(Function):
    def __init__(self, weight: Weight, bias: Weight, targets: Index, sampler: BlackOut) -> None:
        self.weight, self.bias, self.targets, self.log_q = weight, bias, targets, sampler.log_q
        self.negatives, self.times = sampler.draw(targets)

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (self.x,) = inputs
        xp = module_of(self.x)
        times = xp.asarray(self.times, self.x.dtype)
        self.target_rows = self.weight.array[self.targets]
        self.negative_rows = self.weight.array[self.negatives]
        target, negative = (
            self.bias.array[ids] - xp.asarray(self.log_q[ids], self.x.dtype)
            for ids in (self.targets, self.negatives)
        )
        target += (self.x * self.target_rows).sum(axis=1)
        negative = matmul(self.x, self.negative_rows.T, negative)
        negative -= (times == 0) * negative.dtype.type(1e30)
        best = negative.argmax(axis=1)
        hardest = xp.arange(len(best)), best
        self.right = target >= negative[hardest]

        top = xp.maximum(target, negative[hardest])
        p_target, p = xp.exp(target - top), xp.exp(negative - top[:, None])
        # One draw of the hardest negative is set apart: its p alone can be near 1, where 1 - p must
        # come from the sum of the others.
        p_hardest = p[hardest]
        times[hardest] -= 1
        p[hardest] *= times[hardest] > 0
        others = (times * p).sum(axis=1) + p_target + 1e-30
        total = others + p_hardest
        p /= total[:, None]
        p_target, p_hardest = p_target / total, p_hardest / total
        complement = 1 - p
        losses = 2 * xp.log(total) - (target - top) - xp.log(others)
        losses -= (times * xp.log(complement)).sum(axis=1)

        p *= times
        odds = p / complement
        pull = 1 - odds.sum(axis=1)
        pull_on_others = pull - p_hardest * total / others
        self.g_target = p_target * pull_on_others - 1
        self.g_negative = odds + p * pull_on_others[:, None]
        self.g_negative[hardest] += p_hardest * (pull + 1)
        return (losses,)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        g_target, g_negative = self.g_target * gy[0], self.g_negative * gy[0][:, None]
        self.weight.lookups.append((self.targets, g_target[:, None] * self.x))
        self.weight.lookups.append((self.negatives, matmul(g_negative.T, self.x)))
        self.bias.lookups += [(self.targets, g_target), (self.negatives, g_negative.sum(axis=0))]
        return [matmul(g_negative, self.negative_rows, g_target[:, None] * self.target_rows)]


class BlackOut:
    """A sampled stand-in for `softmax_loss`, with negatives drawn in proportion to count^alpha.

    Each row's negatives are distributed as if it had drawn alone, and redrawn its target. Rows do
    draw the `common` classes alone, as one draw for all would jolt those classes' weights at every
    update. They share one run of draws of the rare classes, so all logits are one small product.
    """

    def __init__(
        self, counts: NDArray[np.int64], samples: int, alpha: float, common: int = 256
    ) -> None:
        if np.count_nonzero(counts) < 2:
            raise ValueError("BlackOut needs at least two classes that occur")
        weights = np.where(counts > 0, counts.astype(np.float64) ** alpha, 0)
        self.samples, self.seed = samples, 0
        self.log_q = np.log(np.maximum(weights, 1) / weights.sum())
        ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if len(ranked) < common + 2:  # a rare target needs another rare class to draw
            common = len(ranked)
        self.common, self.rare = ranked[:common], ranked[common:]
        self.q, self.is_common = (
            weights / weights.sum(),
            np.isin(np.arange(len(counts)), self.common),
        )
        self.common_ends, self.rare_ends = self.q[self.common].cumsum(), self.q[self.rare].cumsum()

    def draw(self, targets: Index) -> tuple[Index, Index]:
        """Some classes, and how many times each row drew each: (rows, classes)."""
        generator, rows = np.random.default_rng(self.seed), np.arange(len(targets))

        def pick(ends: NDArray[np.float64], count: int) -> Index:
            return ends.searchsorted(generator.random(count) * ends[-1])

        common_mass = self.common_ends[-1] - self.q[targets] * self.is_common[targets]
        chance = (common_mass / (1 - self.q[targets])).clip(0, 1) if len(self.rare) else 1
        common_draws = generator.binomial(self.samples, chance, len(rows))
        owners = rows.repeat(common_draws)
        columns, again = np.empty_like(owners), np.arange(len(owners))
        while len(again):
            columns[again] = pick(self.common_ends, len(again))
            again = again[self.common[columns[again]] == targets[owners[again]]]
        width = len(self.common)
        times = np.bincount(owners * width + columns, minlength=len(rows) * width)

        needed, rare = self.samples - common_draws, self.rare[:0]
        while (missing := needed.max() - len(rare) + np.bincount(rare, minlength=1).max()) > 0:
            rare = np.append(rare, self.rare[pick(self.rare_ends, int(missing))])
        differs = rare != targets[:, None]
        used = differs & (differs.cumsum(axis=1, dtype=np.int32) <= needed[:, None])
        return np.append(self.common, rare), np.hstack([times.reshape(-1, width), used])

    def __call__(
        self, x: Variable, weight: Weight, bias: Weight, targets: Index
    ) -> tuple[Variable, Array]:
        function = _BlackOutLoss(weight, bias, targets, self)
        return function.apply((x,))[0], function.right
