"""Pictures of what a run attended to in chosen test sentences."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from unkmt.errors import UserError
from unkmt.experiments.documents import require_fields
from unkmt.experiments.finished_runs import Run
from unkmt.report import drawing, figures
from unkmt.report.tree_picture import draw_tree
from unkmt.text.lines import display_name, read_lines

ATTENTION = "test.attention.jsonl"
# A record holds a weight for every output token and source item, far more than a line of text.
MAX_RECORD_CHARACTERS = 100_000_000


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
        require_fields(record, {"source": list, "output": list, "attention": dict}, where)
        if record["attention"].get("words"):
            yield index, drawing.svg(heat_map(record, where))
        if "tree" in record and record["attention"]:
            yield index, draw_tree(record, where)


def heat_map(record: dict[str, Any], where: str) -> Figure:
    source, output = ([drawing.printable(str(t)) for t in record[s]] for s in ("source", "output"))
    try:
        weights = np.array(record["attention"]["words"], dtype=float)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if not source or weights.shape != (len(output), len(source)):
        raise UserError(f'{where}: "words" needs {len(output)} rows of {len(source)} weights')
    with drawing.style():
        return figures.heat_map(source, output, weights)
