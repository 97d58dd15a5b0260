"""However a run is stopped, the same command ends it with the same bits."""

import errno
import json
import os
import pty
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from LSTMEncDecAttn import DotAttention
from toy import DATA, SCRIPT, training_flags
from unkmt.training.batches import token_count
from unkmt.training.checkpoints import STATE, RunFiles
from unkmt.training.optimizers import OPTIMIZERS, SGD
from unkmt.training.trainer import Trainer

# Sends itself a signal at the Nth call of one function: argv is function, N, signal, flags.
KILLER = """
import os, sys, unkmt, numpy.lib.format, pathlib
from unkmt.cli.network import main
from unkmt.training.trainer import Trainer
owner, name = {
    "update": (Trainer, "update"),
    "write": (numpy.lib.format, "write_array"),
    "rename": (pathlib.Path, "replace"),
}[sys.argv[1]]
real, left = getattr(owner, name), int(sys.argv[2])
def counted(*args, **kwargs):
    global left
    left -= 1
    if left == 0:
        os.kill(os.getpid(), int(sys.argv[3]))
    return real(*args, **kwargs)
setattr(owner, name, counted)
main(sys.argv[4:])
"""
STOPS = [
    ("rename", 2, signal.SIGKILL),  # between the first checkpoint and the setting
    ("update", 3, signal.SIGINT),
    ("write", 300, signal.SIGKILL),  # in the middle of a checkpoint
    ("update", 7, signal.SIGTERM),
    ("update", 4, signal.SIGKILL),
    ("rename", 9, signal.SIGKILL),
]
RUNS = [
    ["--lrate-decay-at", 1, "--shuffle-data-mode", 1],
    ["--optimizer", "Adam", "--lrate", 0.01, "--blackout", 5, "--lrate-decay-at", 2],
    [
        *("--optimizer", "Muon", "--lrate", 0.01, "--lrate-zero-at", 4, "--weight-decay", 0.1),
        *("--embedding-dropout", 0.2, "--label-smoothing", 0.1, "--tie-embeddings"),
    ],
]


@pytest.mark.parametrize("more", RUNS, ids=["SGD", "Adam", "Muon"])
def test_killed_again_and_again(more, network, tmp_path):
    network(*training_flags(tmp_path / "whole", *more, "-E", 4))
    flags = training_flags(tmp_path / "cut", *more, "-E", 4)
    for function, count, number in STOPS:
        often = ["--checkpoint-seconds", 0] * (number == signal.SIGKILL)
        arguments = map(str, [function, count, int(number), *flags, *often])
        done = subprocess.run([sys.executable, "-c", KILLER, *arguments], capture_output=True)
        assert done.returncode == (-number if number == signal.SIGKILL else 128 + number)
    log = network(*flags)
    assert "# Resuming" in log
    assert "Train END Epoch:   1" not in log
    assert (tmp_path / "cut.epoch4").read_bytes() == (tmp_path / "whole.epoch4").read_bytes()
    whole, cut = (
        json.loads((tmp_path / f"{n}.history.json").read_text()) for n in ("whole", "cut")
    )
    assert [e | {"seconds": 0} for e in cut["epochs"]] == [
        e | {"seconds": 0} for e in whole["epochs"]
    ]


@pytest.mark.parametrize("optimizer", ["MomentumSGD", "AdaDelta"])
def test_raising_the_epochs_continues(optimizer, network, tmp_path):
    more = ["--optimizer", optimizer, "--lrate", 0.5, "--shuffle-data-mode", 2]
    network(*training_flags(tmp_path / "whole", *more, "-E", 3))
    network(*training_flags(tmp_path / "cut", *more, "-E", 1))
    assert network(*training_flags(tmp_path / "cut", *more, "-E", 3)).count("Train END") == 2
    assert (tmp_path / "cut.epoch3").read_bytes() == (tmp_path / "whole.epoch3").read_bytes()
    for epochs in 3, 1:
        assert "Train END" not in network(*training_flags(tmp_path / "cut", *more, "-E", epochs))
    assert (tmp_path / "cut.epoch1").read_bytes() != (tmp_path / "cut.epoch3").read_bytes()


