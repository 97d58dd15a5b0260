"""Telling unkmt's own files by their content, so that renaming or linking one hides nothing."""

import json
import re
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

MAX_JSON_BYTES = 1 << 27


class Kind(Enum):
    """A file that only another of its kind may replace. The value ends "FILE is ..."."""

    WEIGHTS = "part of a model (weights or a checkpoint)"
    SETTING = "part of a model (its setting)"
    HISTORY = "part of a model (its training history)"
    NETWORK = "part of a model (the copy of its network's code)"
    MANIFEST = "part of a model (its translator.json)"
    SEGMENTER = "part of a model (a segmenter)"
    RESULT = "the result of a run"
    STAGE = "the record of a recipe's stage"
    CORPUS_RECORD = "the description of a split corpus"
    # These are plain text, and known by their place.
    SPLIT = "part of a split corpus"
    PREPARED = "part of a run, which only its recipe may replace"
    DECODED = "the test output of a run"
    RECORDED = "the test output of a recorded run"


_JSON_KEYS = {
    Kind.SETTING: {"network", "source_vocabulary"},
    Kind.MANIFEST: {"weights", "setting_sha256"},
    Kind.RESULT: {"format_version", "name", "scale"},
    Kind.HISTORY: {"format_version", "epochs"},
    Kind.STAGE: {"command", "inputs", "outputs"},
    Kind.CORPUS_RECORD: {"split_sha256"},
}
_NPZ = re.compile(rb"PK\x03\x04.{26}[ -~]+\.npy", re.S)
_PICKLED_SETTING = re.compile(rb"[(\x80].{0,60}__main__.{1,8}EncoderDecoderAttention", re.S)
_OUR_JSON = b'{\n "format_version"'


def of_json(value: Any) -> Kind | None:
    if not isinstance(value, dict):
        return None
    if value.get("format") == "unkmt segmenter":
        return Kind.SEGMENTER
    return next((kind for kind, keys in _JSON_KEYS.items() if keys <= value.keys()), None)


def by_content(path: Path) -> Kind | None:
    head = _head(path)
    if _NPZ.match(head):
        return Kind.WEIGHTS
    if _PICKLED_SETTING.match(head):
        return Kind.SETTING
    if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{" and path.stat().st_size <= MAX_JSON_BYTES:
        with suppress(ValueError, RecursionError):
            return of_json(json.loads(path.read_bytes()))
    return None


def by_name(path: Path) -> Kind | None:
    """For a part of a model that is damaged, or that the shell's `>` has just emptied."""
    if path.suffix in (".setting", ".checkpoint"):
        return Kind.SETTING if path.suffix == ".setting" else Kind.WEIGHTS
    return beside_a_setting(path)


def beside_a_setting(path: Path) -> Kind | None:
    """What a model in the same folder would take a file of this name for."""
    if path.name == "translator.json" and any(path.parent.glob("*.setting")):
        return Kind.MANIFEST
    part = re.fullmatch(r"(.+)\.(epoch\d+|history\.json|network\.py)", path.name)
    if part and path.with_name(f"{part[1]}.setting").exists():
        return {"history.json": Kind.HISTORY, "network.py": Kind.NETWORK}.get(part[2], Kind.WEIGHTS)
    return None


def is_foreign(path: Path) -> bool:
    """Whether it holds something that unkmt did not write, whole or cut short."""
    head = _head(path)
    return not (_OUR_JSON.startswith(head[: len(_OUR_JSON)]) or by_content(path))


def _head(path: Path) -> bytes:
    if path.is_file():  # reading a pipe would wait, or use it up
        with suppress(OSError), path.open("rb") as file:
            return file.read(512)
    return b""
