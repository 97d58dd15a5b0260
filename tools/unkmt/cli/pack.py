"""`unkmt pack`: store a model's segmenters and lexicon beside it."""

import argparse
from dataclasses import replace
from pathlib import Path

from unkmt.cli.options import add_network_option
from unkmt.cli.parallel_text import add_segmenter_options, segmenters
from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.manifest import THESIS_SEARCH, write_manifest
from unkmt.model.networks import load_network
from unkmt.text.languages import checked_languages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", type=Path, metavar="PREFIX.epochN")
    add_segmenter_options(parser)
    parser.add_argument("--lexicon", type=Path, metavar="FILE", help="from `unkmt lexicon`; copied")
    parser.add_argument(
        "--ensemble", nargs="+", type=Path, default=[], metavar="FILE", help="more weights"
    )
    parser.add_argument(
        "--languages", nargs=2, default=["en", "ja"], metavar=("SRC", "TGT"), help="default: en ja"
    )
    add_network_option(parser)
    add_search_flags(parser)  # they become the translator's defaults


def run(args: argparse.Namespace) -> None:
    args.weights.stat()  # refuses a missing file
    source, target = segmenters(args)
    search = replace(THESIS_SEARCH, **given_search(args))
    languages, network = checked_languages(args.languages), load_network(args.network)
    parts = args.ensemble, search, args.lexicon, languages, network
    write_manifest(args.weights, source, target, *parts)
