"""`unkmt score`: count unknown words and score a translation."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from unkmt.cli.options import add_encoding_option
from unkmt.errors import UserError
from unkmt.metrics.bleu import Sentences, sentence_bleu
from unkmt.metrics.scored_text import Reader
from unkmt.metrics.scores import describe, score
from unkmt.metrics.tokeniser import Tokeniser, is_spaced_language
from unkmt.text.languages import language_suffix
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
        help="raw or segmented text; several references as several files, or joined by tabs",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--per-sentence",
        action="store_true",
        help="print the BLEU of each line (thesis section 2.9); with --json, add it to the object",
    )
    add_scoring_options(parser)


def add_scoring_options(
    parser: argparse.ArgumentParser, train: str = "train.CODE beside the first REF, as test.CODE"
) -> None:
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
        "--train",
        metavar="FILE",
        type=Path,
        help=f"the training text in the target language, for the rare words (default: {train})",
    )
    add_encoding_option(parser)


def require_one_pipe(*paths: Path | None) -> None:
    if paths.count(Path("-")) > 1:
        raise UserError("only one of the files can be standard input (-)")


def training_texts_beside(path: Path, references: Sentences) -> list[Path]:
    """Where the training text of these references may be, the likeliest first."""
    languages = language_suffix(path), not is_spaced_language(references) and "ja"
    return [path.parent / f"train.{code}{end}" for code in languages if code for end in ("", ".gz")]


def read_training_counts(
    args: argparse.Namespace,
    tokeniser: Tokeniser,
    defaults: Sequence[Path],
    default_encoding: str | None = None,
) -> Counter[str] | None:
    """A file that the user did not name must not stop the scoring."""
    if args.train:
        return tokeniser.count_words(Reader(args.encoding, args.nfkc).lines(args.train))
    if path := next(filter(Path.is_file, defaults), None):
        try:
            return tokeniser.count_words(
                Reader(default_encoding or args.encoding, args.nfkc).lines(path)
            )
        except (UserError, OSError) as error:
            print(f"warning: no rare_recall: {error}", file=sys.stderr)
    return None


def run(args: argparse.Namespace) -> None:
    require_one_pipe(args.hypothesis, *args.references, args.train)
    reader = Reader(args.encoding, args.nfkc)
    (hypotheses,), references, _ = reader.translations([args.hypothesis], args.references)
    tokeniser = Tokeniser.suiting(references[0], as_is=args.tokenised, nfkc=args.nfkc)
    per_sentence = {}
    if args.per_sentence:
        words = map(tokeniser.words, (hypotheses, *references))
        per_sentence["sentence_bleu"] = list(map(sentence_bleu, *words, strict=True))
        if not args.json:
            write_lines("-", (f"{value:.4f}" for value in per_sentence["sentence_bleu"]))
            return
    beside = training_texts_beside(args.references[0], references[0])
    counts = read_training_counts(args, tokeniser, beside)
    scores = score(hypotheses, *references, tokeniser=tokeniser, training_counts=counts)
    write_lines("-", [json.dumps(scores | per_sentence) if args.json else describe(scores)])
