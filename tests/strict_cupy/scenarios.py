"""The GPU path against the CPU's, on the stand-in. `test_gpu_path.py` runs this in its process."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest

from edits import COVERAGE, write_copy
from toy import DATA, PARITY, random_batch, random_model, training_flags
from unkmt import Translator
from unkmt.cli import main
from unkmt.cli.network import main as network_main
from unkmt.model import behaviour
from unkmt.model.files import read_code_record
from unkmt.model.networks import load_network
from unkmt.training.trainer import Trainer

GPU = ["--gpu-enc", 0, "--gpu-dec", 0]
TRAINING = {
    "thesis": "",
    "mlp": "--attention-mode 2",
    "no attention": "--attention-mode 0",
    "merged": "--merge-encoder-fwbw 1 --use-encoder-bos-eos 1",
    "momentum": "--optimizer MomentumSGD --lrate 0.1",
    "adadelta": "--optimizer AdaDelta --lrate 0.95",
    "adam": "--optimizer Adam --lrate 0.01",
    "muon": "--optimizer Muon --lrate 0.005 --weight-decay 0.2 --lrate-zero-at 2 --scale-embeddings"
    " --tie-embeddings --scale-attention --label-smoothing 0.1",
    "blackout": "--blackout 5",
    "reversed": "--encoder forward --reverse-source",
    "tree": "--encoder tree --attention-mode 3 --blackout 5",
    "forward+tree": "--encoder forward+tree",
}


def trees(name, folder):
    def tree(words):
        half = len(words) // 2
        return f"(X {tree(words[:half])} {tree(words[half:])})" if half else f"(X {words[0]})"

    lines = (DATA / f"{name}.en").read_text().splitlines()
    (folder / name).write_text("".join(tree(line.split()) + "\n" for line in lines))
    return folder / name


@pytest.mark.parametrize("name", TRAINING)
def test_training_resuming_and_search(name, network, tmp_path, monkeypatch):
    monkeypatch.setattr(behaviour, "LENGTHS", behaviour.LENGTHS[:2])  # each save runs them all
    flags = [*TRAINING[name].split(), "--embedding-dropout", 0.1]
    test = ["-T", "test", "-M", tmp_path / "cpu.epoch1", "--enc-data-file", DATA / "dev.en"]
    if "tree" in name:
        test += ["--enc-tree-file", trees("dev", tmp_path)]
        flags += [*test[-2:], "--enc-devel-tree-file", trees("batch", tmp_path)]
    network(*training_flags(tmp_path / "cpu", *flags, "-E", 1))
    network(*training_flags(tmp_path / "parts", *flags, *GPU, "-E", 1))
    cpu, gpu = (np.load(tmp_path / f"{run}.epoch1") for run in ("cpu", "parts"))
    assert max(abs(cpu[k] - gpu[k]).max() for k in cpu) < 1e-3  # with the same dropout

    assert "Resuming" in network(*training_flags(tmp_path / "parts", *flags, *GPU))
    network(*training_flags(tmp_path / "whole", *flags, *GPU))
    assert (tmp_path / "whole.epoch2").read_bytes() == (tmp_path / "parts.epoch2").read_bytes()

    for search in [
        ["--beam-size", 1],
        ["--beam-size", 50, "--without-unk", "--without-repeat-words", "--min-length", 2],
        ["--beam-size", 3, "--length-normalized", "--attention-file", tmp_path / "attention"],
        ["--ensemble", tmp_path / "whole.epoch2"],
        *[["--copy-unk"]] * (name in ("thesis", "forward+tree")),
    ]:
        command = [*test, "--max-length", 6, *search]
        assert network(*command) == network(*command, *GPU), search


def test_an_update_seeds_no_generator_and_copies_nothing_at_each_step(
    network, tmp_path, monkeypatch
):
    update, counts = Trainer.update, []

    def counted(*arguments):
        cupy.COUNTS.clear()
        norm = update(*arguments)
        counts.append(cupy.COUNTS.copy())
        return norm

    monkeypatch.setattr(Trainer, "update", counted)
    for times in 1, 5:
        for side in "en", "ja":
            lines = (DATA / f"batch.{side}").read_text().splitlines()
            (tmp_path / side).write_text("".join(" ".join([x] * times) + "\n" for x in lines))
        text = ["--enc-data-file", tmp_path / "en", "--dec-data-file", tmp_path / "ja"]
        network(*training_flags(tmp_path / str(times), *GPU, *text, "-B", 32, "-E", 1))
    short, long = counts
    assert long["kernel"] > 3 * short["kernel"]
    assert (long["to device"], long["to host"]) == (short["to device"], short["to host"])
    assert not long["curand_init"]


def test_grad_equals_the_cpus():
    cpu, gpu = random_model(), random_model()
    gpu.to_gpu(0)
    for model in cpu, gpu:
        model(*random_batch(0)).backward()
    for ours, theirs in zip(cpu.params(), gpu.params(), strict=True):
        np.testing.assert_allclose(theirs.grad.get(), ours.grad, atol=1e-5)


def test_an_edited_network_trained_on_a_gpu_is_known_on_a_cpu(tmp_path, capfd):
    flags = list(map(str, training_flags(tmp_path / "m", "--attention-mode", 4, *GPU)))
    network_main(flags, load_network(write_copy(tmp_path / "a.py", COVERAGE)))
    assert read_code_record(tmp_path / "m.epoch2").outputs
    other = load_network(write_copy(tmp_path / "b.py", COVERAGE + "UNUSED = 1"))
    network_main([*flags, "--gpu-enc", "-1", "--gpu-dec", "-1"], other)
    assert "Resuming" in capfd.readouterr().out


def test_a_translator_keeps_its_gpu_in_any_thread_and_when_pickled(tmp_path):
    for name in "model.setting", "model.epoch20":
        shutil.copy(PARITY / "thesis" / name, tmp_path)
    main(["pack", str(tmp_path / "model.epoch20"), "--source", "words", "--target", "chars"])
    lines = (DATA / "test.en").read_text().splitlines()[:5]
    expected = Translator.load(tmp_path).translate(lines)
    translator = Translator.load(tmp_path, gpu=1)
    with ThreadPoolExecutor(1) as executor:
        for copy in translator, pickle.loads(pickle.dumps(translator)):
            assert copy.model.decoder.output.array.device.id == 1
            assert executor.submit(copy.translate, lines).result() == expected
