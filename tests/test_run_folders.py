"""A run folder is never stale or untrue, and those of release 0.2.0 carry on."""

import http.server
import json
import shlex
import shutil
import subprocess
import threading
from functools import partial

import pytest

from made_up_runs import edit_json
from toy import ROOT
from toy_recipes import ENVIRONMENT, TINY, recipe, redone, result_of
from unkmt import Translator

RELEASED = ROOT / "tests/data/runs-0.2.0"


def bash(folder, line):
    return subprocess.check_output(["bash", "-c", line], cwd=folder, env=ENVIRONMENT, text=True)


def test_a_file_in_the_flags_counts_by_its_content_and_search_is_packed(folder):
    dictionary = folder / "d.tsv"
    flags = *TINY, f"--unk-dictionary={dictionary}", "--beam-size", "2"
    dictionary.write_text("cat\t猫\n", encoding="utf-8")
    recipe(folder, "pattern1", *flags)
    assert redone(recipe(folder, "pattern1", *flags)) == []
    dictionary.write_text("cat\t虎\n", encoding="utf-8")
    assert redone(recipe(folder, "pattern1", *flags))[:2] == ["pack", "translate"]
    search, stored = Translator.load(folder / "out").search, result_of(folder / "out")["search"]
    assert (search.beam_size, search.unk_dictionary) == (2, {"cat": "虎"})
    assert (stored["beam_size"], stored["unk_dictionary"]) == (2, "d.tsv")


def test_a_corpus_from_a_pipe_counts_by_its_content(folder):
    for lines in 50, 100:
        with subprocess.Popen(
            ["head", f"-{lines}", folder / "my pairs.tsv"], stdout=subprocess.PIPE
        ) as head:
            pipe = f"/dev/fd/{head.stdout.fileno()}"  # as bash makes of <(...)
            recipe(folder, "pattern1", "--overwrite", "--corpus", pipe, *TINY)
        assert result_of(folder / "out")["corpus"]["counts"]["pairs"] == lines


def test_an_earlier_epoch_gets_its_own_figures_and_a_checkpoint_may_go(folder):
    def figures(epochs):
        recipe(folder, "pattern1", *TINY, "-E", epochs)
        result = result_of(folder / "out")
        return [result[name] for name in ("epochs", "dev_sentence_loss", "chrf", "settings")]

    first = figures("2")
    assert figures("3")[:2] != first[:2]
    assert figures("2") == first
    weights = (folder / "out/model/model.epoch3").read_bytes()
    (folder / "out/model/model.checkpoint").unlink()
    assert figures("3")[0] == 3 and figures("4")[0] == 4
    assert (folder / "out/model/model.epoch3").read_bytes() == weights


def test_a_urls_token_is_kept_nowhere_and_its_absence_harms_nothing(folder):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/my%20pairs.tsv?token=s3cret"
        output = recipe(folder, "pattern3", "--corpus", url, *TINY)
        server.shutdown()
    result = result_of(folder / "out")
    assert result["preparation"]["target_merges"] == 2000
    output += recipe(folder, "pattern3", "--corpus", url, *TINY, succeeds=False)
    output += recipe(folder, "pattern3", "--corpus", url, "--dry-run", succeeds=False)
    assert result_of(folder / "out") == result and "s3cret" not in output
    assert not [p for p in folder.glob("out/**/*") if p.is_file() and b"s3cret" in p.read_bytes()]


def test_the_script_of_a_dry_run_gives_the_same_result(folder):
    options = (
        "--target",
        "bpe-words",
        "--merges",
        "9",
        "--threshold",
        "45",
        "--unknown",
        "dictionary",
    )
    script = recipe(folder, "variant", "--out", "by script", "--dry-run", *options, *TINY)
    assert not (folder / "by script").exists()
    bash(folder, script)
    recipe(folder, "variant", *options, *TINY)
    for run in "", "variant-dictionary":
        ours, theirs = (folder / out / run for out in ("out", "by script"))
        for name in "model/model.epoch2", "model/translator.json", "test.out":
            assert (ours / name).read_bytes() == (theirs / name).read_bytes()
        timeless = dict.fromkeys(["seconds", "training_seconds"])
        assert result_of(ours) | timeless == result_of(theirs) | timeless
    assert "Train END" not in recipe(folder, "variant", "--out", "by script", *options, *TINY)


def test_other_training_is_refused_with_nothing_touched(folder):
    recipe(folder, "pattern1", *TINY)
    result = result_of(folder / "out")
    refusal = recipe(folder, "pattern1", *TINY, "-B", "7", succeeds=False)
    assert "--batch-size was 64" in refusal and result_of(folder / "out") == result


@pytest.mark.parametrize(
    ("name", "options", "preset_changed"),
    [
        ("pattern3", "--scale thesis -- -N 1", False),
        ("pattern1", "--", True),
        ("best", "--", True),
    ],
)
def test_a_run_of_release_0_2_0_is_reused_and_never_retrained(
    name, options, preset_changed, folder
):
    shutil.copytree(RELEASED / name, folder / "out")
    shutil.copy(RELEASED / "pairs.tsv", folder / "my pairs.tsv")
    assert len(Translator.load(folder / "out").translate(["The cat saw the dog."])) == 1
    edit_json(folder / "out/model/model.history.json", threads=7)
    before = result_of(folder / "out")
    curve = json.loads((folder / "out/model/model.history.json").read_bytes())["epochs"]
    options = shlex.split(f"{options} -D 4 -H 4 -E 2")
    if preset_changed:
        assert "add --release 0.2.0" in recipe(folder, name, *options, succeeds=False)
        assert result_of(folder / "out") == before
        options = ["--release", "0.2.0", *options]
    assert "Train END" not in recipe(folder, name, *options)
    after = result_of(folder / "out")
    assert (after["chrf"], after["dev_sentence_loss"]) == (
        before["chrf"],
        before["dev_sentence_loss"],
    )
    assert after["hardware"]["threads"] == 7
    if name != "best":  # whose rate has fallen to 0
        assert recipe(folder, name, *options, "-E", "3").count("Train END") == 1
        assert (
            json.loads((folder / "out/model/model.history.json").read_bytes())["epochs"][:3]
            == curve
        )
