"""Finished runs, from a recipe's folder or from the part of one that was recorded."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from unkmt.errors import UserError
from unkmt.experiments import published
from unkmt.experiments.stored import Curve, Result, SplitOptions
from unkmt.metrics.bleu import Sentences, bleu_of_sums, sentence_statistics
from unkmt.metrics.rare_words import rare_matches
from unkmt.metrics.scored_text import Reader
from unkmt.metrics.scores import checkable_metrics, score
from unkmt.metrics.significance import Bootstrap, Figures
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.system.files import read_json, sha256
from unkmt.text import corpus
from unkmt.text.lines import require_same_length, split_tokens

RESULT = "result.json"
OUTPUT = "test.out"
HISTORY = "model/model.history.json"
CURVE = "history.json"  # a record's

_COUNTS: dict[tuple[str, Tokeniser], Counter[str]] = {}


@dataclass(eq=False)
class Run:
    folder: Path
    result: dict[str, Any]
    epochs: list[dict[str, Any]]
    sources: list[str]
    references: list[str]
    outputs: Sentences
    label: str

    @property
    def name(self) -> str:
        return self.result["name"]

    @property
    def scale(self) -> str:
        return self.result["scale"]

    @property
    def seed(self) -> int | None:
        return self.result["settings"].get("random_seed")

    @property
    def differences(self) -> list[str]:
        """Why it cannot stand beside the thesis's table. Empty if it can."""
        return self.result["differences"]

    @property
    def training_text(self) -> Path:
        return _raw_text(self.folder, self.result, "train")[1]

    @cached_property
    def reference_tokens(self) -> Sentences:
        return [split_tokens(line) for line in self.references]

    @cached_property
    def tokeniser(self) -> Tokeniser:
        as_is = self.result.get("preparation", {}).get("target_segmenter") == "tokens"
        return Tokeniser.suiting(self.reference_tokens, as_is=as_is)

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Measured afresh from test.out, which may be newer than result.json."""
        texts = self.outputs, self.reference_tokens
        return score(*texts, tokeniser=self.tokeniser, training_counts=self.training_counts)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.sources)

    @cached_property
    def resampled(self) -> dict[str, Figures]:
        """By metric. Each run is resampled once, however many it is then tested against."""
        texts = self.outputs, self.reference_tokens
        thesis_words = (self.tokeniser.words(text, whole_unknown=False) for text in texts)
        statistics = [
            sentence_statistics(self.words, self.reference_words),
            sentence_statistics(*thesis_words),
            np.array(self.rare_matches),
        ]
        sums = self.bootstrap.sums(np.hstack(statistics))
        bleu, thesis, rare = np.hsplit(sums, np.cumsum([s.shape[1] for s in statistics[:-1]]))
        return {
            "bleu": np.array(list(map(bleu_of_sums, bleu))),
            "bleu_thesis": np.array(list(map(bleu_of_sums, thesis))),
            "rare_recall": rare[:, 0] / np.maximum(rare[:, 1], 1),
        }

    @cached_property
    def words(self) -> Sentences:
        return self.tokeniser.words(self.outputs)

    @cached_property
    def reference_words(self) -> Sentences:
        return self.tokeniser.words(self.reference_tokens)

    @cached_property
    def training_counts(self) -> Counter[str] | None:
        """How often each word stands in the target's training text, if that was kept."""
        if not _has_corpus(self.folder):
            return _pinned_counts(self.tokeniser, **_split_options(self.result))
        if not self.training_text.exists():
            return None
        key = sha256(self.training_text), self.tokeniser  # the runs of a sweep have one text
        if key not in _COUNTS:
            _COUNTS[key] = self.tokeniser.count_words(Reader().lines(self.training_text))
        return _COUNTS[key]

    @cached_property
    def rare_matches(self) -> list[tuple[int, int]]:
        if self.training_counts is None:
            return [(0, 0)] * len(self.references)
        return rare_matches(self.words, self.reference_words, self.training_counts)

    def same_test_set(self, other: Run) -> bool:
        return (self.sources, self.references) == (other.sources, other.references)

    def staleness(self) -> str | None:
        """How result.json contradicts test.out, if it does."""
        for metric in checkable_metrics(self.result):
            stated, measured = self.result.get(metric) or 0, self.scores[metric] or 0
            if not math.isclose(stated, measured, abs_tol=1e-6):
                return (
                    f"{self.folder / RESULT} says {metric} {stated:.6g}, but {OUTPUT} scores "
                    f"{measured:.6g}; run `unkmt result` again"
                )
        return None


