"""`unkmt draw-tree`: one line of an attention file as a picture."""

import argparse
from pathlib import Path

from unkmt.errors import UserError
from unkmt.report.attention import read_records
from unkmt.report.drawing import picture_format, save
from unkmt.report.tree_picture import tree_figure
from unkmt.system import guard
from unkmt.text.lines import display_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "attention", type=Path, metavar="ATTENTION_JSONL", help="written while translating"
    )
    parser.add_argument(
        "--line", type=int, default=1, metavar="N", help="the sentence, from 1 (default: 1)"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help=".svg, .png or .pdf"
    )


def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, inputs=[args.attention])
    picture_format(args.output)  # refuses it before any work
    for _, record, where in read_records(args.attention, [args.line - 1]):
        save(tree_figure(record, where), args.output)
        return
    name = display_name(args.attention)
    raise UserError(f"--line {args.line}: {name} has no such line; they are numbered from 1")
