"""Raw text in and out: unkmt.Translator and `unkmt translate`."""

import json
import math
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import chainer
import numpy as np
import pytest
from matplotlib.image import imread

import unkmt
from toy import DATA, PARITY, TRAINED, training_flags
from unkmt.cli import main
from unkmt.cli.network import main as network_main
from unkmt.decoding import batching as translation
from unkmt.decoding.search import SearchOptions
from unkmt.errors import UserError, reported
from unkmt.text.segmenters import Words
from unkmt.text.spacing import natural_text
from unkmt.text.vocabulary import Vocabulary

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
    assert "<!-- cat -->" in (folder / "a.svg").read_text(encoding="utf-8")


def test_a_picture_has_the_format_of_its_name(folder, command):
    command("the cat.", "--picture", folder / "a.PDF")
    assert (folder / "a.PDF").read_bytes().startswith(b"%PDF")
    command("the cat.", "--picture", folder / "a.png")
    red, _, blue, _ = np.moveaxis(imread(folder / "a.png", "png"), -1, 0)
    assert (blue - red > 0.2).mean() > 0.01  # the cells that have weight
    with pytest.raises(SystemExit, match=r"a\.docx: .*\.svg, \.png or \.pdf"):
        command("the cat.", "--picture", folder / "a.docx", "-o", folder / "out")
    assert not (folder / "out").exists()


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


def test_an_ensemble_needs_one_vocabulary_and_takes_its_partners_along(folder, network):
    (folder / "v").write_text("猫\t1\n", encoding="utf-8")
    network(*training_flags(folder / "other", "--dec-vocab-file", folder / "v"))
    pack = ["pack", str(folder / "model.epoch20"), "--source", "words", "--target", "words"]
    with pytest.raises(SystemExit, match="other vocabularies"):
        main([*pack, "--ensemble", str(folder / "other.epoch2")])
    main([*pack, "--ensemble", str(PARITY / "thesis/model.epoch20")])
    (copy,) = folder.glob("partner-*.epoch0")
    assert copy.read_bytes() == (PARITY / "thesis/model.epoch20").read_bytes()
    assert len(unkmt.Translator.load(folder).partners) == 1


def test_a_packed_dictionary_moves_with_the_model(folder, command):
    words = {word for line in ENGLISH for word in Words().segment(line)}
    (folder / "d").write_text("".join(f"{word}\t訳\n" for word in words), encoding="utf-8")
    plain = command("\n".join(ENGLISH))
    assert "$UNK$" in "".join(plain)
    pack = ["pack", str(folder / "model.epoch20"), "--source", "words", "--target", "words"]
    main([*pack, "--unk-dictionary", str(folder / "d")])
    (folder / "d").unlink()
    assert command("\n".join(ENGLISH)) == [line.replace("$UNK$", "訳") for line in plain]


FIRST, SECOND = "the cat saw the dog.", "the dog saw the big cat."


def test_typed_forms_give_the_plain_translation(folder, command):
    (plain,) = command(FIRST)
    typed = [f"{FIRST}\u200b", "ｔｈｅ\u3000cat\xa0saw the dog．", FIRST.upper(), FIRST.title()]
    assert command("\n".join(typed)) == [plain] * 4
    assert command("\u3000\xa0\u200b\n---\n") == ["", "---"]


def test_every_sentence_of_a_line_is_translated_scored_and_drawn(folder):
    translator, line = unkmt.Translator.load(folder), f"{FIRST} {SECOND}"
    first, second = translator.n_best([FIRST, SECOND], 4)
    both = sorted(((p + q, a + b) for a, p in first for b, q in second), reverse=True)[:4]
    texts, scores = zip(*translator.n_best([line], 4)[0], strict=True)
    assert list(texts) == [text for _, text in both]
    assert scores == pytest.approx([score for score, _ in both], abs=1e-4)
    assert translator.translate([line, "", FIRST]) == [texts[0], "", first[0].text]
    assert translator.score([line], texts[:1]) == pytest.approx(scores[:1], abs=1e-4)

    record, alone = translator.attention(line), translator.attention(SECOND)
    weights = np.array(record["attention"]["words"])
    assert weights.shape == (len(record["output"]), 13)
    assert weights[-len(alone["output"]) :] == pytest.approx(
        np.pad(alone["attention"]["words"], [(0, 0), (6, 0)]), abs=2e-4
    )


