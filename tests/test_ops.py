"""Each fused function against Chainer's plain ones, and against numerical gradients."""

import chainer
import chainer.functions as F
import numpy as np
import pytest

from reference import cell
from unkmt import ops
from unkmt.training.optimizers import OPTIMIZERS

pytestmark = pytest.mark.usefixtures("float64")
H = 3


def lookup(fused, x, table):
    ids = np.array([4, 0, 4, 2, 4])
    grid = np.array([[1, 1], [0, 3]])
    if fused:
        return ops.embed(table, ids), ops.gather(x, grid), ops.gather(x, np.array([2, 0]))
    return F.embed_id(ids, table), x[grid], x[[2, 0]]


def rows(fused, a, b):
    if fused:
        return *ops.split(ops.stack([a, b]), [1, 4, 2])[1:], ops.head([a, b], 2)[1]
    return *F.split_axis(F.concat([a, b], 0), [1, 5], 0)[1:], b[:2]


def linear(fused, a, b, w, bias):
    if fused:
        return ops.linear([a, b], w, bias, tanh=True), ops.linear([b, a], w), F.sum(w * w)
    return F.tanh(F.linear(F.concat([a, b]), w, bias)), F.linear(F.concat([b, a]), w), F.sum(w * w)


def step(fused, h, c, x, lateral, upward, bias):
    parents = np.array([1, 1, 0, 1])
    if fused:
        return ops.lstm_step(bias, c, [(lateral, h)], [(upward, x)], parents)
    gates = F.linear(h[parents], lateral, bias) + F.linear(x, upward)
    return cell(F.split_axis(gates, 4, 1), [c[parents]])


def layer(fused, gates, lateral, bias):
    sizes = [3, 3, 2, 1]
    if fused:
        return ops.lstm_layer(gates, lateral, bias, sizes)
    states = [(np.zeros((3, H)), np.zeros((3, H)))]
    for given in F.split_axis(gates, np.cumsum(sizes)[:-1], 0):
        h, c = (part[: len(given)] for part in states[-1])
        states.append(cell(F.split_axis(given + F.linear(h, lateral, bias), 4, 1), [c]))
    return [F.concat(parts, 0) for parts in zip(*states[1:], strict=True)]


def tree(fused, h, c, weight, bias):
    levels = [np.array([[0, 1], [3, 4]]), np.array([[5, 2]]), np.array([[7, 6]])]
    if fused:
        return ops.tree_lstm(ops.LSTMState(h, c), weight, bias, levels)
    for left, right in np.concatenate(levels)[:, :, None]:
        gates = F.linear(F.concat([h[left], h[right]]), weight, bias)
        new_h, new_c = cell(F.split_axis(gates, 5, 1), [c[left], c[right]])
        h, c = F.concat([h, new_h], 0), F.concat([c, new_c], 0)
    return h, c


def attention(fused, query, memory):
    mask = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 0]], bool)
    shared, reads = ops.Shared(memory), []
    for index in np.array([[0, 1, 2], [0, 0, 2], [1, 1, 1]]):
        if fused:
            scores = ops.dot_scores(query, shared, ops.Owners(index))
            query = ops.weighted_read(scores, shared, mask, ops.Owners(index))[0]
        else:
            scores = F.einsum("rh,rih->ri", query, memory[index]) - 1e9 * ~mask[index]
            query = F.einsum("ri,rih->rh", F.softmax(scores), memory[index])
        reads.append(query)
    return reads


def softmax(fused, x, w, bias):
    targets = np.array([5, 0, 5, 2])
    if fused:
        return [ops.softmax_loss(x, w, bias, targets)[0]]
    return [F.softmax_cross_entropy(F.linear(x, w, bias), targets, reduce="no")]


def blackout(fused, x, w, bias):
    counts, targets = np.array([9, 0, 30, 1, 4, 2]), np.array([5, 0, 2, 2])
    sampler = ops.BlackOut(counts, 7, 0.4, common=2)
    if fused:
        return [sampler(x, w, bias, targets)[0]]
    drawn, used = sampler.draw(targets)
    losses = []
    for logits, target, chosen in zip(F.linear(x, w, bias), targets, used, strict=True):
        words = np.array([target, *drawn.repeat(chosen)])
        p = F.softmax((logits[words] - 0.4 * np.log(counts[words]))[None])[0]
        losses.append(-F.log(p[0]) - F.sum(F.log(1 - p[1:])))
    return [F.stack(losses)]


