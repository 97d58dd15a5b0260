"""Options and kinds of value that several commands take."""

import argparse
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

LARGE = 10**9


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=text_encoding,
        default="utf-8",
        help="of the input text, such as cp932, euc-jp or utf-16; output is always UTF-8 "
        "(default: utf-8)",
    )


def text_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError, ValueError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a text encoding") from None
    return name


def add_network_option(parser: argparse.ArgumentParser) -> None:
    summary = "your copy of LSTMEncDecAttn.py, which is then run as code"
    parser.add_argument("--network", type=Path, metavar="FILE.py", help=summary)


def at_least(minimum: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from `minimum` up."""

    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, not {text}")
        return int(text)

    return integer


def within(low: float, high: float = LARGE, kind: type = int) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return kind(text)

    convert.__name__ = kind.__name__  # argparse names it in "invalid int value"
    return convert
