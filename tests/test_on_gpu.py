"""The GPU path against the CPU's: on a card if there is one, and through `test_gpu_path.py`."""

import numpy as np
import pytest
from chainer.backends import cuda

from edits import COVERAGE, write_copy
from toy import DATA, random_batch, random_model, training_flags
from unkmt.cli.network import main as network_main
from unkmt.errors import UserError
from unkmt.model import behaviour
from unkmt.model.devices import choose_gpu
from unkmt.model.files import read_code_record
from unkmt.model.networks import load_network
from unkmt.ops import Owners, arrays, attention, dense, losses, lstm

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


@pytest.fixture(autouse=True)
def card():
    try:
        choose_gpu(0, 0)
    except UserError as error:
        pytest.skip(str(error))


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


def matrices(*shapes):
    """Each on the host, in float64, and on the card, as a part of a wider matrix."""
    generator = np.random.default_rng(0)
    for *height, width in shapes:
        wider = generator.normal(size=(*height, width + 8)).astype(np.float32)
        yield wider[..., 4:-4].astype(np.float64), cuda.cupy.asarray(wider)[..., 4:-4]


def assert_close(on_card, on_host, tolerance=1e-5):
    np.testing.assert_allclose(on_card.get(), on_host, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("rows", [1, 9, 32, 300])
@pytest.mark.parametrize(("depth", "columns"), [(4, 1), (7, 33), (200, 1000), (2048, 70)])
def test_products(rows, depth, columns):
    shapes = (rows, depth), (columns, depth), (rows, columns), (columns,)
    (a, card_a), (b, card_b), (start, card_start), (row, card_row) = matrices(*shapes)
    assert_close(arrays.matmul(card_a, card_b.T), a @ b.T, 1e-3)
    assert_close(arrays.matmul(card_a, card_b.T, card_row), row + a @ b.T, 1e-3)
    assert_close(arrays.matmul(card_a, card_b.T, card_start), start + a @ b.T, 1e-3)
    assert_close(arrays.matmul(card_start.T, card_a), start.T @ a, 1e-3)
    arrays.matmul(card_a, card_b.T, card_start, card_start)
    assert_close(card_start, start + a @ b.T, 1e-3)


@pytest.mark.parametrize("width", [1, 45, 513, 20_000])
def test_formulas(width):
    (gates, card_gates), (c, card_c) = matrices((5, 4 * width), (5, width))
    assert_close(losses._summary(card_c), losses._summary(c), 1e-3)
    mask = np.arange(width) < np.array([0, 1, 2, width // 2, width])[:, None]
    weights = arrays.by_rows(attention._softmax, card_c, cuda.cupy.asarray(mask))
    assert_close(weights, arrays.by_rows(attention._softmax, c, mask))
    dropout = dense._Dropout(0.3)
    assert_close(*dropout.forward([card_c]), *dropout.forward([c]))
    for x, previous in (gates, c), (card_gates, card_c):  # in place
        arrays.compute(lstm._cell, c.shape, [x, previous], [x, arrays.empty(previous), previous])
    assert_close(card_gates, gates)
    assert_close(card_c, c)


@pytest.mark.parametrize("width", [1, 45, 600])
@pytest.mark.parametrize("count", [2, 5, 150])
def test_rows(width, count):
    hosts, cards = zip(*matrices(*[(1 + i % 7, width) for i in range(count)]), strict=True)
    x, card_x = arrays.stack_rows(hosts), arrays.stack_rows(cards)
    assert_close(card_x, x)
    assert_close(arrays.side_by_side([part.T for part in cards]), x.T)
    index = np.arange(len(x)) ** 2 % 11
    assert_close(arrays.scatter_sum(card_x, index, 12), arrays.scatter_sum(x, index, 12), 1e-4)
    (memory, card_memory), (weights, card_weights) = matrices((len(x), 70, width), (len(x), 70))
    for owners in map(Owners, (np.arange(len(x)), np.arange(len(x)) // 2)):
        assert_close(owners.dots(card_x, card_memory), owners.dots(x, memory), 1e-4)
        assert_close(owners.mix(card_weights, card_memory), owners.mix(weights, memory), 1e-4)
