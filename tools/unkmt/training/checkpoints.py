"""The files of one training run, and whether a command may carry on with them."""

import json
import math
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from LSTMEncDecAttn import Config
from unkmt.errors import UserError
from unkmt.model.files import (
    FORMAT_VERSION,
    TRAINING,
    read_arrays,
    reading,
    require_known_version,
    write_arrays,
)
from unkmt.model.layout import Layout
from unkmt.system import guard
from unkmt.system.files import exclusive, remove
from unkmt.system.guard import Kind, folders, kinds
from unkmt.training.options import TrainingOptions

STATE = f"{TRAINING}state.json"


@dataclass
class Tally:
    """Sums over some batches."""

    loss: float = 0.0
    tokens: int = 0
    right: int = 0
    sentences: int = 0
    seconds: float = 0.0


@dataclass
class Progress:
    """With the weights and the optimiser's moments, all that a run needs to carry on.

    Batch order and random numbers follow from the seed, the epoch and `updates`.
    """

    identity: dict[str, Any]  # options, network, and hashes of vocabularies and data
    history: list[dict[str, float]] = field(default_factory=list)  # [e]: after e epochs
    batch: int = 0  # batches done in the current epoch
    updates: int = 0
    tally: Tally = field(default_factory=Tally)  # of the current epoch
    gradient_norm: float = 0.0  # of the last batch
    probe: float = 0.0  # a loss under these weights: tells if the network's code has changed

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Progress":
        progress = cls(**saved)
        # An option that came after this run began was at its default.
        progress.identity = asdict(Config()) | asdict(TrainingOptions()) | saved["identity"]
        progress.tally = Tally(**saved["tally"])
        numbers = [progress.gradient_norm, progress.probe, *vars(progress.tally).values()]
        numbers += [value for epoch in progress.history for value in epoch.values()]
        counts = progress.batch, progress.updates, progress.epochs_done
        valid = all(type(n) is int and 0 <= n <= progress.updates < 2**63 for n in counts)
        tallied = min(progress.tally.tokens, progress.tally.seconds) > 0 or not progress.batch
        if not (valid and tallied and all(0 <= number < math.inf for number in numbers)):
            raise ValueError("its counts are impossible")
        return progress

    @property
    def epochs_done(self) -> int:
        return len(self.history) - 1


class RunFiles:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.setting = Path(f"{prefix}.setting")
        self.checkpoint = Path(f"{prefix}.checkpoint")
        self.history = Path(f"{prefix}.history.json")

    def model(self, epoch: int) -> Path:
        return Path(f"{self.prefix}.epoch{epoch}")

    def models(self) -> list[Path]:
        name = re.compile(re.escape(self.prefix.name) + r"\.epoch\d+")
        return sorted(path for path in self.prefix.parent.iterdir() if name.fullmatch(path.name))

    @contextmanager
    def locked(self) -> Iterator[None]:
        with exclusive(self.prefix.with_name(f".{self.prefix.name}.lock"), self.prefix):
            yield

    def refusal(self, cause: str) -> UserError:
        return UserError(f"{self.prefix} {cause}; choose another output, or add --overwrite")

    def _existing(self) -> dict[Path, Kind]:
        # The checkpoint is deleted last: while it stands, what is left is known to be of its run.
        parts = dict.fromkeys(self.models(), Kind.WEIGHTS)
        parts |= {self.history: Kind.HISTORY, self.setting: Kind.SETTING}
        parts |= {self.checkpoint: Kind.WEIGHTS}
        return {path: kind for path, kind in parts.items() if os.path.lexists(path)}

    def plan(self, given_setting: Path | None) -> None:
        """Refuse a prefix whose files are inputs or not a run's, even under --overwrite."""
        parts = self._existing()
        if guard.same_file(given_setting, self.setting):  # it is then kept as it is
            del parts[self.setting]
        for path in parts:
            if guard.is_input(path):
                raise UserError(f"{path} is an input, which training would delete; change -O")
        if parts and all(map(kinds.is_foreign, parts)) and not folders.in_own_stage(self.setting):
            raise UserError(
                f"{min(parts)} would be overwritten, and is no part of a model; "
                "choose another output, or move it away (--overwrite deletes only models)"
            )
        for path in parts.keys() - set(self.models()):  # earlier epochs are not written again
            guard.check(path, parts[path])
        guard.updates(*parts)

    def clear(self) -> None:
        parts = self._existing()
        if guard.is_input(self.setting):
            del parts[self.setting]
        for step in guard.check, remove:  # all or none
            for path, kind in parts.items():
                step(path, kind)

    def resumable(self, identity: dict[str, Any]) -> Progress | None:
        """The progress of this very run, or None if nothing of value is in the way."""
        if not self.checkpoint.exists():
            if self.models() or self.setting.exists():
                raise self.refusal("holds a model or setting, with no checkpoint to resume from")
            return None
        try:
            with reading(self.checkpoint, "a checkpoint") as file, zipfile.ZipFile(file) as archive:
                state = json.loads(archive.read(STATE))
                require_known_version(self.checkpoint, state)
                progress = Progress.from_json(state["progress"])
        except UserError as error:
            raise UserError(f"{error}; choose another output, or add --overwrite") from None
        if progress.updates == 0 and not self.models():
            return None
        for name in identity | progress.identity:
            if identity.get(name) != (before := progress.identity.get(name)):
                change = "differs" if name.endswith("sha256") else f"was {before}"
                what = name.removesuffix("_sha256").replace("_", " ")
                raise self.refusal(f"holds a different run (its {what} {change})")
        return progress

    def save(self, progress: Progress, layout: Layout) -> None:
        state = {"format_version": FORMAT_VERSION, "progress": asdict(progress)}
        write_arrays(self.checkpoint, layout, {STATE: json.dumps(state).encode()})

    def restore(self, layout: Layout) -> None:
        read_arrays(self.checkpoint, layout, wanted=lambda name: True)
