"""Settings and weights: damaged ones are refused, and stored ones keep working."""

import io
import json
import pickle
import random
import shutil

import numpy as np
import pytest

from toy import DATA, PARITY, ROOT
from unkmt import Translator
from unkmt.errors import UserError
from unkmt.experiments.finished_runs import read_result
from unkmt.model.files import load_model, read_setting, write_setting
from unkmt.text.lines import read_lines
from unkmt.text.unknown import count_unknown

SETTING, MODEL = PARITY / "thesis/model.setting", PARITY / "thesis/model.epoch20"
STORED = ROOT / "tests/data/format-1"


def test_our_setting_holds_all_of_the_originals(tmp_path):
    original = read_setting(PARITY / "thesis-py27/model.setting")
    write_setting(tmp_path / "s", original)
    assert read_setting(tmp_path / "s") == original
    resaved = b"\xef\xbb\xbf" + (tmp_path / "s").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "s").write_bytes(resaved)
    assert read_setting(tmp_path / "s") == original


def test_a_setting_runs_no_code(tmp_path):
    (tmp_path / "s").write_bytes(f"cos\nmkdir\n(V{tmp_path}/made\ntR.".encode())
    with pytest.raises(UserError, match=r"names the Python object 'os\.mkdir'"):
        read_setting(tmp_path / "s")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{}",
        b"Nr\xff\xff\xff\x7f.",  # a memo of two billion entries
        b"\x96\xff\xff\xff\xff\xff\x00\x00\x00.",  # a terabyte of bytes
        pickle.dumps([1]),
        b'{"a":' + b"[" * 100_000,
    ],
    ids=range(6),
)
def test_not_a_setting(content, tmp_path):
    (tmp_path / "s").write_bytes(content)
    with pytest.raises(UserError, match="not a setting file"):
        read_setting(tmp_path / "s")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "upgrade unkmt"),
        ({"network": {"layers": 10**9}}, "-N must be"),
        ({"network": {"hidden": "20"}}, "hidden must be of type int"),
        ({"target_vocabulary": ["<unk>", "<s>", "</s>", "a", "a"]}, "distinct"),
        ({"target_vocabulary": ["<unk>", "<s>", "</s>", "a\nb"]}, "distinct"),
    ],
)
def test_an_impossible_setting(change, cause, tmp_path):
    (tmp_path / "s").write_text(json.dumps(read_setting(SETTING).as_json() | change))
    with pytest.raises(UserError, match=cause):
        read_setting(tmp_path / "s")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(54, "f"), r"is float32 \(54,\), not \(55,\)"),
        (np.full(55, np.nan), "NaN"),
        (np.full(55, 1e300), "infinity"),
        (np.full(55, None), "is object"),
    ],
)
def test_a_wrong_array(array, cause, tmp_path):
    np.savez(tmp_path / "m.npz", **dict(np.load(MODEL)) | {"decOutputL/b": array})
    with pytest.raises(UserError, match=cause):
        load_model(read_setting(SETTING), tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("other", "cause"), [("mlp-attention", "also has"), ("no-attention", "lacks")]
)
def test_a_model_of_another_setting(other, cause):
    with pytest.raises(UserError, match=f"does not fit .* {cause} 'attn"):
        load_model(read_setting(SETTING), PARITY / other / "model.epoch20")


def test_a_truncated_model(tmp_path):
    (tmp_path / "m").write_bytes(MODEL.read_bytes()[:-100])
    with pytest.raises(UserError, match="damaged"):
        load_model(read_setting(SETTING), tmp_path / "m")


def test_a_damaged_model_is_refused_or_unharmed(tmp_path):
    setting, rng, archive = read_setting(SETTING), random.Random(0), io.BytesIO()
    np.savez(archive, **np.load(MODEL))
    clean = [p.array for p in load_model(setting, MODEL).params()]
    refused = 0
    for _ in range(60):
        damaged = bytearray(archive.getvalue())
        damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
        (tmp_path / "m").write_bytes(damaged)
        try:
            model = load_model(setting, tmp_path / "m")
        except UserError:
            refused += 1
        else:
            assert all(map(np.array_equal, clean, (p.array for p in model.params()), strict=True))
    assert refused > 30


@pytest.mark.parametrize("name", ["thesis", "tree"])
def test_a_run_stored_in_format_1_translates_and_resumes(name, network, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    stored = json.loads((STORED / "runs.json").read_text(encoding="utf-8"))[name]
    assert network(*stored["translate"], "-M", f"{name}.checkpoint") == stored["translation"]
    vocabularies = ["--enc-vocab-file", DATA / "vocab.en", "--dec-vocab-file", DATA / "vocab.ja"]
    assert "Resuming" in network(*stored["train"], *vocabularies, "-E", 21)
    setting = f"{name}.setting"  # translator.json holds its hash
    assert (tmp_path / setting).read_bytes() == (STORED / setting).read_bytes()
    history = json.loads((tmp_path / f"{name}.history.json").read_text())
    assert history["epochs"][21]["train_loss"] == pytest.approx(stored["next_loss"], rel=1e-4)


def test_a_translator_stored_in_format_1_opens():
    assert Translator.load(STORED).translate(["the bird.", "fish"]) == ["鳥です。", "魚"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*/*/*/result.json")))
def test_a_recorded_result_opens_and_counts_its_own_translations(path):
    result = read_result(path.parent)
    lines = list(read_lines(path.with_name("test.out")))
    assert (result["sentences"], result["unk"]) == (len(lines), sum(map(count_unknown, lines)))
