"""`unkmt draw-tree`: one line of an attention file as an SVG."""

import argparse
from pathlib import Path

from unkmt.errors import UserError
from unkmt.evaluation.attention import read_records
from unkmt.evaluation.tree_picture import draw_tree
from unkmt.text.lines import display_name, write_lines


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
    for _, record, where in read_records(args.attention, [args.line - 1]):
        write_lines(args.output, [draw_tree(record, where)])
        return
    name = display_name(args.attention)
    raise UserError(f"--line {args.line}: {name} has no such line; they are numbered from 1")
