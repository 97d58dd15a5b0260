import json
from dataclasses import replace

import pytest

from made_up_runs import PAIRS, SPLIT, edit_json, make_run, unkmt
from unkmt.experiments import finished_runs as runs
from unkmt.system.files import read_json, write_json
from unkmt.text.pairs import Pair


@pytest.fixture
def pinned(monkeypatch):
    monkeypatch.setattr(runs, "_pinned_split", lambda **options: SPLIT)
    for cached in "_pinned_test_set", "_pinned_counts":
        monkeypatch.setattr(runs, cached, getattr(runs, cached).__wrapped__)


def summarise(capsys, folder, scale="thesis"):
    return unkmt(capsys, "result", folder, "--name", "pattern3", "--scale", scale)


def test_result_holds_scores_and_provenance_but_no_paths(tmp_path, capsys):
    make_run(tmp_path, "pattern3", unknown=3)
    status, out = summarise(capsys, tmp_path)
    text = (tmp_path / "result.json").read_text(encoding="utf-8")
    result = json.loads(text)
    assert status is None and f"output      {PAIRS[0].ja}" in out
    assert result["unk"] == 3 and result["bleu_thesis"] < result["bleu"] < 1
    assert result["dev_sentence_loss"] == 20 and result["seconds"] == {"translate": 1.5}
    assert result["corpus"]["split_sha256"] == SPLIT.sha256()
    assert result["versions"]["chainer"] == "7.8.1"
    assert str(tmp_path) not in text


@pytest.mark.parametrize(
    ("scale", "changes", "verdict"),
    [
        ("thesis", {}, "Comparable with the thesis, which reports 14 UNK and BLEU 0.189"),
        ("medium", {}, "Not comparable with the thesis: medium scale"),
        ("thesis", {"corpus": {"pinned": False}}, "not the pinned Tanaka corpus"),
        ("thesis", {"corpus": {"options": {"train_size": 9}}}, "train_size is 9"),
        ("thesis", {"settings": {"hidden_dim": 64}}, "hidden_dim is 64, not 512"),
        ("thesis", {"settings": {"lrate_decay": 0.5, "random_seed": 1}}, "Comparable with"),
        ("thesis", {"settings": {"init_model": "m.epoch2"}}, "init_model is m.epoch2, not off"),
        ("thesis", {"changes": {"target": {"merges": 9}}}, "target_merges is 9, not 10000"),
        ("thesis", {"changes": {"source": {"segmenter": "chars"}}}, "source_segmenter is chars"),
        ("thesis", {"changes": {"search": {"beam_size": 1}}}, "beam_size is 1, not 5"),
        ("thesis", {"changes": {"models": 2}}, "models is 2, not 1"),
        ("thesis", {"history": {"epochs": [{"epoch": 4}]}}, "stopped after epoch 4"),
    ],
)
def test_only_the_thesis_setup_is_comparable(tmp_path, capsys, scale, changes, verdict):
    make_run(tmp_path, "pattern3", scale, **changes)
    assert verdict in summarise(capsys, tmp_path, scale)[1]
    comparable = read_json(tmp_path / "result.json")["comparable_with_thesis"]
    assert comparable == verdict.startswith("Comparable")


def test_a_new_name_or_a_missing_description_is_not_comparable(tmp_path, capsys):
    make_run(tmp_path, "pattern1", "thesis")
    assert "it was pattern1 at thesis scale" in summarise(capsys, tmp_path)[1]
    (tmp_path / "result.json").unlink()
    assert "no recipe has described it" in summarise(capsys, tmp_path)[1]
    assert read_json(tmp_path / "result.json")["bleu"] == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.out", "一行\n"),
        ("corpus/corpus.json", "{}"),
        ("stages/translate.json", "[]"),
        ("model/model.history.json", '{"format_version": 2}'),
    ],
)
def test_a_damaged_file_is_named(tmp_path, capsys, name, content):
    make_run(tmp_path)
    (tmp_path / "result.json").unlink()
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert summarise(capsys, tmp_path)[0].startswith(f"error: {tmp_path / name}")


def test_a_run_into_another_language_is_scored_by_its_words(tmp_path, capsys):
    make_run(tmp_path, split=replace(SPLIT, test=[Pair(ja, en) for en, ja in PAIRS]), wrong=80)
    result = read_json(tmp_path / "result.json")
    assert result["bleu"] == pytest.approx((8 / 9 * 6 / 8 * 4 / 7 * 3 / 6) ** 0.25)
    assert "|tok:13a|" in result["signature"] and unkmt(capsys, "compare", tmp_path)[0] is None


def test_an_overlong_output_is_refused_by_compare(tmp_path, capsys):
    (make_run(tmp_path) / "test.out").write_text("ア" * 200_000, encoding="utf-8")
    assert "test.out, line 1: over 20000" in unkmt(capsys, "compare", tmp_path)[0]


def test_a_record_holds_no_corpus_and_rescores_the_same(tmp_path, capsys, pinned):
    folder = make_run(tmp_path / "run", wrong=len(PAIRS))
    assert unkmt(capsys, "record", folder, "--to", tmp_path / "results")[0] is None
    files = sorted((tmp_path / "results/quick/pattern1").iterdir())
    assert [file.name for file in files] == ["history.json", "result.json", "test.out"]
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    assert not any(side in text for pair in PAIRS for side in pair)
    (recorded,), (original,) = runs.load_runs([tmp_path / "results"]), runs.load_runs([folder])
    assert (recorded.scores, recorded.epochs) == (original.scores, original.epochs)


def test_a_record_of_another_split_is_refused(tmp_path, capsys, pinned):
    folder = make_run(tmp_path / "run", corpus={"split_sha256": "other"})
    unkmt(capsys, "record", folder, "--to", tmp_path / "results")
    status, _ = unkmt(capsys, "record", tmp_path / "results", "--to", tmp_path / "again")
    assert "no longer give the split" in status


def test_stale_private_or_clashing_runs_are_not_recorded(tmp_path, capsys):
    def refusal(*folders):
        return unkmt(capsys, "record", *folders, "--to", tmp_path / "results")[0]

    first, second = make_run(tmp_path / "first"), make_run(tmp_path / "second")
    assert "would both go to" in refusal(first, second)
    result = read_json(second / "result.json")
    write_json(second / "result.json", result | {"corpus": result["corpus"] | {"pinned": False}})
    assert "not on the pinned corpus" in refusal(second)
    edit_json(first / "result.json", bleu=0.5)
    assert "says bleu 0.5" in refusal(first)
    assert not (tmp_path / "results").exists()
