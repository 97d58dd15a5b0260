"""Corpora in a table, as people, spreadsheets, Anki and Tatoeba save them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from unkmt.errors import UserError, note
from unkmt.text.lines import display_name, line_error
from unkmt.text.pairs import JAPANESE, Pair, mostly, tidy
from unkmt.text.table_rows import TAB, Row, read_rows, separator_of

_HEADER_WITHIN = 20  # rows
_LATIN = re.compile("[A-Za-z]")
_ID = re.compile(r"^(?=\D*\d)[!-~]*[^\s.!?]$", re.ASCII)
_ATTRIBUTION = re.compile(r"^(CC[- ]?(BY|0)|Attribution|https?://|[a-z0-9.-]+\.[a-z]{2,}(/\S*)?$)")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
ENGLISH_NAME = re.compile(r"(en|eng|english|英語|英文)([ _-]?(text|sentence|文))?", re.I)
JAPANESE_NAME = re.compile(
    r"(ja|jp|jpn|japanese|日本語|和文|和訳)([ _-]?(text|sentence|文|訳))?", re.I
)
ROLE_NAME = re.compile(r"source|src|target|tgt|trg|translation|front|back|原文|訳文", re.I)


@dataclass(frozen=True)
class TableLayout:
    """What the user has said about a table. Whatever is None is read off the table itself."""

    columns: tuple[int, int] | None = None  # of English and of Japanese, counted from 1
    skip_lines: int | None = None
    quotes: str | None = None  # "keep" or "remove"


def read_table(path: str | Path, lines: list[str], layout: TableLayout) -> dict[int, Pair]:
    """The pairs in `lines` by number, with an empty side wherever the table has an empty cell."""
    separator = separator_of(lines[layout.skip_lines :])
    rows = every_row = read_rows(path, lines, separator, layout.skip_lines or 0)
    header = None
    if layout.skip_lines is None:
        header, rows = _without_preamble(rows)
    if not rows:
        raise UserError(
            f"{display_name(path)}: no sentence pairs; give a table with tabs or commas, "
            "an examples.utf, or an English and a Japanese file"
        )
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if layout.columns:
        en, ja = (column - 1 for column in layout.columns)
    else:
        en, ja = _find_columns(path, rows, width, header)
    for number, cells in rows:
        # A separator inside a sentence shows as a cell too many, and would shift or cut the pair.
        if len(cells) <= max(en, ja) or (not layout.columns and any(cells[width:])):
            raise line_error(
                path,
                number,
                f"{len(cells)} columns, but English is expected in column {en + 1} "
                f"and Japanese in column {ja + 1} of {width}; mend the line, or give --columns",
            )
    if layout.skip_lines is None and header is None:
        _require_no_header(path, rows, en, ja)
    if (layout.quotes or (separator == TAB and _find_quoting(path, rows, (en, ja)))) == "remove":
        rows = [Row(number, [unquote(cell) for cell in cells]) for number, cells in rows]
    if titles := sorted({row.number for row in every_row} - {row.number for row in rows}):
        note(f"{path}: rows left out as title or header: {len(titles)}, from line {titles[0]}")
    if (en, ja, width) != (0, 1, 2) and not layout.columns:
        note(f"{path}: English is column {en + 1} and Japanese column {ja + 1}, of {width}")
    return {row.number: _pair(path, row, en, ja) for row in rows}


def _without_preamble(rows: list[Row]) -> tuple[list[str] | None, list[Row]]:
    """Take titles, comments and a header off the top. Return the header's names and the rest."""
    titles = len(list(takewhile(_is_title, rows)))
    # More than a few are no titles but damaged pairs, which must be reported.
    rows = rows[titles:] if titles <= _HEADER_WITHIN or titles == len(rows) else rows
    for index, (_, cells) in enumerate(rows[:_HEADER_WITHIN]):
        names = [unquote(cell).lstrip("# ") for cell in cells]
        patterns = (ENGLISH_NAME, JAPANESE_NAME, ROLE_NAME)
        # Language codes such as `eng` look like names, but stand in the next row too.
        below = {cell for row in rows[index + 1 : index + 2] for cell in map(unquote, row.cells)}
        fresh = [name for name in names if name not in below]
        if sum(any(pattern.fullmatch(name) for pattern in patterns) for name in fresh) >= 2:
            return names, [row for row in rows[index:] if row.cells != cells]
        if any(JAPANESE.search(cell) for cell in cells):  # the pairs have begun
            break
    return None, rows


def _is_title(row: Row) -> bool:
    return sum(bool(unquote(cell)) for cell in row.cells) < 2


def _find_columns(
    path: str | Path, rows: list[Row], width: int, header: list[str] | None
) -> tuple[int, int]:
    english, japanese = [], []
    for index, column in enumerate(
        zip(*(row.cells for row in rows if len(row.cells) == width), strict=True)
    ):
        cells = [unquote(cell) for cell in column]
        is_label = len(cells) > 1 and len(set(cells)) == 1  # such as `eng`
        if is_label or mostly(_ATTRIBUTION, cells):
            continue
        if mostly(JAPANESE, cells):
            japanese.append(index)
        elif mostly(_LATIN, cells) and not mostly(_ID, cells):
            english.append(index)
    for candidates, name in ((english, ENGLISH_NAME), (japanese, JAPANESE_NAME)):
        named = [
            i for i, text in enumerate(header or []) if i in candidates and name.fullmatch(text)
        ]
        candidates[:] = named or candidates
    if len(english) != 1 or len(japanese) != 1:
        raise UserError(
            f"{display_name(path)}: cannot tell the columns apart (English: {_listed(english)}; "
            f"Japanese: {_listed(japanese)}); give their numbers with --columns EN JA"
        )
    return english[0], japanese[0]


def _listed(columns: list[int]) -> str:
    return " or ".join(str(index + 1) for index in columns) or "none"


def _require_no_header(path: str | Path, rows: list[Row], en: int, ja: int) -> None:
    number, cells = rows[0]
    if not (cells[en] and cells[ja]) or not mostly(JAPANESE, [row.cells[ja] for row in rows]):
        return
    if not (JAPANESE.search(cells[ja]) and _LATIN.search(cells[en])):
        raise line_error(
            path,
            number,
            f"is {cells[en][:30]!r}, {cells[ja][:30]!r} a header? "
            f"Give --skip-lines {number} if so, and --skip-lines {number - 1} if not",
        )


def _find_quoting(path: str | Path, rows: list[Row], columns: tuple[int, int]) -> str:
    """Tell a spreadsheet's quotation marks from those of speech."""
    sentences = [(row.number, row.cells[i]) for row in rows for i in columns if row.cells[i]]
    marked = [(number, cell) for number, cell in sentences if '"' in cell]
    if not marked or not all(_QUOTED.fullmatch(cell) for _, cell in marked):
        return "keep"
    if len(marked) == len(sentences) or any('"' in cell[1:-1] for _, cell in marked):
        return "remove"
    raise line_error(
        path,
        marked[0][0],
        f"are the quotation marks of {marked[0][1][:40]!r} a spreadsheet's? "
        "Give --quotes remove if so, and --quotes keep if not",
    )


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _pair(path: str | Path, row: Row, en: int, ja: int) -> Pair:
    pair = Pair(tidy(row.cells[en], path, row.number), tidy(row.cells[ja], path, row.number))
    if pair.ja and not JAPANESE.search(pair.ja) and JAPANESE.search(pair.en):
        raise line_error(path, row.number, f"Japanese in column {en + 1}, which holds the English")
    return pair
