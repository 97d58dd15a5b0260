"""A formula on arrays as one pass through memory: it is called once, on vectors of a `Code`."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir

from unkmt.ops.cpu.code import FLOAT, INT32, INTEGER, SIZE, Code, Value, Variable
from unkmt.ops.cpu.compiler import Processor, kernel, processor
from unkmt.ops.cpu.memory import address
from unkmt.ops.cpu.threads import TASK_FLOATS, pool

# The kinds of operand. A positive one is that many matrices side by side.
PER_ROW, NUMBER, WHOLE_NUMBER, POSITION = 0, -1, -2, -3
POSITIONS = object()  # as an input: each element's number, row by row
KINDS: dict[type, int] = {object: POSITION, np.int64: WHOLE_NUMBER}

LOG2_HIGH, LOG2_LOW = 0.693359375, -2.12194440e-4  # a small integer times the first is exact
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's last bits


class Vectors:
    """What a formula sees as `xp`. `exp` and `tanh` are within 3 units in the last place."""

    def __init__(self, code: Code) -> None:
        self.code = code

    def where(self, condition: Value, a: Any, b: Any) -> Value:
        return self.code.where(condition, self.code.value(a, self.code.floats), b)

    def absolute(self, x: Value) -> Value:
        return self.code.intrinsic("fabs", x)

    def sqrt(self, x: Value) -> Value:
        return self.code.intrinsic("sqrt", x)

    def _exponential(self, x: Value) -> tuple[Value, Value]:
        """A power of two and a small e, such that exp(x) = power (1 + e)."""
        rounded = x * (1 / math.log(2)) + ROUNDER
        n = rounded - ROUNDER
        r = x - n * LOG2_HIGH - n * LOG2_LOW
        series: Any = 1 / math.factorial(7)
        for order in range(6, 1, -1):
            series = r * series + 1 / math.factorial(order)
        bits = rounded.converted("bitcast", ir.VectorType(INT32, self.code.lanes))
        return ((bits + 127) << 23).converted("bitcast", self.code.floats), r * r * series + r

    def exp(self, x: Value) -> Value:
        """0 below -87, which spares slow subnormal numbers, and infinite above 88.3."""
        power, e = self._exponential(x)
        return self.where(x < -87, 0, self.where(x > 88.3, math.inf, power * e + power))

    def tanh(self, x: Value) -> Value:
        size = self.code.minimum(self.absolute(x), 10)
        power, e = self._exponential(size + size)
        e = power * e + (power - 1)  # exp(2 size) - 1
        # e / (e + 2) is precise near 0, and 1 - 2 / (e + 2) near 1.
        large = size > 0.55
        y = self.where(large, -2, e) / (e + 2) + self.where(large, 1, 0)
        return self.code.intrinsic("copysign", y, x)


def formula_code(
    formula: Callable[..., Any], inputs: Sequence[int], outputs: Sequence[int], target: Processor
) -> ir.Module:
    """A task is a run of rows. An operand is two fields: an address and a stride, or a number."""
    code, kinds = Code(ir.Module(), "main", 2, target.lanes), [*inputs, *outputs]
    arguments = code.arguments[0]
    rows, width, per_task, *fields = code.fields(arguments, 3 + 2 * len(kinds))
    integers = ir.VectorType(INTEGER, code.lanes)

    with code.task_range(rows, per_task) as row:
        starts = [first + row * step for first, step in zip(fields[::2], fields[1::2], strict=True)]
        constants = {}
        for i, kind in enumerate(inputs):
            if kind in (PER_ROW, NUMBER):
                place = starts[i] if kind == PER_ROW else arguments + 8 * (3 + 2 * i)
                constants[i] = code.value(code.load(place, FLOAT), code.floats)
            elif kind == WHOLE_NUMBER:
                constants[i] = code.value(fields[2 * i], integers)

        def addresses(i: int, column: Value) -> list[Value]:
            return [starts[i] + (width * p + column) * SIZE for p in range(max(kinds[i], 1))]

        def results_at(column: Value, mask: Value | None) -> Sequence[Any]:
            operands = []
            for i, kind in enumerate(inputs):
                if kind == POSITION:
                    operands.append(code.lane_numbers() + (row * width + column))
                elif i in constants:
                    operands.append(constants[i])
                else:
                    operands += [code.load(a, mask=mask) for a in addresses(i, column)]
            return formula(Vectors(code), *operands)

        def finish(column: Value, results: Sequence[Any], mask: Value | None) -> None:
            places = [a for i in range(len(inputs), len(kinds)) for a in addresses(i, column)]
            for i, (place, result) in enumerate(zip(places, results, strict=True)):
                if i not in totals:
                    code.store(place, result, mask)
                else:
                    totals[i].set(result.combine(totals[i].get(), result.terms))

        # The row's ragged end comes first, masked: it also starts the reductions.
        whole = width // code.lanes * code.lanes
        parts = [kind for kind in outputs for _ in range(max(kind, 1))]
        totals = {
            i: Variable(code.value(0, code.floats))
            for i, kind in enumerate(parts)
            if kind == PER_ROW
        }
        with code.when((whole < width) if not totals else width > 0):
            mask = code.first_lanes(width - whole)
            ragged = list(results_at(whole, mask))
            for i, total in totals.items():
                total.set(ragged[i].neutral)
                ragged[i] = ragged[i]._replace(terms=code.where(mask, ragged[i].terms, total.get()))
            finish(whole, ragged, mask)
        with code.range(0, whole, code.lanes) as column:
            finish(column, results_at(column, None), None)
        places = [a for i in range(len(inputs), len(kinds)) for a in addresses(i, code.value(0))]
        for i, total in totals.items():
            code.store(places[i], code.across(total.get(), ragged[i].combine))
    code.finish()
    return code.module


def evaluate(
    formula: Callable[..., Any],
    shape: tuple[int, int],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    target: Processor | None = None,
) -> None:
    """As `arrays.compute`, for float32 on the host."""
    fields: list[Any] = []
    layout: list[Any] = []
    alive = []
    for operand in *inputs, *outputs:
        if type(operand) is np.ndarray:
            strides = operand.strides
            if strides[-1] != SIZE and operand.shape[-1] > 1:
                if len(layout) < len(inputs):
                    alive.append(operand := operand.copy())
                    strides = operand.strides
                elif operand.ndim > 1:
                    raise ValueError("an output must be row-major")
            fields += address(operand), strides[0]
            layout.append((operand.shape, operand.dtype))
        else:
            fields += (0, 0) if operand is POSITIONS else (operand, 0)
            layout.append(type(operand))
    entry_point, packer, vectors, per_task = _plan(formula, shape, len(inputs), target, *layout)
    for field in vectors:
        fields[field] = 0
    arguments = packer.pack(*shape, per_task, *fields)
    pool().run(entry_point, arguments, -(-shape[0] // per_task))


@lru_cache(4096)
def _plan(
    formula: Callable[..., Any],
    shape: tuple[int, int],
    inputs: int,
    target: Processor | None,
    *layout: Any,
) -> tuple[int, struct.Struct, list[int], int]:
    """The kernel, its arguments' format, the strides that must be 0, and the rows of a task."""
    (rows, width), kinds, vectors = shape, [], []
    for i, operand in enumerate(layout):
        if isinstance(operand, type):
            kinds.append(KINDS.get(operand, NUMBER))
            continue
        (*height, columns), dtype = operand
        parts, rest = divmod(columns, width)
        if i >= inputs and not height:
            parts, fits = PER_ROW, columns == rows
        else:
            fits = height in ([], [rows]) and (
                (parts and not rest) or (columns == 1 and i < inputs)
            )
            vectors += [] if height else [2 * i + 1]
        if not fits or dtype != np.float32:
            raise ValueError(f"{dtype} {operand[0]} does not fit float32 {shape}")
        kinds.append(parts)
    signature = tuple(kinds[:inputs]), tuple(kinds[inputs:])
    entry_point = kernel(formula_code, formula, *signature, target or processor())
    packer = struct.Struct("3q" + "".join("f4xq" if kind == NUMBER else "2q" for kind in kinds))
    return entry_point, packer, vectors, max(1, TASK_FLOATS // (width * max(*kinds, 1)))
