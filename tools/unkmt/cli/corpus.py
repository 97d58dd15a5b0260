"""`unkmt corpus`: fetch or read a parallel corpus, and split it into train, dev and test."""

import argparse
from pathlib import Path

from unkmt.errors import UserError
from unkmt.files import write_json
from unkmt.text import tanaka
from unkmt.text.corpus import FILE_NAMES, HELD_OUT, split_corpus
from unkmt.text.corpus_files import base_name, read_corpus
from unkmt.text.corpus_table import TableLayout
from unkmt.text.filters import at_least
from unkmt.text.lines import add_encoding_option, write_lines
from unkmt.text.pairs import Pair, content_sha256

RECORD = "corpus.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_corpus_options(parser)


def given_options(args: argparse.Namespace) -> list[str]:
    """The corpus options in `args`, as words for another command."""
    add_corpus_options(parser := argparse.ArgumentParser())
    words = []
    for name, default in vars(parser.parse_args([])).items():
        if (value := getattr(args, name)) != default:
            values = value if isinstance(value, list) else [value]
            words += ["--" + name.replace("_", "-"), *map(str, values)]
    return words


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corpus",
        nargs="+",
        default=[],
        metavar="PATH_OR_URL",
        help="an examples.utf, a tab-separated file, or an English and a Japanese file; "
        "each may be .gz (default: the pinned Tanaka Corpus)",
    )
    add_encoding_option(parser)
    for flag, summary in {
        "--max-words": "keep pairs whose English has at most N space-separated words",
        "--train-size": "train on a fixed sample of at most N pairs",
        "--dev-size": f"default: {HELD_OUT}, or a tenth of a small corpus",
        "--test-size": "default: as for --dev-size",
    }.items():
        parser.add_argument(flag, type=at_least(1), metavar="N", help=summary)
    table = parser.add_argument_group("for a tab-separated file that is ambiguous")
    table.add_argument(
        "--columns", nargs=2, type=at_least(1), metavar=("EN", "JA"), help="counted from 1"
    )
    table.add_argument(
        "--skip-lines", type=at_least(0), metavar="N", help="the lines of title and header"
    )
    table.add_argument(
        "--quotes", choices=["keep", "remove"], help="the quotation marks around whole cells"
    )


def run(args: argparse.Namespace) -> None:
    read = _read(args)
    pairs = [pair for pair in read if pair.en.strip() and pair.ja.strip()]
    source = " ".join(map(base_name, args.corpus)) or tanaka.NAME
    if not pairs:
        raise UserError(f"{' and '.join(args.corpus)}: no sentence pairs")
    split = split_corpus(pairs, args.max_words, args.train_size, args.dev_size, args.test_size)
    sha256 = content_sha256(pairs)
    counts = {
        "pairs": len(pairs),
        "empty": len(read) - len(pairs),
        "train": len(split.train),
        "dev": len(split.dev),
        "test": len(split.test),
    }
    (args.out / RECORD).unlink(missing_ok=True)  # it must never describe a half-written split
    split.write(args.out)
    record = {
        "source": source,
        "sha256": sha256,
        "split_sha256": split.sha256(),
        "pinned": sha256 == tanaka.CONTENT_SHA256,
        "counts": counts,
        "options": {
            "max_words": args.max_words,
            "train_size": args.train_size,
            "dev_size": counts["dev"],
            "test_size": counts["test"],
        },
    }
    write_json(args.out / RECORD, record)
    summary = "{pairs} pairs: {train} train, {dev} dev, {test} test".format(**counts)
    skipped = f"; skipped {counts['empty']} more with an empty side" if counts["empty"] else ""
    write_lines("-", [f"{source}: {summary} in {args.out}{skipped}"])


def _read(args: argparse.Namespace) -> list[Pair]:
    if len(args.corpus) > 2:
        raise UserError("--corpus takes one file, or an English and a Japanese file")
    if args.columns and args.columns[0] == args.columns[1]:
        raise UserError("--columns takes two different columns")
    outputs = [(args.out / name).resolve() for name in (*FILE_NAMES, RECORD)]
    for source in args.corpus:
        if Path(source).resolve() in outputs:
            raise UserError(f"{source} would be overwritten; choose another --out")
    layout = TableLayout(args.columns and tuple(args.columns), args.skip_lines, args.quotes)
    if args.corpus:
        return read_corpus(args.corpus, args.encoding, layout)
    if layout != TableLayout():
        raise UserError("--columns, --skip-lines and --quotes go with --corpus")
    return tanaka.tanaka_pairs()
