"""Chainer's update rules and defaults, and the learning-rate schedule.

Chainer's own optimisers make a pass through memory, and a temporary, for every operation. A rule
here is one formula, from a weight, its gradient and its moments to the new weight and moments.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from unkmt.ops.arrays import Array, compute, empty, mapped, matmul
from unkmt.ops.parameters import Parameters, Slot
from unkmt.training.options import TrainingOptions

# An unused word's mean would decay into subnormal numbers, and stay: they are slow to compute.
NEGLIGIBLE = 1e-30


class SGD:
    moment_count = 0
    decays = True
    default_rate = 1.0

    def __init__(self, parameters: Parameters, weight_decay: float = 0) -> None:
        self.parameters, self.xp, self.weight_decay = parameters, parameters.xp, weight_decay
        self.moments = [self.xp.zeros_like(parameters.values) for _ in range(self.moment_count)]

    def update(self, scale: float, rate: float, step: int) -> None:
        """Apply the gradients times `scale`. `step` counts updates from 1."""
        for slot in self.parameters.slots:
            kept = 1 - rate * self.weight_decay if slot.gradient.ndim == 2 else 1
            self.move(slot, kept, scale, rate, step)

    def move(self, slot: Slot, kept: float, scale: float, rate: float, step: int) -> None:
        """`kept` is the share of the weights that decay leaves."""
        values, gradient = slot.parameter.array, slot.gradient
        if slot.rows is not None and type(self) is SGD and kept == 1:  # the other rows do not move
            rows = self.xp.asarray(slot.rows)
            values[rows] -= gradient[rows] * (scale * rate)
            return
        arrays = [values, gradient, *(moment[slot.span] for moment in self.moments)]
        values, gradient, *moments = (x.reshape(-1, (1, *values.shape)[-1]) for x in arrays)
        inputs = [values, gradient, kept, scale, self.step_size(rate, step), *moments]
        compute(self.rule, values.shape, inputs, [values, *moments])

    def step_size(self, rate: float, step: int) -> float:
        return rate

    @staticmethod
    def rule(
        xp: Any, w: Array, g: Array, kept: float, scale: float, rate: float, *moments: Array
    ) -> list[Array]:
        return [w * kept - g * (scale * rate)]


class MomentumSGD(SGD):
    default_rate = 0.1
    moment_count = 1
    decays = False

    @staticmethod
    def rule(
        xp: Any, w: Array, g: Array, kept: float, scale: float, rate: float, *moments: Array
    ) -> list[Array]:
        velocity = moments[0] * 0.9 + g * (scale * rate)
        return [w * kept - velocity, velocity]


class Adam(SGD):
    default_rate = 0.001
    moment_count = 2

    def step_size(self, rate: float, step: int) -> float:
        return rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)

    @staticmethod
    def rule(
        xp: Any, w: Array, g: Array, kept: float, scale: float, rate: float, *moments: Array
    ) -> list[Array]:
        g = g * scale
        mean, square = moments[0] * 0.9 + g * 0.1, moments[1] * 0.999 + g * g * 0.001
        mean = xp.where(xp.absolute(mean) < NEGLIGIBLE, 0, mean)
        return [w * kept - mean / (xp.sqrt(square) + 1e-8) * rate, mean, square]


class AdaDelta(SGD):
    """Its `rate` is rho."""

    default_rate = 0.95
    moment_count = 2
    decays = False

    @staticmethod
    def rule(
        xp: Any, w: Array, g: Array, kept: float, scale: float, rate: float, *moments: Array
    ) -> list[Array]:
        (square, square_change), g = moments, g * scale
        square = square + (1 - rate) * (g * g - square)
        change = xp.sqrt((square_change + 1e-6) / (square + 1e-6)) * g
        return [
            w * kept - change,
            square,
            square_change + (1 - rate) * (change * change - square_change),
        ]


def _nesterov(xp: Any, momentum: Array, g: Array, scale: float) -> list[Array]:
    momentum = momentum * 0.95 + g * scale
    return [momentum, g * scale + momentum * 0.95]


def _polynomial(xp: Any, square: Array, gram: Array, identity: Array) -> list[Array]:
    return [identity * 3.4445 + square * 2.0315 - gram * 4.775]


class Muon(Adam):
    """Jordan et al. (2024): a layer's matrix moves by its momentum with all singular values near 1.

    Biases and the weights with a row per word follow Adam. Both take steps of about one size.
    """

    default_rate = 0.005

    def move(self, slot: Slot, kept: float, scale: float, rate: float, step: int) -> None:
        values = slot.parameter.array
        if values.ndim != 2 or slot.parameter.name in ("embeddings", "output"):
            return super().move(slot, kept, scale, rate, step)
        momentum, ahead = self.moments[0][slot.span].reshape(values.shape), empty(values)
        compute(_nesterov, values.shape, [momentum, slot.gradient, scale], [momentum, ahead])
        size = 0.2 * max(values.shape) ** 0.5
        mapped(SGD.rule, values, self.orthogonalised(ahead), kept, size, rate, out=values)

    def orthogonalised(self, x: Array) -> Array:
        """Five Newton-Schulz steps, x <- x poly(x'x), taken on the small square x'x."""
        wide = x.shape[0] < x.shape[1]
        gram = matmul(x, x.T) if wide else matmul(x.T, x)
        square_norm = gram.trace() + 1e-30
        gram /= square_norm
        identity, factor = self.xp.eye(len(gram), dtype=x.dtype), None
        for remaining in reversed(range(5)):
            poly = mapped(_polynomial, matmul(gram, gram), gram, identity)
            factor = poly / square_norm**0.5 if factor is None else matmul(factor, poly)
            if remaining:
                gram = matmul(matmul(poly, gram), poly)
        return matmul(factor, x) if wide else matmul(x, factor)


OPTIMIZERS = {rule.__name__: rule for rule in (SGD, MomentumSGD, Adam, AdaDelta, Muon)}
WARM_UP = 0.05  # of the way to --lrate-zero-at


def ramp(options: TrainingOptions, epochs: float) -> float:
    """The share of the rate to use after `epochs`: a short rise, then straight down to 0."""
    if not options.lrate_zero_at:
        return 1.0
    position = epochs / options.lrate_zero_at
    return min(position / WARM_UP, (1 - position) / (1 - WARM_UP))


def learning_rate(options: TrainingOptions, history: Sequence[Mapping[str, float]]) -> float:
    """The rate of the coming epoch. `history[e]` describes the model after e epochs."""
    epoch, now = len(history) - 1, history[-1]
    rate = now.get("learning_rate", options.lrate)
    worse = (
        epoch > 0
        and "dev_loss" in now
        and now["dev_loss"] > history[-2]["dev_loss"]
        and now["dev_accuracy"] < history[-2]["dev_accuracy"]
    )
    due = epoch >= options.lrate_decay_at or (epoch >= options.lrate_no_decay_to and worse)
    if due and OPTIMIZERS[options.optimizer].decays and not options.lrate_zero_at:
        return max(0.01 * options.lrate, rate * options.lrate_decay)
    return rate
