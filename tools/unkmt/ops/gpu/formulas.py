"""A formula on arrays as one launch: it is called once, on the text of C expressions."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from chainer.backends.cuda import ndarray

from unkmt.ops.gpu.kernels import FLOAT32, Kernel, blocks_for, threads_for

WHOLE_NUMBERS = """
struct Whole { unsigned long long bits; };  // it wraps around, and compares as signed
__device__ Whole operator+(Whole a, Whole b) { return {a.bits + b.bits}; }
__device__ Whole operator*(Whole a, Whole b) { return {a.bits * b.bits}; }
__device__ bool operator>=(Whole a, Whole b) { return (Index)a.bits >= (Index)b.bits; }
"""
POSITION = "Whole{(unsigned long long)(row * p.width + column)}"
ELEMENTS = {FLOAT32: "float", np.dtype(bool): "bool"}

# An operand's type in C, and how many matrices lie side by side in it: 0 for one number a row.
Kind = tuple[str, int]
NOT_ARRAYS: dict[type, Kind] = {object: ("position", 1), np.int64: ("Whole", 1)}


def _text(x: Any) -> str:
    return x.text if isinstance(x, Expression) else f"({float(x)!r}f)"


def _operator(sign: str, reflected: bool = False) -> Callable[..., Expression]:
    def write(self: Expression, other: Any) -> Expression:
        left, right = (other, self) if reflected else (self, other)
        return Expression(self.body, f"({_text(left)} {sign} {_text(right)})")

    return write


class Expression:
    """The value at `row` and `column`."""

    def __init__(self, body: Body, text: str) -> None:
        self.body, self.text = body, text

    __add__, __sub__, __mul__, __truediv__ = (_operator(sign) for sign in "+-*/")
    __radd__, __rsub__, __rmul__, __rtruediv__ = (_operator(sign, True) for sign in "+-*/")
    __lt__, __le__, __gt__, __ge__ = (_operator(sign) for sign in ("<", "<=", ">", ">="))

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known yet; use `xp.where`")

    def sum(self, axis: int, keepdims: bool = False) -> Expression:
        return self.body.reduced(self, "plus", "0")

    def max(self, axis: int, keepdims: bool = False) -> Expression:
        return self.body.reduced(self, "larger", "logf(0)")


def _function(name: str) -> Callable[..., Expression]:
    return lambda body, x: Expression(body, f"{name}({_text(x)})")


class Body:
    """What a formula sees as `xp`. It gathers the passes along a row that come before the last."""

    def __init__(self) -> None:
        self.passes: list[str] = []

    absolute, exp, sqrt, tanh = map(_function, ("fabsf", "expf", "sqrtf", "tanhf"))

    def where(self, condition: Expression, a: Any, b: Any) -> Expression:
        return Expression(self, f"({condition.text} ? {_text(a)} : {_text(b)})")

    def reduced(self, terms: Expression, combine: str, neutral: str) -> Expression:
        total = f"total{len(self.passes)}"
        self.passes.append(
            f"float {total} = {neutral};\n"
            f"EACH_COLUMN(p.width) {total} = {combine}({total}, {terms.text});\n"
            f"{total} = across<{combine}>({total});"
        )
        return Expression(self, total)


@cache
def formula_kernel(
    formula: Callable[..., Any], inputs: tuple[Kind, ...], outputs: tuple[Kind, ...]
) -> tuple[Kernel, bool]:
    """And whether it sums along rows, for which one block must have the whole row."""
    body, operands, strides = Body(), [], []
    places: list[list[str]] = []
    for i, (kind, parts) in enumerate([*inputs, *outputs]):
        if kind.endswith("*"):
            strides += [f"Index down{i}", f"Index along{i}"]
            columns = [f"({part} * p.width + column)" for part in range(parts)] or ["0"]
            places.append([f"p.x{i}[row * p.down{i} + {c} * p.along{i}]" for c in columns])
        else:
            places.append([POSITION if kind == "position" else f"p.x{i}"])
        operands += [f"{kind} x{i}"] * (kind != "position")
    given = [Expression(body, place) for each in places[: len(inputs)] for place in each]
    pairs = zip(places[len(inputs) :], outputs, strict=True)
    targets = [(place, parts) for each, (_, parts) in pairs for place in each]
    once, loads, stores = [], [], []  # all loads come first, as an output may be an input
    for i, ((place, parts), result) in enumerate(zip(targets, formula(body, *given), strict=True)):
        if parts:
            loads.append(f"const float y{i} = {_text(result)};")
            stores.append(f"{place} = y{i};")
        else:
            once.append(f"if (!threadIdx.x) {place} = {_text(result)};")
    last_pass = ["EACH_COLUMN(p.width) {", *loads, *stores, "}"]
    lines = ["const Index row = blockIdx.x;", *body.passes, *once, *last_pass]
    fields = [*operands, "Index width", *strides]
    name = f"formula_{formula.__name__.strip('_<>')}"
    return Kernel(name, fields, "\n".join(lines), WHOLE_NUMBERS), bool(body.passes)


def evaluate(
    formula: Callable[..., Any],
    shape: tuple[int, int],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
) -> None:
    """As `arrays.compute`, for CuPy's float32. An input may also hold truth values."""
    fields: list[Any] = []
    layout: list[Any] = []
    for operand in *inputs, *outputs:
        if (kind := type(operand)) is ndarray:
            fields.append(operand.data.ptr)
            layout.append((operand.shape, operand.strides, operand.dtype))
        else:
            layout.append(kind)
            if kind is not object:
                fields.append(operand)
    kernel, blocks, threads, sizes = _plan(formula, shape, len(inputs), *layout)
    kernel.launch(blocks, threads, *fields, *sizes)


@lru_cache(1 << 14)
def _plan(
    formula: Callable[..., Any], shape: tuple[int, int], inputs: int, *layout: Any
) -> tuple[Kernel, tuple[int, int], int, list[int]]:
    """The kernel, its blocks and threads, and its last fields: the width and the strides."""
    (rows, width), kinds, sizes = shape, [], [shape[1]]
    for i, operand in enumerate(layout):
        if isinstance(operand, type):
            kinds.append(NOT_ARRAYS.get(operand, ("float", 1)))
            continue
        (*height, columns), strides, dtype = operand
        down, along = (stride // dtype.itemsize for stride in (0, *strides)[-2:])
        parts, rest = divmod(columns, width)
        fits = height in ([], [rows]) and parts and not rest
        if i >= inputs and not height:
            parts, down, fits = 0, along, columns == rows
        elif i < inputs and columns == 1:
            parts, along, fits = 1, 0, height in ([], [rows])
        if not fits or dtype not in ELEMENTS:
            raise ValueError(f"{dtype} {operand[0]} does not fit float32 {shape}")
        kinds.append((f"{ELEMENTS[dtype]}*", parts))
        sizes += down, along
    kernel, whole_rows = formula_kernel(formula, tuple(kinds[:inputs]), tuple(kinds[inputs:]))
    return kernel, (rows, 1) if whole_rows else blocks_for(*shape), threads_for(width), sizes
