"""Writing machine code in Python: operators on a `Value` emit instructions and compute nothing.

Python's own `for` and `if` run while the kernel is written, and so unroll and specialise it.
`Code.range` and `Code.when` run in the kernel. Addresses are integers, and strides are in bytes.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

INT32, INTEGER, FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()
POINTER = ir.PointerType()
SIZE = 4  # of a float


def _operator(on_integers: str, on_floats: str = "", reflected: bool = False) -> Callable[..., Any]:
    def emit(self: Value, other: Any) -> Value:
        name = on_floats if self.is_real else on_integers
        operands = [self.ir, self.code.value(other, self.ir.type).ir][:: -1 if reflected else 1]
        # "contract" lets a product and a sum become one instruction.
        flags = {"flags": ["contract"]} if self.is_real else {}
        return Value(self.code, getattr(self.code.builder, name)(*operands, **flags))

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(self: Value, other: Any) -> Value:
        builder = self.code.builder
        compare = builder.fcmp_ordered if self.is_real else builder.icmp_signed
        return Value(self.code, compare(sign, self.ir, self.code.value(other, self.ir.type).ir))

    return emit


class Reduction(NamedTuple):
    """What `sum` or `max` of a row is made of. Only a formula's result may be one."""

    terms: Value
    combine: Callable[[Value, Value], Value]
    neutral: float


