"""A parameter whose products are fast, and whose gradient is formed after the backward pass."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import chainer
import numpy as np

from unkmt.ops.arrays import Array, Index, matmul, prepared

EARLY_ROWS = 320  # notes of this many rows make an efficient product

_operands: ContextVar[dict[tuple[Any, bool], Any] | None] = ContextVar("operands", default=None)


@contextmanager
def fixed_weights() -> Iterator[None]:
    """A promise that no weight changes after its first product, so it is prepared only once."""
    outer = _operands.set({})
    try:
        yield
    finally:
        _operands.reset(outer)


class Weight(chainer.Parameter):
    """A parameter that notes its uses in the backward pass, for `Parameters.gather` to sum."""

    recurrent = False  # has it ever made two products in one pass?
    multiply_notes: Callable[[], None] | None = None  # `Parameters` may begin before it gathers

    def __init__(self, *shape: int) -> None:
        super().__init__(None, None)
        self.array = np.zeros(shape, chainer.get_dtype())
        self.cleargrad()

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

    def cleargrad(self) -> None:
        super().cleargrad()
        self.output_gradients: list[Array] = []  # (rows, outputs) each
        self.inputs: list[Array] = []  # (rows, inputs) each; none for a bias
        self.lookups: list[tuple[Index, Array]] = []  # rows of the weight, and their gradients
        self.noted_rows, self.multiplied = 0, False
