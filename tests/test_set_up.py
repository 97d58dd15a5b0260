"""What the scripts say when they cannot install unkmt."""

import shutil
import subprocess

from toy import ROOT


def refusal(clone):
    (clone / "recipes").mkdir()
    (clone / ".python-version").write_text("3.99\n")
    common = shutil.copy(ROOT / "recipes/common.sh", clone / "recipes")
    script = f"source '{common}'; find_python '' no_such_module"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    return line


def test_a_missing_python_is_named(tmp_path):
    assert "install python3.99" in refusal(tmp_path)
    assert not (tmp_path / ".venv").exists()


def test_an_environment_of_another_python_is_kept_and_named(tmp_path):
    pip = tmp_path / ".venv/bin/pip"
    pip.parent.mkdir(parents=True)
    pip.touch(0o755)
    assert ".venv is not of Python 3.99" in refusal(tmp_path)
    assert pip.exists()
