"""Any experiments, each against one baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from unkmt.experiments import published
from unkmt.experiments.finished_runs import Run
from unkmt.experiments.seeds import Seeds, by_experiment, gain
from unkmt.metrics.significance import SIGNIFICANCE, Estimate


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
        if self.gain.p_value >= SIGNIFICANCE:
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
    """The runs share a test set. The baseline, if not among them, is the best pattern or words."""
    experiments = by_experiment(runs)
    base = _baseline(experiments, baseline)

    def measure(seeds: Seeds, metric: str) -> Measure:
        by_seed = [float(figures[0]) for figures in seeds.by_model(metric).values()]
        return Measure(by_seed, gain(base, seeds, metric, experiments))

    return [
        Variant(e.label, e.runs, e is base, measure(e, "bleu"), measure(e, "rare_recall"))
        for e in experiments
    ]


def _baseline(experiments: Sequence[Seeds], name: str | None) -> Seeds:
    named = {e.name: e for e in reversed(experiments)} | {e.label: e for e in experiments}
    if name in named:
        return named[name]
    if patterns := [e for e in experiments if e.name in published.PATTERNS]:
        return max(patterns, key=lambda e: e.mean("bleu"))
    return named.get("words-t3") or named.get("words-t3-best") or experiments[0]
