"""The one significance test: that it holds its level, and finds what is there."""

import math

import numpy as np
import pytest

from made_up_runs import make_run
from unkmt.experiments.comparison import compare
from unkmt.experiments.finished_runs import load_runs
from unkmt.metrics import significance
from unkmt.metrics.bleu import bleu_of_sums
from unkmt.metrics.significance import Bootstrap

TRIALS = 1000


def noisy_statistics(chance, lengths):
    """BLEU's counts for a system that gets a random share of each sentence right."""
    grams = lengths[:, None] - np.arange(4)
    matches = chance.binomial(grams, chance.beta(4, 3, (len(lengths), 1)) ** np.arange(1, 5))
    return np.column_stack([lengths, lengths, matches, grams])


@pytest.mark.parametrize(("source_count", "most_lines"), [(60, 1), (60, 6), (12, 1)])
def test_equally_good_systems_are_called_different_one_time_in_twenty(source_count, most_lines):
    chance = np.random.RandomState(0)
    source_of_line = np.repeat(range(source_count), chance.randint(1, most_lines + 1, source_count))
    lengths = chance.randint(6, 20, source_count)
    bootstrap = Bootstrap(list(map(str, source_of_line)))
    systems = [noisy_statistics(chance, lengths)[source_of_line] for _ in range(2 * TRIALS)]
    sums = bootstrap.sums(np.hstack(systems)).reshape(-1, 2 * TRIALS, 10)
    bleu = (sums[..., 2:6] / sums[..., 6:]).prod(axis=-1) ** 0.25  # no brevity penalty applies
    assert bleu[1, 0] == pytest.approx(bleu_of_sums(sums[1, 0]))

    gains = list(map(bootstrap.estimate, (bleu[:, ::2] - bleu[:, 1::2]).T))
    rejected = [gain.value for gain in gains if gain.p_value < 0.05]
    assert 0.035 * TRIALS <= len(rejected) <= 0.065 * TRIALS
    assert len(rejected) / 3 < sum(value > 0 for value in rejected) < len(rejected) * 2 / 3
    assert rejected == [gain.value for gain in gains if abs(gain.value) > gain.margin]


def mean_gain(sources, differences):
    bootstrap = Bootstrap(sources)
    sums = bootstrap.sums(np.column_stack([differences, np.ones(len(differences))]))
    return bootstrap.estimate(sums[:, 0] / sums[:, 1])


def test_for_a_mean_it_is_students_paired_test():
    # Student's sleep data: t = 4.06 with 9 degrees of freedom.
    differences = np.array([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])
    gain, loss = (mean_gain(list("abcdefghij"), sign * differences) for sign in (1, -1))
    assert gain.margin == pytest.approx(0.880, rel=0.05)
    assert gain.p_value == loss.p_value == pytest.approx(0.00283, rel=0.3)


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (10, 2.228), (1000, 1.962)])
def test_critical_values_equal_the_tables(freedom, t):
    assert significance._critical_t(freedom) == pytest.approx(t, abs=5e-4)


def test_repeating_or_reordering_lines_adds_no_evidence():
    sources, differences = list("abcdefgh"), np.arange(8.0) - 2
    assert mean_gain(sources[::-1] * 4, np.tile(differences[::-1], 4)) == mean_gain(
        sources, differences
    )


def test_five_sources_prove_nothing():
    gain = mean_gain(list("abcde") * 20, np.full(100, 0.5))
    assert gain.p_value == 1 and gain.value <= gain.margin < math.inf


def test_patterns_trees_and_variants_get_the_same_p_value(tmp_path):
    for names in ("pattern1", "pattern3"), ("tree-a-1", "tree-b"), ("a", "b"):
        for name, wrong in zip(names, (10, 16), strict=True):
            make_run(tmp_path / name, name, wrong=wrong, loss=wrong)
    patterns, trees, variants = compare(load_runs([tmp_path]), baseline="a")
    (p_value,) = {group.differences[0].p_value for group in (patterns, trees, variants)}
    assert 0.01 < p_value == variants.variants[-1].bleu.gain.p_value < 0.1


def test_a_real_difference_is_told_from_none(tmp_path):
    for name, wrong in ("pattern1", 10), ("pattern2", 10), ("pattern3", 50):
        make_run(tmp_path / name, name, wrong=wrong)
    (group,) = compare(load_runs([tmp_path]))
    same, worse, _ = (d for d in group.differences if d.metric == "bleu")
    assert same.p_value == 1 and str(worse).endswith("(p < 0.001)")
    interval = group.estimates[group.runs[0].label]["bleu"]
    assert interval.value == group.runs[0].scores["bleu"] and 0.01 < interval.margin < 0.1
