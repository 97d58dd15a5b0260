"""Corpora in a table, as people, spreadsheets, Anki and Tatoeba save them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from unkmt.errors import UserError, note
from unkmt.text.languages import (
    ENGLISH_TO_JAPANESE,
    Languages,
    header_name,
    is_japanese,
    language_name,
)
from unkmt.text.lines import display_name, line_error
from unkmt.text.pairs import JAPANESE, Pair, mostly, tidy
from unkmt.text.table_rows import TAB, Row, find_quoting, read_rows, separator_of, unquote

_HEADER_WITHIN = 20  # rows
_LATIN, _LETTER = re.compile("[A-Za-z]"), re.compile(r"[^\W\d_]")
_SENTENCE = re.compile(r"\S \S+ \S|[.?!]\W?$")
_ID = re.compile(r"^(?=\D*\d)[!-~]*[^\s.!?]$", re.ASCII)
_ATTRIBUTION = re.compile(r"^(CC[- ]?(BY|0)|Attribution|https?://|[a-z0-9.-]+\.[a-z]{2,}(/\S*)?$)")
ENGLISH_NAME, JAPANESE_NAME = map(header_name, ENGLISH_TO_JAPANESE)
ROLE_NAME = re.compile(r"source|src|target|tgt|trg|translation|front|back|原文|訳文", re.I)


@dataclass(frozen=True)
class TableLayout:
    """What the user has said about a table. Whatever is None is read off the table itself."""

    columns: tuple[int, int] | None = None  # of source and of target, counted from 1
    skip_lines: int | None = None
    quotes: str | None = None  # "keep" or "remove"


def read_table(
    path: str | Path, lines: list[str], layout: TableLayout, languages: Languages
) -> dict[int, Pair]:
    """The pairs in `lines` by number, with an empty side wherever the table has an empty cell."""
    separator = separator_of(lines[layout.skip_lines :])
    rows = every_row = read_rows(path, lines, separator, layout.skip_lines or 0)
    header = None
    if layout.skip_lines is None:
        header, rows = _without_preamble(rows, languages)
    if not rows:
        raise UserError(
            f"{display_name(path)}: no sentence pairs; give a table with tabs or commas, "
            "an examples.utf, or a file for each language"
        )
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if layout.columns:
        columns = layout.columns[0] - 1, layout.columns[1] - 1
    else:
        columns = _find_columns(path, rows, width, header or [], languages)
    source, target = map(language_name, languages)
    places = f"{source} is column {columns[0] + 1} and {target} column {columns[1] + 1}, of {width}"
    for number, cells in rows:
        # A separator inside a sentence shows as a cell too many, and would shift or cut the pair.
        if len(cells) <= max(columns) or (not layout.columns and any(cells[width:])):
            cause = f"{len(cells)} columns, but {places}; mend the line, or give --columns"
            raise line_error(path, number, cause)
    if layout.skip_lines is None and header is None:
        _require_no_header(path, rows, columns, languages)
    if (layout.quotes or (separator == TAB and find_quoting(path, rows, columns))) == "remove":
        rows = [Row(number, [unquote(cell) for cell in cells]) for number, cells in rows]
    if titles := sorted({row.number for row in every_row} - {row.number for row in rows}):
        note(f"{path}: rows left out as title or header: {len(titles)}, from line {titles[0]}")
    if not layout.columns and ((*columns, width) != (0, 1, 2) or not languages.has_japanese):
        note(f"{path}: {places}")
    return {row.number: _pair(path, row, columns, languages) for row in rows}


def _without_preamble(rows: list[Row], languages: Languages) -> tuple[list[str] | None, list[Row]]:
    """Take titles, comments and a header off the top. Return the header's names and the rest."""
    titles = len(list(takewhile(_is_title, rows)))
    # More than a few are no titles but damaged pairs, which must be reported.
    rows = rows[titles:] if titles <= _HEADER_WITHIN or titles == len(rows) else rows
    for index, (_, cells) in enumerate(rows[:_HEADER_WITHIN]):
        names = [unquote(cell).lstrip("# ") for cell in cells]
        patterns = (*map(header_name, languages), ROLE_NAME)
        # Language codes such as `eng` look like names, but stand in the next row too.
        below = {cell for row in rows[index + 1 : index + 2] for cell in map(unquote, row.cells)}
        fresh = [name for name in names if name not in below]
        if sum(any(pattern.fullmatch(name) for pattern in patterns) for name in fresh) >= 2:
            return names, [row for row in rows[index:] if row.cells != cells]
        if any(map(JAPANESE.search, cells)) or sum(bool(_SENTENCE.search(c)) for c in cells) > 1:
            break  # the pairs have begun
    return None, rows


