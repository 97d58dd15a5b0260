"""Lookups, linear maps and dropout."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import chainer
import numpy as np
from chainer import Variable

from unkmt.ops.arrays import (
    POSITIONS,
    Array,
    Index,
    mapped,
    module_of,
    scatter_sum,
    side_by_side,
    stack_rows,
    take_rows,
)
from unkmt.ops.graph import Function
from unkmt.ops.weight import Weight


class _Gather(Function):
    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (x,) = inputs
        self.length = len(x)
        return (take_rows(x, self.index),)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        rows = gy[0].reshape(self.index.size, *gy[0].shape[self.index.ndim :])
        return [scatter_sum(rows, self.index.ravel(), self.length)]


def gather(x: Variable, index: Index) -> Variable:
    """`x[index]`, for an index of any shape."""
    return _Gather(index).apply((x,))[0]


class _Head(Function):
    def __init__(self, rows: int) -> None:
        self.rows = rows

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, ...]:
        self.xs = inputs
        return tuple(x[: self.rows] for x in inputs)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        padded = [module_of(x).zeros_like(x) for x in self.xs]
        for total, g in zip(padded, gy, strict=True):
            total[: self.rows] = 0 if g is None else g
        return padded


def head(xs: Sequence[Variable], rows: int) -> tuple[Variable, ...]:
    """The first rows of each variable."""
    return _Head(rows).apply(xs)


class _Split(Function):
    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes

    def forward(self, inputs: Sequence[Array]) -> tuple[Array, ...]:
        self.parts = _parts(inputs[0], self.sizes)
        return self.parts

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        pairs = zip(self.parts, gy, strict=True)
        xp = module_of(self.parts[0])
        return [stack_rows([xp.zeros_like(y) if g is None else g for y, g in pairs])]


class _Stack(Function):
    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        self.sizes = [len(x) for x in inputs]
        return (stack_rows(inputs),)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        return _parts(gy[0], self.sizes)


def _parts(x: Array, sizes: Sequence[int]) -> tuple[Array, ...]:
    return tuple(x[start:end] for start, end in pairwise(accumulate(sizes, initial=0)))


def split(x: Variable, sizes: Sequence[int]) -> tuple[Variable, ...]:
    """Consecutive runs of rows."""
    return _Split(sizes).apply((x,))


def stack(xs: Sequence[Variable]) -> Variable:
    """The inverse of `split`."""
    return _Stack().apply(xs)[0]


class _Embed(_Gather):
    def __init__(self, table: Weight, ids: Index) -> None:
        self.table, self.index = table, ids

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        self.table.lookups.append((self.index, gy[0]))
        return [None]


def embed(table: Weight, ids: Index) -> Variable:
    """`table[ids]`, for one-dimensional ids. The gradient touches these rows alone."""
    return _Embed(table, ids).apply((table,))[0]


def _tanh(xp: Any, x: Array) -> tuple[Array]:
    return (xp.tanh(x),)


def _tanh_gradient(xp: Any, y: Array, gy: Array) -> tuple[Array]:
    return ((1 - y * y) * gy,)


class _Linear(Function):
    def __init__(self, weight: Weight, bias: Weight | None, tanh: bool) -> None:
        self.weight, self.bias, self.tanh = weight, bias, tanh

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        self.widths = [x.shape[1] for x in inputs]
        self.x = side_by_side(inputs)
        y = self.weight.product(self.x, None if self.bias is None else self.bias.array)
        if self.tanh:
            self.y = mapped(_tanh, y, out=y)
        return (y,)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        g = mapped(_tanh_gradient, self.y, gy[0]) if self.tanh else gy[0]
        if self.bias is not None:
            self.bias.note(g)
        gx = self.weight.note_product(g, self.x)
        return [gx[:, start:end] for start, end in pairwise(accumulate(self.widths, initial=0))]


def linear(
    xs: Sequence[Variable], weight: Weight, bias: Weight | None = None, tanh: bool = False
) -> Variable:
    """`weight @ [xs[0]; xs[1]; ...] + bias` for each row, then tanh if asked."""
    return _Linear(weight, bias, tanh).apply(xs)[0]


def _dropped(
    xp: Any, x: Array, scale: float, position: Array, threshold: int, *coefficients: int
) -> tuple[Array]:
    draw = coefficients[0]
    for coefficient in coefficients[1:]:
        draw = position * draw + coefficient  # modulo 2^64
    return (xp.where(draw >= threshold, x * scale, 0),)


class _Dropout(Function):
    """A unit's draw is a random cubic of its position, whose high bits are 4-wise independent.

    So the mask is the same on every device, and needs no generator there and no memory.
    """

    generator = np.random.default_rng(0)

    def __init__(self, rate: float) -> None:
        coefficients = self.generator.bit_generator.random_raw(4).view(np.int64)
        threshold = np.int64(int(rate * 2**64) - 2**63)
        self.arguments = 1 / (1 - rate), POSITIONS, threshold, *coefficients

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (x,) = inputs
        return (mapped(_dropped, x.reshape(-1, x.shape[-1]), *self.arguments).reshape(x.shape),)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        return self.forward(gy)


def dropout(x: Variable, rate: float) -> Variable:
    """Inverted dropout while `chainer.config.train` is set."""
    return _Dropout(rate).apply((x,))[0] if rate and chainer.config.train else x


def seed_dropout(seed: int, xp: Any = np) -> None:
    """Fix the coming masks, and those of Chainer's own random functions."""
    _Dropout.generator = np.random.default_rng(seed)
    xp.random.seed(seed)
