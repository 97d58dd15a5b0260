import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unkmt.cli import main
from unkmt.errors import UserError
from unkmt.text.lines import read_lines, read_sentences, split_tokens, write_lines
from unkmt.text.segmenters import (
    BPE,
    Characters,
    Words,
    load_segmenter,
    save_segmenter,
)
from unkmt.text.subword_learning import learn_bpe

GOLDEN = Path(__file__).parent / "data" / "text-golden"
AWKWARD = json.loads((GOLDEN / "awkward_cases.json").read_bytes())
PIECES = [
    *"a猫だ @\t\0\v\f\x85\u2028\u3000\u3099ｶﾞ😀",
    "👨\u200d👩",
    "\rb",
    "@@",
    "</w>",
    "<s>",
    "$UNK$",
    "<0x41>",
    *"\u2581\u2585",
]
LINES = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=8)


def segment(*arguments):
    main(["segment", *map(str, arguments)])


@pytest.mark.parametrize(
    ("kind", "source", "expected"),
    [
        ("words", "ja.txt", "ja.wakati.txt"),
        ("words", "en.txt", "en.wakati.txt"),
        ("words", "output.nospace.txt", "output.retokenised.txt"),
        ("chars", "ja.txt", "ja.chars.txt"),
    ],
)
def test_words_and_characters_equal_the_original_tools(tmp_path, kind, source, expected):
    segment(kind, GOLDEN / source, "-o", tmp_path / "out")
    assert list(read_sentences(tmp_path / "out")) == list(read_sentences(GOLDEN / expected))


@pytest.mark.parametrize(("name", "flags"), [("bpe_raw", []), ("bpe_wakati", ["--over-words"])])
def test_bpe_equals_subword_nmt(tmp_path, capsys, name, flags):
    model, out = tmp_path / "bpe.json", tmp_path / "out"
    texts = GOLDEN / "ja.txt", GOLDEN / "en.txt"
    segment("bpe", "--learn", *texts, "--merges", 80, "--model", model, *flags)
    assert capsys.readouterr() == ("", "")
    codes = list(read_lines(GOLDEN / f"{name}.codes"))[1:]
    assert json.loads(model.read_bytes())["merges"] == codes
    for source, expected in [("ja.txt", "t3.txt"), ("ja_new.txt", "new.t3.txt")]:
        segment("bpe", "--model", model, GOLDEN / source, "-o", out)
        assert list(read_sentences(out)) == list(read_sentences(GOLDEN / f"{name}.{expected}"))
        segment("bpe", "--join", out)
        assert capsys.readouterr().out == (GOLDEN / source).read_text("utf-8")


@pytest.mark.parametrize("case", AWKWARD, ids=lambda case: case["name"])
def test_awkward_text_equals_mecab_without_its_faults(tmp_path, case):
    mended = {"crlf": "猫 だ\n犬 だ\n", "bom": "猫 だ\n", "nul": "猫 \0 犬\n"}
    expected = mended.get(case["name"], case["mecab_python"]).split("\n")[:-1]
    (tmp_path / "in").write_bytes(case["input"].encode())
    assert list(Words().segment_file(tmp_path / "in")) == list(map(split_tokens, expected))


def test_characters_keep_clusters_whole():
    clusters = ["か\u3099", "ｶﾞ", "👨\u200d👩\u200d👧", "🇯🇵", "\u3000", "e\u0301"]
    assert Characters().segment("".join(clusters) + " \t") == clusters


def test_markers_go_and_literal_at_signs_stay():
    tokens = ["自転@@", "@@", "@@@", "a@@b", "車@@"]
    assert [BPE.join([token]) for token in tokens] == ["自転", "@@", "@", "a@@b", "車"]
    assert BPE([("@", "@</w>"), ("a", "@@</w>")]).segment("a@@") == ["a@@", "@@@", "@"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(lines=LINES, seen=LINES, threshold=st.integers(1, 4), over_words=st.booleans())
def test_segmenting_then_joining_gives_every_line_back(
    tmp_path_factory, lines, seen, threshold, over_words
):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    saved = path.with_suffix(".json")
    save_segmenter(learn_bpe(lines * 2 + seen, seen, 30, threshold, over_words), saved)
    for segmenter in (load_segmenter(saved), Words(), Characters()):
        write_lines(path, (" ".join(segmenter.segment(line)) for line in lines))
        joined = [segmenter.join(tokens) for tokens in read_sentences(path)]
        assert joined == [line.replace(" ", "").replace("\t", "") for line in lines]


def test_a_literal_end_of_word_sign_is_not_lost():
    bpe = BPE([("a</", "w>")], vocabulary=["b"])
    assert bpe.join(bpe.segment("ba")) == "ba"


def test_a_rare_subword_of_very_many_merges_is_split():
    word = "".join(chr(0x4E00 + index) for index in range(1100))
    merges = [(word[:end], word[end]) for end in range(1, len(word))]
    assert len(BPE(merges, vocabulary=["a"]).segment(word + "。")) == len(word) + 1


@pytest.mark.parametrize("kind", [Words, Characters])
def test_every_kind_can_be_saved(tmp_path, kind):
    save_segmenter(kind(), tmp_path / "model")
    assert type(load_segmenter(tmp_path / "model")) is kind


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a segmenter"),
        ({"version": 2}, "format 2"),
        ({"kind": "os.system"}, "damaged"),
        ({"kind": []}, "damaged"),
        ({"merges": ["a"]}, "damaged"),
        ({"merges": [1]}, "damaged"),
        ({"vocabulary": "ab"}, "damaged"),
        ({"over_words": "no"}, "damaged"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    path = tmp_path / "model"
    save_segmenter(BPE([("a", "b")]), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(UserError, match=message):
        load_segmenter(path)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bpe long", "needs --model"),
        ("bpe --learn long", "needs --model"),
        ("bpe long --merges 5", "go with --learn"),
        ("bpe --learn empty --model model", "empty: no text"),
        ("bpe --learn long --model long", "would overwrite"),
        ("words long --model chars", "segments into chars, not words"),
        ("chars long -o out", "long, line 2: 1001 tokens"),
        ("words huge -o out", "huge, line 1: over 20000 characters"),
        ("words missing", "missing: No such file"),
    ],
)
def test_the_command_says_what_is_wrong(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"long": ["a", "a" * 1001], "huge": ["a" * 20001], "empty": [""]}.items():
        write_lines(name, lines)
    save_segmenter(Characters(), "chars")
    with pytest.raises(SystemExit, match=message):
        segment(*command.split())
    assert not Path("out").exists()
