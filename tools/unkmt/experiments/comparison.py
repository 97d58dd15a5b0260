"""Measure runs against each other, in groups that are fair to compare."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, product
from typing import Any

from unkmt.errors import UserError
from unkmt.experiments import published
from unkmt.experiments.against_baseline import Variant, measure_variants
from unkmt.experiments.audit import Reading, audit
from unkmt.experiments.claims import Difference, Verdict, judge_slides, judge_thesis
from unkmt.experiments.finished_runs import Run
from unkmt.experiments.seeds import by_experiment, gain, seed_variance
from unkmt.metrics.significance import Estimate

PATTERNS, TREE_MODELS, VARIANTS = "Patterns", "Tree models", "Variants"
SHOWN_VARIANTS = 4


@dataclass(frozen=True)
class Group:
    """The thesis's patterns, the slides' models or our variants, at one scale and on one split."""

    title: str
    runs: list[Run]
    estimates: dict[str, dict[str, Estimate]]  # by run, then by metric
    differences: list[Difference]
    verdicts: list[Verdict]
    audit: list[Reading]
    variants: Sequence[Variant] = ()

    @property
    def kind(self) -> str:
        return VARIANTS if self.variants else _kind(self.runs[0])

    @property
    def of_patterns(self) -> bool:
        return self.kind == PATTERNS

    @property
    def shown(self) -> list[Run]:
        """Few enough to stand side by side: a seed each, and of variants only the best."""
        ranked = sorted(self.variants, key=lambda v: (not v.is_baseline, -v.bleu.mean))
        return [variant.runs[0] for variant in ranked[:SHOWN_VARIANTS]] or [
            e.runs[0] for e in by_experiment(self.runs)
        ]

    @property
    def seed_deviation(self) -> float:
        """Of `bleu`, as its gains take it."""
        return seed_variance(by_experiment(self.runs), "bleu")[0] ** 0.5

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "scale": self.runs[0].scale,
            "runs": [self._run_as_json(run) for run in self.runs],
            "paired": list(map(asdict, self.differences)),
            "claims": list(map(asdict, self.verdicts)),
            "seed_deviation": self.seed_deviation,
            "audit": list(map(asdict, self.audit)),
            "variants": [variant.as_json() for variant in self.variants],
        }

    def _run_as_json(self, run: Run) -> dict[str, Any]:
        figures = None
        if run.name in published.PATTERNS:
            figures = published.PATTERNS[run.name]._asdict()
        elif run.name in published.TREE_MODELS:
            figures = {"log_likelihood": published.TREE_MODELS[run.name]}
        return {
            "name": run.name,
            "label": run.label,
            **run.scores,
            "margins": {
                metric: e.margin for metric, e in self.estimates.get(run.label, {}).items()
            },
            "unseen": run.result.get("unseen"),
            "dev_sentence_loss": run.result["dev_sentence_loss"],
            "comparable_with_thesis": not run.differences,
            "published": figures,
        }


def compare(
    runs: Sequence[Run], *, with_audit: bool = False, baseline: str | None = None
) -> list[Group]:
    alike: dict[tuple[Any, ...], list[Run]] = defaultdict(list)
    for run in runs:
        split = run.result["corpus"]["split_sha256"]
        alike[_kind(run), run.scale, split, tuple(run.sources), tuple(run.references)].append(run)
    if baseline and all(kind != VARIANTS for kind, *_ in alike):
        raise UserError("--baseline is for variants, and these folders have none")
    splits = Counter((kind, scale) for kind, scale, *_ in alike)
    groups = []
    for (kind, scale, split, *text), same in alike.items():
        title = f"{kind} at {scale} scale" + f", split {split[:8]}" * (splits[kind, scale] > 1)
        if kind == VARIANTS:
            patterns = alike.get((PATTERNS, scale, split, *text), [])
            groups.append(_measure_variants(title, patterns + same, baseline))
        else:
            groups.append(_measure(title, same, with_audit))
    variants = [variant for group in groups for variant in group.variants]
    names = {n for v in variants for n in (v.label, published.SEED.sub("", v.runs[0].name))}
    if baseline and baseline not in names:  # one table may lack it, as for another test set
        labels = ", ".join(dict.fromkeys(variant.label for variant in variants))
        raise UserError(f"--baseline {baseline} is none of {labels}")
    return groups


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
        if one.kind == other.kind
    ]


def _measure(title: str, runs: list[Run], with_audit: bool) -> Group:
    of_patterns = _kind(runs[0]) == PATTERNS
    metrics = ["bleu"]
    experiments = by_experiment(runs)
    pairs = [(experiments[0], e) for e in experiments[1:]]  # the slides' models, against the first
    if of_patterns:
        metrics.append("bleu_thesis")
        pairs = list(combinations(experiments, 2))
    estimate = runs[0].bootstrap.estimate
    estimates = {
        run.label: {metric: estimate(run.resampled[metric]) for metric in metrics} for run in runs
    }
    differences = []
    for (first, second), metric in product(pairs, metrics):
        found = gain(first, second, metric, experiments)
        differences.append(
            Difference(first.label, second.label, metric, found.value, found.p_value)
        )
    verdicts = judge_thesis(experiments, differences) if of_patterns else judge_slides(experiments)
    readings = audit([e.runs[0] for e in experiments]) if with_audit and of_patterns else []
    return Group(title, runs, estimates, differences, verdicts, readings)


def _measure_variants(title: str, runs: list[Run], baseline: str | None) -> Group:
    variants = measure_variants(runs, baseline)
    base = next(variant for variant in variants if variant.is_baseline)
    differences = [
        Difference(base.label, v.label, "bleu", v.bleu.gain.value, v.bleu.gain.p_value)
        for v in variants
        if len(v.runs) == 1 and not v.is_baseline and v.runs[0].name not in published.PATTERNS
    ]
    return Group(title, runs, {}, differences, [], [], variants)


def _kind(run: Run) -> str:
    if run.name in published.PATTERNS:
        return PATTERNS
    return TREE_MODELS if run.name in published.TREE_MODELS else VARIANTS
