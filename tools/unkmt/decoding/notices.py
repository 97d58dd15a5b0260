"""What a reader of some translations cannot see in them: unknown words, and endings cut off."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from unkmt.errors import note
from unkmt.text import subwords
from unkmt.text.vocabulary import UNK

EXAMPLES = 5


@dataclass
class Notices:
    """Counts in bounded memory, until `say`."""

    unknown: int = 0
    unknown_at: dict[str, int] = field(default_factory=dict)  # the first words, and their lines
    cut: int = 0
    first_cut: str = ""

    def count_unknown(self, line: int, tokens: Sequence[str], ids: Sequence[int]) -> None:
        start = 0
        for word in subwords.by_word(tokens) if UNK in ids else ():
            if UNK in ids[start : start + len(word)]:
                self.unknown += 1
                if len(self.unknown_at) < EXAMPLES:
                    self.unknown_at.setdefault(subwords.join(word)[:40], line)
            start += len(word)

    def count_cut(self, line: int, output: Sequence[str], max_length: int) -> None:
        if len(output) >= max_length:
            self.cut += 1
            self.first_cut = self.first_cut or f"--max-length {max_length}, first on line {line}"

    def say(self) -> None:
        """On standard error. Counting then starts again."""
        if self.unknown:
            examples = ", ".join(f"{word!r} (line {n})" for word, n in self.unknown_at.items())
            more = ", ..." * (self.unknown > len(self.unknown_at) == EXAMPLES)
            note(f"source words unknown to the model: {self.unknown}; {examples}{more}")
        if self.cut:
            note(f"translations cut at the length limit: {self.cut}; {self.first_cut}")
        self.unknown, self.unknown_at, self.cut, self.first_cut = 0, {}, 0, ""
