"""The files of one training run, and whether a command may carry on with them."""

import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from unkmt.errors import UserError
from unkmt.model.files import (
    FORMAT_VERSION,
    TRAINING,
    CodeRecord,
    Setting,
    code_beside,
    code_remedy,
    read_arrays,
    read_setting,
    reading,
    require_known_version,
    write_arrays,
    write_setting,
)
from unkmt.model.layout import Layout
from unkmt.model.networks import Network, load_network
from unkmt.system import guard
from unkmt.system.files import atomic_write, exclusive, remove
from unkmt.system.guard import Kind, folders, kinds
from unkmt.training.options import EPOCHS, TrainingOptions, as_flags

STATE = f"{TRAINING}state.json"

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]
Epoch = dict[str, Count | Amount]  # describes the model after that many epochs


@dataclass
class Tally:
    """Sums over some batches."""

    loss: Amount = 0.0
    tokens: Count = 0
    right: Count = 0
    sentences: Count = 0
    seconds: Amount = 0.0


@dataclass
class Progress:
    """With the weights and the optimiser's moments, all that a run needs to carry on.

    Batch order and random numbers follow from the seed, the epoch and `updates`.
    """

    identity: dict[str, Any]  # options, network, and hashes of vocabularies and data
    history: list[Epoch] = field(default_factory=list)
    batch: Count = 0  # batches done in the current epoch
    updates: Count = 0
    tally: Tally = field(default_factory=Tally)  # of the current epoch
    gradient_norm: Amount = 0.0  # of the last batch
    probe: Amount = 0.0  # a loss under these weights: tells if the network's code has changed

    @property
    def epochs_done(self) -> int:
        return len(self.history) - 1


class State(msgspec.Struct):
    """The JSON in a checkpoint."""

    progress: Progress
    epochs: Count | None = None  # that the command asked for
    forgotten: Count = 0  # updates from before the optimiser's moments began

    def checked(self) -> State:
        progress = self.progress
        counts = progress.batch, progress.epochs_done, self.forgotten
        tallied = min(progress.tally.tokens, progress.tally.seconds) > 0 or not progress.batch
        if not (tallied and all(0 <= count <= progress.updates for count in counts)):
            raise ValueError("its counts are impossible")
        return self


class History(msgspec.Struct):
    """What PREFIX.history.json says about which run it describes."""

    settings: dict[str, Any]
    epochs: list[Epoch]
    inputs: dict[str, Any] | None = None  # the hashes of `identity`; release 0.2.0 wrote none
    network: dict[str, Any] = {}
    device: str | None = None
    threads: int | None = None


def hashes_in(identity: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in identity.items() if name.endswith("_sha256")}


def settings_in(identity: Mapping[str, Any]) -> dict[str, Any]:
    return as_flags({k: v for k, v in identity.items() if not k.endswith("_sha256")})


def _defaults(network: Network) -> dict[str, Any]:
    """An option that came after a run began was at its default."""
    return network.defaults | asdict(TrainingOptions())


