"""The one judge of whether a file may be replaced or deleted.

`system.files` reports every read here and asks before every write, so a command is safe without
doing anything. It calls `plan` as well, to be refused before its work and not after it.
Outside a command, as when a program calls `write_lines`, only models and results are protected.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from unkmt.errors import UserError, reported
from unkmt.system.guard import folders, kinds
from unkmt.system.guard.kinds import Kind

__all__ = ["Kind", "check", "guarded", "is_input", "plan", "reads", "same_file", "updates"]

Named = str | Path | None  # as flags give them: None if not given, and `-` for a standard stream
File = Path | int  # or an open descriptor


@dataclass
class _Command:
    inputs: set[File] = field(default_factory=set)
    outputs: dict[Path, Kind | None] = field(default_factory=dict)
    updated: set[Path] = field(default_factory=set)  # outputs that it may read as well


_command: _Command | None = None


@contextmanager
def guarded() -> Iterator[None]:
    """Run a command line: remember its files, and report its errors in one line."""
    global _command
    outer, _command = _command, _Command()
    try:
        with reported():
            reads("-", sys.argv[0])
            _check_standard_output()
            yield
    finally:
        _command = outer


@contextmanager
def unwatched() -> Iterator[None]:
    """As outside a command, for one that has checked its folders and now only calls others."""
    global _command
    outer, _command = _command, None
    try:
        yield
    finally:
        _command = outer


def reads(*paths: Named) -> None:
    """Note inputs, and refuse one that this command is going to write."""
    if _command is None:
        return
    for path in filter(None, paths):
        file = _descriptor(sys.stdin) if str(path) == "-" else Path(path).absolute()
        if file is None or any(same_file(file, own) for own in _command.updated):
            continue
        _command.inputs.add(file)
        if same_file(file, _descriptor(sys.stdout)):
            name = "standard input" if str(path) == "-" else path
            raise UserError(f"{name} is an input, and standard output too; redirect it elsewhere")
        for output in _command.outputs:
            if same_file(file, output):
                raise _input_refusal(output)


def plan(*paths: Named, kind: Kind | None = None, inputs: Iterable[Named] = ()) -> None:
    """Refuse now what writing these would refuse later."""
    reads(*inputs)
    for name in paths:
        if name is None or str(name) == "-":
            continue
        check(name, kind)
        path = Path(name)
        if _command is None or (path.exists() and not path.is_file()):  # a device or a pipe
            continue
        if any(_resolved(path) == _resolved(o) or same_file(path, o) for o in _command.outputs):
            raise _refusal(name, "named as two outputs")
        folder = next(filter(Path.exists, _resolved(path).parents))
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise _refusal(name, f"below {folder}, which is not a folder that you can write to")
        _command.outputs[path] = kind


def updates(*paths: Path) -> None:
    """Let this command read these files and then replace them, as with its own checkpoint."""
    if _command:
        _command.updated |= set(paths)
        _command.inputs -= {f for f in _command.inputs if any(same_file(f, p) for p in paths)}


def check(name: str | Path, kind: Kind | None = None) -> None:
    """Refuse to put a file of this kind, or ordinary output, in the place of `name`."""
    path = Path(name)
    if str(name).endswith("/") or path.is_dir():
        raise UserError(f"{name or path} is a folder; name a file")
    if not path.is_file():
        if _command and not path.exists() and kinds.beside_a_setting(path) not in (None, kind):
            raise _refusal(name, "the name of a part of a model")
        return
    if is_input(path):
        raise _input_refusal(name)
    kind = kind or (_command.outputs.get(path) if _command else None)
    if protected := _protected(_resolved(path), kind):
        raise _refusal(name, protected.value)
    if not os.access(path, os.W_OK):
        raise _refusal(name, "write-protected")


def is_input(path: Path) -> bool:
    return _command is not None and any(same_file(path, file) for file in _command.inputs)


def same_file(a: File | None, b: File | None) -> bool:
    """One regular file, by whatever link or descriptor. A terminal may be both input and output."""
    if a is not None and b is not None:
        with suppress(OSError, ValueError):
            first, second = map(os.stat, (a, b))
            return stat.S_ISREG(first.st_mode) and os.path.samestat(first, second)
    return False


def _protected(path: Path, replacement: Kind | None) -> Kind | None:
    found = kinds.by_content(path) or kinds.by_name(path), _command and folders.by_place(path)
    return next((kind for kind in found if kind and kind is not replacement), None)


def _check_standard_output() -> None:
    """Catches `>> FILE`, where the system names the file. After `>`, it can only tell."""
    if (descriptor := _descriptor(sys.stdout)) is not None:
        path = _resolved(Path(f"/dev/fd/{descriptor}"))
        kind = _protected(path, None) if path.is_file() else None
        if kind and (path.stat().st_size or kind is not Kind.DECODED):  # a decoder's `> test.out`
            raise _refusal(f"standard output, {path},", kind.value)


def _descriptor(stream: IO[Any] | None) -> int | None:
    with suppress(OSError, ValueError, AttributeError):  # closed, or a stand-in without a file
        return stream.fileno() if stream else None
    return None


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links


def _input_refusal(name: str | Path) -> UserError:
    return UserError(f"{name} is an input, and this would overwrite it; use different files")


def _refusal(name: str | Path, what: str) -> UserError:
    return UserError(f"{name} is {what}; write to another file")
