"""The whole network: encoders, attention, decoder step and loss.

The defaults are the thesis's model: a bidirectional LSTM encoder, and an LSTM decoder with
bilinear attention and input feeding. The other encoders are those of the talk on phrase structure.

`ops` holds coarse, fast Chainer functions. Ordinary Chainer links and functions work anywhere
among them, so a change here needs no backward pass (see docs/model.md).

Run this file to train or translate: `python LSTMEncDecAttn.py --help`.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from unkmt import ops  # before Chainer, which it makes importable

# isort: split
import chainer.functions as F
import numpy as np
from chainer import Chain, ChainList, Link, Variable, report

from unkmt.ops import Array, Index, LSTMState, Weight
from unkmt.text.trees import Tree
from unkmt.text.vocabulary import BOS, EOS, Vocabulary


@dataclass(frozen=True)
class Config:
    """The shape of a network. A `.setting` file stores it, and a new field gets a flag."""

    embed: int = 512
    hidden: int = 512
    layers: int = 2
    attention: int = 1  # a key of ATTENTIONS
    input_feed: bool = True
    source_marks: bool = False  # bidirectional: wrap the source in <s> and </s>
    merge_directions: bool = False  # bidirectional: upper layers read both directions below
    encoder: str = "bidirectional"  # a key of ENCODERS
    reverse_source: bool = False  # forward, forward+tree: read the words last to first
    scale_embeddings: bool = False  # store them sqrt(embed) times smaller, so they learn faster
    tie_embeddings: bool = False  # the decoder reads words with its output layer's weights
    scale_attention: bool = False  # divide the keys by sqrt(hidden), or the softmax saturates


class Source(NamedTuple):
    """A sentence to translate."""

    words: Sequence[int]
    tree: Tree | None = None


class Encoded(NamedTuple):
    """What every encoder returns."""

    memories: list[tuple[Variable, Array]]  # (batch, items, hidden) and its (batch, items) mask
    start: list[LSTMState]  # per decoder layer, (batch, hidden)


def take(state: LSTMState, rows: Index) -> LSTMState:
    return LSTMState(ops.gather(state.h, rows), ops.gather(state.c, rows))


class Embeddings(Weight):
    """A vector per word."""

    dropout = 0.0  # one mask per distinct word of a batch

    def __init__(self, vocabulary: int, config: Config) -> None:
        super().__init__(vocabulary, config.embed)
        self.scale = config.embed**0.5 if config.scale_embeddings else 1

    def look_up(self, ids: Index) -> Variable:
        vectors = ops.embed(self, ids)
        if self.dropout:
            vectors = ops.dropout(vectors, self.dropout)
        return vectors if self.scale == 1 else vectors * self.scale


class LSTM(Link):
    """One layer's weights (thesis eq. 2.26-2.35)."""

    def __init__(self, inputs: int, hidden: int, two_biases: bool = False) -> None:
        super().__init__()
        with self.init_scope():
            self.upward = Weight(4 * hidden, inputs)
            self.lateral = Weight(4 * hidden, hidden)
            self.bias = Weight(4 * hidden)
            # The thesis's encoder has a second bias. It doubles the bias's step, so it matters.
            self.lateral_bias = Weight(4 * hidden) if two_biases else None

    def project(self, x: Variable) -> Variable:
        """The input's share of the gates, for all positions at once: (rows, 4 hidden)."""
        return ops.linear([x], self.upward, self.bias)

    def project_words(self, embeddings: Embeddings, ids: Index) -> Variable:
        """`project` for words: once per distinct word."""
        distinct, rows = np.unique(ids, return_inverse=True)
        return ops.gather(self.project(embeddings.look_up(distinct)), rows)

    def run(self, gates: Variable, packing: ops.Packing) -> LSTMState:
        return ops.lstm_layer(gates, self.lateral, self.lateral_bias, packing.sizes)


def lstm_stack(config: Config, two_biases: bool = False) -> ChainList:
    widths = [config.embed] + [config.hidden] * (config.layers - 1)
    return ChainList(*[LSTM(inputs, config.hidden, two_biases) for inputs in widths])


