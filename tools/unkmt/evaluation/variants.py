"""Runs that differ only in their seed, taken together, and which differences are noise."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unkmt.errors import UserError
from unkmt.evaluation import published
from unkmt.evaluation.bleu import RESAMPLES, Estimate, bleu_of_sums, sentence_statistics
from unkmt.evaluation.runs import Run

SEED = re.compile(r"-s\d+\b")  # in a run's name
STANDARD_ERRORS = 2

Figures = NDArray[np.float64]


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
        if abs(self.gain.value) <= self.gain.margin:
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

    @property
    def training_seconds(self) -> float:
        return fmean(sum(epoch.get("seconds") or 0 for epoch in run.epochs) for run in self.runs)

    def as_json(self) -> dict[str, Any]:
        figures = {
            name: {"mean": m.mean, "gain": m.gain.value, "margin": m.gain.margin}
            for name, m in (("bleu", self.bleu), ("rare_recall", self.rare_recall))
        }
        runs = [run.label for run in self.runs]
        return {"label": self.label, "runs": runs, "baseline": self.is_baseline, **figures}


def measure_variants(runs: Sequence[Run], baseline: str | None = None) -> list[Variant]:
    """The runs share a test set. The baseline is by default the best pattern, or else words."""
    alike = defaultdict(list)
    for run in runs:
        settings = run.result["settings"] | run.result["search"] | {"random_seed": None}
        alike[SEED.sub("", run.label), json.dumps(settings, sort_keys=True)].append(run)
    labels, groups = [label for label, _ in alike], list(alike.values())
    base = _baseline(labels, groups, baseline)

    # Row 0 is the test set itself; every run is scored on the same resamples of it.
    count = len(runs[0].references)
    draws = np.random.RandomState(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), draws])

    def bleu(run: Run) -> Figures:
        return bleu_of_sums(weights @ sentence_statistics(run.words, run.reference_words))

    def recall(run: Run) -> Figures:
        found, total = (weights @ np.array(run.rare_matches)).T
        return found / np.maximum(total, 1)

    measures = zip(_measures(groups, base, bleu), _measures(groups, base, recall), strict=True)
    return [Variant(labels[i], groups[i], i == base, *pair) for i, pair in enumerate(measures)]


def _baseline(labels: Sequence[str], groups: Sequence[Sequence[Run]], name: str | None) -> int:
    if name is not None:
        for index, (label, runs) in enumerate(zip(labels, groups, strict=True)):
            if name in (label, SEED.sub("", runs[0].name)):
                return index
        raise UserError(f"--baseline {name} is none of {', '.join(labels)}")
    patterns = [i for i, runs in enumerate(groups) if runs[0].name in published.PATTERNS]
    if patterns:
        return max(patterns, key=lambda i: groups[i][0].scores["bleu"])
    return labels.index("words-t3") if "words-t3" in labels else 0


def _measures(
    groups: Sequence[Sequence[Run]], base: int, figure: Callable[[Run], Figures]
) -> list[Measure]:
    """The margin of a gain covers the choice of test sentences, and of seeds if any is repeated."""
    figures = [np.array([figure(run) for run in runs]) for runs in groups]  # (seeds, resamples)
    # One trained model may have been decoded in several ways: it counts once.
    models = [tuple(json.dumps(run.epochs) for run in runs) for runs in groups]
    repeated = [f[:, 0] for f in dict(zip(models, figures, strict=True)).values() if len(f) > 1]
    freedom = sum(len(seeds) - 1 for seeds in repeated)
    pooled = sum(variance(seeds) * (len(seeds) - 1) for seeds in repeated) / max(freedom, 1)
    measures = []
    for own, own_models in zip(figures, models, strict=True):
        gains = own.mean(axis=0) - figures[base].mean(axis=0)
        spread = gains[1:].var()
        if own_models != models[base]:
            spread += pooled * (1 / len(own) + 1 / len(figures[base]))
        gain = Estimate(float(gains[0]), STANDARD_ERRORS * float(spread) ** 0.5)
        measures.append(Measure(own[:, 0].tolist(), gain))
    return measures
