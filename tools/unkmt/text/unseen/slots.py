"""Slots: tokens such as `<name2>` that stand for a term in the source and in the translation."""

import re
from collections.abc import Sequence
from itertools import accumulate

from unkmt.text import subwords
from unkmt.text.segmenters import Segmenter

NUMBER, NAME, WORD = "num", "name", "word"
PER_KIND = 4  # a sentence with more uses them again
SLOTS = {kind: [f"<{kind}{n}>" for n in range(1, PER_KIND + 1)] for kind in (WORD, NAME, NUMBER)}
SLOT_TOKENS = [token for tokens in SLOTS.values() for token in tokens]
# In the source, a word's slot is followed by its likeliest part of speech and its suffix.
HINT_TOKENS = [
    f"<{part}{suffix}>"
    for part in ("noun", "verb", "adj", "adv")
    for suffix in ("", "-s", "-ed", "-ing", "-er", "-est", "-ly")
]
RESERVED_TOKENS = SLOT_TOKENS + HINT_TOKENS  # no segmenter may cut these

Insert = tuple[int, int, list[str]]  # start, end, and the tokens that take that text's place


def segment_between(segmenter: Segmenter, text: str, inserts: Sequence[Insert]) -> list[str]:
    tokens, done = [], 0
    for start, end, own in inserts:
        tokens += segmenter.segment(text[done:start]) + own
        done = end
    return tokens + segmenter.segment(text[done:])


def segment_in_context(segmenter: Segmenter, text: str, inserts: Sequence[Insert]) -> list[str]:
    """The same, but cut from the whole sentence if it can be: MeCab misreads a fragment."""
    words = list(subwords.by_word(segmenter.segment(text)))
    starts = accumulate((len(subwords.join(word)) for word in words), initial=0)
    word_at = {start: index for index, start in enumerate(starts)}  # counted without spaces
    for start, end, own in reversed(inserts):
        first, last = (word_at.get(len(re.sub("[ \t]", "", text[:at]))) for at in (start, end))
        if first is None or last is None:
            return segment_between(segmenter, text, inserts)
        words[first:last] = [own]
    return [token for word in words for token in word]
