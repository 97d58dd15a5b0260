"""Read a run's JSON files, so that a damaged one is named rather than crashed on."""

import math
from pathlib import Path
from typing import Any

from unkmt.errors import UserError
from unkmt.system.files import read_json

FORMAT_VERSION = 1
NUMBER = (int, float)
OPTIONAL_NUMBER = (int, float, type(None))

Fields = dict[str, type | tuple[type, ...]]


def require_fields(document: Any, fields: Fields, where: str | Path) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise UserError(f"{where}: expected a JSON object")
    for name, kind in fields.items():
        if not isinstance(document.get(name), kind):
            raise UserError(f'{where}: "{name}" is missing or of the wrong type')
    return document


def read_document(path: Path, fields: Fields) -> dict[str, Any]:
    return require_fields(read_json(path), fields, path)


def read_versioned(path: Path, fields: Fields) -> dict[str, Any]:
    document = read_document(path, {"format_version": int})
    if document["format_version"] != FORMAT_VERSION:
        raise UserError(
            f"{path}: format {document['format_version']}, "
            f"but this unkmt reads format {FORMAT_VERSION}"
        )
    return require_fields(document, fields, path)


def read_epochs(path: Path) -> list[dict[str, Any]]:
    """The learning curve in a training history or a recorded run."""
    fields: Fields = {
        "epoch": int,
        "dev_sentence_loss": OPTIONAL_NUMBER,
        "seconds": OPTIONAL_NUMBER,
    }
    epochs = read_versioned(path, {"epochs": list})["epochs"]
    for entry in epochs:
        loss = require_fields(entry, fields, path).get("dev_sentence_loss")
        if loss is not None and not math.isfinite(loss):
            raise UserError(f"{path}: the loss of epoch {entry['epoch']} is {loss}; train again")
    return epochs
