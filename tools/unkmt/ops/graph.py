"""Chainer's graph, less its checks of devices, layouts and types, which outlast a small step.

In Chainer's debug mode, and under its function hooks, its own code runs instead.
"""

import heapq
import weakref
from collections.abc import Sequence

import chainer
from chainer import Variable
from chainer.variable import VariableNode

from unkmt.ops.arrays import Array, module_of

_BLANK = vars(Variable._init_unchecked(is_chainerx_array=False))


def _variable(array: Array, creator: Function | None = None) -> Variable:
    """`Variable(array)`, field by field as Chainer 7.8.1 makes it."""
    variable, node = Variable.__new__(Variable), VariableNode.__new__(VariableNode)
    variable.__dict__ = {**_BLANK, "_data": [array], "_node": node}
    node._variable, node.name, node._requires_grad = weakref.ref(variable), None, True
    node.shape, node.dtype = array.shape, array.dtype
    if creator is not None:
        node._creator_node, node._rank = creator, creator.rank + 1
    return variable


def _watched() -> bool:
    return chainer.is_debug() or bool(chainer.get_function_hooks())


class Function(chainer.FunctionNode):
    """A Chainer function whose backward pass works on plain arrays (so no second derivatives)."""

    def apply(self, inputs: Sequence[Variable]) -> tuple[Variable, ...]:
        if _watched():
            return super().apply(inputs)
        arrays = self.forward([x.raw_array for x in inputs])
        if not chainer.config.enable_backprop:
            return tuple(map(_variable, arrays))
        self.inputs = tuple([x._node for x in inputs])
        self.rank = max([node._rank for node in self.inputs])
        outputs = tuple([_variable(array, self) for array in arrays])
        self.outputs = tuple([weakref.ref(y._node) for y in outputs])
        return outputs

    def gradients(self, *output_gradients: Array) -> Sequence[Array | None]:
        """One gradient per input. The gradient of an unused output arrives as None."""
        raise NotImplementedError

    def backward(
        self, wanted: Sequence[int], output_gradients: Sequence[Variable | None]
    ) -> list[Variable | None]:
        gradients = self.gradients(*[g if g is None else g.array for g in output_gradients])
        return [g if g is None else _variable(g) for g in gradients]


def _input_gradients(function: chainer.FunctionNode, given: list[Array]) -> Sequence[Array | None]:
    if isinstance(function, Function):
        return function.gradients(*given)
    wanted = tuple(i for i, node in enumerate(function.inputs) if node.requires_grad)
    variables = tuple(g if g is None else _variable(g) for g in given)
    found = function.backward_accumulate(wanted, variables, (None,) * len(wanted)) if wanted else ()
    arrays = {i: g.array for i, g in zip(wanted, found, strict=True) if g is not None}
    return [arrays.get(i) for i in range(len(function.inputs))]


def _sum(a: Array, b: Array | None) -> Array:
    return a if b is None else chainer.utils.force_array(a + b)  # NumPy unwraps a single number


def backward(loss: Variable) -> None:
    """`loss.backward()` for a single number, in a fraction of its Python."""
    if _watched() or loss.creator_node is None:
        return loss.backward()
    sums = {loss.node: module_of(loss.array).ones_like(loss.array)}
    waiting, seen = [(0, 0, loss.creator_node)], {None}
    with chainer.no_backprop_mode():
        while waiting:
            function = heapq.heappop(waiting)[2]  # the latest, so its outputs' sums are complete
            found = _input_gradients(function, [sums.pop(y(), None) for y in function.outputs])
            for node, gradient in zip(function.inputs, found, strict=True):
                if gradient is None or not node._requires_grad:
                    continue
                sums[node] = _sum(gradient, sums.get(node))
                if (creator := node._creator_node) not in seen:
                    heapq.heappush(waiting, (-creator.rank, len(seen), creator))
                    seen.add(creator)
    for node, gradient in sums.items():  # those that no function made
        if (leaf := node.get_variable_or_none()) is not None:
            leaf.grad = _sum(gradient, leaf.grad)
