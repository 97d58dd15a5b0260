"""The only code that writes or deletes a user's files: past the guard, and never half done."""

import hashlib
import json
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.system.guard import Kind, kinds


def open_input(path: str | Path) -> BufferedReader:
    guard.reads(Path(path).absolute() if str(path) == "-" else path)
    return Path(path).open("rb")


@contextmanager
def atomic_write(path: str | Path, kind: Kind | None = None) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only once it is complete."""
    guard.check(path, kind)
    if stream := _stream(Path(path)):
        with stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    if guard.is_input(partial):
        guard.check(partial)
    try:
        partial.unlink(missing_ok=True)  # left by a crash, perhaps with another mode
        with partial.open("xb") as file:
            _copy_permissions(target, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
        guard.check(path, kind)  # the content may have come from inputs opened since
        partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _stream(path: Path) -> BinaryIO | None:
    """What is written to and not replaced: a device, a pipe, or a file that the shell opened."""
    named = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}.get(str(path), str(path))
    if path.exists() and (descriptor := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", named)):
        return os.fdopen(os.dup(int(descriptor[1])), "wb")
    return path.open("wb") if path.exists() and not path.is_file() else None


def _copy_permissions(source: Path, descriptor: int) -> None:
    with suppress(OSError):  # a new file, or a file system without modes
        old = source.stat()
        for owner in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):  # few users may give a file away
                os.fchown(descriptor, *owner)
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def open_log(path: Path) -> BinaryIO:
    guard.check(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("ab")


def remove(path: Path, kind: Kind | None = None) -> None:
    """Delete it, if it exists and a file of this kind could replace it."""
    guard.check(path, kind)
    path.unlink(missing_ok=True)


def link(path: Path, target: str) -> None:
    """A symbolic link, unless something is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.symlink_to(target)


def copy_file(source: Path, target: Path, kind: Kind | None = None) -> None:
    with open_input(source) as original, atomic_write(target, kind) as copy:
        shutil.copyfileobj(original, copy)


def write_json(path: str | Path, value: Any) -> None:
    with atomic_write(path, kinds.of_json(value)) as file:
        file.write(json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n")


def read_json(path: str | Path, shape: Any = Any) -> Any:
    """All of the file, which must have at least what the type `shape` has."""
    try:
        with open_input(path) as file:
            value = json.load(file)
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        newer = "; a newer unkmt may read it" * ("format_version" in str(error))
        raise UserError(f"{path}: {error}{newer}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid JSON ({error})") from None
    return value


def sha256(path: str | Path) -> str:
    with open_input(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def exclusive(lock_file: Path, what: str | Path) -> Iterator[None]:
    """Refuse a second process on `what`. The system frees the lock however its holder dies."""
    import filelock  # slow to import, and most commands take no lock

    guard.check(lock_file)  # locking empties it
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock_file).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{what} is in use by another process") from None
    with held:
        yield
