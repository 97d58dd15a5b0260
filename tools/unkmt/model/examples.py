"""Segmented text, and its trees, as the ids that the network reads."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from LSTMEncDecAttn import Source
from unkmt.errors import UserError
from unkmt.model.files import Setting
from unkmt.text.lines import MAX_TOKENS, read_sentences, require_same_length
from unkmt.text.tree_files import read_trees
from unkmt.text.vocabulary import UNK

SCORING_WORDS = 1500  # in a batch; each has a row of logits
SUSPICIOUS_UNKNOWN_SHARE = 0.3  # well-segmented Tanaka has under 0.02


class Example(NamedTuple):
    source: Source
    target: Sequence[int]


@dataclass(frozen=True)
class TextFiles:
    source: Path
    target: Path | None = None
    trees: Path | None = None
    encoding: str = "utf-8"


def read_sources(files: TextFiles, setting: Setting) -> Iterator[tuple[list[str], Source]]:
    """Each line's tokens, and what the encoder gets of them."""
    sentences = read_sentences(files.source, files.encoding)
    if files.trees is None:
        return ((tokens, Source(setting.source.encode(tokens))) for tokens in sentences)
    for_trees, sentences = tee(sentences)
    trees = read_trees(files.trees, for_trees, files.encoding)
    return (
        (tokens, Source(setting.source.encode(tokens), tree))
        for tree, tokens in zip(trees, sentences, strict=True)
    )


def read_examples(
    files: TextFiles, setting: Setting, max_length: int = MAX_TOKENS
) -> tuple[list[Example], int]:
    """The pairs whose sides both have 1 to `max_length` tokens, and how many others there were."""
    assert files.target is not None
    sources = [source for _, source in read_sources(files, setting)]
    targets = [setting.target.encode(t) for t in read_sentences(files.target, files.encoding)]
    require_same_length(files.source, len(sources), files.target, len(targets))
    examples = [
        Example(source, target)
        for source, target in zip(sources, targets, strict=True)
        if 0 < len(source.words) <= max_length and 0 < len(target) <= max_length
    ]
    if not examples:
        raise UserError(f"{files.source} and {files.target} have no pair of sentences to use")
    return examples, len(sources) - len(examples)


def warn_if_unsegmented(path: Path | None, sentences: Sequence[Sequence[int]]) -> None:
    tokens = sum(map(len, sentences))
    unknown = sum(sentence.count(UNK) for sentence in sentences) / tokens
    if unknown > SUSPICIOUS_UNKNOWN_SHARE:
        sign = f"{unknown:.0%} of its tokens are <unk>"
    elif tokens < 1.2 * len(sentences):
        sign = "nearly every line is one token"
    else:
        return
    advice = "is it segmented, and in the same way as its vocabulary? See `unkmt segment`"
    print(f"warning: {path}: {sign}; {advice}", file=sys.stderr)


def scoring_batches(examples: Sequence[Example]) -> list[list[int]]:
    lengths = [max(len(source.words), len(target) + 1) for source, target in examples]
    return list(batches_within(lengths, SCORING_WORDS, SCORING_WORDS))


def batches_within(lengths: Sequence[int], sentences: int, words: int) -> Iterator[list[int]]:
    """Indices of the non-empty sentences, longest first, in batches within both limits."""
    waiting = sorted((i for i, n in enumerate(lengths) if n), key=lambda i: -lengths[i])
    while waiting:
        size = max(1, min(sentences, words // lengths[waiting[0]]))
        yield waiting[:size]
        waiting = waiting[size:]
