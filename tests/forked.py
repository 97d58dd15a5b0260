"""Command lines in forks of the test process, which has paid for imports and kernels already.

A recipe has some fifteen stages, and starting Python for each would take most of the tests' time.
"""

import importlib
import os
import runpy
import sys
import tempfile
import traceback
from pathlib import Path

from toy import SCRIPT
from unkmt import cli
from unkmt.cli import network
from unkmt.experiments import pipeline
from unkmt.model.networks import load_network
from unkmt.system.guard.folders import STAGE_VARIABLE

for name in "run", "sweep", "pack", "translate", "unseen", "result", "compare", "lexicon", "mark":
    importlib.import_module(f"unkmt.cli.{name}")


def unkmt_in(folder, *words, **variables):
    """The exit status, and standard output and error together."""
    with tempfile.TemporaryFile() as output:
        status = _fork(["unkmt", *words], folder, output, variables)
        output.seek(0)
        return status, output.read().decode()


def _fork(command, folder, output, variables):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status = 1
    try:
        os.chdir(folder)
        os.environ.update(variables)
        for descriptor in (1, 2) if output else ():
            os.dup2(output.fileno(), descriptor)
        sys.stdout, sys.stderr = (os.fdopen(n, "w", 1, "utf-8", closefd=False) for n in (1, 2))
        pipeline.Pipeline._call = _call_stage
        _main(*map(str, command))
        status = 0
    except SystemExit as stop:
        status = stop.code or 0 if isinstance(stop.code, int | None) else 1
        print(stop.code if isinstance(stop.code, str) else "", end="\n" * (status == 1), flush=True)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _call_stage(self, command, home, log):
    if status := _fork(command, home, log, {STAGE_VARIABLE: str(home.resolve())}):
        raise pipeline.Failed(status)


def _main(program, *words):
    if program == "unkmt":
        return cli.main(list(words))
    script, sys.argv = Path(words[0]), list(words)
    if script.parent.name == "appendix":
        return runpy.run_path(script, run_name="__main__")
    return network.main(list(words[1:]), load_network(None if script == SCRIPT else script))
