"""`unkmt vocabulary`: list the frequent tokens of segmented text, each with a tab and its count."""

import argparse

from unkmt.cli.filters import add_filter_arguments, read_inputs
from unkmt.cli.options import at_least
from unkmt.system import guard
from unkmt.text.lines import read_sentences, write_lines
from unkmt.text.vocabulary import THRESHOLD, frequent_tokens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_filter_arguments(parser)
    summary = f"keep tokens seen N times or more (default: {THRESHOLD})"
    parser.add_argument(
        "--threshold", type=at_least(1), default=THRESHOLD, metavar="N", help=summary
    )


def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, inputs=args.files)
    entries = frequent_tokens(read_inputs(args, read_sentences), args.threshold)
    write_lines(args.output, (f"{token}\t{count}" for token, count in entries))
