"""A model's parameters and gradients, in flat buffers."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import chainer
import numpy as np

from unkmt.ops.arrays import (
    Array,
    Index,
    column_sums,
    matmul,
    module_of,
    scatter_sum,
    square_sum,
    stack_rows,
)
from unkmt.ops.weight import Weight

NO_ROWS = np.empty(0, np.intp)


@dataclass
class Slot:
    """One parameter's part of the buffers."""

    parameter: chainer.Parameter
    span: slice
    gradient: Array
    rows: Index | None  # the gradient is zero outside these rows; None if it may be anywhere


class Parameters:
    """Moves a link's parameters into one buffer, and gathers their gradients into another."""

    def __init__(self, link: chainer.Link) -> None:
        parameters = [parameter for _, parameter in sorted(link.namedparams())]
        self.xp = module_of(parameters[0].array)
        ends = list(accumulate((parameter.size for parameter in parameters), initial=0))
        self.values, self.gradients = (self.xp.zeros(ends[-1], parameters[0].dtype) for _ in "vg")
        self.slots = []
        for parameter, (start, end) in zip(parameters, pairwise(ends), strict=True):
            parameter.cleargrad()
            self.values[start:end] = parameter.array.ravel()
            parameter.array = self.values[start:end].reshape(parameter.shape)
            gradient = self.gradients[start:end].reshape(parameter.shape)
            self.slots.append(Slot(parameter, slice(start, end), gradient, NO_ROWS))

    def gather(self) -> None:
        """After `backward`: set each slot's gradient, and clear the parameters for the next."""
        stacks: dict[tuple[int, ...], Array] = {}  # a layer's weights share their output gradients
        for slot in self.slots:
            self._gather(slot, stacks)
        for slot in self.slots:
            slot.parameter.cleargrad()

    def _gather(self, slot: Slot, stacks: dict[tuple[int, ...], Array]) -> None:
        xp, parameter = self.xp, slot.parameter
        noted = isinstance(parameter, Weight)

        def stack(arrays: list[Array]) -> Array:
            key = tuple(map(id, arrays))
            if key not in stacks:
                stacks[key] = stack_rows(arrays)
            return stacks[key]

        if noted and parameter.output_gradients:
            outputs = stack(parameter.output_gradients)
            if parameter.inputs:
                matmul(outputs.T, stack(parameter.inputs), out=slot.gradient)
            else:
                slot.gradient[...] = column_sums(outputs)
            slot.rows = None
        else:
            slot.gradient[slice(None) if slot.rows is None else slot.rows] = 0
            slot.rows = NO_ROWS
        if parameter.grad is not None:  # from ordinary Chainer functions
            slot.gradient += parameter.grad
            slot.rows = None
        if noted and parameter.lookups:
            ids, gradients = zip(*parameter.lookups, strict=True)
            rows, places = np.unique(np.concatenate(ids), return_inverse=True)
            sums = scatter_sum(stack_rows(gradients), places, len(rows))
            slot.gradient[xp.asarray(rows)] += sums
            if slot.rows is not None:
                slot.rows = rows

    def gradient_norm(self) -> float:
        parts = (s.gradient if s.rows is None else s.gradient[s.rows] for s in self.slots)
        return float(sum(square_sum(part) for part in parts if part.size)) ** 0.5
