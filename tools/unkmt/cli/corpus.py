"""`unkmt corpus`: fetch or read a parallel corpus, and split it into train, dev and test."""

import argparse
from pathlib import Path
from typing import Any

from unkmt.cli.options import add_encoding_option, at_least
from unkmt.errors import UserError, note
from unkmt.system import guard
from unkmt.system.files import remove, write_json
from unkmt.system.guard import Kind, folders
from unkmt.text import origins, tanaka
from unkmt.text.corpus import (
    HELD_OUT,
    PINNED_LANGUAGES,
    RECORD,
    Split,
    file_names,
    pinned_pairs,
    recorded_languages,
    split_corpus,
    within_words,
)
from unkmt.text.corpus_files import base_name, local_files, read_corpus
from unkmt.text.corpus_splits import given_split, read_parts, split_files
from unkmt.text.corpus_table import TableLayout
from unkmt.text.languages import ENGLISH_TO_JAPANESE, Languages, checked_languages, language_name
from unkmt.text.lines import write_lines
from unkmt.text.pairs import Corpus, Pair, content_sha256

NOT_WITH_SPLITS = "corpus", "max_words", "dev_size", "test_size", "columns", "skip_lines", "quotes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_corpus_options(parser)


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corpus",
        nargs="+",
        default=[],
        metavar="PATH_OR_URL",
        help="an examples.utf, a CSV or tab-separated table, or a file for each language; "
        "each may be .gz (default: the pinned Tanaka Corpus)",
    )
    parser.add_argument(
        "--splits",
        type=Path,
        metavar="DIR",
        help="keep the train, dev and test in DIR, named as train.en or train.en.gz",
    )
    parser.add_argument(
        "--languages",
        nargs=2,
        default=list(ENGLISH_TO_JAPANESE),
        metavar=("SRC", "TGT"),
        help="codes of Japanese or of languages written with spaces (default: en ja)",
    )
    add_encoding_option(parser)
    for flag, summary in {
        "--max-words": "keep pairs with at most N words, in the first language with spaces",
        "--train-size": "train on a fixed sample of at most N pairs",
        "--dev-size": f"default: {HELD_OUT}, or a tenth of a small corpus",
        "--test-size": "default: as for --dev-size",
    }.items():
        parser.add_argument(flag, type=at_least(1), metavar="N", help=summary)
    table = parser.add_argument_group("for a table that is ambiguous")
    table.add_argument(
        "--columns", nargs=2, type=at_least(1), metavar=("SRC", "TGT"), help="counted from 1"
    )
    table.add_argument(
        "--skip-lines", type=at_least(0), metavar="N", help="the lines of title and header"
    )
    table.add_argument(
        "--quotes", choices=["keep", "remove"], help="the quotation marks around whole cells"
    )


def run(args: argparse.Namespace) -> None:
    languages = checked_languages(args.languages)
    _require_consistent(args)
    outdated = _plan(args, languages)
    parts = _read(args, languages)
    pairs = [pair for part in parts for pair in part.whole_pairs()]
    if args.splits:
        split = given_split(parts, languages, args.train_size)
    else:
        sizes = args.train_size, args.dev_size, args.test_size
        split = split_corpus(pairs, args.max_words, *sizes, languages)
    record = _record(args, parts, pairs, split)
    for path in outdated:
        remove(path, Kind.SPLIT)
    # The record must never describe a half-written split, but must still show whose folder it is.
    write_json(args.out / RECORD, {"split_sha256": None, "languages": languages})
    split.write(args.out)
    write_json(args.out / RECORD, record)
    _announce_losses(parts, pairs, split, args)
    counts = record["counts"]
    summary = "{pairs} pairs: {train} train, {dev} dev, {test} test".format(**counts)
    skipped = f"; skipped {counts['empty']} more with an empty side" if counts["empty"] else ""
    write_lines("-", [f"{record['source']}: {summary} in {args.out}{skipped}"])


def _require_consistent(args: argparse.Namespace) -> None:
    for name in NOT_WITH_SPLITS if args.splits else ():
        if getattr(args, name) not in (None, []):
            flag = "--" + name.replace("_", "-")
            raise UserError(f"{flag} does not go with --splits, which keeps the files as they are")
    if len(args.corpus) > 2:
        raise UserError("--corpus takes one file, or one for each language")
    if args.columns and args.columns[0] == args.columns[1]:
        raise UserError("--columns takes two different columns")


