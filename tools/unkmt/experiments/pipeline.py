"""Running experiments: each stage is a process, skipped only if nothing about it has changed."""

import filecmp
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from unkmt.errors import UserError
from unkmt.experiments import presets
from unkmt.experiments.description import Experiment
from unkmt.experiments.finished_runs import RESULT
from unkmt.experiments.stages import Stage, Word, flags, model_prefix, result_command, stages
from unkmt.model.networks import load_network
from unkmt.system import guard
from unkmt.system.files import exclusive, link, read_json, remove, sha256, write_json
from unkmt.system.guard import Kind, folders
from unkmt.system.signals import ending_signals
from unkmt.text.corpus import RECORD
from unkmt.training.checkpoints import RunFiles

PROGRAMS = {"python": [sys.executable], "unkmt": [sys.executable, "-P", "-m", "unkmt"]}
_REMEDY = "choose another --out, or add --overwrite"
LINKS = {"text": ("corpus", "text"), "model": ("model",)}  # the folders of a part that is shared


@dataclass(frozen=True)
class Job:
    """An experiment and its place."""

    experiment: Experiment
    folder: Path
    shared: tuple[str, ...] = ()  # the parts that lie in the folder above

    @property
    def links(self) -> list[str]:
        return [name for part in self.shared for name in LINKS[part]]

    def home(self, stage: Stage) -> Path:
        return self.folder.parent if stage.part in self.shared else self.folder


def with_treatments(job: Job, treatments: Sequence[str]) -> list[Job]:
    """The job, and then further decodings of its model, each in a folder inside its own."""
    treated = map(job.experiment.treated, treatments)
    return [job, *(Job(e, job.folder / e.name, ("text", "model")) for e in treated)]


def _steps(jobs: Sequence[Job]) -> Iterator[tuple[Job, list[Stage]]]:
    """A shared stage is the first job's alone."""
    seen = set()
    for job in jobs:
        own = [
            stage for stage in stages(job.experiment) if (job.home(stage), stage.name) not in seen
        ]
        seen |= {(job.home(stage), stage.name) for stage in own}
        yield job, own


def script(jobs: Sequence[Job]) -> Iterator[str]:
    """The same work for bash, with no skipping."""

    def line(command: Sequence[Word]) -> str:
        return shlex.join(map(str, command))

    yield from ("#!/usr/bin/env bash", "set -euo pipefail")
    yield from (f'{name}() {{ command {line(words)} "$@"; }}' for name, words in PROGRAMS.items())
    here = None
    for job, own in _steps(jobs):
        steps = [(job.home(stage), stage.name, stage.command) for stage in own]
        for home, name, command in [*steps, (job.folder, "result", result_command(job.experiment))]:
            yield f"\n# {name}"
            if here != home:
                here = home
                yield from (line(["mkdir", "-p", home]), line(["cd", home]))
                links = job.links if home == job.folder else []
                yield from (line(["ln", "-sfn", f"../{name}", name]) for name in links)
            yield line(command)


def claim(jobs: Sequence[Job], overwrite: bool) -> None:
    """Refuse now, and with nothing touched, what any job would refuse in its turn."""
    for job in jobs:
        for folder in [job.folder.parent] * bool(job.shared) + [job.folder]:
            folders.claim_run(folder, job.experiment.learns_dictionary and folder == job.folder)
        if not overwrite and "model" not in job.shared:
            for member in range(job.experiment.models):
                _require_same_training(job, member)


def _require_same_training(job: Job, member: int) -> None:
    """By its flags. Training itself checks the data, and the rest."""
    experiment, network = job.experiment, load_network(job.experiment.network)
    with guard.unwatched():  # its files do not thereby become inputs
        trained = RunFiles(job.folder / model_prefix(member)).trained_with(network) or {}
    switches = {name: network.defaults.get(name, 0) for name in presets.CHANGED_SINCE}
    wanted = switches | experiment.training_flags
    free = "epoch", *["random_seed"] * bool(member)
    theirs = {k: trained[k] for k, v in wanted.items() if k not in free and trained.get(k, v) != v}
    if not theirs or "setting" in wanted:  # which overrules the flags
        return
    released = presets.as_released(experiment).training
    switched = switches.keys() & theirs.keys()
    is_earlier = all(released.get(k) == value for k, value in theirs.items())
    if is_earlier or any(bool(theirs[k]) == bool(released.get(k)) for k in switched):
        release = presets.EARLIER_RELEASE
        raise UserError(
            f"{job.folder} holds a model with the preset of release {release}; "
            f"to carry it on, add --release {release}, or else {_REMEDY}"
        )
    was = ", ".join(f"{flags({name: 0})[0]} was {value}" for name, value in theirs.items())
    raise UserError(f"{job.folder} holds a different run ({was}); {_REMEDY}")