# Encoders


class Encoder(Chain):
    memory_names: tuple[str, ...] = ("words",)  # what the items of each memory are
    needs_trees = False
    attention_bias = True  # the talk's attentional state has a bias; the thesis's has none

    def __init__(self, config: Config, vocabulary: int, dropout: float) -> None:
        super().__init__()
        self.config, self.dropout = config, dropout
        with self.init_scope():
            self.embeddings = Embeddings(vocabulary, config)
            self.add_layers(config)

    def add_layers(self, config: Config) -> None:
        raise NotImplementedError

    def forward(self, sources: Sequence[Source]) -> Encoded:
        raise NotImplementedError

    def run_layer(
        self, layer: LSTM, below: Variable | None, ids: Index, packing: ops.Packing
    ) -> LSTMState:
        """Read the layer below, or the words if there is none. States are (all words, hidden)."""
        if below is None:
            return layer.run(layer.project_words(self.embeddings, ids), packing)
        return layer.run(layer.project(ops.dropout(below, self.dropout)), packing)


class BidirectionalEncoder(Encoder):
    """The thesis's: a stack in each direction, with outputs and final states summed."""

    attention_bias = False

    def add_layers(self, config: Config) -> None:
        self.ahead = lstm_stack(config, two_biases=True)
        self.behind = lstm_stack(config, two_biases=True)

    def forward(self, sources: Sequence[Source]) -> Encoded:
        marks = int(self.config.source_marks)
        packing = ops.Packing([[BOS, *s.words, EOS] if marks else s.words for s in sources])
        mirror = packing.mirror()  # `behind` works on the reversed sentences
        below_ahead = below_behind = None
        start = []
        for ahead_layer, behind_layer in zip(self.ahead, self.behind, strict=True):
            ahead = self.run_layer(ahead_layer, below_ahead, packing.ids, packing)
            behind = self.run_layer(behind_layer, below_behind, packing.ids[mirror], packing)
            last_ahead, last_behind = take(ahead, packing.last), take(behind, packing.last)
            start.append(LSTMState(last_ahead.h + last_behind.h, last_ahead.c + last_behind.c))
            below_ahead, below_behind = ahead.h, behind.h
            if self.config.merge_directions:
                below_ahead = ahead.h + ops.gather(behind.h, mirror)
                below_behind = ops.gather(below_ahead, mirror)
        mask = packing.mask[:, 2 * marks :]  # attention leaves the marks out
        words = packing.place[:, marks : marks + mask.shape[1]]
        memory = ops.gather(ahead.h, words) + ops.gather(behind.h, mirror[words])
        return Encoded([(memory, mask)], start)


class ForwardEncoder(Encoder):
    """The talk's a-1 and a-2: one stack that reads the words, or their reverse, and then </s>."""

    def add_layers(self, config: Config) -> None:
        self.ahead = lstm_stack(config)

    def forward(self, sources: Sequence[Source]) -> Encoded:
        direction = -1 if self.config.reverse_source else 1
        packing = ops.Packing([[*s.words[::direction], EOS] for s in sources])
        below, start = None, []
        for layer in self.ahead:
            states = self.run_layer(layer, below, packing.ids, packing)
            start.append(take(states, packing.last))
            below = states.h
        place = packing.place.copy()
        for row, source in zip(place, sources, strict=True):  # memory is in the words' own order
            row[: len(source.words)] = row[: len(source.words)][::direction]
        return Encoded([(ops.gather(below, place), packing.mask)], start)


