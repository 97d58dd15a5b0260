#!/usr/bin/env python3
"""Appendix D: count the unknown words in translations, raw or re-tokenised by MeCab."""

from unkmt.cli import Parser
from unkmt.cli.filters import add_filter_arguments, parse_filter_arguments
from unkmt.system.guard import guarded
from unkmt.text.lines import read_lines, write_lines
from unkmt.text.unknown import count_unknown


def main() -> None:
    parser = Parser(description=__doc__)
    add_filter_arguments(parser)
    args = parse_filter_arguments(parser)
    paths = args.files or ["-"]
    counts = [sum(map(count_unknown, read_lines(path, args.encoding))) for path in paths]
    labels = [f"{path}\t" for path in paths] if len(paths) > 1 else [""]
    write_lines(
        args.output, (f"{label}{count}" for label, count in zip(labels, counts, strict=True))
    )


if __name__ == "__main__":
    with guarded():
        main()
