"""`unkmt stage`: a recipe's step, skipped only if its command, inputs and outputs are unchanged.

It runs in the run's folder. Every file that the command names is an input, unless it is an output.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.system.files import read_json, remove, sha256, write_json
from unkmt.system.guard import Kind, folders, kinds
from unkmt.system.signals import ending_signals

RESULT = Path("result.json")
PROGRAMS = {"unkmt": [sys.executable, "-m", "unkmt"], "python": [sys.executable]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument(
        "--makes", nargs="+", default=[], metavar="FILE", help="outputs besides the one after -o"
    )
    parser.add_argument("--reads", nargs="+", default=[], metavar="FILE", help="unnamed inputs")
    parser.add_argument("command", nargs="+", help="after --")


def _hashes(names: list[str]) -> dict[str, str]:
    return {name: sha256(name) for name in names if Path(name).is_file()}


def run(args: argparse.Namespace) -> None:
    command = args.command
    outputs = args.makes + [command[i + 1] for i, word in enumerate(command[:-1]) if word == "-o"]
    record_file = Path("stages", f"{args.name}.json")
    guard.updates(record_file)
    inputs = _hashes([word for word in command + args.reads if word not in outputs])
    wanted = {"command": command, "inputs": inputs, "version": version("unkmt")}
    downloads = any("://" in word for word in command)  # which may have changed since
    if (
        not downloads
        and _record(record_file).items() >= (wanted | {"outputs": _hashes(outputs)}).items()
    ):
        print(f"== {args.name}: up to date", flush=True)
        return
    print(f"== {args.name}", flush=True)
    environment = dict(os.environ)
    if folders.is_run(Path.cwd()):
        environment[folders.STAGE_VARIABLE] = str(Path.cwd())
    else:
        foreign = filter(kinds.is_foreign, (record_file, RESULT))
        folders.require_none(foreign, Path.cwd(), "a run folder")
    for folder in [Path(), *filter(folders.is_branch, Path.cwd().iterdir())]:  # they share files
        remove(folder / RESULT, Kind.RESULT)
    remove(record_file, Kind.STAGE)
    started = time.monotonic()
    if status := _call(PROGRAMS.get(command[0], command[:1]) + command[1:], environment):
        sys.exit(status if status > 0 else 128 - status)
    seconds = time.monotonic() - started
    write_json(record_file, wanted | {"outputs": _hashes(outputs), "seconds": seconds})


def _record(path: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged, so that the stage is done again."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, UserError, TypeError, ValueError):
        return {}


def _call(command: list[str], environment: dict[str, str]) -> int:
    """Pass signals on and wait, so that training can write its checkpoint."""
    # With our descriptors, it holds the recipe's lock too.
    with subprocess.Popen(command, close_fds=False, env=environment) as child:
        for number in (signal.SIGINT, *ending_signals()):
            signal.signal(number, lambda number, _: child.send_signal(number))
        return child.wait()
