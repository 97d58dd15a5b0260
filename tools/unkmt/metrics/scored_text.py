"""Read a translation and its references, refusing what cannot be scored."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unkmt.errors import UserError
from unkmt.metrics.bleu import Sentences
from unkmt.metrics.tokeniser import is_spaced_language
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    display_name,
    line_error,
    read_lines,
    require_same_length,
    require_within_limit,
    split_tokens,
)
from unkmt.text.pairs import JAPANESE, mostly

_JOINED_AS_CSV = re.compile('[。！？]"?[,;]')  # no Japanese sentence goes on like this
_QUOTED = re.compile('"(?:[^"]|"")*"')


@dataclass(frozen=True)
class Reader:
    encoding: str = "utf-8"
    nfkc: bool = False  # the limit on length then holds after NFKC too

    def lines(self, path: Path) -> Iterator[str]:
        """One sentence a line."""
        for number, line in enumerate(read_lines(path, self.encoding), 1):
            yield self._within_limits(line, path, number)

    def sentences(self, path: Path) -> list[list[str]]:
        return list(map(split_tokens, self.lines(path)))

    def translations(
        self,
        hypothesis_files: Sequence[Path],
        reference_files: Sequence[Path],
        source_file: Path | None = None,
    ) -> tuple[list[Sentences], list[Sentences], Sentences | None]:
        """Each file's hypotheses, each whole reference translation, and any sources."""
        files = [*hypothesis_files, *filter(None, [source_file])]
        texts, references = self.test_set(files, reference_files)
        sources = texts.pop() if source_file else None
        for path, hypotheses in zip(hypothesis_files, texts, strict=True):
            _require_one_language(display_name(path), hypotheses, references)
        return texts, list(references.values()), sources

    def test_set(
        self, files: Sequence[Path], reference_files: Sequence[Path]
    ) -> tuple[list[Sentences], dict[str, Sentences]]:
        """Texts that match line for line. The references go by what an error calls them."""
        texts: dict[str, Sentences] = {display_name(path): self.sentences(path) for path in files}
        references: dict[str, Sentences] = {}
        for path in reference_files:
            columns = self._columns(path)
            if not columns:
                raise UserError(f"{display_name(path)}: no reference text to score against")
            for number, column in columns.items():
                name = display_name(path) + f", column {number}" * (len(columns) > 1)
                references[name] = column
        count = _common_length(texts | references)
        return (
            [texts[display_name(path)][:count] for path in files],
            {name: column[:count] for name, column in references.items()},
        )

    def _columns(self, path: Path) -> dict[int, Sentences]:
        """The references of one file, where tabs part them, by the number of their column."""
        lines = list(read_lines(path, self.encoding))
        if mostly(_JOINED_AS_CSV, lines):
            first = next(n for n, line in enumerate(lines, 1) if _JOINED_AS_CSV.search(line))
            cause = "references joined by a comma or semicolon; use tabs, or a file for each"
            raise line_error(path, first, cause)
        rows = [
            [split_tokens(self._within_limits(cell, path, number)) for cell in cells]
            for number, cells in enumerate(_cells(lines), 1)
        ]
        widths = [sum(map(bool, row)) for row in rows]
        if max(widths, default=0) <= 1:  # any tab is only padding
            return {1: [max(row, key=len) for row in rows]} if any(widths) else {}
        filled = sorted({index for row in rows for index, cell in enumerate(row) if cell})
        for number, row in enumerate(rows, 1):
            if any(row) and len(row) <= filled[-1]:  # a stray tab must not cut a reference in two
                widest = next(n for n, other in enumerate(rows, 1) if any(other[filled[-1] :]))
                cause = (
                    f"{filled[-1] + 1} tab-separated references, but line {number} has {len(row)}; "
                    "give every line as many tabs, or remove the stray one"
                )
                raise line_error(path, widest, cause)
        return {index + 1: [row[index] if any(row) else [] for row in rows] for index in filled}

    def _within_limits(self, sentence: str, path: Path, number: int) -> str:
        """MeCab's time grows as the square of a run of like characters."""
        length = len(sentence)
        if self.nfkc and length <= MAX_SENTENCE_CHARACTERS:
            length = len(unicodedata.normalize("NFKC", sentence))
        if length > MAX_SENTENCE_CHARACTERS:
            cause = f"over {MAX_SENTENCE_CHARACTERS} characters; put one sentence on each line"
            raise line_error(path, number, cause)
        require_within_limit(split_tokens(sentence), path, number)
        return sentence


def _common_length(texts: dict[str, Sentences]) -> int:
    """Blank lines after the end of another text shift nothing, so they do not count."""
    lengths = {name: len(sentences) for name, sentences in texts.items()}
    shortest = min(lengths, key=lengths.__getitem__)
    for name, sentences in texts.items():
        if any(sentences[lengths[shortest] :]):
            one, other = (text for text in texts if text in (name, shortest))
            require_same_length(one, lengths[one], other, lengths[other])
    return lengths[shortest]


def _cells(lines: Sequence[str]) -> list[list[str]]:
    """Without a spreadsheet's quotes: those around every cell, or around doubled ones.

    The csv module would also take them from a line of dialogue that `paste` had joined.
    """
    rows = [line.split("\t") for line in lines]
    if all(len(row) == 1 for row in rows):
        return rows
    all_quoted = all(_QUOTED.fullmatch(cell) for row in rows for cell in row if cell)

    def unquote(cell: str) -> str:
        quoted = _QUOTED.fullmatch(cell) and (all_quoted or '""' in cell)
        return cell[1:-1].replace('""', '"') if quoted else cell

    return [list(map(unquote, row)) for row in rows]


def _require_one_language(
    hypothesis_name: str, hypotheses: Sentences, references: dict[str, Sentences]
) -> None:
    """Sources or ids, taken for references, would give a wrong score and no sign of it."""
    japanese = [name for name, sentences in references.items() if is_japanese_text(sentences)]
    others = [name for name in references if name not in japanese]
    if not japanese and is_japanese_text(hypotheses):
        japanese = [hypothesis_name]
        others = [name for name in others if is_spaced_language(references[name])]
    if japanese and others:
        raise UserError(
            f"{others[0]} is not Japanese, but {japanese[0]} is; "
            "give only reference translations, without sources or ids"
        )


def is_japanese_text(sentences: Sentences) -> bool:
    return mostly(JAPANESE, list(map("".join, sentences))) and not is_spaced_language(sentences)
