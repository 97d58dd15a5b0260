"""`unkmt report`: write one HTML page about some runs."""

import argparse
from pathlib import Path

from unkmt.cli.compare import add_comparison_arguments
from unkmt.errors import UserError, note
from unkmt.experiments.comparison import compare
from unkmt.experiments.finished_runs import load_runs
from unkmt.report import drawing, figures
from unkmt.report.in_training import find_training
from unkmt.report.page import render_page
from unkmt.system import guard
from unkmt.text.lines import write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_comparison_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="the HTML page")
    parser.add_argument(
        "--picture",
        metavar="FILE",
        type=Path,
        help="the first chart, for the largest scale among the runs: .svg, .png or .pdf",
    )


def run(args: argparse.Namespace) -> None:
    if not (args.output or args.picture):
        raise UserError("name what to write, with -o FILE or --picture FILE.png")
    if args.output and args.output.suffix[1:].lower() in drawing.FORMATS:
        raise UserError(f"-o writes an HTML page; for {args.output}, give --picture")
    if args.picture:
        drawing.picture_format(args.picture)  # refuses it before any work
    guard.plan(args.output, args.picture)
    training = find_training(args.paths)
    # A folder with no run of either kind is left in, for load_runs to refuse.
    finished = [p for p in args.paths if any(p.rglob("result.json")) or not find_training([p])]
    groups = []
    if finished:
        groups = compare(load_runs(finished), with_audit=bool(args.output), baseline=args.baseline)
    for unfinished in training:
        note(unfinished.progress)
    if args.output:
        write_lines(args.output, [render_page(groups, training)])
    if args.picture:
        group = min(
            groups, key=lambda g: not (g.variants if args.baseline else g.of_patterns), default=None
        )
        with drawing.style():
            figure = figures.overview(group) if group else figures.training_curves(training)
        drawing.save(figure, args.picture, default="png")
