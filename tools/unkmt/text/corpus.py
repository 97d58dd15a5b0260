"""Splitting a corpus into train, dev and test, the same way everywhere and without leaks."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from unkmt.errors import UserError
from unkmt.text.languages import ENGLISH_TO_JAPANESE, Languages, checked_languages, language_name
from unkmt.text.lines import write_lines
from unkmt.text.pairs import Pair
from unkmt.text.tanaka import tanaka_pairs

PARTS = ("train", "dev", "test")
RECORD = "corpus.json"
HELD_OUT = 1000
PINNED_LANGUAGES = {"en", "ja"}


def file_names(languages: Sequence[str]) -> list[str]:
    return [f"{part}.{language}" for part in PARTS for language in languages]


FILE_NAMES = file_names(ENGLISH_TO_JAPANESE)


@dataclass(frozen=True)
class Split:
    train: list[Pair]
    dev: list[Pair]
    test: list[Pair]
    languages: Languages = ENGLISH_TO_JAPANESE

    def files(self) -> dict[str, list[str]]:
        """The lines of `train.en`, `train.ja`, `dev.en` and so on."""
        sides = [
            [pair[side] for pair in pairs]
            for pairs in (self.train, self.dev, self.test)
            for side in (0, 1)
        ]
        return dict(zip(file_names(self.languages), sides, strict=True))

    def sha256(self) -> str:
        """The hash of `cat train.en train.ja dev.en dev.ja test.en test.ja`."""
        text = "".join(f"{line}\n" for lines in self.files().values() for line in lines)
        return hashlib.sha256(text.encode()).hexdigest()

    def write(self, directory: Path) -> None:
        for name, lines in self.files().items():
            write_lines(directory / name, lines)


def within_words(pairs: list[Pair], max_words: int | None, languages: Languages) -> list[Pair]:
    side = languages.spaced_side
    return [pair for pair in pairs if max_words is None or pair[side].count(" ") < max_words]


def source_key(pair: Pair) -> str:
    """Without spaces, as MeCab makes one source of `Hi, Tom` and `Hi , Tom`."""
    return pair.source.replace(" ", "")


def split_corpus(
    pairs: list[Pair],
    max_words: int | None = None,
    train_size: int | None = None,
    dev_size: int | None = None,
    test_size: int | None = None,
    languages: Languages = ENGLISH_TO_JAPANESE,
) -> Split:
    """Split by source sentence. Dev and test default to 1,000 pairs, or a tenth of few."""
    if max_words is not None:
        pairs = within_words(pairs, max_words, languages)
        if not pairs:
            counted = language_name(languages[languages.spaced_side])
            raise UserError(f"no {counted} sentence is within --max-words {max_words}; raise it")
    default = max(1, min(HELD_OUT, len(pairs) // 10))
    dev_size, test_size = dev_size or default, test_size or default
    test, rest = _hold_out(_shuffled_groups(pairs), test_size)
    dev, rest = _hold_out(rest, dev_size)
    if not rest:
        raise UserError(
            f"{len(pairs)} pairs leave nothing to train on after --dev-size {dev_size} and "
            f"--test-size {test_size}; lower these, or use more different sentences"
        )
    return Split([pair for group in rest for pair in group][:train_size], dev, test, languages)


def pinned_pairs(languages: Languages) -> list[Pair]:
    """The Tanaka Corpus, in either direction."""
    if set(languages) != PINNED_LANGUAGES:
        raise UserError(
            f"the Tanaka Corpus is in en and ja; for {' and '.join(languages)}, "
            "give --corpus or --splits"
        )
    pairs = tanaka_pairs()
    return pairs if languages == ENGLISH_TO_JAPANESE else [pair.swapped() for pair in pairs]


def pinned_split(**options: Any) -> Split:
    """The split of the pinned Tanaka Corpus for the `options` that a corpus.json records."""
    languages = checked_languages(options.pop("languages", ENGLISH_TO_JAPANESE))
    return split_corpus(pinned_pairs(languages), **options, languages=languages)


def recorded_languages(folder: Path) -> Languages | None:
    """Those of the split in `folder`, if it has a corpus.json. Release 0.2.0's names none."""
    if not (path := folder / RECORD).is_file():
        return None
    try:
        return checked_languages(msgspec.json.decode(path.read_bytes(), type=_Record).languages)
    except msgspec.DecodeError, UserError:
        return None


class _Record(msgspec.Struct):
    languages: tuple[str, str] = ENGLISH_TO_JAPANESE


def _shuffled_groups(pairs: list[Pair]) -> list[list[Pair]]:
    """Pairs grouped by source, in an order that depends on no random generator or line order."""
    groups = defaultdict(list)
    for pair in pairs:
        groups[hashlib.sha256(source_key(pair).encode()).digest()].append(pair)
    return [sorted(groups[digest]) for digest in sorted(groups)]


def _hold_out(groups: list[list[Pair]], size: int) -> tuple[list[Pair], list[list[Pair]]]:
    """Take `size` pairs in whole groups, and return them with the other groups."""
    held: list[Pair] = []
    rest = []
    for group in groups:
        if len(held) + len(group) <= size:
            held += group
        else:
            rest.append(group)
    if rest and len(held) < size:  # no group fits: the surplus of one must go unused
        held += rest.pop(0)[: size - len(held)]
    return held, rest
