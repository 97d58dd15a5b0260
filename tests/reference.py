"""Every network again, a sentence and a node at a time, in Chainer's own functions.

It reads a model file's arrays by name, so it checks the file layout as well.
"""

import chainer
import chainer.functions as F
import numpy as np

from unkmt.model.layout import layout_of
from unkmt.text.vocabulary import BOS, EOS, UNK


def cell(gates, previous_cs):
    candidate, input_gate, *forget_gates, output_gate = gates
    c = F.sigmoid(input_gate) * F.tanh(candidate)
    for forget_gate, previous in zip(forget_gates, previous_cs, strict=True):
        c += F.sigmoid(forget_gate) * previous
    return F.sigmoid(output_gate) * F.tanh(c), c


class Reference:
    def __init__(self, model):
        self.config = model.config
        self.w = {name: chainer.Parameter(s.get()) for name, s in layout_of(model).items()}
        if self.config.tie_embeddings:
            self.w["decOutputL/W"] = self.w["decoderEmbed/W"]
        self.zero = np.zeros((1, self.config.hidden), self.w["decOutputL/b"].dtype)

    def embed(self, table, words):
        scale = self.config.embed**0.5 if self.config.scale_embeddings else 1
        return F.separate(scale * F.embed_id(np.array(words)[:, None], self.w[table]))

    def thesis_layer(self, xs, direction, layer):
        name = f"encLSTM_{direction[0]}/{layer}/encBiLSTMpp_{direction}"
        if self.config.merge_directions:
            name = f"encLSTM_{direction[0]}/{layer}/0/encBiLSTM_{direction}_L{layer + 1}"
        ws, bs = ([[self.w[f"{name}_{kind}{i}"] for i in range(8)]] for kind in "wb")
        order = -1 if direction == "bk" else 1
        h, c, ys = F.n_step_lstm(1, 0, self.zero[None], self.zero[None], ws, bs, xs[::order])
        return list(ys)[::order], h[0], c[0]

    def bidirectional(self, words):
        marks = self.config.source_marks
        ahead = behind = self.embed("encoderEmbed/W", [BOS, *words, EOS] if marks else words)
        start = []
        for layer in range(self.config.layers):
            ahead, h_ahead, c_ahead = self.thesis_layer(ahead, "fw", layer)
            behind, h_behind, c_behind = self.thesis_layer(behind, "bk", layer)
            start.append((h_ahead + h_behind, c_ahead + c_behind))
            both = [a + b for a, b in zip(ahead, behind, strict=True)]
            if self.config.merge_directions:
                ahead = behind = both
        return [both[1:-1] if marks else both], start

    def forward(self, words):
        xs = self.embed("encoderEmbed/W", [*words[:: -1 if self.config.reverse_source else 1], EOS])
        start = []
        for layer in range(self.config.layers):
            w = [self.w[f"encoder/ahead/{layer}/{n}"] for n in ("upward", "bias", "lateral")]
            h, c, hs = self.zero, self.zero, []
            for x in xs:
                h, c = cell(F.split_axis(F.linear(x, *w[:2]) + F.linear(h, w[2]), 4, 1), [c])
                hs.append(h)
            xs = hs
            start.append((h, c))
        return [xs], start

    def compose(self, name, left, right):
        weights = self.w[f"encoder/{name}/weight"], self.w[f"encoder/{name}/bias"]
        gates = F.linear(F.concat([left[0], right[0]]), *weights)
        return cell(F.split_axis(gates, 5, 1), [left[1], right[1]])

    def encode(self, source):
        if self.config.encoder == "bidirectional":
            return self.bidirectional(source.words)
        if self.config.encoder == "forward":
            return self.forward(source.words)
        leaves = self.embed("encoderEmbed/W", [source.words[i] for i in source.tree.leaves])
        nodes = [(leaf, self.zero) for leaf in leaves]
        for left, right in source.tree.phrases:
            nodes.append(self.compose("tree", nodes[left], nodes[right]))
        if self.config.encoder == "tree":
            return [[h for h, _ in nodes]], [nodes[-1]] * self.config.layers
        memories, start = self.forward(source.words)
        phrases = [h for h, _ in nodes[len(leaves) :]]
        return [*memories, phrases], [self.compose("bridge", last, nodes[-1]) for last in start]

    def start(self, source):
        memories, layers = self.encode(source)
        return [F.concat(items, 0) if items else None for items in memories], (layers, self.zero)

    def context(self, number, s, memory):
        if memory is None:
            return self.zero
        w, second = self.w, "decoder/attentions/1"
        scale = self.config.hidden**-0.5 if self.config.scale_attention else 1
        if self.config.attention == 3:
            scores = F.linear(s, memory * scale)
        elif self.config.attention == 1:
            scores = F.linear(
                F.linear(s, w[f"{second}/key"].T if number else w["attnIn_L1/W"]), memory * scale
            )
        else:
            names = ["attnIn_L1/W", "attnM/W", "attnSum/W"]
            if number:
                names = [f"{second}/{part}" for part in ("query", "key", "vector")]
            query, key, vector = (w[name] for name in names)
            scores = F.linear(F.tanh(F.linear(s, query) + F.linear(memory * scale, key)), vector).T
        return F.softmax(scores) @ memory

    def step(self, word, state, memories):
        (before, feed), layers = state, []
        (x,) = self.embed("decoderEmbed/W", [word])
        if self.config.input_feed:
            x = F.concat([feed, x])
        for layer, (h, c) in enumerate(before):
            w = [self.w[f"decLSTM/{layer}/{n}"] for n in ("upward/W", "upward/b", "lateral/W")]
            c, x = F.lstm(c, F.linear(x, *w[:2]) + F.linear(h, w[2]))
            layers.append((x, c))
        if self.config.attention:
            joined = F.concat([x, *[self.context(i, x, m) for i, m in enumerate(memories)]])
            x = F.tanh(F.linear(joined, self.w["attnOut_L2/W"], self.w.get("decoder/combine_bias")))
        return layers, x

    def log_p(self, feed):
        return F.log_softmax(F.linear(feed, self.w["decOutputL/W"], self.w["decOutputL/b"]))

    def feeds(self, source, target):
        (memories, state), feeds = self.start(source), []
        for word in [BOS, *target]:
            state = self.step(word, state, memories)
            feeds.append(state[1])
        return F.concat(feeds, 0)

    def losses(self, source, target):
        return -F.select_item(self.log_p(self.feeds(source, target)), np.array([*target, EOS]))

    def search(self, source, options):
        """Beam search as specified, with no shortcut."""
        memories, state = self.start(source)
        beam = [(0.0, [BOS], state)]
        while any(words[-1] != EOS for _, words, _ in beam):
            candidates = []
            for cost, words, state in beam:
                if words[-1] == EOS:
                    candidates.append((cost, words, state))
                    continue
                state = self.step(words[-1], state, memories)
                banned = {BOS, *words * options.without_repeat_words, *[UNK] * options.without_unk}
                banned |= {EOS} if len(words) <= options.min_length else set()
                for word, log_p in enumerate(self.log_p(state[1]).array[0]):
                    if word == EOS if len(words) > options.max_length else word not in banned:
                        candidates.append((cost - log_p, [*words, word], state))
            beam = sorted(candidates, key=lambda c: c[0])[: options.beam_size]
        cost, words, _ = min(
            beam, key=lambda c: c[0] / (len(c[1]) - 1 if options.length_normalized else 1)
        )
        return words[1:-1], cost
