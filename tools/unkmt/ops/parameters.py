"""A model's parameters and gradients, in flat buffers."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import chainer
import numpy as np

from unkmt.ops.arrays import (
    Array,
    Index,
    column_sums,
    finish_matmuls,
    has_helpers,
    module_of,
    square_sum,
    stack_rows,
    start_matmul,
)
from unkmt.ops.weight import Weight

Stacks = dict[tuple[int, ...], tuple[Array, list[Array]]]
NO_ROWS = np.empty(0, np.intp)


@dataclass
class Slot:
    """One parameter's part of the buffers."""

    parameter: chainer.Parameter
    span: slice
    gradient: Array
    rows: Index | None  # the gradient is zero outside these rows; None if it may be anywhere


def _multiply_notes(weight: Weight, gradient: Array, stacks: Stacks) -> None:
    """A layer's weights have the same output gradients, which are stacked only once."""
    outputs, key = weight.output_gradients, tuple(map(id, weight.output_gradients))
    if key not in stacks:
        stacks[key] = stack_rows(outputs), outputs  # holding them keeps their ids in use
    start_matmul(stacks[key][0].T, stack_rows(weight.inputs), gradient, add=weight.multiplied)
    weight.output_gradients, weight.inputs = [], []
    weight.noted_rows, weight.multiplied = 0, True


class Parameters:
    """Moves a link's parameters into one buffer, and gathers their gradients into another."""

    def __init__(self, link: chainer.Link) -> None:
        parameters = [parameter for _, parameter in sorted(link.namedparams())]
        self.xp = module_of(parameters[0].array)
        ends = list(accumulate((parameter.size for parameter in parameters), initial=0))
        self.values, self.gradients = (self.xp.zeros(ends[-1], parameters[0].dtype) for _ in "vg")
        self.slots: list[Slot] = []
        self.stacks: Stacks = {}
        for parameter, (start, end) in zip(parameters, pairwise(ends), strict=True):
            parameter.cleargrad()
            self.values[start:end] = parameter.array.ravel()
            parameter.array = self.values[start:end].reshape(parameter.shape)
            gradient = self.gradients[start:end].reshape(parameter.shape)
            self.slots.append(Slot(parameter, slice(start, end), gradient, NO_ROWS))

            if isinstance(parameter, Weight) and has_helpers(gradient):
                # Other threads form the gradients while this one walks back through the steps.
                parameter.multiply_notes = partial(
                    _multiply_notes, parameter, gradient, self.stacks
                )

    def gather(self) -> None:
        """After `backward`: set each slot's gradient, and clear the parameters for the next."""
        for slot in self.slots:
            if isinstance(slot.parameter, Weight) and slot.parameter.inputs:
                _multiply_notes(slot.parameter, slot.gradient, self.stacks)
        finish_matmuls(self.gradients)
        self.stacks.clear()
        for slot in self.slots:
            self._gather(slot)
            slot.parameter.cleargrad()

    def _gather(self, slot: Slot) -> None:
        xp, parameter = self.xp, slot.parameter
        noted = isinstance(parameter, Weight)
        if noted and parameter.multiplied:
            slot.rows = None
        elif noted and parameter.output_gradients:  # a bias
            slot.gradient[...], slot.rows = column_sums(parameter.output_gradients), None
        else:
            slot.gradient[slice(None) if slot.rows is None else slot.rows] = 0
            slot.rows = NO_ROWS
        looked_up = parameter.looked_up() if noted and parameter.lookups else None
        if noted:
            parameter.forget_notes()  # or reading `grad` would sum them again
        if parameter.grad is not None:  # from ordinary Chainer functions
            slot.gradient += parameter.grad
            slot.rows = None
        if looked_up:
            rows, sums = looked_up
            slot.gradient[xp.asarray(rows)] += sums
            if slot.rows is not None:
                slot.rows = rows

    def gradient_norm(self) -> float:
        if self.xp is not np:  # a GPU reads all the zeros sooner than it begins on each slot
            return float((self.gradients * self.gradients).sum()) ** 0.5
        parts = (s.gradient if s.rows is None else s.gradient[s.rows] for s in self.slots)
        return float(sum(square_sum(part) for part in parts if part.size)) ** 0.5
