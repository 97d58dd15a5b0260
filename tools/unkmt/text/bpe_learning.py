"""Learning BPE as in thesis 2.8, with subword-nmt."""

import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr

from unkmt.text.lines import split_tokens
from unkmt.text.segmenters import BPE, Words
from unkmt.text.vocabulary import THRESHOLD, frequent_tokens

MERGES = 10_000


def learn_bpe(
    target: Sequence[str],
    other: Sequence[str] = (),
    merges: int = MERGES,
    threshold: int = THRESHOLD,
    over_words: bool = False,
) -> BPE:
    """Learn merges on both languages; admit the subwords that `target` has `threshold` times."""
    split = Words().segment if over_words else split_tokens
    texts = [" ".join(split(line)) for line in (*target, *other)]
    learnt = _learn_merges(texts, merges)
    subwords = map(BPE(learnt).segment, texts[: len(target)])
    return BPE(learnt, (token for token, _ in frequent_tokens(subwords, threshold)), over_words)


def _learn_merges(texts: list[str], count: int) -> list[tuple[str, str]]:
    from subword_nmt import learn_bpe as subword_nmt

    if not any(len(word) > 1 for text in texts for word in subword_nmt.get_vocabulary([text])):
        return []  # subword-nmt fails without a pair of characters
    codes = io.StringIO()
    with redirect_stderr(sys.stderr if sys.stderr.isatty() else io.StringIO()):  # its progress bar
        subword_nmt.learn_bpe(texts, codes, count)
    _version, *lines, _end = codes.getvalue().split("\n")
    return [(left, right) for left, right in map(split_tokens, lines)]