class Value:
    """An integer, a float or a truth value, or a vector of them."""

    def __init__(self, code: Code, value: ir.Value) -> None:
        self.code, self.ir = code, value
        self.is_real = getattr(value.type, "element", value.type) == FLOAT

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", reflected=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", reflected=True)
    __floordiv__, __mod__ = _operator("udiv"), _operator("urem")  # of what is not negative
    __and__, __lshift__, __rshift__ = _operator("and_"), _operator("shl"), _operator("ashr")
    __lt__, __le__, __gt__, __ge__ = (_comparison(sign) for sign in ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known yet; use `Code.when` or `Code.where`")

    def sum(self, axis: int) -> Reduction:
        return Reduction(self, Value.__add__, 0)

    def max(self, axis: int) -> Reduction:
        return Reduction(self, self.code.maximum, float("-inf"))

    def converted(self, how: str, kind: ir.Type) -> Value:
        """By the LLVM instruction `how`, such as `bitcast`."""
        return Value(self.code, getattr(self.code.builder, how)(self.ir, kind))


class Variable:
    """What a kernel may assign to again."""

    def __init__(self, first: Value) -> None:
        self.code, self.kind = first.code, first.ir.type
        self.slot = self.code.allocate(self.kind)
        self.set(first)

    def get(self) -> Value:
        return Value(self.code, self.code.builder.load(self.slot))

    def set(self, value: Any) -> None:
        self.code.builder.store(self.code.value(value, self.kind).ir, self.slot)


class Code:
    """One function of integers, as it is being written. It returns nothing."""

    def __init__(self, module: ir.Module, name: str, arguments: int, lanes: int) -> None:
        self.module, self.lanes, self.floats = module, lanes, ir.VectorType(FLOAT, lanes)
        kind = ir.FunctionType(ir.VoidType(), [INTEGER] * arguments)
        self.function = ir.Function(module, kind, name)
        self.function.attributes.add("nounwind")
        self.function.attributes.add("noinline")
        self.arguments = [Value(self, argument) for argument in self.function.args]
        self.entry, self.builder = (ir.IRBuilder(self.function.append_basic_block()) for _ in "eb")
        self.entry.position_before(self.entry.branch(self.builder.block))

    def finish(self) -> None:
        self.builder.ret_void()

    def value(self, x: Any, kind: ir.Type = INTEGER) -> Value:
        """A Python number or a value as one of type `kind`. A scalar fills a vector."""
        element = getattr(kind, "element", kind)
        if not isinstance(x, Value):
            number = float(x) if element == FLOAT else x
            return Value(
                self, ir.Constant(kind, number if element is kind else [number] * len(kind))
            )
        if element is kind or isinstance(x.ir.type, ir.VectorType):
            return x
        one = Value(self, self.builder.insert_element(kind(ir.Undefined), x.ir, INT32(0)))
        return self.shuffle(one, one, [0] * len(kind))

    def shuffle(self, a: Value, b: Value, lanes: Sequence[int]) -> Value:
        """The given lanes of `a` followed by `b`."""
        chosen = ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes))
        return Value(self, self.builder.shuffle_vector(a.ir, b.ir, chosen))

    def across(self, vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
        """Combine all the lanes into one."""
        while half := len(vector.ir.type) // 2:
            vector = combine(*(self.shuffle(vector, vector, range(h, h + half)) for h in (0, half)))
        return vector

    def where(self, condition: Value, a: Any, b: Any) -> Value:
        kind = next((x.ir.type for x in (a, b) if isinstance(x, Value)), INTEGER)
        a, b = self.value(a, kind), self.value(b, kind)
        return Value(self, self.builder.select(condition.ir, a.ir, b.ir))

    def minimum(self, a: Value, b: Any) -> Value:
        """`a` if either is NaN."""
        return self.where(a > b, b, a)

    def maximum(self, a: Value, b: Any) -> Value:
        return self.where(a < b, b, a)

    # Calls

    def call(self, function: Code | Value | str, *arguments: Any) -> None:
        """Another `Code`, an address, or a function of the C library."""
        values = [self.value(argument).ir for argument in arguments]
        if isinstance(function, str):
            self._declared(function, ir.VoidType(), values)
        elif isinstance(function, Code):
            self.builder.call(function.function, values)
        else:
            kind = ir.FunctionType(ir.VoidType(), [INTEGER] * len(values))
            self.builder.call(self.builder.inttoptr(function.ir, kind.as_pointer()), values)

    def intrinsic(self, name: str, *vectors: Value) -> Value:
        values = [vector.ir for vector in vectors]
        return self._declared(f"llvm.{name}.v{self.lanes}f32", self.floats, values)

    def _declared(self, name: str, result: ir.Type, values: Sequence[ir.Value]) -> Value:
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(result, [v.type for v in values]), name)
        return Value(self, self.builder.call(self.module.globals[name], values))

    # Control

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition.ir)

    def either(self, condition: Value) -> Any:
        """`with code.either(c) as (then, otherwise)`, and then a `with` for each of those."""
        return self.builder.if_else(condition.ir)

    @contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        test, body, end = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().ir, body, end)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(end)

    @contextmanager
    def range(self, start: Any, stop: Any, step: Any = 1) -> Iterator[Value]:
        counter = Variable(self.value(start))
        with self.repeat(lambda: counter.get() < stop):
            index = counter.get()
            yield index
            counter.set(index + step)

    def task_range(self, total: Value, per_task: Value) -> AbstractContextManager[Value]:
        """In a kernel `main(arguments, task)`: this task's share of `range(total)`."""
        first = self.arguments[1] * per_task
        return self.range(first, self.minimum(first + per_task, total))

    # Memory

    def allocate(self, kind: ir.Type) -> ir.Value:
        slot = self.entry.alloca(kind)
        slot.align = 64
        return slot

    def scratch(self, floats: int) -> Value:
        """The address of some room on this thread's stack."""
        return Value(self, self.allocate(ir.ArrayType(FLOAT, floats))).converted(
            "ptrtoint", INTEGER
        )

    def pointer(self, address: Value) -> ir.Value:
        return self.builder.inttoptr(address.ir, POINTER)

    def fields(self, address: Value, count: int) -> list[Value]:
        """Consecutive integers."""
        return [self.load(address + 8 * i, INTEGER) for i in range(count)]

    def lane_numbers(self, lanes: int = 0, element: ir.Type = INTEGER) -> Value:
        lanes = lanes or self.lanes
        return Value(self, ir.Constant(ir.VectorType(element, lanes), list(range(lanes))))

    def first_lanes(self, count: Value, lanes: int = 0) -> Value:
        """A mask. No memory is touched outside it."""
        return self.lane_numbers(lanes, INT32) < count.converted("trunc", INT32)

    def load(self, address: Value, kind: ir.Type = None, mask: Value | None = None) -> Value:
        """By default a vector of floats, with zeros outside the mask."""
        kind, pointer = kind or self.floats, self.pointer(address)
        if mask is None:
            return Value(self, self.builder.load(pointer, align=SIZE, typ=kind))
        operands = [pointer, INT32(SIZE), mask.ir, kind(None)]
        return self._declared(f"llvm.masked.load.v{len(kind)}f32.p0", kind, operands)

    def store(self, address: Value, value: Value, mask: Value | None = None) -> None:
        if mask is None:
            self.builder.store(value.ir, self.pointer(address), align=SIZE)
        else:
            operands = [value.ir, self.pointer(address), INT32(SIZE), mask.ir]
            self._declared(f"llvm.masked.store.v{self.lanes}f32.p0", ir.VoidType(), operands)

    def prefetch(self, address: Value) -> None:
        """Into the second-level cache. Any address is safe."""
        operands = [self.pointer(address), INT32(0), INT32(2), INT32(1)]
        self._declared("llvm.prefetch.p0", ir.VoidType(), operands)
