"""Verdicts on what the thesis and the slides conclude."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from unkmt.experiments import published, tolerances
from unkmt.experiments.seeds import Seeds
from unkmt.metrics.significance import SIGNIFICANCE

HOLDS, FAILS, INCONCLUSIVE, UNTESTED = "holds", "does not hold", "inconclusive", "not tested"


@dataclass(frozen=True)
class Difference:
    """The second run's score minus the first's, and its paired p-value."""

    first: str
    second: str
    metric: str
    gain: float
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def __str__(self) -> str:
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return f"{self.gain:+z.3f} ({p})"


@dataclass(frozen=True)
class Verdict:
    claim: str
    metric: str
    verdict: str
    evidence: str


def judge_thesis(experiments: Sequence[Seeds], differences: Sequence[Difference]) -> list[Verdict]:
    words, characters, subwords = (_only(experiments, name) for name in published.PATTERNS)
    claim = "Characters and BPE remove nearly all UNKs"
    if words and characters and subwords:
        counts = (round(seeds.mean("unk")) for seeds in (words, characters, subwords))
        verdicts = [Verdict(claim, "unk", *unknowns_removed(*counts))]
    else:
        verdicts = [Verdict(claim, "unk", UNTESTED, "needs one run of each pattern")]
    by_runs = {(d.first, d.second, d.metric): d for d in differences}
    for claim, judge, subject, others, needs in (
        ("Characters cost almost no BLEU", cost_is_small, characters, [words], "patterns 1 and 2"),
        ("BPE scores lowest", is_lowest, subwords, [words, characters], "each pattern"),
    ):
        if not subject or not all(others):
            verdicts.append(Verdict(claim, "bleu", UNTESTED, f"needs one run of {needs}"))
            continue
        for metric in ("bleu", "bleu_thesis"):
            found = [by_runs[other.label, subject.label, metric] for other in others if other]
            evidence = "; ".join(f"{difference} against {difference.first}" for difference in found)
            verdicts.append(Verdict(claim, metric, judge(found), evidence))
    return verdicts


def unknowns_removed(words: int, characters: int, subwords: int) -> tuple[str, str]:
    evidence = f"{words} with words, {characters} with characters, {subwords} with BPE"
    if words < tolerances.FEWEST_UNK_TO_JUDGE:
        return INCONCLUSIVE, f"{evidence}: too few to judge"
    removed = (words - max(characters, subwords)) / words
    return HOLDS if removed >= tolerances.NEARLY_ALL_UNK else FAILS, evidence


def cost_is_small(differences: Sequence[Difference]) -> str:
    costly = [d for d in differences if d.gain < -tolerances.ALMOST_NO_BLEU]
    if not costly:
        return HOLDS
    return FAILS if any(d.significant for d in costly) else INCONCLUSIVE


def is_lowest(differences: Sequence[Difference]) -> str:
    if all(d.significant and d.gain < 0 for d in differences):
        return HOLDS
    return FAILS if any(d.significant and d.gain > 0 for d in differences) else INCONCLUSIVE


def judge_slides(experiments: Sequence[Seeds]) -> list[Verdict]:
    slides = published.TREE_MODELS
    ours = {}
    for name in slides:
        seeds = _only(experiments, name)
        losses: list[Any] = (
            [run.result["dev_sentence_loss"] for run in seeds.runs] if seeds else [None]
        )
        if None not in losses:
            ours[name] = -fmean(losses)
    claim, metric = "The models rank as in the slides", "dev log-likelihood"
    if len(ours) < 2:
        return [Verdict(claim, metric, UNTESTED, "needs two models with development data")]
    pairs = list(combinations(ours, 2))
    kept = sum((ours[a] - ours[b]) * (slides[a] - slides[b]) > 0 for a, b in pairs)
    evidence = (
        f"ours: {ranking(ours, 2)}; slides: {ranking({name: slides[name] for name in ours}, 1)}; "
        f"{kept} of {len(pairs)} pairs in the same order"
    )
    return [Verdict(claim, metric, HOLDS if kept == len(pairs) else FAILS, evidence)]


def ranking(scores: Mapping[str, float], digits: int) -> str:
    """`b > a = c`, best first. Scores tie if they print alike."""
    levels = sorted({round(value, digits) for value in scores.values()}, reverse=True)
    return " > ".join(
        " = ".join(name for name, value in scores.items() if round(value, digits) == level)
        for level in levels
    )


def _only(experiments: Sequence[Seeds], name: str) -> Seeds | None:
    named = [seeds for seeds in experiments if seeds.name == name]
    return named[0] if len(named) == 1 else None
