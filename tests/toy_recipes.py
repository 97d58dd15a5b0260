"""A small raw corpus of made-up sentences, and running a recipe on it."""

import itertools
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from forked import unkmt_in
from toy import ROOT

NOUNS = {
    "cat": "猫",
    "dog": "犬",
    "bird": "鳥",
    "teacher": "先生",
    "doctor": "医者",
    "child": "子供",
}
VERBS = {"saw": "見た", "found": "見つけた", "praised": "褒めた", "called": "呼んだ"}
SMALL = shlex.split("-- -D 32 -H 32 -B 8 --lrate 0.02 --lrate-decay-at 6 -E 8")
TINY = shlex.split("-- -D 8 -H 8 -E 2")
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def corpus_folder(tmp_path):
    folder = tmp_path / "a 日本語 folder"
    folder.mkdir()
    rows = [
        f"The {a} {verb} the {b}.\t{NOUNS[a]}は{NOUNS[b]}を{VERBS[verb]}。\n"
        for a, verb, b in itertools.product(NOUNS, VERBS, NOUNS)
    ]
    (folder / "my pairs.tsv").write_text("".join(rows), encoding="utf-8")
    return folder


def start(folder, name, *options):
    """Through bash, with a new Python for every stage."""
    command = ["bash", ROOT / f"recipes/run_{name}.sh", "--scale", "quick", "--out", "out"]
    return subprocess.Popen(
        [*command, "--corpus", "my pairs.tsv", *options],
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def recipe(folder, name, *options, succeeds=True, **variables):
    usual = "--scale", "quick", "--out", "out", "--corpus", "my pairs.tsv"
    status, output = unkmt_in(folder, "run", name, *usual, *options, **variables)
    assert (status == 0) == succeeds, output
    return output


def redone(output):
    stages = [line[3:] for line in output.splitlines() if line.startswith("== ")]
    return [stage for stage in stages if not stage.endswith("up to date")]


def result_of(run):
    return json.loads((run / "result.json").read_bytes())
