"""The network under Chainer's own optimisers, hooks, Trainer, serializers and copies."""

import copy
import pickle

import chainer
import chainer.functions as F
import numpy as np
import pytest

from edits import from_manual
from LSTMEncDecAttn import Config, EncoderDecoder
from toy import DATA, VOCABULARY, random_batch, random_model
from unkmt import ops

TIED = {"tie_embeddings": True, "scale_embeddings": True}
BATCH = random_batch(0)


def gradients(model):
    return {name: parameter.grad for name, parameter in model.namedparams()}


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("shape", [{}, TIED, {"encoder": "forward+tree", "attention": 2}], ids=str)
def test_backward_fills_grad_and_adds_to_it(shape):
    model, ours = random_model(**shape), random_model(**shape)
    parameters = ops.Parameters(ours)
    ops.backward(ours(*BATCH))
    parameters.gather()
    for times in 1, 2:
        model(*BATCH).backward()
        for (_, found), slot in zip(
            sorted(gradients(model).items()), parameters.slots, strict=True
        ):
            np.testing.assert_allclose(found, times * slot.gradient, atol=1e-12)
    model(*BATCH).backward()
    model.cleargrads()
    assert all(gradient is None for gradient in gradients(model).values())


@pytest.mark.usefixtures("float64")
def test_attention_weights_have_a_gradient():
    rng, owners = np.random.default_rng(0), ops.Owners(np.array([0, 0, 1]))
    mask, mix = np.array([[1, 1, 0], [1, 1, 1]], bool), rng.normal(size=(3, 3))
    values, first = chainer.Variable(rng.normal(size=(2, 3, 4))), rng.normal(size=(3, 3))
    for share in 0, 1:  # of the context in the loss
        ours, plain = chainer.Variable(first), chainer.Variable(first)
        context, weights = ops.attend(ours, ops.Shared(values), mask, owners)
        (F.sum(weights * mix) + (F.sum(context) if share else 0)).backward()
        weights = F.softmax(plain - 1e9 * ~mask[owners.index])
        F.sum(weights * (mix + share * values.array.sum(axis=2)[owners.index])).backward()
        np.testing.assert_allclose(ours.grad, plain.grad, atol=1e-12)


def test_a_new_network_trains_under_adam_with_hooks():
    np.random.seed(0)
    model = EncoderDecoder(Config(16, 16), VOCABULARY, VOCABULARY)
    before = {name: parameter.array.copy() for name, parameter in model.namedparams()}
    assert all(0.05 < abs(array).max() <= 0.1 for array in before.values())
    optimizer = chainer.optimizers.Adam(0.03).setup(model)
    optimizer.add_hook(chainer.optimizer_hooks.GradientClipping(0.01))
    first = model(*BATCH).item()
    for _ in range(40):
        optimizer.update(model, *BATCH)
    assert model(*BATCH).item() < 0.7 * first
    assert all((parameter.array != before[name]).any() for name, parameter in model.namedparams())
    norm = sum((gradient**2).sum() for gradient in gradients(model).values()) ** 0.5
    assert norm == pytest.approx(0.01, rel=1e-4)


def test_the_manuals_trainer_trains_and_saves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for side in "en", "ja":
        (tmp_path / f"vocab.{side}").symlink_to(DATA / f"vocab.{side}")
        (tmp_path / f"train.{side}").symlink_to(DATA / f"train.{side}")
    names = {}
    exec(from_manual("StandardUpdater"), names)
    log = names["trainer"].get_extension("LogReport").log
    assert log[-1]["main/loss"] < 0.9 * log[0]["main/loss"]
    loaded = names["setting"].build()
    chainer.serializers.load_npz("model.npz", loaded)
    with chainer.using_config("train", False):
        assert loaded(*BATCH).item() == names["model"](*BATCH).item()


COPIES = {
    "share": lambda model: model.copy("share"),
    "copy": lambda model: model.copy("copy"),
    "deepcopy": copy.deepcopy,
    "pickle": lambda model: pickle.loads(pickle.dumps(model)),
}


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("shape", [{}, TIED], ids=["untied", "tied"])
def test_a_copy_computes_the_same_and_has_its_own_gradients(how, shape):
    model = random_model(**shape)
    twin = COPIES[how](model)
    twin(*BATCH).backward()
    assert all(gradient is None for gradient in gradients(model).values())
    model(*BATCH).backward()
    np.testing.assert_equal(gradients(twin), gradients(model))
    pairs = zip(model.params(), twin.params(), strict=True)
    assert {np.shares_memory(a.array, b.array) for a, b in pairs} == {how == "share"}


def test_a_copy_can_start_anew():
    twin = random_model(scale=5).copy("init")
    assert all(0 < abs(parameter.array).max() <= 0.1 for parameter in twin.params())
