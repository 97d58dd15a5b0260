"""Presets, and the commands that they stand for. Nothing is trained here."""

import shlex
import subprocess

import pytest

from made_up_runs import unkmt
from toy import ROOT
from toy_recipes import ENVIRONMENT
from unkmt.cli.network_flags import parser
from unkmt.decoding import manifest
from unkmt.decoding.search import SearchOptions
from unkmt.experiments import presets
from unkmt.experiments.description import Experiment
from unkmt.text.corpus import file_names
from unkmt.text.languages import Languages

# The flags of the thesis's appendix B, with our file names.
APPENDIX_B = {
    "train": """-V2 -T train --gpu-enc -1 --gpu-dec -1
        --enc-vocab-file text/vocab.en --dec-vocab-file text/vocab.ja
        --enc-data-file text/train.en --dec-data-file text/train.ja
        --enc-devel-data-file text/dev.en --dec-devel-data-file text/dev.ja
        -D 512 -H 512 -N 2 --optimizer SGD --lrate 1.0 --batch-size 32 --out-each 0 --epoch 13
        --eval-accuracy 0 --dropout-rate 0.3 --attention-mode 1 --gradient-clipping 5
        --initializer-scale 0.1 --initializer-type uniform --merge-encoder-fw 0
        --use-encoder-bos-eos 0 --use-decoder-inputfeed 1 -O model/model""",
    "translate": """-T test --gpu-enc -1 --gpu-dec -1 --enc-data-file text/test.en
        --init-model model/model.epoch13 --setting model/model.setting --beam-size 5
        --max-length 150 -O test.out --attention-file test.attention.jsonl""",
}


def commands(capsys, *words):
    status, script = unkmt(capsys, "run", words[0], "--dry-run", *words[1:])
    assert status is None
    steps = [step.splitlines() for step in script.split("\n# ")[1:]]
    return {lines[0]: shlex.split(lines[-1]) for lines in steps}


@pytest.mark.parametrize("pattern", presets.PATTERN_TARGETS)
def test_the_thesis_preset_is_appendix_b(pattern, capsys):
    found = commands(capsys, pattern)
    for stage, printed in APPENDIX_B.items():
        assert found[stage][:2] == ["python", str(ROOT / "LSTMEncDecAttn.py")]
        assert parser().parse_args(found[stage][2:]) == parser().parse_args(printed.split())
    for language in "en", "ja":
        script = str(ROOT / "appendix/build_vocab.py")
        assert found[f"vocabulary-{language}"][1:4] == [script, "--threshold", "3"]


def test_a_packed_model_searches_as_the_thesis_does():
    assert SearchOptions(**presets.THESIS_SEARCH) == manifest.THESIS_SEARCH


def test_the_patterns_are_segmented_as_in_the_thesis(capsys):
    assert commands(capsys, "pattern1")["segment-train-ja"][:3] == ["unkmt", "segment", "words"]
    assert commands(capsys, "pattern2")["segment-train-ja"][1].endswith("appendix/split_chars.py")
    learning = " ".join(commands(capsys, "pattern3")["learn-ja"])
    assert "bpe --learn corpus/train.ja corpus/train.en --merges 10000 --threshold 3" in learning


@pytest.mark.parametrize("name", sorted(set(presets.RECIPES) - set(presets.TREE_ENCODERS)))
def test_a_script_shows_its_presets_own_settings(name, tmp_path, capsys):
    if name == "tree":
        pytest.importorskip("en_core_web_sm")
    options = [
        "--dry-run",
        "--out",
        str(tmp_path),
        *["--data", str(tmp_path)] * (name == "small_parallel"),
    ]
    for file in file_names(Languages()):
        (tmp_path / file).touch()
    command = ["bash", ROOT / f"recipes/run_{name}.sh", *options]
    by_script = subprocess.check_output(command, env=ENVIRONMENT, encoding="utf-8")
    by_name = unkmt(capsys, "run", name, *options)[1]
    assert by_script.partition("\n# ")[2] == by_name.partition("\n# ")[2] != ""


@pytest.mark.parametrize(
    ("flags", "rate"),
    [
        ("", 0.003),
        ("--optimizer Muon", 0.003),
        ("--opt=SGD", None),
        ("--optimizer SGD --lrate 0.5", 0.5),
    ],
)
def test_a_presets_rate_is_for_its_own_optimiser(flags, rate, capsys):
    train = commands(capsys, "pattern1", "--scale", "quick", "--", *flags.split())["train"]
    assert parser().parse_args(train[2:]).lrate == rate


def test_flags_reach_their_stage_however_they_are_spelt(capsys):
    found = commands(capsys, "best", "--", "-E20", "--beam=2", "--no-scale-att", "--no-length-n")
    train = parser().parse_args(found["train"][2:])
    assert (train.epoch, train.lrate_zero_at, train.scale_attention) == (20, 20, False)
    assert "--beam-size" not in found["train"]
    for stage in "pack", "translate":
        assert "--beam-size 2 --max-length 150 --no-length-normalized" in " ".join(found[stage])


@pytest.mark.parametrize("name", presets.RECIPES)
def test_a_description_survives_json(name):
    for experiment in presets.recipe(name, "medium"):
        by_name = {"unk_dictionary": "dictionary.tsv"} if experiment.learns_dictionary else {}
        assert Experiment.from_json(experiment.to_json()) == experiment.changed(search=by_name)


def test_help_leads_with_the_main_job(capsys):
    listed = [
        line.split()[0] for line in unkmt(capsys, "--help")[1].splitlines() if line[:2] == "  "
    ]
    assert listed[:2] == ["run", "translate"]


def test_no_two_runs_share_a_member_of_their_ensembles(capsys):
    seeds = []
    for seed in "1", "2":
        found = commands(capsys, "variant", "--models", "3", "--seed", seed)
        trainings = [words for stage, words in found.items() if stage.startswith("train")]
        seeds += [parser().parse_args(words[2:]).random_seed for words in trainings]
    assert len(set(seeds)) == 6


def test_a_treatment_needs_no_dictionary_of_the_run_above():
    assert presets.small_parallel("quick").treated("copy").search["unk_dictionary"] is None


@pytest.mark.parametrize("words", ["pattern2 --training best", "all --from run"])
def test_an_option_that_cannot_act_is_refused(words, capsys):
    assert words.split()[1] in unkmt(capsys, "run", *words.split(), "--dry-run")[0]