def _is_title(row: Row) -> bool:
    return sum(bool(unquote(cell)) for cell in row.cells) < 2


def _script(language: str) -> re.Pattern[str]:
    return JAPANESE if is_japanese(language) else _LATIN if language == "en" else _LETTER


def _find_columns(
    path: str | Path, rows: list[Row], width: int, header: list[str], languages: Languages
) -> tuple[int, int]:
    """By script, then by header, and of two that are alike in both, by their order."""
    found: list[list[int]] = [[], []]
    whole_rows = (map(unquote, row.cells) for row in rows if len(row.cells) == width)
    for index, cells in enumerate(zip(*whole_rows, strict=True)):
        is_label = len(cells) > 1 and len(set(cells)) == 1  # such as `eng`
        if is_label or mostly(_ATTRIBUTION, cells) or mostly(_ID, cells):
            continue
        for candidates, language in zip(found, languages, strict=True):
            if mostly(JAPANESE, cells) == is_japanese(language) and mostly(
                _script(language), cells
            ):
                candidates.append(index)
    for own, other, language in zip(found, found[::-1], languages, strict=True):
        if named := [
            i for i in own if i < len(header) and header_name(language).fullmatch(header[i])
        ]:
            own[:], other[:] = named, [i for i in other if i not in named]
    choices = [(source, target) for source in found[0] for target in found[1] if source != target]
    if len({frozenset(choice) for choice in choices}) == 1:
        return choices[0]
    listed = "; ".join(
        f"{language_name(language)}: {' or '.join(str(i + 1) for i in columns) or 'none'}"
        for language, columns in zip(languages, found, strict=True)
    )
    raise UserError(
        f"{display_name(path)}: cannot tell the columns apart ({listed}); "
        "give their numbers with --columns SRC TGT, or other --languages"
    )


def _require_no_header(
    path: str | Path, rows: list[Row], columns: tuple[int, int], languages: Languages
) -> None:
    """A first row that is unlike the rest: in its script, or with none to go by, in its length."""
    number, first = rows[0].number, [rows[0].cells[i] for i in columns]
    usual = list(map(_script, languages)) if languages.has_japanese else [_SENTENCE] * 2
    alike = [bool(pattern.search(cell)) for pattern, cell in zip(usual, first, strict=True)]
    if all(first) and not (all if languages.has_japanese else any)(alike):
        side = 1 - languages.spaced_side
        if mostly(usual[side], [row.cells[columns[side]] for row in rows]):
            remedy = f"Give --skip-lines {number} if so, and --skip-lines {number - 1} if not"
            raise line_error(
                path, number, f"is {first[0][:30]!r}, {first[1][:30]!r} a header? {remedy}"
            )


def _pair(path: str | Path, row: Row, columns: tuple[int, int], languages: Languages) -> Pair:
    pair = Pair(*(tidy(row.cells[i], path, row.number) for i in columns))
    side = languages.spaced_side
    if (
        JAPANESE.search(pair[side])
        and pair[1 - side]
        and languages.has_japanese
        and not JAPANESE.search(pair[1 - side])
    ):
        held = f"column {columns[side] + 1}, which holds the {language_name(languages[side])}"
        raise line_error(path, row.number, f"Japanese in {held}")
    return pair
