"""Matrix products whose right operand is packed once and used many times.

BLAS packs both operands at every call, which for a time step's few rows costs as much as the
product. Here the right one lies in panels, (depth, a few vectors) each, that are read straight
through. A tile of six rows by one panel is summed in registers, term after term, so a result
does not depend on the other rows, on the threads, or on whether the depth came in several parts.
"""

import struct
from collections.abc import Callable

import numpy as np
from llvmlite import ir

from unkmt.ops.cpu.code import FLOAT, SIZE, Code, Value, Variable
from unkmt.ops.cpu.compiler import Processor, kernel, processor
from unkmt.ops.cpu.memory import FLOAT32, Floats, address, row_major
from unkmt.ops.cpu.threads import TASK_FLOATS, Job, pool

TILE_ROWS = 6
BLOCK_ROWS, DEPTH = 96, 512  # a block of the left operand, which stays in the second-level cache
UNROLL = 2
TASKS_PER_THREAD = 16
TASK_PRODUCTS = 1 << 19  # the least work that is worth handing to another thread
TURNED = 8  # floats that hold a tile's column, in a copy of a column-major block


def panel_width(target: Processor) -> int:
    return target.lanes * (target.registers // 8)  # three quarters of the registers hold sums


def _tile(module: ir.Module, rows: int, target: Processor) -> Code:
    """out = start + a @ panel, for `rows` rows and the panel's first `columns`."""
    code = Code(module, f"tile{rows}", 12, target.lanes)
    a, a_row, a_column, panel, depth, out, out_row, start, start_row, columns = code.arguments[:10]
    coming, coming_step = code.arguments[10:]
    width = panel_width(target)
    offsets = range(0, width, code.lanes)
    sums = {(r, v): Variable(code.value(0, code.floats)) for r in range(rows) for v in offsets}

    def add_products(k: Value) -> None:
        vectors = {v: code.load(panel + (k * width + v) * SIZE) for v in offsets}
        for r in range(rows):
            factor = code.value(code.load(a + a_row * r + a_column * k, FLOAT), code.floats)
            for v in offsets:
                sums[r, v].set(sums[r, v].get() + factor * vectors[v])

    def for_each_sum(action: Callable[[Variable, int, int, Value | None], None]) -> None:
        with code.either(columns >= width) as branches:
            for branch, whole in zip(branches, (True, False), strict=True):
                with branch:
                    masks = {v: None if whole else code.first_lanes(columns - v) for v in offsets}
                    for (r, v), total in sums.items():
                        action(total, r, v * SIZE, masks[v])

    with code.when(start.differs(0)):
        for_each_sum(
            lambda total, r, at, mask: total.set(code.load(start + start_row * r + at, mask=mask))
        )
    for r in range(rows):
        for v in range(0, width, 16):  # these rows come again, with the next panel
            code.prefetch(out + out_row * r + (width + v) * SIZE)
            code.prefetch(
                code.where(start.equals(0), out, start) + start_row * r + (width + v) * SIZE
            )
    unrolled = depth // UNROLL * UNROLL
    with code.range(0, unrolled, UNROLL) as k:
        code.prefetch(coming + coming_step * k)
        for i in range(UNROLL):
            add_products(k + i)
    with code.range(unrolled, depth) as k:
        add_products(k)
    for_each_sum(lambda total, r, at, mask: code.store(out + out_row * r + at, total.get(), mask))
    code.finish()
    return code


def product_code(target: Processor) -> ir.Module:
    """A task is a block of rows by a run of panels."""
    module, width = ir.Module(), panel_width(target)
    tile_of = {rows: _tile(module, rows, target) for rows in range(1, TILE_ROWS + 1)}
    code = Code(module, "main", 2, target.lanes)
    fields, task = code.fields(code.arguments[0], 13), code.arguments[1]
    a, a_row, a_column, packed, out, out_row, start, start_row = fields[:8]
    rows, columns, depth, row_blocks, column_blocks = fields[8:]

    def share(total: Value, parts: Value, part: Value) -> tuple[Value, Value]:
        first = total * part // parts
        return first, total * (part + 1) // parts - first

    top, height = share(rows, row_blocks, task % row_blocks)
    first_panel, panels = share((columns + width - 1) // width, column_blocks, task // row_blocks)
    tiles = (height + TILE_ROWS - 1) // TILE_ROWS  # of even heights, as a thin tile is slow
    turn, copy = a_column.differs(SIZE), code.scratch(BLOCK_ROWS // TILE_ROWS * DEPTH * TURNED)
    panel_size, slices = depth * width * SIZE, (depth + DEPTH - 1) // DEPTH

    with code.range(0, slices) as part:
        k, count = share(depth, slices, part)
        block = a + top * a_row + k * a_column
        with code.when(turn), code.range(0, count, 8) as some, code.range(0, tiles) as tile:
            row, tile_rows = share(height, tiles, tile)
            mask = code.first_lanes(tile_rows, TURNED)
            with code.range(some, code.minimum(some + 8, count)) as i:
                source = block + row * SIZE + i * a_column
                code.prefetch(source + a_column * 8)
                column = code.load(source, ir.VectorType(FLOAT, TURNED), mask)
                code.store(copy + (tile * count + i) * TURNED * SIZE, column)
        step = (tiles + width * SIZE - 1) // tiles  # each tile fetches its share of the next panel
        with code.range(first_panel, first_panel + panels) as p, code.range(0, tiles) as tile:
            panel = packed + p * panel_size + k * width * SIZE
            row, tile_rows = share(height, tiles, tile)
            to = out + (top + row) * out_row + p * width * SIZE
            given = code.where(
                start.equals(0), 0, start + (top + row) * start_row + p * width * SIZE
            )
            arguments = [
                code.where(turn, copy + tile * count * TURNED * SIZE, block + row * a_row),
                a_row,
                code.where(turn, TURNED * SIZE, SIZE),
                *(panel, count, to, out_row),
                code.where(part > 0, to, given),
                code.where(part > 0, out_row, start_row),
                columns - p * width,
                *(panel + panel_size + tile * count * step, step),
            ]
            for size, function in tile_of.items():
                with code.when(tile_rows.equals(size)):
                    code.call(function, *arguments)
    code.finish()
    return module


def _transposed(code: Code, vectors: list[Value]) -> list[Value]:
    """Each round interleaves the first half of the vectors with the second."""
    half = len(vectors) // 2
    lanes = [i + side for i in range(len(vectors)) for side in (0, len(vectors))]
    for _ in range(half.bit_length()):
        pairs = zip(vectors[:half], vectors[half:], strict=True)
        vectors = [
            code.shuffle(a, b, part)
            for a, b in pairs
            for part in (lanes[: 2 * half], lanes[2 * half :])
        ]
    return vectors


def packing_code(target: Processor) -> ir.Module:
    """A task is a run of squares, a panel's width on each side, in the order of their memory."""
    code, width, lanes = (
        Code(ir.Module(), "main", 2, target.lanes),
        panel_width(target),
        target.lanes,
    )
    b, b_row, b_column, packed, depth, columns, per_task = code.fields(code.arguments[0], 7)
    down, across = ((size + width - 1) // width for size in (depth, columns))
    by_rows = b_column.equals(SIZE)
    with code.task_range(down * across, per_task) as square:
        k = code.where(by_rows, square // across, square % down) * width
        n = code.where(by_rows, square % across, square // down) * width
        source, to = b + k * b_row + n * b_column, packed + (n * depth + k * width) * SIZE
        height, filled = code.minimum(depth - k, width), code.minimum(columns - n, width)
        with code.range(0, width, lanes) as j, code.either(by_rows) as (copy, turn):
            with copy, code.range(0, height) as i:
                code.prefetch(source + i * b_row + 256)
                row = code.load(source + i * b_row + j * SIZE, mask=code.first_lanes(filled - j))
                code.store(to + (i * width + j) * SIZE, row)
            with turn, code.range(0, height, lanes) as i:
                vectors = []
                for lane in range(lanes):
                    mask = code.first_lanes(code.where(j + lane < filled, height - i, 0))
                    code.prefetch(source + (j + lane) * b_column + i * SIZE + 256)
                    vectors.append(code.load(source + (j + lane) * b_column + i * SIZE, mask=mask))
                for lane, row in enumerate(_transposed(code, vectors)):
                    with code.when(i + lane < height):
                        code.store(to + ((i + lane) * width + j) * SIZE, row)
    code.finish()
    return code.module


def _either_order(matrix: Floats) -> Floats:
    return (
        matrix if matrix.dtype == FLOAT32 and SIZE in matrix.strides else row_major(matrix).copy()
    )


class Packed:
    """The right operand of `multiply`: a copy, which later changes to the matrix do not reach."""

    def __init__(self, matrix: Floats, target: Processor | None = None) -> None:
        self.target, self.shape = target or processor(), matrix.shape
        width = panel_width(self.target)
        self.panels = -(-self.shape[1] // width)
        self.memory = np.empty(self.shape[0] * self.panels * width + 16, np.float32)
        self.address = -(-address(self.memory) // 64) * 64
        self.product_kernel = kernel(product_code, self.target)
        if not matrix.size:
            raise ValueError("an empty matrix cannot be packed")
        matrix = _either_order(matrix)
        squares, per_task = self.panels * -(-len(matrix) // width), TASK_FLOATS // width**2
        fields = address(matrix), *matrix.strides, self.address, *self.shape, per_task
        pool().run(
            kernel(packing_code, self.target), struct.pack("7q", *fields), -(-squares // per_task)
        )


def multiply(
    a: Floats, b: Packed, start: Floats | None = None, out: Floats | None = None, wait: bool = True
) -> Floats:
    """`start + a @ b`. `start` may be one row for all, or be `out`. `a` may not be.

    Without `wait`, the result is there after `pool().finish()`, and `start` must be `out` or None.
    """
    (rows, depth), columns = a.shape, b.shape[1]
    shape, a = (rows, columns), _either_order(a)
    if out is None:
        out = np.empty(shape, FLOAT32)
    elif out.shape != shape or row_major(out) is not out:
        raise ValueError(f"the product needs row-major {shape}, not {out.shape}")
    to = given = address(out), out.strides[0]
    if start is None:
        given = 0, 0
    elif start is not out:
        start = row_major(start)
        given = address(start), start.strides[0] if start.ndim == 2 else 0
    if depth != b.shape[0] or (start is not None and start.shape not in (shape, shape[1:])):
        raise ValueError(f"the shapes of a product do not fit {a.shape} by {b.shape}")
    threads, row_blocks = pool(), -(-rows // BLOCK_ROWS) or 1
    # Each run of panels copies a column-major block anew.
    per_thread = (TASKS_PER_THREAD if a.strides[1] == SIZE else 4) * threads.is_shared
    tasks = min(threads.threads * per_thread, (rows + 4) * columns * depth // TASK_PRODUCTS)
    column_blocks = min(-(-tasks // row_blocks), b.panels) or 1
    fields = address(a), *a.strides, b.address, *to, *given, rows, columns, depth
    arguments = struct.pack("13q", *fields, row_blocks, column_blocks)
    tasks = row_blocks * column_blocks if rows else 0
    if wait:
        threads.run(b.product_kernel, arguments, tasks)
    else:
        threads.start(address(out), Job(b.product_kernel, arguments, tasks, (a, b, out)))
    return out
