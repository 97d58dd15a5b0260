"""LSTMs over one step, whole sequences and binary trees, all on one cell.

Gates lie side by side as candidate, input, one forget gate per predecessor, output.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from chainer import Variable

from unkmt.ops.arrays import (
    Array,
    Index,
    compute,
    empty,
    mapped,
    module_of,
    plus,
    scatter_sum,
    stack_rows,
    take_rows,
)
from unkmt.ops.graph import Function
from unkmt.ops.weight import Weight

# From here a float32 tanh rounds to 1, but NumPy's vectorised one stays a step below until 10.
# That step would pass a gradient of pure rounding error, which Adam magnifies to a full update.
TANH_SATURATES = 9.011

Term = tuple[Weight, Variable]  # a product that adds to the gates


class LSTMState(NamedTuple):
    h: Variable
    c: Variable


def _cell(xp: Any, candidate: Array, *rest: Array) -> list[Array]:
    """Thesis eq. 2.27-2.35. From the gates and each previous c: the activated gates, h and c."""
    sigmoids = len(rest) // 2 + 1
    candidate = xp.tanh(candidate)
    input_gate, *forget_gates, output_gate = [xp.tanh(x * 0.5) * 0.5 + 0.5 for x in rest[:sigmoids]]
    c = candidate * input_gate
    for forget_gate, previous in zip(forget_gates, rest[sigmoids:], strict=True):
        c = c + forget_gate * previous
    return [candidate, input_gate, *forget_gates, output_gate, output_gate * xp.tanh(c), c]


def _cell_gradients(
    xp: Any, gh: Array, gc: Array, c: Array, candidate: Array, *rest: Array
) -> list[Array]:
    """From the activated gates and each previous c: the gradients of what `_cell` was given."""
    sigmoids = len(rest) // 2 + 1
    (input_gate, *forget_gates, output_gate), previous = rest[:sigmoids], rest[sigmoids:]
    tanh_c, gh = xp.tanh(c), gh * output_gate
    gc = gc + xp.where(xp.absolute(c) < TANH_SATURATES, gh * (1 - tanh_c * tanh_c), 0)
    through_input, g_previous = gc * input_gate, [gc * gate for gate in forget_gates]
    return [
        through_input * (1 - candidate) * (1 + candidate),
        through_input * candidate * (1 - input_gate),
        *[g * x * (1 - f) for g, x, f in zip(g_previous, previous, forget_gates, strict=True)],
        gh * tanh_c * (1 - output_gate),
        *g_previous,
    ]


class _Cell:
    """It overwrites `gates` with their activations, and fills `h` and `c`."""

    def __init__(self, gates: Array, previous_cs: Sequence[Array], h: Array, c: Array) -> None:
        self.gates, self.previous_cs, self.c = gates, previous_cs, c
        compute(_cell, c.shape, [gates, *previous_cs], [gates, h, c])

    def backward(self, gh: Array, gc: Array, out: Array = None) -> tuple[Array, list[Array]]:
        """The gradients of the gates before activation, and of each previous c."""
        g_gates = empty(self.gates) if out is None else out
        g_previous = [empty(self.c) for _ in self.previous_cs]
        given = [0.0 if g is None else g for g in (gh, gc)]
        inputs = [*given, self.c, self.gates, *self.previous_cs]
        compute(_cell_gradients, self.c.shape, inputs, [g_gates, *g_previous])
        return g_gates, g_previous


class _Step(Function):
    def __init__(
        self, bias: Weight | None, weights: Sequence[Weight], carried: int, parents: Index | None
    ) -> None:
        self.bias, self.weights, self.carried, self.parents = bias, weights, carried, parents

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, Array]:
        offset, c, *self.xs = inputs
        terms = list(zip(self.weights, self.xs, strict=True))
        gates = terms[0][0].product(terms[0][1], offset if self.parents is None else None)
        for weight, x in terms[1 : self.carried]:
            weight.product(x, gates, gates)
        if self.parents is not None:
            gates, c = take_rows(gates, self.parents), take_rows(c, self.parents)
            mapped(plus, gates, offset, out=gates)
        for weight, x in terms[self.carried :]:
            weight.product(x, gates, gates)
        h, new_c = empty(c), empty(c)
        self.cell = _Cell(gates, [c], h, new_c)
        return h, new_c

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
        self.lateral, self.bias = lateral, bias
        self.steps = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        pairs = zip(self.steps, sizes[1:], strict=False)  # the rows that each next step continues
        self.befores = [slice(rows.start, rows.start + size) for rows, size in pairs]

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, Array]:
        gates = mapped(plus, inputs[0], 0.0 if self.bias is None else self.bias.array)
        xp, width = module_of(gates), gates.shape[1] // 4
        self.h, c = (empty(gates, len(gates), width) for _ in "hc")
        self.cells = []
        for rows, before in zip(self.steps, [None, *self.befores], strict=True):
            step = gates[rows]
            if before is None:
                previous_c = xp.zeros((len(step), width), gates.dtype)
            else:
                previous_c = c[before]
                self.lateral.product(self.h[before], step, step)
            self.cells.append(_Cell(step, [previous_c], self.h[rows], c[rows]))
        return self.h, c

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        gh, gc = (_writable(g, self.h) for g in gy)
        g_given = empty(gh, len(gh), 4 * gh.shape[1])
        for t, rows in reversed(list(enumerate(self.steps))):
            g_gates, (g_previous,) = self.cells[t].backward(gh[rows], gc[rows], g_given[rows])
            if t:
                earlier_gh, earlier_gc = gh[self.befores[t - 1]], gc[self.befores[t - 1]]
                self.lateral.backward_product(g_gates, earlier_gh, earlier_gh)
                earlier_gc += g_previous
        if self.befores:
            hs = stack_rows([self.h[before] for before in self.befores])
            self.lateral.note(g_given[self.steps[0].stop :], hs)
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
            children, rows = xp.asarray(children), slice(start, end)
            both = h[children].reshape(len(children), -1)  # [left; right]
            gates = self.weight.product(both, self.bias.array)
            cell = _Cell(gates, [c[side] for side in children.T], h[rows], c[rows])
            self.steps.append((children, rows, both, cell))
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
