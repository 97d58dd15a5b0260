"""Training under mpiexec, on this machine."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from toy import SCRIPT, training_flags

pytest.importorskip("mpi4py")
MPIEXEC = Path(sys.executable).with_name("mpiexec")

# Rank 1 fails in its fifth update, in the way given first.
FAILING_RANK = """
import os, signal, sys, unkmt
from unkmt.cli.network import main
from unkmt.training.trainer import Trainer
update = Trainer.update
def failing(self, batch, rate, step, tally):
    if self.team.rank == 1 and step == 5:
        if sys.argv[1] == "exception":
            raise RuntimeError("rank 1 broke")
        os.kill(os.getpid(), getattr(signal, sys.argv[1]))
    return update(self, batch, rate, step, tally)
Trainer.update = failing
main(sys.argv[2:])
"""


def launch(ranks, *arguments):
    command = [MPIEXEC if MPIEXEC.exists() else "mpiexec", "-n", ranks, sys.executable, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("ranks", "more"),
    [(2, []), (3, ["--optimizer", "MomentumSGD", "--lrate", 0.1])],
)
def test_ranks_make_the_single_process_update(ranks, more, network, tmp_path):
    more = [*more, "--dropout-rate", 0]  # batches here have 1 to 5 sentences
    alone = network(*training_flags(tmp_path / "one", *more))
    done = launch(ranks, SCRIPT, *training_flags(tmp_path / "many", *more))
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == len(alone.splitlines())
    one, many = np.load(tmp_path / "one.epoch2"), np.load(tmp_path / "many.epoch2")
    for name in one:
        np.testing.assert_allclose(many[name], one[name], atol=2e-5)


def test_a_dead_rank_ends_the_job_and_it_resumes_exactly(tmp_path):
    more = ["--optimizer", "Adam", "--lrate", 0.01]
    assert launch(2, SCRIPT, *training_flags(tmp_path / "whole", *more)).returncode == 0
    flags = training_flags(tmp_path / "cut", *more)
    broken = launch(2, "-c", FAILING_RANK, "exception", *flags, "--checkpoint-seconds", 0)
    assert broken.returncode
    assert "rank 1 broke" in broken.stderr
    assert launch(2, "-c", FAILING_RANK, "SIGKILL", *flags).returncode
    assert "# Stopped" in launch(2, "-c", FAILING_RANK, "SIGTERM", *flags).stdout
    assert "after 0 epochs and 5 batches" in launch(2, SCRIPT, *flags).stdout
    assert (tmp_path / "cut.epoch2").read_bytes() == (tmp_path / "whole.epoch2").read_bytes()


def test_a_users_mistake_ends_the_job_without_a_traceback(tmp_path):
    done = launch(2, SCRIPT, *training_flags(tmp_path / "m", "--enc-data-file", "-"))
    assert done.returncode
    assert "not under mpiexec" in done.stderr
    assert "Traceback" not in done.stderr
