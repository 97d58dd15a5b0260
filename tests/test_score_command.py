"""`unkmt score` on the files that people bring: several references, other scripts, long lines."""

import json
import time
from pathlib import Path

import pytest
import sacrebleu

from made_up_runs import unkmt
from unkmt.text.lines import read_lines, write_lines

DATA = Path(__file__).parent / "data/scores"
FIGURES = "bleu", "bleu_thesis", "chrf", "ribes", "sacrebleu"
HYPOTHESES, FIRST, SECOND = (
    list(read_lines(DATA / f"two-references.{end}")) for end in ("hyp", "ref1", "ref2")
)


@pytest.fixture
def score(tmp_path, capsys):
    """Lists of lines become the files 0, 1 and so on. Gives the scores, or else the error."""

    def run(*arguments):
        words = list(arguments)
        for number, argument in enumerate(arguments):
            if isinstance(argument, list):
                words[number] = tmp_path / str(number)
                write_lines(words[number], argument)
        status, out = unkmt(capsys, "score", *words, "--json")
        return status.replace(f"{tmp_path}/", "file ") if status else json.loads(out)

    return run


def tabbed(*columns):
    return list(map("\t".join, zip(*columns, strict=True)))


def test_ribes_is_the_official_figure(score):
    scores = score(DATA / "ribes.hyp", DATA / "ribes.ref", "--tokenised")
    assert scores["ribes"] == pytest.approx(0.576474, abs=1e-6)


def test_ribes_passes_over_wide_spaces_and_lines_without_a_reference(score):
    assert score(["a 　 b", "c"], ["a b 　", ""], "--tokenised")["ribes"] == 1


@pytest.mark.parametrize(
    "references",
    [
        [FIRST, SECOND],
        [SECOND, FIRST],
        [tabbed(FIRST, SECOND)],
        [tabbed(FIRST, SECOND, ["", ""])],
        [tabbed(SECOND, SECOND), FIRST],
        [[*tabbed(FIRST, SECOND), "", " "]],
        [[f'"{first}"\t"{second}"' for first, second in zip(FIRST, SECOND, strict=True)]],
        [[FIRST[0], ""], SECOND],
        [tabbed([FIRST[0], ""], SECOND)],
    ],
)
def test_each_line_may_match_another_reference(score, references):
    scores = score(HYPOTHESES, *references, "--per-sentence", "--train", ["猫"])
    assert [scores[name] for name in (*FIGURES, "rare_recall")] == [1] * 6
    assert scores["sentence_bleu"] == [1, 1]


def test_a_missing_reference_does_not_excuse_a_short_translation(score):
    hypothesis, reference = ["a b c d", "a"], ["a b c d e f g h i j", "a"]
    alone = score(hypothesis, reference, "--tokenised")
    gapped = score(hypothesis, reference, ["", "a"], "--tokenised")
    assert gapped["bleu"] == alone["bleu"] < 0.5 and "nrefs:var|" in gapped["signature"]


def test_blank_lines_after_the_last_reference_are_no_translations(score):
    assert score([*HYPOTHESES, "", " "], FIRST) == score(HYPOTHESES, FIRST)
    assert "file 0 has 3 lines but file 2 has 1" in score([*HYPOTHESES, ""], FIRST, SECOND[:1])


def test_a_writers_quotes_stay_and_a_spreadsheets_go(score):
    hypotheses = ['"雨が降った。"', '彼は"はい"と言った。']
    references = ['"雨が降った。"\t雪だ。', '"彼は""はい""と言った。"\t雪だ。']
    assert score(hypotheses, references)["bleu"] == 1


def test_tabs_that_only_pad_a_line_part_nothing(score):
    assert score(HYPOTHESES, [f"\t{FIRST[0]}", f"{FIRST[1]}\t\t"]) == score(HYPOTHESES, FIRST)


@pytest.mark.parametrize(
    ("references", "message"),
    [
        (
            [[FIRST[0], "昨日、\t買った。"]],
            "file 1, line 2: 2 tab-separated references, but line 1",
        ),
        ([tabbed(["1", "2"], FIRST)], "file 1, column 1 is not Japanese"),
        ([tabbed(FIRST, ["I walk.", "She bought it."])], "file 1, column 2 is not Japanese"),
        ([FIRST, ["I walk.", "She bought it."]], "file 2 is not Japanese, but file 1 is"),
        ([["I walk.", "She bought it."]], "file 1 is not Japanese, but file 0 is"),
        ([FIRST, SECOND[:1]], "file 0 has 2 lines but file 2 has 1"),
        ([[*FIRST, "", "雨だ。"]], "file 0 has 2 lines but file 1 has 4"),
        ([[f"{line},{line}" for line in FIRST]], "file 1, line 1: references joined by a comma"),
        ([FIRST, ["", "\t"]], "file 2: no reference text"),
        (["-", "-"], "only one of the files can be standard input"),
    ],
)
def test_what_is_no_reference_is_refused(score, references, message):
    assert message in score(HYPOTHESES, *references)


