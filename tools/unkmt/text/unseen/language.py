"""What slots need to know of a language. These defaults suit any that puts spaces between words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

import regex

from unkmt.text.unseen.lexicon import Entry

Span = tuple[int, int]
DIGITS = r"[0-9]+(?:[.,:/-][0-9]+)*"


class Base(NamedTuple):
    """A word under which another may be listed."""

    key: str
    suffix: str = ""
    classes: tuple[str, ...] = ("",)  # how the word classes that can take the suffix begin


class Number(NamedTuple):
    start: int
    end: int
    digits: str  # as typed, or the digits of a number in words
    power: int = 0  # of ten: 6 for `3 million`
    unit: str = ""  # a currency's sign, %, or ° with its scale
    context: str = ""  # words that the model reads after the slot


class Date(NamedTuple):
    start: int
    end: int
    year: int  # 0 if it is not given, as the day may be
    month: int
    day: int
    context: str = ""  # as a number's


class Found(NamedTuple):
    """Where a translation stands in a sentence, and what the model learns to write there."""

    start: int
    end: int
    stem: str  # the slot takes its place
    ending: str = ""


class Language:
    code = ""
    capitals_mark_names = False
    articles: tuple[str, ...] = ()  # each with its space
    titles: tuple[str, ...] = ()  # before a person's name
    particles = frozenset[str]()  # within one
    function_words = frozenset[str]()  # in lower case; no name or phrase begins or ends with one
    honorifics: ClassVar[Mapping[str, str]] = {}  # how it writes the `-san` of a source's name
    word = regex.compile(r"\p{L}[\p{L}\p{M}]*")

    # As the source.

    def words(self, text: str) -> list[Span]:
        return [word.span() for word in self.word.finditer(text)]

    def bases(self, word: str) -> list[Base]:
        return [Base(word)]

    def relatives(self, word: str) -> list[Base]:
        """Where to look for a word of which no base is listed."""
        return []

    def numbers(self, text: str) -> Iterator[Number]:
        for number in re.finditer(rf"({DIGITS})(%?)", text):
            yield Number(*number.span(), number[1], unit=number[2])

    def dates(self, text: str) -> Iterator[Date]:
        return iter(())

    def spelt_numbers(self, text: str) -> Iterator[Number]:
        return iter(())

    # As the target.

    def lemmas(self, text: str) -> list[tuple[str, str]]:
        """Each word as a dictionary lists it, with its class; or with none, if it is grammar."""
        return [(word, "n") for word in self.word.findall(text)]

    def edges(self, text: str) -> set[int]:
        """Where words begin and end."""
        return {at for word in regex.finditer(r"\w+|\S", text) for at in word.span()}

    def find(self, entry: Entry, text: str, edges: set[int]) -> list[Found]:
        starts = (at for at in sorted(edges) if text.startswith(entry.text, at))
        spans = ((at, at + len(entry.text)) for at in starts) if entry.text in text else ()
        return [Found(start, end, entry.text) for start, end in spans if end in edges]

    def number(self, number: Number, typed: str, wide_digits: bool) -> Entry:
        return Entry(
            typed if typed[0].isascii() and not typed[0].isalpha() else number.digits, "num"
        )

    def date(self, date: Date, wide_digits: bool) -> Entry | None:
        """Or None, to leave its month to the model and give each of its numbers a slot."""
        return None

    def fill(self, entries: Sequence[Entry], after: str) -> tuple[Entry, str, str]:
        """For a slot that `after` follows: the entry that suits, its form, and the new `after`."""
        return entries[0], entries[0].text, after

    def full_name(self, parts: Sequence[str]) -> str | None:
        """From the spelling of each part; or None, to keep the name's own."""
        return None

    def aside(self, texts: Sequence[str]) -> str:
        """To follow a sentence that has no place for these."""
        return f" ({', '.join(texts)})"
