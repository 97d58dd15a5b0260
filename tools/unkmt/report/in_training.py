"""Runs that have begun to train and have no result yet."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from unkmt.report.checked import checked
from unkmt.system.files import read_json

HISTORY = "model.history.json"
# The history appears only after the first epoch.
_BEGUN = HISTORY, "model.setting", "model.checkpoint", ".model.lock"


class Epoch(msgspec.Struct):
    epoch: int
    dev_sentence_loss: float | None = None
    train_loss: float | None = None


class _Settings(msgspec.Struct):
    epoch: int | None = None


class _History(msgspec.Struct):
    epochs: list[Epoch]
    settings: _Settings = msgspec.field(default_factory=_Settings)


@dataclass(frozen=True)
class Training:
    label: str
    epochs: list[Epoch]  # the finished ones, from 1
    planned: int | None = None

    @property
    def progress(self) -> str:
        if not self.epochs:
            return f"{self.label} is in its first epoch, so it has no curve yet."
        planned = f" of {self.planned}" if self.planned else ""
        return f"{self.label} has finished epoch {self.epochs[-1].epoch}{planned}."


def find_training(folders: Iterable[Path]) -> list[Training]:
    """In or below the folders. A linked model is another run's, and is shown as that one."""
    runs = {
        model.parent.resolve(): model.parent
        for folder in folders
        for model in sorted(folder.rglob("model"))
        if not (model.is_symlink() or model.with_name("result.json").exists())
        and any((model / name).exists() for name in _BEGUN)
    }
    return list(map(_read, runs.values()))


def _read(folder: Path) -> Training:
    label, path = str(folder) if folder.name else folder.resolve().name, folder / "model" / HISTORY
    if not path.exists():
        return Training(label, [])
    history = checked(read_json(path), _History, path)
    return Training(label, [e for e in history.epochs if e.epoch > 0], history.settings.epoch)
