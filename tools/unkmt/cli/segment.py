"""`unkmt segment`: split text into words, characters or subwords, or join it again."""

import argparse
from pathlib import Path

from unkmt.errors import UserError
from unkmt.text.bpe_learning import MERGES, learn_bpe
from unkmt.text.filters import add_filter_arguments, at_least, read_inputs
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    display_name,
    read_lines,
    read_sentences,
    split_tokens,
    write_lines,
)
from unkmt.text.segmenters import BPE, SEGMENTERS, Segmenter, load_segmenter, save_segmenter
from unkmt.text.vocabulary import THRESHOLD

KINDS = {
    "words": "MeCab's words, for Japanese or English (pattern 1)",
    "chars": "characters (pattern 2)",
    "bpe": "subwords, by a model that --learn makes (pattern 3)",
}
LEARNING_OPTIONS = ("merges", "threshold", "over_words")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    parser.set_defaults(learn=None, model=None)
    for kind, summary in KINDS.items():
        command = kinds.add_parser(kind, help=summary, description=summary)
        add_filter_arguments(command)
        command.add_argument("--join", action="store_true", help="remove markers and spaces")
        command.add_argument("--model", metavar="FILE", help="a saved segmenter")
        if kind == BPE.kind:
            _add_learning_arguments(command)


def _add_learning_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("learning", argument_default=argparse.SUPPRESS)
    group.add_argument(
        "--learn",
        nargs="+",
        metavar="TEXT",
        help="learn from the text to be segmented (Japanese), then any other (English); "
        "save as --model",
    )
    group.add_argument("--merges", type=at_least(1), metavar="N", help=f"default: {MERGES}")
    group.add_argument(
        "--threshold",
        type=at_least(1),
        metavar="N",
        help=f"split subwords that the first text has fewer times (default: {THRESHOLD})",
    )
    group.add_argument("--over-words", action="store_true", help="split into MeCab's words first")


def run(args: argparse.Namespace) -> None:
    learning = {name: getattr(args, name) for name in LEARNING_OPTIONS if hasattr(args, name)}
    if learning and not args.learn:
        raise UserError("--merges, --threshold and --over-words go with --learn")
    if args.learn:
        _learn(args, learning)
    if args.join:
        write_lines(args.output, map(Segmenter.join, read_inputs(args, read_sentences)))
    elif args.files or not args.learn:
        write_lines(args.output, map(" ".join, read_inputs(args, _segmenter(args).segment_file)))


def _learn(args: argparse.Namespace, options: dict) -> None:
    if not args.model or args.join or (args.output != "-" and not args.files):
        raise UserError("--learn needs --model FILE to save to, and takes no --join or bare -o")
    if Path(args.model).resolve() in [Path(path).resolve() for path in args.learn + args.files]:
        raise UserError(f"{args.model}: --model would overwrite this text")
    target, *others = (
        list(read_lines(path, args.encoding, MAX_SENTENCE_CHARACTERS)) for path in args.learn
    )
    if not any(map(split_tokens, target)):
        raise UserError(f"{display_name(args.learn[0])}: no text to learn from")
    other = [line for lines in others for line in lines]
    save_segmenter(learn_bpe(target, other, **options), args.model)


def _segmenter(args: argparse.Namespace) -> Segmenter:
    if args.model:
        segmenter = load_segmenter(args.model)
        if segmenter.kind != args.kind:
            raise UserError(f"{args.model} segments into {segmenter.kind}, not {args.kind}")
        return segmenter
    if args.kind == BPE.kind:
        raise UserError("bpe needs --model FILE; make one with --learn TEXT --model FILE")
    return SEGMENTERS[args.kind]()
