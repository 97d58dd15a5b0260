"""Lookups, linear maps and dropout."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import chainer
import numpy as np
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


class _Gather(Function):
    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (x,) = inputs
        self.length = len(x)
        return (module_of(x).ascontiguousarray(x)[self.index],)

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
        return tuple(x[: self.rows].copy(order="K") for x in inputs)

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
        return [stack_rows([module_of(y).zeros_like(y) if g is None else g for y, g in pairs])]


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


class _Linear(Function):
    def __init__(self, weight: Weight, bias: Weight | None, tanh: bool) -> None:
        self.weight, self.bias, self.tanh = weight, bias, tanh

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        xp = module_of(inputs[0])
        self.widths = [x.shape[1] for x in inputs]
        self.x = xp.concatenate(inputs, axis=1) if len(inputs) > 1 else inputs[0]
        y = product(self.x, self.weight.array)
        if self.bias is not None:
            y += self.bias.array
        if self.tanh:
            self.y = xp.tanh(y, out=y)
        return (y,)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        g = (1 - self.y * self.y) * gy[0] if self.tanh else gy[0]
        if self.bias is not None:
            self.bias.note(g)
        gx = self.weight.note_product(g, self.x)
        ends = np.cumsum(self.widths)
        return [gx[:, end - width : end] for end, width in zip(ends, self.widths, strict=True)]


def linear(
    xs: Sequence[Variable], weight: Weight, bias: Weight | None = None, tanh: bool = False
) -> Variable:
    """`weight @ [xs[0]; xs[1]; ...] + bias` for each row, then tanh if asked."""
    return _Linear(weight, bias, tanh).apply(xs)[0]


class _Dropout(Function):
    generator: Any = np.random.default_rng(0)

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def forward(self, inputs: Sequence[Array]) -> tuple[Array]:
        (x,) = inputs
        draws = self.generator.random(x.size, dtype=np.float32)
        kept = (draws >= self.rate) * x.dtype.type(1 / (1 - self.rate))
        self.mask = kept.reshape(x.shape, order="F" if x.flags.f_contiguous else "C")
        return (x * self.mask,)

    def gradients(self, *gy: Array) -> Sequence[Array | None]:
        return [gy[0] * self.mask]


def dropout(x: Variable, rate: float) -> Variable:
    """Inverted dropout while `chainer.config.train` is set."""
    return _Dropout(rate).apply((x,))[0] if rate and chainer.config.train else x


def seed_dropout(seed: int, xp: Any = np) -> None:
    """Fix the coming masks, and those of Chainer's own random functions."""
    _Dropout.generator = xp.random.default_rng(seed)
    xp.random.seed(seed)
