"""Raw text in and out: unkmt.Translator and `unkmt translate`."""

import math
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import unkmt
from toy import DATA, PARITY
from unkmt.cli import main
from unkmt.errors import UserError
from unkmt.text.spacing import natural_text

ENGLISH = (DATA / "test.en").read_text().replace(" .", ".").splitlines()


def recorded(name):
    return (PARITY / "thesis" / name).read_text(encoding="utf-8").replace(" ", "").splitlines()


@pytest.fixture
def folder(tmp_path):
    for name in "model.setting", "model.epoch20":
        shutil.copy(PARITY / "thesis" / name, tmp_path)
    main(["pack", str(tmp_path / "model.epoch20"), "--source", "words", "--target", "words"])
    return tmp_path


@pytest.fixture
def command(folder, capfd):
    def run(text, *options):
        (folder / "in").write_text(text, encoding="utf-8")
        main(["translate", str(folder), str(folder / "in"), *map(str, options)])
        return capfd.readouterr().out.splitlines()

    return run


def known(lines):
    """The lines whose English has no made-up word, which MeCab would cut at its digits."""
    return [line for line, en in zip(lines, ENGLISH, strict=True) if not any(map(str.isdigit, en))]


def test_translations_are_the_recorded_ones_without_spaces(folder, command):
    translator = unkmt.Translator.load(folder)
    assert len(known(ENGLISH)) > 10
    assert translator.translate(known(ENGLISH)) == known(recorded("beam5.txt"))
    assert translator.translate(known(ENGLISH), beam_size=1) == known(recorded("beam1.txt"))
    assert command("\n".join(["", *known(ENGLISH)])) == ["", *known(recorded("beam5.txt"))]


def test_n_best_scores_equal_those_of_the_same_pairs(folder, command):
    translator, sentence = unkmt.Translator.load(folder), "the cat saw the dog."
    (ranked,) = translator.n_best([sentence], 7, without_unk=True)
    texts, scores = zip(*ranked, strict=True)
    assert len(set(texts)) == 7
    assert list(scores) == sorted(scores, reverse=True)
    assert sum(map(math.exp, scores)) < 1
    assert translator.score([sentence] * 7, texts) == pytest.approx(scores, abs=1e-4)
    assert translator.score(["", ""], ["", "猫"]) == [0, -math.inf]

    rows = [line.split("\t") for line in command(f"\n{sentence}", "--n-best", 7, "--without-unk")]
    assert [(row[0], row[2]) for row in rows] == [("1", ""), *[("2", text) for text in texts]]
    (folder / "ja").write_text(texts[1], encoding="utf-8")
    assert float(*command(sentence, "--score", folder / "ja")) == pytest.approx(scores[1], abs=1e-3)


def test_a_pipe_is_answered_line_by_line(folder):
    command = [sys.executable, "-m", "unkmt", "translate", folder]
    with subprocess.Popen(command, stdin=-1, stdout=-1, encoding="utf-8") as process:
        for sentence, wanted in zip(known(ENGLISH)[:2], known(recorded("beam5.txt")), strict=False):
            print(sentence, file=process.stdin, flush=True)
            assert process.stdout.readline() == wanted + "\n"
    assert process.returncode == 0


def test_attention_picture(folder, command):
    command("the <cat> & $UNK$\n\n", "--picture", folder / "a.svg")
    assert ElementTree.parse(folder / "a.svg").getroot().tag.endswith("svg")


def test_refusals(folder, command):
    with pytest.raises(SystemExit, match="in, line 2: 1001 tokens"):
        command("cat\n" + "a " * 1001)
    with pytest.raises(SystemExit, match="is an input"):
        command("cat", "-o", folder / "in")
    with pytest.raises(TypeError, match="list of sentences"):
        unkmt.Translator.load(folder).translate("cat")
    with pytest.raises(UserError, match=r"no translator\.json"):
        unkmt.Translator.load(folder / "elsewhere")
    shutil.copy(PARITY / "encoder-bos-eos/model.setting", folder)
    with pytest.raises(UserError, match="another model"):
        unkmt.Translator.load(folder)


@pytest.mark.parametrize(
    ("tokens", "source", "words", "text"),
    [
        ("New York の 地図", "", True, "New Yorkの地図"),
        ("New Yo@@ rk の B 2", "", True, "New YorkのB2"),
        ("N e w Y o r k の 地 図", "A map of New York.", False, "New Yorkの地図"),
        ("Ne@@ w York の", "New  York", False, "New Yorkの"),
        ("N H K と $UNK$", "N H K and NHK", False, "NHKと$UNK$"),
        ("e w Y o", "New York", False, "ewYo"),
    ],
)
def test_latin_words_keep_their_spaces(tokens, source, words, text):
    assert natural_text(tokens.split(), source, words) == text
