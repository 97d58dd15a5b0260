"""`unkmt vocabulary`: list the frequent tokens of segmented text, each with a tab and its count."""

import argparse

from unkmt.cli.filters import add_filter_arguments, read_inputs
from unkmt.cli.options import at_least
from unkmt.system import guard
from unkmt.text.lines import read_sentences, write_lines
from unkmt.text.vocabulary import SPECIALS, THRESHOLD, Vocabulary, frequent_tokens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_filter_arguments(parser)
    summary = f"keep tokens seen N times or more (default: {THRESHOLD})"
    parser.add_argument(
        "--threshold", type=at_least(1), default=THRESHOLD, metavar="N", help=summary
    )
    parser.add_argument("--also", metavar="FILE", help="a vocabulary whose tokens are all kept")


def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, inputs=[*args.files, args.also])
    entries = frequent_tokens(read_inputs(args, read_sentences), args.threshold)
    if args.also:
        frequent = {*SPECIALS, *dict(entries)}
        entries += [(t, 0) for t in Vocabulary.read(args.also).tokens if t not in frequent]
    write_lines(args.output, (f"{token}\t{count}" for token, count in entries))
