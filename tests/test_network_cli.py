"""LSTMEncDecAttn.py's command line: its flags, its input, and what it refuses."""

import gzip
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from LSTMEncDecAttn import Source
from toy import DATA, PARITY, SCRIPT, TRAINED, training_flags
from unkmt.decoding import batching as translation
from unkmt.model.examples import Example
from unkmt.training.batches import epoch_batches
from unkmt.training.optimizers import learning_rate
from unkmt.training.options import TrainingOptions

TEST = ["-T", "test", *TRAINED, "--enc-data-file"]
RESAVED = {
    "windows.txt": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "spaced 日本語.txt": lambda text: text.replace(" ", " \t ").replace("\n", " \n")[:-1].encode(),
    "packed.gz": lambda text: gzip.compress(text.encode()),
}


def test_appendix_b_as_printed(network, tmp_path):
    model = tmp_path / "m"
    log = network(
        *f"""-V2 -T train --gpu-enc -1 --gpu-dec -1
        --enc-vocab-file {DATA}/vocab.en --dec-vocab-file {DATA}/vocab.ja
        --enc-data-file {DATA}/batch.en --dec-data-file {DATA}/batch.ja
        --enc-devel-data-file {DATA}/batch.en --dec-devel-data-file {DATA}/batch.ja
        -D 512 -H 512 -N 2 --optimizer SGD --lrate 1.0 --batch-size 32 --out-each 0 --epoch 1
        --eval-accuracy 0 --dropout-rate 0.3 --attention-mode 1 --gradient-clipping 5
        --initializer-scale 0.1 --initializer-type uniform --merge-encoder-fw 0
        --use-encoder-bos-eos 0 --use-decoder-inputfeed 1 -O {model}""".split()
    )
    assert "SGD Learning Rate: 1.0  (initial: 1.0)" in log
    output = network(
        *f"""-T test --gpu-enc -1 --gpu-dec -1 --enc-data-file {DATA}/batch.en --init-model
        {model}.epoch1 --setting {model}.setting --beam-size 5 --max-length 150""".split()
    )
    assert output.count("\n") == 9


@pytest.mark.parametrize("name", RESAVED)
def test_resaved_files_give_the_clean_result(name, network, tmp_path):
    flags = training_flags(tmp_path / "odd")
    for i, flag in enumerate(flags):
        if getattr(flag, "parent", None) == DATA:
            flags[i] = tmp_path / f"{flag.name} {name}"
            flags[i].write_bytes(RESAVED[name](flag.read_text(encoding="utf-8")))
    network(*flags)
    network(*training_flags(tmp_path / "clean"))
    assert (tmp_path / "odd.epoch2").read_bytes() == (tmp_path / "clean.epoch2").read_bytes()
    assert network(*TEST, tmp_path / f"dev.en {name}") == network(*TEST, DATA / "dev.en")


def test_text_and_vocabularies_in_different_encodings(network, refusal, tmp_path):
    (tmp_path / "ja").write_text(
        (DATA / "dev.ja").read_text(encoding="utf-8"), encoding="shift_jis"
    )
    flags = training_flags(
        tmp_path / "odd", "--dec-data-file", tmp_path / "ja", "--encoding", "shift_jis"
    )
    flags += ["--enc-devel-data-file", DATA / "dev.en", "--dec-devel-data-file", tmp_path / "ja"]
    assert "--vocab-encoding" in refusal(*flags)
    network(*flags, "--vocab-encoding", "utf-8")
    network(*training_flags(tmp_path / "clean"))
    assert (tmp_path / "odd.epoch2").read_bytes() == (tmp_path / "clean.epoch2").read_bytes()


PIECES = ["the", "cat", " ", "\t", "\u2028", "\x85", "\f", "\u3000", "\0", "\u0301", "😀", "@@"]
LINES = st.lists(st.lists(st.sampled_from([*PIECES, " <s> ", " </s> ", "$UNK$"]), max_size=6))


