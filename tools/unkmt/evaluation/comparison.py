"""Measure runs against each other, in groups that are fair to compare."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from unkmt.evaluation import published
from unkmt.evaluation.audit import Reading, audit
from unkmt.evaluation.bleu import Estimate, estimate, paired_p_value
from unkmt.evaluation.claims import Difference, Verdict, judge_slides, judge_thesis
from unkmt.evaluation.runs import Run


@dataclass(frozen=True)
class Group:
    """The thesis's patterns, or the slides' models, at one scale and on one split."""

    title: str
    runs: list[Run]
    estimates: dict[str, dict[str, Estimate]]  # by run, then by metric
    differences: list[Difference]
    verdicts: list[Verdict]
    audit: list[Reading]

    @property
    def of_patterns(self) -> bool:
        return _is_pattern(self.runs[0])

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "scale": self.runs[0].scale,
            "runs": [self._run_as_json(run) for run in self.runs],
            "paired": list(map(asdict, self.differences)),
            "claims": list(map(asdict, self.verdicts)),
            "audit": list(map(asdict, self.audit)),
        }

    def _run_as_json(self, run: Run) -> dict[str, Any]:
        return {
            "name": run.name,
            "label": run.label,
            **run.scores,
            "margins": {metric: e.margin for metric, e in self.estimates[run.label].items()},
            "dev_sentence_loss": run.result["dev_sentence_loss"],
            "comparable_with_thesis": not run.differences,
            "published": published.PATTERNS[run.name]._asdict()
            if self.of_patterns
            else {"log_likelihood": published.TREE_MODELS[run.name]},
        }


def compare(runs: Sequence[Run], *, with_audit: bool = False) -> list[Group]:
    alike = defaultdict(list)
    for run in runs:
        kind = f"{'Patterns' if _is_pattern(run) else 'Tree models'} at {run.scale} scale"
        split = run.result["corpus"]["split_sha256"]
        alike[kind, split, tuple(run.sources), tuple(run.references)].append(run)
    kinds = [kind for kind, *_ in alike]
    return [
        _measure(kind if kinds.count(kind) == 1 else f"{kind}, split {split[:8]}", same, with_audit)
        for (kind, split, *_), same in alike.items()
    ]


def omissions(groups: Sequence[Group]) -> list[str]:
    """What a reader might look for and will not find, and why."""
    scales = {group.runs[0].scale for group in groups if group.of_patterns}
    missing = bool(scales) and "thesis" not in scales
    return ["Thesis scale: not run, or not among these folders."] * missing + [
        f'No paired test between "{one.title}" and "{other.title}": '
        + (
            "they differ in scale or training data."
            if one.runs[0].same_test_set(other.runs[0])
            else "their test sets differ."
        )
        for one, other in combinations(groups, 2)
        if one.of_patterns == other.of_patterns
    ]


def _measure(title: str, runs: list[Run], with_audit: bool) -> Group:
    of_patterns = _is_pattern(runs[0])
    words = {"bleu": {run: run.words for run in runs}}
    pairs = [(runs[0], run) for run in runs[1:]]  # the slides' models, against the baseline
    if of_patterns:
        words["bleu_thesis"] = {run: run.thesis_words for run in runs}
        pairs = list(combinations(runs, 2))
    references = runs[0].reference_words
    estimates = {
        run.label: {metric: estimate(words[metric][run], references) for metric in words}
        for run in runs
    }
    differences = [
        Difference(
            first.label,
            second.label,
            metric,
            second.scores[metric] - first.scores[metric],
            paired_p_value(words[metric][first], words[metric][second], references),
        )
        for first, second in pairs
        for metric in words
    ]
    verdicts = judge_thesis(runs, differences) if of_patterns else judge_slides(runs)
    readings = audit(runs) if with_audit and of_patterns else []
    return Group(title, runs, estimates, differences, verdicts, readings)


def _is_pattern(run: Run) -> bool:
    return run.name in published.PATTERNS
