"""A student's own network, languages and data, through the recipes."""

import csv
import re
import shlex
import shutil
import subprocess

import pytest
import sacrebleu

from forked import unkmt_in
from made_up_runs import unkmt
from toy import ROOT, SCRIPT
from toy_recipes import ENVIRONMENT, SMALL, TINY, recipe, result_of
from unkmt import Translator
from unkmt.errors import UserError
from unkmt.text.lines import read_lines, write_lines


def test_the_page_runs_from_a_changed_network_to_a_table(folder, capsys):
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    shutil.copy(SCRIPT, folder)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "python":
            mine, anchor = folder / "coverage.py", "\n# Decoder\n"
            mine.write_text(mine.read_text().replace(anchor, code + anchor))
            continue
        for line in code.splitlines():
            if line.startswith("unkmt sweep"):  # on the toy corpus, with a toy's size
                options, _, flags = line.partition(" -- ")
                line = f"{options} --corpus 'my pairs.tsv' {shlex.join(TINY)} {flags}"
                status, output = unkmt_in(folder, "sweep", "--jobs", "1", *shlex.split(line)[2:])
                assert status == 0, output
                continue
            done = subprocess.run(
                line, shell=True, cwd=folder, env=ENVIRONMENT, capture_output=True
            )
            assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 1
    rows = re.findall(r"^(words\S*) *& *(\d)", (folder / "table.tex").read_text(), re.M)
    assert rows == [("words-t3", "3"), ("words-t3-coverage", "3")]

    run = folder / "runs/sweep/quick/words-t3-coverage-s1"
    assert result_of(run)["network"]["file"] == "coverage.py"
    with pytest.raises(UserError, match=r"model\.network\.py"):
        Translator.load(run)
    assert Translator.load(run, network=run / "model/model.network.py").translate(["The cat."])

    kept = "--network", run / "model/model.network.py", "--", "--attention-mode", "4"
    assert "words-t3-coverage-s1" in unkmt_in(folder, "sweep", "--dry-run", *kept)[1]

    # The same name and flags under other code are no further seed.
    mine.write_text(mine.read_text().replace("Parameter(1.0", "Parameter(2.0"))
    options = "--corpus", folder / "my pairs.tsv", "--network", mine, "--out", folder / "runs/new"
    grid = "--segmenter", "words", "--seed", "4", *TINY, "--attention-mode", "4"
    assert unkmt_in(folder, "sweep", *options, *grid)[0] == 0
    table = unkmt(capsys, "compare", folder / "runs", "--table", "scores", "--format", "csv")[1]
    assert sorted(row[1] for row in csv.reader(table.splitlines()[1:])) == ["1", "3", "3"]


@pytest.mark.parametrize("name", ["pattern2", "best"])
def test_japanese_to_english_is_spaced_and_scored_as_english(name, folder):
    recipe(folder, name, "--languages", "ja", "en", *SMALL, "-E", "14", "--lrate-decay-at", "11")
    result = result_of(folder / "out")
    outputs, references = (
        list(read_lines(folder / "out" / n)) for n in ("test.out", "corpus/test.en")
    )
    assert (result["name"], result["languages"]) == (f"{name}-ja-en", ["ja", "en"])
    assert result["sacrebleu"] == pytest.approx(
        sacrebleu.corpus_bleu(outputs, [references]).score / 100
    )
    (folder / "out/result.json").unlink()
    assert unkmt_in(folder, "result", "out")[0] == 0
    assert result_of(folder / "out")["sacrebleu"] == result["sacrebleu"]
    (two,) = Translator.load(folder / "out").translate(["猫は犬を見た。鳥は猫を呼んだ"])
    assert re.fullmatch(r"The \w+ \w+ the \w+\. The \w+ \w+ the \w+\.", two)


def test_fine_tuning_keeps_the_parents_subwords_and_grows_its_vocabulary(folder):
    recipe(folder, "pattern3", "--merges", "20", "--out", "parent", *SMALL)
    pairs = (folder / "my pairs.tsv").read_text(encoding="utf-8")
    pairs = [
        row.split("\t") for row in pairs.replace("cat", "tiger").replace("猫", "虎").splitlines()
    ]
    for part, rows in ("train", pairs[1::2]), ("dev", pairs[2::20]), ("test", pairs[:24:2]):
        for language, lines in zip(("en", "ja"), zip(*rows, strict=True), strict=True):
            write_lines(folder / f"new/{part}.{language}", lines)
    command = ["run", "pattern1", "--scale", "quick", "--splits", "new"]
    flags = "-B", "8", "--lrate", "0.01"
    by_flags = "-M", "../parent/model/model.epoch8", "-S", "../parent/model/model.setting"
    for options in ["--from", "parent", "--", *flags], ["--out", "out", "--", *flags, *by_flags]:
        assert unkmt_in(folder, *command, *options)[0] == 0

    for other in "--unseen corpus", "--target chars", "-- -H 7":
        assert "leave out" in unkmt_in(folder, *command, "--from", "parent", *other.split())[1]

    tuned = folder / "runs/quick/pattern1-tuned"
    parent, child = Translator.load(folder / "parent"), Translator.load(tuned)
    assert child.target.as_json() == parent.target.as_json()
    assert child.setting.source.tokens == [*parent.setting.source.tokens, "tiger"]
    assert "虎" in child.translate(["The tiger saw the dog."])[0]
    assert result_of(tuned)["parent"] == result_of(folder / "out")["parent"]
    assert result_of(tuned)["parent"]["run"] == "parent"
    assert list(read_lines(tuned / "corpus/test.en")) == list(read_lines(folder / "new/test.en"))
    assert (tuned / "test.out").read_bytes() == (folder / "out/test.out").read_bytes()


def test_weights_with_unknown_subwords_are_refused(folder):
    assert "--from" in recipe(folder, "pattern3", "--", "-M", "other.epoch3", succeeds=False)


@pytest.mark.parametrize("target", ["chars", "unigram", "bpe-dropout"])
def test_any_recipe_can_carry_numbers_through(target, folder):
    with (folder / "my pairs.tsv").open("a", encoding="utf-8") as corpus:
        corpus.writelines(f"The cat saw {n} dogs.\t猫は{n}匹の犬を見た。\n" for n in range(20, 80))
    recipe(folder, "variant", "--target", target, "--merges", "30", "--unseen", "corpus", *SMALL)
    result = result_of(folder / "out")
    assert (result["name"], result["preparation"]["unseen"]) == ("variant-unseen-corpus", "corpus")
    assert result["unseen"]["number"][0] == result["unseen"]["number"][1]
    (text,) = Translator.load(folder / "out").translate(["The cat saw 8642 dogs."])
    assert text.endswith("8642匹の犬を見た。")
