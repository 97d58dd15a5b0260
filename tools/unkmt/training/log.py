"""What training prints. Scripts read these lines, so they keep mlpnlp-nmt's form."""

import errno
import math
import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

from unkmt.errors import drop_output
from unkmt.training.checkpoints import Progress

BATCHES_PER_LINE = 100
HOPELESS_LOSS = 50  # per token: far beyond guessing among any vocabulary
WARM_UP_SECONDS, TIMED_SECONDS = 2, 5  # the first updates also compile kernels


class Stopwatch:
    """Times the first updates after the warm-up."""

    def __init__(self) -> None:
        self.since, self.warm, self.done, self.tokens = time.monotonic(), False, False, 0

    def pace(self, tokens: int) -> float | None:
        """Call after each update. Gives the seconds per token once, when they are known."""
        now = time.monotonic()
        self.tokens += tokens
        if not self.warm and now - self.since >= WARM_UP_SECONDS:
            self.since, self.warm, self.tokens = now, True, 0
        elif self.warm and not self.done and now - self.since >= TIMED_SECONDS:
            self.done = True
            return (now - self.since) / self.tokens
        return None


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _loss(loss: float) -> str:
    return f"LL: {loss:9.6f} PPL: {math.exp(loss) if loss < HOPELESS_LOSS else math.inf:10.4f}"


class Log:
    """`verbose` is -V, or negative for silence."""

    def __init__(self, verbose: int, accuracy: bool, clipping: float) -> None:
        self.verbose, self.accuracy, self.clipping = verbose, accuracy, clipping
        self.bar: tqdm | None = None

    def say(self, line: str) -> None:
        if self.verbose < 0:
            return
        try:
            tqdm.write(line)
            sys.stdout.flush()
        except OSError as error:
            if error.errno != errno.EIO:  # a closed terminal, whose SIGHUP may be yet to come
                raise
            drop_output()
            self.silence()

    def begin(self, done: int, total: int) -> None:
        self.first, self.total, self.started = done, total, time.monotonic()
        if self.verbose >= 1 and sys.stderr.isatty():
            self.bar = tqdm(total=total, initial=done, unit="batch", smoothing=0.01, leave=False)

    def estimate(self, seconds: float) -> None:
        if self.verbose >= 1:
            self.say(f"# Training will take about {_duration(seconds)}, as timed on this machine")

    def silence(self) -> None:
        self.verbose, self.bar = -1, None

    def end(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def development(self, epoch: int, scores: Mapping[str, float]) -> None:
        if "dev_loss" in scores:
            accuracy = f"acc: {100 * scores['dev_accuracy']:6.2f}"
            self.say(f"# Dev.Data | Epoch: {epoch:3d} | {_loss(scores['dev_loss'])} | {accuracy}")

    def _training(self, progress: Progress) -> str:
        tally = progress.tally
        fields = [
            f"Epoch: {progress.epochs_done + 1:3d}",
            _loss(tally.loss / tally.tokens),
            f"gN: {progress.gradient_norm:8.4f} {self.clipping:8.4f}",
            *[f"acc: {100 * tally.right / tally.tokens:6.2f}"] * self.accuracy,
            f"{tally.sentences / tally.seconds:.1f} sentences/s",
        ]
        return " | ".join(fields)

    def batch(self, progress: Progress, batches: int) -> None:
        if self.bar is not None:
            loss = _loss(progress.tally.loss / progress.tally.tokens)
            self.bar.set_description(f"epoch {progress.epochs_done + 1} {loss}", refresh=False)
            self.bar.update()
        plain = self.verbose == 1 or (self.verbose > 1 and self.bar is None)
        if plain and progress.batch % BATCHES_PER_LINE == 0:
            pace = (time.monotonic() - self.started) / (progress.updates - self.first)
            left = tqdm.format_interval(pace * (self.total - progress.updates))
            self.say(
                f"# Batch {progress.batch}/{batches} | {self._training(progress)} | {left} left"
            )

    def epoch(self, progress: Progress) -> None:
        self.say(f"# Train END {self._training(progress)}")
