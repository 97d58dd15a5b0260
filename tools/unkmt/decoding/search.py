"""Beam search over many sentences at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt import ops
from unkmt.decoding.slot_rules import OWED_COST, Needs, SlotRules
from unkmt.errors import UserError
from unkmt.model.devices import computing
from unkmt.ops.arrays import Array, Index, module_of, to_host
from unkmt.text.lines import MAX_TOKENS
from unkmt.text.vocabulary import BOS, EOS, UNK

MAX_BEAM = 1000
MAX_LENGTH = 10 * MAX_TOKENS
LAST_RESORT = 1e9  # the cost of ending too early: paid only when no other word is left


@dataclass(frozen=True)
class SearchOptions:
    beam_size: int = 1
    max_length: int = 200
    min_length: int = 0
    without_unk: bool = False
    without_repeat_words: bool = False
    length_normalized: bool = False
    copy_unk: bool = False  # these two act on the finished translations
    unk_dictionary: Mapping[str, str] | None = None


class Hypothesis(NamedTuple):
    words: list[int]
    cost: float  # -log p of the words and </s>, and more if it leaves out slots


def mean_probability(log_p: Sequence[Array]) -> Array:
    """An ensemble's log-probabilities, from those of its models."""
    if len(log_p) == 1:
        return log_p[0]
    xp = module_of(log_p[0])
    top = reduce(xp.maximum, log_p)
    return top + xp.log(sum(xp.exp(one - top) for one in log_p) / len(log_p))


def search(
    models: Sequence[EncoderDecoder],
    sources: Sequence[Source],
    options: SearchOptions,
    count: int = 1,
    slots: tuple[SlotRules, Needs] | None = None,
) -> list[list[Hypothesis]]:
    """The `count` best of each source's final beam, in order. No source may be empty.

    `slots` has the rules of a model with slots, and what each source needs by them.
    """
    cheapest_only = count == 1 and not options.length_normalized
    with computing(train=False):
        beams = _final_beams(models, sources, options, cheapest_only, slots)
    if not all(beams):
        raise UserError("the model computes NaN; its weights are too large")
    if options.length_normalized:
        beams = [sorted(beam, key=lambda h: h.cost / (len(h.words) + 1)) for beam in beams]
    return [beam[:count] for beam in beams]


def _final_beams(
    models: Sequence[EncoderDecoder],
    sources: Sequence[Source],
    options: SearchOptions,
    cheapest_only: bool,
    slots: tuple[SlotRules, Needs] | None,
) -> list[list[Hypothesis]]:
    """Each by rising cost."""
    decoders = [model.decoder for model in models]
    states, memories = map(list, zip(*(model.start(sources) for model in models), strict=True))
    # Live hypotheses are rows, ordered by sentence. Finished ones keep their place in the beam.
    rules, needs = slots or (None, Needs(*np.zeros((2, len(sources), 0), int)))
    owed = needs.slots  # (rows, slots)
    sentences, costs = np.arange(len(sources)), OWED_COST * owed.sum(axis=1)
    history, parents = np.full((len(sources), 1), BOS), None
    finished: list[list[int]] = []
    finished_sentences, finished_costs = sentences[:0], costs[:0]
    while True:
        owners, log_p = ops.Owners(sentences), []
        for m, decoder in enumerate(decoders):
            words = decoder.project_words(history[:, -1])
            states[m] = decoder.step(words, states[m], memories[m], owners, parents)
            log_p.append(decoder.log_probabilities(states[m]))
        mean = mean_probability(log_p)
        if rules:
            rules.apply(mean, owed, Needs(*(part[sentences] for part in needs)), history)
        rows, next_words, word_costs = _extensions(mean, history, options)
        owed = owed[rows] - (next_words[:, None] == rules.ids) if rules else owed[rows]

        old = len(finished)  # the candidates are the finished hypotheses, then the extensions
        sentences = np.concatenate([finished_sentences, sentences[rows]])
        costs = np.concatenate([finished_costs, costs[rows] + word_costs])
        ended = np.concatenate([np.ones(old, bool), next_words == EOS])
        kept = _cheapest(sentences, costs, options.beam_size)
        if cheapest_only:  # costs rise, but for what is owed: few can beat a finished one
            bound = np.full(len(sources), np.inf)
            done = kept[ended[kept]]
            np.minimum.at(bound, sentences[done], costs[done])
            refunds = np.concatenate([np.zeros(old), OWED_COST * owed.sum(axis=1)]) * ~ended
            hopeful = costs[kept] - refunds[kept] <= bound[sentences[kept]]
            kept = kept[hopeful]

        done, live = kept[ended[kept]], kept[~ended[kept]]
        finished = [finished[i] if i < old else history[rows[i - old], 1:].tolist() for i in done]
        finished_sentences, finished_costs = sentences[done], costs[done]
        if not len(live):
            break
        sentences, costs, rows = sentences[live], costs[live], rows[live - old]
        history, owed = np.column_stack([history[rows], next_words[live - old]]), owed[live - old]
        distinct, parents = np.unique(rows, return_inverse=True)
        states = [state.take(distinct) for state in states]

    beams: list[list[Hypothesis]] = [[] for _ in sources]
    for sentence, output, cost in zip(finished_sentences, finished, finished_costs, strict=True):
        beams[sentence].append(Hypothesis(output, float(cost)))
    return beams


def _cheapest(sentences: Index, costs: NDArray[np.float64], count: int) -> Index:
    """The `count` cheapest of each sentence, by sentence and then by cost."""
    order = np.lexsort((costs, sentences))
    rank = np.arange(len(order)) - sentences[order].searchsorted(sentences[order])
    return order[(rank < count) & np.isfinite(costs[order])]


def _extensions(
    log_p: Array, history: Index, options: SearchOptions
) -> tuple[Index, Index, NDArray[np.float32]]:
    """Rows, words and costs that include each row's `beam_size` cheapest allowed words."""
    xp, (count, vocabulary) = module_of(log_p), log_p.shape
    length = history.shape[1] - 1
    if length >= options.max_length:
        return np.arange(count), np.full(count, EOS), -to_host(log_p[:, EOS])
    log_p[:, BOS] = -np.inf
    if length < options.min_length:
        log_p[:, EOS] -= LAST_RESORT
    if options.without_unk:
        log_p[:, UNK] = -np.inf
    if options.without_repeat_words:
        log_p[np.arange(count)[:, None], history] = -np.inf

    # At least k words reach the k-th highest of any groups' maxima, which is quick to find.
    k = min(options.beam_size, vocabulary)
    groups = min(max(256, 8 * k), vocabulary)
    maxima = log_p[:, : vocabulary // groups * groups].reshape(count, -1, groups).max(axis=1)
    threshold = xp.partition(maxima, groups - k, axis=1)[:, groups - k]
    found = xp.flatnonzero(log_p >= threshold[:, None])
    rows, words = np.divmod(to_host(found), vocabulary)
    return rows, words, -to_host(log_p.ravel()[found])
