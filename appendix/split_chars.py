#!/usr/bin/env python3
"""Appendix A: put a space between the characters of each line."""

from unkmt.cli import Parser
from unkmt.cli.filters import add_filter_arguments, parse_filter_arguments, read_inputs
from unkmt.system.guard import guarded
from unkmt.text.lines import write_lines
from unkmt.text.segmenters import Characters


def main() -> None:
    parser = Parser(description=__doc__)
    add_filter_arguments(parser)
    args = parse_filter_arguments(parser)
    write_lines(args.output, map(" ".join, read_inputs(args, Characters().segment_file)))


if __name__ == "__main__":
    with guarded():
        main()
