"""Raw text in and out: unkmt.Translator and `unkmt translate`."""

import math
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import unkmt
from toy import DATA, PARITY, training_flags
from unkmt.cli import main
from unkmt.errors import UserError
from unkmt.search import SearchOptions
from unkmt.text.segmenters import Words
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


def test_a_packed_ensemble_averages_probabilities_and_keeps_its_search(folder, network):
    flags = training_flags(folder / "second", "-S", folder / "model.setting")
    network(*flags)
    alone = unkmt.Translator.load(folder)
    pack = ["pack", str(folder / "model.epoch20"), "--source", "words", "--target", "words"]
    main([*pack, "--ensemble", str(folder / "second.epoch2"), "--without-unk", "--max-length", "6"])
    both, sentence = unkmt.Translator.load(folder), "the cat saw the dog."
    second = replace(alone, model=both.partners[0])
    stop = [math.exp(one.score([sentence], [""])[0]) for one in (alone, second, both)]
    assert stop[2] == pytest.approx((stop[0] + stop[1]) / 2, rel=1e-4)

    texts, scores = zip(*both.n_best([sentence], 3)[0], strict=True)
    assert both.score([sentence] * 3, texts) == pytest.approx(scores, abs=1e-4)
    assert both.search == SearchOptions(5, 6, without_unk=True)
    (folder / "in").write_text("the cat saw the dog .")
    test = ["-T", "test", "-M", folder / "model.epoch20", "--enc-data-file", folder / "in"]
    test += ["--ensemble", folder / "second.epoch2", "--without-unk", "--max-length", 6]
    assert network(*test, "--beam-size", 5).replace(" ", "") == texts[0] + "\n"


def test_an_ensemble_needs_one_vocabulary_and_one_folder(folder, network):
    (folder / "v").write_text("猫\t1\n", encoding="utf-8")
    network(*training_flags(folder / "other", "--dec-vocab-file", folder / "v"))
    pack = ["pack", str(folder / "model.epoch20"), "--source", "words", "--target", "words"]
    with pytest.raises(SystemExit, match="other vocabularies"):
        main([*pack, "--ensemble", str(folder / "other.epoch2")])
    with pytest.raises(SystemExit, match="must be in the folder"):
        main([*pack, "--ensemble", str(PARITY / "thesis/model.epoch20")])


def test_a_packed_dictionary_moves_with_the_model(folder, command):
    words = {word for line in ENGLISH for word in Words().segment(line)}
    (folder / "d").write_text("".join(f"{word}\t訳\n" for word in words), encoding="utf-8")
    plain = command("\n".join(ENGLISH))
    assert "$UNK$" in "".join(plain)
    pack = ["pack", str(folder / "model.epoch20"), "--source", "words", "--target", "words"]
    main([*pack, "--unk-dictionary", str(folder / "d")])
    (folder / "d").unlink()
    assert command("\n".join(ENGLISH)) == [line.replace("$UNK$", "訳") for line in plain]
