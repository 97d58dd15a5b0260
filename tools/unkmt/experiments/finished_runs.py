"""Finished runs, from a recipe's folder or from the part of one that was recorded."""

import inspect
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unkmt.errors import UserError
from unkmt.experiments import published
from unkmt.experiments.documents import (
    FORMAT_VERSION,
    NUMBER,
    OPTIONAL_NUMBER,
    Fields,
    read_epochs,
    read_versioned,
    require_fields,
)
from unkmt.experiments.result_file import (
    CORPUS_FIELDS,
    HISTORY,
    OUTPUT,
    RESULT,
    differences_from_thesis,
    read_test_text,
    training_counts,
)
from unkmt.metrics.bleu import Sentences, bleu_of_sums, sentence_statistics
from unkmt.metrics.rare_words import rare_matches
from unkmt.metrics.scored_text import Reader
from unkmt.metrics.scores import checkable_metrics, score
from unkmt.metrics.significance import Bootstrap, Figures
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.system import guard
from unkmt.system.files import copy_file, write_json
from unkmt.system.guard import Kind
from unkmt.system.guard.folders import is_record, require_none
from unkmt.text import corpus
from unkmt.text.lines import require_same_length, split_tokens

CURVE = "history.json"

_RESULT_FIELDS: Fields = {
    "name": str,
    "scale": str,
    "epochs": int,
    "dev_sentence_loss": OPTIONAL_NUMBER,
    "settings": dict,
    "search": dict,
    "corpus": dict,
}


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
        return differences_from_thesis(self.result)

    @cached_property
    def reference_tokens(self) -> Sentences:
        return [split_tokens(line) for line in self.references]

    @cached_property
    def tokeniser(self) -> Tokeniser:
        return Tokeniser.suiting(self.reference_tokens)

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
        if _has_corpus(self.folder):
            return training_counts(self.folder, self.tokeniser)
        return _pinned_counts(**self.result["corpus"]["options"])

    @cached_property
    def rare_matches(self) -> list[tuple[int, int]]:
        if self.training_counts is None:
            return [(0, 0)] * len(self.references)
        return rare_matches(self.words, self.reference_words, self.training_counts)

    def same_test_set(self, other: "Run") -> bool:
        return (self.sources, self.references) == (other.sources, other.references)

    def staleness(self) -> str | None:
        """How result.json contradicts test.out, if it does."""
        for metric in checkable_metrics(self.result):
            stated, measured = self.result[metric], self.scores[metric]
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
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", run.name)]
    return published.SCALES.index(run.scale), known, parts


def load_run(folder: Path) -> Run:
    result = read_result(folder)
    if _has_corpus(folder):
        sources, references, outputs = read_test_text(folder)
        epochs = read_epochs(folder / HISTORY)
    else:
        sources, references = _pinned_test_text(folder / RESULT, result["corpus"])
        outputs = Reader().sentences(folder / OUTPUT)
        require_same_length(folder / OUTPUT, len(outputs), "the test set", len(references))
        epochs = read_epochs(folder / CURVE)
    label = published.label(result["name"])
    return Run(folder, result, epochs, sources, references, outputs, label)


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / RESULT
    result = read_versioned(path, _RESULT_FIELDS)
    require_fields(result, dict.fromkeys(checkable_metrics(result), NUMBER), path)
    require_fields(result["corpus"], CORPUS_FIELDS, f'{path}, in "corpus"')
    if type(result["settings"].get("random_seed", 0)) is not int:  # it may go into a folder's name
        raise UserError(f'{path}: "random_seed" is not a whole number')
    if result["scale"] not in published.SCALES:
        scales = ", ".join(published.SCALES)
        raise UserError(f"{path}: scale {result['scale']!r} is none of {scales}")
    if not published.NAME.fullmatch(result["name"]):  # `record` makes a folder of it
        raise UserError(f"{path}: name {result['name']!r} is not letters, digits and ._+-")
    return {"dev_sentence_loss": None} | result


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


def _has_corpus(folder: Path) -> bool:
    return (folder / "corpus").is_dir()


def _find_runs(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder")
    found = sorted(path.parent for path in folder.rglob(RESULT))
    if not found:
        raise UserError(f"{folder}: no {RESULT} in or below it; has the recipe finished?")
    return found


def _pinned_test_text(path: Path, recorded: dict[str, Any]) -> tuple[list[str], list[str]]:
    if not recorded["pinned"]:
        raise UserError(f"{path}: not the pinned corpus, and there is no corpus folder beside it")
    known = list(inspect.signature(corpus.split_corpus).parameters)[1:]
    for option, value in recorded["options"].items():
        if option not in known or not isinstance(value, int | None):
            raise UserError(f"{path}: unknown corpus option {option} = {value!r}")
    digest, sources, references = _pinned_test_set(**recorded["options"])
    if digest != recorded["split_sha256"]:
        raise UserError(f"{path}: its corpus options no longer give the split that it was run on")
    return sources, references


_pinned_split = cache(corpus.pinned_split)


@cache
def _pinned_counts(**options: int | None) -> Counter[str]:
    return Tokeniser().count_words(pair.ja for pair in _pinned_split(**options).train)


@cache
def _pinned_test_set(**options: int | None) -> tuple[str, list[str], list[str]]:
    split = _pinned_split(**options)
    return split.sha256(), [pair.en for pair in split.test], [pair.ja for pair in split.test]
