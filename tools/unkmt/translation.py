"""Translating any amount of input in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any, NamedTuple

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt.devices import computing
from unkmt.model_files import Setting
from unkmt.ops.base import to_host
from unkmt.search import SearchOptions, search
from unkmt.text.vocabulary import EOS, SPECIALS

CHUNK_SENTENCES = 2048  # sorted by length together, so that a batch has little padding
BATCH_HYPOTHESES = 1280
BATCH_WORDS = 4096


class Translation(NamedTuple):
    tokens: list[str]
    record: dict[str, Any] | None  # source, output and attention, if asked for


def translate(
    model: EncoderDecoder,
    setting: Setting,
    lines: Iterable[tuple[list[str], Source]],
    options: SearchOptions,
    with_attention: bool = False,
) -> Iterator[Translation]:
    """One translation per line, in order. An empty line gives an empty one."""
    no_record: dict[str, Any] = {"source": [], "output": [], "attention": {}}
    lines = iter(lines)
    while chunk := list(islice(lines, CHUNK_SENTENCES)):
        translations = [Translation([], no_record if with_attention else None)] * len(chunk)
        for batch in _batches([len(tokens) for tokens, _ in chunk], options.beam_size):
            sources = [chunk[i][1] for i in batch]
            outputs = [hypothesis.words for hypothesis in search(model, sources, options)]
            weights = _attention(model, sources, outputs) if with_attention else None
            for row, i in enumerate(batch):
                output = setting.target.decode(outputs[row])
                record = None if weights is None else _record(*chunk[i], output, weights[row])
                translations[i] = Translation(output, record)
        yield from translations


def _batches(lengths: Sequence[int], beam_size: int) -> Iterator[list[int]]:
    waiting = sorted((i for i, n in enumerate(lengths) if n), key=lambda i: -lengths[i])
    while waiting:
        size = max(1, min(BATCH_HYPOTHESES // beam_size, BATCH_WORDS // lengths[waiting[0]]))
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
