"""The array routines under every function here, and the one place that picks how they are done.

Float32 on the host goes to the kernels in `cpu`. CuPy's arrays, and float64, go to their own `xp`.
"""

import platform
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import chainer
import numpy as np
from numpy.typing import NDArray

from unkmt.ops.cpu import formulas, products, rows, threads
from unkmt.ops.cpu.formulas import POSITIONS

Array: TypeAlias = Any  # of NumPy or CuPy
Index: TypeAlias = NDArray[np.intp]  # always on the host
LARGE = 1 << 17  # floats; NumPy copies fewer before a kernel has begun

# On Apple's processors, Accelerate has a matrix unit that our kernels cannot reach.
OWN_PRODUCTS = (platform.system(), platform.machine()) != ("Darwin", "arm64") or (
    np.show_config("dicts")["Build Dependencies"]["blas"]["name"] != "accelerate"
)


def module_of(array: Array) -> Any:
    """The `xp` of an array."""
    return np if type(array) is np.ndarray else chainer.backend.get_array_module(array)


def to_host(array: Array) -> NDArray[Any]:
    return array if type(array) is np.ndarray else array.get()


def has_kernels(array: Array) -> bool:
    return type(array) is np.ndarray and array.dtype == np.float32 and array.size > 0


def empty(like: Array, *shape: int) -> Array:
    """Row-major, and by default of the same shape."""
    return module_of(like).empty(shape or like.shape, like.dtype)


@cache
def _fused(formula: Callable[..., Any], cupy: Any) -> Callable[..., Any]:
    """One launch on a GPU, in place of one for each operation."""

    def fused(*arguments: Any) -> tuple[Array, ...]:
        return tuple(formula(cupy, *arguments))

    return cupy.fuse(kernel_name=formula.__name__)(fused)


def compute(
    formula: Callable[..., Any],
    shape: tuple[int, int],
    inputs: Sequence[Any],
    outputs: Sequence[Array],
) -> None:
    """Store `formula(xp, *inputs)`, an element-wise function on (rows, width), in `outputs`.

    A matrix of several widths stands for that many arguments or results. An input may also be a
    number, one row for all, a (rows, 1) column, or `POSITIONS`; an `np.int64` stays an integer. A
    (rows,) output takes a `sum` or `max` along the rows. An output may be one of the inputs.
    `formula` must be a module's function, of its arguments alone: it is compiled once.
    """
    if has_kernels(outputs[0]):
        return formulas.evaluate(formula, shape, inputs, outputs)
    xp, (count, width) = module_of(outputs[0]), shape

    def parts(x: Any) -> list[Any]:
        if x is POSITIONS:
            return [xp.arange(count * width).reshape(shape)]
        if not getattr(x, "ndim", 0):
            return [x if type(x) is np.int64 else outputs[0].dtype.type(x)]
        return [x[..., i : i + width] for i in range(0, x.shape[-1], width)]

    fusable = xp is not np and all(out.ndim == 2 for out in outputs)
    function = _fused(formula, xp) if fusable else partial(formula, xp)
    results = function(*(part for x in inputs for part in parts(x)))
    places = [part for out in outputs for part in (parts(out) if out.ndim == 2 else [out])]
    for place, result in zip(places, results, strict=True):
        place[...] = result


def mapped(formula: Callable[..., Any], x: Array, *more: Any, out: Array = None) -> Array:
    """`compute`, for one result that is shaped like the matrix `x`."""
    out = empty(x) if out is None else out
    compute(formula, x.shape, [x, *more], [out])
    return out


def plus(xp: Any, a: Array, b: Array) -> tuple[Array]:
    return (a + b,)


def scaled(xp: Any, a: Array, b: Array) -> tuple[Array]:
    return (a * b,)


def prepared(matrix: Array) -> Any:
    """The right operand of `matmul`, made ready for many products. It may be a copy."""
    return products.Packed(matrix) if OWN_PRODUCTS and has_kernels(matrix) else matrix


