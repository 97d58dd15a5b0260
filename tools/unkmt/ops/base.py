"""What the fused functions share: their base class, weights, and a few array routines."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import chainer
import numpy as np
from chainer import Variable
from numpy.typing import NDArray

Array: TypeAlias = Any  # of NumPy or CuPy
Index: TypeAlias = NDArray[np.intp]  # always on the host

FEW_ROWS = 192
CACHE_FLOATS = 1 << 16


def module_of(array: Array) -> Any:
    """The `xp` of an array."""
    return np if type(array) is np.ndarray else chainer.backend.get_array_module(array)


def to_host(array: Array) -> NDArray[Any]:
    return array if type(array) is np.ndarray else array.get()


def product(x: Array, matrix: Array) -> Array:
    """`x @ matrix.T`. With few rows BLAS is up to twice as fast when the large operand is first.

    The result is then column-major, which keeps each LSTM gate contiguous too.
    """
    return (matrix @ x.T).T if len(x) < FEW_ROWS else x @ matrix.T


def blocks(array: Array) -> Iterator[slice]:
    """Runs of rows that stay in a CPU's cache over several passes. A GPU takes all at once."""
    rows = len(array)
    step = CACHE_FLOATS * rows // max(array.size, 1) if module_of(array) is np else rows
    step = max(step, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def sum_by_index(rows: Array, index: Index) -> tuple[Index, Array]:
    """The distinct values of `index`, and the sum of the rows of each, in a fixed order.

    Round k adds every value's k-th row at once: many times faster than `add.at`.
    """
    rows = module_of(rows).ascontiguousarray(rows)
    order = index.argsort(kind="stable")
    values, first, counts = np.unique(index[order], return_index=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")
    first, counts = first[commonest], counts[commonest]
    sums = rows[order[first]]
    for k, active in enumerate(np.searchsorted(-counts, -np.arange(1, counts[0])), 1):
        sums[:active] += rows[order[first[:active] + k]]
    return values[commonest], sums


def scatter_sum(rows: Array, index: Index, length: int) -> Array:
    """The gradient of `x[index]` for an `x` of `length` rows."""
    total = module_of(rows).zeros((length, *rows.shape[1:]), rows.dtype)
    if np.bincount(index).max() > 1:
        index, rows = sum_by_index(rows, index)
    total[index] = rows
    return total


def stack_rows(arrays: Sequence[Array]) -> Array:
    """Concatenate into row-major order. Turning small blocks is quicker than turning the whole."""
    xp = module_of(arrays[0])
    shape = (sum(map(len, arrays)), *arrays[0].shape[1:])
    return xp.concatenate(arrays, out=xp.empty(shape, arrays[0].dtype))


class Weight(chainer.Parameter):
    """A parameter that notes its uses in the backward pass, for `Parameters.gather` to sum."""

    def __init__(self, *shape: int) -> None:
        super().__init__(None, None)
        self.array = np.zeros(shape, chainer.get_dtype())
        self.output_gradients: list[Array] = []  # (rows, outputs) each
        self.inputs: list[Array] = []  # (rows, inputs) each; none for a bias
        self.lookups: list[tuple[Index, Array]] = []  # rows of the weight, and their gradients

    def note(self, output_gradient: Array, x: Array | None = None) -> None:
        self.output_gradients.append(output_gradient)
        if x is not None:
            self.inputs.append(x)

    def note_product(self, output_gradient: Array, x: Array) -> Array:
        """The backward pass of `product(x, self.array)`: returns the gradient of `x`."""
        self.note(output_gradient, x)
        return product(output_gradient, self.array.T)

    def cleargrad(self) -> None:
        super().cleargrad()
        self.output_gradients, self.inputs, self.lookups = [], [], []


def _variable(array: Array) -> Variable:
    return Variable._init_unchecked(array, is_chainerx_array=False)


class Function(chainer.FunctionNode):
    """A Chainer function whose backward pass works on plain arrays (so no second derivatives)."""

    def apply(self, inputs: Sequence[Variable]) -> tuple[Variable, ...]:
        """Chainer's, less its checks of devices, layouts and types, which outlast a small step."""
        if chainer.is_debug() or chainer.get_function_hooks():
            return super().apply(inputs)
        outputs = tuple(map(_variable, self.forward([x.array for x in inputs])))
        if chainer.config.enable_backprop:
            self.inputs = tuple(x.node for x in inputs)
            self.rank = max(node.rank for node in self.inputs)
            self.outputs = tuple(weakref.ref(y.node) for y in outputs)
            for y in outputs:
                y.node.creator_node = self
        return outputs

    def gradients(self, *output_gradients: Array) -> Sequence[Array | None]:
        """One gradient per input. The gradient of an unused output arrives as None."""
        raise NotImplementedError

    def backward_accumulate(
        self,
        wanted: Sequence[int],
        output_gradients: Sequence[Variable | None],
        so_far: Sequence[Variable | None],
    ) -> list[Variable | None]:
        gradients = self.gradients(*[g if g is None else g.array for g in output_gradients])
        totals = list(so_far)
        for place, (i, earlier) in enumerate(zip(wanted, so_far, strict=True)):
            if (new := gradients[i]) is not None:
                totals[place] = _variable(new if earlier is None else new + earlier.array)
        return totals
