"""JSON from a run's files, checked so that damage is named and not crashed on."""

from pathlib import Path
from typing import Any

import msgspec

from unkmt.errors import UserError


def checked[Shape](value: Any, shape: type[Shape], where: str | Path) -> Shape:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UserError(f"{where}: {error}") from None
