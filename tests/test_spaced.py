"""Languages with spaces: segmenting, joining again, and the standard score."""

import json
import pickle
from collections import Counter
from itertools import chain

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

from made_up_runs import unkmt
from unkmt.errors import UserError
from unkmt.metrics.scores import score
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.text.lines import split_tokens, write_lines
from unkmt.text.segmenters import BPE, named_segmenter, save_segmenter
from unkmt.text.subword_learning import learn_bpe, learn_unigram

REFERENCES = [
    '"Hi," he said, and the cats don\'t weigh 3.5 kg (a) or 1,000 g.',
    "Sie sagte: „Ja“, und ging um 10:30 zur U-Bahn & heim.",
]
OUTPUTS = [line.replace("weigh", "eat").replace("ging", "lief") for line in REFERENCES]
PIECES = [
    *"a3 .,'’(\"@￭\\\t\xa0\u0301\u2581\ue000猫😀",
    "@@",
    "'s",
    r"\uffed",
    "<0x41>",
    "</w>",
    "<s>",
]
SEGMENTERS = [
    named_segmenter("spaced-words"),
    named_segmenter("spaced-chars"),
    *(
        learn(REFERENCES * 2 + PIECES, merges=40, threshold=1, over_words=over, spaced=True)
        for learn in (learn_bpe, learn_unigram)
        for over in (False, True)
    ),
]


def test_the_joiner_goes_on_the_punctuation():
    tokens = SEGMENTERS[0].segment("\"Hi,\" the cats' (cats) don't: 3.5, „Ja“-cats.")
    expected = "\"￭ Hi ￭, ￭\" the cats ￭' (￭ cats ￭) don ￭'t ￭: 3.5 ￭, „￭ Ja ￭“ ￭-￭ cats ￭."
    assert " ".join(tokens) == expected
    assert SEGMENTERS[1].segment("a cat.") == ["a", "c@@", "a@@", "t@@", "."]
    assert SEGMENTERS[0].segment_output("a ($UNK$).") == ["a", "(￭", "\ue000", "￭)", "￭."]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_line_comes_back(line):
    for segmenter in [*SEGMENTERS, named_segmenter("tokens")]:
        tokens = split_tokens(" ".join(segmenter.segment(line)))
        assert segmenter.text(tokens) == " ".join(split_tokens(line))


@pytest.mark.parametrize("segmenter", SEGMENTERS)
def test_decoder_output_gets_sacrebleus_figures(segmenter):
    segmenter = pickle.loads(pickle.dumps(segmenter))  # by way of its JSON
    outputs = list(map(segmenter.segment, OUTPUTS))
    assert list(map(segmenter.text, outputs)) == OUTPUTS
    scores = score(outputs, list(map(split_tokens, REFERENCES)))
    assert 0 < scores["sacrebleu"] < 1
    assert scores["sacrebleu"] == pytest.approx(
        sacrebleu.corpus_bleu(OUTPUTS, [REFERENCES]).score / 100
    )
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(OUTPUTS, [REFERENCES]).score / 100)


def test_training_words_are_counted_as_references_are_cut():
    lines, tokeniser = [*REFERENCES, "1. ,5 a.. .b 3- 4 &amp;"], Tokeniser("13a")
    words = tokeniser.words(list(map(split_tokens, lines)))
    assert tokeniser.count_words(lines) == Counter(chain(*words))


def test_japanese_segmenters_are_stored_and_joined_as_ever(tmp_path):
    save_segmenter(BPE([("a", "b")], ["ab"]), tmp_path / "bpe.json")
    assert json.dumps(named_segmenter(tmp_path / "bpe.json").as_json()) == (
        '{"format": "unkmt segmenter", "version": 1, "kind": "bpe", '
        '"over_words": false, "merges": ["a b"], "vocabulary": ["ab"]}'
    )
    assert named_segmenter("words").text(["New", "York", "へ", "行く"]) == "New Yorkへ行く"
    assert named_segmenter("chars").text([*"NewYorkへ"], "To New York.") == "New Yorkへ"
    with pytest.raises(UserError, match=r"wrods is neither .* spaced-words"):
        named_segmenter("wrods")


@pytest.mark.parametrize("kind", ["words", "chars", "bpe --over-words", "unigram"])
def test_the_command_segments_and_joins(kind, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("text", REFERENCES)
    name, *more = kind.split()
    learning = ["--model", "model", "--learn", "text"] if name in ("bpe", "unigram") else []
    unkmt(capsys, "segment", name, "text", "--spaced", "-o", "tokens", *more, *learning)
    assert len((tmp_path / "tokens").read_text().split()) > len(" ".join(REFERENCES).split())
    for how in ["--spaced"], learning[:2] or ["--spaced"]:
        assert (
            unkmt(capsys, "segment", name, "tokens", "--join", *how)[1].splitlines() == REFERENCES
        )


def test_rare_words_are_told_by_the_training_text_in_the_references_language(tmp_path, capsys):
    write_lines(tmp_path / "train.de", ["Der Hund sah den Mann."] * 10)
    write_lines(tmp_path / "train.ja", ["犬。"])
    write_lines(tmp_path / "test.de", ["Der Igel sah den Dachs, den Fuchs."])
    write_lines(tmp_path / "out", ["Der Igel sah den $UNK$ den Luchs ￭."])
    scores = json.loads(unkmt(capsys, "score", tmp_path / "out", tmp_path / "test.de", "--json")[1])
    figures = [scores[f"rare_{name}"] for name in ("words", "recall", "precision", "f")]
    assert figures == pytest.approx([4, 1 / 4, 1 / 2, 1 / 3])


@pytest.mark.parametrize(
    ("output", "references", "expected"),
    [
        ("a <unk> $UNK$", ["a x"], [0, None, 0]),
        ("x x x", ["a x"], [1, 1 / 3, 1 / 2]),
        ("x y", ["a x", "a y"], [1, 1, 1]),
        ("x", ["a"], [None, 0, None]),
    ],
)
def test_rare_precision(output, references, expected):
    texts = ([text.split()] for text in (output, *references))
    scores = score(*texts, tokeniser=Tokeniser("none"), training_counts={"a": 10})
    assert [scores[f"rare_{name}"] for name in ("recall", "precision", "f")] == expected
