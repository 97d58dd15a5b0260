"""A parameter whose products are fast, and whose gradient is formed after the backward pass."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import chainer
import numpy as np

from unkmt.ops.arrays import (
    Array,
    Index,
    column_sums,
    matmul,
    module_of,
    prepared,
    scatter_sum,
    stack_rows,
)

EARLY_ROWS = 320  # notes of this many rows make an efficient product
FIRST_VALUES = chainer.initializers.Uniform(0.1)  # the thesis's

_operands: ContextVar[dict[tuple[Any, bool], Any] | None] = ContextVar("operands", default=None)
_blank = ContextVar("blank", default=False)


@contextmanager
def blank_weights() -> Iterator[None]:
    """A `Weight` made here starts at zero, which takes no time: for one that is filled next."""
    outer = _blank.set(True)
    try:
        yield
    finally:
        _blank.reset(outer)


@contextmanager
def fixed_weights() -> Iterator[None]:
    """A promise that no weight changes after its first product, so it is prepared only once."""
    outer = _operands.set({})
    try:
        yield
    finally:
        _operands.reset(outer)


class Weight(chainer.Parameter):
    """A parameter that notes its uses in the backward pass, and sums them in one product.

    That happens when `grad` is read, or in `Parameters.gather`, which needs no new arrays for it.
    """

    recurrent = False  # has it ever made two products in one pass?
    multiply_notes: Callable[[], None] | None = None  # `Parameters` may begin before it gathers

    def __init__(self, *shape: int) -> None:
        super().__init__(FIRST_VALUES)
        self.cleargrad()
        if _blank.get():
            self.array = np.zeros(shape, chainer.get_dtype())
        else:
            self.initialize(shape)

    def note(self, output_gradient: Array, x: Array | None = None) -> None:
        """Neither array may change afterwards."""
        self.output_gradients.append(output_gradient)
        if x is not None:
            self.inputs.append(x)
            self.noted_rows += len(x)
            if self.noted_rows >= EARLY_ROWS and self.multiply_notes:
                self.multiply_notes()

    def _operand(self, transposed: bool) -> Any:
        known, key = _operands.get(), (self.node, transposed)
        if known and (operand := known.get(key)) is not None:
            return operand
        operand = prepared(self.array.T if transposed else self.array)
        if known is not None:  # the copy of a weight that is used once is freed while in the cache
            self.recurrent |= key in known
            known[key] = operand if self.recurrent else None
        return operand

    def product(self, x: Array, start: Array = None, out: Array = None) -> Array:
        """`start + x @ self.array.T`."""
        return matmul(x, self._operand(True), start, out)

    def backward_product(self, gradient: Array, start: Array = None, out: Array = None) -> Array:
        """`start + gradient @ self.array`."""
        return matmul(gradient, self._operand(False), start, out)

    def note_product(self, output_gradient: Array, x: Array) -> Array:
        """The backward pass of `product(x)`: returns the gradient of `x`."""
        self.note(output_gradient, x)
        return self.backward_product(output_gradient)

    def looked_up(self) -> tuple[Index, Array]:
        """The distinct rows among `lookups`, and their gradients."""
        ids, gradients = zip(*self.lookups, strict=True)
        rows, places = np.unique(np.concatenate(ids), return_inverse=True)
        return rows, scatter_sum(stack_rows(gradients), places, len(rows))

    def forget_notes(self) -> None:
        self.output_gradients: list[Array] = []  # (rows, outputs) each
        self.inputs: list[Array] = []  # (rows, inputs) each; none for a bias
        self.lookups: list[tuple[Index, Array]] = []  # rows of the weight, and their gradients
        self.noted_rows = 0

    # The rest makes it an ordinary parameter to Chainer.

    def _add_notes_to_grad(self) -> None:
        if not (self.output_gradients or self.lookups):
            return
        xp = module_of(self.array)
        with chainer.using_device(self.device):
            total = xp.zeros_like(self.array) if self._grad is None else self._grad.copy()
            if self.inputs:
                matmul(stack_rows(self.output_gradients).T, stack_rows(self.inputs), total, total)
            elif self.output_gradients:
                total += column_sums(self.output_gradients)
            if self.lookups:
                rows, sums = self.looked_up()
                total[xp.asarray(rows)] += sums
        self.grad = total

    @property
    def grad(self) -> Array:
        self._add_notes_to_grad()
        return super().grad

    @grad.setter
    def grad(self, gradient: Array) -> None:
        self.forget_notes()
        chainer.Parameter.grad.fset(self, gradient)

    @property
    def grad_var(self) -> chainer.Variable | None:
        self._add_notes_to_grad()
        return super().grad_var

    @grad_var.setter
    def grad_var(self, gradient: chainer.Variable | None) -> None:
        self.forget_notes()
        chainer.Parameter.grad_var.fset(self, gradient)

    def cleargrad(self) -> None:
        super().cleargrad()
        self.multiplied = False  # has `multiply_notes` put a part of the gradient elsewhere?

    def zerograd(self) -> None:
        self.forget_notes()
        super().zerograd()

    def __copy__(self) -> Weight:
        self._add_notes_to_grad()
        twin = self._copy_to(object.__new__(type(self)))
        twin.forget_notes()
        twin.multiply_notes = None
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """Chainer's own would give back a plain parameter, without a subclass's attributes."""
        self._add_notes_to_grad()
        with blank_weights():
            others = {*vars(Weight(1)), "multiply_notes"}
        own = {name: value for name, value in vars(self).items() if name not in others}
        return _recovered, (type(self), *super().__reduce__()), own


def _recovered(kind: type[Weight], recover: Callable[..., Any], arguments: Any) -> Weight:
    weight = recover(*arguments)
    weight.__class__, weight.multiplied = kind, False
    weight.forget_notes()
    return weight
