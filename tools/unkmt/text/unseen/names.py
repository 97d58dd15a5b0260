"""The Japanese spelling of an English name, told by its sound.

Statistics cannot tell it: wherever a corpus has Romeo, it has ジュリエット too.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from unkmt.text.unseen.japanese import proper_nouns

ALIKE = 0.65  # Karl and カール are above it; Karl and マルクス, or Hyde and ハイドパーク, below
SHARPNESS = 4  # of likeness, against the number of sentences that have a spelling

# In turn, these bring letters and romanised kana to the few sounds that both tell apart.
_SOUNDS = {
    "ph|f|wh": "h",
    "s?ch(?!r)|t[sz]|ds$": "t",
    "[st]h|c(?=[eiy])|z|j|d?g(?=e)": "s",
    "ch?|q": "k",
    "x": "ks",
    "l": "r",
    "v": "b",
    "w": "u",
    "y": "i",
    r"(?<=[aeiou])g?h(?![aeiou])|(?<=[^aeiou])e$": "",
    r"(.)(?=\1)": "",
}


def spelling_in(name: str, translations: Sequence[str]) -> tuple[str, int] | None:
    """The word of these that sounds like the name, and how many of them have it."""
    counts = Counter(noun for text in translations for noun in proper_nouns(text))
    alike = [
        (count * own**SHARPNESS, text, count)
        for (text, reading), count in counts.items()
        if (own := likeness(name, reading)) >= ALIKE
    ]
    return max(alike)[1:] if alike else None


def is_book(text: str) -> bool:
    """One that is called after a person, as ルツ記 is."""
    return bool(re.fullmatch("[ァ-ヺー]+[記書]", text))


def likeness(name: str, katakana: str) -> float:
    """From 0 to 1. Consonants count twice, since katakana adds vowels and English shifts them."""
    letters = unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode()
    # Carter is カーター, and Wood is ウッド.
    as_english = re.sub("(?<=[aeiou])r(?![aeiouy])", "", letters).replace("oo", "u")
    heard = _sounds(_romanised(katakana))
    return max(
        sum(SequenceMatcher(None, *pair).ratio() for pair in zip(said, heard, strict=True)) / 2
        for said in map(_sounds, {letters, as_english})
    )


@lru_cache(50_000)
def _sounds(letters: str) -> tuple[str, str]:
    """All of them, and the consonants."""
    for spelling, sound in _SOUNDS.items():
        letters = re.sub(spelling, sound, letters)
    return letters, re.sub("[aeiou]", "", letters)


def _romanised(katakana: str) -> str:
    """Unicode names each kana by its sound. A small one takes the place of the vowel before it."""
    names = " ".join(unicodedata.name(kana) for kana in katakana if "ァ" <= kana <= "ヺ")
    syllables = names.replace("KATAKANA LETTER ", "")
    return re.sub("SMALL TU|(?:[AIUEO] )?SMALL| ", "", syllables).lower()
