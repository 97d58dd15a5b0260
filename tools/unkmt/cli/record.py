"""`unkmt record`: copy the shareable part of runs."""

import argparse
from pathlib import Path

from unkmt.experiments.finished_runs import load_runs
from unkmt.experiments.records import record_runs
from unkmt.text.lines import write_lines


def add_runs_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", metavar="DIR", type=Path, nargs="+", help="a run, or a folder of runs"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runs_argument(parser)
    parser.add_argument(
        "--to", metavar="FOLDER", type=Path, required=True, help="runs go to FOLDER/SCALE/NAME"
    )


def run(args: argparse.Namespace) -> None:
    targets = record_runs(load_runs(args.folders), args.to)
    write_lines("-", (f"Recorded {target}" for target in targets))
