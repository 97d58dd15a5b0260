"""`unkmt segment`: split text into words, characters or subwords, or join it again."""

import argparse
from collections.abc import Callable

from unkmt.cli.filters import add_filter_arguments, read_inputs
from unkmt.cli.options import at_least
from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    display_name,
    read_lines,
    read_sentences,
    split_tokens,
    write_lines,
)
from unkmt.text.origins import naming_the_original
from unkmt.text.segmenters import SEGMENTERS, Segmenter, SpacedWords, load_segmenter, save_segmenter
from unkmt.text.subword_learning import MERGES, learn_bpe, learn_unigram, network_vocabulary
from unkmt.text.vocabulary import THRESHOLD

KINDS = {
    "words": "MeCab's words, for Japanese or English (pattern 1)",
    "chars": "characters (pattern 2)",
    "bpe": "subwords, by a model that --learn makes (pattern 3)",
    "unigram": "SentencePiece's subwords and bytes, by a model that --learn makes",
    "tokens": "the text as it is given, split at spaces",
    "parse": "spaCy's English tokens, as `unkmt parse --tokens` writes them",
}
LEARNERS = {"bpe": learn_bpe, "unigram": learn_unigram}
LEARNING_OPTIONS = ("merges", "threshold", "over_words")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    parser.set_defaults(learn=None, model=None, vocabulary=None, spaced=False)
    for kind, summary in KINDS.items():
        command = kinds.add_parser(kind, help=summary, description=summary)
        add_filter_arguments(command)
        command.add_argument("--join", action="store_true", help="make tokens into text again")
        command.add_argument("--model", metavar="FILE", help="a saved segmenter")
        if kind not in ("tokens", "parse"):
            summary = "for a language with spaces: mark where none stood, so that they come back"
            command.add_argument("--spaced", action="store_true", help=summary)
        if kind in LEARNERS:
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
    group.add_argument(
        "--merges",
        type=at_least(1),
        metavar="N",
        help=f"subwords to learn, besides the characters (default: {MERGES})",
    )
    group.add_argument(
        "--threshold",
        type=at_least(1),
        metavar="N",
        help="bpe: split subwords that the first text has fewer times; "
        f"unigram: spell rarer characters in bytes (default: {THRESHOLD})",
    )
    group.add_argument("--over-words", action="store_true", help="split into words first")
    group.add_argument(
        "--vocabulary",
        metavar="FILE",
        help="also write a network's vocabulary, with the bytes or characters to fall back on",
    )


@naming_the_original()
def run(args: argparse.Namespace) -> None:
    learning = {name: getattr(args, name) for name in LEARNING_OPTIONS if hasattr(args, name)}
    if (learning or args.vocabulary) and not args.learn:
        raise UserError("--vocabulary, --merges, --threshold and --over-words go with --learn")
    guard.reads(*args.files, *args.learn or [args.model])
    guard.plan(args.output, args.vocabulary)
    learnt = _learn(args, learning) if args.learn else None
    if args.join:
        write_lines(args.output, map(_joiner(args), read_inputs(args, read_sentences)))
    elif args.files or not args.learn:
        segmenter = learnt or _segmenter(args)
        write_lines(args.output, map(" ".join, read_inputs(args, segmenter.segment_file)))


def _learn(args: argparse.Namespace, options: dict) -> Segmenter:
    if not args.model or args.join or (args.output != "-" and not args.files):
        raise UserError("--learn needs --model FILE to save to, and takes no --join or bare -o")
    guard.plan(args.model, kind=guard.Kind.SEGMENTER)
    target, *others = (
        list(read_lines(path, args.encoding, MAX_SENTENCE_CHARACTERS)) for path in args.learn
    )
    if not any(map(split_tokens, target)):
        raise UserError(f"{display_name(args.learn[0])}: no text to learn from")
    other = [line for lines in others for line in lines]
    segmenter = LEARNERS[args.kind](target, other, **options, spaced=args.spaced)
    save_segmenter(segmenter, args.model)
    if args.vocabulary:
        entries = network_vocabulary(segmenter, target, options.get("threshold", THRESHOLD))
        write_lines(args.vocabulary, (f"{token}\t{count}" for token, count in entries))
    return segmenter


def _joiner(args: argparse.Namespace) -> Callable[[list[str]], str]:
    if args.kind in LEARNERS and not args.model:  # the marks say enough
        return SpacedWords().text if args.spaced else Segmenter.join
    segmenter = _segmenter(args)
    return segmenter.text if segmenter.spaced else segmenter.join


def _segmenter(args: argparse.Namespace) -> Segmenter:
    if args.model:
        segmenter = load_segmenter(args.model)
        if segmenter.kind.removeprefix("spaced-") != args.kind:
            raise UserError(f"{args.model} segments into {segmenter.kind}, not {args.kind}")
        if args.spaced and not segmenter.spaced:
            raise UserError(f"{args.model} was made without --spaced; learn it again with it")
        return segmenter
    if args.kind in LEARNERS:
        raise UserError(f"{args.kind} needs --model FILE; make one with --learn TEXT --model FILE")
    return SEGMENTERS["spaced-" * args.spaced + args.kind]()
