"""`unkmt pack`: store a model's segmenters beside it."""

import argparse
from dataclasses import replace
from pathlib import Path

from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.translator import THESIS_SEARCH, write_manifest
from unkmt.text.segmenters import Characters, Segmenter, Words, load_segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", type=Path, metavar="PREFIX.epochN")
    for side in "source", "target":
        parser.add_argument(
            f"--{side}", required=True, help="words, chars, or the file of a learnt segmenter"
        )
    parser.add_argument(
        "--ensemble", nargs="+", type=Path, default=[], metavar="FILE", help="more weights"
    )
    add_search_flags(parser)  # they become the translator's defaults


def _segmenter(name: str) -> Segmenter:
    plain = {Words.kind: Words, Characters.kind: Characters}
    return plain[name]() if name in plain else load_segmenter(name)


def run(args: argparse.Namespace) -> None:
    args.weights.stat()  # refuses a missing file
    segmenters = _segmenter(args.source), _segmenter(args.target)
    search = replace(THESIS_SEARCH, **given_search(args))
    write_manifest(args.weights, *segmenters, args.ensemble, search)