def test_unknown_words_and_cut_output_are_counted(folder, capfd):
    translator = unkmt.Translator.load(folder)
    translator.translate([FIRST])
    assert capfd.readouterr().err == ""
    lines = ["", FIRST, "the yak saw the yak."]
    translator.translate(lines, max_length=2)
    cut = "note: translations cut at the length limit: 2; --max-length 2, first on line 2\n"
    notes = "note: source words unknown to the model: 2; 'yak' (line 3)\n" + cut
    assert capfd.readouterr().err == notes
    (folder / "in").write_text("\n".join(lines))
    main(["translate", str(folder), str(folder / "in"), "--max-length", "2"])
    assert capfd.readouterr().err == notes
    flags = ["-T", "test", *TRAINED, "--enc-data-file", folder / "in", "--max-length", 2]
    network_main(list(map(str, flags)))
    assert capfd.readouterr().err == cut


def test_our_own_unknown_marks_score_as_they_were_found(folder):
    translator = unkmt.Translator.load(folder)
    found = zip(ENGLISH, translator.n_best(ENGLISH, 1), strict=True)
    sentence, ((text, log_p),) = next(pair for pair in found if "$UNK$" in pair[1][0].text)
    forms = [text, text.replace("$UNK$", "<unk>"), f"{text}\u200b\u3000"]
    assert translator.score([sentence] * 3, forms) == pytest.approx([log_p] * 3, abs=1e-4)


def test_n_best_texts_differ_though_tokens_spell_the_same(folder):
    translator = unkmt.Translator.load(folder)
    tokens = translator.setting.target.tokens
    twins = Vocabulary([*tokens[3:8], *(f"{token}@@" for token in tokens[3:8]), *tokens[13:]])
    translator = replace(translator, setting=replace(translator.setting, target=twins))
    for sentence, ranked in zip(ENGLISH, translator.n_best(ENGLISH, 5), strict=True):
        assert len({text for text, _ in ranked}) == 5
        assert [ranked[0].text] == translator.translate([sentence])


@pytest.mark.parametrize("count", [0, 5000])
def test_the_count_is_within_the_beams_limit(folder, count):
    with pytest.raises(UserError, match="at most 1000"):
        unkmt.Translator.load(folder).n_best([FIRST], count)


def test_a_translator_can_be_pickled(folder):
    translator = replace(unkmt.Translator.load(folder), search=SearchOptions(3, 7))
    translator = replace(translator, partners=[translator.model])
    copy = pickle.loads(pickle.dumps(translator))
    assert (copy.search, len(copy.partners)) == (translator.search, 1)
    assert copy.n_best(ENGLISH, 2) == translator.n_best(ENGLISH, 2)


def test_each_thread_selects_the_models_device(folder, monkeypatch):
    translator, selected = unkmt.Translator.load(folder), []

    def using_device(device):
        selected.append((threading.get_ident(), device))
        return device.create_context()

    monkeypatch.setattr(chainer, "using_device", using_device)
    with ThreadPoolExecutor(1) as pool:
        thread = pool.submit(threading.get_ident).result()
        for work in (translator.translate, [FIRST]), (translator.score, [FIRST], ["猫"]):
            selected.clear()
            pool.submit(*work).result()
            assert (thread, translator.model.device) in selected


def test_attention_is_computed_a_little_at_a_time(tmp_path, network, monkeypatch):
    def weights():
        flags = "--enc-data-file", DATA / "test.en", "--attention-file", tmp_path / "a"
        network("-T", "test", *TRAINED, *flags)
        records = map(json.loads, (tmp_path / "a").read_bytes().splitlines())
        return np.concatenate([np.ravel(record["attention"]["words"]) for record in records])

    at_once, attend, sizes = weights(), translation._attention, []
    monkeypatch.setattr(translation, "HELD_WEIGHTS", 1000)
    monkeypatch.setattr(
        translation, "_attention", lambda m, p: sizes.append(len(p)) or attend(m, p)
    )
    assert weights() == pytest.approx(at_once, abs=2e-4)
    assert max(sizes) < 8 < sum(sizes)


def test_running_out_of_memory_names_a_remedy():
    with (
        pytest.raises(SystemExit, match=r"\(9 GiB\); lower --batch-size .*--beam-size"),
        reported(),
    ):
        raise MemoryError("9 GiB")
