"""The one reader and writer of text, so that no command can shift a line against another."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.system.files import atomic_write

MAX_TOKENS = 1000
MAX_SENTENCE_CHARACTERS = 20 * MAX_TOKENS
MAX_LINE_CHARACTERS = 1_000_000  # leaves room for a parse in XML

# Decoding runs a block ahead of the lines. A mark in place of bad bytes tells which line had them.
_UNDECODABLE = "\ud800"
codecs.register_error("unkmt.mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))
_SURROGATE = re.compile("[\ud800-\udfff]")
# Without a byte-order mark, English in UTF-16 is valid UTF-8 with NUL as every other character.
_UTF16_AS_UTF8 = re.compile("\0?(?:[^\0]\0){4,}+[^\0]?")
_ZIP_SIGNATURE = "PK\3\4"
_NOT_TEXT = {
    suffix: f"not text but {remedy}"
    for suffixes, remedy in {
        ".xlsx .xlsm .xls .ods .numbers": 'a spreadsheet; save the sheet as "CSV UTF-8"',
        ".docx .doc .odt .pdf": "a document; save it as plain text in UTF-8",
        ".zip": 'a zip archive or an Office file; unpack it, or save it as text or "CSV UTF-8"',
        ".bz2 .xz .zst .7z .tar .tgz": "an archive; unpack it first",
    }.items()
    for suffix in suffixes.split()
}


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


class LineError(UserError):
    """Its arguments are the file, the line's number and the cause."""

    def __str__(self) -> str:
        path, number, cause = self.args
        return f"{display_name(path)}, line {number}: {cause}"


def line_error(path: str | Path, number: int, cause: str) -> UserError:
    return LineError(path, number, cause)


def read_lines(
    path: str | Path, encoding: str = "utf-8", max_characters: int = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """Yield each line, without its ending, as soon as it arrives. `-` is standard input."""
    undecodable = (
        f"not {encoding} text; give its encoding with --encoding "
        '(utf-16 for what Notepad and Excel call "Unicode", cp932 for Japanese Windows\'s '
        "Shift JIS, cp1252 for Western Windows's ANSI, or euc-jp, utf-16-le, utf-8)"
    )
    if remedy := _NOT_TEXT.get(Path(path).suffix.lower()):
        undecodable = remedy
    with open_bytes(path) as binary:
        text = io.TextIOWrapper(binary, encoding, errors="unkmt.mark", newline="\n")
        number = 1
        try:
            while raw := text.readline(max_characters + len("\ufeff\r\n")):
                line = raw.removeprefix("\ufeff") if number == 1 else raw
                # Before stripping a run of CRs, which could hide that the line was cut short.
                length = len(line.removesuffix("\n").removesuffix("\r"))
                line = line.rstrip("\r\n")
                if number == 1 and line.startswith(_ZIP_SIGNATURE):
                    raise line_error(path, 1, remedy or _NOT_TEXT[".zip"])
                if _SURROGATE.search(line) or ("\0" in line and _UTF16_AS_UTF8.fullmatch(line)):
                    raise line_error(path, number, undecodable)
                if number == 1 and "\r" in line and not raw.endswith("\n"):
                    raise line_error(path, 1, "lines end in CR alone; save it with LF or CRLF")
                if length > max_characters:
                    too_long = f"over {max_characters} characters; put one sentence on each line"
                    raise line_error(path, number, too_long)
                yield line
                number += 1
        except UnicodeError:
            raise line_error(path, number, undecodable) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise line_error(path, number, f"damaged gzip file ({error})") from None
        finally:
            if not binary.closed:
                text.detach()  # or it would close standard input


def open_bytes(path: str | Path, unpack: bool = True) -> AbstractContextManager[Any]:
    guard.reads(path)
    if str(path) == "-":
        if sys.stdin is None:
            raise UserError("standard input is closed")
        return nullcontext(sys.stdin.buffer)
    return gzip.open(path) if unpack and _is_gzip(path) else Path(path).open("rb")


def _is_gzip(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".gz"


def split_tokens(line: str) -> list[str]:
    """Split at ASCII spaces and tabs only: to MeCab and the thesis, U+3000 is a token."""
    return [token for token in line.replace("\t", " ").split(" ") if token]


def require_within_limit(tokens: list[str], path: str | Path, number: int) -> list[str]:
    if len(tokens) > MAX_TOKENS:
        cause = f"{len(tokens)} tokens, and the limit is {MAX_TOKENS}; split or remove the line"
        raise line_error(path, number, cause)
    return tokens


def require_short(sentence: str, path: str | Path, number: int) -> str:
    if len(sentence) > MAX_SENTENCE_CHARACTERS:
        raise line_error(path, number, f"over {MAX_SENTENCE_CHARACTERS} characters")
    return sentence


def read_sentences(path: str | Path, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield the tokens of each line of segmented text."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        yield require_within_limit(split_tokens(line), path, number)


def require_same_length(path_a: str | Path, count_a: int, path_b: str | Path, count_b: int) -> None:
    if count_a != count_b:
        raise UserError(
            f"{display_name(path_a)} has {count_a} lines but {display_name(path_b)} has {count_b}; "
            "they must match line for line"
        )


def write_lines(path: str | Path, lines: Iterable[str]) -> None:
    """Write UTF-8 whatever the locale: a file all at once, standard output (`-`) line by line."""
    # surrogateescape lets through a file name that the locale could not decode
    encoded = (f"{line}\n".encode(errors="surrogateescape") for line in lines)
    if str(path) == "-":
        sys.stdout.flush()
        for line in encoded:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
        return
    with atomic_write(path) as file:
        if _is_gzip(path):
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed:
                compressed.writelines(encoded)
        else:
            file.writelines(encoded)
