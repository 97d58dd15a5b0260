"""The recipes, from a small raw corpus of made-up sentences to result.json."""

import json
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from forked import unkmt_in
from made_up_runs import unkmt
from toy import DATA, ROOT
from toy_recipes import ENVIRONMENT, NOUNS, SMALL, recipe, redone, start
from unkmt import Translator, read_dictionary
from unkmt.system.files import exclusive, write_json
from unkmt.text.corpus import file_names
from unkmt.text.languages import Languages
from unkmt.text.lines import read_lines, read_sentences, write_lines
from unkmt.text.segmenters import Segmenter


@pytest.fixture
def hangups():
    """Children inherit an ignored SIGHUP, as when the tests run under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


def test_all_three_patterns_learn_and_are_compared(folder):
    output = recipe(folder, "all", *SMALL)
    for pattern in "123":
        result = json.loads((folder / f"out/pattern{pattern}/result.json").read_bytes())
        assert (result["scale"], result["sentences"]) == ("quick", 14)
        assert not result["comparable_with_thesis"]
        assert result["chrf"] > 0.2
        out = folder / f"out/pattern{pattern}"
        moved = (out / "model").rename(folder / f"moved{pattern}")
        decoded = [Segmenter.join(tokens) for tokens in read_sentences(out / "test.out")]
        assert Translator.load(moved).translate(read_lines(out / "corpus/test.en")) == decoded
    assert output.count("# Run ") == 3
    assert "pattern3" in output.rpartition("Written to")[2].partition("\n")[2]


def test_only_what_changed_is_redone_and_no_model_is_lost(folder):
    recipe(folder, "pattern2", *SMALL)
    out = folder / "out"
    model, translations = ((out / name).read_bytes() for name in ("model/model.epoch8", "test.out"))
    assert json.loads((out / "result.json").read_bytes())["bleu"] > 0.5
    (out / "test.out").write_text("tampered\n")
    (out / "text/dev.ja").unlink()
    (out / "stages/corpus.json").write_text("[0]")
    assert redone(recipe(folder, "pattern2", *SMALL)) == ["corpus", "segment-dev-ja", "translate"]
    assert (out / "test.out").read_bytes() == translations

    corpus = folder / "my pairs.tsv"
    corpus.write_bytes(corpus.read_bytes().replace("猫".encode(), "虎".encode()))
    assert "--overwrite" in recipe(folder, "pattern2", *SMALL, succeeds=False)
    assert (out / "model/model.epoch8").read_bytes() == model
    assert (out / "result.json").exists() and "虎" not in (out / "corpus/train.ja").read_text(
        "utf-8"
    )
    recipe(folder, "pattern2", "--overwrite", *SMALL)
    assert "虎" in (out / "test.out").read_text(encoding="utf-8")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_recipe_reaches_training(number, folder, hangups):
    with start(folder, "pattern1", *SMALL, "-E", "9999") as process:
        next(line for line in process.stdout if "Train END" in line)
        process.send_signal(number)
        assert "# Stopped" in process.stdout.read()
    assert process.returncode == 128 + number


def test_a_hangup_stops_a_sweep_at_a_checkpoint(folder, hangups):
    command = [sys.executable, "-m", "unkmt", "sweep", "--out", "out", "--corpus", "my pairs.tsv"]
    log = folder / "out/chars-t3-s1/log.txt"
    grid = "--segmenter", "chars", "--seed", "1", "2", "--jobs", "2", *SMALL, "-E", "9999"
    with subprocess.Popen([*command, *grid], cwd=folder) as process:
        while process.poll() is None and not (log.exists() and b"Train END" in log.read_bytes()):
            time.sleep(0.05)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 129
    assert b"# Stopped" in log.read_bytes()


def tree_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "mine", "options"),
    [
        ("pattern1", "text/train.ja", ["--corpus", "out/text/train.ja"]),
        ("pattern2", "corpus/test.ja", []),
        ("pattern3", "text/segmenter.ja.json", []),
        ("best", "model/model.epoch3", ["--overwrite"]),
        ("best", "result.json", []),
        ("all", "pattern3/test.out", []),
        ("tree", "tree-c-2/test.out", []),
        ("variant", "variant-dictionary/dictionary.tsv", ["--unknown", "dictionary"]),
    ],
)
def test_a_recipe_stays_out_of_a_folder_with_the_users_files(name, mine, options, folder):
    write_lines(folder / "out" / mine, ["mine"])
    before = tree_of(folder)
    output = recipe(folder, name, *options, succeeds=False)
    assert f"{mine} " in output and "would be overwritten" in output
    assert tree_of(folder) == before


@pytest.mark.parametrize("mine", ["text/train.en", "log.txt"])
def test_a_sweep_checks_every_folder_before_its_first_run(mine, folder):
    write_lines(folder / "out/unigram-m2000-t3-s1" / mine, ["mine"])
    before = tree_of(folder)
    assert f"{mine} would be overwritten" in sweep(folder).output
    assert tree_of(folder) == before


def test_a_run_is_not_made_from_its_own_files(folder):
    write_json(folder / "out/stages/corpus.json", {"command": [], "inputs": {}, "outputs": {}})
    write_lines(folder / "out/text/train.en", ["mine"])
    output = recipe(folder, "pattern1", "--corpus", "out/text/train.en", succeeds=False)
    assert "is an input" in output


def test_the_users_own_split_is_not_taken_for_a_runs_text(folder, capsys):
    for name in file_names(Languages()):
        write_lines(folder / "text" / name, ["mine"])
    refusal = unkmt(capsys, "run", "small_parallel", "--data", folder / "text", "--out", folder)[0]
    assert "would be overwritten" in refusal


def test_a_second_recipe_on_one_folder_is_refused(folder):
    with exclusive(folder / "out/.lock", "out"):
        assert "another process" in recipe(folder, "pattern1", succeeds=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--scale", "huge"], "--scale"),
        (["--fast"], "--fast"),
        (["--gpu", "99"], "GPU"),
        (["--out", ""], "--out: it is empty"),
        (["--", "--dropout"], "--dropout"),
        (["--", "-O", "m"], "sets --output itself"),
    ],
)
def test_bad_options_stop_before_any_work(options, cause, folder):
    output = recipe(folder, "pattern1", *options, succeeds=False)
    assert cause in output
    assert len(output.splitlines()) == 1
    assert not (folder / "out").exists()


def test_the_talks_five_models(folder):
    pytest.importorskip("en_core_web_sm")
    output = recipe(folder, "tree", "--", "-D", "16", "-H", "16", "--blackout", "5", "-E", "1")
    assert len(list(folder.glob("out/tree-*/result.json"))) == 5
    assert "-109.7" in output
    for run in folder / "out/tree-b", folder / "out/tree-c-2":
        decoded = [Segmenter.join(tokens) for tokens in read_sentences(run / "test.out")]
        translator = Translator.load(run)
        assert translator.translate(read_lines(run / "corpus/test.en")) == decoded
        assert translator.score(["The cat saw the dog."], ["猫は犬を見た。"])[0] < 0


def sweep(folder, *options):
    usual = "--out", "out", "--corpus", "my pairs.tsv", "--jobs", "1"
    return SimpleNamespace(
        **dict(zip(("status", "output"), unkmt_in(folder, "sweep", *usual, *options), strict=True))
    )


def test_a_sweep_lists_each_distinct_run_once(folder):
    grid = "--segmenter", "chars", "bpe", "--merges", "5", "50", "--seed", "1", "2"
    names = ["chars-t3", "bpe-m5-t3", "bpe-m50-t3"]
    listed = sweep(folder, *grid, "--dry-run").output.split()
    assert listed == [f"{name}-s{seed}" for seed in "12" for name in names]


def test_a_sweep_runs_resumes_and_feeds_compare(folder, capsys):
    grid = "--segmenter", "words", "--threshold", "45", "--unknown", "suppress", "dictionary"
    assert sweep(folder, *grid, *SMALL).status == 0
    model = folder / "out/words-t45-s1/model/model.epoch8"
    written = model.stat().st_mtime_ns
    assert "[2/2]" in sweep(folder, *grid, "--seed", "1", "2", *SMALL).output
    assert model.stat().st_mtime_ns == written
    assert redone((folder / "out/words-t45-s2/log.txt").read_text(encoding="utf-8"))[0] == "train"

    (group,) = json.loads(unkmt(capsys, "compare", folder / "out", "--json")[1])["groups"]
    labels = [(variant["label"], len(variant["runs"])) for variant in group["variants"]]
    assert labels == [("words-t45", 2), ("words-t45-dictionary", 2), ("words-t45-suppress", 2)]
    assert [run["unk"] > 0 for run in group["runs"]] == [True] * 2 + [False] * 4
    dictionary = folder / "out/words-t45-s1/words-t45-s1-dictionary/dictionary.tsv"
    assert read_dictionary(dictionary).items() >= NOUNS.items()

    refused = sweep(folder, *grid, *SMALL, "--lrate", "0.01")
    assert refused.output.count("\n") == 1
    assert "--overwrite" in refused.output
    assert model.stat().st_mtime_ns == written
    assert "--overwrite" in sweep(folder, *grid, *SMALL, "--enc-vocab-file", "text/vocab.ja").output
    assert model.stat().st_mtime_ns == written
    assert not list(folder.glob("out/words-t45-s1/**/result.json"))  # none outlives its text
    assert "every seed the same" in sweep(folder, *grid, *SMALL, "--random-seed", "7").output


def test_subwords_on_both_sides_translate_raw_text(folder):
    grid = "--segmenter", "unigram", "--source-segmenter", "bpe-dropout", "--merges", "60"
    assert sweep(folder, *grid, *SMALL).status == 0
    out = folder / "out/unigram-m60-t3-from-bpe-dropout-s1"
    result = json.loads((out / "result.json").read_bytes())
    assert (result["unk"], result["settings"]["bpe_dropout"]) == (0, 0.1)
    assert result["chrf"] > 0.2
    decoded = [Segmenter.join(tokens) for tokens in read_sentences(out / "test.out")]
    assert Translator.load(out).translate(read_lines(out / "corpus/test.en")) == decoded


def test_the_best_recipe_packs_its_search_and_ends_its_rate_with_the_last_epoch(folder):
    offline = {"XDG_CACHE_HOME": str(folder), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}
    assert "only what the corpus teaches" in recipe(folder, "best", *SMALL, **offline)
    result = json.loads((folder / "out/result.json").read_bytes())
    assert result["preparation"]["unseen"] == "corpus"
    assert (result["name"], result["unk"], result["settings"]["lrate_zero_at"]) == ("best", 0, 8)
    assert result["bleu"] > 0.5
    translator = Translator.load(folder / "out")
    assert translator.search.length_normalized
    decoded = [Segmenter.join(tokens) for tokens in read_sentences(folder / "out/test.out")]
    assert translator.translate(read_lines(folder / "out/corpus/test.en")) == decoded


def test_an_ensemble_on_a_corpus_with_its_own_split_and_tokens(folder):
    script = ROOT / "recipes/run_small_parallel.sh"
    for language in "en", "ja":
        for part, name in ("train", "train"), ("dev", "batch"), ("test", "dev"):
            shutil.copy(DATA / f"{name}.{language}", folder / f"{part}.{language}")
    command = ["bash", script, "--data", ".", "--models", "2", *SMALL, "-E", "2"]
    output = subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, encoding="utf-8")
    assert [stage for stage in redone(output) if stage.startswith("train")] == ["train-1", "train"]
    out = folder / "runs/small_parallel_enja"
    result = json.loads((out / "result.json").read_bytes())
    assert "tok:none" in result["signature"] and result["search"]["models"] == 2
    assert len(Translator.load(out).partners) == 1


def test_a_tree_run_at_the_earlier_rate_is_kept_and_carried_on(folder):
    pytest.importorskip("en_core_web_sm")
    flags = "--", "-D", "8", "-H", "8", "--blackout", "5", "-E", "1"
    recipe(folder, "tree-b", *flags, "--lrate", "0.4")
    assert "add --release 0.2.0" in recipe(folder, "tree-b", *flags, succeeds=False)
    assert "Train END" not in recipe(folder, "tree-b", "--release", "0.2.0", *flags)