@settings(
    max_examples=25, derandomize=True, deadline=None, database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)  # fmt: skip
@given(lines=LINES)
def test_n_lines_in_give_n_lines_out(lines, network, tmp_path, monkeypatch):
    monkeypatch.setattr(translation, "CHUNK_SENTENCES", 3)
    lines = ["".join(pieces) for pieces in lines]
    (tmp_path / "in").write_bytes("".join(line + "\n" for line in lines).encode())
    output = network(*TEST, tmp_path / "in", "--min-length", 1, "--max-length", 9).split("\n")
    assert [bool(line) for line in output[:-1]] == [bool(line.strip(" \t")) for line in lines]


def test_standard_input_and_output_file(tmp_path):
    command = [sys.executable, SCRIPT, *TEST, "-", "--beam-size", "5", "-O", tmp_path / "out"]
    subprocess.run(command, input=(DATA / "test.en").read_bytes(), check=True)
    assert (tmp_path / "out").read_bytes() == (PARITY / "thesis/beam5.txt").read_bytes()


def test_the_originals_faults_are_gone(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en").write_text("the cat\n\nthe dog\n")
    (tmp_path / "ja").write_text("猫 \u3000\n犬\n \n", encoding="utf-8")
    (tmp_path / "vocab").write_text("\u3000\t3\n猫\t3\n", encoding="utf-8")
    shape = ["-D", 4, "-H", 4, "--attention-mode", 0]
    shape += ["--enc-vocab-file", DATA / "vocab.en", "--dec-vocab-file", "vocab"]
    text = ["--enc-data-file", "en", "--dec-data-file", "ja"]
    log = network(
        *shape, *text, "--eval-accuracy", 1, "--dropout-rate", 0, "--initializer-scale", 1
    )
    assert "1 (2 skipped" in log
    assert "model.epoch13" in log
    assert re.findall(r"Rate: (\S+)", log)[8:] == ["1.0", "0.5", "0.25", "0.125", "0.0625"]
    assert "acc: 100.00" in log
    test = ["-T", "test", "-M", "model.epoch13", "--enc-data-file", "en", "--without-repeat-words"]
    assert network(*test) == network(*test, *shape) == "猫 \u3000\n\n猫 \u3000\n"


def test_mostly_unknown_text_is_pointed_out(tmp_path, capfd):
    from unkmt.cli.network import main

    raw = tmp_path / "raw.ja"
    raw.write_bytes((DATA / "dev.ja").read_bytes().replace(b" ", b""))
    main(list(map(str, training_flags(tmp_path / "m", "--dec-data-file", raw))))
    assert re.fullmatch(
        r"warning: \S*raw.ja: 100% of its tokens are <unk>.*\n", capfd.readouterr().err
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--dec-data-file", DATA / "batch.ja"], "has 24 lines but"),
        (["--enc-data-file", "empty", "--dec-data-file", "empty"], "no pair"),
        (["--enc-data-file", "absent"], "absent: No such file"),
        (["--enc-data-file", "long"], "long, line 2: 1001 tokens"),
        (["--dec-data-file", "sjis"], "sjis, line 1: not utf-8 text"),
        (["--enc-vocab-file", DATA / "dev.en"], "dev.en, line 1"),
        (["-B", 0], "-B/--batch-size"),
        (["--dropout-rate", 1], "--dropout-rate"),
        (["--lrate", "nan"], "--lrate"),
        (["--optimizer", "AdaDelta", "--lrate", 1], "rho"),
        (["--gpu-enc", 0], "both"),
        (["--gpu-enc", 99, "--gpu-dec", 99], "GPU"),
        (["--encoder", "tree"], "--enc-tree-file"),
        (["--encoder", "tree", "-D", 3], "-D must equal -H"),
        (["--reverse-source"], "--encoder forward"),
        (["--enc-tree-file", "empty"], "reads no trees"),
        (["-T", "test"], "--init-model"),
        (["--enc-data-file", "-", "--dec-data-file", "-"], "one file only"),
        ([*TEST, "empty", "-O", "new/"], "is a folder"),
        ([*TEST, "empty", "-O", "x", "--attention-file", "x"], "two outputs"),
        ([*TEST, "empty", "-O", "old.checkpoint"], "part of a model"),
        ([*TEST, "long"], "long, line 2"),
        ([*TEST, "empty", "-O", "empty"], "is an input"),
    ],
)
def test_refusals(flags, cause, refusal, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").touch()
    (tmp_path / "old.checkpoint").touch()
    (tmp_path / "long").write_text("a\n" + "a " * 1001)
    (tmp_path / "sjis").write_text("猫 だ\n", encoding="shift_jis")
    assert cause in refusal(*training_flags("m"), *flags)
    assert not list(tmp_path.glob("m*"))


@pytest.mark.parametrize(
    ("encoder", "items"),
    [
        ("bidirectional", {"words": 3}),
        ("tree", {"nodes": 3}),
        ("forward+tree", {"words": 4, "phrases": 1}),
    ],
)
def test_attention_records(encoder, items, network, tmp_path):
    files = {
        "en": "the cat .\n\ncat\n",
        "ja": "猫\n\n猫\n",
        "trees": "(NP the cat)\n(())\n(N cat)\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    source = ["--enc-data-file", tmp_path / "en"]
    source += ["--enc-tree-file", tmp_path / "trees"] * ("tree" in encoder)
    network(
        *("--enc-vocab-file", DATA / "vocab.en", "--dec-vocab-file", DATA / "vocab.ja", *source),
        *("--dec-data-file", tmp_path / "ja", "-D", 6, "-H", 6, "--encoder", encoder),
        *("-E", 1, "-O", tmp_path / "m"),
    )
    output = network(
        *("-T", "test", "-M", tmp_path / "m.epoch1", *source, "--attention-file", tmp_path / "a"),
        *("--min-length", 1, "--max-length", 1),
    )
    first, empty, _ = map(json.loads, (tmp_path / "a").read_bytes().splitlines())
    assert (first["output"], empty["output"]) == ([output.split()[0], "</s>"], [])
    assert {name: np.shape(w) for name, w in first["attention"].items()} == {
        name: (2, count) for name, count in items.items()
    }
    for weights in first["attention"].values():
        assert np.sum(weights, axis=1) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_shuffle_modes(mode):
    examples = [Example(Source([3] * (1 + i % 3)), [i]) for i in range(50)]
    options = TrainingOptions(batch_size=4, shuffle_data_mode=mode)
    epochs = [epoch_batches(examples, options, epoch) for epoch in range(2)]
    assert all(len({len(e.source.words) for e in batch}) == 1 for batch in epochs[0] + epochs[1])
    first, second = ([[e.target[0] for e in batch] for batch in batches] for batches in epochs)
    assert sorted(i for batch in second for i in batch) == list(range(50))
    assert first != second
    assert (sorted(first) == sorted(second)) == (mode == 0)
    assert (first[0] == [0, 3, 6, 9]) == (mode == 2)


@pytest.mark.parametrize(
    ("loss", "accuracy", "rate", "expected"),
    [(3, 0.4, 1, 0.5), (3, 0.6, 1, 1), (1, 0.4, 1, 1), (3, 0.4, 0.015, 0.01)],
)
def test_early_decay_needs_both_scores_to_worsen(loss, accuracy, rate, expected):
    now = {"dev_loss": loss, "dev_accuracy": accuracy, "learning_rate": rate}
    history = [{"dev_loss": 2, "dev_accuracy": 0.5}, now]
    assert learning_rate(TrainingOptions(lrate_no_decay_to=1), history) == expected
    assert learning_rate(TrainingOptions(lrate_no_decay_to=2), history) == rate
