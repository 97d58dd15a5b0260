"""Time model b as the tests' reference computes it: one Chainer call per node and per word.

It gets the product's BlackOut loss and makes no update, so only composition and decoding differ.
"""

import argparse
import sys
import time
from pathlib import Path

from unkmt import ops
from workload import ROOT

# isort: split
import chainer.functions as F
import numpy as np

from LSTMEncDecAttn import Config
from unkmt.model.devices import computing
from unkmt.model.examples import TextFiles, read_examples
from unkmt.model.files import Setting
from unkmt.model.layout import initialise
from unkmt.text.vocabulary import EOS, Vocabulary

sys.path.append(str(ROOT / "tests"))
from reference import Reference

BATCHES, SIZE = 4, 50


class WithoutDenseTables(Reference):
    """F.embed_id would make a gradient the size of the table at every call: an unfair cost."""

    def embed(self, table: str, words: list[int]) -> list[object]:
        rows = ops.embed(self.tables[table], np.array(words))
        return list(F.separate(rows[:, None]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "enc-data", "dec-data", "enc-vocab", "dec-vocab":
        parser.add_argument(f"--{name}-file", type=Path, required=True)
    parser.add_argument("trees", type=Path)
    args = parser.parse_args()

    config = Config(200, 200, 1, attention=3, input_feed=False, encoder="tree")
    source, target = map(Vocabulary.read, [args.enc_vocab_file, args.dec_vocab_file])
    setting = Setting(config, source, target)
    files = TextFiles(args.enc_data_file, args.dec_data_file, args.trees)
    examples, _ = read_examples(files, setting, max_length=20)
    model = setting.build()
    initialise(model, "uniform", 0.1, 0)
    reference, decoder = WithoutDenseTables(model), model.decoder
    reference.tables = {
        "encoderEmbed/W": model.encoder.embeddings,
        "decoderEmbed/W": decoder.embeddings,
    }
    blackout = ops.BlackOut(np.ones(len(setting.target), np.int64), 200, 0.4)

    started = time.perf_counter()
    with computing(train=True):
        for first in range(BATCHES):
            batch = examples[first :: len(examples) // SIZE][:SIZE]
            feeds = F.concat([reference.feeds(*example) for example in batch], 0)
            wanted = np.array([word for example in batch for word in [*example.target, EOS]])
            F.sum(blackout(feeds, decoder.output, decoder.output_bias, wanted)[0]).backward()
    print(f"{BATCHES * SIZE / (time.perf_counter() - started):.1f} sentences/s")


if __name__ == "__main__":
    main()
