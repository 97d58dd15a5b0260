import json
from dataclasses import replace

import numpy as np
import pytest

from made_up_runs import PAIRS, SPLIT, edit_json, make_run, unkmt
from toy import ROOT
from unkmt.experiments import claims, published, tolerances
from unkmt.metrics import significance


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(significance, "RESAMPLES", 200)


@pytest.fixture
def compare(tmp_path, capsys):
    """Compare with a record of pattern 1 that has 10 wrong words and 10 UNKs."""
    baseline = make_run(tmp_path / "baseline", wrong=10, unknown=10)
    unkmt(capsys, "record", baseline, "--to", tmp_path / "results")
    return lambda *argv: unkmt(capsys, "compare", "--recorded", tmp_path / "results", *argv)


@pytest.fixture
def patterns(tmp_path):
    make_run(tmp_path / "runs/words", "pattern1", "medium", unknown=52)
    make_run(tmp_path / "runs/characters", "pattern2", "medium", wrong=80, unknown=1)
    make_run(tmp_path / "runs/subwords", "pattern3", "medium", wrong=5, unknown=2)
    return tmp_path / "runs"


@pytest.mark.parametrize("changes", [{"wrong": 13}, {"wrong": 0}, {"loss": 21.0}])
def test_a_slightly_worse_or_a_better_run_passes(tmp_path, compare, changes):
    status, out = compare(make_run(tmp_path / "new", **{"wrong": 10, "unknown": 10} | changes))
    assert status is None and "| passed" in out


@pytest.mark.parametrize(
    ("changes", "metric"),
    [({"wrong": 20}, "bleu"), ({"wrong": 0, "unknown": 36}, "unk"), ({"loss": 23.0}, "dev loss")],
)
def test_a_worsened_run_fails(tmp_path, compare, changes, metric):
    status, out = compare(make_run(tmp_path / "new", **{"wrong": 10, "unknown": 10} | changes))
    assert status.startswith("error: regression: pattern1") and "| REGRESSION" in out
    assert any(metric in part and "BEYOND" in part for part in status.split(";"))


def test_worsened_output_is_not_hidden_by_an_old_result(tmp_path, compare):
    folder = make_run(tmp_path / "new")
    (folder / "test.out").write_text("海 。\n" * len(PAIRS), encoding="utf-8")
    status, out = compare(folder, "--json")
    document = json.loads(out)
    assert status and not document["passed"]
    assert document["groups"][0]["runs"][0]["bleu"] == 0
    assert [check["status"] for check in document["checks"]] == ["STALE", "REGRESSION"]


def test_a_record_that_contradicts_itself_fails(tmp_path, compare):
    edit_json(tmp_path / "results/quick/pattern1/result.json", bleu=0.1)
    assert "says bleu 0.1" in compare(tmp_path / "baseline")[0]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"scale": "medium"}, "no recorded run of this name and scale"),
        ({"split": replace(SPLIT, train=PAIRS[:3])}, "another corpus or split"),
    ],
)
def test_a_missing_record_is_said_plainly(tmp_path, compare, changes, reason):
    status, out = compare(make_run(tmp_path / "new", wrong=80, **changes))
    assert status is None and "not checked" in out and reason in out


def test_only_a_comparable_run_is_held_to_the_thesis(tmp_path, compare):
    faithful = make_run(tmp_path / "faithful", "pattern2", "thesis", unknown=35)
    assert "unk 35 against 7 (BEYOND" in compare(faithful)[0]
    narrow = make_run(tmp_path / "narrow", "pattern2", "thesis", unknown=35, settings={"epoch": 2})
    status, out = compare(narrow)
    assert status is None and "not comparable with the thesis: epoch is 2, not 13" in out


def test_claims_are_judged_and_the_scale_is_labelled(compare, patterns):
    (group,) = json.loads(compare(patterns, "--json")[1])["groups"]
    assert [run["unk"] for run in group["runs"]] == [52, 1, 2]
    assert [(claim["metric"], claim["verdict"]) for claim in group["claims"]] == [
        ("unk", "holds"),
        ("bleu", "does not hold"),
        ("bleu_thesis", "holds"),
        ("bleu", "does not hold"),
        ("bleu_thesis", "does not hold"),
    ]
    out = compare(patterns)[1]
    assert "not comparable with the thesis's in absolute terms" in out
    assert "Thesis scale: not run" in out


def differences(*figures):
    return [claims.Difference("a", "b", "bleu", gain, p_value) for gain, p_value in figures]


@pytest.mark.parametrize(
    ("judge", "figures", "verdict"),
    [
        (claims.cost_is_small, [(-0.009, 0.01)], "holds"),
        (claims.cost_is_small, [(-0.011, 0.2)], "inconclusive"),
        (claims.cost_is_small, [(-0.011, 0.01)], "does not hold"),
        (claims.is_lowest, [(-0.02, 0.01), (-0.02, 0.04)], "holds"),
        (claims.is_lowest, [(-0.02, 0.01), (-0.002, 0.3)], "inconclusive"),
        (claims.is_lowest, [(-0.02, 0.01), (0.02, 0.01)], "does not hold"),
    ],
)
def test_bleu_verdicts(judge, figures, verdict):
    assert judge(differences(*figures)) == verdict


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [((100, 10, 0), "holds"), ((100, 0, 11), "does not hold"), ((0, 0, 0), "inconclusive")],
)
def test_unknown_verdicts(counts, verdict):
    assert claims.unknowns_removed(*counts)[0] == verdict


