"""A record that release 0.2.0 stored, when RIBES tried the right context first."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from made_up_runs import PAIRS, SPLIT, edit_json, make_run, unkmt
from unkmt.experiments import finished_runs as runs
from unkmt.system.files import read_json
from unkmt.text.pairs import Pair

STORED = Path(__file__).parent / "data/scores/record-0.2.0"
ITS_SPLIT = replace(
    SPLIT, test=[*PAIRS[:9], Pair("My father's friend and my car", "父の友人と私の車")]
)


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "_pinned_split", lambda **options: ITS_SPLIT)
    for cached in "_pinned_test_set", "_pinned_counts":
        monkeypatch.setattr(runs, cached, getattr(runs, cached).__wrapped__)
    return shutil.copytree(STORED, tmp_path / "old")


def test_it_is_compared_with_todays_ribes(record, capsys):
    status, out = unkmt(capsys, "compare", record, "--json")
    (run,) = json.loads(out)["groups"][0]["runs"]
    change = run["ribes"] - read_json(record / "result.json")["ribes"]
    assert status is None and change == pytest.approx((0.576474 - 0.6726) / 10, abs=1e-5)


def test_a_new_run_passes_against_it(record, tmp_path, capsys):
    run = make_run(tmp_path / "new", split=ITS_SPLIT)
    status, out = unkmt(capsys, "compare", run, "--recorded", record)
    assert status is None and "| passed" in out


def test_its_other_scores_are_still_checked(record, capsys):
    edit_json(record / "result.json", chrf=0.1)
    assert "says chrf 0.1" in unkmt(capsys, "compare", record)[0]


@pytest.mark.parametrize("metric", ["ribes", "sacrebleu"])
def test_recorded_again_it_has_every_score_checked(record, tmp_path, capsys, metric):
    unkmt(capsys, "record", record, "--to", tmp_path / "new")
    assert unkmt(capsys, "compare", tmp_path / "new")[0] is None
    edit_json(tmp_path / "new/quick/pattern1/result.json", **{metric: 0.1})
    assert f"says {metric} 0.1" in unkmt(capsys, "compare", tmp_path / "new")[0]
