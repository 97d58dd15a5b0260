import io
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

APPENDIX = Path(__file__).parents[1] / "appendix"
GOLDEN = Path(__file__).parent / "data" / "text-golden"


def cases(name):
    loaded = json.loads((GOLDEN / name).read_bytes())
    return pytest.mark.parametrize("case", loaded, ids=lambda case: case["name"])


@pytest.fixture
def script(monkeypatch, capsys):
    def run(name, *arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        runpy.run_path(str(APPENDIX / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("split_chars", "ja.txt", "ja.chars.txt"),
        ("build_vocab", "ja.chars.txt", "ja.chars.vocab.tsv"),
        ("build_vocab", "ja.wakati.txt", "ja.wakati.vocab.tsv"),
        ("build_vocab", "en.wakati.txt", "en.wakati.vocab.tsv"),
        ("remove_spaces", "output.txt", "output.nospace.txt"),
    ],
)
def test_scripts_equal_the_thesis(script, name, source, expected):
    expected = (GOLDEN / expected).read_text("utf-8")
    assert script(name, GOLDEN / source) == expected
    assert script(name, stdin=(GOLDEN / source).read_text("utf-8")) == expected


@cases("vocab_cases.json")
def test_vocabularies_equal_the_thesis_without_its_faults(script, case):
    mended = {
        "bom": "b\t3\na\t3\n",
        "tab_inside_token": "a\t7\nb\t3\n",
        "tab_as_token": "b\t3\na\t3\n",
    }
    assert script("build_vocab", stdin=case["input"]) == mended.get(case["name"], case["output"])


def test_build_vocab_takes_a_threshold_and_an_output(script, tmp_path):
    assert script("build_vocab", "--threshold", 2, "-o", tmp_path / "v", stdin="a b a\n") == ""
    assert (tmp_path / "v").read_text() == "a\t2\n"


@cases("awkward_cases.json")
def test_awkward_text_is_split_and_joined_without_loss(script, case):
    clean = case["appendix_c"].translate(dict.fromkeys(map(ord, "\ufeff\r\t")))
    clean = clean.removesuffix("\n") + "\n"
    assert script("remove_spaces", stdin=case["input"]) == clean
    assert script("remove_spaces", stdin=script("split_chars", stdin=case["input"])) == clean


def test_every_form_of_the_output_has_the_same_count(script):
    paths = [GOLDEN / f"output{form}.txt" for form in ("", ".nospace", ".retokenised")]
    assert script("count_unk", *paths) == "".join(f"{path}\t13\n" for path in paths)
    assert script("count_unk", paths[0]) == "13\n"
    assert script("count_unk", stdin="UNKNOWN と PUNK と UNK と $ 5\n") == "0\n"


@pytest.mark.parametrize("name", ["split_chars", "build_vocab", "remove_spaces", "count_unk"])
def test_another_encoding_needs_its_option(script, tmp_path, name):
    text = "猫 猫 猫 $UNK$\n"
    (tmp_path / "old").write_text(text, "shift_jis")
    with pytest.raises(SystemExit, match=r"old, line 1: .*--encoding"):
        script(name, tmp_path / "old")
    assert script(name, tmp_path / "old", "--encoding", "shift_jis") == script(name, stdin=text)


def test_a_script_is_a_filter_in_an_ascii_locale():
    result = subprocess.run(
        [sys.executable, APPENDIX / "split_chars.py"],
        input="猫だ\n\n犬".encode(),
        env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"},
        capture_output=True,
        check=True,
    )
    assert result.stdout.decode() == "猫 だ\n\n犬\n"
