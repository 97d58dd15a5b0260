"""Pictures of what a run attended to in chosen test sentences."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from unkmt.errors import UserError
from unkmt.experiments.finished_runs import Run
from unkmt.report import drawing, figures
from unkmt.report.checked import checked
from unkmt.report.tree_picture import Record, draw_tree
from unkmt.text.lines import display_name, read_lines

ATTENTION = "test.attention.jsonl"
# A record holds a weight for every output token and source item, far more than a line of text.
MAX_RECORD_CHARACTERS = 100_000_000


class RareWord(msgspec.Struct):
    """An unknown or rare source word, and what the translation made of it."""

    source: str
    reason: str
    output: str
    origin: str


class _RareWords(msgspec.Struct):
    words: list[RareWord] = []


def read_records(path: Path, lines: Collection[int]) -> Iterator[tuple[int, Any, str]]:
    """The index, record and description of the chosen lines, counted from 0."""
    for index, line in enumerate(read_lines(path, max_characters=MAX_RECORD_CHARACTERS)):
        if index in lines:
            where = f"{display_name(path)}, line {index + 1}"
            try:
                yield index, json.loads(line), where
            except (ValueError, RecursionError) as error:
                raise UserError(f"{where}: not valid JSON ({error})") from None


def attention_pictures(run: Run, lines: Collection[int]) -> Iterator[tuple[int, str]]:
    """Yield a line's index and an SVG. A recorded run has no weights, and so no pictures."""
    path = run.folder / ATTENTION
    if not path.exists():
        return
    for index, record, where in read_records(path, lines):
        checked(record, Record, where)
        if record["attention"].get("words"):
            yield index, drawing.svg(heat_map(record, where))
        if "tree" in record and record["attention"]:
            yield index, draw_tree(record, where)


def rare_words(run: Run) -> Iterator[tuple[int, list[RareWord]]]:
    """Yield the index and the words of each line that has any."""
    if (path := run.folder / ATTENTION).exists():
        for index, record, where in read_records(path, range(len(run.sources))):
            if words := checked(record, _RareWords, where).words:
                yield index, words


def heat_map(record: dict[str, Any], where: str) -> Figure:
    source, output = ([drawing.printable(str(t)) for t in record[s]] for s in ("source", "output"))
    try:
        weights = np.array(record["attention"]["words"], dtype=float)
    except TypeError, ValueError:
        weights = np.empty(0)
    if not source or weights.shape != (len(output), len(source)):
        raise UserError(f'{where}: "words" needs {len(output)} rows of {len(source)} weights')
    with drawing.style():
        return figures.heat_map(source, output, weights)
