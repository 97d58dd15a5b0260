"""`unkmt pack`: store a model's segmenters beside it."""

import argparse
from pathlib import Path

from unkmt.text.segmenters import Characters, Segmenter, Words, load_segmenter
from unkmt.translator import write_manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", type=Path, metavar="PREFIX.epochN")
    for side in "source", "target":
        parser.add_argument(
            f"--{side}", required=True, help="words, chars, or the file of a learnt segmenter"
        )


def _segmenter(name: str) -> Segmenter:
    plain = {Words.kind: Words, Characters.kind: Characters}
    return plain[name]() if name in plain else load_segmenter(name)


def run(args: argparse.Namespace) -> None:
    args.weights.stat()  # refuses a missing file
    write_manifest(args.weights, _segmenter(args.source), _segmenter(args.target))
