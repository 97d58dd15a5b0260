"""`unkmt report`: write one HTML page about some runs."""

import argparse
from pathlib import Path

from unkmt.cli.compare import add_comparison_arguments
from unkmt.errors import UserError
from unkmt.experiments.comparison import compare
from unkmt.experiments.finished_runs import load_runs
from unkmt.report.page import render_page, render_picture
from unkmt.system import guard
from unkmt.system.files import atomic_write
from unkmt.text.lines import write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_comparison_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="the HTML page")
    parser.add_argument(
        "--picture",
        metavar="FILE.png",
        type=Path,
        help="the first chart, for the largest scale among the runs",
    )


def run(args: argparse.Namespace) -> None:
    if not (args.output or args.picture):
        raise UserError("name what to write, with -o FILE or --picture FILE.png")
    if args.picture and Path(args.picture).suffix.lower() not in ("", ".png"):
        raise UserError(f"{args.picture}: the overview is drawn as a PNG; name it FILE.png")
    guard.plan(args.output, args.picture)
    groups = compare(load_runs(args.folders), with_audit=bool(args.output), baseline=args.baseline)
    if args.output:
        write_lines(args.output, [render_page(groups)])
    if args.picture:
        group = next((group for group in groups if group.of_patterns), groups[0])
        with atomic_write(args.picture) as file:
            file.write(render_picture(group))
