"""`unkmt claim`: before a recipe does anything, refuse a folder where it would destroy a file."""

import argparse
import filecmp
from pathlib import Path

from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.system.files import copy_file
from unkmt.system.guard import Kind
from unkmt.system.guard.runs import claim_run
from unkmt.text.corpus import FILE_NAMES
from unkmt.text.corpus_files import local_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", metavar="DIR", type=Path, nargs="+", help="where runs are going to be")
    add("--corpus", nargs="+", default=[], metavar="PATH_OR_URL", help="what they will read")
    add("--data", type=Path, metavar="DIR", help="a segmented split, which stands for text/")
    add("--copy", action="store_true", help="then copy --data to text/")


def run(args: argparse.Namespace) -> None:
    guard.reads(*local_files(args.corpus))
    data = [args.data / name for name in FILE_NAMES] if args.data else []
    if missing := [path.name for path in data if not path.is_file()]:
        raise UserError(f"{args.data} has no {missing[0]}")
    for folder in args.folders:
        copies = {path: folder / "text" / path.name for path in data}
        guard.reads(*(path for path, copy in copies.items() if not guard.same_file(path, copy)))
        claim_run(folder, first_part="text" if data else "corpus")
        for path, copy in copies.items() if args.copy else ():
            if not (copy.is_file() and filecmp.cmp(path, copy, shallow=False)):
                copy_file(path, copy, Kind.PREPARED)
