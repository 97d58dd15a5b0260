"""`unkmt draw-tree`: one line of an attention file as an SVG."""

import argparse
import json
from pathlib import Path

from unkmt.errors import UserError
from unkmt.evaluation.tree_picture import draw_tree
from unkmt.text.lines import display_name, line_error, read_lines, write_lines

# A record holds a weight for every output token and node, far more than a line of text.
MAX_RECORD_CHARACTERS = 100_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "attention", type=Path, metavar="ATTENTION_JSONL", help="written while translating"
    )
    parser.add_argument(
        "--line", type=int, default=1, metavar="N", help="the sentence, from 1 (default: 1)"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE.svg", help="where to draw it"
    )


def run(args: argparse.Namespace) -> None:
    line = _find_line(args.attention, args.line)
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise line_error(args.attention, args.line, f"not valid JSON ({error})") from None
    where = f"{display_name(args.attention)}, line {args.line}"
    write_lines(args.output, [draw_tree(record, where)])


def _find_line(path: Path, wanted: int) -> str:
    count = 0
    for count, line in enumerate(read_lines(path, max_characters=MAX_RECORD_CHARACTERS), 1):
        if count == wanted:
            return line
    raise UserError(f"--line {wanted}: {display_name(path)} has {count} lines, numbered from 1")
