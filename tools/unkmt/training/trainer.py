"""One update, and one score of development data."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain

import chainer.functions as F
import numpy as np

from LSTMEncDecAttn import EncoderDecoder
from unkmt import ops
from unkmt.errors import UserError
from unkmt.model.devices import computing
from unkmt.model.examples import Example, scoring_batches
from unkmt.model.files import TRAINING
from unkmt.model.layout import Layout, layout_of, parameter_layout, persistent_layout
from unkmt.text.vocabulary import EOS
from unkmt.training.batches import Batch
from unkmt.training.checkpoints import Tally
from unkmt.training.optimizers import OPTIMIZERS
from unkmt.training.options import TrainingOptions
from unkmt.training.team import Team


class Diverged(UserError):
    pass


class Trainer:
    def __init__(
        self,
        model: EncoderDecoder,
        examples: Sequence[Example],
        options: TrainingOptions,
        team: Team,
    ) -> None:
        self.model, self.options, self.team = model, options, team
        self.parameters = ops.Parameters(model)
        self.forgotten = 0  # updates from before the optimiser's moments began
        self.optimizer = OPTIMIZERS[options.optimizer](self.parameters, options.weight_decay)
        for side in model.encoder, model.decoder:
            if options.embedding_dropout and not hasattr(side.embeddings, "dropout"):
                raise UserError("the embeddings in this copy of the network have no dropout")
            side.embeddings.dropout = options.embedding_dropout
        self.softmax = partial(ops.softmax_loss, smoothing=options.label_smoothing)
        self.blackout = None
        if options.blackout:
            words = np.fromiter(chain.from_iterable(e.target for e in examples), np.intp)
            counts = np.bincount(words, minlength=len(model.decoder.output_bias))
            counts[EOS] = len(examples)
            self.blackout = ops.BlackOut(counts, options.blackout, options.blackout_alpha)

    def state(self) -> Layout:
        """The weights and the optimiser's moments."""
        spans = {id(slot.parameter): slot.span for slot in self.parameters.slots}
        layout = layout_of(self.model)
        for number, flat in enumerate(self.optimizer.moments):
            moments = parameter_layout(
                self.model,
                lambda p, f=flat: f[spans[id(p)]].reshape(p.shape),  # type: ignore[misc]
            )
            layout |= {f"{TRAINING}moment{number}/{name}": s for name, s in moments.items()}
        return layout

    def share_persistent_values(self) -> None:
        """Each process gathers its own running statistics. The leader's are saved, and so count."""
        for stored in persistent_layout(self.model).values():
            stored.set(self.team.from_leader(stored.get()))

    def update(self, batch: Batch, rate: float, step: int, tally: Tally) -> float:
        """Train on one batch, add it to `tally`, and return the gradient's norm before clipping."""
        seeds = np.random.SeedSequence([self.options.random_seed, step])
        negatives_seed, dropout_seed = seeds.generate_state(2 * self.team.rank + 2).tolist()[-2:]
        ops.seed_dropout(dropout_seed, self.model.xp)
        if self.blackout:
            self.blackout.seed = negatives_seed
        sums = np.zeros(3)
        if share := self.team.share(batch):
            sources, targets = zip(*share, strict=True)
            with computing(train=True):
                losses, right = self.model.loss(sources, targets, self.blackout or self.softmax)
                total = F.sum(losses)
            with computing(train=True):  # anew, to free the forward pass's copies of the weights
                ops.backward(total / len(batch))
        with computing(train=True):
            self.parameters.gather()
            if share:  # only now, as it waits for a GPU
                sums += float(total.array), len(right), int(right.sum())
            self.team.sum_gradients(self.parameters)
            self.team.sum(sums)
            norm = self.parameters.gradient_norm()
            if not math.isfinite(norm + sums[0]):
                raise Diverged(f"the loss or gradient of update {step} is NaN or infinite")
            clipping = self.options.gradient_clipping
            scale = clipping / norm if 0 < clipping < norm else 1.0
            self.optimizer.update(scale, rate, step - self.forgotten)
        _add(tally, sums, len(batch))
        return norm

    def score(self, examples: Sequence[Example], team: Team) -> Tally:
        """Under the full softmax, without dropout."""
        sums, tally = np.zeros(3), Tally()
        with computing(train=False):
            for batch in team.share(scoring_batches(examples)):
                sources, targets = zip(*(examples[i] for i in batch), strict=True)
                losses, right = self.model.loss(sources, targets)
                sums += float(losses.array.sum()), len(right), int(right.sum())
        team.sum(sums)
        if not math.isfinite(sums[0]):
            raise Diverged("the model's loss is NaN or infinite")
        _add(tally, sums, len(examples))
        return tally


def _add(tally: Tally, sums: ops.Array, sentences: int) -> None:
    tally.loss += float(sums[0])
    tally.tokens += int(sums[1])
    tally.right += int(sums[2])
    tally.sentences += sentences
