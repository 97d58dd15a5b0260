import json
import math
import random
from pathlib import Path

import pytest

from made_up_runs import unkmt
from unkmt.metrics.bleu import corpus_bleu, sentence_bleu
from unkmt.metrics.ribes import align, sentence_ribes
from unkmt.metrics.scores import score
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.text.lines import read_sentences

GOLDEN = Path(__file__).parent / "data/text-golden"
CASES = json.loads((GOLDEN / "bleu_cases.json").read_bytes())
SINGLE_REFERENCE = {case["name"]: case for case in CASES if not case["reference_is_directory"]}
REFUSED = {"empty_files", "hyp_fewer_lines", "hyp_more_lines"}
# Where the thesis's script is at fault, and sacrebleu is right.
SCRIPT_FAULTS = {"empty_hyp_line", "empty_line_both", "double_space", "tab", "slash_collision"}
# Both misread these: the values are worked out from the n-gram counts.
SEPARATOR_AS_TOKEN = (10 / 11 * 7 / 9 * 5 / 7 * 3 / 5) ** 0.25
WORKED_OUT = {"bom": 1.0, "u2028_in_hyp": SEPARATOR_AS_TOKEN, "u0085_in_hyp": SEPARATOR_AS_TOKEN}


@pytest.fixture
def score_text(tmp_path, capsys):
    def run(hypothesis, reference, *options, encoding="utf-8"):
        (tmp_path / "hyp").write_bytes(hypothesis.encode(encoding))
        (tmp_path / "ref").write_bytes(reference.encode(encoding))
        return unkmt(capsys, "score", tmp_path / "hyp", tmp_path / "ref", *options)

    return run


@pytest.mark.parametrize("name", sorted(SINGLE_REFERENCE.keys() - REFUSED))
def test_bleu_equals_the_thesis_script_without_its_faults(name, score_text):
    case = SINGLE_REFERENCE[name]
    faulty = name in SCRIPT_FAULTS or case["error"]
    expected = WORKED_OUT.get(name, case["sacrebleu_none_unsmoothed" if faulty else "value"])
    _, out = score_text(case["hyp"], case["refs"][0], "--tokenised", "--json")
    assert json.loads(out)["bleu"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", sorted(REFUSED))
def test_unequal_or_empty_files_are_refused(name, score_text):
    case = SINGLE_REFERENCE[name]
    status, out = score_text(case["hyp"], case["refs"][0])
    assert status.startswith("error: ") and "ref" in status and not out


@pytest.mark.parametrize("case", [case for case in CASES if len(case["refs"]) > 1])
def test_several_references_clip_counts_and_give_the_closest_length(case):
    texts = ([text.split()] for text in (case["hyp"], *case["refs"]))
    assert corpus_bleu(*texts) == pytest.approx(case["sacrebleu_none_unsmoothed"])


def test_unknown_word_is_one_token_for_bleu_and_three_for_the_thesis(score_text):
    one, three = (SINGLE_REFERENCE[name] for name in ("unk_one_token", "unk_three_tokens"))
    scores = json.loads(score_text(one["hyp"], one["refs"][0], "--json")[1])
    assert scores["unk"] == 1
    assert scores["bleu"] == pytest.approx(one["value"])
    assert scores["bleu_thesis"] == pytest.approx(three["value"])


def test_literal_retokenising_equals_the_thesis_pipeline():
    outputs = list(read_sentences(GOLDEN / "output.txt"))
    expected = list(read_sentences(GOLDEN / "output.retokenised.txt"))
    assert Tokeniser().words(outputs, whole_unknown=False, keep_markers=True) == expected


def test_every_spelling_of_unknown_stays_whole():
    words = Tokeniser().words([["<unk>", "$UNK$", "は", "A@@", "$", "UNK", "$。"], ["UNKNOWN"]])
    assert words == [["$UNK$", "$UNK$", "は", "A", "$UNK$", "。"], ["UNKNOWN"]]


@pytest.mark.parametrize(
    "reference", ["New Yorkの　地図を見た。", "New York の 　 地図 を 見 た 。"]
)
@pytest.mark.parametrize(
    "hypothesis",
    [
        "New Yorkの　地図を見た。",
        "N e w Y o r k の 　 地 図 を 見 た 。",
        "New York@@ の　地@@ 図を見た。@@",
    ],
)
def test_segmentation_does_not_change_a_perfect_score(hypothesis, reference, score_text):
    scores = json.loads(score_text(hypothesis, reference, "--json")[1])
    assert [scores[name] for name in ("bleu", "bleu_thesis", "chrf", "ribes")] == [1, 1, 1, 1]


def test_decomposed_kana_match_their_composed_form():
    assert score([["雨か\u3099降った。"]], [["雨が降った。"]])["bleu"] == 1


def test_empty_output_scores_zero():
    scores = score([[], []], [["雨が降った。"], []])
    assert [scores[name] for name in ("unk", "bleu", "chrf", "ribes")] == [0, 0, 0, 0]


def test_chrf_takes_unknown_for_one_wrong_character():
    reference = [["私は庭で猫と遊ぶ。"]]
    with_unknown = score([["私は庭で", "$UNK$", "と遊ぶ。"]], reference)
    assert with_unknown["chrf"] == score([["私は庭で犬と遊ぶ。"]], reference)["chrf"] < 1


def test_encoding_is_asked_for_and_obeyed(score_text):
    text = "昨日は雨が降った。\n"
    assert "line 1" in score_text(text, text, encoding="cp932")[0]
    assert (
        "bleu            1.0000"
        in score_text(text, text, "--encoding", "cp932", encoding="cp932")[1]
    )


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        ("a b c d e", 1),
        ("a b x d y", (3 / 5 * 1 / 4) ** 0.5),
        ("a", math.exp(-4)),
        ("x", 0),
        ("", 0),
    ],
)
def test_sentence_bleu_uses_the_highest_order_with_a_match(hypothesis, expected):
    assert sentence_bleu(hypothesis.split(), list("abcde")) == pytest.approx(expected)


