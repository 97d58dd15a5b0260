"""`unkmt pack`: store a model's segmenters and lexicon beside it."""

import argparse
from dataclasses import replace
from pathlib import Path

from unkmt.cli.parallel_text import add_segmenter_options, segmenters
from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.manifest import THESIS_SEARCH, write_manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", type=Path, metavar="PREFIX.epochN")
    add_segmenter_options(parser)
    parser.add_argument("--lexicon", type=Path, metavar="FILE", help="from `unkmt lexicon`; copied")
    parser.add_argument(
        "--ensemble", nargs="+", type=Path, default=[], metavar="FILE", help="more weights"
    )
    add_search_flags(parser)  # they become the translator's defaults


def run(args: argparse.Namespace) -> None:
    args.weights.stat()  # refuses a missing file
    source, target = segmenters(args)
    search = replace(THESIS_SEARCH, **given_search(args))
    write_manifest(args.weights, source, target, args.ensemble, search, args.lexicon)