CASES = {  # shapes of the ordinary variables, then of the weights
    lookup: ([(4, H)], [(6, H)]),
    rows: ([(4, H), (3, H)], []),
    linear: ([(200, 2), (200, H)], [(4, 2 + H), (4,)]),
    step: ([(2, H), (2, H), (4, 2)], [(4 * H, H), (4 * H, 2), (4 * H,)]),
    layer: ([(9, 4 * H)], [(4 * H, H), (4 * H,)]),
    tree: ([(5, H), (5, H)], [(5 * H, 2 * H), (5 * H,)]),
    attention: ([(3, H), (3, 4, H)], []),
    softmax: ([(4, H)], [(6, H), (6,)]),
    blackout: ([(4, H)], [(6, H), (6,)]),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_function_equals_plain_chainer_and_numerical_gradient(case):
    rng = np.random.default_rng(0)
    arguments = [chainer.Parameter(np.zeros(shape)) for shape in CASES[case][0]]
    arguments += [ops.Weight(*shape) for shape in CASES[case][1]]
    link = chainer.Link()
    with link.init_scope():
        for i, argument in enumerate(arguments):
            setattr(link, f"p{i}", argument)
    parameters = ops.Parameters(link)
    parameters.values[:] = rng.normal(size=len(parameters.values))
    mixes = [rng.normal(size=y.shape) for y in case(False, *arguments)]

    def total(fused):
        return sum(F.sum(y * mix) for y, mix in zip(case(fused, *arguments), mixes, strict=True))

    def gradient(fused):
        total(fused).backward()
        parameters.gather()
        return parameters.gradients.copy()

    for ours, plain in zip(case(True, *arguments), case(False, *arguments), strict=True):
        np.testing.assert_allclose(ours.array, plain.array, atol=1e-12)
    np.testing.assert_allclose(gradient(True), gradient(False), atol=1e-10)
    for direction in 1e-6 * rng.normal(size=(3, len(parameters.values))):
        slope = gradient(True) @ direction
        parameters.values += direction
        above = total(True).array
        parameters.values -= 2 * direction
        assert (above - total(True).array) / 2 == pytest.approx(slope, rel=1e-4)


def test_dropout_is_inverted_fresh_seeded_and_only_for_training():
    x = chainer.Variable(np.ones((200, 100)))
    ops.seed_dropout(1)
    first, second = ops.dropout(x, 0.3), ops.dropout(x, 0.3)
    assert np.unique(first.array) == pytest.approx([0, 1 / 0.7])
    assert (first.array == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert (first.array != second.array).any()
    F.sum(first).backward()
    assert (x.grad == first.array).all()
    ops.seed_dropout(1)
    assert (ops.dropout(x, 0.3).array == first.array).all()
    with chainer.using_config("train", False):
        assert ops.dropout(x, 0.3) is x


@pytest.mark.parametrize("common", [1, 2, 256])
def test_blackout_draws_by_count_and_never_the_target(common):
    counts = np.array([100, 0, 1, 10, 1000])
    sampler = ops.BlackOut(counts, 20_000, 0.4, common)
    drawn, used = sampler.draw(np.array([4, 2]))
    for target, chosen in zip([4, 2], used, strict=True):
        expected = counts**0.4 * (np.arange(5) != target)
        seen = np.bincount(drawn.repeat(chosen), minlength=5)
        assert (seen.sum(), seen[target], seen[1]) == (20_000, 0, 0)
        assert seen / seen.sum() == pytest.approx(expected / expected.sum(), abs=0.01)


def test_blackout_stays_finite_when_one_negative_takes_all():
    with chainer.using_config("dtype", "float32"):
        w, bias = ops.Weight(2, 1), ops.Weight(2)
    bias.array[1] = 200
    x = chainer.Variable(np.ones((1, 1), np.float32))
    loss, _ = ops.BlackOut(np.array([1, 1]), 1, 0.4)(x, w, bias, np.array([0]))
    F.sum(loss).backward()
    assert 200 < loss.array[0] < 500
    assert np.isfinite(x.grad).all()


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "Muon"])
def test_optimizer_equals_chainers_with_rows_used_only_sometimes(name):
    ours, theirs = chainer.Link(), chainer.Link()
    for link in ours, theirs:
        with link.init_scope():
            link.table = ops.Weight(5, 2)
        link.table.array[:] = np.arange(10).reshape(5, 2) / 9
    parameters = ops.Parameters(ours)
    optimizer, plain = (
        OPTIMIZERS[name](parameters),
        getattr(chainer.optimizers, name)(0.3).setup(theirs),
    )
    for count, ids in enumerate(np.array([[0, 0], [1, 3], [0, 4], [2, 2]]), 1):
        F.sum(F.sin(ops.embed(ours.table, ids))).backward()
        parameters.gather()
        plain.update(lambda ids=ids: F.sum(F.sin(F.embed_id(ids, theirs.table))) / 2)
        assert parameters.gradient_norm() == pytest.approx(2 * np.linalg.norm(theirs.table.grad))
        optimizer.update(0.5, 0.3, count)
        np.testing.assert_allclose(ours.table.array, theirs.table.array, atol=1e-12)
