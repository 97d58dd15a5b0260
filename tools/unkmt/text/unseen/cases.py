"""Test sentences, each with something unseen that must reach the translation exactly once."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from unkmt.errors import UserError
from unkmt.text.corpus_table import unquote
from unkmt.text.lines import display_name, line_error, read_lines
from unkmt.text.table_rows import TAB, read_rows, separator_of

DEFAULT_CASES = Path(__file__).with_name("cases.tsv")


class Case(NamedTuple):
    kind: str
    sentence: str
    accepted: list[str]

    def is_met_by(self, translation: str) -> bool:
        spellings = sorted(map(comparable, self.accepted), key=len, reverse=True)
        any_one = "|".join(map(re.escape, spellings))
        return len(re.findall(f"(?<![0-9])(?:{any_one})(?![0-9])", comparable(translation))) == 1


def comparable(text: str) -> str:
    """With narrow digits, and no commas between thousands."""
    return re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text))


def read_cases(path: str | Path, encoding: str = "utf-8") -> list[Case]:
    lines = ["" if line.startswith("#") else line for line in read_lines(path, encoding)]
    separator, cases = separator_of(lines), list[Case]()
    for number, cells in read_rows(path, lines, separator):
        match [unquote(cell) if separator == TAB else cell for cell in cells]:
            case [kind, *_] if kind.lower() == "kind" and not cases:
                pass
            case [kind, sentence, accepted, *rest] if (
                kind and sentence and accepted.strip("| ") and not any(rest)
            ):
                spellings = filter(None, map(str.strip, accepted.split("|")))
                cases.append(Case(kind, sentence, list(spellings)))
            case _:
                expected = "expected a kind, a sentence, and accepted spellings separated by |"
                raise line_error(path, number, expected)
    if not cases:
        raise UserError(f"{display_name(path)} has no cases")
    return cases
