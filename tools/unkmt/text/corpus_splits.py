"""A corpus that comes split already: `train`, `dev` and `test`, named by language code."""

import re
from pathlib import Path

from unkmt.errors import UserError, note
from unkmt.text.corpus import Split, file_names, source_key
from unkmt.text.corpus_files import read_corpus
from unkmt.text.languages import Languages
from unkmt.text.pairs import Corpus


def split_files(folder: Path, languages: Languages) -> list[Path]:
    """The source and the target file of each part in turn."""
    if re.match(r"\w\w+:/", str(folder)):  # not repeated, as it may hold a password
        raise UserError("--splits takes a folder, not a URL; download its files first")
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder")
    files = []
    for name in file_names(languages):
        found = [path for path in (folder / name, folder / f"{name}.gz") if path.exists()]
        if not found:
            raise UserError(
                f"{folder} has no {name}; --splits needs train, dev and test, each as "
                f".{languages.source} and .{languages.target} (--languages gives other codes)"
            )
        if found[1:]:
            raise UserError(f"{folder} has both {name} and {name}.gz; move one away")
        files += found
    return files


def read_parts(folder: Path, languages: Languages, encoding: str = "utf-8") -> list[Corpus]:
    """Train, dev and test."""
    files = list(map(str, split_files(folder, languages)))
    return [read_corpus(files[i : i + 2], encoding, languages=languages) for i in (0, 2, 4)]


def given_split(parts: list[Corpus], languages: Languages, train_size: int | None = None) -> Split:
    """Keeps the order, and keeps a test sentence that training has too, but says so."""
    train, dev, test = (part.whole_pairs() for part in parts)
    split = Split(train[:train_size], dev, test, languages)
    trained_on = set(map(source_key, split.train))
    for part in parts[1:]:
        seen = [n for n, p in part.pairs.items() if p.is_whole and source_key(p) in trained_on]
        if seen:
            note(
                f"{part.files.source}: sources that are also in training, and flatter the scores: "
                f"{len(seen)}, from line {seen[0]}"
            )
    return split
