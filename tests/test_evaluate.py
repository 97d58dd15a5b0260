"""`unkmt evaluate`: a trained model on another test set."""

import json
import shutil
from pathlib import Path

import pytest

from made_up_runs import edit_json, unkmt
from toy import DATA, PARITY
from unkmt import Translator
from unkmt.text.lines import read_lines, write_lines


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("run/model").mkdir(parents=True)
    for name in "model.setting", "model.epoch20":
        shutil.copy(PARITY / "thesis" / name, "run/model")
    unkmt(capsys, "pack", "run/model/model.epoch20", "--source", "words", "--target", "words")
    write_lines("run/corpus/train.ja", list(read_lines(DATA / "train.ja"))[:40])
    for code in "en", "ja":
        shutil.copy(DATA / f"test.{code}", code)


@pytest.mark.parametrize("folder", ["run", "run/model"])
def test_it_is_translate_and_then_score(folder, capsys):
    status, out = unkmt(
        capsys, "evaluate", folder, "en", "ja", "-o", "out", "--json", "--beam-size", 1
    )
    assert status is None
    assert list(read_lines("out")) == Translator.load("run").translate(
        read_lines("en"), beam_size=1
    )
    assert out == unkmt(capsys, "score", "out", "ja", "--json", "--train", "run/corpus/train.ja")[1]
    assert json.loads(out)["bleu"] > 0 and json.loads(out)["rare_words"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("en short", "en has 24 lines but short has 2"),
        ("ja en", "ja is not English; the model translates English into Japanese"),
        ("en en", "en is not Japanese"),
        ("en ja -o ja", "ja is an input"),
        ("en ja --train absent", "absent"),
    ],
)
def test_mismatched_files_are_refused_before_translating(arguments, message, capsys, monkeypatch):
    monkeypatch.delattr(Translator, "translate")
    write_lines("short", ["猫。", "犬。"])
    assert message in unkmt(capsys, "evaluate", "run", *arguments.split())[0]


def test_the_runs_own_languages_count(capsys):
    edit_json(next(Path("run").rglob("translator.json")), languages=["de", "en"])
    write_lines("a.de", ["Ein Hund bellt."])
    write_lines("a.en", ["A dog barks."])
    assert "translates German into English" in unkmt(capsys, "evaluate", "run", "a.en", "a.de")[0]


def test_a_line_that_the_segmenter_refuses_is_named(capsys):
    write_lines("long", ["a," * 600])
    write_lines("one", ["猫。"])
    assert "error: long, line 1: 1200 tokens" in unkmt(capsys, "evaluate", "run", "long", "one")[0]