def test_per_sentence_prints_a_line_each(score_text):
    assert score_text("雨だ。\n\n", "雨だ。\n雪だ。\n", "--per-sentence") == (
        None,
        "1.0000\n0.0000\n",
    )


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("Bob hit John yesterday", "John hit Bob yesterday", 0.5),
        (
            "he read the book because he was interested in world history",
            "he was interested in world history because he read the book",
            17 / 55,  # "because he" places the second "he"; the paper goes by "he was", for 21 / 55
        ),
        ("a b x", "a b c d", (2 / 3) ** 0.25 * math.exp(1 - 4 / 3) ** 0.1),
        ("a x", "a b", 0),
        ("a", "a", 1),
        ("", "a", 0),
        ("a", "", 0),
    ],
)
def test_ribes(hypothesis, reference, expected):
    assert sentence_ribes(hypothesis.split(), reference.split()) == pytest.approx(expected)


def test_ribes_alignment_equals_a_search_through_every_context():
    def starts(gram, text):
        return [k for k in range(len(text)) if text.startswith(gram, k)]

    def match(position, hypothesis, reference):
        for width in range(len(hypothesis)):
            for first, last in ((position - width, position), (position, position + width)):
                if first >= 0 and last < len(hypothesis):
                    gram = hypothesis[first : last + 1]
                    if len(starts(gram, hypothesis)) == len(starts(gram, reference)) == 1:
                        return [reference.index(gram) + position - first]
        return []

    chance = random.Random(0)
    for _ in range(3000):
        pair = ["".join(chance.choices("aabc", k=chance.randrange(14))) for _ in range(2)]
        assert align(*pair) == [k for i in range(len(pair[0])) for k in match(i, *pair)]
