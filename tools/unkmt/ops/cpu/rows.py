"""Kernels over chosen rows of a matrix: their sums, and their products with other rows.

A row is chosen by its address, so the rows of one sum may lie in several matrices.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from unkmt.ops.cpu.code import FLOAT, INTEGER, SIZE, Code, Value, Variable
from unkmt.ops.cpu.compiler import Processor, kernel, processor
from unkmt.ops.cpu.memory import FLOAT32, Floats, address, row_major
from unkmt.ops.cpu.threads import TASK_FLOATS, pool

Integers = NDArray[np.intp]

VECTORS = 8  # summed side by side, as each addition waits for the one before


def _strips(code: Code, width: Value) -> Iterator[list[tuple[Value, Value | None]]]:
    """The offsets and masks of a row: several whole vectors at a time, then one by one."""
    strip = VECTORS * code.lanes
    whole = width // strip * strip
    with code.range(0, whole, strip) as column:
        yield [((column + i) * SIZE, None) for i in range(0, strip, code.lanes)]
    with code.range(whole, width, code.lanes) as column:
        yield [(column * SIZE, code.first_lanes(width - column))]


def _sum(
    code: Code, to: Value, width: Value, count: Value, term: Callable[[Value], tuple[Value, Any]]
) -> None:
    """`term(i)` gives the address of a row, and its weight."""
    for strip in _strips(code, width):
        totals = [Variable(code.value(0, code.floats)) for _ in strip]
        with code.range(0, count) as i:
            source, weight = term(i)
            for total, (offset, mask) in zip(totals, strip, strict=True):
                total.set(total.get() + code.load(source + offset, mask=mask) * weight)
        for total, (offset, mask) in zip(totals, strip, strict=True):
            code.store(to + offset, total.get(), mask)


def sums_code(weighted: bool, target: Processor) -> ir.Module:
    code = Code(ir.Module(), "main", 2, target.lanes)
    sources, bounds, weights, out, rows, width, per_task = code.fields(code.arguments[0], 7)
    with code.task_range(rows, per_task) as row:
        first, end = code.fields(bounds + row * 8, 2)

        def term(i: Value) -> tuple[Value, Any]:
            weight = code.load(weights + (first + i) * SIZE, FLOAT) if weighted else 1
            return code.load(sources + (first + i) * 8, INTEGER), weight

        _sum(code, out + row * width * SIZE, width, end - first, term)
    code.finish()
    return code.module


def memory_code(mixing: bool, target: Processor) -> ir.Module:
    code = Code(ir.Module(), "main", 2, target.lanes)
    memories, owners, items, x, x_row, out, rows, width, per_task = code.fields(
        code.arguments[0], 9
    )
    with code.task_range(rows, per_task) as row:
        given, size = x + row * x_row, width * SIZE
        memory = memories + code.load(owners + row * 8, INTEGER) * items * size
        if mixing:
            _sum(
                code,
                out + row * size,
                width,
                items,
                lambda i: (memory + i * size, code.load(given + i * SIZE, FLOAT)),
            )
        else:
            with code.range(0, items) as i:
                item, total = memory + i * size, Variable(code.value(0, code.floats))
                for strip in _strips(code, width):
                    terms = [
                        code.load(given + at, mask=m) * code.load(item + at, mask=m)
                        for at, m in strip
                    ]
                    total.set(total.get() + sum(terms[1:], terms[0]))
                code.store(out + (row * items + i) * SIZE, code.across(total.get(), Value.__add__))
    code.finish()
    return code.module


def _run(entry_point: int, fields: tuple[int, ...], rows: int, width: int, terms: int) -> None:
    per_task = max(1, TASK_FLOATS * rows // max(1, width * (terms + rows)))
    arguments = struct.pack(f"{len(fields) + 3}q", *fields, rows, width, per_task)
    pool().run(entry_point, arguments, -(-rows // per_task))


def sums(
    matrices: Sequence[Floats],
    index: Integers,
    bounds: Integers,
    weights: Floats | None = None,
    target: Processor | None = None,
) -> Floats:
    """Row r sums `weights[e] * stacked[index[e]]` for e from `bounds[r]` up to `bounds[r + 1]`.

    `stacked` is the matrices one below another.
    """
    matrices = [row_major(matrix) for matrix in matrices]
    ((width,),) = {matrix.shape[1:] for matrix in matrices}
    rows = [np.arange(len(x), dtype=np.int64) * x.strides[0] + address(x) for x in matrices]
    sources = np.concatenate(rows)[index.ravel()]
    bounds = np.ascontiguousarray(bounds, np.int64)
    if bounds.view(np.uint64).max() > len(sources):  # a negative one is now huge
        raise IndexError("a sum's bounds lie outside the index")
    if weights is not None:
        weights = np.ascontiguousarray(weights, FLOAT32).reshape(len(sources))
    out = np.empty((len(bounds) - 1, width), FLOAT32)
    fields = address(sources), address(bounds), 0 if weights is None else address(weights)
    entry_point = kernel(sums_code, weights is not None, target or processor())
    _run(entry_point, (*fields, address(out)), len(out), width, len(sources))
    return out


def memory_product(
    x: Floats, memories: Floats, owners: Integers, mixing: bool, target: Processor | None = None
) -> Floats:
    """Row r is `x[r] @ memories[owners[r]]` if `mixing`, or else with that matrix transposed."""
    x, memories = row_major(x), np.ascontiguousarray(row_major(memories))
    (count, items, width), owners = memories.shape, np.ascontiguousarray(owners, np.int64)
    given, found = (items, width) if mixing else (width, items)
    if x.shape != (len(owners), given) or owners.view(np.uint64).max() >= count:
        raise ValueError(f"{x.shape} and its owners do not fit {memories.shape}")
    out = np.empty((len(x), found), FLOAT32)
    fields = address(memories), address(owners), items, address(x), x.strides[0], address(out)
    _run(kernel(memory_code, mixing, target or processor()), fields, len(x), width, len(x) * items)
    return out
