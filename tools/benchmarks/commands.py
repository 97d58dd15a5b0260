"""Time each command on a small and a large input, from process start. Use an idle machine.

The runs are recipes' folders on the pinned corpus; the first supplies the text, and has a lexicon.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from unkmt.text.lines import read_lines, write_lines
from workload import ROOT, UNKMT, timed

IN_PYTHON = """
import sys, unkmt
unkmt.Translator.load(sys.argv[1]).translate(open(sys.argv[2], encoding="utf-8"))
"""


def row(title: str, *commands: list[object]) -> None:
    runs = (timed(*command) for command in commands)
    cells = (f"{run.seconds:.2f} s, {run.gigabytes * 1000:.0f} MB" for run in runs)
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", metavar="RUN", type=Path, nargs="+")
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        measure(runs, Path(scratch))


def measure(runs: list[Path], work: Path) -> None:
    first, out, sizes = runs[0], work / "out", (1, 1000, 10_000)
    for language in "en", "ja":
        lines = list(read_lines(first / f"corpus/train.{language}"))
        for size in sizes:
            write_lines(work / f"{size}.{language}", lines[-size:])
            write_lines(work / f"{size}.other.{language}", lines[:size])
    write_lines(work / "glossary.tsv", ["book\t書籍", "train station\t鉄道駅"])

    def each(title: str, *words: object) -> None:
        """EN, JA and OTHER stand for the input."""
        commands: list[list[object]] = []
        for size in sizes:
            files = {"EN": f"{size}.en", "JA": f"{size}.ja", "OTHER": f"{size}.other.ja"}
            commands.append([work / files[w] if w in files else w for w in map(str, words)])
        row(title, *commands)

    print("| Command | 1 line | 1,000 lines | 10,000 lines |\n|---|---|---|---|")
    for run in runs:
        each(f"`translate`, {run.name}", *UNKMT, "translate", run, "EN")
    each("`Translator.translate`", sys.executable, "-c", IN_PYTHON, first, "EN")
    translate = *UNKMT, "translate", first, "EN"
    each("`translate --glossary`", *translate, "--glossary", work / "glossary.tsv")
    each("`translate --explain --attention-file`", *translate, "--explain", "--attention-file", out)
    each("`translate --score`", *translate, "--score", "JA")
    each("`evaluate`", *UNKMT, "evaluate", first, "EN", "JA")
    each("`score`", *UNKMT, "score", "JA", "JA")
    each("`compare --reference`, two files", *UNKMT, "compare", "--reference", "JA", "JA", "OTHER")
    each("`segment words`", *UNKMT, "segment", "words", "JA")
    each("`lexicon`", *UNKMT, "lexicon", "EN", "JA", "-o", work / "lexicon.tsv")
    marking = "--lexicon", work / "lexicon.tsv", "--source", "words", "--target", "words"
    each("`mark`", *UNKMT, "mark", *marking, "EN", "JA", "-o", out, work / "out.ja")

    print("\n| Command | One run | The recorded sweep |\n|---|---|---|")
    both = first, ROOT / "recipes/sweep"
    row("`compare`, to LaTeX", *([*UNKMT, "compare", r, "-o", work / "t.tex"] for r in both))
    row("`report`", *([*UNKMT, "report", r, "-o", work / "page.html"] for r in both))
    print()
    row("`unseen`", [*UNKMT, "unseen", first])
    row("`unpack`", [*UNKMT, "unpack", first, "target", "-o", work / "segmenter.json"])
    row("`run --dry-run`", [*UNKMT, "run", "all", "--dry-run"])
    row("`corpus`, from the cache", [*UNKMT, "corpus", "--out", work / "corpus"])
    row("`corpus --splits`", [*UNKMT, "corpus", "--splits", work / "corpus", "--out", work / "own"])


if __name__ == "__main__":
    main()