class RunFiles:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.setting = Path(f"{prefix}.setting")
        self.checkpoint = Path(f"{prefix}.checkpoint")
        self.history = Path(f"{prefix}.history.json")
        self.network = code_beside(self.setting)

    def model(self, epoch: int) -> Path:
        return Path(f"{self.prefix}.epoch{epoch}")

    def models(self) -> list[Path]:
        name = re.compile(re.escape(self.prefix.name) + r"\.epoch\d+")
        return sorted(path for path in self.prefix.parent.glob("*") if name.fullmatch(path.name))

    @contextmanager
    def locked(self) -> Iterator[None]:
        with exclusive(self.prefix.with_name(f".{self.prefix.name}.lock"), self.prefix):
            yield

    def refusal(self, cause: str) -> UserError:
        return UserError(f"{self.prefix} {cause}; choose another output, or add --overwrite")

    def other_code(self, cause: str = "was trained by other network code") -> UserError:
        return self.refusal(f"{cause} ({code_remedy(self.setting)})")

    def _existing(self) -> dict[Path, Kind]:
        # The checkpoint is deleted last: while it stands, what is left is known to be of its run.
        parts = dict.fromkeys(self.models(), Kind.WEIGHTS)
        parts |= {
            self.history: Kind.HISTORY,
            self.network: Kind.NETWORK,
            self.setting: Kind.SETTING,
        }
        parts |= {self.checkpoint: Kind.WEIGHTS}
        return {path: kind for path, kind in parts.items() if os.path.lexists(path)}

    def plan(self, given_setting: Path | None, network: Network) -> None:
        """Refuse a prefix whose files are inputs or not a run's, even under --overwrite."""
        parts = self._existing()
        if guard.same_file(given_setting, self.setting):  # it is then kept as it is
            del parts[self.setting]
        if guard.same_file(network.path, self.network):  # and so is the copy, if it is what runs
            guard.reads(self.network)
            del parts[self.network]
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
        for given in filter(guard.is_input, [self.setting, self.network]):
            del parts[given]
        for step in guard.check, remove:  # all or none
            for path, kind in parts.items():
                step(path, kind)

    def earlier_history(self) -> History:
        """An empty one, if it is missing or damaged."""
        with suppress(UserError, OSError), guard.unwatched():  # it is about to be replaced
            return self._history()
        return History({}, [])

    def trained_with(self, network: Network | None = None) -> dict[str, Any] | None:
        """The settings of the run that is here, named as the flags. None if nothing is at stake."""
        state = self._state() if self.checkpoint.exists() else None
        if not (self.models() or (state and state.progress.updates)):
            return None
        settings = as_flags(_defaults(network or load_network())) | {"epoch": EPOCHS}
        if state is None or (state.epochs is None and self.history.exists()):
            settings |= self._history().settings
        if state:
            settings |= settings_in(state.progress.identity)
            settings["epoch"] = state.epochs or settings["epoch"]
        return settings

    def resumable(self, identity: dict[str, Any], network: Network) -> State | None:
        """The checkpoint of this very run, or None if nothing of value is in the way."""
        state = self._state()
        if state.progress.updates == 0 and not self.models():
            return None
        self._require_same(identity, _defaults(network) | state.progress.identity)
        state.progress.identity = identity
        return state

    def finished(self, identity: dict[str, Any], setting: Setting) -> History | None:
        """With no checkpoint: this very run's history, up to its last kept weights.

        None if nothing of value is in the way.
        """
        if not (self.models() or self.setting.exists()):
            return None
        history = self._history()
        kept = [e for e in range(1, len(history.epochs)) if self.model(e).exists()]
        if not (kept and self.setting.exists()):
            raise self.refusal("holds a part of a model, with no checkpoint to resume from")
        before = as_flags(_defaults(setting.network)) | history.settings
        before.pop("epoch", None)
        self._require_same(settings_in(identity), before)
        if history.inputs is not None:
            self._require_same(hashes_in(identity), history.inputs)
        if read_setting(self.setting, setting.network) != setting:
            raise self.refusal("holds a different run (its vocabulary differs)")
        del history.epochs[kept[-1] + 1 :]
        return history

    def _require_same(self, now: Mapping[str, Any], before: Mapping[str, Any]) -> None:
        for name in {**now, **before}:
            if now.get(name) != before.get(name):
                change = "differs" if name.endswith("sha256") else f"was {before.get(name)}"
                what = name.removesuffix("_sha256").replace("_", " ")
                refusal = self.refusal if name in now else self.other_code
                raise refusal(f"holds a different run (its {what} {change})")

    @contextmanager
    def _reading(self, path: Path, what: str) -> Iterator[Any]:
        try:
            with reading(path, what) as file:
                yield file
        except UserError as error:
            raise UserError(f"{error}; choose another output, or add --overwrite") from None

    def _state(self) -> State:
        with (
            self._reading(self.checkpoint, "a checkpoint") as file,
            zipfile.ZipFile(file) as zipped,
        ):
            record = json.loads(zipped.read(STATE))
            require_known_version(self.checkpoint, record)
            return msgspec.convert(record, State).checked()

    def _history(self) -> History:
        if not self.history.exists():
            raise self.refusal("holds a model or setting, with no checkpoint or history")
        with self._reading(self.history, "a training history") as file:
            record = json.load(file)
            require_known_version(self.history, record)
            return msgspec.convert(record, History)

    def save(self, state: State, layout: Layout, code: CodeRecord) -> None:
        record = {"format_version": FORMAT_VERSION, **msgspec.to_builtins(state)}
        write_arrays(self.checkpoint, layout, {STATE: json.dumps(record).encode()}, code)

    def restore(self, layout: Layout) -> None:
        read_arrays(self.checkpoint, layout, wanted=lambda name: True)

    def save_setting_and_code(self, setting: Setting) -> None:
        """A setting that already says this keeps its bytes: translator.json holds their hash."""
        stored = None
        with suppress(UserError):
            stored = self.setting.exists() and read_setting(self.setting, setting.network)
        if stored != setting:
            write_setting(self.setting, setting)
        if not guard.same_file(setting.network.path, self.network):
            with atomic_write(self.network, Kind.NETWORK) as file:
                file.write(setting.network.source)

    def holds(self, epoch: int, layout: Layout) -> bool:
        """Whether that epoch's file is whole, and has these very weights."""
        with (
            suppress(UserError, FileNotFoundError),
            reading(self.model(epoch), "a model file") as file,
            np.load(file) as arrays,
        ):
            return all(np.array_equal(arrays[name], s.get()) for name, s in layout.items())
        return False
