"""The toy corpus, and random models and batches."""

from pathlib import Path

import numpy as np

from LSTMEncDecAttn import Config, EncoderDecoder, Source
from unkmt import ops
from unkmt.model.layout import initialise, parameter_layout
from unkmt.text.trees import TreeBuilder

ROOT = Path(__file__).parents[1]
SCRIPT = ROOT / "LSTMEncDecAttn.py"
PARITY = ROOT / "tests/data/parity"
DATA = PARITY / "data"
TRAINED = ["-S", PARITY / "thesis/model.setting", "-M", PARITY / "thesis/model.epoch20"]
VOCABULARY = 11


def training_flags(prefix, *more, text="dev"):
    return [
        *("--enc-vocab-file", DATA / "vocab.en", "--dec-vocab-file", DATA / "vocab.ja"),
        *("--enc-data-file", DATA / f"{text}.en", "--dec-data-file", DATA / f"{text}.ja"),
        *("--enc-devel-data-file", DATA / "batch.en", "--dec-devel-data-file", DATA / "batch.ja"),
        *("-D", 8, "-H", 8, "-B", 5, "-E", 2, "-O", prefix, *more),
    ]


def random_tree(rng, words):
    builder = TreeBuilder()
    nodes = list(range(max(1, words - rng.integers(2))))  # the last word may be punctuation
    leaves = len(nodes)
    while len(nodes) > 1:
        i = rng.integers(len(nodes) - 1)
        nodes[i : i + 2] = [builder.join(nodes[i : i + 2], "X")]
    return builder.finish(range(leaves))


def random_batch(seed, size=11, longest=6):
    rng = np.random.default_rng(seed)
    sentences = [
        rng.integers(3, VOCABULARY, rng.integers(1, longest + 1)).tolist() for _ in range(2 * size)
    ]
    return [Source(s, random_tree(rng, len(s))) for s in sentences[:size]], sentences[size:]


def random_model(seed=0, scale=0.6, dropout=0, **shape):
    config = Config(**{"embed": 5, "hidden": 5} | shape)
    model = EncoderDecoder(config, VOCABULARY, VOCABULARY, dropout)
    initialise(model, "uniform", scale, seed)
    return model


def file_gradients(model, parameters: ops.Parameters):
    parameters.gather()
    by_parameter = {id(slot.parameter): slot.gradient for slot in parameters.slots}
    layout = parameter_layout(model, lambda p: by_parameter[id(p)])
    return {name: stored.get() for name, stored in layout.items()}
