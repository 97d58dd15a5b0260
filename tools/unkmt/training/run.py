"""A training run: epochs, checkpoints, and stopping and carrying on without a trace."""

import hashlib
import json
import math
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unkmt.errors import UserError
from unkmt.model.examples import Example
from unkmt.model.files import FORMAT_VERSION, Setting, write_arrays, write_setting
from unkmt.model.layout import layout_of
from unkmt.system.cores import thread_count
from unkmt.system.files import write_json
from unkmt.training.batches import epoch_batches
from unkmt.training.bpe_dropout import Resegmenter, resampled
from unkmt.training.checkpoints import Progress, RunFiles, Tally
from unkmt.training.log import BATCHES_PER_LINE, HOPELESS_LOSS, Log
from unkmt.training.optimizers import learning_rate, ramp
from unkmt.training.options import TrainingOptions
from unkmt.training.team import Team
from unkmt.training.trainer import Diverged, Trainer

PROBE_SENTENCES = 8
PROBE_TOLERANCE = 1e-4  # far above the rounding of another machine


def identity_of(
    setting: Setting,
    options: TrainingOptions,
    train: Sequence[Example],
    dev: Sequence[Example],
    initial_model_sha256: str | None,
) -> dict[str, Any]:
    """All that decides the weights. File names and encodings are no part of it."""

    def digest(value: Any) -> str:
        return hashlib.sha256(json.dumps(value).encode()).hexdigest()

    def content(examples: Sequence[Example]) -> list[Any]:
        return [(words, tree and (tree.leaves, tree.phrases), t) for (words, tree), t in examples]

    return {
        **asdict(setting.config),
        **asdict(options),
        "vocabulary_sha256": digest([setting.source.tokens, setting.target.tokens]),
        "training_data_sha256": digest(content(train)),
        "development_data_sha256": digest(content(dev)),
        "initial_model_sha256": initial_model_sha256,
    }


@contextmanager
def deferred_signals(log: Log) -> Iterator[list[int]]:
    """Collect the signals to end, so that the run can stop between two updates."""
    received: list[int] = []

    def receive(number: int, _: object) -> None:
        received.append(number)
        if number == signal.SIGHUP:  # writing to the closed terminal would fail
            log.silence()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under `nohup`
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, receive) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _require_hope(data: str, loss: float) -> None:
    if loss >= HOPELESS_LOSS:
        raise Diverged(f"training has diverged, to a {data} loss of {loss:.3g} a token")


