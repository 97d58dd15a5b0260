"""JSON from a run's files, checked so that damage is named and not crashed on."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from unkmt.errors import UserError

Shape = TypeVar("Shape")


def checked(value: Any, shape: type[Shape], where: str | Path) -> Shape:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UserError(f"{where}: {error}") from None
