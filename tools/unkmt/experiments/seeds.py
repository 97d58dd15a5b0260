"""Runs that differ only in their seed, taken together, and gains that allow for the seed."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance
from typing import Any

import numpy as np

from unkmt.experiments import published, tolerances
from unkmt.experiments.finished_runs import Run
from unkmt.experiments.published import SEED
from unkmt.metrics.significance import Estimate, Figures


@dataclass(frozen=True)
class Seeds:
    """One experiment's runs."""

    label: str
    runs: list[Run]

    @property
    def name(self) -> str:
        return SEED.sub("", self.runs[0].name)

    def mean(self, metric: str) -> float:
        return fmean(run.scores[metric] for run in self.runs)

    def by_model(self, metric: str) -> dict[str, Figures]:
        """A learning curve tells one trained model, which may have been decoded in several ways."""
        return {json.dumps(run.epochs): run.resampled[metric] for run in self.runs}


def by_experiment(runs: Sequence[Run]) -> list[Seeds]:
    """A seed that comes twice is of another experiment."""
    alike, repeats = defaultdict(list), Counter[Any]()
    for run in runs:
        settings = run.result["settings"] | run.result["search"] | run.result.get("preparation", {})
        seed = run.name, settings.pop("random_seed", None)
        origin = [(run.result.get(part) or {}).get("sha256") for part in ("network", "parent")]
        experiment = SEED.sub("", run.name), json.dumps([settings, origin], sort_keys=True)
        repeats[experiment, seed] += 1
        alike[*experiment, repeats[experiment, seed]].append(run)
    names = Counter(name for name, *_ in alike)
    return [
        Seeds(published.label(name) + f" in {seeds[0].folder}" * (names[name] > 1), seeds)
        for (name, *_), seeds in alike.items()
    ]


def seed_variance(experiments: Sequence[Seeds], metric: str) -> tuple[float, int]:
    """Pooled over the experiments, with its degrees of freedom; or else that of our own seeds."""
    seen: set[str] = set()
    freedom, squares = 0, 0.0
    for models in sorted((e.by_model(metric) for e in experiments), key=len, reverse=True):
        if seen.isdisjoint(models):
            freedom += len(models) - 1
            squares += len(models) * pvariance(float(f[0]) for f in models.values())
        seen.update(models)
    if freedom:
        return squares / freedom, freedom
    return tolerances.SEED_DEVIATIONS[metric] ** 2, tolerances.SEED_FREEDOM


def gain(base: Seeds, other: Seeds, metric: str, among: Sequence[Seeds]) -> Estimate:
    """`other`'s mean minus `base`'s, over the choice of test sentences and of seeds."""
    own, theirs = other.by_model(metric), base.by_model(metric)
    estimate = base.runs[0].bootstrap.estimate
    if shared := [model for model in own if model in theirs]:  # paired: seeds cancel
        return estimate(np.mean([own[m] - theirs[m] for m in shared], axis=0))
    gains = np.mean([*own.values()], axis=0) - np.mean([*theirs.values()], axis=0)
    variance, freedom = seed_variance(among, metric)
    return estimate(gains, variance * (1 / len(own) + 1 / len(theirs)), freedom)