class TreeLSTM(Link):
    """Composes a left and a right state into one, with a forget gate for each."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        with self.init_scope():
            self.weight = Weight(5 * hidden, 2 * hidden)
            self.bias = Weight(5 * hidden)

    def parse(
        self, embeddings: Embeddings, sources: Sequence[Source]
    ) -> tuple[LSTMState, ops.Forest]:
        """The state of every node. A leaf has its word's embedding as h, and c = 0."""
        trees = [(s.words, s.tree) for s in sources if s.tree]
        forest = ops.Forest([tree.phrases for _, tree in trees])
        h = embeddings.look_up(np.array([words[i] for words, t in trees for i in t.leaves]))
        leaves = LSTMState(h, Variable(self.xp.zeros_like(h.array)))
        return ops.tree_lstm(leaves, self.weight, self.bias, forest.levels), forest

    def join(self, left: LSTMState, right: LSTMState) -> LSTMState:
        both = LSTMState(ops.stack([left.h, right.h]), ops.stack([left.c, right.c]))
        rows = np.arange(len(left.h))
        pairs = np.stack([rows, len(rows) + rows], axis=1)
        return take(ops.tree_lstm(both, self.weight, self.bias, [pairs]), 2 * len(rows) + rows)


class TreeEncoder(Encoder):
    """The talk's b: attention over leaves and phrases, and the decoder starts from the root."""

    memory_names = ("nodes",)
    needs_trees = True

    def add_layers(self, config: Config) -> None:
        self.tree = TreeLSTM(config.hidden)

    def forward(self, sources: Sequence[Source]) -> Encoded:
        nodes, forest = self.tree.parse(self.embeddings, sources)
        memory = ops.gather(nodes.h, forest.nodes), forest.node_mask
        return Encoded([memory], [take(nodes, forest.roots)] * self.config.layers)


class ForwardTreeEncoder(ForwardEncoder):
    """The talk's c-1 and c-2: one context over the sequence and one over the phrases."""

    memory_names = ("words", "phrases")
    needs_trees = True

    def add_layers(self, config: Config) -> None:
        super().add_layers(config)
        self.tree = TreeLSTM(config.hidden)
        self.bridge = TreeLSTM(config.hidden)

    def forward(self, sources: Sequence[Source]) -> Encoded:
        sequence = super().forward(sources)
        nodes, forest = self.tree.parse(self.embeddings, sources)
        phrases = ops.gather(nodes.h, forest.phrases), forest.phrase_mask
        root = take(nodes, forest.roots)
        start = [self.bridge.join(last, root) for last in sequence.start]
        return Encoded([*sequence.memories, phrases], start)


ENCODERS: dict[str, type[Encoder]] = {
    "bidirectional": BidirectionalEncoder,
    "forward": ForwardEncoder,
    "tree": TreeEncoder,
    "forward+tree": ForwardTreeEncoder,
}


# Attention

# What else the decoder keeps from step to step, by name. Each has a row per row of its state.
Carried = dict[str, Variable | Array]


class Memory(NamedTuple):
    """An encoder's memory, made ready for one attention."""

    keys: ops.Shared  # (batch, items, hidden)
    values: ops.Shared
    mask: Array  # (batch, items)


class DotAttention(Chain):
    """score = m . s (thesis eq. 2.36, and the talk). Override `keys` and `score` for another."""

    def __init__(self, hidden: int) -> None:
        super().__init__()

    def keys(self, items: Variable) -> Variable:
        """The part of the score that needs no decoder state: (items, hidden), the same out."""
        return items

    def score(self, s: Variable, keys: ops.Shared, owners: ops.Owners) -> Variable:
        """(rows, items). `keys.per_row(owners)` is an ordinary (rows, items, hidden) variable."""
        return ops.dot_scores(s, keys, owners)

    def prepare(self, values: Variable, mask: Array, key_scale: float) -> Memory:
        batch, items, hidden = values.shape
        keys = self.keys(values.reshape(-1, hidden)).reshape(batch, items, -1)
        if key_scale != 1:
            keys *= key_scale
        return Memory(ops.Shared(keys), ops.Shared(values), self.xp.asarray(mask))

    def read(
        self, s: Variable, memory: Memory, owners: ops.Owners, carried: Carried
    ) -> tuple[Variable, Variable]:
        """The context, (rows, hidden), and its weights, (rows, items) (thesis eq. 2.37).

        What an override stores in `carried`, it finds there at the next step.
        """
        scores = self.score(s, memory.keys, owners)
        return ops.attend(scores, memory.values, memory.mask, owners)


