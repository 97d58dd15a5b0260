"""Translating or scoring any amount of text, in batches of bounded memory."""

import select
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt.decoding.notices import Notices
from unkmt.decoding.replacement import LookUp, Replacer
from unkmt.decoding.search import Hypothesis, SearchOptions, mean_probability, search
from unkmt.decoding.slot_rules import SlotRules
from unkmt.errors import UserError
from unkmt.model.devices import computing
from unkmt.model.examples import Example, batches_within, scoring_batches
from unkmt.model.files import Setting
from unkmt.ops.arrays import to_host
from unkmt.text.vocabulary import EOS, SPECIALS, UNK

Ranking = list[tuple[list[str], float]]  # tokens and cost, the best first
Weights = dict[str, NDArray[np.float64]]  # per memory: (output words and </s>, items)

CHUNK_SENTENCES = 2048  # sorted by length together, so that a batch has little padding
BATCH_HYPOTHESES = 1280
BATCH_WORDS = 4096
HELD_WEIGHTS = 4_000_000  # of attention, at a time
STATE_WEIGHTS = 30  # added for each output word, whose decoder state takes memory too


class Translation(NamedTuple):
    ranked: Ranking
    record: dict[str, Any] | None  # source, output and attention, if asked for


def in_chunks[Line](lines: Iterable[Line], path: str | Path | None = None) -> Iterator[list[Line]]:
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
    look_up: LookUp | None = None,
    notices: Notices | None = None,
) -> Iterator[Translation]:
    """One translation per line, in order. An empty line gives an empty one.

    Several models translate as an ensemble; attention is the first one's. `look_up` replaces UNK
    if the options do not. Without `notices` to count in, they are said here.
    """
    model, replacer = models[0], None
    attends = model.config.attention and "words" in model.encoder.memory_names
    if options.copy_unk or options.unk_dictionary is not None:
        if not attends:
            raise UserError("replacing UNK needs a model that attends to words")
        replacer = Replacer(options.unk_dictionary or {}, None)
    elif look_up and attends:
        replacer = Replacer(None, look_up)
    most, rules = BATCH_HYPOTHESES // options.beam_size, SlotRules(setting.target)
    counting = notices or Notices()
    for chunk in in_chunks(lines):
        beams = [[Hypothesis([], 0.0)]] * len(chunk)
        for batch in batches_within([len(tokens) for tokens, _ in chunk], most, BATCH_WORDS):
            slots = (rules, rules.needs([chunk[i][0] for i in batch])) if rules.tokens else None
            found = search(models, [chunk[i][1] for i in batch], options, count, slots)
            for i, beam in zip(batch, found, strict=True):
                beams[i] = beam
        rankings = [[(setting.target.decode(w), cost) for w, cost in beam] for beam in beams]
        if replacer:
            _replace_unknown(model, chunk, beams, rankings, replacer)
        best = [Example(line[1], beam[0].words) for line, beam in zip(chunk, beams, strict=True)]
        weights = _attention_in_turn(model, best, most)  # computed only as it is asked for
        for (tokens, source), ranked in zip(chunk, rankings, strict=True):
            output = ranked[0][0]
            if replacer and replacer.dictionary:
                counting.count_entries(replacer, tokens, source.words, output)
            record = _record(tokens, source, output, next(weights)) if with_attention else None
            yield Translation([(list(filter(None, own)), cost) for own, cost in ranked], record)
    if not notices:
        counting.say()


def _replace_unknown(
    model: EncoderDecoder,
    lines: Sequence[tuple[list[str], Source]],
    beams: Sequence[Sequence[Hypothesis]],
    rankings: Sequence[Ranking],
    replacer: Replacer,
) -> None:
    """In `rankings`."""
    places = [(i, n) for i, beam in enumerate(beams) for n, h in enumerate(beam) if UNK in h.words]
    pairs = [Example(lines[i][1], beams[i][n].words) for i, n in places]
    attention = _attention_in_turn(model, pairs, BATCH_HYPOTHESES)
    for (i, n), weights in zip(places, attention, strict=True):
        replacer.replace(lines[i][0], rankings[i][n][0], weights["words"])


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


def _attention_in_turn(
    model: EncoderDecoder, pairs: Sequence[Example], batch_size: int
) -> Iterator[Weights]:
    """Each pair's weights, in order. They grow with both lengths, so few are held at once."""
    sizes = [(len(source.words) + STATE_WEIGHTS) * (len(target) + 1) for source, target in pairs]
    for _, group in groupby(range(len(pairs)), (np.cumsum(sizes) // HELD_WEIGHTS).__getitem__):
        held = [pairs[i] for i in group]
        found: dict[int, Weights] = {}
        for batch in batches_within(
            [len(source.words) for source, _ in held], batch_size, BATCH_WORDS
        ):
            found.update(zip(batch, _attention(model, [held[i] for i in batch]), strict=True))
        yield from (found.pop(i, {}) for i in range(len(held)))


def _attention(model: EncoderDecoder, pairs: Sequence[Example]) -> list[Weights]:
    sources, outputs = zip(*pairs, strict=True)
    with computing(train=False):
        states, packing = model.follow(sources, outputs)
        masks = [mask for _, mask in model.encoder(sources).memories]
    found: list[Weights] = [{} for _ in sources]
    for m, name in enumerate(model.encoder.memory_names[: len(states[0].attention)]):
        weights = to_host(model.xp.concatenate([state.attention[m] for state in states]))
        for i, named in enumerate(found):
            rows = weights[packing.place[i, packing.mask[i]]][:, masks[m][i]]
            named[name] = rows.astype(float).round(4)
    return found


def _record(
    tokens: list[str], source: Source, output: list[str], weights: Weights
) -> dict[str, Any]:
    if not tokens:
        return {"source": [], "output": [], "attention": {}}
    end = [SPECIALS[EOS]]
    reads_end = "words" in weights and len(weights["words"][0]) > len(tokens)
    attention = {name: rows.tolist() for name, rows in weights.items()}
    record = {"source": tokens + end * reads_end, "output": output + end, "attention": attention}
    return record | ({"tree": asdict(source.tree)} if source.tree else {})
