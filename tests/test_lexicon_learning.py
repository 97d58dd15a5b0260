"""What a corpus may teach a lexicon, and how a word is found in one."""

import pytest

from unkmt.text.unseen import jmdict
from unkmt.text.unseen.english import English
from unkmt.text.unseen.japanese import Japanese
from unkmt.text.unseen.learning import KEPT, learn_lexicon
from unkmt.text.unseen.lexicon import Entry, Header, Lexicon, Row, write_lexicon
from unkmt.text.unseen.names import spelling_in
from unkmt.text.unseen.terms import Finder


def listed(text, word_class="n", probability=0.3):
    return Entry(text, word_class, probability, "dictionary")


@pytest.fixture
def learn(monkeypatch):
    def learn(pairs, dictionary):
        monkeypatch.setattr(jmdict, "entries", lambda _: dictionary)
        padding = [("This is the end.", "これで終わりだ。")] * 3
        return learn_lexicon(*zip(*pairs, *padding, strict=True), bool(dictionary))[1]

    return learn


@pytest.fixture
def fills(tmp_path):
    def fills(text, dictionary, **seen):
        rows = {word: Row(count) for word, count in seen.items()}
        rows |= {word: Row(seen.get(word, 0), (entry,)) for word, entry in dictionary.items()}
        write_lexicon(tmp_path / "lexicon", Header("en", "ja"), rows)
        terms, _ = Finder(Lexicon.load(tmp_path / "lexicon")).chosen(text, text)
        return {term.text: term.entries[0].text for term in terms}

    return fills


def test_one_sentence_does_not_overrule_the_dictionary(learn):
    pair, dictionary = ("This is the leopard.", "これは斑点だ。"), {"leopard": [listed("豹")]}
    assert [entry.text for entry in learn([pair], dictionary)["leopard"].entries] == ["豹"]
    assert learn([pair] * 2, dictionary)["leopard"].entries[0].text == "斑点"
    assert learn([pair], {})["leopard"].entries[0].text == "斑点"


def test_a_word_is_not_weighed_by_others_that_only_look_like_its_forms(learn):
    dictionary = {"moth": [listed("蛾")], "numb": [listed("無感覚", "adj-na")]}
    dictionary["number"] = [listed("数")]
    rows = learn([("The mother has the number.", "母は数を知っている。")] * 20, dictionary)
    assert [rows[word].entries[0].probability for word in ("moth", "numb")] == [0.3, 0.3]
    rows = learn([("The moths are here.", "蝶がいる。")] * 20, dictionary)
    assert next(e.probability for e in rows["moth"].entries if e.text == "蛾") < 0.05


def test_many_nouns_do_not_crowd_out_the_verb(learn):
    nouns = [listed(f"愚{n}") for n in range(KEPT + 2)]
    entries = learn([], {"fool": [*nouns, listed("騙す", "v5s", 0.01)]})["fool"].entries
    assert [entry.part_of_speech for entry in entries] == ["noun"] * KEPT + ["verb"]


@pytest.mark.parametrize(
    ("name", "translation", "spelling"),
    [
        ("Romeo", "ロミオはジュリエットを愛した。", "ロミオ"),
        ("Juliet", "ロミオはジュリエットを愛した。", "ジュリエット"),
        ("Karl", "カール・マルクスの本だ。", "カール"),
        ("Harvard", "ハーバードに行く。", "ハーバード"),
        ("François", "フランソワとパスタを食べる。", "フランソワ"),
        ("Ono", "ランドルフは小野さんに会った。", "小野"),
        ("Shimizu", "東京の清水です。", "清水"),
        ("Wood", "ウッドさんは先生です。", "ウッド"),
        ("Hudson", "ハドソン川だ。", "ハドソン"),
        ("Porsche", "ベンツを買った。", None),
        ("Hyde", "ハイドパークを歩く。", None),
        ("Ωμέγα", "オメガとＡＢＣです。", None),
    ],
)
def test_a_name_is_spelt_by_its_sound_or_not_at_all(name, translation, spelling):
    assert spelling_in(name, [translation]) == (spelling and (spelling, 1))


@pytest.mark.parametrize("dictionary", [{}, {"end": [listed("終わり")]}])
def test_a_name_does_not_become_its_companion(learn, dictionary):
    rows = learn([("It is Abraham of Kentucky.", "ケンタッキーの人だ。")] * 4, dictionary)
    assert (rows["Abraham"].entries, rows["Kentucky"].entries[0].text) == ((), "ケンタッキー")


def test_a_japanese_name_has_the_familys_first(fills):
    names = {"Ichiro": "一郎", "Takahashi": "高橋", "Ada": "エイダ"}
    found = fills(
        "I met Ichiro Takahashi and Ada Takahashi.", {k: listed(v) for k, v in names.items()}
    )
    assert (found["Ichiro Takahashi"], found["Ada Takahashi"]) == ("高橋一郎", "エイダ・高橋")


