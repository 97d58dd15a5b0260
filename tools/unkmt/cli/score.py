"""`unkmt score`: count unknown words and score a translation."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from unkmt.cli.options import add_encoding_option
from unkmt.errors import UserError
from unkmt.metrics.bleu import sentence_bleu
from unkmt.metrics.scored_text import Reader
from unkmt.metrics.scores import describe, score
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.text.lines import write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hypothesis", metavar="HYP", type=Path, help="decoder output or plain text; - reads a pipe"
    )
    parser.add_argument(
        "references",
        metavar="REF",
        type=Path,
        nargs="+",
        help="raw or segmented Japanese; several references as several files, or joined by tabs",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--tokenised",
        "--tokenized",
        action="store_true",
        help="score the space-separated tokens as they are, without MeCab",
    )
    parser.add_argument(
        "--nfkc",
        action="store_true",
        help="apply Unicode NFKC first, so that １９９８ matches 1998",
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
        help="the Japanese training text, for rare_recall (default: train.ja beside the first REF)",
    )
    add_encoding_option(parser)


def _training_counts(
    args: argparse.Namespace, reader: Reader, tokeniser: Tokeniser
) -> Counter[str] | None:
    if args.train:
        return tokeniser.count_words(reader.lines(args.train))
    path = args.references[0].parent / "train.ja"
    if not path.is_file() or tokeniser.kind == "13a":
        return None
    try:
        return tokeniser.count_words(reader.lines(path))
    except (UserError, OSError) as error:
        print(f"warning: no rare_recall: {error}", file=sys.stderr)
        return None


def run(args: argparse.Namespace) -> None:
    if [args.hypothesis, *args.references, args.train].count(Path("-")) > 1:
        raise UserError("only one of the files can be standard input (-)")
    reader = Reader(args.encoding, args.nfkc)
    hypotheses, references = reader.translation(args.hypothesis, args.references)
    tokeniser = Tokeniser.suiting(references[0], as_is=args.tokenised, nfkc=args.nfkc)
    per_sentence = {}
    if args.per_sentence:
        words = map(tokeniser.words, (hypotheses, *references))
        per_sentence["sentence_bleu"] = list(map(sentence_bleu, *words))
        if not args.json:
            write_lines("-", (f"{value:.4f}" for value in per_sentence["sentence_bleu"]))
            return
    counts = _training_counts(args, reader, tokeniser)
    scores = score(hypotheses, *references, tokeniser=tokeniser, training_counts=counts)
    write_lines("-", [json.dumps(scores | per_sentence) if args.json else describe(scores)])
