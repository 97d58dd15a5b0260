"""Starting from a parent's weights, with vocabularies that are not the parent's."""

import json

import numpy as np
import pytest

from edits import normalised, write_copy
from toy import DATA, PARITY, TRAINED, training_flags
from unkmt.cli.network import main
from unkmt.model.files import read_setting
from unkmt.model.networks import load_network
from unkmt.system.files import sha256

PARENT = PARITY / "thesis/model.epoch20"
SETTING = read_setting(PARITY / "thesis/model.setting")
SHAPE = ["-D", SETTING.config.embed, "-H", SETTING.config.hidden]


@pytest.fixture
def other(tmp_path, monkeypatch):
    """The flags of vocabularies in reverse order, with `more` in front."""
    monkeypatch.chdir(tmp_path)

    def write(*more):
        for side in "en", "ja":
            lines = (DATA / f"vocab.{side}").read_text(encoding="utf-8").splitlines()[::-1]
            text = "\n".join([*(f"{token}\t3" for token in more), *lines])
            (tmp_path / side).write_text(text, encoding="utf-8")
        return ["--enc-vocab-file", "en", "--dec-vocab-file", "ja"]

    return write


def history(path):
    return json.loads(path.with_suffix(".history.json").read_text())


def test_rows_are_matched_by_token(other, network, tmp_path):
    network(*training_flags("same", "-M", PARENT, *SHAPE, "-E", 1))
    network(*training_flags("m", "-M", PARENT, *SHAPE, "-E", 1, *other()))
    same, reordered = (history(tmp_path / name) for name in ("same", "m"))
    assert reordered["epochs"][0] == pytest.approx(same["epochs"][0], rel=1e-5)
    assert reordered["initial_model"] == {"file": str(PARENT), "sha256": sha256(PARENT)}


def test_a_setting_grows_by_the_files_tokens_and_the_run_resumes(other, network, tmp_path):
    flags = [*TRAINED, *other("newer", "newest")]
    network(*training_flags("still", *flags, "--lrate", 0, "-E", 1))
    grown = read_setting("still.setting")
    assert grown.source.tokens == [*SETTING.source.tokens, "newer", "newest"]
    assert grown.target.tokens == [*SETTING.target.tokens, "newer", "newest"]
    child = np.load("still.epoch1")
    for name, old in np.load(PARENT).items():
        assert (child[name][: len(old)] == old).all()
    assert 0 < abs(child["encoderEmbed/W"][-2:]).max() <= 0.1

    network(*training_flags("whole", *flags))
    network(*training_flags("cut", *flags, "-E", 1))
    assert "Resuming" in network(*training_flags("cut", *flags))
    assert (tmp_path / "cut.epoch2").read_bytes() == (tmp_path / "whole.epoch2").read_bytes()


def test_a_run_that_began_with_the_setting_alone_resumes(other, network):
    network(*training_flags("m", *TRAINED, "-E", 1))
    assert "Resuming" in network(*training_flags("m", *TRAINED, *other("newer")))
    assert read_setting("m.setting") == SETTING


def test_an_added_weights_vocabulary_axes_are_found(other, tmp_path):
    link = "L.Bias(shape=(3, vocabulary))"
    *additions, _ = normalised(link)
    network = load_network(write_copy(tmp_path / "mine.py", "", *additions))
    main(list(map(str, training_flags("parent", "-E", 1))), network)
    arrays = dict(np.load("parent.epoch1"))
    arrays["decoder/norm/b"] += np.arange(len(arrays["decOutputL/b"]))
    with (tmp_path / "parent.epoch1").open("wb") as file:
        np.savez(file, **arrays)
    flags = training_flags("m", "-M", "parent.epoch1", "-E", 1, *other("newer"))
    main(list(map(str, flags)), network)
    old, new = (read_setting(f"{name}.setting").target.tokens for name in ("parent", "m"))
    wanted = [old.index(token) if token in old else 0 for token in new]
    assert np.load("m.epoch1")["decoder/norm/b"].tolist() == [wanted] * 3


def test_a_parent_of_another_shape_is_refused(other, refusal):
    flags = training_flags("m", "-M", PARENT, *other())
    assert "does not fit" in refusal(*flags)
    assert "also has" in refusal(*flags, *SHAPE, "-N", 1)


@pytest.mark.parametrize("model", [TRAINED, ["-M", PARENT, *SHAPE]], ids=["-S", "beside"])
def test_translating_refuses_other_vocabularies(model, other, refusal):
    test = ["-T", "test", "--enc-data-file", DATA / "batch.en"]
    assert "en is not the vocabulary in" in refusal(*test, *model, *other())