def test_an_epoch_that_was_not_kept_is_not_faked(network, refusal, tmp_path):
    network(*training_flags(tmp_path / "m", "-E", 2))
    assert "past epoch 1" in refusal(*training_flags(tmp_path / "m", "-E", 1, "--overwrite"))
    assert (tmp_path / "m.epoch2").exists()


def test_a_damaged_model_is_written_again_from_the_checkpoint(network, tmp_path):
    network(*training_flags(tmp_path / "m"))
    good = (tmp_path / "m.epoch2").read_bytes()
    (tmp_path / "m.epoch2").write_bytes(good[:100])
    assert "Train END" not in network(*training_flags(tmp_path / "m"))
    assert (tmp_path / "m.epoch2").read_bytes() == good


@pytest.mark.parametrize(
    "change", [{"batch": "x"}, {"identity": None}, {"updates": -1}, {"batch": 3}, {"history": []}]
)
def test_an_impossible_checkpoint(change, network, refusal, tmp_path):
    network(*training_flags(tmp_path / "m", "-E", 1))
    with zipfile.ZipFile(tmp_path / "m.checkpoint") as archive:
        state = json.loads(archive.read(STATE))
    state["progress"] |= change
    with zipfile.ZipFile(tmp_path / "m.checkpoint", "w") as archive:
        archive.writestr(STATE, json.dumps(state))
    assert "damaged" in refusal(*training_flags(tmp_path / "m"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["--lrate", 0.5], "lrate was 1.0"),
        (["-H", 6], "hidden was 8"),
        (
            ["--enc-data-file", DATA / "test.en", "--dec-data-file", DATA / "test.ja"],
            "training data",
        ),
    ],
)
def test_a_different_run_is_replaced_only_when_asked(change, cause, network, refusal, tmp_path):
    network(*training_flags(tmp_path / "m", "-E", 3))
    before = (tmp_path / "m.epoch3").read_bytes()
    assert cause in refusal(*training_flags(tmp_path / "m", *change))
    assert (tmp_path / "m.epoch3").read_bytes() == before
    network(*training_flags(tmp_path / "m", *change, "--overwrite"))
    network(*training_flags(tmp_path / "fresh", *change))
    assert not (tmp_path / "m.epoch3").exists()
    assert (tmp_path / "m.epoch2").read_bytes() == (tmp_path / "fresh.epoch2").read_bytes()
    assert "Resuming" in network(*training_flags(tmp_path / "m", *change, "--overwrite"))


def test_edited_network_code_is_a_different_run(network, refusal, tmp_path, monkeypatch):
    flags = ["--optimizer", "Adam", "--lrate", 0.05]
    network(*training_flags(tmp_path / "m", *flags))
    score = DotAttention.score
    monkeypatch.setattr(DotAttention, "score", lambda *args: -score(*args))
    assert "other network code" in refusal(*training_flags(tmp_path / "m", *flags))
    network(*training_flags(tmp_path / "m", *flags, "--overwrite"))
    network(*training_flags(tmp_path / "fresh", *flags))
    assert (tmp_path / "m.epoch2").read_bytes() == (tmp_path / "fresh.epoch2").read_bytes()


def test_a_model_without_its_checkpoint_is_kept(refusal, tmp_path):
    (tmp_path / "m.epoch7").write_text("precious")
    assert "--overwrite" in refusal(*training_flags(tmp_path / "m"))
    assert (tmp_path / "m.epoch7").read_text() == "precious"


def without_checkpoint(prefix, as_release_020=False):
    Path(f"{prefix}.checkpoint").unlink()
    if as_release_020:
        files = RunFiles(prefix)
        history = json.loads(files.history.read_text())
        kept = ["format_version", "settings", "device", "threads", "epochs"]
        files.history.write_text(json.dumps({name: history[name] for name in kept}, indent=1))
        files.network.unlink()
        for path in files.models():
            with zipfile.ZipFile(path, "a") as archive:
                archive.comment = b""