@dataclass
class Run:
    trainer: Trainer
    setting: Setting
    train: Sequence[Example]
    dev: Sequence[Example]
    files: RunFiles
    log: Log
    progress: Progress
    epochs: int
    save_each: int
    checkpoint_seconds: float
    flags: dict[str, Any]  # for the record
    resegmenters: tuple[Resegmenter | None, Resegmenter | None] = None, None  # for BPE-dropout

    @property
    def leads(self) -> bool:
        return self.trainer.team.rank == 0

    def execute(self, overwrite: bool) -> int:
        """Train up to `epochs`. Returns 0, or the signal that stopped it at a checkpoint."""
        try:
            self._begin(overwrite)
            with deferred_signals(self.log) as signals:
                return self._train(signals)
        except Diverged as error:
            kept = f"; {self.files.checkpoint} is intact" if self.files.checkpoint.exists() else ""
            raise UserError(f"{error}{kept}. Try a lower --lrate") from None
        finally:
            self.log.end()

    def _begin(self, overwrite: bool) -> None:
        trainer, team = self.trainer, self.trainer.team
        earlier = self._resume(overwrite) if self.leads else None
        if earlier:
            self._announce(earlier)
        self.progress = team.from_leader(earlier or self.progress)
        team.copy_from_leader([trainer.parameters.values, *trainer.optimizer.moments])
        if not self.progress.history:
            self.progress.history.append({"epoch": 0, **self._score_dev()})
            if self.leads:
                self.files.clear()
            self._checkpoint()
        if self.leads:
            write_setting(self.files.setting, self.setting)

    def _resume(self, overwrite: bool) -> Progress | None:
        """Load this run's checkpoint, if any. Another run is an error, unless `overwrite`."""
        values = self.trainer.parameters.values
        initial = values.copy() if overwrite else None
        try:
            if earlier := self.files.resumable(self.progress.identity):
                self.files.restore(self.trainer.state())
                if not math.isclose(
                    self._probe(), earlier.probe, rel_tol=PROBE_TOLERANCE, abs_tol=1e-4
                ):
                    raise self.files.refusal("was trained by other network code")
            return earlier
        except UserError:
            if not overwrite:
                raise
        values[...] = initial
        for moment in self.trainer.optimizer.moments:
            moment[...] = 0
        return None

    def _announce(self, earlier: Progress) -> None:
        past = (earlier.epochs_done, earlier.batch) > (self.epochs, 0)
        if past and not self.files.model(self.epochs).exists():
            raise UserError(
                f"{self.files.prefix} is already past epoch {self.epochs}, which was not kept; "
                "choose another output"
            )
        self.log.say(
            f"# Resuming {self.files.prefix} after {earlier.epochs_done} epochs "
            f"and {earlier.batch} batches"
        )

    def _train(self, signals: list[int]) -> int:
        progress, options = self.progress, self.trainer.options
        per_epoch = len(epoch_batches(self.train, options, 0))
        self.log.begin(progress.updates, self.epochs * per_epoch)
        self.saved_at = time.monotonic()
        finished_before = (progress.epochs_done, progress.batch) == (self.epochs, 0)
        while progress.epochs_done < self.epochs:
            self.log.development(progress.epochs_done + 1, progress.history[-1])
            rate = learning_rate(options, progress.history)
            self.log.say(f"{options.optimizer} Learning Rate: {rate}  (initial: {options.lrate})")
            if stop := self._epoch(rate, signals):
                self.log.say(f"# Stopped at {self.files.checkpoint}; the same command carries on")
                return stop
            self.log.epoch(progress)
            self._finish_epoch(rate)
        self.log.development(self.epochs + 1, progress.history[self.epochs])
        if finished_before:  # its file may since have been lost or damaged
            self._save_model(self.epochs)
        self._save_history()
        self.log.say(f"# Model: {self.files.model(self.epochs)}")
        return 0

    def _epoch(self, rate: float, signals: list[int]) -> int:
        progress, team, options = self.progress, self.trainer.team, self.trainer.options
        examples = self.train
        if options.bpe_dropout:
            examples = resampled(examples, *self.resegmenters, options, progress.epochs_done)
        batches = epoch_batches(examples, options, progress.epochs_done)
        for batch in batches[progress.batch :]:
            requests = np.zeros(team.size)  # all processes must stop at the same update
            requests[team.rank] = max(signals, default=0)
            team.sum(requests)
            if requests.any() or time.monotonic() - self.saved_at >= self.checkpoint_seconds:
                self._checkpoint()
            if requests.any():
                return team.from_leader(int(requests.max()))  # waits for the checkpoint
            started = time.perf_counter()
            step = progress.updates + 1
            share = ramp(options, progress.epochs_done + (progress.batch + 0.5) / len(batches))
            progress.gradient_norm = self.trainer.update(batch, rate * share, step, progress.tally)
            progress.tally.seconds += time.perf_counter() - started
            progress.batch, progress.updates = progress.batch + 1, step
            if progress.batch % BATCHES_PER_LINE == 0 or progress.batch == len(batches):
                _require_hope("training", progress.tally.loss / progress.tally.tokens)
            self.log.batch(progress, len(batches))
        return 0

    def _finish_epoch(self, rate: float) -> None:
        progress, tally = self.progress, self.progress.tally
        epoch = progress.epochs_done + 1
        progress.history.append(
            {
                "epoch": epoch,
                **self._score_dev(),
                "train_loss": tally.loss / tally.tokens,
                "learning_rate": rate,
                "seconds": tally.seconds,
                "sentences": tally.sentences,
            }
        )
        _require_hope("development", progress.history[-1].get("dev_loss", 0))
        progress.batch, progress.tally = 0, Tally()
        # The model goes first: a run killed in between redoes the epoch's end, and misses no file.
        if epoch == self.epochs or (self.save_each and epoch % self.save_each == 0):
            self._save_model(epoch)
        self._checkpoint()
        self._save_history()

    def _score_dev(self) -> dict[str, float]:
        if not self.dev:
            return {}
        tally = self.trainer.score(self.dev, self.trainer.team)
        return {
            "dev_loss": tally.loss / tally.tokens,
            "dev_sentence_loss": tally.loss / tally.sentences,
            "dev_accuracy": tally.right / tally.tokens,
        }

    def _probe(self) -> float:
        """Also the guard that keeps broken weights out of every file."""
        if not self.trainer.model.xp.isfinite(self.trainer.parameters.values).all():
            raise Diverged("the weights have become NaN or infinite")
        return self.trainer.score(self.train[:PROBE_SENTENCES], Team()).loss

    def _checkpoint(self) -> None:
        if self.leads:
            self.progress.probe = self._probe()
            self.files.save(self.progress, self.trainer.state())
        self.saved_at = time.monotonic()

    def _save_model(self, epoch: int) -> None:
        if self.leads:
            self._probe()
            write_arrays(self.files.model(epoch), layout_of(self.trainer.model))

    def _save_history(self) -> None:
        if self.leads:
            record = {
                "format_version": FORMAT_VERSION,
                "settings": self.flags,
                "device": "cpu" if self.trainer.model.xp is np else "gpu",
                "threads": thread_count() * self.trainer.team.size,
                "epochs": self.progress.history,
            }
            write_json(self.files.history, record)