class BilinearAttention(DotAttention):
    """score = m . W s, as in the thesis's experiment. W acts on the source: once per sentence."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        with self.init_scope():
            self.key = Weight(hidden, hidden)  # the transpose of W

    def keys(self, items: Variable) -> Variable:
        return ops.linear([items], self.key)


class MLPAttention(BilinearAttention):
    """score = v . tanh(W s + U m), in ordinary Chainer."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        with self.init_scope():
            self.query = Weight(hidden, hidden)
            self.vector = Weight(1, hidden)

    def score(self, s: Variable, keys: ops.Shared, owners: ops.Owners) -> Variable:
        mixed = F.tanh(keys.per_row(owners) + ops.linear([s], self.query)[:, None])
        return F.linear(mixed, self.vector, n_batch_axes=2).reshape(len(s), -1)


ATTENTIONS: dict[int, type[DotAttention] | None] = {
    0: None,
    1: BilinearAttention,
    2: MLPAttention,
    3: DotAttention,
}


# Decoder


class DecoderState(NamedTuple):
    """One row per sentence in training, one per hypothesis in search."""

    layers: list[LSTMState]
    feed: Variable  # (rows, hidden): predicts the next word, and is fed back with it
    attention: list[Array]  # per memory, the (rows, items) weights that led here, for display
    carried: Carried

    def take(self, rows: Index) -> DecoderState:
        layers = [take(layer, rows) for layer in self.layers]
        return DecoderState(layers, ops.gather(self.feed, rows), [], self.carried_by(rows))

    def head(self, rows: int) -> DecoderState:
        feed, *parts = ops.head([self.feed, *chain.from_iterable(self.layers)], rows)
        layers = list(map(LSTMState, parts[::2], parts[1::2], strict=True))
        return DecoderState(layers, feed, [], self.carried_by(slice(rows)))

    def carried_by(self, rows: Index | slice | None) -> Carried:
        return {name: x if rows is None else x[rows] for name, x in self.carried.items()}


class Decoder(Chain):
    def __init__(self, config: Config, vocabulary: int, dropout: float, encoder: Encoder) -> None:
        super().__init__()
        self.dropout, hidden = dropout, config.hidden
        self.key_scale = hidden**-0.5 if config.scale_attention else 1
        attention = ATTENTIONS[config.attention]
        with self.init_scope():
            self.embeddings = Embeddings(vocabulary, config)
            self.lstm = lstm_stack(config)
            self.feedback = Weight(4 * hidden, hidden) if config.input_feed else None
            self.attentions = ChainList(
                *[attention(hidden) for _ in encoder.memory_names if attention]
            )
            if attention:
                self.combine = Weight(hidden, (1 + len(self.attentions)) * hidden)
                self.combine_bias = Weight(hidden) if encoder.attention_bias else None
            self.output_bias = Weight(vocabulary)
            if not config.tie_embeddings:
                self.output = Weight(vocabulary, hidden)
        if config.tie_embeddings:  # outside the scope, or Chainer would count it twice
            self.output = self.embeddings

    def copy(self, mode: str = "share") -> Decoder:
        twin = super().copy(mode)
        if self.output is self.embeddings:
            twin.output = twin.embeddings
        return twin

    def start(self, encoded: Encoded) -> tuple[DecoderState, list[Memory]]:
        feed = Variable(self.xp.zeros_like(encoded.start[0].h.array))
        pairs = zip(self.attentions, encoded.memories, strict=False)  # none without attention
        memories = [a.prepare(*memory, self.key_scale) for a, memory in pairs]
        return DecoderState(encoded.start, feed, [], {}), memories

    def project_words(self, ids: Index) -> Variable:
        return self.lstm[0].project_words(self.embeddings, ids)

    def step(
        self,
        words: Variable,
        state: DecoderState,
        memories: Sequence[Memory],
        owners: ops.Owners,
        parents: Index | None = None,
    ) -> DecoderState:
        """Read one target word per row, as given by `project_words`, and attend to the source.

        Row i belongs to sentence `owners.index[i]`, and continues row `parents[i]` of `state`.
        """
        recurrent = [(self.lstm[0].lateral, state.layers[0].h)]
        if self.feedback is not None:
            recurrent.append((self.feedback, state.feed))
        layers = [ops.lstm_step(words, state.layers[0].c, recurrent, parents=parents)]
        for lstm, (h, c) in zip(self.lstm[1:], state.layers[1:], strict=True):
            below = (lstm.upward, ops.dropout(layers[-1].h, self.dropout))
            layers.append(ops.lstm_step(lstm.bias, c, [(lstm.lateral, h)], [below], parents))
        s, carried = layers[-1].h, state.carried_by(parents)
        if not memories:
            return DecoderState(layers, s, [], carried)
        pairs = zip(self.attentions, memories, strict=True)
        contexts, weights = zip(*[a.read(s, m, owners, carried) for a, m in pairs], strict=True)
        feed = ops.linear([s, *contexts], self.combine, self.combine_bias, tanh=True)  # eq. 2.38
        return DecoderState(layers, feed, [w.array for w in weights], carried)

    def log_probabilities(self, state: DecoderState) -> Array:
        """Of each next word: (rows, vocabulary)."""
        return ops.log_softmax(state.feed.array, self.output, self.output_bias)


