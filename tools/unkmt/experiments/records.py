"""The part of a run that may be shared: its result, learning curve and translations."""

from collections.abc import Sequence
from pathlib import Path

from unkmt.errors import UserError
from unkmt.experiments.finished_runs import CURVE, OUTPUT, RESULT, Run
from unkmt.experiments.stored import FORMAT_VERSION
from unkmt.system import guard
from unkmt.system.files import copy_file, write_json
from unkmt.system.guard import Kind
from unkmt.system.guard.folders import is_record, require_none


def record_runs(runs: Sequence[Run], destination: Path) -> list[Path]:
    """Copy what may be shared, which is no line of the corpus. One bad run stops them all."""
    targets: dict[Path, Run] = {}
    for run in runs:
        if stale := run.staleness():
            raise UserError(stale)
        if not run.result["corpus"]["pinned"]:
            raise UserError(
                f"{run.folder} is not on the pinned corpus, so nobody could rescore its record"
            )
        target = destination / run.scale / run.name
        if target in targets and targets[target].seed != run.seed:
            target = target.with_name(f"{run.name}-s{run.seed}")
        if target in targets:
            raise UserError(f"{targets[target].folder} and {run.folder} would both go to {target}")
        targets[target] = run
        _plan_record(run, target)
    for target, run in targets.items():
        # The curve goes first, since it marks the folder as a record.
        write_json(target / CURVE, {"format_version": FORMAT_VERSION, "epochs": run.epochs})
        copy_file(run.folder / OUTPUT, target / OUTPUT, Kind.RECORDED)
        write_json(target / RESULT, run.result | run.scores)  # an older release's are renewed
    return list(targets)


def _plan_record(run: Run, target: Path) -> None:
    parts = {CURVE: Kind.HISTORY, OUTPUT: Kind.RECORDED, RESULT: Kind.RESULT}
    paths = [target / name for name in parts]
    if not is_record(target):
        require_none([*paths, target / "stages"], target, "a record")
    elif target.samefile(run.folder):  # renewing a record where it is
        guard.updates(*paths)
    for name, kind in parts.items():
        guard.plan(target / name, kind=kind)
