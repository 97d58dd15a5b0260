"""Reading a user's corpus: an examples.utf, a table or two parallel files, by path or URL."""

import base64
import http.client
import re
import shutil
import tempfile
import unicodedata
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from unkmt.errors import UserError, note
from unkmt.system import guard
from unkmt.system.files import atomic_write
from unkmt.text.corpus import PINNED_LANGUAGES
from unkmt.text.corpus_table import TableLayout, read_table
from unkmt.text.languages import ENGLISH_TO_JAPANESE, Languages
from unkmt.text.lines import display_name, line_error, open_bytes, read_lines
from unkmt.text.pairs import Corpus, Pair, mostly, tidy
from unkmt.text.parallel_files import read_parallel

_URL = re.compile(
    r"\s*(?P<scheme>[a-z][a-z0-9+.-]*://)(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)",
    re.I,
)
_HOST = re.compile(r"(\[.*\]|[^:]*)(:\d+)?")
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")  # no other process can open these
_EXAMPLE = re.compile(r"A: (?P<ja>[^\t]*)\t(?P<en>[^\t]*)\t*")
# Not U+3000, which Japanese uses, nor the joiners that emoji need.
_PASTED = str.maketrans("\xa0\u2007\u2009\u202f", "    ", "\xad\u200b\u200e\u200f\u2060\ufeff")


def base_name(source: str) -> str:
    """The name of a file or URL, without folders, credentials or query."""
    if not (url := _URL.match(source)):
        return Path(source).name
    # After a `/` that a password has unescaped, what looks like the path is the rest of it.
    return (_HOST.fullmatch(url["host"]) and Path(unquote(url["path"])).name) or "corpus"


def local_files(sources: Sequence[str]) -> list[str]:
    """The sources that are on this machine, as paths."""
    return [
        unquote(url["path"]) if url else source
        for source in sources
        if not (url := _URL.match(source)) or source.lower().startswith("file:")
    ]


def local_copy(source: str, folder: Path) -> Path:
    """A regular file as it is. A URL, a pipe or `-` is saved in `folder`, under its base name."""
    is_url = _URL.match(source)
    if (
        not is_url
        and source != "-"
        and Path(source).is_file()
        and not _DESCRIPTOR.fullmatch(source)
    ):
        return Path(source)
    copy = folder / ("stdin" if source == "-" else base_name(source))
    while guard.is_input(copy):  # as when two URLs differ only in their folders or queries
        copy = copy.parent / "2" / copy.name
    if is_url:
        _download(source, copy)
    else:
        with open_bytes(source, unpack=False) as stream, atomic_write(copy) as file:
            shutil.copyfileobj(stream, file)
    guard.reads(copy)
    return copy


def read_corpus(
    sources: Sequence[str],
    encoding: str = "utf-8",
    layout: TableLayout | None = None,
    languages: Languages = ENGLISH_TO_JAPANESE,
) -> Corpus:
    """Every pair in one or two sources, those with an empty side included."""
    layout = layout or TableLayout()
    names = [base_name(source) if _URL.match(source) else source for source in sources]
    texts = [_plain(_lines(s, encoding), name) for s, name in zip(sources, names, strict=True)]
    if len(sources) == 1 and not _is_examples(texts[0]):
        return Corpus(Pair(names[0], names[0]), read_table(names[0], texts[0], layout, languages))
    if layout != TableLayout():
        raise UserError("--columns, --skip-lines and --quotes are for one table")
    if len(sources) == 2:
        return read_parallel(names, texts, languages)
    if set(languages) != PINNED_LANGUAGES:
        raise UserError(f"{names[0]} is in en and ja, but --languages is {' '.join(languages)}")
    pairs = _read_examples(names[0], texts[0])
    if languages != ENGLISH_TO_JAPANESE:
        pairs = {number: pair.swapped() for number, pair in pairs.items()}
    return Corpus(Pair(names[0], names[0]), pairs)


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
        copy = local_copy(source, Path(scratch))
        try:
            return list(read_lines(copy, encoding))
        except UserError as error:
            raise UserError(str(error).replace(str(copy), base_name(source))) from None


def _download(url: str, copy: Path) -> None:
    try:
        with (
            urllib.request.urlopen(_request(url), timeout=60) as response,
            atomic_write(copy) as file,
        ):
            shutil.copyfileobj(response, file)
            if getattr(response, "length", None):  # http.client takes an early end quietly
                raise OSError(None, "the connection closed early")
    except (OSError, ValueError, http.client.HTTPException) as error:
        remedy = "save it yourself, and give its path"
        raise UserError(f"cannot download {base_name(url)} ({_cause(error)}); {remedy}") from None


def _request(url: str) -> urllib.request.Request:
    """urllib would take the credentials in an HTTP address for part of its host."""
    parts = _URL.match(url)
    if not (parts and parts["login"] and parts["scheme"].lower().startswith("http")):
        return urllib.request.Request(url)
    request = urllib.request.Request(parts["scheme"] + url[parts.start("host") :])
    user, _, password = parts["login"].partition(":")
    login = base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    request.add_unredirected_header("Authorization", f"Basic {login}")
    return request


def _cause(error: Exception) -> str:
    """Never an exception's own message, which may quote the credentials or the query."""
    if isinstance(error, urllib.error.HTTPError):
        return f"HTTP {error.code} {http.client.responses.get(error.code, 'error')}"
    reason = getattr(error, "reason", None)
    cause = reason if isinstance(reason, OSError) else error
    return getattr(cause, "strerror", None) or type(cause).__name__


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
