#!/usr/bin/env python3
"""Appendix B: list the frequent tokens of segmented text, each with a tab and its count."""

from unkmt.cli import Parser
from unkmt.cli.filters import add_filter_arguments, parse_filter_arguments, read_inputs
from unkmt.cli.options import at_least
from unkmt.system.guard import guarded
from unkmt.text.lines import read_sentences, write_lines
from unkmt.text.vocabulary import THRESHOLD, frequent_tokens


def main() -> None:
    parser = Parser(description=__doc__)
    add_filter_arguments(parser)
    parser.add_argument(
        "--threshold",
        type=at_least(1),
        default=THRESHOLD,
        metavar="N",
        help=f"keep tokens seen N times or more (default: {THRESHOLD})",
    )
    args = parse_filter_arguments(parser)
    entries = frequent_tokens(read_inputs(args, read_sentences), args.threshold)
    write_lines(args.output, (f"{token}\t{count}" for token, count in entries))


if __name__ == "__main__":
    with guarded():
        main()