@pytest.mark.parametrize("old", [False, True], ids=["now", "0.2.0"])
def test_a_finished_run_carries_on_without_its_checkpoint(old, network, refusal, tmp_path):
    prefix, more = tmp_path / "m", ["--lrate-decay-at", 1]
    network(*training_flags(tmp_path / "whole", *more, "-E", 3))
    network(*training_flags(prefix, *more))
    without_checkpoint(prefix, old)
    before = (tmp_path / "m.epoch2").read_bytes()
    text = "train" if old else "test"  # which has as many lines, so that only a hash tells
    for change in [
        ["--lrate", 0.5],
        ["--enc-data-file", DATA / f"{text}.en", "--dec-data-file", DATA / f"{text}.ja"],
        ["--enc-devel-data-file", DATA / "dev.en", "--dec-devel-data-file", DATA / "dev.ja"],
        ["--dec-vocab-file", DATA / "vocab.en"],
        ["-M", tmp_path / "whole.epoch3"],
    ]:
        assert "different run" in refusal(*training_flags(prefix, *more, *change))
    assert "Train END" not in network(*training_flags(prefix, *more, "--overwrite"))
    assert (tmp_path / "m.epoch2").read_bytes() == before
    assert (json.loads(RunFiles(prefix).history.read_text())["inputs"] is None) == old
    log = network(*training_flags(prefix, *more, "-E", 3))
    assert (log.count("Train END"), "start afresh" in log) == (1, False)
    assert (tmp_path / "m.epoch3").read_bytes() == (tmp_path / "whole.epoch3").read_bytes()


def test_moments_that_start_afresh_count_their_steps_afresh(network, tmp_path, monkeypatch):
    flags = training_flags(tmp_path / "m", "--optimizer", "Adam")
    network(*flags)
    without_checkpoint(tmp_path / "m")
    steps, update = [], SGD.update
    monkeypatch.setattr(SGD, "update", lambda *args: steps.append(args[-1]) or update(*args))
    assert "Adam's moments start afresh" in network(*flags, "-E", 3)
    assert "start afresh" not in network(*flags, "-E", 4)
    assert steps[-1] > 2
    assert steps == list(range(1, steps[-1] + 1))


def test_what_a_prefix_was_trained_with(network, tmp_path):
    files = RunFiles(tmp_path / "folder/m")
    assert files.trained_with() is None
    network(*training_flags(files.prefix, "--lrate", 0.5, "--scale-attention"))
    history = json.loads(files.history.read_text())
    settings = dict(history["settings"])
    files.history.unlink()
    assert files.trained_with() == settings
    del history["settings"]["bpe_dropout"]
    files.history.write_text(json.dumps(history))
    files.checkpoint.unlink()
    assert files.trained_with() == settings
    files.model(2).unlink()
    assert files.trained_with() is None


def test_the_time_is_estimated_once_after_the_warm_up(network, tmp_path, monkeypatch):
    clock, update = [0.0], Trainer.update

    def timed(self, batch, *rest):
        clock.append(clock[-1] + (token_count(batch) / 100 if len(clock) > 1 else 60))
        return update(self, batch, *rest)

    monkeypatch.setattr(Trainer, "update", timed)
    monkeypatch.setattr("unkmt.training.log.time", SimpleNamespace(monotonic=lambda: clock[-1]))
    log = network(*training_flags(tmp_path / "m", "-E", 6))
    (seconds,) = re.findall(r"will take about (\d+) s", log)
    said_at = next(time for time in clock if time >= 65)
    assert int(seconds) == pytest.approx(clock[-1] - said_at, abs=0.51)
    assert "will take" not in network(*training_flags(tmp_path / "quiet", "-E", 6, "-V", 0))


