"""Joining output for a reader. Japanese has no spaces, except between Latin words."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from unkmt.text import subwords

JOINER = "\uffed"  # OpenNMT's ￭: no space stood on this side of the token
LITERAL_JOINER = r"\uffed"  # the token for one in the text

_LATIN = "0-9A-Za-zÀ-ÖØ-öø-ɏ"
_PHRASE = re.compile(f"[{_LATIN}]+(?: +[{_LATIN}]+)+")
_RUN = re.compile(f"[{_LATIN}]{{2,}}")
_LETTER = re.compile(f"(?![0-9])[{_LATIN}]")


def natural_text(tokens: Sequence[str], source: str, tokens_are_words: bool) -> str:
    """Where tokens are words, Latin neighbours get a space.

    Characters carry no spaces at all, so a Latin run that spells out adjacent words of the
    source is spaced as the source is.
    """
    pieces = subwords.words(tokens)
    if tokens_are_words:
        for i, (left, right) in enumerate(pairwise(pieces)):
            if _LETTER.match(left[-1]) and _LETTER.match(right):
                pieces[i] += " "
    return _RUN.sub(lambda run: _spaced_as_in(source, run[0]), "".join(pieces))


def spaced_words(tokens: Sequence[str]) -> list[str]:
    """What stands between spaces, in a language that has them."""
    words = subwords.words(tokens)
    if JOINER not in "".join(words) and LITERAL_JOINER not in words:
        return words
    joined: list[str] = []
    is_open = False
    for word in words:
        bare = word.strip(JOINER)
        if not joined or not (is_open or word.startswith(JOINER)):
            joined.append("")
        joined[-1] += JOINER if bare == LITERAL_JOINER else bare
        is_open = word.endswith(JOINER)
    return [word for word in joined if word]


def side_by_side(first: str, second: str) -> str:
    """Two sentences on one line."""
    return first + " " * bool(_LETTER.match(second) and first[-1:].isascii() and first) + second


def _spaced_as_in(source: str, run: str) -> str:
    if re.search(rf"(?<![{_LATIN}]){run}(?![{_LATIN}])", source):  # one word there too
        return run
    for phrase in _PHRASE.findall(source):
        words = phrase.split()
        joined = "".join(words)
        word_at = {start: i for i, start in enumerate(accumulate(map(len, words), initial=0))}
        for start, first in word_at.items():
            if joined.startswith(run, start) and start + len(run) in word_at:
                return " ".join(words[first : word_at[start + len(run)]])
    return run
