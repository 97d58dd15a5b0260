"""Scoring and reading a memory that many rows and many steps share."""

from collections.abc import Sequence

import numpy as np
from chainer import Variable

from unkmt.ops.base import Array, Function, Index, module_of
from unkmt.ops.dense import gather


class Owners:
    """Which memory of a batch each row reads. The rows of one memory are adjacent, in order."""

    def __init__(self, index: Index) -> None:
        self.index = index
        used, first, self._group = np.unique(index, return_index=True, return_inverse=True)
        self._slot = np.arange(len(index)) - first[self._group]
        self._shape = (len(used), int(self._slot.max()) + 1)
        self.used = (
            slice(len(used)) if used[-1] == len(used) - 1 else used
        )  # a slice copies nothing

    def grouped(self, rows: Array) -> Array:
        """(rows, n) as (memories used, most rows of a memory, n), padded with zeros."""
        xp = module_of(rows)
        if self._shape[1] == 1:
            return xp.ascontiguousarray(rows)[:, None]
        groups = xp.zeros((*self._shape, rows.shape[1]), rows.dtype)
        groups[self._group, self._slot] = rows
        return groups

    def times(self, rows: Array, matrices: Array) -> Array:
        """Each row times its owner's matrix, with no copy of the matrices per row."""
        groups = self.grouped(rows) @ matrices
        return groups[:, 0] if self._shape[1] == 1 else groups[self._group, self._slot]


class _Share(Function):
    """Sums the outer products that all the steps have noted, in one batched product."""

    def __init__(self) -> None:
        self.notes: list[tuple[Owners, Array, Array]] = []

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (self.memory,) = inputs
        return (module_of(self.memory).zeros(0, self.memory.dtype),)

    def gradients(self, *_: Array) -> Sequence[Array | None]:
        xp = module_of(self.memory)
        groups = [(o.used, o.grouped(left), o.grouped(right)) for o, left, right in self.notes]
        self.notes.clear()
        batch, items, width = self.memory.shape
        uses = sum(left.shape[1] for _, left, _ in groups)
        lefts, rights = (xp.zeros((batch, uses, n), self.memory.dtype) for n in (items, width))
        start = 0
        for used, left, right in groups:
            end = start + left.shape[1]
            lefts[used, start:end], rights[used, start:end] = left, right
            start = end
        return [lefts.transpose(0, 2, 1) @ rights]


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
        self._share.notes.append((owners, per_item, per_unit))
        return self.ticket.array if len(self._share.notes) == 1 else None


class _DotScores(Function):
    def __init__(self, keys: Shared, owners: Owners) -> None:
        self.keys, self.owners = keys, owners

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        self.query = module_of(inputs[0]).ascontiguousarray(inputs[0])
        self.used = self.keys.variable.array[self.owners.used]
        return (self.owners.times(self.query, self.used.transpose(0, 2, 1)),)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        return [self.owners.times(gy[0], self.used), self.keys.note(self.owners, gy[0], self.query)]


def dot_scores(query: Variable, keys: Shared, owners: Owners) -> Variable:
    """The product of each query row with each of its owner's keys: (rows, items)."""
    return _DotScores(keys, owners).apply((query, keys.ticket))[0]


class _WeightedRead(Function):
    def __init__(self, values: Shared, mask: Array, owners: Owners) -> None:
        self.values, self.mask, self.owners = values, mask, owners

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        xp = module_of(inputs[0])
        mask = self.mask[self.owners.index]
        scores = xp.where(mask, inputs[0], inputs[0].dtype.type(-1e30))
        self.weights = xp.exp(scores - scores.max(axis=1, keepdims=True))
        self.weights *= mask / self.weights.sum(axis=1, keepdims=True)
        self.used = self.values.variable.array[self.owners.used]
        return (self.owners.times(self.weights, self.used),)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        g = module_of(gy[0]).ascontiguousarray(gy[0])
        g_scores = self.owners.times(g, self.used.transpose(0, 2, 1)) * self.weights
        g_scores -= self.weights * g_scores.sum(axis=1, keepdims=True)
        return [g_scores, self.values.note(self.owners, self.weights, g)]


def weighted_read(
    scores: Variable, values: Shared, mask: Array, owners: Owners
) -> tuple[Variable, Array]:
    """The values' sum under the softmax of the scores, and those weights (for display only).

    `mask` is (batch, items), true for real items. A memory with no real item reads as zero.
    """
    function = _WeightedRead(values, mask, owners)
    return function.apply((scores, values.ticket))[0], function.weights
