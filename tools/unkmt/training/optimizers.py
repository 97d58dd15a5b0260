"""Chainer's update rules and defaults, on flat buffers, and the learning-rate schedule.

Chainer's own optimisers make a pass through memory, and a temporary, for every operation.
"""

from collections.abc import Mapping, Sequence

from unkmt.ops import Array, Parameters
from unkmt.ops.base import blocks
from unkmt.ops.parameters import Slot
from unkmt.training.options import TrainingOptions


class SGD:
    moment_count = 0
    decays = True

    def __init__(self, parameters: Parameters, weight_decay: float = 0) -> None:
        self.parameters, self.xp, self.weight_decay = parameters, parameters.xp, weight_decay
        self.moments = [self.xp.zeros_like(parameters.values) for _ in range(self.moment_count)]

    def update(self, scale: float, rate: float, step: int) -> None:
        """Apply the gradients times `scale`. `step` counts updates from 1."""
        for slot in self.parameters.slots:
            if self.weight_decay and slot.gradient.ndim == 2:
                slot.parameter.array[...] *= 1 - rate * self.weight_decay
            self.move(slot, scale, rate, step)

    def move(self, slot: Slot, scale: float, rate: float, step: int) -> None:
        values, gradient = slot.parameter.array, slot.gradient
        if slot.rows is not None and not self.moments:  # the other rows do not move
            values[slot.rows] -= self.change(gradient[slot.rows], scale, rate, step)
            return
        values, gradient = values.reshape(-1), gradient.reshape(-1)
        for block in blocks(values):
            moments = [moment[slot.span][block] for moment in self.moments]
            values[block] -= self.change(gradient[block], scale, rate, step, *moments)

    def change(self, g: Array, scale: float, rate: float, step: int, *moments: Array) -> Array:
        """What to subtract from the weights. Updates `moments` in place, and leaves `g` alone."""
        return g * (scale * rate)


class MomentumSGD(SGD):
    moment_count = 1
    decays = False

    def change(self, g: Array, scale: float, rate: float, step: int, *moments: Array) -> Array:
        (velocity,) = moments
        velocity *= 0.9
        velocity += g * (scale * rate)
        return velocity


class Adam(SGD):
    moment_count = 2

    def change(self, g: Array, scale: float, rate: float, step: int, *moments: Array) -> Array:
        mean, square = moments
        work = g * (0.1 * scale)
        mean *= 0.9
        mean += work
        work *= work
        work *= 0.1  # now 0.001 (scale g)^2
        square *= 0.999
        square += work
        self.xp.sqrt(square, out=work)
        work += 1e-8
        self.xp.divide(mean, work, out=work)
        work *= rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        return work


class AdaDelta(SGD):
    """Its `rate` is rho."""

    moment_count = 2
    decays = False

    def change(self, g: Array, scale: float, rate: float, step: int, *moments: Array) -> Array:
        square, square_change = moments
        g = g * scale
        square += (1 - rate) * (g * g - square)
        change = self.xp.sqrt((square_change + 1e-6) / (square + 1e-6)) * g
        square_change += (1 - rate) * (change * change - square_change)
        return change


class Muon(Adam):
    """Jordan et al. (2024): a layer's matrix moves by its momentum with all singular values near 1.

    Biases and the weights with a row per word follow Adam. Both take steps of about one size.
    """

    def move(self, slot: Slot, scale: float, rate: float, step: int) -> None:
        values = slot.parameter.array
        if values.ndim != 2 or slot.parameter.name in ("embeddings", "output"):
            return super().move(slot, scale, rate, step)
        momentum, g = self.moments[0][slot.span].reshape(values.shape), slot.gradient * scale
        momentum *= 0.95
        momentum += g
        g += 0.95 * momentum
        values -= self.orthogonalised(g) * (rate * 0.2 * max(values.shape) ** 0.5)

    def orthogonalised(self, x: Array) -> Array:
        """Five Newton-Schulz steps, x <- x poly(x'x), taken on the small square x'x."""
        if x.shape[0] < x.shape[1]:
            return self.orthogonalised(x.T).T
        gram = x.T @ x
        square_norm = gram.trace() + 1e-30
        gram /= square_norm
        identity, factor = 3.4445 * self.xp.eye(len(gram), dtype=x.dtype), None
        for remaining in reversed(range(5)):
            poly = identity + gram @ gram * 2.0315 - 4.775 * gram
            factor = poly / square_norm**0.5 if factor is None else factor @ poly
            if remaining:
                gram = poly @ gram @ poly
        return x @ factor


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
