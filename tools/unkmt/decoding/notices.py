"""What a reader of some translations cannot see in them: unknown words, and endings cut off."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from unkmt.decoding.replacement import Replaced, Replacer
from unkmt.decoding.writing import Word
from unkmt.errors import note
from unkmt.text import subwords
from unkmt.text.vocabulary import SPECIALS, UNK

EXAMPLES = 5


@dataclass
class _Tally:
    total: int = 0
    first: dict[str, int | None] = field(default_factory=dict)  # some words, and their lines

    def add(self, word: str, line: int | None = None) -> None:
        self.total += 1
        if len(self.first) < EXAMPLES:
            self.first.setdefault(word[:40], line)

    def say(self, what: str) -> None:
        if self.total:
            examples = (f"{word!r}" + f" (line {n})" * bool(n) for word, n in self.first.items())
            more = ", ..." * (self.total > len(self.first) == EXAMPLES)
            note(f"{what}: {self.total}; {', '.join(examples)}{more}")


@dataclass
class Notices:
    """Counts in bounded memory, until `say`."""

    unknown: _Tally = field(default_factory=_Tally)
    copied: _Tally = field(default_factory=_Tally)
    unplaced: _Tally = field(default_factory=_Tally)
    idle_entries: _Tally = field(default_factory=_Tally)  # of --unk-dictionary
    idle_for_unknown: _Tally = field(default_factory=_Tally)  # those whose words the model lacks
    has_replaced: bool = False
    cut: int = 0
    first_cut: str = ""

    def count_unknown(self, line: int, tokens: Sequence[str], ids: Sequence[int]) -> None:
        start = 0
        for word in subwords.by_word(tokens) if UNK in ids else ():
            if UNK in ids[start : start + len(word)] and word[0] != SPECIALS[UNK]:  # a stand-in
                self.unknown.add(subwords.join(word), line)
            start += len(word)

    def count_words(self, line: int, words: Iterable[Word]) -> None:
        for word in words:
            if word.reason == "unknown" and word.origin == "copied":
                self.copied.add(word.source, line)
            if not word.placed:
                self.unplaced.add(word.source, line)

    def count_entries(
        self, replacer: Replacer, source: Sequence[str], ids: Sequence[int], output: Sequence[str]
    ) -> None:
        """Those of the dictionary that the source has, and the translation lacks."""
        self.has_replaced |= any(isinstance(token, Replaced) for token in output)
        dictionary, text = replacer.dictionary or {}, subwords.join(output)
        for word, tokens in replacer.units(source):
            if word in dictionary and dictionary[word] not in text:
                self.idle_entries.add(word)
                if UNK in ids[tokens]:
                    self.idle_for_unknown.add(word)

    def count_cut(self, line: int, output: Sequence[str], max_length: int) -> None:
        if len(output) >= max_length:
            self.cut += 1
            self.first_cut = self.first_cut or f"--max-length {max_length}, first on line {line}"

    def say(self) -> None:
        """On standard error. Counting then starts again."""
        self.unknown.say("source words unknown to the model")
        self.copied.say("unknown words kept in their own letters")
        self.unplaced.say("terms that the model found no place for, added in brackets")
        # A learnt dictionary has every word, and is not meant to act on those that the model knows.
        (self.idle_for_unknown if self.has_replaced else self.idle_entries).say(
            "dictionary entries with no UNK to replace (`unkmt translate --glossary` needs none)"
        )
        if self.cut:
            note(f"translations cut at the length limit: {self.cut}; {self.first_cut}")
        vars(self).update(vars(Notices()))
