"""Slots: the lexicon, marking a corpus, search, filling, and the glossary."""

import gzip
import hashlib
import json
import pickle
import shutil
import tarfile
from dataclasses import replace

import pytest

from made_up_runs import PAIRS, unkmt
from toy import PARITY, random_model
from unkmt import Translator
from unkmt.cli import main
from unkmt.cli.network import main as network_main
from unkmt.errors import UserError
from unkmt.model.files import Setting
from unkmt.system.files import sha256
from unkmt.text import subwords, tanaka
from unkmt.text.lines import read_lines, write_lines
from unkmt.text.segmenters import BPE, Characters, Words
from unkmt.text.typed import plain_characters
from unkmt.text.unseen import jmdict
from unkmt.text.unseen.cases import DEFAULT_CASES, Case, read_cases
from unkmt.text.unseen.english import English
from unkmt.text.unseen.glossary import Glossary
from unkmt.text.unseen.japanese import Japanese
from unkmt.text.unseen.lexicon import Entry, Header, Lexicon, Row, write_lexicon
from unkmt.text.unseen.marking import mark_pair
from unkmt.text.unseen.slots import RESERVED_TOKENS
from unkmt.text.unseen.terms import Finder, without_overlaps
from unkmt.text.vocabulary import Vocabulary

# Invented entries in JMdict's format.
DICTIONARY = """<JMdict>
<entry><r_ele><reb>ヤックー</reb></r_ele>
<sense><pos>&n;</pos><gloss>ox</gloss></sense><sense><pos>&n;</pos><gloss>yak</gloss></sense></entry>
<entry><k_ele><keb>犛牛</keb></k_ele><r_ele><reb>ヤク</reb></r_ele>
<sense><pos>&n;</pos><misc>&uk;</misc><gloss>yak (a beast)</gloss></sense>
<sense><gloss xml:lang="ger">Grunzochse</gloss></sense></entry>
<entry><k_ele><keb>漕ぐ</keb></k_ele><r_ele><reb>こぐ</reb></r_ele>
<sense><pos>&v5g;</pos><gloss>to paddle</gloss></sense></entry>
<entry><k_ele><keb>海図</keb></k_ele><r_ele><reb>かいず</reb></r_ele>
<sense><pos>&n;</pos><gloss>sea chart</gloss><gloss>map</gloss></sense></entry>
<entry><k_ele><keb>パン屋</keb></k_ele><r_ele><reb>パンや</reb></r_ele>
<sense><pos>&n;</pos><gloss>baker</gloss></sense></entry>
</JMdict>"""
NAMES = {"Anna": "アンナ", "Boris": "ボリス", "Carla": "カルラ", "Denis": "デニス"}
CORPUS = [
    *PAIRS,
    *((f"The doctor read {n} books.", f"医者は本を{n}冊読んだ。") for n in range(13, 53)),
    *((f"The student met {en}.", f"学生は{ja}に会った。") for en, ja in [*NAMES.items()] * 9),
]


