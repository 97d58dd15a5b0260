"""A grid of experiments, run side by side."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from unkmt.errors import UserError
from unkmt.experiments.description import LEARNT, Experiment
from unkmt.experiments.finished_runs import RESULT
from unkmt.experiments.pipeline import Failed, Job, Pipeline, claim, with_treatments
from unkmt.experiments.published import SEED
from unkmt.system.cores import thread_limit, usable_cores
from unkmt.system.files import copy_file, exclusive, open_log, read_json
from unkmt.system.guard import folders
from unkmt.text.lines import write_lines

LOG = "log.txt"


def grid_name(experiment: Experiment) -> str:
    """Such as `words-t3` or `bpe-m2000-t3-from-unigram-best`."""
    source, target = experiment.source, experiment.target
    learns = not experiment.parent and {source.segmenter, target.segmenter} & set(LEARNT)
    return (
        f"{target.segmenter}{f'-m{target.merges}' * bool(learns)}-t{target.threshold}"
        + f"-from-{source.segmenter}" * (source.segmenter != "words")
        + f"-{experiment.style}" * (experiment.style != "pattern")
    )


def run_sweep(
    experiments: Iterable[Experiment],
    out: Path,
    treatments: Sequence[str],
    at_a_time: int | None,
    overwrite: bool,
) -> None:
    """Small networks gain little from threads, so each core gets a run of its own."""
    cells = [
        with_treatments(Job(e, out / e.name), treatments if e.target.segmenter == "words" else [])
        for e in experiments
    ]
    for cell in cells:
        claim(cell, overwrite)
        if not (folders.is_run(cell[0].folder) or (out / folders.SWEEP_LOCK).exists()):
            folders.require_none([cell[0].folder / LOG], cell[0].folder, "a run folder")
    cores = usable_cores()
    at_a_time = min(at_a_time or cores, len(cells))
    pipeline = Pipeline(overwrite, thread_limit(max(1, cores // at_a_time)) | os.environ)
    write_lines("-", [f"Runs: {len(cells)}, {at_a_time} at a time, each with a {LOG} below {out}"])
    with (
        exclusive(out / folders.SWEEP_LOCK, out),
        pipeline.running(),
        ThreadPoolExecutor(at_a_time) as pool,
    ):
        try:
            outcomes = as_completed([pool.submit(_run_cell, pipeline, cell) for cell in cells])
            for done, outcome in enumerate(outcomes, 1):
                write_lines("-", [f"[{done}/{len(cells)}] {outcome.result()}"])
        finally:
            pipeline.stop()  # after a failure, the others save a checkpoint


def _run_cell(pipeline: Pipeline, cell: list[Job]) -> str:
    folder = cell[0].folder
    if pipeline.stopped_by:
        raise Failed(1)
    if not folder.exists():
        _borrow_preparation(folder)
    try:
        with open_log(folder / LOG) as log:
            pipeline.run(cell, log)
    except Failed:
        if pipeline.stopped_by:
            raise
        last = (folder / LOG).read_text(encoding="utf-8", errors="replace").splitlines()[-1]
        raise UserError(f"{folder}: {last.removeprefix('error: ')}") from None
    result = read_json(folder / RESULT)
    recall = "none" if result["rare_recall"] is None else f"{result['rare_recall']:.3f}"
    return f"{folder.name}: {result['unk']} UNK, rare recall {recall}, bleu {result['bleu']:.3f}"


def _borrow_preparation(folder: Path) -> None:
    """Copy the text of a finished run with another seed. The stages check what they find."""
    if finished := next(folder.parent.glob(f"{SEED.sub('-s[0-9]*', folder.name)}/{RESULT}"), None):
        for part in "stages", "corpus", "text":  # the stages first: they mark the folder as a run
            for path in filter(Path.is_file, (finished.parent / part).glob("*")):
                copy_file(path, folder / part / path.name)
