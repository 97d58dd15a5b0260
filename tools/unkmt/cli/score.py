"""`unkmt score`: count unknown words and score a translation."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from unkmt.errors import UserError
from unkmt.evaluation.bleu import sentence_bleu
from unkmt.evaluation.rare_words import word_counts
from unkmt.evaluation.scores import describe, read_pair, retokenise, score
from unkmt.text.lines import add_encoding_option, read_lines, split_tokens, write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hypothesis", metavar="HYP", type=Path, help="decoder output or plain text; - reads a pipe"
    )
    parser.add_argument("reference", metavar="REF", type=Path, help="raw or segmented Japanese")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--tokenised",
        "--tokenized",
        action="store_true",
        help="score the space-separated tokens as they are, without MeCab",
    )
    parser.add_argument(
        "--per-sentence",
        action="store_true",
        help="print the BLEU of each line (thesis section 2.9); with --json, add it to the object",
    )
    parser.add_argument(
        "--train",
        metavar="FILE",
        type=Path,
        help="the Japanese training text, for rare_recall (default: train.ja, if beside REF)",
    )
    add_encoding_option(parser)


def _training_counts(args: argparse.Namespace) -> Counter[str] | None:
    path = args.train or args.reference.parent / "train.ja"
    if not args.train and (not path.is_file() or (args.per_sentence and not args.json)):
        return None
    try:
        lines = list(read_lines(path, args.encoding))
    except (UserError, OSError) as error:
        if args.train:
            raise
        print(f"warning: no rare_recall: {error}", file=sys.stderr)
        return None
    if args.tokenised:
        return Counter(token for line in lines for token in split_tokens(line))
    return word_counts(lines)


def run(args: argparse.Namespace) -> None:
    pair = read_pair(args.hypothesis, args.reference, args.encoding)
    scores = score(*pair, as_is=args.tokenised, training_counts=_training_counts(args))
    if args.per_sentence:
        words = pair if args.tokenised else map(retokenise, pair)
        scores["sentence_bleu"] = list(map(sentence_bleu, *words))
    if args.json:
        write_lines("-", [json.dumps(scores)])
    elif args.per_sentence:
        write_lines("-", (f"{value:.4f}" for value in scores["sentence_bleu"]))
    else:
        write_lines("-", [describe(scores)])
