"""What commands about both sides of a corpus share: their text, and their segmenters."""

import argparse

from unkmt.text.lines import MAX_SENTENCE_CHARACTERS, read_lines, require_same_length
from unkmt.text.segmenters import UNLEARNT, Segmenter, named_segmenter


def add_segmenter_options(parser: argparse.ArgumentParser) -> None:
    for side in "source", "target":
        parser.add_argument(
            f"--{side}", required=True, help=f"{', '.join(UNLEARNT)}, or a learnt one's file"
        )


def segmenters(args: argparse.Namespace) -> list[Segmenter]:
    return [named_segmenter(args.source), named_segmenter(args.target)]


def read_pair(source: str, target: str, encoding: str) -> tuple[list[str], list[str]]:
    sources, targets = (
        list(read_lines(path, encoding, MAX_SENTENCE_CHARACTERS)) for path in (source, target)
    )
    require_same_length(source, len(sources), target, len(targets))
    return sources, targets
