"""Running recipes/run_variant.sh for each cell of a grid, side by side."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unkmt.errors import UserError
from unkmt.text.lines import write_lines

PLAIN = ("words", "chars")
SEGMENTERS = (*PLAIN, "bpe", "bpe-words", "bpe-dropout", "unigram", "unigram-words")
TREATMENTS = ("suppress", "copy", "dictionary")
LOG = "log.txt"
THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")


@dataclass(frozen=True)
class Cell:
    seed: int
    source: str
    target: str
    merges: int
    threshold: int
    training: str

    @property
    def variant(self) -> str:
        """Such as `words-t3` or `bpe-m2000-t3-from-unigram-best`."""
        merges = "" if self.source in PLAIN and self.target in PLAIN else f"-m{self.merges}"
        source = "" if self.source == "words" else f"-from-{self.source}"
        training = "" if self.training == "pattern" else f"-{self.training}"
        return f"{self.target}{merges}-t{self.threshold}{source}{training}"

    @property
    def name(self) -> str:
        return f"{self.variant}-s{self.seed}"


def recipe() -> Path:
    """The checkout's, or else the copy that setup.py puts in the package."""
    package = Path(__file__).resolve().parent
    root = package / "_checkout" if (package / "_checkout").exists() else package.parents[1]
    return root / "recipes" / "run_variant.sh"


def run_cells(
    cells: Sequence[Cell],
    out: Path,
    treatments: Sequence[str],
    options: Sequence[str],
    jobs: int | None,
) -> None:
    """Small networks gain little from threads, so each core gets a run of its own."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    jobs = min(jobs or cores, len(cells))
    environment = dict.fromkeys(THREAD_COUNTS, str(max(1, cores // jobs))) | os.environ
    environment["UNKMT_PYTHON"] = sys.executable
    waiting, running = list(cells), dict[Cell, subprocess.Popen[bytes]]()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    write_lines("-", [f"Runs: {len(cells)}, {jobs} at a time, each with a {LOG} below {out}"])
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                cell = waiting.pop(0)
                running[cell] = _start(cell, out, treatments, options, environment)
            time.sleep(0.05)
            for cell in [cell for cell, process in running.items() if process.poll() is not None]:
                outcome = _outcome(out / cell.name, running.pop(cell).returncode)
                done = len(cells) - len(waiting) - len(running)
                write_lines("-", [f"[{done}/{len(cells)}] {cell.name}: {outcome}"])
    finally:
        for process in running.values():
            process.terminate()  # training saves a checkpoint
        for process in running.values():
            process.wait()


def _start(
    cell: Cell,
    out: Path,
    treatments: Sequence[str],
    options: Sequence[str],
    environment: dict[str, str],
) -> subprocess.Popen[bytes]:
    folder = out / cell.name
    if not folder.exists():
        _borrow_preparation(cell, out)
    folder.mkdir(exist_ok=True)
    own = vars(cell) | {"name": cell.name, "out": folder}
    own["unknown"] = ",".join(treatments) if cell.target == "words" else ""
    flags = [f"--{name}={value}" for name, value in own.items()]
    with (folder / LOG).open("ab") as log:
        return subprocess.Popen(
            ["bash", recipe(), *flags, *options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
        )


def _borrow_preparation(cell: Cell, out: Path) -> None:
    """Copy the text of a finished run with another seed. The stages check what they find."""
    if finished := next(out.glob(f"{cell.variant}-s[0-9]*/result.json"), None):
        for part in "corpus", "text", "stages":
            if (finished.parent / part).is_dir():
                shutil.copytree(finished.parent / part, out / cell.name / part)


def _outcome(folder: Path, status: int) -> str:
    if status:
        lines = (folder / LOG).read_text(encoding="utf-8", errors="replace").splitlines()
        cause = lines[-1].removeprefix("error: ") if lines else f"status {status}"
        raise UserError(f"{folder}: {cause}")
    result = json.loads((folder / "result.json").read_bytes())
    recall = "none" if result["rare_recall"] is None else f"{result['rare_recall']:.3f}"
    return f"{result['unk']} UNK, rare recall {recall}, bleu {result['bleu']:.3f}"
