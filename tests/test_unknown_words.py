"""The dictionary, replacing UNK through attention, and the recall of rare words."""

import json
from collections import Counter, defaultdict

import numpy as np
import pytest

from LSTMEncDecAttn import Source
from made_up_runs import PAIRS, PEOPLE, PLACES, THINGS, WORDS, unkmt
from toy import DATA, TRAINED, random_model
from unkmt import read_dictionary
from unkmt.cli.network import main as network_main
from unkmt.decoding.batching import translate
from unkmt.decoding.replacement import Replacer
from unkmt.decoding.search import SearchOptions
from unkmt.errors import UserError
from unkmt.metrics.rare_words import rare_matches
from unkmt.model.files import Setting
from unkmt.text.dictionary import learn_dictionary, write_dictionary
from unkmt.text.lines import write_lines
from unkmt.text.vocabulary import UNK, Vocabulary


def model_one(pairs):
    """Per pair, shares[i][j]: how far word j of the first side explains word i of the second."""
    p = defaultdict(lambda: 1.0)
    for _ in range(5):
        shares = [[[p[g, w] / sum(p[h, w] for h in a) for g in a] for w in b] for a, b in pairs]
        counts, totals = Counter(), Counter()
        for (given, words), rows in zip(pairs, shares, strict=True):
            for word, row in zip(words, rows, strict=True):
                for other, share in zip(given, row, strict=True):
                    counts[other, word] += share
                    totals[other] += share
        p = {key: count / totals[key[0]] for key, count in counts.items()}
    return shares


def test_the_dictionary_equals_ibm_model_1_written_out(monkeypatch):
    monkeypatch.setattr("unkmt.text.dictionary.CHUNK_PAIRS", 7)
    generator = np.random.default_rng(0)
    pairs = [
        [
            generator.choice(list(side), generator.integers(1, 6)).tolist()
            for side in ("abcdef", "uvwxyz")
        ]
        for _ in range(30)
    ]
    strength = defaultdict(Counter)
    both = model_one(pairs), model_one([pair[::-1] for pair in pairs])
    for (source, target), forward, backward in zip(pairs, *both, strict=True):
        for j, i in np.ndindex(len(source), len(target)):
            strength[source[j]][target[i]] += forward[i][j] * backward[j][i]
    expected = {word: links.most_common(1)[0][0] for word, links in strength.items()}
    assert learn_dictionary([*pairs, ([], ["u"]), (["a"] * 101, ["z"])]) == expected


def test_the_command_finds_the_nouns_even_in_subwords(tmp_path, capsys):
    english = (" ".join(WORDS.segment(pair.en)).replace("teacher", "teach@@ er") for pair in PAIRS)
    write_lines(tmp_path / "en", english)
    write_lines(tmp_path / "ja", (" ".join(WORDS.segment(pair.ja)) for pair in PAIRS))
    unkmt(capsys, "dictionary", tmp_path / "en", tmp_path / "ja", "-o", tmp_path / "out")
    assert read_dictionary(tmp_path / "out").items() >= (PEOPLE | PLACES | THINGS).items()
    assert "line for line" in unkmt(capsys, "dictionary", tmp_path / "en", DATA / "batch.ja")[0]


def test_a_dictionary_as_people_save_it(tmp_path):
    path = tmp_path / "d"
    path.write_bytes(
        '\ufeffEnglish\tJapanese\r\ncat \t猫\r\n\r\n"dog"\t"犬"\t\r\ncat\tネコ'.encode()
    )
    assert read_dictionary(path) == {"cat": "猫", "dog": "犬"}
    write_dictionary(path, awkward := {'"': "「", '""': '"a"', "Tower": "東京 タワー"})
    assert read_dictionary(path) == awkward
    for content, cause in [
        ("猫\tcat".encode(), "swap the columns"),
        (b"cat\ta\nNew York\t", "line 2: expected a word, a tab"),
        ("cat\t猫".encode("shift_jis"), "line 1: not utf-8 text; save it as UTF-8$"),
        (b"\n", "empty"),
    ]:
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            read_dictionary(path)


@pytest.mark.parametrize("shape", [{}, {"source_marks": True}, {"encoder": "forward"}], ids=str)
def test_each_unk_becomes_the_word_that_it_attended_to(shape):
    model = random_model(3, scale=1.5, **shape)
    model.decoder.output_bias.array[UNK] += 3
    vocabulary = Vocabulary(["a", "b@@", "c", "d", "e", "f", "g", "h"])
    setting = Setting(model.config, vocabulary, vocabulary)
    sentences = [["a", "b@@", "c", "Tom", "d"], [], ["Ann", "e", "f"]]
    words = [["a", "bc", "bc", "Tom", "d"], [], ["Ann", "e", "f"]]
    lines = [(tokens, Source(vocabulary.encode(tokens))) for tokens in sentences]

    def run(**more):
        return list(translate([model], setting, lines, SearchOptions(3, 6, 4, **more), True, 3))

    plain, dictionary = run(), {"a": "あ", "e": "え", "bc": "ぶ"}
    assert "$UNK$" in plain[0].ranked[0][0]
    for entries, found in ({}, run(copy_unk=True)), (dictionary, run(unk_dictionary=dictionary)):
        for before, after, source in zip(plain, found, words, strict=True):
            rows = before.record["attention"].get("words", [])
            first = before.ranked[0][0].index("$UNK$") if rows else 0
            for row in rows[first : first + 1]:
                shares = {w: sum(np.array(row[: len(source)])[np.equal(source, w)]) for w in source}
                word = max(shares, key=shares.get)
                assert after.record["output"][first] == entries.get(word, word)
            kept = [token for token in before.ranked[0][0] if token != "$UNK$"]
            added = Counter(after.ranked[0][0]) - Counter([*kept, *["$UNK$"] * 6])
            assert added <= Counter(entries.get(word, word) for word in set(source))
            assert [cost for _, cost in after.ranked] == [cost for _, cost in before.ranked]


