"""Splitting a corpus into train, dev and test, the same way everywhere and without leaks."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from unkmt.errors import UserError
from unkmt.text.lines import write_lines
from unkmt.text.pairs import Pair
from unkmt.text.tanaka import tanaka_pairs

PARTS = ("train", "dev", "test")
FILE_NAMES = [f"{part}.{language}" for part in PARTS for language in Pair._fields]
RECORD = "corpus.json"
HELD_OUT = 1000


@dataclass(frozen=True)
class Split:
    train: list[Pair]
    dev: list[Pair]
    test: list[Pair]

    def files(self) -> dict[str, list[str]]:
        """The lines of `train.en`, `train.ja`, `dev.en` and so on."""
        sides = [
            [pair[side] for pair in pairs]
            for pairs in (self.train, self.dev, self.test)
            for side in (0, 1)
        ]
        return dict(zip(FILE_NAMES, sides, strict=True))

    def sha256(self) -> str:
        """The hash of `cat train.en train.ja dev.en dev.ja test.en test.ja`."""
        text = "".join(f"{line}\n" for lines in self.files().values() for line in lines)
        return hashlib.sha256(text.encode()).hexdigest()

    def write(self, directory: Path) -> None:
        for name, lines in self.files().items():
            write_lines(directory / name, lines)


def is_within(pair: Pair, max_words: int | None) -> bool:
    return max_words is None or pair.en.count(" ") < max_words


def split_corpus(
    pairs: list[Pair],
    max_words: int | None = None,
    train_size: int | None = None,
    dev_size: int | None = None,
    test_size: int | None = None,
) -> Split:
    """Split by English sentence. Dev and test default to 1,000 pairs, or a tenth of few."""
    if max_words is not None:
        pairs = [pair for pair in pairs if is_within(pair, max_words)]
        if not pairs:
            raise UserError(f"no English sentence is within --max-words {max_words}; raise it")
    default = max(1, min(HELD_OUT, len(pairs) // 10))
    dev_size, test_size = dev_size or default, test_size or default
    test, rest = _hold_out(_shuffled_groups(pairs), test_size)
    dev, rest = _hold_out(rest, dev_size)
    if not rest:
        raise UserError(
            f"{len(pairs)} pairs leave nothing to train on after --dev-size {dev_size} and "
            f"--test-size {test_size}; lower these, or use more different sentences"
        )
    return Split([pair for group in rest for pair in group][:train_size], dev, test)


def pinned_split(**options: int | None) -> Split:
    """The split of the pinned Tanaka Corpus for the `options` that a corpus.json records."""
    return split_corpus(tanaka_pairs(), **options)


def _shuffled_groups(pairs: list[Pair]) -> list[list[Pair]]:
    """Pairs grouped by source, in an order that depends on no random generator or line order."""
    groups = defaultdict(list)
    for pair in pairs:
        # Without spaces, as MeCab makes one source of `Hi, Tom` and `Hi , Tom`.
        groups[hashlib.sha256(pair.en.replace(" ", "").encode()).digest()].append(pair)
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
