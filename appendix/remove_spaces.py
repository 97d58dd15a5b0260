#!/usr/bin/env python3
"""Appendix C: remove the spaces between tokens. Subword markers stay, as in the thesis."""

from unkmt.cli import Parser
from unkmt.cli.filters import add_filter_arguments, parse_filter_arguments, read_inputs
from unkmt.system.guard import guarded
from unkmt.text.lines import read_lines, split_tokens, write_lines


def main() -> None:
    parser = Parser(description=__doc__)
    add_filter_arguments(parser)
    args = parse_filter_arguments(parser)
    write_lines(
        args.output, ("".join(split_tokens(line)) for line in read_inputs(args, read_lines))
    )


if __name__ == "__main__":
    with guarded():
        main()
