"""The cells of a table, whether tabs, commas or semicolons separate them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from unkmt.text.lines import line_error

MAX_COLUMNS = 100
TAB = "\t"
_SAMPLE = 200  # lines
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


class Row(NamedTuple):
    number: int  # of its first line
    cells: list[str]


def separator_of(lines: list[str]) -> str:
    """A tab if most lines have one; else the mark that stands in more lines, or more evenly."""
    sample = [line for line in lines[:_SAMPLE] if line.strip()]

    def merit(separator: str) -> tuple[int, int]:
        counts = Counter(line.count(separator) for line in sample if separator in line)
        return counts.total(), max(counts.values(), default=0)

    # A tie goes to the semicolon, since it is commas that sentences have.
    return TAB if 2 * merit(TAB)[0] > len(sample) else max((TAB, ";", ","), key=merit)


def read_rows(path: str | Path, lines: list[str], separator: str, skip: int = 0) -> list[Row]:
    """The rows that are not blank. Between tabs, quotation marks stay: they may be speech."""
    rows = []
    for number, cells in _cells(path, lines[skip:], separator, skip + 1):
        if len(cells) > MAX_COLUMNS:
            raise line_error(path, number, f"more than {MAX_COLUMNS} columns")
        if "".join(cells).replace('""', "").strip():
            rows.append(Row(number, [cell.strip(" ") for cell in cells]))
    return rows


def find_quoting(path: str | Path, rows: list[Row], columns: tuple[int, int]) -> str:
    """Tell a spreadsheet's quotation marks from those of speech."""
    sentences = [(row.number, row.cells[i]) for row in rows for i in columns if row.cells[i]]
    marked = [(number, cell) for number, cell in sentences if '"' in cell]
    if not marked or not all(_QUOTED.fullmatch(cell) for _, cell in marked):
        return "keep"
    if len(marked) == len(sentences) or any('"' in cell[1:-1] for _, cell in marked):
        return "remove"
    raise line_error(
        path,
        marked[0][0],
        f"are the quotation marks of {marked[0][1][:40]!r} a spreadsheet's? "
        "Give --quotes remove if so, and --quotes keep if not",
    )


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _cells(path: str | Path, lines: list[str], separator: str, first: int) -> Iterator[Row]:
    if separator == TAB:
        yield from (Row(number, line.split(TAB)) for number, line in enumerate(lines, first))
        return
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield Row(number, [cell.replace("\n", " ") for cell in cells])
            number = first + reader.line_num
    except csv.Error as error:
        remedy = 'put a cell that has quotation marks inside "...", and double its own'
        raise line_error(path, number, f"not valid CSV ({error}); {remedy}") from None