class Failed(Exception):
    """A stage ended with this status, and has said why."""


@dataclass
class Pipeline:
    """Its methods may run in several threads, each on jobs of its own."""

    overwrite: bool = False
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    stopped_by: int = 0
    _children: set[subprocess.Popen[bytes]] = field(default_factory=set)
    _starting: threading.RLock = field(default_factory=threading.RLock)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Pass signals on and wait, so that training can write its checkpoint."""
        numbers = signal.SIGINT, *ending_signals()
        before = {n: signal.signal(n, lambda number, _: self.stop(number)) for n in numbers}
        try:
            with guard.unwatched():  # the folders are claimed, and each stage guards itself
                yield
        except Failed as failure:
            sys.exit(128 + self.stopped_by if self.stopped_by else failure.args[0])
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def stop(self, number: int = signal.SIGTERM) -> None:
        with self._starting:
            self.stopped_by = self.stopped_by or number
            for child in list(self._children):
                child.terminate()

    def run(self, jobs: Sequence[Job], log: BinaryIO | None = None) -> None:
        for job, own in _steps(jobs):
            root = job.folder.parent if job.shared else job.folder
            with exclusive(root / folders.RECIPE_LOCK, root):
                if len(jobs) > 1:
                    _say(f"# Run {jobs.index(job) + 1} of {len(jobs)}: {job.experiment.name}", log)
                for name in job.links:
                    link(job.folder / name, f"../{name}")
                for stage in own:
                    self._run_stage(stage, job.home(stage), log)
                self._call(result_command(job.experiment), job.folder, log)

    def _run_stage(self, stage: Stage, home: Path, log: BinaryIO | None) -> None:
        def hashes(paths: Sequence[Path]) -> list[list[str]]:
            return [[_portable(p), sha256(home / p)] for p in paths if (home / p).is_file()]

        record = home / "stages" / f"{stage.name}.json"
        command = list(map(_portable, stage.command))
        wanted = {"command": command, "inputs": hashes(stage.inputs), "version": version("unkmt")}
        with suppress(FileNotFoundError, UserError, AttributeError):  # missing, or damaged
            if read_json(record).items() >= (wanted | {"outputs": hashes(stage.makes)}).items():
                return _say(f"== {stage.name}: up to date", log)
        _say(f"== {stage.name}", log)
        runs = [home, *filter(folders.is_branch, home.iterdir())]  # they share files
        has_model = any(any(folder.glob("model/*.epoch*")) for folder in runs)
        if stage.name == "corpus" and has_model and not self.overwrite:
            self._require_same_text(stage, home, log)
        for folder in runs:
            remove(folder / RESULT, Kind.RESULT)
        write_json(record, wanted | {"outputs": None})  # stale, but still marks the folder as ours
        started = time.monotonic()
        overwrite = ["--overwrite"] * (self.overwrite and stage.name.startswith("train"))
        self._call([*stage.command, *overwrite], home, log)
        seconds = time.monotonic() - started
        write_json(record, wanted | {"outputs": hashes(stage.makes), "seconds": seconds})

    def _require_same_text(self, stage: Stage, home: Path, log: BinaryIO | None) -> None:
        """The split that a model was trained on may be one that nothing can make again."""
        old = home / "corpus"
        if not all((home / path).is_file() for path in stage.makes):
            return
        with tempfile.TemporaryDirectory() as scratch:
            self._call([*stage.command, "--out", scratch], home, log)
            hashes = {read_json(Path(f, RECORD)).get("split_sha256") for f in (old, scratch)}
            names = [path.name for path in stage.makes if path.stem in ("train", "dev")]
            if len(hashes - {None}) > 1 and filecmp.cmpfiles(old, scratch, names, False)[1]:
                raise UserError(f"{home} holds a model that was trained on other text; {_REMEDY}")

    def _call(self, command: Sequence[Word], home: Path, log: BinaryIO | None) -> None:
        environment = {**self.environment, folders.STAGE_VARIABLE: str(home.resolve())}
        words = [*PROGRAMS[str(command[0])], *command[1:]]
        with self._starting:
            if self.stopped_by:
                raise Failed(128 + self.stopped_by)
            child = subprocess.Popen(words, cwd=home, env=environment, stdout=log, stderr=log)
            self._children.add(child)
            if self.stopped_by:  # the handler ran on this very thread, before the line above
                child.terminate()
        status = child.wait()
        self._children.remove(child)
        if status:
            raise Failed(status if status > 0 else 128 - status)


def _portable(word: Word) -> str:
    """A file outside the run folder counts by its name and content, and not by its place."""
    return word.name if isinstance(word, Path) and word.is_absolute() else str(word)


def _say(line: str, log: BinaryIO | None) -> None:
    stream = log or sys.stdout.buffer
    stream.write(f"{line}\n".encode())
    stream.flush()
