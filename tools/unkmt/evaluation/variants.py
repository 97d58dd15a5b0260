"""Runs that differ only in their seed, taken together, and which differences are noise."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance
from typing import Any

import numpy as np

from unkmt.errors import UserError
from unkmt.evaluation import published, tolerances
from unkmt.evaluation.runs import Run
from unkmt.evaluation.significance import Estimate

SEED = re.compile(r"-s\d+\b")  # in a run's name


@dataclass(frozen=True)
class Measure:
    """A variant's mean over its seeds."""

    by_seed: list[float]
    gain: Estimate  # over the baseline

    @property
    def mean(self) -> float:
        return fmean(self.by_seed)

    @property
    def verdict(self) -> str:
        if self.gain.p_value >= tolerances.SIGNIFICANCE:
            return "within noise"
        return "higher" if self.gain.value > 0 else "lower"


@dataclass(frozen=True)
class Variant:
    label: str
    runs: list[Run]
    is_baseline: bool
    bleu: Measure
    rare_recall: Measure

    @property
    def unk(self) -> float:
        return fmean(run.scores["unk"] for run in self.runs)

    def as_json(self) -> dict[str, Any]:
        figures = {
            name: {
                "mean": m.mean,
                "gain": m.gain.value,
                "margin": m.gain.margin,
                "p_value": m.gain.p_value,
            }
            for name, m in (("bleu", self.bleu), ("rare_recall", self.rare_recall))
        }
        runs = [run.label for run in self.runs]
        return {"label": self.label, "runs": runs, "baseline": self.is_baseline, **figures}


def measure_variants(runs: Sequence[Run], baseline: str | None = None) -> list[Variant]:
    """The runs share a test set. The baseline is by default the best pattern, or else words."""
    labels, groups = _by_variant(runs)
    base = _baseline(labels, groups, baseline)
    bleu, recall = (_measures(groups, base, metric) for metric in ("bleu", "rare_recall"))
    measures = zip(bleu, recall, strict=True)
    return [Variant(labels[i], groups[i], i == base, *pair) for i, pair in enumerate(measures)]


def _by_variant(runs: Sequence[Run]) -> tuple[list[str], list[list[Run]]]:
    """Labels, and the runs of each. A seed that comes twice is of another experiment."""
    alike, repeats = defaultdict(list), Counter[Any]()
    for run in runs:
        settings = run.result["settings"] | run.result["search"]
        seed = run.name, settings.pop("random_seed", None)
        variant = SEED.sub("", run.name), json.dumps(settings, sort_keys=True)
        repeats[variant, seed] += 1
        alike[*variant, repeats[variant, seed]].append(run)
    names = Counter(name for name, *_ in alike)
    labels = [
        published.label(name) + f" in {seeds[0].folder}" * (names[name] > 1)
        for (name, *_), seeds in alike.items()
    ]
    return labels, list(alike.values())


def _baseline(labels: Sequence[str], groups: Sequence[Sequence[Run]], name: str | None) -> int:
    names = [SEED.sub("", runs[0].name) for runs in groups]
    if name is not None:
        if name not in (*labels, *names):
            raise UserError(f"--baseline {name} is none of {', '.join(labels)}")
        return (labels if name in labels else names).index(name)
    if patterns := [i for i, name in enumerate(names) if name in published.PATTERNS]:
        return max(patterns, key=lambda i: groups[i][0].scores["bleu"])
    return next((names.index(name) for name in ("words-t3", "words-t3-best") if name in names), 0)


def _measures(groups: Sequence[Sequence[Run]], base: int, metric: str) -> list[Measure]:
    """The margin of a gain covers the choice of test sentences, and of seeds if any is repeated."""
    # A learning curve tells one trained model, which may have been decoded in several ways.
    by_model = [{json.dumps(run.epochs): run.resampled[metric] for run in runs} for runs in groups]
    seen: set[str] = set()
    freedom, squares = 0, 0.0
    for models in sorted(by_model, key=len, reverse=True):
        if seen.isdisjoint(models):
            freedom += len(models) - 1
            squares += len(models) * pvariance(float(f[0]) for f in models.values())
        seen.update(models)

    measures, theirs = [], by_model[base]
    for own in by_model:
        if shared := [model for model in own if model in theirs]:  # paired: seeds cancel
            gains, of_seeds = np.mean([own[m] - theirs[m] for m in shared], axis=0), 0.0
        else:
            gains = np.mean([*own.values()], axis=0) - np.mean([*theirs.values()], axis=0)
            of_seeds = squares / max(freedom, 1) * (1 / len(own) + 1 / len(theirs))
        gain = groups[base][0].bootstrap.estimate(gains, of_seeds, max(freedom, 1))
        measures.append(Measure([float(f[0]) for f in own.values()], gain))
    return measures
