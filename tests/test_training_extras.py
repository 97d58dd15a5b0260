"""What run_best.sh adds to the thesis's training, and BPE-dropout."""

import json
import random

import chainer
import chainer.functions as F
import numpy as np
import pytest

from LSTMEncDecAttn import Source
from toy import DATA, random_batch, random_model, training_flags
from unkmt import ops
from unkmt.model.examples import Example
from unkmt.model.layout import initialise
from unkmt.text.lines import read_lines, write_lines
from unkmt.text.segmenters import save_segmenter
from unkmt.text.subword_learning import learn_bpe, network_vocabulary
from unkmt.text.vocabulary import UNK, Vocabulary
from unkmt.training.bpe_dropout import Resegmenter, resampled
from unkmt.training.optimizers import SGD, Adam, Muon, learning_rate, ramp
from unkmt.training.options import TrainingOptions

ENGLISH = list(read_lines(DATA / "dev.en"))


def link_with(**shapes):
    link, generator = chainer.Link(), np.random.default_rng(0)
    with link.init_scope():
        for name, shape in shapes.items():
            setattr(link, name, ops.Weight(*shape))
            getattr(link, name).array[...] = generator.normal(size=shape)
    return link


@pytest.mark.usefixtures("float64")
def test_label_smoothing_equals_cross_entropy_with_soft_targets():
    ours, plain = (link_with(w=(6, 3), b=(6,), x=(4, 3)) for _ in "12")
    targets = np.array([0, 5, 2, 2])
    losses, _ = ops.softmax_loss(ours.x, ours.w, ours.b, targets, 0.2)
    soft = 0.8 * np.eye(6)[targets] + 0.2 / 6
    expected = -F.sum(F.log_softmax(F.linear(plain.x, plain.w, plain.b)) * soft, axis=1)
    np.testing.assert_allclose(losses.array, expected.array)
    both = ops.Parameters(ours), ops.Parameters(plain)
    for parameters, loss in zip(both, (losses, expected), strict=True):
        F.sum(loss).backward()
        parameters.gather()
    np.testing.assert_allclose(both[0].gradients, both[1].gradients, atol=1e-12)


@pytest.mark.parametrize("shape", [(12, 4), (3, 9), (1, 5)])
def test_muon_equals_the_published_iteration_and_adam_elsewhere(shape):
    shapes = {"layer": shape, "embeddings": (5, 2), "output": (5, 2), "bias": (3,)}
    ours, plain = link_with(**shapes), link_with(**shapes)
    optimizers = Muon(ops.Parameters(ours)), Adam(ops.Parameters(plain))
    expected, momentum = ours.layer.array.astype(float), 0
    for step in 1, 2, 3:
        gradients = np.random.default_rng(step).normal(size=len(optimizers[0].moments[0]))
        for optimizer in optimizers:
            optimizer.parameters.gradients[:] = gradients
            optimizer.update(0.5, 0.1, step)
        g = 0.5 * optimizers[0].parameters.slots[2].gradient.astype(float)
        momentum = 0.95 * momentum + g
        x = (g + 0.95 * momentum) / np.linalg.norm(g + 0.95 * momentum)
        for _ in range(5):
            x = 3.4445 * x + (-4.775 * x @ x.T + 2.0315 * x @ x.T @ x @ x.T) @ x
        expected -= 0.1 * 0.2 * max(shape) ** 0.5 * x
    np.testing.assert_allclose(ours.layer.array, expected, atol=1e-4)
    for name in "embeddings", "output", "bias":
        np.testing.assert_array_equal(getattr(ours, name).array, getattr(plain, name).array)


@pytest.mark.parametrize("rank", [0, 1, 5])
def test_muon_stays_bounded_on_a_gradient_of_low_rank(rank):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(1024, rank)) @ generator.normal(size=(rank, 256))
    step = Muon(ops.Parameters(link_with(w=(1, 1)))).orthogonalised(x.astype(np.float32))
    assert np.linalg.norm(step, 2) < 1.3


def test_weight_decay_shrinks_matrices_and_not_biases():
    link, before = (link_with(w=(2, 2), b=(2,)) for _ in "12")
    SGD(ops.Parameters(link), weight_decay=0.5).update(1, 0.2, 1)
    np.testing.assert_allclose(link.w.array, 0.9 * before.w.array)
    np.testing.assert_array_equal(link.b.array, before.b.array)


def test_the_rate_rises_and_falls_to_zero_in_place_of_decays():
    options = TrainingOptions(lrate_zero_at=20, lrate_decay_at=0)
    assert [ramp(options, at) for at in (0.5, 1, 10.5, 20)] == pytest.approx([0.5, 1, 0.5, 0])
    assert learning_rate(options, [{}, {}]) == options.lrate
    assert ramp(TrainingOptions(), 7) == 1


