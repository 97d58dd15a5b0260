"""The batched network and search against the sentence-by-sentence reference."""

import chainer
import chainer.functions as F
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from LSTMEncDecAttn import Source
from reference import Reference
from toy import file_gradients, random_batch, random_model
from unkmt import ops
from unkmt.decoding.search import SearchOptions, search
from unkmt.model.layout import initialise, layout_of
from unkmt.text.trees import right_branching

TALK = {"layers": 1, "attention": 3, "input_feed": False}
SHAPES = [
    {"embed": 4},
    {"embed": 7, "layers": 3, "merge_directions": True, "source_marks": True, "attention": 2},
    {"layers": 1, "attention": 0},
    {"attention": 0, "input_feed": False, "source_marks": True},
    {"layers": 1, "merge_directions": True, "attention": 3},
    {"encoder": "forward", **TALK},
    {"encoder": "forward", "reverse_source": True, **TALK},
    {"encoder": "tree", **TALK},
    {"encoder": "forward+tree", **TALK},
    {"encoder": "forward+tree", "reverse_source": True, **TALK},
    {"encoder": "tree"},
    {"encoder": "forward+tree"},
    {"encoder": "forward+tree", "attention": 2},
    {"tie_embeddings": True, "scale_embeddings": True, "scale_attention": True},
    {"encoder": "tree", "scale_embeddings": True, "scale_attention": True, "attention": 3},
]


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(("size", "longest"), [(11, 5), (1, 1)])
def test_losses_and_gradients_equal_the_reference(shape, size, longest):
    model, (sources, targets) = random_model(**shape), random_batch(1, size, longest)
    parameters, reference = ops.Parameters(model), Reference(model)
    losses, _ = model.loss(sources, targets)
    expected = F.concat(list(map(reference.losses, sources, targets, strict=True)), 0)
    np.testing.assert_allclose(losses.array, expected.array, rtol=1e-10)
    F.sum(losses).backward()
    F.sum(expected).backward()
    for name, gradient in file_gradients(model, parameters).items():
        wanted = reference.w[name].grad
        wanted = 0 if wanted is None else np.nan_to_num(wanted)  # Chainer starts unused ones at NaN
        np.testing.assert_allclose(gradient, wanted, atol=1e-10, err_msg=name)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("merge", [False, True])
def test_dropout_falls_where_the_thesis_puts_it(merge, monkeypatch):
    dropped = []
    monkeypatch.setattr(ops, "dropout", lambda x, rate: dropped.append((len(x), rate)) or x)
    random_model(dropout=0.3, embed=2, merge_directions=merge).loss([Source([3] * 5)], [[4, 4]])
    # Both upper encoder layers, the upper decoder layer at three steps, and the output layer.
    assert dropped == [(rows, 0.3) for rows in [5, 5, 1, 1, 1, 3]]


def test_a_tree_a_thousand_deep_trains():
    model = random_model(encoder="tree", **TALK)
    parameters = ops.Parameters(model)
    F.sum(model.loss([Source([3] * 1000, right_branching(1000))], [[4]])[0]).backward()
    parameters.gather()
    assert 0 < parameters.gradient_norm() < np.inf


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (0, SearchOptions(1, 8)),
        (0, SearchOptions(4, 6, min_length=2)),
        (0, SearchOptions(3, 9, min_length=4, without_repeat_words=True, without_unk=True)),
        (1, SearchOptions(3, 5, length_normalized=True)),
        (2, SearchOptions(3, 5, min_length=1)),
        (7, SearchOptions(50, 3, min_length=2)),
        (9, SearchOptions(4, 7, length_normalized=True)),
    ],
)
def test_search_equals_the_reference(shape, options):
    model, (sources, _) = random_model(3, scale=1.5, **SHAPES[shape]), random_batch(2, 5)
    with chainer.no_backprop_mode():
        expected = [Reference(model).search(source, options) for source in sources]
    found = [best for (best,) in search([model], sources, options)]
    assert [h.words for h in found] == [words for words, _ in expected]
    assert [h.cost for h in found] == pytest.approx([cost for _, cost in expected])
    assert any(h.words for h in found)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 999), st.sampled_from(SHAPES), st.integers(1, 6), st.booleans())
def test_a_translation_does_not_depend_on_its_batch(seed, shape, beam, normalized):
    model, (sources, _) = random_model(seed, scale=1.5, **shape), random_batch(seed, 7, 9)
    options = SearchOptions(beam, 8, min_length=2, length_normalized=normalized)
    alone = [search([model], [source], options)[0][0].words for source in sources]
    assert [h.words for (h,) in search([model], sources, options)] == alone


def test_initial_weights():
    model = random_model(embed=30, hidden=70)

    def drawn(kind, scale):
        initialise(model, kind, scale, 0)
        return {name: stored.get() for name, stored in layout_of(model).items()}

    for array in drawn("uniform", 0.1).values():
        assert 0.05 < abs(array).max() <= 0.1
    assert drawn("normal", 0.2)["decLSTM/0/lateral/W"].std() == pytest.approx(0.2, rel=0.05)
    default = drawn("chainer_default", 2)
    assert default["decLSTM/0/upward/W"].std() == pytest.approx(2 / 100**0.5, rel=0.05)
    assert default["decoderEmbed/W"].std() == pytest.approx(2, rel=0.15)
    assert default["decLSTM/0/upward/b"][:4].tolist() == [0, 0, 2, 0]