def _plan(args: argparse.Namespace, languages: Languages) -> list[Path]:
    """Returns the files of an earlier split in other languages, which must go."""
    texts, record = [args.out / name for name in file_names(languages)], args.out / RECORD
    guard.reads(*split_files(args.splits, languages) if args.splits else local_files(args.corpus))
    if own := next(filter(guard.is_input, [*texts, record]), None):
        raise UserError(f"{own} is an input, and would be overwritten; choose another --out")
    if not folders.is_corpus(args.out.resolve()):
        folders.require_none([*texts, record], args.out, "a corpus folder")
    earlier = [args.out / name for name in file_names(recorded_languages(args.out) or languages)]
    described = f"a corpus folder in {' and '.join(languages)}"
    folders.require_none((path for path in texts if path not in earlier), args.out, described)
    outdated = [path for path in earlier if path not in texts]
    guard.plan(*texts, *outdated, kind=Kind.SPLIT)
    guard.plan(record, kind=Kind.CORPUS_RECORD)
    return outdated


def _read(args: argparse.Namespace, languages: Languages) -> list[Corpus]:
    if args.splits:
        return read_parts(args.splits, languages, args.encoding)
    layout = TableLayout(args.columns and tuple(args.columns), args.skip_lines, args.quotes)
    if args.corpus:
        return [read_corpus(args.corpus, args.encoding, layout, languages)]
    if layout != TableLayout():
        raise UserError("--columns, --skip-lines and --quotes go with --corpus")
    return [Corpus(Pair(tanaka.NAME, tanaka.NAME), dict(enumerate(pinned_pairs(languages), 1)))]


def _record(
    args: argparse.Namespace, parts: list[Corpus], pairs: list[Pair], split: Split
) -> dict[str, Any]:
    languages = split.languages
    # With Japanese second, so that a corpus has one hash in both directions.
    sha256 = content_sha256(map(Pair.swapped, pairs) if languages.spaced_side else pairs)
    is_tanaka = sha256 == tanaka.CONTENT_SHA256 and set(languages) == PINNED_LANGUAGES
    source = args.splits.resolve().name if args.splits else " ".join(map(base_name, args.corpus))
    record: dict[str, Any] = {
        "source": source or tanaka.NAME,
        "languages": languages,
        "sha256": sha256,
        "split_sha256": split.sha256(),
        "pinned": is_tanaka and not args.splits,  # no options could remake a given split
        "counts": {
            "pairs": len(pairs),
            "empty": sum(len(part.pairs) for part in parts) - len(pairs),
            "train": len(split.train),
            "dev": len(split.dev),
            "test": len(split.test),
        },
        "options": {
            "max_words": args.max_words,
            "train_size": args.train_size,
            "dev_size": len(split.dev),
            "test_size": len(split.test),
        },
    }
    if languages != ENGLISH_TO_JAPANESE:
        record["options"]["languages"] = languages
    for part in parts if source else ():
        if long_sentences := origins.long_sentences(part):
            record[origins.FIELD] = long_sentences | record.get(origins.FIELD, {})
    return record


def _announce_losses(
    parts: list[Corpus], pairs: list[Pair], split: Split, args: argparse.Namespace
) -> None:
    names = list(map(language_name, split.languages))
    for part in parts:
        broken = {number: pair for number, pair in part.pairs.items() if not pair.is_whole}
        for side, file in enumerate(part.files):
            # In a given split, even a line that is blank on both sides shifts those after it.
            lacking = [
                number
                for number, pair in broken.items()
                if not pair[side].strip() and (args.splits or pair[1 - side].strip())
            ]
            if lacking:
                count = f"{len(lacking)}, from line {lacking[0]}"
                note(f"{file}: pairs left out with no {names[side]}: {count}")
    short = len(within_words(pairs, args.max_words, split.languages))
    used = len(split.train) + len(split.dev) + len(split.test)
    by_scale = "(a recipe's --scale quick sets it); give a larger one to keep them"
    counted = names[split.languages.spaced_side]
    long = f"their {counted} has more words than --max-words {args.max_words} {by_scale}"
    surplus = f"their {names[0]} is a dev or test sentence's"
    if len(split.train) == args.train_size:
        surplus = f"they are beyond --train-size {args.train_size} {by_scale}"
    for lost, reason in (len(pairs) - short, long), (short - used, surplus):
        if lost:
            note(f"left out {lost} of {len(pairs)} pairs ({lost / len(pairs):.0%}): {reason}")
