"""Running recipes/run_variant.sh for each cell of a grid, side by side."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unkmt.errors import UserError
from unkmt.system.cores import thread_limit, usable_cores
from unkmt.system.files import copy_file, open_log, read_json
from unkmt.system.guard import folders
from unkmt.system.guard.runs import claim_run
from unkmt.system.signals import ending_signals
from unkmt.text.lines import write_lines

PLAIN = ("words", "chars")
SEGMENTERS = (*PLAIN, "bpe", "bpe-words", "bpe-dropout", "unigram", "unigram-words")
TREATMENTS = ("suppress", "copy", "dictionary")
LOG = "log.txt"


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
    package = Path(__file__).resolve().parents[1]
    root = package / "_checkout" if (package / "_checkout").exists() else package.parents[1]
    return root / "recipes" / "run_variant.sh"


def claim_cells(cells: Sequence[Cell], out: Path, treatments: Sequence[str]) -> None:
    """Refuse now what any run of the sweep would refuse in its turn."""
    for cell in cells:
        folder = out / cell.name
        claim_run(folder)
        for treatment in treatments if cell.target == "words" else ():
            claim_run(folder / f"{cell.name}-{treatment}")
        if not (folders.is_run(folder) or (out / folders.SWEEP_LOCK).exists()):
            folders.require_none([folder / LOG], folder, "a run folder")


def run_cells(
    cells: Sequence[Cell],
    out: Path,
    treatments: Sequence[str],
    options: Sequence[str],
    jobs: int | None,
) -> None:
    """Small networks gain little from threads, so each core gets a run of its own."""
    cores = usable_cores()
    jobs = min(jobs or cores, len(cells))
    environment = thread_limit(max(1, cores // jobs)) | os.environ
    environment["UNKMT_PYTHON"] = sys.executable
    waiting, running = list(cells), dict[Cell, subprocess.Popen[bytes]]()
    for number in ending_signals():
        signal.signal(number, lambda number, _: sys.exit(128 + number))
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
    own = vars(cell) | {"name": cell.name, "out": folder}
    own["unknown"] = ",".join(treatments) if cell.target == "words" else ""
    flags = [f"--{name}={value}" for name, value in own.items()]
    with open_log(folder / LOG) as log:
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
        for part in "stages", "corpus", "text":  # the stages first: they mark the folder as a run
            for path in filter(Path.is_file, (finished.parent / part).glob("*")):
                copy_file(path, out / cell.name / part / path.name)


def _outcome(folder: Path, status: int) -> str:
    if status:
        lines = (folder / LOG).read_text(encoding="utf-8", errors="replace").splitlines()
        cause = lines[-1].removeprefix("error: ") if lines else f"status {status}"
        raise UserError(f"{folder}: {cause}")
    result = read_json(folder / "result.json")
    recall = "none" if result["rare_recall"] is None else f"{result['rare_recall']:.3f}"
    return f"{result['unk']} UNK, rare recall {recall}, bleu {result['bleu']:.3f}"
