"""Kernels over chosen rows of a matrix: their sums, and their products with other rows."""

import struct
from collections.abc import Iterator

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from unkmt.ops.cpu.code import FLOAT, INTEGER, SIZE, Code, Value, Variable
from unkmt.ops.cpu.compiler import Processor, kernel, processor
from unkmt.ops.cpu.products import Floats
from unkmt.ops.cpu.threads import TASK_FLOATS, pool

VECTORS = 8  # summed side by side, as each addition waits for the one before


def _strips(code: Code, width: Value) -> Iterator[list[tuple[Value, Value | None]]]:
    """The columns and masks of a row: several whole vectors at a time, then one by one."""
    strip = VECTORS * code.lanes
    whole = width // strip * strip
    with code.range(0, whole, strip) as column:
        yield [((column + i) * SIZE, None) for i in range(0, strip, code.lanes)]
    with code.range(whole, width, code.lanes) as column:
        yield [(column * SIZE, code.first_lanes(width - column))]


def sums_code(weighted: bool, target: Processor) -> ir.Module:
    code = Code(ir.Module(), "main", 2, target.lanes)
    matrix, stride, index, bounds, weights, out, rows, width, per_task = code.fields(
        code.arguments[0], 9
    )
    with code.task_range(rows, per_task) as row:
        first, end = code.fields(bounds + row * 8, 2)
        for strip in _strips(code, width):
            sums = [Variable(code.value(0, code.floats)) for _ in strip]
            with code.range(first, end) as entry:
                source = matrix + code.load(index + entry * 8, INTEGER) * stride
                weight = code.load(weights + entry * SIZE, FLOAT) if weighted else 1
                for total, (offset, mask) in zip(sums, strip, strict=True):
                    total.set(total.get() + code.load(source + offset, mask=mask) * weight)
            for total, (offset, mask) in zip(sums, strip, strict=True):
                code.store(out + row * width * SIZE + offset, total.get(), mask)
    code.finish()
    return code.module


def dots_code(target: Processor) -> ir.Module:
    code = Code(ir.Module(), "main", 2, target.lanes)
    matrix, stride, index, items, x, x_stride, out, rows, width, per_task = code.fields(
        code.arguments[0], 10
    )
    with (
        code.task_range(rows, per_task) as row,
        code.range(row * items, (row + 1) * items) as entry,
    ):
        left, right = x + row * x_stride, matrix + code.load(index + entry * 8, INTEGER) * stride
        total = Variable(code.value(0, code.floats))
        for strip in _strips(code, width):
            terms = [code.load(left + i, mask=m) * code.load(right + i, mask=m) for i, m in strip]
            total.set(total.get() + sum(terms[1:], terms[0]))
        code.store(out + entry * SIZE, code.across(total.get(), Value.__add__))
    code.finish()
    return code.module


def _rows(matrix: Floats) -> Floats:
    if matrix.dtype != np.float32 or matrix.ndim != 2:
        raise ValueError(f"expected a float32 matrix, not {matrix.dtype} {matrix.shape}")
    return matrix if matrix.strides[1] == SIZE else matrix.copy()


def _within(index: NDArray[np.intp], length: int) -> NDArray[np.int64]:
    index = np.ascontiguousarray(index, np.int64)
    if index.size and index.view(np.uint64).max() >= length:  # a negative one is now huge
        raise IndexError(f"a row is outside the matrix's {length}")
    return index


def _run(address: int, fields: tuple[int, ...], rows: int, width: int, entries: int) -> None:
    per_task = max(1, TASK_FLOATS * rows // max(1, width * (entries + rows)))
    arguments = struct.pack(f"{len(fields) + 3}q", *fields, rows, width, per_task)
    pool().run(address, arguments, -(-rows // per_task))


def sums(
    matrix: Floats,
    index: NDArray[np.intp],
    bounds: NDArray[np.intp],
    weights: Floats | None = None,
    target: Processor | None = None,
) -> Floats:
    """Row r sums `weights[e] * matrix[index[e]]` for e from `bounds[r]` up to `bounds[r + 1]`."""
    matrix, index, bounds = (
        _rows(matrix),
        _within(index, len(matrix)),
        _within(bounds, index.size + 1),
    )
    if weights is not None:
        weights = np.ascontiguousarray(weights, np.float32).reshape(index.shape)
    out = np.empty((len(bounds) - 1, matrix.shape[1]), np.float32)
    fields = matrix.ctypes.data, matrix.strides[0], index.ctypes.data, bounds.ctypes.data
    more = 0 if weights is None else weights.ctypes.data, out.ctypes.data
    address = kernel(sums_code, weights is not None, target or processor())
    _run(address, fields + more, *out.shape, index.size)
    return out


def dots(
    matrix: Floats, index: NDArray[np.intp], x: Floats, target: Processor | None = None
) -> Floats:
    """[r, i] is `matrix[index[r, i]] @ x[r]`."""
    matrix, index, x = _rows(matrix), _within(index, len(matrix)), _rows(x)
    rows, items = index.shape
    if x.shape != (rows, matrix.shape[1]):
        raise ValueError(f"{x.shape} does not fit {index.shape} rows of {matrix.shape}")
    out = np.empty(index.shape, np.float32)
    fields = matrix.ctypes.data, matrix.strides[0], index.ctypes.data, items
    more = x.ctypes.data, x.strides[0], out.ctypes.data
    _run(kernel(dots_code, target or processor()), fields + more, *x.shape, index.size)
    return out
