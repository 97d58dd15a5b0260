"""A training run: epochs, checkpoints, and stopping and carrying on without a trace."""

import hashlib
import json
import math
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unkmt.errors import UserError, note
from unkmt.model.examples import Example
from unkmt.model.files import (
    FORMAT_VERSION,
    CodeRecord,
    Misfit,
    Setting,
    code_beside,
    code_record,
    is_other_code,
    read_arrays,
    read_code_record,
    write_arrays,
)
from unkmt.model.layout import layout_of, persistent_layout
from unkmt.ops import Weight
from unkmt.system import guard
from unkmt.system.cores import thread_count
from unkmt.system.files import write_json
from unkmt.training import signatures
from unkmt.training.batches import epoch_batches, token_count
from unkmt.training.bpe_dropout import Resegmenter, resampled
from unkmt.training.checkpoints import (
    History,
    Progress,
    RunFiles,
    State,
    Tally,
    hashes_in,
    settings_in,
)
from unkmt.training.log import BATCHES_PER_LINE, HOPELESS_LOSS, Log, Stopwatch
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


def _close(loss: float, stored: float) -> bool:
    return math.isclose(loss, stored, rel_tol=PROBE_TOLERANCE, abs_tol=1e-4)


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
    initial_model: Path | None = None  # for the record
    resegmenters: tuple[Resegmenter | None, Resegmenter | None] = None, None  # for BPE-dropout
    inputs_known: bool = True  # that the weights came from these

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
            self._announce(earlier.progress)
        state = team.from_leader(earlier or State(self.progress))
        self.progress, trainer.forgotten = state.progress, state.forgotten
        team.copy_from_leader([trainer.parameters.values, *trainer.optimizer.moments])
        if not self.progress.history:
            self.progress.history.append({"epoch": 0, **self._score_dev()})
            if self.leads:
                self.files.clear()
            self._checkpoint()
        if self.leads:
            self.files.save_setting_and_code(self.setting)

    def _resume(self, overwrite: bool) -> State | None:
        """Load this run's last weights, if any. Another run is an error, unless `overwrite`."""
        files, identity, values = self.files, self.progress.identity, self.trainer.parameters.values
        initial = values.copy() if overwrite else None
        persistent = [(s, s.get()) for s in persistent_layout(self.trainer.model).values()]
        try:
            if files.checkpoint.exists():
                state = files.resumable(identity, self.setting.network)
                return self._from_checkpoint(state) if state else None
            history = files.finished(identity, self.setting)
            return self._from_finished_weights(history) if history else None
        except UserError as error:
            if not overwrite and isinstance(error, Misfit):
                raise files.other_code() from None
            if not overwrite:
                raise
        values[...] = initial
        for stored, array in persistent:
            stored.set(array)
        for moment in self.trainer.optimizer.moments:
            moment[...] = 0
        return None

    def _from_checkpoint(self, state: State) -> State:
        self.files.restore(self.trainer.state())
        self._require_same_code(self.files.checkpoint)
        if not _close(self._probe(), state.progress.probe):
            raise self.files.other_code()
        return state

    def _from_finished_weights(self, history: History) -> State:
        trainer, first, last = self.trainer, history.epochs[0], history.epochs[-1]
        done = len(history.epochs) - 1
        # A history of release 0.2.0 has no hashes, so its figures must tell the run.
        unhashed = history.inputs is None
        if unhashed and last.get("sentences") != len(self.train):
            raise self.files.refusal("holds a different run (its training data differs)")
        same_start = all(isinstance(p, Weight) for p in trainer.model.params())  # as in 0.2.0
        if unhashed and same_start and not self._scores_as(first):
            raise self.files.refusal("holds a different run (its first development loss differs)")
        read_arrays(self.files.model(done), layout_of(trainer.model))
        self._require_same_code(self.files.model(done))
        if not self._scores_as(last):
            raise self.files.refusal("holds a different run (its last development loss differs)")
        if unhashed:
            note(f"{self.files.history} has no hash of the training text; its length fits")
            self.inputs_known = done < self.epochs  # further epochs do read this text
        if trainer.optimizer.moments and done < self.epochs:
            self.log.say(
                f"# With no checkpoint, {trainer.options.optimizer}'s moments start afresh"
            )
        updates = done * len(epoch_batches(self.train, trainer.options, 0))
        progress = Progress(self.progress.identity, history.epochs, updates=updates)
        return State(progress, forgotten=updates)

    def _scores_as(self, epoch: dict[str, float]) -> bool:
        if not self.dev or "dev_loss" not in epoch:
            return not self.dev and "dev_loss" not in epoch
        tally = self.trainer.score(self.dev, Team())
        return _close(tally.loss / tally.tokens, epoch["dev_loss"])

    def _require_same_code(self, weights: Path) -> None:
        """To carry on, the code must also train alike: with the same dropout, for example."""
        record = read_code_record(weights)
        edited = record and record.network_sha256 != self.setting.network.sha256
        trains_otherwise = record and edited and signatures.differ(record.training, self._signature)
        if trains_otherwise or is_other_code(self.trainer.model, self.setting, record):
            raise self.files.other_code()

    @cached_property
    def _signature(self) -> list[float] | None:
        return signatures.signature(self.setting)

    @cached_property
    def _is_thesis(self) -> bool:
        return signatures.is_thesis(self.setting)

    def _code_record(self) -> CodeRecord:
        record = code_record(self.trainer.model, self.setting)
        record.training = self._signature
        return record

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
        self.saved_at, self.stopwatch = time.monotonic(), Stopwatch()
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
        # Its file may since have been lost or damaged. A whole one keeps its bytes, and its hash.
        layout = layout_of(self.trainer.model)
        if finished_before and self.leads and not self.files.holds(self.epochs, layout):
            self._save_model(self.epochs)
        self._save_history(has_trained=progress.updates > self.log.first)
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
            if pace := self.stopwatch.pace(token_count(batch)):
                whole = (self.epochs - progress.epochs_done) * token_count(*batches)
                self.log.estimate(pace * (whole - token_count(*batches[: progress.batch])))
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
        self.trainer.share_persistent_values()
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
            state = State(self.progress, self.epochs, self.trainer.forgotten)
            self.files.save(state, self.trainer.state(), self._code_record())
        self.saved_at = time.monotonic()

    def _save_model(self, epoch: int) -> None:
        if self.leads:
            self._probe()
            layout = layout_of(self.trainer.model)
            write_arrays(self.files.model(epoch), layout, code=self._code_record())

    def _save_history(self, has_trained: bool = True) -> None:
        if self.leads:
            network, identity, parent = (
                self.setting.network,
                self.progress.identity,
                self.initial_model,
            )
            earlier = self.files.earlier_history()
            is_kept_copy = guard.same_file(network.path, code_beside(self.files.checkpoint))
            record = {
                "format_version": FORMAT_VERSION,
                "settings": settings_in(identity) | {"epoch": self.epochs},
                "network": {
                    "file": (is_kept_copy and earlier.network.get("file")) or network.path.name,
                    "sha256": network.sha256,
                    "is_thesis": self._is_thesis,
                },
                "initial_model": parent
                and {"file": str(parent), "sha256": identity["initial_model_sha256"]},
                "inputs": hashes_in(identity) if self.inputs_known else None,
                "device": "cpu" if self.trainer.model.xp is np else "gpu",
                "threads": thread_count() * self.trainer.team.size,
                "epochs": self.progress.history,
            }
            if earlier.device and not has_trained:
                record |= {"device": earlier.device, "threads": earlier.threads}
            write_json(self.files.history, record)
