"""What the fused functions share: their base class, and weights."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import chainer
import numpy as np
from chainer import Variable

from unkmt.ops.arrays import Array, Index, matmul, module_of, prepared, to_host

__all__ = ["Array", "Function", "Index", "Weight", "fixed_weights", "module_of", "to_host"]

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

    def __init__(self, *shape: int) -> None:
        super().__init__(None, None)
        self.array = np.zeros(shape, chainer.get_dtype())
        self.output_gradients: list[Array] = []  # (rows, outputs) each
        self.inputs: list[Array] = []  # (rows, inputs) each; none for a bias
        self.lookups: list[tuple[Index, Array]] = []  # rows of the weight, and their gradients

    def note(self, output_gradient: Array, x: Array | None = None) -> None:
        self.output_gradients.append(output_gradient)
        if x is not None:
            self.inputs.append(x)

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
        self.output_gradients, self.inputs, self.lookups = [], [], []


def _variable(array: Array) -> Variable:
    return Variable._init_unchecked(array, is_chainerx_array=False)


class Function(chainer.FunctionNode):
    """A Chainer function whose backward pass works on plain arrays (so no second derivatives)."""

    def apply(self, inputs: Sequence[Variable]) -> tuple[Variable, ...]:
        """Chainer's, less its checks of devices, layouts and types, which outlast a small step."""
        if chainer.is_debug() or chainer.get_function_hooks():
            return super().apply(inputs)
        outputs = tuple(map(_variable, self.forward([x.array for x in inputs])))
        if chainer.config.enable_backprop:
            self.inputs = tuple(x.node for x in inputs)
            self.rank = max(node.rank for node in self.inputs)
            self.outputs = tuple(weakref.ref(y.node) for y in outputs)
            for y in outputs:
                y.node.creator_node = self
        return outputs

    def gradients(self, *output_gradients: Array) -> Sequence[Array | None]:
        """One gradient per input. The gradient of an unused output arrives as None."""
        raise NotImplementedError

    def backward_accumulate(
        self,
        wanted: Sequence[int],
        output_gradients: Sequence[Variable | None],
        so_far: Sequence[Variable | None],
    ) -> list[Variable | None]:
        gradients = self.gradients(*[g if g is None else g.array for g in output_gradients])
        totals = list(so_far)
        for place, (i, earlier) in enumerate(zip(wanted, so_far, strict=True)):
            if (new := gradients[i]) is not None:
                totals[place] = _variable(new if earlier is None else new + earlier.array)
        return totals