# The model

Objective = Callable[[Variable, Weight, Weight, Index], tuple[Variable, Array]]


class EncoderDecoder(Chain):
    def __init__(
        self, config: Config, source_vocabulary: int, target_vocabulary: int, dropout: float = 0
    ) -> None:
        super().__init__()
        self.config, self.dropout = config, dropout
        with self.init_scope():
            self.encoder = ENCODERS[config.encoder](config, source_vocabulary, dropout)
            self.decoder = Decoder(config, target_vocabulary, dropout, self.encoder)

    def read_vocabularies(self, source: Vocabulary, target: Vocabulary) -> None:
        """Called after the constructor, for a network that needs the `tokens` behind its ids."""

    def start(self, sources: Sequence[Source]) -> tuple[DecoderState, list[Memory]]:
        return self.decoder.start(self.encoder(sources))

    def follow(
        self, sources: Sequence[Source], targets: Sequence[Sequence[int]]
    ) -> tuple[list[DecoderState], ops.Packing]:
        """Step through given translations: each step's state, and where each word's row is."""
        packing = ops.Packing([[BOS, *target] for target in targets])
        state, memories = self.start([sources[i] for i in packing.order.tolist()])
        owners = ops.Owners(np.arange(len(sources)))
        states = []
        for words in ops.split(self.decoder.project_words(packing.ids), packing.sizes):
            if len(words) < len(state.feed):  # the shorter translations have ended
                state, owners = state.head(len(words)), ops.Owners(np.arange(len(words)))
            state = self.decoder.step(words, state, memories, owners)
            states.append(state)
        return states, packing

    def loss(
        self,
        sources: Sequence[Source],
        targets: Sequence[Sequence[int]],
        objective: Objective = ops.softmax_loss,
    ) -> tuple[Variable, Array]:
        """For each target word and </s>, in reading order: its loss, and whether it was right."""
        states, packing = self.follow(sources, targets)
        feeds = ops.gather(ops.stack([s.feed for s in states]), packing.place[packing.mask])
        wanted = np.array([word for target in targets for word in [*target, EOS]])
        feeds = ops.dropout(feeds, self.dropout)
        return objective(feeds, self.decoder.output, self.decoder.output_bias, wanted)

    def forward(self, sources: Sequence[Source], targets: Sequence[Sequence[int]]) -> Variable:
        """The loss per sentence, for Chainer's optimisers and `Trainer`."""
        losses, right = self.loss(sources, targets)
        loss = F.sum(losses) / len(sources)
        report({"loss": loss, "accuracy": right.mean()}, self)
        return loss


if __name__ == "__main__":
    sys.modules["LSTMEncDecAttn"] = sys.modules[__name__]  # so an edited copy runs its own network
    from unkmt.cli.network import main

    main()
