"""Reading a user's corpus: an examples.utf, a table or two parallel files, by path or URL."""

import http.client
import re
import shutil
import tempfile
import unicodedata
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from unkmt.errors import UserError, note
from unkmt.system.files import atomic_write
from unkmt.text.corpus_table import TableLayout, read_table
from unkmt.text.lines import display_name, line_error, read_lines
from unkmt.text.pairs import Corpus, Pair, mostly, tidy
from unkmt.text.parallel_files import read_parallel

_URL = re.compile(r"(?:https?|ftp|file)://[^/?#]*(?P<path>[^?#]*)", re.I)
_EXAMPLE = re.compile(r"A: (?P<ja>[^\t]*)\t(?P<en>[^\t]*)\t*")
# Not U+3000, which Japanese uses, nor the joiners that emoji need.
_PASTED = str.maketrans("\xa0\u2007\u2009\u202f", "    ", "\xad\u200b\u200e\u200f\u2060\ufeff")


def base_name(source: str) -> str:
    """The name of a file or URL, without folders, credentials or query."""
    url = _URL.match(source)
    return Path(unquote(url["path"]) if url else source).name


def local_files(sources: Sequence[str]) -> list[str]:
    """The sources that are on this machine, as paths."""
    return [
        unquote(url["path"]) if url else source
        for source in sources
        if not (url := _URL.match(source)) or source.lower().startswith("file:")
    ]


def read_corpus(
    sources: Sequence[str], encoding: str = "utf-8", layout: TableLayout | None = None
) -> Corpus:
    """Every pair in one or two sources, those with an empty side included."""
    layout = layout or TableLayout()
    names = [base_name(source) if _URL.match(source) else source for source in sources]
    texts = [_plain(_lines(s, encoding), name) for s, name in zip(sources, names, strict=True)]
    if len(sources) == 1 and not _is_examples(texts[0]):
        return Corpus(Pair(names[0], names[0]), read_table(names[0], texts[0], layout))
    if layout != TableLayout():
        raise UserError("--columns, --skip-lines and --quotes are for one table")
    if len(sources) == 1:
        return Corpus(Pair(names[0], names[0]), _read_examples(names[0], texts[0]))
    return read_parallel(names, texts)


def _plain(lines: list[str], name: str) -> list[str]:
    """Without differences that no one can see, but that would make other tokens."""
    plain = [unicodedata.normalize("NFC", line.translate(_PASTED)) for line in lines]
    if changed := [n for n, (a, b) in enumerate(zip(lines, plain, strict=True), 1) if a != b]:
        note(
            f"{display_name(name)}: lines whose special spaces, invisible marks or separate "
            f"accents were made plain: {len(changed)}, from line {changed[0]}"
        )
    return plain


def _lines(source: str, encoding: str) -> list[str]:
    if not _URL.match(source):
        return list(read_lines(source, encoding))
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, f"corpus{Path(base_name(source)).suffix}")
        try:
            with urllib.request.urlopen(source, timeout=60) as response, atomic_write(copy) as file:
                shutil.copyfileobj(response, file)
                if getattr(response, "length", None):  # http.client takes an early end quietly
                    raise OSError("the connection closed early")
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise UserError(
                f"cannot download {source} ({error}); save it yourself, and give its path"
            ) from None
        try:
            return list(read_lines(copy, encoding))
        except UserError as error:
            raise UserError(str(error).replace(str(copy), base_name(source))) from None


def _is_examples(lines: list[str]) -> bool:
    return any(_EXAMPLE.fullmatch(line) and "#ID=" in line for line in lines[:1000]) or (
        mostly(re.compile("^[AB]: "), lines[:1000])
    )


def _read_examples(name: str, lines: list[str]) -> dict[int, Pair]:
    """The Tanaka Corpus's own format: `A: Japanese<TAB>English#ID=1_2`, then a `B:` index line."""
    pairs = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(("#", "B:")):
            continue
        example = _EXAMPLE.fullmatch(line)
        if not example:
            raise line_error(name, number, "expected `A: Japanese<TAB>English`, `B:` or `#`")
        english = example["en"].rsplit("#ID=", 1)[0].rstrip(" ")
        english = english.removesuffix("[M]").removesuffix("[F]")  # the speaker's sex
        pairs[number] = Pair(tidy(english, name, number), tidy(example["ja"], name, number))
    return pairs