def test_scaled_embeddings_start_as_large_as_plain_ones():
    model = random_model(embed=64, scale_embeddings=True)
    initialise(model, "chainer_default", 1, 0)
    assert model.encoder.embeddings.look_up(np.arange(11)).array.std() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(
    "flags", [["--embedding-dropout", 0.5], ["--label-smoothing", 0.5], ["--weight-decay", 0.5]]
)
def test_an_extra_changes_training_but_not_the_development_score(flags, network, tmp_path):
    curves = []
    for name, more in ("off", []), ("on", flags):
        network(*training_flags(tmp_path / name, "-E", 1, *more))
        curves.append(json.loads((tmp_path / f"{name}.history.json").read_bytes())["epochs"])
    assert curves[0][0] == curves[1][0]
    assert curves[0][1]["dev_loss"] != curves[1][1]["dev_loss"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--tie-embeddings", "-D", 4], "-D must equal -H"),
        (["--lrate-zero-at", 1], "at least the 2 epochs"),
        (["--label-smoothing", 0.1, "--blackout", 3], "full softmax"),
        (["--optimizer", "AdaDelta", "--lrate", 0.9, "--weight-decay", 0.1], "no rate"),
        (["--bpe-dropout", 0.1], "goes with"),
        (["--dec-bpe-model", "bpe.json"], "goes with"),
    ],
)
def test_flags_that_cannot_go_together(flags, cause, refusal, tmp_path):
    assert cause in refusal(*training_flags(tmp_path / "m", *flags))


def test_bpe_dropout_keeps_the_text_and_follows_seed_and_epoch():
    bpe = learn_bpe(ENGLISH, merges=40, threshold=1)
    vocabulary = Vocabulary(token for token, _ in network_vocabulary(bpe, ENGLISH, 1))
    plain = [vocabulary.encode(bpe.segment(line)) for line in ENGLISH] + [[3, UNK]]
    examples, state = [Example(Source([3]), ids) for ids in plain], random.getstate()

    def targets(epoch, **options):
        options = TrainingOptions(bpe_dropout=0.3, **options)
        sample = resampled(examples, None, Resegmenter(bpe, vocabulary), options, epoch)
        return [example.target for example in sample]

    assert targets(0) == targets(0) != targets(1) != targets(1, random_seed=1)
    for new, old in zip(targets(0), plain, strict=True):
        assert bpe.join(vocabulary.decode(new)) == bpe.join(vocabulary.decode(old))
    assert sum(map(len, targets(0))) > 1.2 * sum(map(len, plain))
    assert targets(0, max_train_length=1) == plain
    assert [vocabulary.encode(bpe.segment(line)) for line in ENGLISH] == plain[:-1]
    assert random.getstate() == state


def test_bpe_dropout_trains_resumes_and_needs_the_right_model(network, refusal, tmp_path):
    bpe = learn_bpe(ENGLISH, merges=40, threshold=1)
    save_segmenter(bpe, tmp_path / "bpe")
    save_segmenter(learn_bpe(ENGLISH, merges=1), tmp_path / "other")
    write_lines(tmp_path / "en", (" ".join(bpe.segment(line)) for line in ENGLISH))
    write_lines(tmp_path / "v", (f"{t}\t{n}" for t, n in network_vocabulary(bpe, ENGLISH, 1)))
    text = "--enc-data-file", tmp_path / "en", "--enc-vocab-file", tmp_path / "v"
    flags = *text, "--bpe-dropout", 0.3, "--enc-bpe-model", tmp_path / "bpe"
    network(*training_flags(tmp_path / "plain", *text))
    network(*training_flags(tmp_path / "whole", *flags))
    network(*training_flags(tmp_path / "cut", *flags, "-E", 1))
    network(*training_flags(tmp_path / "cut", *flags))
    plain, whole, cut = ((tmp_path / f"{n}.epoch2").read_bytes() for n in ("plain", "whole", "cut"))
    assert plain != whole == cut
    wrong = training_flags(tmp_path / "m", *flags, "--enc-bpe-model", tmp_path / "other")
    assert "not the segmenter of" in refusal(*wrong)


def test_a_new_optimisers_rule_moves_the_embeddings_too():
    class Still(SGD):
        @staticmethod
        def rule(xp, w, g, kept, scale, rate):
            return [w * kept]

    model = random_model()
    parameters = ops.Parameters(model)
    before = parameters.values.copy()
    model(*random_batch(0)).backward()
    parameters.gather()
    Still(parameters).update(1, 1, 1)
    assert parameters.gradients.any() and (parameters.values == before).all()
