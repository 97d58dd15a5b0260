"""Translating or scoring any amount of text, in batches of bounded memory."""

import select
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt.devices import computing
from unkmt.examples import Example
from unkmt.model_files import Setting
from unkmt.ops.base import to_host
from unkmt.search import SearchOptions, search
from unkmt.text.vocabulary import EOS, SPECIALS

Line = TypeVar("Line")

CHUNK_SENTENCES = 2048  # sorted by length together, so that a batch has little padding
BATCH_HYPOTHESES = 1280
BATCH_WORDS = 4096
SCORING_WORDS = 1500  # each has a row of logits


class Translation(NamedTuple):
    ranked: list[tuple[list[str], float]]  # tokens and cost, the best first
    record: dict[str, Any] | None  # source, output and attention, if asked for


def in_chunks(lines: Iterable[Line], path: str | Path | None = None) -> Iterator[list[Line]]:
    """Large chunks; but if `path` is standard input, never wait with a line unanswered."""

    def must_wait() -> bool:
        return sys.stdin.isatty() or not select.select([sys.stdin], [], [], 0)[0]

    chunk = []
    for line in lines:
        chunk.append(line)
        if len(chunk) == CHUNK_SENTENCES or (str(path) == "-" and must_wait()):
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def translate(
    model: EncoderDecoder,
    setting: Setting,
    lines: Iterable[tuple[list[str], Source]],
    options: SearchOptions,
    with_attention: bool = False,
    count: int = 1,
) -> Iterator[Translation]:
    """One translation per line, in order. An empty line gives an empty one."""
    no_record: dict[str, Any] = {"source": [], "output": [], "attention": {}}
    most = BATCH_HYPOTHESES // options.beam_size
    for chunk in in_chunks(lines):
        translations = [Translation([([], 0.0)], no_record if with_attention else None)] * len(
            chunk
        )
        for batch in _batches([len(tokens) for tokens, _ in chunk], most, BATCH_WORDS):
            sources = [chunk[i][1] for i in batch]
            beams = search(model, sources, options, count)
            outputs = [beam[0].words for beam in beams]
            weights = _attention(model, sources, outputs) if with_attention else None
            for row, i in enumerate(batch):
                ranked = [(setting.target.decode(words), cost) for words, cost in beams[row]]
                record = None if weights is None else _record(*chunk[i], ranked[0][0], weights[row])
                translations[i] = Translation(ranked, record)
        yield from translations


def scoring_batches(examples: Sequence[Example]) -> list[list[int]]:
    lengths = [max(len(source.words), len(target) + 1) for source, target in examples]
    return list(_batches(lengths, SCORING_WORDS, SCORING_WORDS))


def sentence_losses(model: EncoderDecoder, examples: Sequence[Example]) -> list[float]:
    """-log p of each target."""
    totals = np.zeros(len(examples))
    with computing(train=False):
        for batch in scoring_batches(examples):
            sources, targets = zip(*(examples[i] for i in batch), strict=True)
            owners = np.repeat(batch, [len(target) + 1 for target in targets])
            np.add.at(totals, owners, to_host(model.loss(sources, targets)[0].array))
    return totals.tolist()


def _batches(lengths: Sequence[int], sentences: int, words: int) -> Iterator[list[int]]:
    """Indices of the non-empty sentences, longest first, in batches within both limits."""
    waiting = sorted((i for i, n in enumerate(lengths) if n), key=lambda i: -lengths[i])
    while waiting:
        size = max(1, min(sentences, words // lengths[waiting[0]]))
        yield waiting[:size]
        waiting = waiting[size:]


def _attention(
    model: EncoderDecoder, sources: Sequence[Source], outputs: Sequence[Sequence[int]]
) -> list[dict[str, list[list[float]]]]:
    """For each sentence and memory, the weight of each item at each output word and at </s>."""
    with computing(train=False):
        states, packing = model.follow(sources, outputs)
        masks = [mask for _, mask in model.encoder(sources).memories]
    found: list[dict[str, list[list[float]]]] = [{} for _ in sources]
    for m, name in enumerate(model.encoder.memory_names[: len(states[0].attention)]):
        weights = to_host(model.xp.concatenate([state.attention[m] for state in states]))
        for i, named in enumerate(found):
            rows = weights[packing.place[i, packing.mask[i]]][:, masks[m][i]]
            named[name] = rows.astype(float).round(4).tolist()
    return found


def _record(
    tokens: list[str], source: Source, output: list[str], weights: dict[str, list[list[float]]]
) -> dict[str, Any]:
    end = [SPECIALS[EOS]]
    reads_end = "words" in weights and len(weights["words"][0]) > len(tokens)
    record = {"source": tokens + end * reads_end, "output": output + end, "attention": weights}
    return record | ({"tree": asdict(source.tree)} if source.tree else {})
