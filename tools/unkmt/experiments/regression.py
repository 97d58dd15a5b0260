"""Has a run got worse than our recorded one, or than the thesis's table?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unkmt.experiments import presets, published, tolerances
from unkmt.experiments.finished_runs import OUTPUT, RESULT, Run, read_result
from unkmt.metrics.scored_text import Reader
from unkmt.text.lines import require_same_length

PASSED, REGRESSION, STALE, UNCHECKED = "passed", "REGRESSION", "STALE", "not checked"


@dataclass(frozen=True)
class Check:
    run: str
    scale: str
    against: str
    status: str
    detail: str

    @property
    def failed(self) -> bool:
        return self.status in (REGRESSION, STALE)


def checkout_results() -> Path | None:
    """recipes/results, if this package runs from a checkout that has it."""
    checkout = Path(__file__).resolve().parents[3]
    folder = checkout / "recipes/results"
    return folder if (checkout / "LSTMEncDecAttn.py").exists() and folder.is_dir() else None


def check_runs(runs: Sequence[Run], recorded: Path | None) -> list[Check]:
    folders = sorted(path.parent for path in recorded.rglob(RESULT)) if recorded else []
    records = _Records({folder: read_result(folder) for folder in folders})
    return [
        Check(run.label, run.scale, *outcome) for run in runs for outcome in _outcomes(run, records)
    ]


@dataclass
class _Records:
    """Each is read and scored once, however many runs are held against it."""

    results: Mapping[Path, dict[str, Any]]
    _runs: dict[Path, Run] = field(default_factory=dict)

    def beside(self, run: Run, folder: Path) -> Run:
        """The split is the same, so this run's references serve and nothing is fetched."""
        if folder not in self._runs or not self._runs[folder].same_test_set(run):
            outputs = Reader().sentences(folder / OUTPUT)
            require_same_length(folder / OUTPUT, len(outputs), "the test set", len(run.references))
            record = replace(run, folder=folder, result=self.results[folder], outputs=outputs)
            record.training_counts = None  # no check needs the rare words
            self._runs[folder] = record
        return self._runs[folder]


def _outcomes(run: Run, records: _Records) -> Iterator[tuple[str, str, str]]:
    if stale := run.staleness():
        yield f"its {RESULT}", STALE, stale
    yield "recorded run", *_against_record(run, records)
    if not run.differences:
        yield "thesis", *_against_thesis(run)


def _against_record(run: Run, records: _Records) -> tuple[str, str]:
    if not records.results:
        return UNCHECKED, "no recorded runs were found"
    if run.folder.resolve() in map(Path.resolve, records.results):
        return UNCHECKED, "this is the recorded run"
    reason = "no recorded run of this name and scale"
    for folder, result in records.results.items():
        if (result["name"], result["scale"]) != (run.name, run.scale):
            continue
        if result["corpus"]["split_sha256"] != run.result["corpus"]["split_sha256"]:
            reason = "the recorded run used another corpus or split"
        elif switched := presets.differing_by_release(
            run.name, run.result["settings"], result["settings"]
        ):
            reason = f"the recorded run has another release's preset: {', '.join(switched)} differs"
        else:
            return _compare(run, records.beside(run, folder))
    return UNCHECKED, reason


def _compare(run: Run, record: Run) -> tuple[str, str]:
    if stale := record.staleness():
        return STALE, stale
    bleu, unk = record.scores["bleu"], record.scores["unk"]
    most_unk = unk * tolerances.RECORDED_UNK_FACTOR + tolerances.UNK_SLACK
    limits = [
        _Limit("bleu", run.scores["bleu"], bleu, bleu - tolerances.RECORDED_BLEU, 3),
        _Limit("unk", run.scores["unk"], unk, int(most_unk), 0),
    ]
    ours, loss = run.result["dev_sentence_loss"], record.result["dev_sentence_loss"]
    if ours is not None and loss is not None:
        limits.append(_Limit("dev loss", ours, loss, loss * tolerances.RECORDED_LOSS_FACTOR, 2))
    status, detail = _judge(limits)
    changed = [
        name
        for part in ("settings", "search")
        for name, value in record.result[part].items()
        if (run.result[part].get(name) or None) != (value or None)
    ]
    return status, f"{detail}; other settings: {', '.join(changed)}" if changed else detail


def _against_thesis(run: Run) -> tuple[str, str]:
    _, unk, bleu = published.PATTERNS[run.name]
    most_unk = unk * tolerances.THESIS_UNK_FACTOR + tolerances.UNK_SLACK
    ours = run.scores["bleu_thesis"]
    status, detail = _judge(
        [
            _Limit("bleu_thesis", ours, bleu, bleu - tolerances.THESIS_BLEU, 3),
            _Limit("unk", run.scores["unk"], unk, int(most_unk), 0),
        ]
    )
    if ours > bleu + tolerances.THESIS_BLEU:
        detail += "; BLEU is higher than another split and seed explain"
    return status, detail


@dataclass(frozen=True)
class _Limit:
    metric: str
    value: float
    baseline: float
    limit: float  # lies on the bad side of the baseline
    digits: int

    @property
    def broken(self) -> bool:
        return self.value < self.limit if self.limit < self.baseline else self.value > self.limit

    def __str__(self) -> str:
        value, baseline, limit = (
            f"{number:.{self.digits}f}" for number in (self.value, self.baseline, self.limit)
        )
        bound = "BEYOND the limit of" if self.broken else "limit"
        return f"{self.metric} {value} against {baseline} ({bound} {limit})"


def _judge(limits: Sequence[_Limit]) -> tuple[str, str]:
    status = REGRESSION if any(limit.broken for limit in limits) else PASSED
    return status, "; ".join(map(str, limits))
