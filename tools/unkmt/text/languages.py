"""Language codes. Japanese is told by its script; every other language must have spaces."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from unkmt.errors import UserError
from unkmt.system.guard.folders import LANGUAGE

# The name for messages, then what else a header may call it. Any other language goes by its code.
_NAMES = {
    "en": "English eng Englisch anglais inglés 英語 英文",
    "ja": "Japanese jp jpn 日本語 和文 和訳",
    "de": "German deu ger Deutsch ドイツ語",
    "fr": "French fra fre français フランス語",
    "es": "Spanish spa español スペイン語",
    "it": "Italian ita italiano",
    "pt": "Portuguese por português",
    "nl": "Dutch nld Nederlands",
    "cs": "Czech ces čeština",
    "ru": "Russian rus русский ロシア語",
    "ko": "Korean kor 한국어 韓国語",
    "vi": "Vietnamese vie ベトナム語",
}
_WITHOUT_SPACES = re.compile("zh|zho|chi|cn|cmn|yue|wuu|lzh|tha?|la?o|kh?m|mya?|bur|bod?|tib|dzo?")


class Languages(NamedTuple):
    source: str = "en"
    target: str = "ja"

    @property
    def spaced_side(self) -> int:
        """The side whose words can be counted: the source, unless that is Japanese."""
        return int(is_japanese(self.source))

    @property
    def has_japanese(self) -> bool:
        return any(map(is_japanese, self))


ENGLISH_TO_JAPANESE = Languages()


def checked_languages(codes: Sequence[str]) -> Languages:
    """The codes become file names, so nothing else may pass for one."""
    for code in codes:
        if not re.fullmatch(LANGUAGE, code):
            raise UserError(f"{code!r} is not a language code such as en, ja, de or pt-BR")
        if _WITHOUT_SPACES.fullmatch(_base(code)):
            raise UserError(
                f"{code} is written without spaces between words, "
                "and Japanese is the only such language that unkmt can segment and score"
            )
    if len({code.lower() for code in codes}) != 2 or all(map(is_japanese, codes)):
        raise UserError(f"--languages takes two different languages, not {' '.join(codes)}")
    return Languages(*codes)


def is_japanese(code: str) -> bool:
    return _base(code) == "ja"


def language_name(code: str) -> str:
    return _NAMES.get(_base(code), code).split()[0]


def language_suffix(path: str | Path) -> str | None:
    """`de`, of `test.de` or `test.de.gz`."""
    suffix = Path(str(path).removesuffix(".gz")).suffix[1:]
    return suffix if re.fullmatch(LANGUAGE, suffix) else None


@cache
def header_name(code: str) -> re.Pattern[str]:
    """What the header of a column in this language may say."""
    names = "|".join([code, _base(code), *_NAMES.get(_base(code), "").split()])
    return re.compile(rf"({names})([ _-]?(text|sentence|文|訳))?", re.I)


@cache
def _base(code: str) -> str:
    """`ja`, of `ja-JP` or `jpn`."""
    base = re.split("[-_]", code)[0]
    return next((known for known, names in _NAMES.items() if base in names.split()), base)
