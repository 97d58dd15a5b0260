"""`unkmt corpus`: fetch or read a parallel corpus, and split it into train, dev and test."""

import argparse
from pathlib import Path

from unkmt.cli.options import add_encoding_option, at_least
from unkmt.errors import UserError, note
from unkmt.system import guard
from unkmt.system.files import write_json
from unkmt.system.guard import Kind, folders
from unkmt.text import origins, tanaka
from unkmt.text.corpus import FILE_NAMES, HELD_OUT, RECORD, Split, is_within, split_corpus
from unkmt.text.corpus_files import base_name, local_files, read_corpus
from unkmt.text.corpus_table import TableLayout
from unkmt.text.lines import write_lines
from unkmt.text.pairs import Corpus, Pair, content_sha256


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
        help="an examples.utf, a CSV or tab-separated table, or an English and a Japanese file; "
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
    table = parser.add_argument_group("for a table that is ambiguous")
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
    _plan(args)
    corpus = _read(args)
    pairs = [pair for pair in corpus.pairs.values() if _is_whole(pair)]
    source = " ".join(map(base_name, args.corpus)) or tanaka.NAME
    if not pairs:
        raise UserError(f"{' and '.join(args.corpus)}: no sentence pairs")
    split = split_corpus(pairs, args.max_words, args.train_size, args.dev_size, args.test_size)
    sha256 = content_sha256(pairs)
    counts = {
        "pairs": len(pairs),
        "empty": len(corpus.pairs) - len(pairs),
        "train": len(split.train),
        "dev": len(split.dev),
        "test": len(split.test),
    }
    # The record must never describe a half-written split, but must still show whose folder it is.
    write_json(args.out / RECORD, {"split_sha256": None})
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
    if long_sentences := origins.long_sentences(corpus) if args.corpus else {}:
        record[origins.FIELD] = long_sentences
    write_json(args.out / RECORD, record)
    _announce_losses(corpus, pairs, split, args)
    summary = "{pairs} pairs: {train} train, {dev} dev, {test} test".format(**counts)
    skipped = f"; skipped {counts['empty']} more with an empty side" if counts["empty"] else ""
    write_lines("-", [f"{source}: {summary} in {args.out}{skipped}"])


def _plan(args: argparse.Namespace) -> None:
    texts, record = [args.out / name for name in FILE_NAMES], args.out / RECORD
    guard.reads(*local_files(args.corpus))
    if own := next(filter(guard.is_input, [*texts, record]), None):
        raise UserError(f"{own} is an input, and would be overwritten; choose another --out")
    if not folders.is_corpus(args.out.resolve()):
        folders.require_none([*texts, record], args.out, "a corpus folder")
    guard.plan(*texts, kind=Kind.SPLIT)
    guard.plan(record, kind=Kind.CORPUS_RECORD)


def _is_whole(pair: Pair) -> bool:
    return bool(pair.en.strip() and pair.ja.strip())


def _announce_losses(
    corpus: Corpus, pairs: list[Pair], split: Split, args: argparse.Namespace
) -> None:
    for side, name in enumerate(corpus.files):
        lacking = [n for n, p in corpus.pairs.items() if p[1 - side].strip() and not _is_whole(p)]
        if lacking:
            language = ("English", "Japanese")[side]
            note(
                f"{name}: pairs left out with no {language}: {len(lacking)}, from line {lacking[0]}"
            )
    short = sum(is_within(pair, args.max_words) for pair in pairs)
    used = len(split.train) + len(split.dev) + len(split.test)
    by_scale = "(a recipe's --scale quick sets it); give a larger one to keep them"
    surplus = "their English is a dev or test sentence's"
    if len(split.train) == args.train_size:
        surplus = f"they are beyond --train-size {args.train_size} {by_scale}"
    for lost, reason in (
        (
            len(pairs) - short,
            f"their English has more words than --max-words {args.max_words} {by_scale}",
        ),
        (short - used, surplus),
    ):
        if lost:
            note(f"left out {lost} of {len(pairs)} pairs ({lost / len(pairs):.0%}): {reason}")


def _read(args: argparse.Namespace) -> Corpus:
    if len(args.corpus) > 2:
        raise UserError("--corpus takes one file, or an English and a Japanese file")
    if args.columns and args.columns[0] == args.columns[1]:
        raise UserError("--columns takes two different columns")
    layout = TableLayout(args.columns and tuple(args.columns), args.skip_lines, args.quotes)
    if args.corpus:
        return read_corpus(args.corpus, args.encoding, layout)
    if layout != TableLayout():
        raise UserError("--columns, --skip-lines and --quotes go with --corpus")
    return Corpus(Pair(tanaka.NAME, tanaka.NAME), dict(enumerate(tanaka.tanaka_pairs(), 1)))