def test_a_second_process_is_refused(refusal, tmp_path):
    with RunFiles(tmp_path / "m").locked():
        assert "another process" in refusal(*training_flags(tmp_path / "m"))


def test_an_unwritable_output_fails_first(refusal, tmp_path, capfd):
    (tmp_path / "file").touch()
    assert "file" in refusal(*training_flags(tmp_path / "file/m"))
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("fault", ["No space left", "NaN"])
def test_a_fault_leaves_the_last_good_checkpoint(fault, network, refusal, tmp_path, monkeypatch):
    network(*training_flags(tmp_path / "whole"))
    network(*training_flags(tmp_path / "m", "-E", 1))
    good = (tmp_path / "m.checkpoint").read_bytes()

    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        if fault == "NaN":
            patch.setattr(SGD, "step_size", lambda *_: np.nan)
        else:
            patch.setattr(np.lib.format, "write_array", full_disk)
        assert fault in refusal(*training_flags(tmp_path / "m"))
    assert (tmp_path / "m.checkpoint").read_bytes() == good
    assert not list(tmp_path.glob("*m.epoch2*"))
    network(*training_flags(tmp_path / "m"))
    assert (tmp_path / "m.epoch2").read_bytes() == (tmp_path / "whole.epoch2").read_bytes()


def test_a_closed_terminal_gets_a_checkpoint(tmp_path):
    flags = training_flags(tmp_path / "m", "-E", 1000, "-B", 1, text="train")
    ours, theirs = pty.openpty()
    take_terminal = (  # and heed its hang-up, even if the tests run under nohup
        "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGHUP, signal.SIG_DFL); "
        "os.execv(sys.executable, sys.argv[1:])"
    )
    command = [sys.executable, "-c", take_terminal, sys.executable, SCRIPT, *map(str, flags)]
    with subprocess.Popen(command, stdin=theirs) as child:
        os.close(theirs)
        shown = b""
        while b"# Batch 100/" not in shown:
            shown += os.read(ours, 4096)
        os.close(ours)
    assert child.returncode == 128 + signal.SIGHUP
    with zipfile.ZipFile(tmp_path / "m.checkpoint") as archive:
        assert json.loads(archive.read(STATE))["progress"]["updates"] >= 100


def test_training_outlives_a_terminal_that_sends_no_hang_up(tmp_path):
    flags = training_flags(tmp_path / "m", "-E", 1, "-B", 8, text="train")
    ours, theirs = pty.openpty()
    command = [sys.executable, SCRIPT, *map(str, flags)]
    with subprocess.Popen(command, stdout=theirs, start_new_session=True) as child:
        os.close(theirs)
        shown = b""
        while b"Learning Rate" not in shown:
            shown += os.read(ours, 4096)
        os.close(ours)
    assert child.returncode == 0
    assert (tmp_path / "m.epoch1").exists()


def test_nohup_is_respected(tmp_path):
    arguments = map(str, ["update", 3, int(signal.SIGHUP), *training_flags(tmp_path / "m")])
    subprocess.run(["nohup", sys.executable, "-c", KILLER, *arguments], check=True, cwd=tmp_path)
    assert (tmp_path / "m.epoch2").exists()


def test_training_that_diverges_stops_and_saves_no_model(refusal, tmp_path):
    assert "diverged" in refusal(*training_flags(tmp_path / "m", "--lrate", 300))
    assert not list(tmp_path.glob("m.epoch*"))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimizer_trains_at_its_default_rate(optimizer, network, tmp_path):
    flags = ["--optimizer", optimizer, "-D", 32, "-H", 32, "-B", 16]
    network(*training_flags(tmp_path / "m", *flags, text="train"))
    history = json.loads((tmp_path / "m.history.json").read_text())
    assert history["settings"]["lrate"] == OPTIMIZERS[optimizer].default_rate
    assert history["epochs"][-1]["dev_loss"] < 0.85 * history["epochs"][0]["dev_loss"]
