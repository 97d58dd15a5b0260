"""Pictures of what a run attended to in chosen test sentences."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from unkmt.errors import UserError
from unkmt.evaluation import drawing, figures
from unkmt.evaluation.documents import require_fields
from unkmt.evaluation.runs import Run
from unkmt.evaluation.tree_picture import draw_tree
from unkmt.text.lines import read_lines

ATTENTION = "test.attention.jsonl"
# A record holds a weight for every output token and source item, far more than a line of text.
MAX_RECORD_CHARACTERS = 100_000_000


def attention_pictures(run: Run, lines: Collection[int]) -> Iterator[tuple[int, str]]:
    """Yield a line's index and an SVG. A recorded run has no weights, and so no pictures."""
    path = run.folder / ATTENTION
    if not path.exists():
        return
    for index, line in enumerate(read_lines(path, max_characters=MAX_RECORD_CHARACTERS)):
        if index not in lines:
            continue
        where = f"{path}, line {index + 1}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{where}: not valid JSON ({error})") from None
        require_fields(record, {"source": list, "output": list, "attention": dict}, where)
        if record["attention"].get("words"):
            yield index, _heat_map(record, where)
        if "tree" in record and record["attention"]:
            yield index, draw_tree(record, where)


def _heat_map(record: dict[str, Any], where: str) -> str:
    source, output = ([drawing.printable(str(t)) for t in record[s]] for s in ("source", "output"))
    try:
        weights = np.array(record["attention"]["words"], dtype=float)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if not source or weights.shape != (len(output), len(source)):
        raise UserError(f'{where}: "words" needs {len(output)} rows of {len(source)} weights')
    with drawing.style():
        return drawing.svg(figures.heat_map(source, output, weights))
