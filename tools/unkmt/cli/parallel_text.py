"""What commands about both sides of a corpus share: their text, and their segmenters."""

import argparse

from unkmt.text.lines import MAX_SENTENCE_CHARACTERS, read_lines, require_same_length
from unkmt.text.segmenters import Characters, Segmenter, Words, load_segmenter


def add_segmenter_options(parser: argparse.ArgumentParser) -> None:
    for side in "source", "target":
        parser.add_argument(
            f"--{side}", required=True, help="words, chars, or the file of a learnt segmenter"
        )


def segmenters(args: argparse.Namespace) -> list[Segmenter]:
    plain = {Words.kind: Words, Characters.kind: Characters}
    names = args.source, args.target
    return [plain[name]() if name in plain else load_segmenter(name) for name in names]


def read_pair(source: str, target: str, encoding: str) -> tuple[list[str], list[str]]:
    sources, targets = (
        list(read_lines(path, encoding, MAX_SENTENCE_CHARACTERS)) for path in (source, target)
    )
    require_same_length(source, len(sources), target, len(targets))
    return sources, targets