def run(*arguments):
    main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A lexicon, made with the invented dictionary, and a small model with slots."""
    folder = tmp_path_factory.mktemp("unseen")
    en, ja, lexicon = folder / "en", folder / "ja", folder / "lexicon"
    for path, lines in zip((en, ja), zip(*CORPUS, strict=True), strict=True):
        write_lines(path, lines)
    (folder / "xml").write_bytes(gzip.compress(DICTIONARY.encode()))
    with tarfile.open(folder / "archive", "w:gz") as archive:
        archive.add(folder / "xml", jmdict.MEMBER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setattr(tanaka, "_download", lambda to, *_: shutil.copy(folder / "archive", to))
        patch.setattr(tanaka, "ARCHIVE_SHA256", sha256(folder / "archive"))
        run("lexicon", en, ja, "-o", lexicon)
    sides = "--source", "words", "--target", "words", "--lexicon", lexicon
    run("mark", *sides, en, ja, "-o", folder / "enc", folder / "dec")
    flags = ["-D", 24, "-H", 24, "-N", 1, "-B", 8, "-E", 14, "--optimizer", "Adam", "--lrate", 0.02]
    flags += ["--lrate-zero-at", 14, "--dropout-rate", 0, "-O", folder / "model/model"]
    for side in "enc", "dec":
        tokens = sorted(set((folder / side).read_text(encoding="utf-8").split()))
        write_lines(folder / f"{side}.vocab", (f"{token}\t1" for token in tokens))
        flags += [f"--{side}-vocab-file", folder / f"{side}.vocab"]
        flags += [f"--{side}-data-file", folder / side]
    network_main(list(map(str, flags)))
    run("pack", folder / "model/model.epoch14", *sides)
    return folder


@pytest.fixture(autouse=True)
def no_download(monkeypatch, tmp_path):
    def refuse(*_):
        raise UserError("cannot fetch it")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(tanaka, "_download", refuse)


@pytest.fixture
def lexicon(folder):
    return Lexicon.load(folder / "lexicon")


def best(lexicon, word):
    return lexicon.row(word).entries[0].text


def test_the_corpus_outranks_the_dictionary_which_has_the_rest(lexicon):
    assert [entry.text for entry in lexicon.row("map").entries] == ["地図", "海図"]
    assert [entry.text for entry in lexicon.row("yak").entries] == ["ヤク", "ヤックー"]
    assert (best(lexicon, "Anna"), lexicon.row("Anna").seen) == ("アンナ", 9)
    assert lexicon.row("Grunzochse") == Row()
    assert "CC BY-SA" in lexicon.header.credit


def test_the_cached_dictionary_is_used_only_with_its_hash(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    with pytest.raises(UserError, match="cannot fetch"):
        jmdict.senses()
    cached = (folder / "unkmt" / jmdict.CACHE_NAME).read_bytes()
    monkeypatch.setattr(jmdict, "CONTENT_SHA256", hashlib.sha256(cached[:-1]).hexdigest())
    assert len(jmdict.senses()) == 6


def test_without_the_dictionary_the_corpus_teaches(folder, tmp_path, capsys):
    for sides, cause, word, translation in [
        (("en", "ja"), "cannot fetch", "map", "地図"),
        (("ja", "en"), "English to Japanese", "地図", "map"),
    ]:
        run("lexicon", *(folder / side for side in sides), "-o", tmp_path / "out")
        assert cause in capsys.readouterr().err
        lexicon = Lexicon.load(tmp_path / "out")
        assert (best(lexicon, word), lexicon.header.credit) == (translation, "")


def test_a_child_adds_to_its_parent(folder, tmp_path):
    write_lines(tmp_path / "en", ["Anna saw a yak."] * 3)
    write_lines(tmp_path / "ja", ["アンナはヤックーを見た。"] * 3)
    files = tmp_path / "en", tmp_path / "ja", "-o", tmp_path / "out"
    run("lexicon", *files, "--parent", folder / "lexicon")
    child = Lexicon.load(tmp_path / "out")
    assert (best(child, "yak"), best(child, "map")) == ("ヤックー", "地図")
    assert child.row("Anna").seen == 12 and "JMdict" in child.header.credit


@pytest.mark.parametrize("block", [1, 7, 40, 2048])
def test_bisection_finds_every_row_and_no_other(tmp_path, monkeypatch, block):
    monkeypatch.setattr("unkmt.text.unseen.lexicon.BLOCK", block)
    words = ["a", "a b", "ab", "B", "é", "猫", "z"]
    rows = {word: Row(n, (Entry(f"x {n}", "n", 0.5, "corpus"),)) for n, word in enumerate(words)}
    write_lexicon(tmp_path / "l", Header(), rows)
    lexicon = Lexicon.load(tmp_path / "l")
    assert {word: lexicon.row(word) for word in words} == dict(lexicon.rows()) == rows
    assert {lexicon.row(word) for word in ("", "A", "a ", "abc", "zz", "鼠")} == {Row()}
    with pytest.raises(UserError, match="l, line 2: damaged"):
        Lexicon(lexicon.data.replace(b"B\t3", b"B\tx"), "l").row("B")
    with pytest.raises(UserError, match="l, line 1: not a lexicon"):
        Lexicon("cat\t猫\n".encode(), "l")


@pytest.mark.parametrize(
    ("text", "fills"),
    [
        ("4,321 books, 73.5% and -5 at 2:30.", ["4,321", "73.5%", "-5", "2:30"]),
        ("$3 million, £1.5bn and 12 thousand", ["300万ドル", "15億ポンド", "1万2000"]),
        ("5km on the 21st, a 25-year-old in the mid-1990s", ["5", "21", "25", "1990年代"]),
        ("On March 23, 1987, Oct. 5th and 3 of May", ["1987年3月23日", "10月5日", "5月3日"]),
        ("35°C, -4 °F and 90°", ["35℃", "-4°F", "90度"]),
        ("12 Sept 2020 or August, 1984", ["2020年9月12日", "1984年8月"]),
        ("In May 3 died, March 3-5 more, last June. 7 by July 40", ["3", "3-5", "7", "40"]),
        ("See https://example.com/a?b=1. Or a.b@example.org.", None),
        ("PX-450, k9Tz41, v2.1.3, 3M, my_file.txt and /var/log.", None),
    ],
)
def test_numbers_and_literal_strings_are_whole(lexicon, text, fills):
    words = (word.rstrip(".,") for word in text.split())
    fills = fills or [word for word in words if not word.isalpha()]
    assert [term.entries[0].text for term in Finder(lexicon).fixed(text)] == fills


def test_a_glossarys_month_is_not_lost_in_a_date(folder):
    translator = Translator.load(folder / "model")
    (output,) = translator.translate(["The doctor read 23 March."], glossary={"March": "弥生"})
    assert (output.count("弥生"), output.count("23")) == (1, 1)


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("Two hundred and forty-seven, a million, the twenty-first", "247 1000000 21"),
        ("At six thirty, by ten forty-five, in nineteen eighty-four", "6:30 10:45 1984"),
        ("It is two ten-yen coins, and three twenty dollar bills", "2 10 3 20"),
    ],
)
def test_spelt_numbers(text, digits):
    assert [number.digits for number in English().spelt_numbers(text)] == digits.split()


def test_words_are_found_inflected_in_phrases_and_by_case(lexicon):
    text = "Yaks met Mr. Baker, the baker, Ada O'Neil and Anna's sea charts."
    terms = {t.text: t.entries[0].text for t in Finder(lexicon).chosen(text, text)[0]}
    assert terms.items() >= {
        *{"Yaks": "ヤク", "Baker": "Baker", "baker": "パン屋", "sea charts": "海図"}.items(),
        *{"Ada O'Neil": "Ada O'Neil", "Anna": "アンナ"}.items(),
    }
    assert "met" not in terms


@pytest.mark.parametrize(
    ("text", "word_class", "written", "real"),
    [
        ("漕ぐ", "v5g", "した。", "漕いだ。"),
        ("行く", "v5k-s", "している", "行っている"),
        ("買う", "v5u", "しない", "買わない"),
        ("食べる", "v1", "された", "食べられた"),
        ("読む", "v5m", "しました", "読みました"),
        ("読む", "v5m", "したい", "読みたい"),
        ("高い", "adj-i", "だった。", "高かった。"),
        ("高い", "adj-i", "だ。", "高い。"),
        ("高い", "adj-i", "な山", "高い山"),
    ],
)
def test_conjugation_goes_both_ways(text, word_class, written, real):
    japanese, entry = Japanese(), Entry(text, word_class)
    assert "".join(japanese.fill([entry], written)[1:]) == real
    (found,) = japanese.find(entry, real, japanese.edges(real))
    assert found.ending + real[found.end :] == written


def test_the_part_of_speech_follows_the_models_grammar():
    entries = [Entry("櫂", "n", 0.5), Entry("漕ぐ", "v5g", 0.1)]
    assert [Japanese().fill(entries, after)[1] for after in ("を", "して")] == ["櫂", "漕いで"]


@pytest.mark.parametrize("segmenter", [Words(), Characters(), BPE([]), BPE([], over_words=True)])
def test_marking_puts_the_same_slots_on_both_sides(lexicon, segmenter):
    pair = "Anna paddled 25 yaks and 7 oxen.", "アンナはヤクを二十五頭漕いだ。"
    source, target = mark_pair(Finder(lexicon), [segmenter] * 2, *pair)
    name, verb, _, number, noun, _ = (token for token in source if token in RESERVED_TOKENS)
    marked = f"{name}{verb}<verb-ed>{number}{noun}<noun-s>and7oxen."
    assert (subwords.join(source), verb != noun) == (marked, True)
    assert subwords.join(target) == f"{name}は{noun}を{number}頭{verb}した。"
    assert {name, verb, number, noun} <= set(target)
    assert mark_pair(Finder(lexicon), [segmenter] * 2, *pair) == (source, target)


def test_a_trained_model_places_what_it_never_saw_wherever_it_is_moved(folder, tmp_path):
    translator = Translator.load(shutil.copytree(folder / "model", tmp_path / "moved"))
    english = ["The doctor read 8,642 books.", "The student met Kowalski."]
    expected = ["医者は本を8,642冊読んだ。", "学生はKowalskiに会った。"]
    assert translator.translate(english) == expected
    assert pickle.loads(pickle.dumps(translator)).translate(english) == expected
    found = [ranked[0].log_probability for ranked in translator.n_best(english, 1)]
    assert translator.score(english, expected) == pytest.approx(found, abs=1e-3)
    ((text, (word,)),) = translator.explain(english[1:], glossary={"Kowalski": "コワルスキー"})
    assert text == "学生はコワルスキーに会った。"
    assert word == ("Kowalski", "glossary", "コワルスキー", "glossary", True)
    for given in "伊東", "伊東さん":
        honoured = translator.translate(["The student met Ito-san."], glossary={"Ito": given})
        assert honoured == ["学生は伊東さんに会った。"]
    with (tmp_path / "moved/lexicon.tsv").open("a") as file:
        file.write("zebra\t0\n")
    with pytest.raises(UserError, match="has changed"):
        Translator.load(tmp_path / "moved")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("slots", [["<num1>", "<num2>", "<name1>"], ["<word3>"], []], ids=str)
def test_any_model_writes_each_term_exactly_once(lexicon, seed, slots):
    model = random_model(seed, scale=1.5)
    source = Vocabulary([*slots, "Tom", "and", *"abcdef"][:8])
    target = Vocabulary([*slots, "トム", *"あいうえおかきく"][:8])
    setting = Setting(model.config, source, target)
    translator = Translator(model, setting, Words(), Words(), lexicon=lexicon)
    numbers = [str(n) for n in range(101, 112)]
    line = f"Wi-Fi and {' and '.join(numbers)} and Wi-Fi. Mail a@example.com and yaks."
    for ranked in translator.n_best([line], 3, {"Wi-Fi": "無線"}, max_length=4 + 10 * seed):
        for text, _ in ranked:
            for term in *numbers, "a@example.com", "ヤク":
                assert Case("", "", [term]).is_met_by(text), text
            assert text.count("無線") == 2 and "<" not in text
            assert slots or "トム" not in text  # the stand-in


def test_search_writes_no_slot_that_the_source_lacks_and_no_digits_of_its_own(lexicon):
    model = random_model(1)
    vocabulary = Vocabulary(["<num1>", "<num2>", "７", "万", "the", *"あいう"])
    model.decoder.output_bias.array[3:7] += [9, 9, 9, 8]
    translator = Translator(model, Setting(model.config, vocabulary, vocabulary), Words(), Words())
    output = replace(translator, lexicon=lexicon).attention("the 5", max_length=6)["output"]
    assert output.count("<num1>") == 1 and not {"<num2>", "７"} & set(output)
    assert "<num1>万" not in "".join(output) and "万<num1>" not in "".join(output)


@pytest.mark.parametrize(
    ("text", "threes"), [("May 50", 0), ("March 50", 1), ("three third 50", 2)]
)
def test_beside_a_slot_the_model_writes_the_digits_that_the_source_says(tmp_path, text, threes):
    write_lexicon(tmp_path / "l", Header("en", "ja"), dict.fromkeys(text.split(), Row(20)))
    lexicon = Lexicon.load(tmp_path / "l")
    model = random_model(1)
    source = Vocabulary(["<num1>", "March", "May", "three", "third", *"abc"])
    target = Vocabulary(["<num1>", "３", "７", "月", *"あいうえ"])
    model.decoder.output_bias.array[3:7] += [9, 30, 30, 12]
    setting = Setting(model.config, source, target)
    translator = Translator(model, setting, Words(), Words(), lexicon=lexicon)
    (output,) = translator.translate([text], max_length=7, min_length=6)
    assert (output.count("３"), output.count("50"), output.count("７")) == (threes, 1, 0)
    assert "３50" not in output and "50３" not in output


def test_glossary_terms_match_whole_words(capsys):
    terms = {"cat": "猫", "New York": "紐育", "New": "新", "C++": "シー", "US": "米", "can": "缶"}
    glossary = Glossary(terms | {"ｃａｔ": "ネコ", "--": "線"})
    assert capsys.readouterr().err.count("can never act") == 2
    text = plain_characters("Cats can't scatter us in New\xa0York's C++ catalog, US cat.")
    found = without_overlaps(glossary.terms(text))
    assert [term.text for term in found] == ["Cats", "New York", "C++", "US", "cat"]


def test_a_glossary_works_on_a_model_without_slots(tmp_path, capsys):
    for name in "model.setting", "model.epoch20":
        shutil.copy(PARITY / "thesis" / name, tmp_path)
    run("pack", tmp_path / "model.epoch20", "--source", "words", "--target", "words")
    (tmp_path / "g.csv").write_text("English,Japanese\r\n\r\ncat,ニャンコ\r\n", "utf-8-sig")
    write_lines(tmp_path / "in", ["the cat saw the cat.", "cat", "the dog saw the dog."])
    plain = unkmt(capsys, "translate", tmp_path, tmp_path / "in")[1].splitlines()
    flags = tmp_path, tmp_path / "in", "--glossary", tmp_path / "g.csv"
    twice, alone, other = unkmt(capsys, "translate", *flags)[1].splitlines()
    assert (twice.count("ニャンコ"), alone, other) == (2, "ニャンコ", plain[2])


def test_explanations_and_records(folder, tmp_path, capsys):
    write_lines(tmp_path / "in", ["The doctor read 77 books.", "", "The student met Zed."])
    run("translate", folder, tmp_path / "in", "--explain", "--attention-file", tmp_path / "a")
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 3
    assert printed.err.splitlines()[:2] == [
        "line 1: 77 (number) -> 77 (copied)",
        "line 3: Zed (unknown) -> Zed (copied)",
    ]
    first, empty, _ = map(json.loads, read_lines(tmp_path / "a"))
    assert empty == {"source": [], "output": [], "attention": {}, "words": []}
    assert len(first["attention"]["words"]) == len(first["output"])
    assert [word["source"] for word in first["words"]] == ["77"]


def test_the_unseen_command_counts_by_kind(folder, tmp_path, capsys):
    rows = ["n\tThe doctor read 1,250 books.\t1250", "n\tThe doctor read 99 books.\t9"]
    write_lines(tmp_path / "cases", [*rows, "name\tThe student met Zed.\tゼッド|Zed"])
    printed = unkmt(capsys, "unseen", folder, tmp_path / "cases", "-o", tmp_path / "json")[1]
    assert printed == "n 1/2\nname 1/1\n"
    assert json.loads((tmp_path / "json").read_bytes()) == {"n": [1, 2], "name": [1, 1]}
    write_lines(tmp_path / "cases", [rows[0], "n\tno answer"])
    assert "cases, line 2: expected" in unkmt(capsys, "unseen", folder, tmp_path / "cases")[0]
    assert len({case.sentence for case in read_cases(DEFAULT_CASES)}) == 120


def test_packing_refusals(folder, tmp_path, capsys):
    model = shutil.copytree(folder / "model", tmp_path / "model")
    pack = "pack", model / "model.epoch14", "--source", "words", "--target", "words"
    assert "give the --lexicon" in unkmt(capsys, *pack)[0]
    write_lines(model / "lexicon.tsv", ["my\town"])
    assert "not a lexicon; move it" in unkmt(capsys, *pack, "--lexicon", folder / "lexicon")[0]
    assert list(read_lines(model / "lexicon.tsv")) == ["my\town"]