def test_the_standard_figure_keeps_latin_words_apart(score):
    scores = score(DATA / "latin.hyp", DATA / "latin.ref")
    assert [scores["bleu"], scores["sacrebleu"]] == pytest.approx([0.5946, 0.6580], abs=5e-5)


@pytest.mark.parametrize(
    "texts",
    [
        [["はい そうです。　Mr. Smith が来た。"], ["はい、そうです。 Mr. Smith は来た。"]],
        [["雨か\u3099降った$UNK$。", ""], ["雨が降った日。", "雪だ。"]],
        [["私は朝、公園で走る。", "彼女は本を買った。"], FIRST, SECOND],
    ],
)
def test_the_standard_figure_is_sacrebleus_on_plain_text(score, texts):
    expected = sacrebleu.corpus_bleu(texts[0], texts[1:], tokenize="ja-mecab").score / 100
    assert 0 < score(*texts)["sacrebleu"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "hypothesis",
    [
        "私 は New York Times を 毎朝 読み ます 。",
        "私は New York Ti@@ mes を毎@@ 朝読み@@ ます。",
    ],
)
def test_the_standard_figure_joins_decoder_output(score, hypothesis):
    assert score([hypothesis], DATA / "latin.ref")["sacrebleu"] == pytest.approx(0.6580, abs=5e-5)


def test_the_standard_figure_joins_characters(score):
    assert score([" ".join("CDを毎朝聴きます。")], ["CDを毎朝聴きます。"])["sacrebleu"] == 1


@pytest.mark.parametrize(
    ("hypothesis", "reference", "options"),
    [
        ("彼は1998年に生まれた。", "彼は１９９８年に生まれた。", []),
        ("ｶﾞｲﾄﾞはCDを 買った!", "ガイドはＣＤを　買った！", []),
        ("彼 は 1998 年 に", "彼 は １９９８ 年　に", ["--tokenised"]),
    ],
)
def test_nfkc_makes_widths_match_and_is_signed(score, hypothesis, reference, options):
    plain = score([hypothesis], [reference], *options)
    folded = score([hypothesis], [reference], *options, "--nfkc", "--train", [reference] * 10)
    assert plain["bleu"] < 1 and "nfkc" not in plain["signature"]
    assert {folded[name] for name in FIGURES} - {None} == {1}
    assert "|norm:nfkc|" in folded["signature"] and folded["rare_words"] == 0


def test_a_bare_number_is_not_taken_for_english(score):
    scores = score(["1998"], ["１９９８"], "--nfkc")
    assert scores["chrf"] == 1 and "tok:mecab" in scores["signature"]


def test_the_signature_holds_the_references_and_the_resampling(score):
    fields = score(HYPOTHESES, FIRST, SECOND)["signature"].split("|")
    assert {"nrefs:2", "norm:nfc", "ribes:1.03", "bs:1000", "seed:12345"} <= set(fields)


@pytest.mark.parametrize("food", ["rice", "寿司", "рис"])
def test_english_is_scored_by_its_words(score, food):
    hypothesis = [f"The cat ate some {food} on a mat, and sle@@ pt."]
    reference = [f"The cat ate some {food} on the mat, and slept."]
    scores = score(hypothesis, reference)
    expected = (11 / 12 * 9 / 11 * 7 / 10 * 5 / 9) ** 0.25
    assert [scores["bleu"], scores["sacrebleu"]] == pytest.approx([expected] * 2)
    assert "|tok:13a|" in scores["signature"]


@pytest.mark.parametrize("place", range(4))
def test_a_line_past_the_limit_is_refused_in_any_file(score, place):
    files = [["雨だ。", "ア" * 200_000 if number == place else "雪だ。"] for number in range(4)]
    error = score(*files[:3], "--train", files[3])
    assert f"file {(0, 1, 2, 4)[place]}, line 2: over 20000 characters" in error


def test_the_limits_hold_for_each_reference_and_after_nfkc(score):
    line = ["猫 " * 1000]
    assert score(line, tabbed(line, line))["bleu"] == 1
    assert "line 1: 1001 tokens" in score(line, tabbed(line, ["猫 " * 1001]))
    assert "line 1: over 20000" in score(["\N{SQUARE KIROMEETORU}" * 5000], line, "--nfkc")


@pytest.mark.parametrize("line", ["の " * 1000, "の は " * 500])
def test_repeated_tokens_are_scored_quickly(score, line):
    start = time.process_time()
    scores = score([line], [line], "--tokenised")
    assert time.process_time() - start < 1
    # Only from the first and last period can a context reach an end that makes it unique.
    assert scores["ribes"] == pytest.approx((2 * len(set(line.split())) / 1000) ** 0.25)