def test_audit_separates_the_two_artefacts(compare, patterns):
    (group,) = json.loads(compare(patterns, "--audit", "--json")[1])["groups"]
    readings = {(r["unknown"], r["markers"]): list(r["bleu"].values()) for r in group["audit"]}
    clean, cut = readings["one token", "removed"], readings["three tokens", "removed"]
    assert clean == [run["bleu"] for run in group["runs"]]
    assert cut == [run["bleu_thesis"] for run in group["runs"]] and cut[0] < clean[0] - 0.05
    assert readings["as in thesis 3.1", "removed"] == [clean[0], *cut[1:]]
    marked = readings["one token", "left in"]
    assert marked[:2] == clean[:2] and marked[2] < 0.1
    assert group["audit"][0]["ranking"].startswith("BPE > ")
    assert group["audit"][3]["ranking"].endswith(" > BPE")


def test_different_test_sets_get_no_paired_test(tmp_path, compare):
    other = make_run(tmp_path / "other", "pattern2", split=replace(SPLIT, test=PAIRS[::-1]))
    status, out = compare(tmp_path / "baseline", other)
    assert status is None and "their test sets differ" in out and "p =" not in out


@pytest.mark.parametrize(("handicap", "verdict"), [(0, "| holds"), (6, "| does not hold")])
def test_tree_models_are_ranked_beside_the_slides(tmp_path, compare, handicap, verdict):
    for name, likelihood in published.TREE_MODELS.items():
        loss = -likelihood / 2 + handicap * (name == "tree-b")
        make_run(tmp_path / "trees" / name, name, loss=loss)
    out = compare(tmp_path / "trees")[1]
    assert verdict in out and "-58.90" in out and "-117.8" in out and "Thesis BLEU" not in out


def test_repeated_runs_are_told_apart_by_folder(tmp_path, compare):
    out = compare(tmp_path / "baseline", make_run(tmp_path / "a|<b>"))[1]
    assert r"a\|\<b>" in out and "needs one run of each pattern" in out


def test_a_folder_without_runs_or_with_a_damaged_one_is_named(tmp_path, compare):
    assert "no result.json" in compare(tmp_path / "baseline/corpus")[0]
    edit_json(tmp_path / "baseline/result.json", bleu="high")
    assert (
        "result.json: Expected `float`, got `str` - at `$.bleu`"
        in compare(tmp_path / "baseline")[0]
    )


def seeds_of(folder, name, faults):
    for seed, wrong in enumerate(faults, 1):
        settings = {"random_seed": seed}
        make_run(folder / f"{name}-{seed}", name, wrong=wrong, unknown=seed, settings=settings)


def test_seeds_of_a_pattern_are_judged_together_and_recorded_apart(tmp_path, compare, capsys):
    seeds_of(tmp_path / "runs", "pattern1", [5, 40, 20])
    seeds_of(tmp_path / "runs", "pattern2", [45, 10, 50])
    unkmt(capsys, "record", tmp_path / "runs", "--to", tmp_path / "kept")
    assert sorted(path.name for path in (tmp_path / "kept/quick").iterdir()) == [
        f"pattern{n}{seed}" for n in (1, 2) for seed in ("", "-s2", "-s3")
    ]
    (group,) = json.loads(compare(tmp_path / "runs", "--json")[1])["groups"]
    bleu = np.array([run["bleu"] for run in group["runs"]]).reshape(2, 3)
    assert group["runs"][1]["label"].endswith(", seed 2")
    assert group["seed_deviation"] == pytest.approx(bleu.var(axis=1, ddof=1).mean() ** 0.5)
    assert group["paired"][0]["gain"] == pytest.approx(bleu[1].mean() - bleu[0].mean())
    assert group["claims"][1]["verdict"] == "inconclusive"  # the first seeds alone would decide


def test_a_verdict_on_one_seed_allows_for_the_seed(compare, patterns, monkeypatch):
    def verdict():
        return json.loads(compare(patterns, "--json")[1])["groups"][0]["claims"][1]["verdict"]

    assert verdict() == "does not hold"
    monkeypatch.setitem(tolerances.SEED_DEVIATIONS, "bleu", 0.1)
    assert verdict() == "inconclusive"


@pytest.mark.parametrize(
    ("name", "setting", "then", "now"),
    [("pattern2", "scale_attention", 0, 1), ("tree-b", "lrate", 0.4, 1.0)],
)
def test_a_run_of_the_old_preset_is_not_held_against_the_new_record(
    name, setting, then, now, tmp_path, compare, capsys
):
    new = make_run(tmp_path / "new", name, settings={setting: now})
    unkmt(capsys, "record", new, "--to", tmp_path / "results")
    status, out = compare(make_run(tmp_path / "old", name, wrong=80, settings={setting: then}))
    assert status is None and f"{setting} differs" in out
    assert compare(make_run(tmp_path / "worse", name, wrong=80, settings={setting: now}))[0]


@pytest.mark.parametrize("metric", tolerances.SEED_DEVIATIONS)
def test_the_seeds_deviation_is_that_of_the_recorded_seeds(metric):
    records = ROOT / "recipes/results/quick"
    scores = [
        [json.loads(path.read_bytes())[metric] for path in records.glob(f"{name}*/result.json")]
        for name in published.PATTERNS
    ]
    assert sum(len(seeds) - 1 for seeds in scores) == tolerances.SEED_FREEDOM
    assert (
        round(np.var(scores, axis=1, ddof=1).mean() ** 0.5, 4) == tolerances.SEED_DEVIATIONS[metric]
    )
