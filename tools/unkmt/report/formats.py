"""A table, and how it is written as Markdown, LaTeX and CSV. Text stays text in each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_MARKUP = re.compile(r"[\\|*`\[$]|<(?! )")  # `p < 0.001` opens no tag
# What a spreadsheet would run as a formula, or read as a number or a date.
_NOT_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]|[\d.][\d.,:/e+%-]*$", re.I)
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {chr(control): " " for control in (*range(32), 127)}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # or the `\\` before a row would take these for its options
        "*": "{*}",
        "±": r"$\pm$",
        "–": r"\textendash{}",
    }
)
_LONG_CELL = 36  # characters; a LaTeX column with longer text wraps


@dataclass(frozen=True)
class Figure:
    """A cell such as `0.250 ± 0.012`, with its parts for CSV, each by its column's suffix."""

    text: str
    parts: Mapping[str, float | str] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text


Cell = str | Figure


@dataclass(frozen=True)
class Table:
    name: str  # for --table, and for LaTeX's label
    title: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]
    notes: list[str] = field(default_factory=list)
    subject: str = ""  # which runs it is about, for a table that stands alone

    @property
    def caption(self) -> str:
        return f"{self.subject}: {self.title}" if self.subject else self.title


def markdown(table: Table, alone: bool = False) -> str:
    rows = [[escape(str(cell)) for cell in row] for row in (table.header, *table.rows)]
    # The last column may hold long sentences, to which padding would wrap every line.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[-1] = len(table.header[-1])
    rows.insert(1, ["-" * width for width in widths])
    body = "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)
    title = table.caption if alone else table.title
    return "\n\n".join([f"### {title}", body, *map(escape, table.notes)])


def escape(text: str) -> str:
    """Keep a folder's name from being read as Markdown or HTML."""
    return _MARKUP.sub(r"\\\g<0>", text)


def latex(table: Table) -> str:
    """A float that needs only booktabs. If too wide, it is centred, or with graphicx shrunk."""
    columns = list(zip(*table.rows, strict=True))
    # A word to a line, so that a header is no wider than its figures.
    stacks = (r"\\".join(map(_latex_cell, name.split())) for name in table.header)
    header = [
        rf"\shortstack[{'r' if _has_figures(column) else 'l'}]{{{stack}}}"
        if r"\\" in stack
        else stack
        for stack, column in zip(stacks, columns, strict=True)
    ]
    notes = _latex_cell(" ".join(table.notes))
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{_latex_cell(table.caption)}}}\label{{tab:{table.name}}}",
            rf"\sbox0{{\begin{{tabular}}{{{''.join(map(_latex_column, columns))}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(map(_latex_cell, row)) + r" \\" for row in table.rows),
            r"\bottomrule",
            r"\end{tabular}}%",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth",
            r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
            r"\makebox[\linewidth]{\usebox0}",
            *[rf"\par\smallskip\raggedright {notes}"] * bool(notes),
            r"\end{table}",
        ]
    )


def _has_figures(column: Sequence[Cell]) -> bool:
    return any(isinstance(cell, Figure) for cell in column)


def _latex_column(column: Sequence[Cell]) -> str:
    if _has_figures(column):
        return "r"
    return r"p{0.33\linewidth}" if any(len(str(cell)) > _LONG_CELL for cell in column) else "l"


def _latex_cell(cell: Cell) -> str:
    text = str(cell).translate(_LATEX)
    if isinstance(cell, Figure):
        return re.sub(r"[+-](?=\d)", r"$\g<0>$", text)
    return re.sub("-(?=-)", "-{}", text)  # or TeX would set a dash


def comma_separated(table: Table) -> str:
    """One header row and nothing else but data. Each part of a figure has its own column."""
    columns = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        parts = [cell.parts if isinstance(cell, Figure) else {"": cell} for cell in cells]
        for suffix in dict.fromkeys(["", *(suffix for own in parts for suffix in own)]):
            values = [f"{name} {suffix}".rstrip(), *(own.get(suffix, "") for own in parts)]
            columns.append(list(map(_csv_cell, values)))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().removesuffix("\n")


def _csv_cell(value: float | str) -> str:
    if isinstance(value, str):
        return "'" * bool(_NOT_TEXT.match(value)) + value.replace("\r", " ")
    return str(value) if isinstance(value, int) else f"{value:z.6g}"
