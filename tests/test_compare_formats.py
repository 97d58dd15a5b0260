"""`unkmt compare` for a paper: LaTeX, CSV, and other toolkits' files."""

import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from made_up_runs import PAIRS, SPLIT, edit_json, make_run, translate, unkmt
from unkmt.experiments.finished_runs import load_runs
from unkmt.metrics import significance
from unkmt.report.formats import Figure, Table, comma_separated, latex
from unkmt.text.lines import write_lines

AWKWARD = ["[a]_b & 5% $x^2$ #{~}", '*\\input{x} <a|b> "q" !`--ü\nb']


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(significance, "RESAMPLES", 100)


@pytest.fixture
def compare(capsys):
    def run(*arguments):
        status, out = unkmt(capsys, "compare", *arguments)
        return status or out

    return run


@pytest.fixture
def runs():
    for name, wrong in {"words-t3-s1": 5, "words-t3-s2": 7, "my_net-s1": 40}.items():
        make_run(Path("runs", name), name, wrong=wrong, settings={"random_seed": int(name[-1])})
    return "runs"


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_csv_holds_the_figures_of_json_as_numbers(compare, runs):
    mine, _ = json.loads(compare(runs, "--format", "json"))["groups"][0]["variants"]
    row, baseline = records(compare(runs, "--format", "csv"))
    columns = {
        "bleu": "mean",
        "bleu gain": "gain",
        "bleu gain margin": "margin",
        "bleu gain p": "p_value",
    }
    for column, key in columns.items():
        assert float(row[column]) == pytest.approx(mine["bleu"][key], rel=1e-5)
    assert (row["Variant"], row["bleu gain verdict"]) == ("my_net", "lower")
    assert baseline["bleu gain"] == "" and "Unseen" not in row
    assert float(row["Rare precision"]) < float(baseline["Rare precision"])


def test_unseen_words_are_summed_and_averaged_over_seeds(compare, runs):
    edit_json(Path("runs/words-t3-s1/result.json"), unseen={"names": [1, 10], "numbers": [2, 10]})
    edit_json(Path("runs/words-t3-s2/result.json"), unseen={"names": [2, 10], "numbers": [2, 10]})
    header, _, absent, mean = (
        [cell.strip() for cell in line.split("|")[3:5]]
        for line in compare(runs, "--table", "scores").splitlines()[2:6]
    )
    assert (header, absent[1], mean[1]) == (["UNK", "Unseen"], "–", "3.5/20")
    edit_json(Path("runs/my_net-s1/result.json"), unseen={"names": "many"})
    assert "my_net-s1/result.json: Expected `array`" in compare(runs)


def test_one_table_goes_to_a_file_in_the_format_of_its_name(compare, runs):
    make_run(Path("runs/other"), "pattern1", "medium")
    assert compare(runs, "--table", "scores-2", "-o", "table.tex") == ""
    text = Path("table.tex").read_text()
    assert text.count(r"\begin{table}") == 1 and r"my\_net & 1 & " in text
    assert r"\caption{Variants at quick scale: Scores}" in text
    assert "is none of scores, claims, scores-2, " in compare(runs, "--table", "nothing")
    assert "the test output of a run" in compare(runs, "-o", "runs/other/test.out")


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", "-2+3", "+cmd|x", "\t=1", "007", "1-2"])
def test_a_spreadsheet_takes_no_name_for_a_formula_or_a_number(name):
    table = Table("t", "T", ["Run", name], [[name, Figure("-0.250", {"": -0.25})]])
    assert records(comma_separated(table)) == [{"Run": f"'{name}", f"'{name}".strip(): "-0.25"}]


def test_latex_specials_are_escaped():
    text = latex(Table("t", "T", ["Run", "Gain"], [[AWKWARD[0], Figure("-0.1 ± 0.2")]]))
    assert (
        r"{[}a]\_b \& 5\% \$x\textasciicircum{}2\$ \#\{\textasciitilde{}\} & $-$0.1 $\pm$ 0.2 \\"
    ) in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(compare, runs, packages):
    for name in AWKWARD:
        make_run(Path("runs", name), "pattern1", split=replace(SPLIT, test=PAIRS[:9]))
    tables = compare(runs, "--audit", "--format", "latex")
    tables += latex(Table("t", AWKWARD[0], ["Run"], [[name] for name in AWKWARD], AWKWARD))
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    write_lines("paper.tex", [preamble, tables, r"\end{document}"])
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture
def files():
    pairs = PAIRS[:20] * 3
    write_lines("src", (pair.en for pair in pairs))
    write_lines("ref", (pair.ja for pair in pairs))
    for name, wrong in {"a": 0, "same": 0, "b": 8}.items():
        write_lines(name, list(map(" ".join, translate(pairs[:20], "pattern1", wrong))) * 3)


def test_files_get_the_test_that_runs_get(compare, files):
    def systems(*more):
        return json.loads(compare("--reference", "ref", "a", "b", "same", "--json", *more))[
            "systems"
        ]

    a, b, same = systems("--source", "src")
    assert a["gain"] is None and same["gain"]["p_value"] == 1 and b["gain"]["p_value"] < 0.05
    assert b["gain"]["value"] == pytest.approx(b["scores"]["bleu"] - 1)
    run = make_run(Path("run"), split=replace(SPLIT, test=PAIRS[:20] * 3))
    shutil.copy("b", run / "test.out")
    (loaded,) = load_runs([run])
    assert b["bleu"] == pytest.approx(vars(loaded.bootstrap.estimate(loaded.resampled["bleu"])))
    assert systems()[1]["gain"]["margin"] < 0.75 * b["gain"]["margin"]  # each line drawn alone
    assert systems("--baseline", "b")[0]["gain"]["value"] == pytest.approx(-b["gain"]["value"])
    assert systems("--reference", "b")[1]["scores"]["bleu"] == 1
    assert "test sentences, not of seeds" in compare("--reference", "ref", "a", "b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a b", "give --reference"),
        ("--reference ref a", "two or more files"),
        ("--reference ref a short", "a has 60 lines but short has 1"),
        ("--reference ref --source short a b", "short has 1"),
        ("--reference src a b", "src is not Japanese"),
        ("--reference ref a b --baseline c", "c is none of a, b"),
        ("--reference ref a b --audit", "are for runs"),
        (". --source src", "--source goes with --reference"),
    ],
)
def test_files_that_cannot_be_compared(compare, files, arguments, message):
    write_lines("short", ["猫。"])
    assert message in compare(*arguments.split())