@pytest.mark.parametrize(
    ("source", "output", "attended", "expected"),
    [
        ("4 , 321 books .", "$UNK$ 冊", [0, 3], "4,321 冊"),
        ("the Wi - Fi .", "$UNK$ $UNK$ だ", [1, 3, 4], "ワイファイ だ"),
        ("in New York City .", "$UNK$ で", [2, 0], "紐育 で"),
        ("yak .", "$UNK$ 。", [1, 1], "yak 。"),
        ("yak .", "$UNK$ と $UNK$", [0, 0, 0], "yak と $UNK$"),
        ("Wi - Fi", "ワイ@@ ファイ $UNK$", [0, 0, 0], "ワイ@@ ファイ"),
    ],
)
def test_a_replacement_is_whole_single_and_no_punctuation(source, output, attended, expected):
    source, output = source.split(), output.split()
    weights = np.eye(len(source))[attended]
    Replacer({"Wi-Fi": "ワイファイ", "New York": "紐育"}, None).replace(source, output, weights)
    assert " ".join(filter(None, output)) == expected


def test_a_dictionary_that_cannot_act_says_so(tmp_path, capfd):
    write_lines(tmp_path / "en", ["the cat saw the dog ."])
    write_lines(tmp_path / "d", ["cat\tニャンコ", "cat\tネコ"])
    flags = "-T", "test", *TRAINED, "--enc-data-file", tmp_path / "en", "--without-unk"
    network_main([*map(str, flags), "--unk-dictionary", str(tmp_path / "d")])
    repeated, idle = capfd.readouterr().err.splitlines()
    assert "can never act" in repeated and repeated.endswith("line 2")
    assert "--glossary" in idle and idle.endswith("1; 'cat'")


def test_the_flags_change_nothing_but_the_unks(network, tmp_path):
    flags = "-T", "test", *TRAINED, "--enc-data-file", DATA / "test.en"
    source = set((DATA / "test.en").read_text().split())
    write_lines(tmp_path / "d", (f"{word}\t訳" for word in source))
    plain = network(*flags)
    assert "$UNK$" in plain
    assert network(*flags, "--unk-dictionary", tmp_path / "d") == plain.replace("$UNK$", "訳")
    for before, after in zip(plain.split(), network(*flags, "--copy-unk").split(), strict=True):
        assert after in source if before == "$UNK$" else after == before


def test_replacing_needs_attention():
    with pytest.raises(UserError, match="attends to words"):
        next(translate([random_model(attention=0)], None, [], SearchOptions(copy_unk=True)))


def test_rare_words_count_once_each_and_in_their_own_sentence():
    counts = {"a": 10, "b": 9}
    hypotheses, references = [["a", "b", "b", "d"], ["c"]], [["a", "b", "c", "c"], ["a"]]
    assert rare_matches(hypotheses, references, counts) == [(1, 3), (0, 0)]


def test_score_gives_rare_recall_beside_unk(tmp_path, capsys):
    write_lines(tmp_path / "hyp", ["猫 が $UNK$ を 見 た"])
    write_lines(tmp_path / "test.ja", ["猫が鯨を見た"])
    files = tmp_path / "hyp", tmp_path / "test.ja"
    assert "rare" not in unkmt(capsys, "score", *files)[1]
    write_lines(tmp_path / "train.ja", ["犬が犬を見た"] * 10)
    assert unkmt(capsys, "score", *files)[1].split()[:4] == ["unk", "1", "rare_recall", "0.5000"]
    (tmp_path / "train.ja").write_bytes("犬".encode("cp932"))  # nobody named it: no error
    assert unkmt(capsys, "score", *files)[1].split()[:3] == ["unk", "1", "bleu"]
    scores = json.loads(unkmt(capsys, "score", *files, "--train", tmp_path / "hyp", "--json")[1])
    assert (scores["rare_words"], scores["rare_recall"]) == (6, 5 / 6)


def test_a_dictionary_may_be_a_spreadsheets_csv(tmp_path):
    (tmp_path / "d.csv").write_text('English,Japanese\r\nTom,トム\r\n"1,000",千\r\n', "utf-8-sig")
    assert read_dictionary(tmp_path / "d.csv") == {"Tom": "トム", "1,000": "千"}
    (tmp_path / "d.csv").write_text("English,Japanese,Remarks\nTom,トム,a name\n", "utf-8")
    assert read_dictionary(tmp_path / "d.csv") == {"Tom": "トム"}
