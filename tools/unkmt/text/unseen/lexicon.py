"""A lexicon's file: a header, then a sorted line for each word, so that loading parses nothing.

    walrus <TAB> 0 <TAB> セイウチ n 0.412 dictionary <TAB> ...

The number is how often the training text has the word as spelt there.
"""

import json
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from unkmt.errors import UserError
from unkmt.system.files import open_input
from unkmt.text.lines import line_error, write_lines

FORMAT = "unkmt lexicon 1"
LONGEST_PHRASE = 3  # words
BLOCK = 2048  # bytes


class Entry(NamedTuple):
    text: str
    word_class: str = "n"  # JMdict's, which says how it inflects
    probability: float = 1.0  # that a translation of the word uses it
    origin: str = "copied"  # or glossary, dictionary, corpus

    @property
    def part_of_speech(self) -> str:
        if self.word_class.startswith("v"):
            return "verb"
        return self.word_class[:3] if self.word_class.startswith("ad") else "noun"


class Row(NamedTuple):
    seen: int = 0
    entries: tuple[Entry, ...] = ()  # the likeliest first


_UNLISTED = Row()


class Header(NamedTuple):
    source: str = ""  # a language that has rules of its own: en or ja
    target: str = ""
    wide_digits: bool = False  # whether the target text mostly writes １２３
    credit: str = ""


class Lexicon:
    def __init__(self, data: bytes, path: str | Path) -> None:
        self.data, self._path = data, path
        self._start = data.find(b"\n") + 1
        try:
            fields = json.loads(data[: self._start])
            is_ours = fields.pop("format") == FORMAT and data.endswith(b"\n")
            self.header = Header(**fields)
        except ValueError, TypeError, KeyError, AttributeError, RecursionError:
            is_ours = False
        if not is_ours or list(map(type, self.header)) != list(map(type, Header())):
            remedy = "`unkmt lexicon` makes one, and your own terms go in --glossary"
            raise line_error(path, 1, f"not a lexicon; {remedy}")
        self.seen = lru_cache(50_000)(self._seen)

    @classmethod
    def load(cls, path: str | Path) -> Lexicon:
        with open_input(path) as file:
            return cls(file.read(), path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.data, self._path)

    def rows(self) -> Iterator[tuple[str, Row]]:
        start = self._start
        while start < len(self.data):
            yield self._parse(start)
            start = self.data.index(b"\n", start) + 1

    @cached_property
    def _blocks(self) -> tuple[list[int], list[bytes]]:
        """Where the first line of each block starts, then the end; and how those lines begin."""
        data = self.data
        starts = [data.rfind(b"\n", 0, at) + 1 for at in range(self._start, len(data), BLOCK)]
        return [*starts, len(data)], [data[at : data.find(b"\t", at) + 1] for at in starts]

    def row(self, word: str) -> Row:
        """Not cached: so many small objects would keep the garbage collector busy."""
        at = self._find(word)
        return self._parse(at)[1] if at else _UNLISTED

    def _seen(self, word: str) -> int:
        at = self._find(word)
        return self._parse(at, with_entries=False)[1].seen if at else 0

    def _find(self, word: str) -> int:
        """Where its line starts, or 0. A plain search beats bisection within a block."""
        wanted, (starts, words) = word.encode(errors="replace") + b"\t", self._blocks
        after = bisect_right(words, wanted)
        return after and self.data.find(b"\n" + wanted, starts[after - 1] - 1, starts[after]) + 1

    def _parse(self, start: int, with_entries: bool = True) -> tuple[str, Row]:
        try:
            word, seen, *cells = (
                self.data[start : self.data.index(b"\n", start)].decode().split("\t")
            )
            fields = (cell.rsplit(" ", 3) for cell in cells if with_entries)
            entries = (Entry(text, kind, float(p), origin) for text, kind, p, origin in fields)
            return word, Row(int(seen), tuple(entries))
        except ValueError:
            number = self.data.count(b"\n", 0, start) + 1
            raise line_error(self._path, number, "damaged; make the lexicon again") from None


def is_foreign(path: Path) -> bool:
    """Whether there is a file, and it does not begin as a lexicon."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return FORMAT.encode() not in file.readline(100)


def write_lexicon(path: str | Path, header: Header, rows: Mapping[str, Row]) -> None:
    if Path(path).suffix.lower() == ".gz":
        raise UserError(f"{path}: a lexicon is searched as it lies, and cannot be compressed")

    def line(word: str) -> str:
        seen, entries = rows[word]
        cells = (f"{e.text} {e.word_class} {e.probability:.3g} {e.origin}" for e in entries)
        return "\t".join([word, str(seen), *cells])

    write_lines(path, [json.dumps({"format": FORMAT} | header._asdict()), *map(line, sorted(rows))])