def matmul(a: Array, b: Any, start: Array = None, out: Array = None) -> Array:
    """`start + a @ b` for matrices. `start` may be one row for all, and may be `out`."""
    if type(b) is np.ndarray:
        b = prepared(b)
    if type(b) is products.Packed:
        return products.multiply(a, b, start, out)
    xp = module_of(a)
    return xp.matmul(a, b, out=out) if start is None else xp.add(a @ b, start, out=out)


def has_helpers(array: Array) -> bool:
    """Whether a product with this array can go on behind the caller's back."""
    return OWN_PRODUCTS and has_kernels(array) and threads.pool().threads > 1


def start_matmul(a: Array, b: Array, out: Array, add: bool) -> None:
    """Set `out` to `a @ b`, or add that to it, by the time that `finish_matmuls` returns."""
    if has_helpers(out):
        products.multiply(a, prepared(b), out if add else None, out, wait=False)
    else:
        matmul(a, b, out if add else None, out)


def finish_matmuls(like: Array) -> None:
    if has_helpers(like):
        threads.pool().finish()


def take_rows(x: Array, index: Index) -> Array:
    """`x[index]`."""
    if not has_kernels(x) or index.size * x[0].size < LARGE:
        return x[index]
    taken = rows.sums([x.reshape(len(x), -1)], index, np.arange(index.size + 1))
    return taken.reshape(*index.shape, *x.shape[1:])


def stack_rows(arrays: Sequence[Array]) -> Array:
    """One below another."""
    first, count = arrays[0], sum(map(len, arrays))
    if len(arrays) == 1:
        return first
    if not has_kernels(first) or first.ndim != 2 or count * first.shape[1] < LARGE:
        return module_of(first).concatenate(arrays)
    return rows.sums(arrays, np.arange(count), np.arange(count + 1))


def scatter_sum(x: Array, index: Index, length: int) -> Array:
    """The gradient of `y[index]` for a `y` of `length` rows, summed in a fixed order."""
    xp, index = module_of(x), index % length
    order, counts = index.argsort(kind="stable"), np.bincount(index, minlength=length)
    bounds = np.concatenate([[0], counts.cumsum()])
    if has_kernels(x):
        return rows.sums([x.reshape(len(x), -1)], order, bounds).reshape(length, *x.shape[1:])
    # Round k adds the k-th row of every place that has one, which are the first few of `busiest`.
    busiest = np.argsort(-counts, kind="stable")
    sizes = np.searchsorted(-counts[busiest], -np.arange(counts.max())).tolist()
    rounds = [order[bounds[busiest[:size]] + k] for k, size in enumerate(sizes)]
    places = xp.asarray(np.concatenate([*rounds, busiest.argsort()]))  # one copy to a GPU
    x, total, start = x[places[: len(x)]], xp.zeros((length, *x.shape[1:]), x.dtype), 0
    for size in sizes:
        total[:size] += x[start : start + size]
        start += size
    return total[places[len(x) :]]


def column_sums(matrices: Sequence[Array], weights: Array = None) -> Array:
    """The sum of all the matrices' rows, each times its weight."""
    if not has_kernels(matrices[0]):
        x = stack_rows(matrices)
        return x.sum(axis=0) if weights is None else module_of(x).ascontiguousarray(weights) @ x
    count = sum(map(len, matrices))
    bounds = np.append(np.arange(0, count, 32), count)  # runs of rows, for the threads to share
    return rows.sums(matrices, np.arange(count), bounds, weights).sum(axis=0)


def _squares(xp: Any, x: Array) -> tuple[Array]:
    return ((x * x).sum(axis=1),)


def square_sum(x: Array) -> Array:
    matrix = x.reshape(-1, x.shape[-1] if x.ndim else 1)
    totals = empty(x, len(matrix))
    compute(_squares, matrix.shape, [matrix], [totals])
    return totals.sum()
