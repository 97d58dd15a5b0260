"""How subwords are written down, so that any segmenter's output joins without its model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

MARKER = "@@"  # ends a subword that the next token continues
BYTE = re.compile("<0x([0-9A-F]{2})>")  # one byte of UTF-8; the next token continues it
END_OF_WORD = "<0x20>"


def byte_tokens(data: bytes) -> list[str]:
    return [f"<0x{byte:02X}>" for byte in data]


def continues(token: str) -> bool:
    if BYTE.fullmatch(token):
        return token != END_OF_WORD
    return token.endswith(MARKER) and token != MARKER  # a bare `@@` marks nothing


def join(tokens: Iterable[str]) -> str:
    """The text, with no markers or spaces. Bytes that spell no character become U+FFFD."""
    parts = []
    for are_bytes, run in groupby(tokens, lambda token: bool(BYTE.fullmatch(token))):
        if are_bytes:
            text = bytes(int(token[3:5], 16) for token in run).decode(errors="replace")
            parts.append(re.sub("[ \t\n]", "", text))
        else:
            parts += [token.removesuffix(MARKER) or token for token in run]
    return "".join(parts)


def by_word(tokens: Sequence[str]) -> Iterator[Sequence[str]]:
    """The subwords of each word in turn."""
    start = 0
    for end, token in enumerate(tokens, 1):
        if end == len(tokens) or not continues(token):
            yield tokens[start:end]
            start = end


def words(tokens: Sequence[str]) -> list[str]:
    """Whole words again."""
    line = "".join(tokens)
    if MARKER not in line and "<0x" not in line:
        return list(tokens)
    if "<0x" not in line and MARKER not in tokens:  # the usual case, several times as fast
        return [
            word for word in "\n".join([*tokens, ""]).replace(f"{MARKER}\n", "").split("\n") if word
        ]
    return [word for word in map(join, by_word(tokens)) if word]


def split_lookalike(token: str) -> list[str]:
    """Cut text that happens to look like a marked subword or a byte, so that joining keeps it."""
    if BYTE.fullmatch(token):
        return [token[0], token[1:]]
    if token == MARKER or not token.endswith(MARKER):
        return [token]
    stem = token.rstrip("@")
    return [piece for piece in (*split_lookalike(stem), *token[len(stem) :]) if piece]
