"""LSTMs over one step, whole sequences and binary trees, all on one cell.

Gates lie side by side as candidate, input, one forget gate per predecessor, output.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from chainer import Variable

from unkmt.ops.base import (
    Array,
    Function,
    Index,
    Weight,
    module_of,
    product,
    scatter_sum,
    stack_rows,
)

# From here a float32 tanh rounds to 1, but NumPy's vectorised one stays a step below until 10.
# That step would pass a gradient of pure rounding error, which Adam magnifies to a full update.
TANH_SATURATES = 9.011

Term = tuple[Weight, Variable]  # a product that adds to the gates


class LSTMState(NamedTuple):
    h: Variable
    c: Variable


class _Cell:
    """Thesis eq. 2.27-2.35 on arrays. It overwrites `gates` with their activations."""

    def __init__(self, gates: Array, previous_cs: Sequence[Array]) -> None:
        xp = module_of(gates)
        self.gates, self.previous_cs = gates, previous_cs
        self.width = gates.shape[1] // (3 + len(previous_cs))
        sigmoids = gates[:, self.width :]  # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2
        sigmoids *= 0.5
        xp.tanh(gates, out=gates)
        sigmoids *= 0.5
        sigmoids += 0.5
        candidate, input_gate, *forget_gates, output_gate = self._split(gates)
        self.c = candidate * input_gate
        for forget_gate, c in zip(forget_gates, previous_cs, strict=True):
            self.c += forget_gate * c
        self.tanh_c = xp.tanh(self.c)
        self.h = output_gate * self.tanh_c

    def _split(self, gates: Array) -> list[Array]:
        return [gates[:, i : i + self.width] for i in range(0, gates.shape[1], self.width)]

    def backward(self, gh: Array | None, gc: Array | None) -> tuple[Array, list[Array]]:
        """The gradients of the gates before activation, and of each previous c."""
        xp = module_of(self.gates)
        candidate, input_gate, *forget_gates, output_gate = self._split(self.gates)
        if gh is None:
            gh = xp.zeros_like(self.h)
        total_gc = self.h * self.tanh_c
        xp.subtract(output_gate, total_gc, out=total_gc)  # o (1 - tanh(c)^2)
        total_gc *= abs(self.c) < TANH_SATURATES
        total_gc *= gh
        if gc is not None:
            total_gc += gc

        g_gates = 1 - self.gates
        g_candidate, g_input, *g_forgets, g_output = self._split(g_gates)
        g_output *= self.h
        g_output *= gh
        through_input = total_gc * input_gate
        g_candidate *= 1 + candidate
        g_candidate *= through_input
        g_input *= candidate
        g_input *= through_input
        g_previous = [total_gc * forget_gate for forget_gate in forget_gates]
        for g_forget, c, g in zip(g_forgets, self.previous_cs, g_previous, strict=True):
            g_forget *= c
            g_forget *= g
        return g_gates, g_previous


class _Step(Function):
    def __init__(
        self, bias: Weight | None, weights: Sequence[Weight], carried: int, parents: Index | None
    ) -> None:
        self.bias, self.weights, self.carried, self.parents = bias, weights, carried, parents

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, Array]:
        offset, c, *self.xs = inputs
        terms = (product(x, w.array) for x, w in zip(self.xs, self.weights, strict=True))
        gates = next(terms)
        for _ in range(1, self.carried):
            gates += next(terms)
        if self.parents is not None:
            gates, c = gates[self.parents], c[self.parents]
        for term in terms:
            gates += term
        gates += offset
        self.cell = _Cell(gates, [c])
        return self.cell.h, self.cell.c

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        g_gates, (gc,) = self.cell.backward(*gy)
        g_carried = g_gates
        if self.parents is not None:
            g_carried, gc = (scatter_sum(g, self.parents, len(self.xs[0])) for g in (g_gates, gc))
        gxs = [
            weight.note_product(g_carried if i < self.carried else g_gates, x)
            for i, (weight, x) in enumerate(zip(self.weights, self.xs, strict=True))
        ]
        if self.bias is None:
            return [g_gates, gc, *gxs]
        self.bias.note(g_gates)
        return [None, gc, *gxs]


def lstm_step(
    offset: Variable,
    c: Variable,
    carried: Sequence[Term],
    fresh: Sequence[Term] = (),
    parents: Index | None = None,
) -> LSTMState:
    """One step whose gates are `offset` (a bias, or one row per output) plus the terms' products.

    Output row i continues row `parents[i]` (by default i) of `c` and of the `carried` terms, so
    their products are made once per parent. `fresh` terms have one row per output.
    """
    weights, xs = zip(*carried, *fresh, strict=True)
    bias = offset if isinstance(offset, Weight) else None
    return LSTMState(*_Step(bias, weights, len(carried), parents).apply((offset, c, *xs)))


def _writable(gradient: Array | None, like: Array) -> Array:
    return module_of(like).zeros_like(like) if gradient is None else gradient.copy()


class _Layer(Function):
    def __init__(self, lateral: Weight, bias: Weight | None, sizes: Sequence[int]) -> None:
        self.lateral, self.bias, self.sizes = lateral, bias, sizes
        self.steps = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, Array]:
        given = inputs[0] if self.bias is None else inputs[0] + self.bias.array
        xp = module_of(given)
        zero = xp.zeros((self.sizes[0], given.shape[1] // 4), given.dtype, order="F")
        self.cells = [_Cell(given[self.steps[0]].copy(order="F"), [zero])]
        for size, rows in zip(self.sizes[1:], self.steps[1:], strict=True):
            gates = product(self.cells[-1].h[:size], self.lateral.array)
            gates += given[rows]
            self.cells.append(_Cell(gates, [self.cells[-1].c[:size]]))
        self.h = stack_rows([cell.h for cell in self.cells])
        return self.h, stack_rows([cell.c for cell in self.cells])

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        xp = module_of(self.h)
        all_gh, all_gc = (xp.zeros_like(self.h) if g is None else g for g in gy)
        g_steps: list[Array] = []
        later_gh = later_gc = all_gh[:0]
        for t in reversed(range(len(self.cells))):
            gh, gc = (g[self.steps[t]].copy(order="F") for g in (all_gh, all_gc))
            gh[: len(later_gh)] += later_gh
            gc[: len(later_gc)] += later_gc
            g_gates, (later_gc,) = self.cells[t].backward(gh, gc)
            g_steps.append(g_gates)
            if t:
                later_gh = product(g_gates, self.lateral.array.T)
        g_given = stack_rows(g_steps[::-1])
        if len(self.cells) > 1:
            hs = [cell.h[:size] for cell, size in zip(self.cells, self.sizes[1:], strict=False)]
            self.lateral.note(g_given[self.sizes[0] :], xp.concatenate(hs))
        if self.bias is not None:
            self.bias.note(g_given)
        return [g_given]


def lstm_layer(
    gates: Variable, lateral: Weight, bias: Weight | None, sizes: Sequence[int]
) -> LSTMState:
    """Run from a zero state over packed sequences, with `sizes[t]` rows at step t.

    `gates` is the input's share of the gates, (rows, 4 hidden). Returns every row's state.
    """
    return LSTMState(*_Layer(lateral, bias, sizes).apply((gates,)))


class _Tree(Function):
    def __init__(self, weight: Weight, bias: Weight, levels: Sequence[Index]) -> None:
        self.weight, self.bias, self.levels = weight, bias, levels

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, Array]:
        xp = module_of(inputs[0])
        self.leaves, width = inputs[0].shape
        ends = list(accumulate(map(len, self.levels), initial=self.leaves))
        h, c = xp.empty((2, ends[-1], width), inputs[0].dtype)
        h[: self.leaves], c[: self.leaves] = inputs
        self.h, self.steps = h, []
        for children, (start, end) in zip(self.levels, pairwise(ends), strict=True):
            both = h[children].reshape(len(children), -1)  # [left; right]
            gates = product(both, self.weight.array)
            gates += self.bias.array
            cell = _Cell(gates, [c[side] for side in children.T])
            h[start:end], c[start:end] = cell.h, cell.c
            self.steps.append((children, slice(start, end), both, cell))
        return h, c

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        gh, gc = (_writable(g, self.h) for g in gy)
        for children, rows, both, cell in reversed(self.steps):
            g_gates, g_children = cell.backward(gh[rows], gc[rows])
            self.bias.note(g_gates)
            # A node has one parent, so no index repeats.
            gh[children] += self.weight.note_product(g_gates, both).reshape(len(both), 2, -1)
            for side, g in zip(children.T, g_children, strict=True):
                gc[side] += g
        return [gh[: self.leaves], gc[: self.leaves]]


def tree_lstm(
    leaves: LSTMState, weight: Weight, bias: Weight, levels: Sequence[Index]
) -> LSTMState:
    """Compose binary trees a level at a time; `weight` is (5 hidden, 2 hidden).

    A level is (nodes, 2): the rows of each node's children. Returns the states of the leaves,
    followed by those of each level.
    """
    return LSTMState(*_Tree(weight, bias, levels).apply(leaves))
