"""Changes that a student makes to a copy of LSTMEncDecAttn.py. Each addition goes at its end."""

import re

from toy import ROOT, SCRIPT

MAIN = 'if __name__ == "__main__":'
MANUAL = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("model", "extending"))


def from_manual(word):
    (code,) = [code for code in re.findall(r"```python\n(.*?)```", MANUAL, re.S) if word in code]
    return code


def write_copy(path, addition="", *replacements):
    text = SCRIPT.read_text(encoding="utf-8").replace(MAIN, f"{addition}\n\n{MAIN}")
    for old, new in replacements:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")
    return path


def new_field(line):
    return "    embed: int = 512\n", f"    embed: int = 512\n    {line}\n"


def normalised(link):
    """The replacements that put a link on the attentional state."""
    bias = "            self.output_bias = Weight(vocabulary)\n"
    return [
        ("import numpy as np\n", "import chainer.links as L\nimport numpy as np\n"),
        (bias, f"{bias}            self.norm = {link}\n"),
        ("DecoderState(layers, feed, [w", "DecoderState(layers, self.norm(feed), [w"),
    ]


DISTANCE = from_manual("DistanceAttention")
COVERAGE = from_manual("CoverageAttention")
NEGATED_SCORES = "return ops.dot_scores(s, keys", "return -ops.dot_scores(s, keys"
NO_OUTPUT_DROPOUT = "        feeds = ops.dropout(feeds, self.dropout)\n", ""
REFACTORED = "ops.linear([items], self.key)", "F.linear(items * 3, self.key) / 3"

COPY_GATE = '''
class CopyingDecoder(Decoder):
    """A gate mixes the softmax with attention's weights on the source words of each spelling."""

    def probabilities(self, state):
        words = F.softmax(F.linear(state.feed, self.output, self.output_bias))
        spelled = self.xp.eye(words.shape[1], dtype=words.dtype)[state.carried["ids"]]
        copied = F.sum(state.carried["weights"][:, :, None] * spelled, axis=1)
        gate = F.sigmoid(self.gate(state.feed))
        return gate * copied + (1 - gate) * words

    def log_probabilities(self, state):
        return F.log(self.probabilities(state) + 1e-12).array


class KeptAttention(BilinearAttention):
    def read(self, s, memory, owners, carried):
        context, carried["weights"] = super().read(s, memory, owners, carried)
        return context, carried["weights"]


class EncoderDecoder(EncoderDecoder):
    def read_vocabularies(self, source, target):
        self.as_target = np.array(target.encode(source.tokens))
        with self.decoder.init_scope():
            self.decoder.gate = L.Linear(1)

    def start(self, sources):
        state, memories = super().start(sources)
        packing = ops.Packing([source.words for source in sources])
        state.carried["ids"] = self.xp.asarray(self.as_target[packing.ids[packing.place]])
        return state, memories

    def loss(self, sources, targets, objective=None):
        states, packing = self.follow(sources, targets)
        p = F.concat([self.decoder.probabilities(state) for state in states], axis=0)
        p = ops.gather(p, packing.place[packing.mask])
        wanted = self.xp.array([word for target in targets for word in [*target, EOS]])
        return -F.log(F.select_item(p, wanted) + 1e-12), p.array.argmax(axis=1) == wanted


import chainer.links as L

Decoder, ATTENTIONS[1] = CopyingDecoder, KeptAttention
'''
