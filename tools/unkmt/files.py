"""Writing that a crash cannot leave half done, locks, and hashes."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from unkmt.errors import UserError


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only once it is complete."""
    if Path(path).exists() and not Path(path).is_file():  # /dev/stdout, a pipe: not replaceable
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def require_safe_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse to write text over an input, another output, or a model."""
    taken = {Path(path).resolve(): "an input" for path in inputs if path}
    for output in (output for output in outputs if output and output != "-"):
        path = Path(output)
        if str(output).endswith("/") or path.is_dir():
            raise UserError(f"{output} is a folder; name a file")
        if path.exists() and not path.is_file():  # a device or a pipe
            continue
        if path.exists() and re.fullmatch(r"\.(setting|checkpoint|epoch\d+)", path.suffix):
            taken[path.resolve()] = "part of a model"
        if path.resolve() in taken:
            raise UserError(f"{output} is {taken[path.resolve()]}; write to another file")
        taken[path.resolve()] = "named as two outputs"


def write_json(path: str | Path, value: Any) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n")


def read_json(path: str | Path) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid JSON ({error})") from None


def sha256(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def exclusive(lock_file: Path, what: str | Path) -> Iterator[None]:
    """Refuse a second process on `what`. The system frees the lock however its holder dies."""
    import filelock  # slow to import, and most commands take no lock

    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock_file).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{what} is in use by another process") from None
    with held:
        yield
