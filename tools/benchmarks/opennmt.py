"""OpenNMT-py as a peer. It runs in its own environment, whose Python is given."""

import json
import os
import re
from datetime import datetime
from pathlib import Path

import numpy as np

from LSTMEncDecAttn import Config
from unkmt import ops
from unkmt.model.files import Setting, write_arrays, write_setting
from unkmt.model.layout import layout_of
from unkmt.text.lines import read_lines, write_lines
from unkmt.text.vocabulary import Vocabulary
from workload import Text, Timed, timed

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # for the checkpoint made here, by `train`

EXPORT = """
import sys, numpy, torch
saved = torch.load(sys.argv[1])
arrays = {name: w.numpy() for name, w in {**saved["model"], **saved["generator"]}.items()}
numpy.savez(sys.argv[2], **arrays, **{side: saved["vocab"][side] for side in ("src", "tgt")})
"""


def train(python: Path, text: Text, prefix: Path, steps: int, **changes: object) -> float:
    """The thesis's network, but for an encoder half as wide. Returns sentences per second."""
    target_vocabulary = prefix.with_suffix(".vocab")  # OpenNMT-py cannot read an entry for U+3000
    entries = read_lines(text.target_vocabulary)
    write_lines(target_vocabulary, (entry for entry in entries if len(entry.split()) == 2))
    options = {
        "data": {"corpus_1": {"path_src": str(text.source), "path_tgt": str(text.target)}},
        "src_vocab": str(text.source_vocabulary),
        "tgt_vocab": str(target_vocabulary),
        "save_model": str(prefix),
        "train_steps": steps,
        "encoder_type": "brnn",
        "rnn_type": "LSTM",
        "layers": 2,
        "hidden_size": 512,
        "word_vec_size": 512,
        "input_feed": 1,
        "batch_size": 32,
        "bucket_size": steps * 32,
        "num_workers": 0,
        "report_every": 1,
        "seed": 1,
    }
    prefix.with_suffix(".yaml").write_text(json.dumps(options | changes))
    log = timed(python, "-m", "onmt.bin.train", "-config", prefix.with_suffix(".yaml")).output
    reports = re.findall(r"\[(.{23}) INFO\] Step .*? sents: +(\d+)", log)
    first, last = (datetime.fromisoformat(reports[i][0]) for i in (1, -1))  # after two to warm up
    return sum(int(count) for _, count in reports[2:]) / (last - first).total_seconds()


def translate(python: Path, model: Path, source: Path, output: Path, *flags: object) -> Timed:
    return timed(
        *(python, "-m", "onmt.bin.translate", "-model", model, "-src", source, "-output", output),
        *("-beam_size", 5, "-batch_size", 64, "-max_length_ratio", 0, "-report_time"),
        *("-length_penalty", "none", "-alpha", 0, *flags),
    )


def convert(python: Path, model: Path, prefix: Path) -> None:
    """Write the same function as a model of the thesis's size, so both decode the same outputs.

    OpenNMT-py joins two half-width directions. Ours sums two of full width, each given one half.
    """
    timed(python, "-c", EXPORT, model, prefix.with_suffix(".npz"))
    peer = np.load(prefix.with_suffix(".npz"))
    vocabularies, rows = [], []
    for side in "src", "tgt":
        ids = {str(token): i for i, token in enumerate(peer[side])}
        vocabularies.append(Vocabulary(token for token in ids if token != "<blank>"))
        rows.append([ids[token] for token in vocabularies[-1].tokens])
    setting = Setting(Config(merge_directions=True), vocabularies[0], vocabularies[1])
    with ops.blank_weights():  # half of each encoder weight stays at zero
        ours = setting.build()
    encoder, decoder = ours.encoder, ours.decoder
    table = "embeddings.make_embedding.emb_luts.0.weight"
    encoder.embeddings.array[:] = peer[f"encoder.{table}"][rows[0]]
    decoder.embeddings.array[:] = peer[f"decoder.{table}"][rows[1]]
    decoder.output.array[:] = peer["weight"][rows[1]]
    decoder.output_bias.array[:] = peer["bias"][rows[1]]
    decoder.attentions[0].key.array[:] = peer["decoder.attn.linear_in.weight"].T
    decoder.combine.array[:] = np.roll(peer["decoder.attn.linear_out.weight"], 512, axis=1)

    def gates(name: str) -> np.ndarray:
        """(4, units, inputs), from PyTorch's order of gates to ours."""
        return peer[name].reshape(4, len(peer[name]) // 4, -1)[[2, 0, 1, 3]]

    for layer, lstm in enumerate(decoder.lstm):
        name = f"decoder.rnn.layers.{layer}"
        upward = gates(f"{name}.weight_ih").reshape(2048, -1)
        lstm.upward.array[:] = upward[:, :512]
        if layer == 0 and decoder.feedback is not None:
            decoder.feedback.array[:] = upward[:, 512:]
        lstm.lateral.array[:] = gates(f"{name}.weight_hh").reshape(2048, -1)
        lstm.bias.array[:] = (gates(f"{name}.bias_ih") + gates(f"{name}.bias_hh")).ravel()
        halves = [(encoder.ahead, "", slice(256)), (encoder.behind, "_reverse", slice(256, 512))]
        for stack, suffix, half in halves:
            for weight, part, inputs in [
                (stack[layer].upward, "weight_ih", slice(None)),
                (stack[layer].lateral, "weight_hh", half),
                (stack[layer].bias, "bias_ih", slice(None)),
                (stack[layer].lateral_bias, "bias_hh", slice(None)),
            ]:
                values = gates(f"encoder.rnn.{part}_l{layer}{suffix}")
                weight.array.reshape(4, 512, -1)[:, half, inputs] = values
    write_setting(prefix.with_suffix(".setting"), setting)
    write_arrays(prefix.with_suffix(".epoch1"), layout_of(ours))
