"""The array routines under every function here, and the one place that picks how they are done.

Float32 goes to the kernels in `cpu` or `gpu`, and any other type to its own `xp`.
"""

import platform
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from chainer.backends import cuda
from numpy.typing import NDArray

from unkmt.ops.cpu import formulas, products, rows, threads
from unkmt.ops.cpu.formulas import POSITIONS
from unkmt.ops.gpu import formulas as gpu_formulas
from unkmt.ops.gpu import products as gpu_products
from unkmt.ops.gpu import rows as gpu_rows
from unkmt.ops.gpu.kernels import FLOAT32

type Array = Any  # of NumPy or CuPy
type Index = NDArray[np.intp]  # always on the host
LARGE = 1 << 17  # floats; NumPy copies fewer before a kernel has begun

# On Apple's processors, Accelerate has a matrix unit that our kernels cannot reach.
OWN_PRODUCTS = (platform.system(), platform.machine()) != ("Darwin", "arm64") or (
    np.show_config("dicts")["Build Dependencies"]["blas"]["name"] != "accelerate"
)


def module_of(array: Array) -> Any:
    """The `xp` of an array."""
    return cuda.cupy if isinstance(array, cuda.ndarray) else np


def to_host(array: Array) -> NDArray[Any]:
    return array if type(array) is np.ndarray else array.get()


def has_kernels(array: Array) -> bool:
    return type(array) is np.ndarray and array.dtype == np.float32 and array.size > 0


def has_gpu_kernels(array: Array) -> bool:
    return type(array) is cuda.ndarray and array.dtype == FLOAT32 and array.size > 0


def empty(like: Array, *shape: int) -> Array:
    """Row-major, and by default of the same shape."""
    return module_of(like).ndarray(shape or like.shape, like.dtype)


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
    if has_gpu_kernels(outputs[0]):
        return gpu_formulas.evaluate(formula, shape, inputs, outputs)
    xp, (count, width) = module_of(outputs[0]), shape

    def parts(x: Any) -> list[Any]:
        if x is POSITIONS:
            return [xp.arange(count * width).reshape(shape)]
        if not getattr(x, "ndim", 0):
            return [x if type(x) is np.int64 else outputs[0].dtype.type(x)]
        return [x[..., i : i + width] for i in range(0, x.shape[-1], width)]

    results = formula(xp, *(part for x in inputs for part in parts(x)))
    places = [part for out in outputs for part in (parts(out) if out.ndim == 2 else [out])]
    for place, result in zip(places, results, strict=True):
        place[...] = result


def mapped(formula: Callable[..., Any], x: Array, *more: Any, out: Array = None) -> Array:
    """`compute`, for one result that is shaped like the matrix `x`."""
    out = empty(x) if out is None else out
    compute(formula, x.shape, [x, *more], [out])
    return out


def by_rows(formula: Callable[..., Any], x: Array, *more: Array) -> Array:
    """`mapped`, for a small matrix and a formula that goes on from its rows' sums or maxima."""
    return mapped(formula, x, *more) if has_gpu_kernels(x) else formula(module_of(x), x, *more)[0]


def plus(xp: Any, a: Array, b: Array) -> tuple[Array]:
    return (a + b,)


def scaled(xp: Any, a: Array, b: Array) -> tuple[Array]:
    return (a * b,)


def prepared(matrix: Array) -> Any:
    """The right operand of `matmul`, made ready for many products. It may be a copy."""
    if has_gpu_kernels(matrix):
        return gpu_products.Operand(matrix)
    return products.Packed(matrix) if OWN_PRODUCTS and has_kernels(matrix) else matrix


def matmul(a: Array, b: Any, start: Array = None, out: Array = None) -> Array:
    """`start + a @ b` for matrices. `start` may be one row for all, and may be `out`."""
    if type(b) in (np.ndarray, cuda.ndarray):
        b = prepared(b)
    if type(b) is gpu_products.Operand:
        return gpu_products.multiply(a, b, start, out)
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
    first = arrays[0]
    if len(arrays) == 1:
        return first
    if has_gpu_kernels(first) and first.ndim == 2:
        return gpu_rows.joined(arrays, 0)
    count = sum(map(len, arrays))
    if not has_kernels(first) or first.ndim != 2 or count * first.shape[1] < LARGE:
        return module_of(first).concatenate(arrays)
    return rows.sums(arrays, np.arange(count), np.arange(count + 1))


def side_by_side(matrices: Sequence[Array]) -> Array:
    first = matrices[0]
    if len(matrices) == 1:
        return first
    if has_gpu_kernels(first):
        return gpu_rows.joined(matrices, 1)
    return module_of(first).concatenate(matrices, axis=1)


def row_sums(
    matrices: Sequence[Array], index: Index, bounds: Index, weights: Array = None
) -> Array:
    """`cpu.rows.sums`, on the matrices' device. They must have kernels there."""
    kernels = rows if has_kernels(matrices[0]) else gpu_rows
    return kernels.sums(matrices, index, bounds, weights)


def scatter_sum(x: Array, index: Index, length: int) -> Array:
    """The gradient of `y[index]` for a `y` of `length` rows. Kernels sum in a fixed order."""
    xp, index = module_of(x), index % length
    if not (has_kernels(x) or has_gpu_kernels(x)):
        total = xp.zeros((length, *x.shape[1:]), x.dtype)
        xp.add.at(total, index, x)
        return total
    order, counts = index.argsort(kind="stable"), np.bincount(index, minlength=length)
    bounds = np.concatenate([[0], counts.cumsum()])
    return row_sums([x.reshape(len(x), -1)], order, bounds).reshape(length, *x.shape[1:])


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
