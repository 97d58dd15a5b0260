"""`unkmt mark`: segment parallel text, with slots in the place of numbers, names and rare words."""

import argparse

from unkmt.cli.options import add_encoding_option
from unkmt.cli.parallel_text import add_segmenter_options, read_pair, segmenters
from unkmt.system import guard
from unkmt.text.lines import require_within_limit, write_lines
from unkmt.text.unseen.lexicon import Lexicon
from unkmt.text.unseen.marking import mark_pair
from unkmt.text.unseen.terms import Finder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source_text", metavar="ENGLISH", help="raw text")
    add("target_text", metavar="JAPANESE", help="its translation")
    add("-o", "--output", nargs=2, required=True, metavar=("ENGLISH", "JAPANESE"))
    add("--lexicon", required=True, metavar="FILE", help="from `unkmt lexicon`")
    add_segmenter_options(parser)
    add_encoding_option(parser)


def run(args: argparse.Namespace) -> None:
    paths = args.source_text, args.target_text
    guard.plan(*args.output, inputs=[*paths, args.lexicon])
    finder, both = Finder(Lexicon.load(args.lexicon)), segmenters(args)
    sides: tuple[list[str], list[str]] = [], []
    for number, pair in enumerate(zip(*read_pair(*paths, args.encoding), strict=True), 1):
        for lines, path, tokens in zip(sides, paths, mark_pair(finder, both, *pair), strict=True):
            lines.append(" ".join(require_within_limit(tokens, path, number)))
    for path, lines in zip(args.output, sides, strict=True):
        write_lines(path, lines)
