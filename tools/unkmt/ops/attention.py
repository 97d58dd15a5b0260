"""Scoring and reading a memory that many rows and many steps share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from chainer import Variable

from unkmt.ops.arrays import (
    Array,
    Index,
    by_rows,
    has_gpu_kernels,
    has_kernels,
    module_of,
    row_sums,
    stack_rows,
)
from unkmt.ops.cpu import rows as kernels
from unkmt.ops.dense import gather
from unkmt.ops.gpu import rows as gpu_kernels
from unkmt.ops.graph import Function


class Owners:
    """Which memory of a batch each row reads. The rows of one memory are adjacent, in order.

    No product copies a memory for each row: a kernel reads it in place, and otherwise the rows of
    one memory are grouped for one batched product.
    """

    def __init__(self, index: Index) -> None:
        self.index = index
        self.one_each = index.tolist() == list(range(len(index)))

    def own(self, per_memory: Array) -> Array:
        return per_memory[: len(self.index)] if self.one_each else per_memory[self.index]

    def dots(self, x: Array, memory: Array) -> Array:
        """Each row times each item of its owner's (items, width) memory: (rows, items)."""
        return self._times(x, memory, mixing=False)

    def mix(self, weights: Array, memory: Array) -> Array:
        """The items of each row's owner, summed under the row's weights: (rows, width)."""
        return self._times(weights, memory, mixing=True)

    def _times(self, x: Array, memory: Array, mixing: bool) -> Array:
        if has_kernels(memory):
            return kernels.memory_product(x, memory, self.index, mixing)
        if has_gpu_kernels(memory):
            owners = None if self.one_each else self.index
            return gpu_kernels.memory_product(x, memory, owners, mixing)
        matrices = memory if mixing else memory.transpose(0, 2, 1)
        if self.one_each:
            return (module_of(x).ascontiguousarray(x)[:, None] @ self.own(matrices))[:, 0]
        used, group = np.unique(self.index, return_inverse=True)
        (groups,), places = _grouped([x], group, len(used))
        return (groups @ matrices[used])[places]


def _grouped(
    matrices: Sequence[Array], group: Index, groups: int
) -> tuple[list[Array], tuple[Array, ...]]:
    """Each (rows, n) as (groups, most rows of a group, n), zero-padded; and where rows lie."""
    xp, order = module_of(matrices[0]), group.argsort(kind="stable")
    slot = order.argsort() - group[order].searchsorted(group)
    places = tuple(xp.asarray(np.stack([group, slot])))
    padded = [xp.zeros((groups, int(slot.max()) + 1, x.shape[1]), x.dtype) for x in matrices]
    for target, x in zip(padded, matrices, strict=True):
        target[places] = x
    return padded, places


class _Share(Function):
    """Sums the outer products that all the steps have noted, at once."""

    def __init__(self) -> None:
        self.notes: list[tuple[Index, Array, Array]] = []

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (self.memory,) = inputs
        return (module_of(self.memory).zeros(0, self.memory.dtype),)

    def gradients(self, *_: Array) -> Sequence[Array | None]:
        batch, items, width = self.memory.shape
        owners, per_item, per_unit = zip(*self.notes, strict=True)
        self.notes.clear()
        owner, left = np.concatenate(owners), stack_rows(per_item)
        if not (has_kernels(left) or has_gpu_kernels(left)):
            (left, right), _ = _grouped([left, stack_rows(per_unit)], owner, batch)
            return [left.transpose(0, 2, 1) @ right]
        # Item i of memory b sums the rows that b owns, each under its weight for i.
        uses, order = np.bincount(owner, minlength=batch), owner.argsort(kind="stable")
        sizes, firsts = uses.repeat(items), (uses.cumsum() - uses).repeat(items)
        bounds = np.concatenate([[0], sizes.cumsum()])
        index = order[np.arange(bounds[-1]) + (firsts - bounds[:-1]).repeat(sizes)]
        weights = left.ravel()[index * items + np.tile(np.arange(items), batch).repeat(sizes)]
        return [row_sums(per_unit, index, bounds, weights).reshape(batch, items, width)]


class Shared:
    """A (batch, items, hidden) variable that is read at every step.

    Readers depend on the empty `ticket`, so Chainer reaches `_Share` after the last of them.
    """

    def __init__(self, variable: Variable) -> None:
        self.variable, self._share = variable, _Share()
        (self.ticket,) = self._share.apply((variable,))

    def per_row(self, owners: Owners) -> Variable:
        """(rows, items, hidden), for use with ordinary Chainer functions."""
        return gather(self.variable, owners.index)

    def note(self, owners: Owners, per_item: Array, per_unit: Array) -> Array | None:
        """Add each row's outer product to the gradient. Returns the gradient of the ticket."""
        self._share.notes.append((owners.index, per_item, per_unit))
        return self.ticket.array if len(self._share.notes) == 1 else None


class _DotScores(Function):
    def __init__(self, keys: Shared, owners: Owners) -> None:
        self.keys, self.owners = keys, owners

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        self.query = inputs[0]
        return (self.owners.dots(self.query, self.keys.variable.array),)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        g_query = self.owners.mix(gy[0], self.keys.variable.array)
        return [g_query, self.keys.note(self.owners, gy[0], self.query)]


def dot_scores(query: Variable, keys: Shared, owners: Owners) -> Variable:
    """The product of each query row with each of its owner's keys: (rows, items)."""
    return _DotScores(keys, owners).apply((query, keys.ticket))[0]


def _softmax(xp: Any, scores: Array, mask: Array) -> tuple[Array]:
    scores = xp.where(mask, scores, -1e30)
    weights = xp.exp(scores - scores.max(axis=1, keepdims=True))
    return (weights * (mask / weights.sum(axis=1, keepdims=True)),)


def _softmax_gradient(xp: Any, weights: Array, first: Array, *others: Array) -> tuple[Array]:
    """From the parts of the weights' gradient."""
    g = sum((other * weights for other in others), first * weights)
    return (g - weights * g.sum(axis=1, keepdims=True),)


class _WeightedRead(Function):
    def __init__(self, values: Shared, mask: Array, owners: Owners) -> None:
        self.values, self.mask, self.owners = values, mask, owners

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, Array]:
        self.weights = by_rows(_softmax, inputs[0], self.owners.own(self.mask))
        return self.owners.mix(self.weights, self.values.variable.array), self.weights

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        (g, g_weights), values = gy, self.values.variable.array
        if g is None:
            g = module_of(values).zeros((len(self.weights), values.shape[2]), values.dtype)
        parts = [self.owners.dots(g, values), *[g_weights] * (g_weights is not None)]
        g_scores = by_rows(_softmax_gradient, self.weights, *parts)
        return [g_scores, self.values.note(self.owners, self.weights, g)]


def attend(
    scores: Variable, values: Shared, mask: Array, owners: Owners
) -> tuple[Variable, Variable]:
    """The values' sum under the softmax of the scores, (rows, hidden), and those weights.

    `mask` is (batch, items), true for real items. A memory with no real item reads as zero.
    """
    context, weights = _WeightedRead(values, mask, owners).apply((scores, values.ticket))
    return context, weights


def weighted_read(
    scores: Variable, values: Shared, mask: Array, owners: Owners
) -> tuple[Variable, Array]:
    """`attend` with the weights as an array, as copies of release 0.2.0's model file expect."""
    context, weights = attend(scores, values, mask, owners)
    return context, weights.array
