"""Learning BPE with subword-nmt, as in thesis 2.8, and a unigram model with SentencePiece."""

import io
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr

from unkmt.text.lines import MAX_SENTENCE_CHARACTERS, split_tokens
from unkmt.text.segmenters import BPE, Subwords, Unigram, word_splitter
from unkmt.text.vocabulary import THRESHOLD, frequent_tokens

MERGES = 10_000
RESERVED = "\0\r\u2581\u2585"  # by SentencePiece


def learn_bpe(
    target: Sequence[str],
    other: Sequence[str] = (),
    merges: int = MERGES,
    threshold: int = THRESHOLD,
    over_words: bool = False,
    spaced: bool = False,
) -> BPE:
    """Learn merges on both languages; admit the subwords that `target` has `threshold` times."""
    split = word_splitter(over_words, spaced)
    texts = [" ".join(split(line)) for line in (*target, *other)]
    learnt = _learn_merges(texts, merges)
    subwords = map(BPE(learnt).segment, texts[: len(target)])
    admitted = (token for token, _ in frequent_tokens(subwords, threshold))
    return BPE(learnt, admitted, over_words, spaced)


def learn_unigram(
    target: Sequence[str],
    other: Sequence[str] = (),
    merges: int = MERGES,
    threshold: int = THRESHOLD,
    over_words: bool = False,
    spaced: bool = False,
) -> Unigram:
    """The characters seen `threshold` times, every byte, and up to `merges` longer pieces."""
    from sentencepiece import SentencePieceTrainer

    split = word_splitter(over_words, spaced)
    texts = [" ".join(split(line)) for line in (*target, *other)]
    counts = Counter("".join(texts))
    kept = {c for c, count in counts.items() if count >= threshold and c not in RESERVED}
    # SentencePiece has a share of characters to cover and no threshold: hide the rare ones.
    hidden = str.maketrans(dict.fromkeys(counts.keys() - kept, " "))
    sentences = [
        " ".join(words) for text in texts if (words := split_tokens(text.translate(hidden)))
    ]
    SentencePieceTrainer.train(
        sentence_iterator=iter(sentences or ["a"]),  # it needs some text
        model_writer=(model := io.BytesIO()),
        vocab_size=len(kept | {" ", "a"}) + 257 + min(merges, 16 * counts.total()),
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        treat_whitespace_as_suffix=True,
        max_sentence_length=8 * MAX_SENTENCE_CHARACTERS,  # bytes
        bos_id=-1,
        eos_id=-1,
        num_threads=4,  # the result depends on it
        minloglevel=2,
    )
    return Unigram(model.getvalue(), over_words, spaced)


def network_vocabulary(
    segmenter: Subwords, lines: Sequence[str], threshold: int = THRESHOLD
) -> list[tuple[str, int]]:
    """The frequent tokens of `lines`, and then the spare ones that other text or dropout needs."""
    counts = dict(frequent_tokens(map(segmenter.segment, lines), 1))
    if isinstance(segmenter, Unigram):
        spare = segmenter.inventory
    else:
        unmerged = map(BPE([], (), segmenter.over_words, segmenter.spaced).segment, lines)
        spare = [token for token, _ in frequent_tokens(unmerged, threshold)]
    frequent = [token for token, count in counts.items() if count >= threshold]
    return [(token, counts.get(token, 0)) for token in dict.fromkeys(frequent + spare)]


def _learn_merges(texts: list[str], count: int) -> list[tuple[str, str]]:
    from subword_nmt import learn_bpe as subword_nmt

    if not any(len(word) > 1 for text in texts for word in subword_nmt.get_vocabulary([text])):
        return []  # subword-nmt fails without a pair of characters
    codes = io.StringIO()
    with redirect_stderr(sys.stderr if sys.stderr.isatty() else io.StringIO()):  # its progress bar
        subword_nmt.learn_bpe(texts, codes, count)
    _version, *lines, _end = codes.getvalue().split("\n")
    return [(left, right) for left, right in map(split_tokens, lines)]