@pytest.mark.parametrize(
    ("text", "filling"),
    [
        ("I like the Izu Baker.", "パン屋"),
        ("I like Baker 5.", "パン屋"),
        ("I like Baker.", "Baker"),
        ("I gave Mr. Baker 5.", "Baker"),
        ("I gave the dog Baker.", "Baker"),
    ],
)
def test_a_capital_makes_no_name_of_a_title_or_a_numbered_thing(fills, text, filling):
    assert fills(text, {"baker": listed("パン屋")})["Baker"] == filling


@pytest.mark.parametrize(
    ("text", "word", "filling"),
    [
        ("Owls hoot.", "Owls", "フクロウ"),
        ("I like owls.", "owls", "フクロウ"),
        ("I like millet.", "millet", "キビ"),
        ("I like Millet.", "Millet", "ミレー"),
        ("Millet paints.", "Millet", "ミレー"),
        ("i like millet", "millet", "ミレー"),
        ("I like helsinki.", "helsinki", "ヘルシンキ"),
    ],
)
def test_a_word_is_not_taken_for_the_name_with_its_letters(fills, text, word, filling):
    dictionary = {"owl": listed("フクロウ"), "Owl": listed("ふくろう座", probability=0.03)}
    dictionary |= {"millet": listed("キビ", probability=0.1), "Millet": listed("ミレー")}
    dictionary["Helsinki"] = listed("ヘルシンキ", probability=0.1)
    assert fills(text, dictionary, Owls=2, Millet=1)[word] == filling


@pytest.mark.parametrize(
    ("name", "entry", "after_title", "alone"),
    [
        ("Fox", listed("こぎつね座", probability=0.07), "Fox", "Fox"),
        ("Fox", listed("フォックス", probability=0.07), "フォックス", "フォックス"),
        ("Ruth", listed("ルツ記"), "Ruth", "Ruth"),
        ("Welsh", listed("ウェールズ語", probability=0.1), "Welsh", "ウェールズ語"),
        ("Yamaguchi", listed("山口", probability=0.1), "山口", "山口"),
    ],
)
def test_a_person_is_no_constellation_book_or_language(fills, name, entry, after_title, alone):
    dictionary = {name: entry, "fox": listed("狐")}
    assert fills(f"I like Ms. {name}.", dictionary)[name] == after_title
    assert fills(f"I like {name}.", dictionary)[name] == alone


@pytest.mark.parametrize(
    "name", ["J. K. Rowling", "J.R.R. Tolkien", "Ada F. Byron", "van der Berg", "Ada de Luca"]
)
def test_initials_and_particles_belong_to_their_name(fills, name):
    assert fills(f"Ask {name}.", {"van": listed("貨車"), "J": listed("Ｊ")}, Ask=50, ask=50) == {
        name: name
    }


def test_a_van_is_not_always_a_particle(fills):
    assert fills("Take the van Ada has.", {"van": listed("貨車")})["van"] == "貨車"


def test_a_title_makes_a_name_of_a_word_that_begins_many_sentences(fills):
    dictionary = {"young": listed("若い"), "brown": listed("茶色"), "Brown": listed("ブラウン")}
    found = fills("Young men met Dr. Young and Mr. Brown.", dictionary, Young=50, Brown=50)
    assert (found.get("Young"), found.get("Brown")) == ("Young", None)
    assert "Young" not in fills("Young men met.", dictionary, Young=50)


@pytest.mark.parametrize(
    ("word", "key"),
    [
        ("stomachaches", "stomach ache"),
        ("gallstone", "gallstones"),
        ("workmen", "workman"),
        ("vapours", "vapor"),
        ("corrosive", "corrosiveness"),
        ("inaudible", "inaudibility"),
        ("cacti", "cactus"),
        ("climatic", "climate"),
    ],
)
def test_a_relative_serves_only_a_word_that_is_not_listed(fills, word, key):
    assert fills(word, {key: listed("親", probability=0.9)}) == {word: "親"}
    assert fills(word, {key: listed("親", probability=0.9), word: listed("子")}) == {word: "子"}


@pytest.mark.parametrize("key", ["Ministry of Defense", "ministry of defense"])
def test_a_title_is_found_in_either_case(fills, key):
    dictionary = {key: listed("防衛省"), "ministry": listed("省"), "defense": listed("防御")}
    assert fills("Ask the Ministry of Defense.", dictionary)["Ministry of Defense"] == "防衛省"


def test_an_honorific_goes_with_its_name_and_is_written_once(fills):
    dictionary = {"Sato": listed("佐藤"), "San": listed("サン族"), "rose": listed("薔薇")}
    found = fills("Rose-chan, Sato-san", dictionary)
    assert found == {"Rose-chan": "Roseちゃん", "Sato-san": "佐藤さん"}
    assert Japanese().fill([Entry("佐藤さん", "n-honoured")], "さんは")[1:] == ("佐藤さん", "は")


def test_ordinals_are_numbers():
    found = English().spelt_numbers("The fifteenth, Twentieth, thirty-first, but not the fifth")
    assert [(n.digits, n.context) for n in found] == [("15", "th"), ("20", "th"), ("31", "th")]
