"""`unkmt unpack`: copy a segmenter out of a packed model, to prepare more text for it."""

import argparse

from unkmt.decoding.manifest import read_manifest
from unkmt.text.segmenters import save_segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="RUN", help="a recipe's output, or the model folder in it"
    )
    parser.add_argument("side", choices=["source", "target"])
    parser.add_argument("-o", "--output", required=True, metavar="FILE")


def run(args: argparse.Namespace) -> None:
    save_segmenter(getattr(read_manifest(args.folder), args.side), args.output)
