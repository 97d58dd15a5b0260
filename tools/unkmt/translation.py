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
from unkmt.errors import UserError
from unkmt.examples import Example
from unkmt.model_files import Setting
from unkmt.ops.arrays import to_host
from unkmt.search import Hypothesis, SearchOptions, mean_probability, search
from unkmt.text import subwords
from unkmt.text.vocabulary import EOS, SPECIALS, UNK

Line = TypeVar("Line")
Ranking = list[tuple[list[str], float]]  # tokens and cost, the best first

CHUNK_SENTENCES = 2048  # sorted by length together, so that a batch has little padding
BATCH_HYPOTHESES = 1280
BATCH_WORDS = 4096
SCORING_WORDS = 1500  # each has a row of logits


class Translation(NamedTuple):
    ranked: Ranking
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
    models: Sequence[EncoderDecoder],
    setting: Setting,
    lines: Iterable[tuple[list[str], Source]],
    options: SearchOptions,
    with_attention: bool = False,
    count: int = 1,
) -> Iterator[Translation]:
    """One translation per line, in order. An empty line gives an empty one.

    Several models translate as an ensemble; attention is the first one's.
    """
    model, replacing = models[0], options.copy_unk or options.unk_dictionary is not None
    if replacing and not (model.config.attention and "words" in model.encoder.memory_names):
        raise UserError("replacing UNK needs a model that attends to words")
    no_record: dict[str, Any] = {"source": [], "output": [], "attention": {}}
    most = BATCH_HYPOTHESES // options.beam_size
    for chunk in in_chunks(lines):
        translations = [Translation([([], 0.0)], no_record if with_attention else None)] * len(
            chunk
        )
        for batch in _batches([len(tokens) for tokens, _ in chunk], most, BATCH_WORDS):
            sources = [chunk[i][1] for i in batch]
            beams = search(models, sources, options, count)
            rankings = [[(setting.target.decode(w), cost) for w, cost in beam] for beam in beams]
            if replacing:
                _replace_unknown(model, [chunk[i] for i in batch], beams, rankings, options)
            outputs = [beam[0].words for beam in beams]
            weights = _attention(model, sources, outputs) if with_attention else None
            for row, (i, ranked) in enumerate(zip(batch, rankings, strict=True)):
                record = None if weights is None else _record(*chunk[i], ranked[0][0], weights[row])
                translations[i] = Translation(ranked, record)
        yield from translations


def _replace_unknown(
    model: EncoderDecoder,
    lines: Sequence[tuple[list[str], Source]],
    beams: Sequence[Sequence[Hypothesis]],
    rankings: Sequence[Ranking],
    options: SearchOptions,
) -> None:
    """In `rankings`, each UNK becomes the word that it attended to most, or that word's entry."""
    places = [(i, n) for i, beam in enumerate(beams) for n, h in enumerate(beam) if UNK in h.words]
    if not places:
        return
    sources, outputs = [lines[i][1] for i, _ in places], [beams[i][n].words for i, n in places]
    for (i, n), weights in zip(places, _attention(model, sources, outputs), strict=True):
        # A subword stands for its whole word. A forward encoder's </s> is left out.
        words = [subwords.join(word) for word in subwords.by_word(lines[i][0]) for _ in word]
        for position in np.flatnonzero(np.array(beams[i][n].words) == UNK):
            word = words[np.argmax(weights["words"][position][: len(words)])]
            rankings[i][n][0][position] = (options.unk_dictionary or {}).get(word, word)


def scoring_batches(examples: Sequence[Example]) -> list[list[int]]:
    lengths = [max(len(source.words), len(target) + 1) for source, target in examples]
    return list(_batches(lengths, SCORING_WORDS, SCORING_WORDS))


def sentence_losses(models: Sequence[EncoderDecoder], examples: Sequence[Example]) -> list[float]:
    """-log p of each target."""
    totals = np.zeros(len(examples))
    with computing(train=False):
        for batch in scoring_batches(examples):
            sources, targets = zip(*(examples[i] for i in batch), strict=True)
            owners = np.repeat(batch, [len(target) + 1 for target in targets])
            log_p = mean_probability([-model.loss(sources, targets)[0].array for model in models])
            np.subtract.at(totals, owners, to_host(log_p))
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
