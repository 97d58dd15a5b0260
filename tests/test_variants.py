"""Comparing a sweep's runs: seeds together, and what counts as noise."""

import json
from itertools import count
from statistics import fmean, stdev
from types import SimpleNamespace

import numpy as np
import pytest

from made_up_runs import make_run, unkmt
from unkmt.experiments.against_baseline import Measure, measure_variants
from unkmt.experiments.finished_runs import load_runs
from unkmt.experiments.seeds import Seeds, gain
from unkmt.metrics.significance import Bootstrap


def sweep(folder, **wrong_lines):
    losses = count(20)  # each model has a learning curve of its own
    for variant, by_seed in wrong_lines.items():
        for seed, wrong in enumerate(by_seed, 1):
            name, loss = f"{variant.replace('_', '-')}-s{seed}", next(losses)
            make_run(folder / name, name, wrong=wrong, loss=loss, settings={"random_seed": seed})
    return {variant.label: variant for variant in measure_variants(load_runs([folder]))}


def test_seeds_are_averaged_and_held_against_words(tmp_path):
    found = sweep(tmp_path, bpe_m1000=[2, 4], bpe_m500=[31, 32], chars=[70], words_t3=[30, 32])
    assert list(found) == ["bpe-m500", "bpe-m1000", "chars", "words-t3"]
    assert [v.bleu.verdict for v in found.values()][:3] == ["within noise", "higher", "lower"]
    for variant in found.values():
        mean = fmean(run.scores["bleu"] for run in variant.runs)
        assert variant.bleu.mean == pytest.approx(mean)
        assert variant.bleu.gain.value == pytest.approx(mean - found["words-t3"].bleu.mean)
        recall = fmean(run.scores["rare_recall"] for run in variant.runs)
        assert variant.rare_recall.mean == pytest.approx(recall)


def test_seeds_that_disagree_make_the_same_gain_noise(tmp_path):
    steady = sweep(tmp_path / "steady", a=[40, 40], b=[20, 20])["b"].bleu
    found = sweep(tmp_path / "wild", a=[20, 60], b=[0, 40])
    assert (steady.verdict, found["b"].bleu.verdict) == ("higher", "within noise")
    assert found["b"].bleu.gain.margin > 2 * min(stdev(v.bleu.by_seed) for v in found.values())


def test_another_decoding_of_the_same_models_has_no_seed_noise(tmp_path):
    for seed, wrong in (1, 5), (2, 60):
        name = f"words-t3-s{seed}"
        make_run(tmp_path / name, name, wrong=wrong, model=name, unknown=20)
        make_run(tmp_path / name / "copy", f"{name}-copy", wrong=wrong, model=name)
    plain, copy = measure_variants(load_runs([tmp_path]))
    assert (plain.unk, copy.label, copy.unk, copy.bleu.verdict) == (
        20,
        "words-t3-copy",
        0,
        "higher",
    )


def test_a_decoding_of_one_seed_is_held_against_that_seed(tmp_path):
    for seed, wrong in (1, 60), (2, 5):
        make_run(tmp_path / str(seed), f"words-t3-s{seed}", wrong=wrong, model=seed, unknown=20)
    make_run(tmp_path / "copy", "words-t3-s1-copy", wrong=60, model=1)
    plain, copy = measure_variants(load_runs([tmp_path]))
    assert copy.bleu.gain.value == pytest.approx(copy.bleu.mean - plain.bleu.by_seed[0])


def test_seed_noise_alone_is_called_a_difference_one_time_in_twenty():
    generator, calls = np.random.default_rng(0), 0
    bootstrap = Bootstrap(list("abcdefgh"))

    def run(*curve):
        resampled = {"bleu": np.full(3, generator.normal())}
        return SimpleNamespace(epochs=curve, bootstrap=bootstrap, resampled=resampled)

    for _ in range(2000):
        both = [Seeds(variant, [run(variant, seed) for seed in "12"]) for variant in "ab"]
        measure = Measure([], gain(*both, "bleu", both))
        calls += measure.verdict != "within noise"
    assert 70 < calls < 130


def test_two_sweeps_keep_their_own_seeds(tmp_path):
    sweep(tmp_path / "A", a=[9], words_t3=[1, 2])
    make_run(tmp_path / "B", "words-t3-s1", wrong=50, settings={"random_seed": 1})
    found = measure_variants(load_runs([tmp_path]))
    assert [(len(v.runs), v.is_baseline) for v in found] == [(1, False), (2, True), (1, False)]
    assert found[2].label == f"words-t3 in {tmp_path / 'B'}"


def test_a_run_without_its_training_text_is_still_compared(tmp_path, capsys):
    (make_run(tmp_path, "best") / "corpus/train.ja").unlink()
    status, out = unkmt(capsys, "compare", tmp_path)
    assert status is None
    assert "no training text" in out


def test_other_settings_are_not_another_seed(tmp_path):
    for seed in 1, 2:
        make_run(tmp_path / str(seed), f"a-s{seed}", settings={"epoch": seed})
    assert [len(variant.runs) for variant in measure_variants(load_runs([tmp_path]))] == [1, 1]


def test_best_is_held_against_the_best_pattern_in_compare_and_report(tmp_path, capsys):
    for name, wrong in ("pattern1", 60), ("pattern3", 40), ("best", 5):
        make_run(tmp_path / name, name, wrong=wrong)
    status, out = unkmt(capsys, "compare", tmp_path, "--json")
    patterns, variants = json.loads(out)["groups"]
    assert status is None
    assert [run["name"] for run in patterns["runs"]] == ["pattern1", "pattern3"]
    (paired,) = variants["paired"]
    assert (paired["first"], paired["second"]) == ("pattern3 (BPE)", "best")
    assert paired["gain"] > 0.1 > 0.01 > paired["p_value"]

    out = unkmt(capsys, "compare", tmp_path, "--baseline", "best")[1]
    assert out.count(", lower") >= 2
    assert "no run here has a second seed" in out
    make_run(tmp_path / "elsewhere", "another", "medium")
    assert unkmt(capsys, "compare", tmp_path, "--baseline", "best")[0] is None
    assert "is none of" in unkmt(capsys, "compare", tmp_path, "--baseline", "other")[0]
    unkmt(capsys, "report", tmp_path, "-o", tmp_path / "page")
    assert "Variants at quick scale" in (tmp_path / "page").read_text(encoding="utf-8")


def test_a_name_cannot_lead_a_record_out_of_its_folder(tmp_path, capsys):
    make_run(tmp_path / "run", "../up")
    assert "`$.name`" in unkmt(capsys, "record", tmp_path, "--to", tmp_path / "to")[0]


def test_an_extra_is_a_difference_from_the_thesis(tmp_path):
    (run,) = load_runs([make_run(tmp_path, scale="thesis", settings={"label_smoothing": 0.1})])
    assert run.differences == ["label_smoothing is 0.1, not off"]
