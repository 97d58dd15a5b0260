"""`unkmt stage`: a recipe's step, skipped only if its command, inputs and outputs are unchanged.

It runs in the run's folder. Every file that the command names is an input, unless it is an output.
"""

import argparse
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unkmt.errors import UserError
from unkmt.files import read_json, sha256, write_json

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
    branches = [link.with_name(RESULT.name) for link in Path().glob("*/text") if link.is_symlink()]
    for stale in (record_file, RESULT, *branches):  # a branch shares this folder's files
        stale.unlink(missing_ok=True)
    started = time.monotonic()
    if status := _call(PROGRAMS.get(command[0], command[:1]) + command[1:]):
        sys.exit(status if status > 0 else 128 - status)
    seconds = time.monotonic() - started
    write_json(record_file, wanted | {"outputs": _hashes(outputs), "seconds": seconds})


def _record(path: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged, so that the stage is done again."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, UserError, TypeError, ValueError):
        return {}


def _call(command: list[str]) -> int:
    """Pass signals on and wait, so that training can write its checkpoint."""
    with subprocess.Popen(command, close_fds=False) as child:  # it holds the recipe's lock too
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: child.send_signal(number))
        return child.wait()
