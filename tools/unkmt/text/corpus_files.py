"""Reading a user's corpus: an examples.utf, a table or two parallel files, by path or URL."""

import http.client
import re
import shutil
import tempfile
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from unkmt.errors import UserError
from unkmt.text.corpus_table import TableLayout, read_table
from unkmt.text.lines import display_name, line_error, read_lines, require_same_length
from unkmt.text.pairs import JAPANESE, Pair, mostly, tidy

_URL = re.compile(r"(?:https?|ftp|file)://[^/?#]*(?P<path>[^?#]*)", re.I)
_EXAMPLE = re.compile(r"A: (?P<ja>[^\t]*)\t(?P<en>[^\t]*)\t*")


def base_name(source: str) -> str:
    """The name of a file or URL, without folders, credentials or query."""
    url = _URL.match(source)
    return Path(unquote(url["path"]) if url else source).name


def read_corpus(
    sources: Sequence[str], encoding: str = "utf-8", layout: TableLayout | None = None
) -> list[Pair]:
    """Every pair in one or two sources, those with an empty side included."""
    layout = layout or TableLayout()
    texts = [_lines(source, encoding) for source in sources]
    names = [base_name(source) if _URL.match(source) else source for source in sources]
    if len(sources) == 1 and not _is_examples(texts[0]):
        return read_table(names[0], texts[0], layout)
    if layout != TableLayout():
        raise UserError("--columns, --skip-lines and --quotes are for one tab-separated file")
    if len(sources) == 1:
        return _read_examples(names[0], texts[0])
    return _read_parallel(names, texts)


def _lines(source: str, encoding: str) -> list[str]:
    if not _URL.match(source):
        return list(read_lines(source, encoding))
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, f"corpus{Path(base_name(source)).suffix}")
        try:
            with urllib.request.urlopen(source, timeout=60) as response, copy.open("wb") as file:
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


def _read_examples(name: str, lines: list[str]) -> list[Pair]:
    """The Tanaka Corpus's own format: `A: Japanese<TAB>English#ID=1_2`, then a `B:` index line."""
    pairs = []
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(("#", "B:")):
            continue
        example = _EXAMPLE.fullmatch(line)
        if not example:
            raise line_error(name, number, "expected `A: Japanese<TAB>English`, `B:` or `#`")
        english = example["en"].rsplit("#ID=", 1)[0].rstrip(" ")
        english = english.removesuffix("[M]").removesuffix("[F]")  # the speaker's sex
        pairs.append(Pair(tidy(english, name, number), tidy(example["ja"], name, number)))
    return pairs


def _read_parallel(names: list[str], texts: list[list[str]]) -> list[Pair]:
    require_same_length(names[0], len(texts[0]), names[1], len(texts[1]))
    first, second = (
        [tidy(line, name, number) for number, line in enumerate(lines, 1)]
        for name, lines in zip(names, texts, strict=True)
    )
    swapped = mostly(JAPANESE, first)
    if any(first) and (first == second or (swapped and mostly(JAPANESE, second))):
        raise UserError(
            f"{display_name(names[0])} and {display_name(names[1])} are in the same language; "
            "give an English and a Japanese file"
        )
    return list(map(Pair, second, first) if swapped else map(Pair, first, second))