def load_runs(folders: Iterable[Path]) -> list[Run]:
    """Every run in or below the folders, in the order of the published tables."""
    found = {run.resolve(): run for folder in folders for run in _find_runs(folder)}
    runs = sorted(map(load_run, found.values()), key=_place)
    repeats = Counter((run.scale, run.name) for run in runs)
    seeds = Counter((run.scale, run.name, run.seed) for run in runs)
    for run in runs:
        if repeats[run.scale, run.name] > seeds[run.scale, run.name, run.seed] == 1:
            run.label += f", seed {run.seed}"
        elif repeats[run.scale, run.name] > 1:
            run.label += f" in {run.folder}"
    return runs


def _place(run: Run) -> tuple[int, int, list[str]]:
    """Variants follow the published models, by name, with m500 before m2000."""
    known = [*published.NAMES, run.name].index(run.name)
    name = f"{published.SEED.sub('', run.name)} {run.name}"
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
    return published.SCALES.index(run.scale), known, parts


def load_run(folder: Path, result: dict[str, Any] | None = None) -> Run:
    result = result or read_result(folder)
    if _has_corpus(folder):
        paths = _raw_text(folder, result, "test")
        sources, references = (list(Reader().lines(path)) for path in paths)
        require_same_length(paths[0], len(sources), paths[1], len(references))
        if not any(map(split_tokens, references)):
            raise UserError(f"{paths[1]}: no test sentences")
    else:
        sources, references = _pinned_test_text(folder / RESULT, result)
    outputs = Reader().sentences(folder / OUTPUT)
    require_same_length(folder / OUTPUT, len(outputs), "the test set", len(references))
    curve = read_json(folder / (HISTORY if _has_corpus(folder) else CURVE), Curve)["epochs"]
    epochs = [entry for entry in curve if entry["epoch"] <= result["epochs"]]
    label = published.label(result["name"])
    return Run(folder, result, epochs, sources, references, outputs, label)


def read_result(folder: Path) -> dict[str, Any]:
    return {"dev_sentence_loss": None} | read_json(folder / RESULT, Result)


def _raw_text(folder: Path, result: dict[str, Any], part: str) -> list[Path]:
    return [folder / f"corpus/{part}.{code}" for code in result.get("languages", ["en", "ja"])]


def _has_corpus(folder: Path) -> bool:
    return (folder / "corpus").is_dir()


def _find_runs(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder")
    found = sorted(path.parent for path in folder.rglob(RESULT))
    if not found:
        raise UserError(f"{folder}: no {RESULT} in or below it; has the recipe finished?")
    return found


def _split_options(result: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `pinned_split`, fit to be the key of a cache."""
    return msgspec.convert(result["corpus"]["options"], SplitOptions)


def _pinned_test_text(path: Path, result: dict[str, Any]) -> tuple[list[str], list[str]]:
    if not result["corpus"]["pinned"]:
        raise UserError(f"{path}: not the pinned corpus, and there is no corpus folder beside it")
    digest, sources, references = _pinned_test_set(**_split_options(result))
    if digest != result["corpus"]["split_sha256"]:
        raise UserError(f"{path}: its corpus options no longer give the split that it was run on")
    return sources, references


_pinned_split = cache(corpus.pinned_split)


@cache
def _pinned_counts(tokeniser: Tokeniser, **options: Any) -> Counter[str]:
    return tokeniser.count_words(target for _, target in _pinned_split(**options).train)


@cache
def _pinned_test_set(**options: Any) -> tuple[str, list[str], list[str]]:
    split = _pinned_split(**options)
    return split.sha256(), [pair[0] for pair in split.test], [pair[1] for pair in split.test]
