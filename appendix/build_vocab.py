#!/usr/bin/env python3
"""Appendix B: list the frequent tokens of segmented text, each with a tab and its count."""

from unkmt.cli import Parser, vocabulary
from unkmt.system.guard import guarded

if __name__ == "__main__":
    vocabulary.add_arguments(parser := Parser(description=__doc__))
    with guarded():
        vocabulary.run(parser.parse_intermixed_args())
