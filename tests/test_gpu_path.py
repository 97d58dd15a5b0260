"""The GPU path, through a stand-in for CuPy that refuses what CuPy refuses.

Chainer looks for CuPy once, so these tests get a process of their own.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest

from toy import ROOT

STAND_IN = ROOT / "tests/strict_cupy"


@pytest.mark.skipif(not shutil.which("c++"), reason="the kernels need a C++ compiler")
@pytest.mark.parametrize(
    ("tests", "count"),
    [
        ([ROOT / "tests/test_parity.py", "-k", "gpu"], 28),
        ([ROOT / "tests/test_on_gpu.py", STAND_IN / "scenarios.py"], 45),
    ],
    ids=["parity", "scenarios"],
)
def test_with_the_stand_in(tests, count, tmp_path, tmp_path_factory):
    folders = os.pathsep.join(filter(None, [str(STAND_IN), os.environ.get("PYTHONPATH")]))
    kernels = str(tmp_path_factory.getbasetemp())
    environment = os.environ | {"STRICT_CUPY_KERNELS": kernels, "PYTHONPATH": folders}
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "work", *tests]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert re.search(rf"\b{count} passed", done.stdout)
