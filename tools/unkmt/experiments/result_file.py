"""result.json: one run's scores and everything needed to judge them, free of machine paths."""

import argparse
import os
import platform
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from unkmt.errors import UserError
from unkmt.experiments import published
from unkmt.experiments.documents import (
    FORMAT_VERSION,
    NUMBER,
    Fields,
    read_document,
    read_epochs,
    read_versioned,
)
from unkmt.metrics.bleu import Sentences
from unkmt.metrics.scored_text import Reader
from unkmt.metrics.scores import score
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.system.files import sha256
from unkmt.text.corpus import HELD_OUT
from unkmt.text.lines import require_same_length, split_tokens

RESULT = "result.json"
OUTPUT = "test.out"
HISTORY = "model/model.history.json"
SOURCES = "corpus/test.en"
REFERENCES = "corpus/test.ja"
TRAINING_TEXT = "corpus/train.ja"
CORPUS_FIELDS: Fields = {"sha256": str, "split_sha256": str, "pinned": bool, "options": dict}

_PACKAGES = (
    "unkmt",
    "numpy",
    "cupy",
    "mecab-python3",
    "ipadic",
    "subword-nmt",
    "sentencepiece",
    "sacrebleu",
)
_VENDORED = Path(__file__).parents[1] / "_vendor"
_COUNTS: dict[tuple[str, Tokeniser], Counter[str]] = {}
_PATH_SETTINGS = ("_file", "output", "setting", "init_model")


def build_result(folder: Path, name: str, scale: str) -> dict[str, Any]:
    _, reference_lines, outputs = read_test_text(folder)
    references = list(map(split_tokens, reference_lines))
    tokeniser = Tokeniser.suiting(references)
    counts = training_counts(folder, tokeniser)
    scores = score(outputs, references, tokeniser=tokeniser, training_counts=counts)
    history = read_versioned(folder / HISTORY, {"settings": dict})
    epochs = read_epochs(folder / HISTORY)
    last = epochs[-1] if epochs else {}
    stages = {
        path.stem: read_document(path, {"command": list, "seconds": NUMBER})
        for path in sorted(folder.glob("stages/*.json"))
    }
    result = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "scale": scale,
        **scores,
        "dev_sentence_loss": last.get("dev_sentence_loss"),
        "epochs": last.get("epoch", 0),
        "training_seconds": round(sum(entry.get("seconds") or 0 for entry in epochs), 1),
        "settings": _training_settings(history["settings"]),
        "search": _flags(stages, "translate", published.THESIS_SEARCH | published.EXTRA_SEARCH),
        "preparation": {
            stage: _flags(stages, stage, wanted)
            for stage, wanted in published.THESIS_PREPARATION.items()
            if stage in stages
        },
        "corpus": read_document(folder / "corpus/corpus.json", CORPUS_FIELDS),
        "versions": _versions(),
        "hardware": _hardware(history),
        "seconds": {stage: round(record["seconds"], 1) for stage, record in stages.items()},
    }
    differences = differences_from_thesis(result)
    return result | {"comparable_with_thesis": not differences, "differences": differences}


def read_test_text(folder: Path) -> tuple[list[str], list[str], Sentences]:
    """A run folder's sources, references and decoder output, line for line."""
    sources, references = (list(Reader().lines(folder / name)) for name in (SOURCES, REFERENCES))
    outputs = Reader().sentences(folder / OUTPUT)
    for name, lines in ((SOURCES, sources), (OUTPUT, outputs)):
        require_same_length(folder / name, len(lines), folder / REFERENCES, len(references))
    if not any(map(split_tokens, references)):
        raise UserError(f"{folder / REFERENCES}: no test sentences")
    return sources, references, outputs


def training_counts(folder: Path, tokeniser: Tokeniser) -> Counter[str] | None:
    """How often each word stands in the Japanese training text, if that was kept."""
    if not (folder / TRAINING_TEXT).exists():
        return None
    key = sha256(folder / TRAINING_TEXT), tokeniser  # the runs of a sweep have one text
    if key not in _COUNTS:
        _COUNTS[key] = tokeniser.count_words(Reader().lines(folder / TRAINING_TEXT))
    return _COUNTS[key]


def differences_from_thesis(result: dict[str, Any]) -> list[str]:
    """Why a result cannot stand beside the thesis's table. Empty if it can."""
    if result["name"] not in published.PATTERNS:
        return ["the thesis has no such model"]
    if result["scale"] != "thesis":
        return [f"{result['scale']} scale"]
    differences = []
    if not result["corpus"]["pinned"]:
        differences.append("not the pinned Tanaka corpus")
    for option, value in result["corpus"]["options"].items():
        if value is not None and not (option in ("dev_size", "test_size") and value == HELD_OUT):
            differences.append(f"corpus option {option} is {value}")
    differences += _departures(result["settings"], published.THESIS_TRAINING)
    differences += _departures(result["search"], published.THESIS_SEARCH)
    for part, extras in ("settings", published.EXTRA_TRAINING), ("search", published.EXTRA_SEARCH):
        differences += [f"{name} is on" for name in extras if result[part].get(name)]
    for stage, wanted in published.THESIS_PREPARATION.items():
        differences += _departures(result.get("preparation", {}).get(stage, wanted), wanted)
    if result["epochs"] < result["settings"].get("epoch", 0):
        differences.append(f"training stopped after epoch {result['epochs']}")
    if result["dev_sentence_loss"] is None:
        differences.append("no development data, so the learning rate never fell")
    return differences


def _departures(actual: dict[str, Any], expected: dict[str, Any]) -> list[str]:
    return [
        f"{name} is {actual.get(name)}, not {value}"
        for name, value in expected.items()
        if actual.get(name) != value
    ]


def _training_settings(settings: dict[str, Any]) -> dict[str, Any]:
    named = {flag.lstrip("-").replace("-", "_"): value for flag, value in settings.items()}
    return {
        name: value
        for name, value in named.items()
        if not name.endswith(_PATH_SETTINGS) and os.sep not in str(value)
    }


def _flags(stages: dict[str, Any], stage: str, wanted: Mapping[str, Any]) -> dict[str, Any]:
    """The wanted flags of a stage's command. One that it left out is null or false."""
    command = stages.get(stage, {}).get("command", [])
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    for name, value in wanted.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, default=False)
        elif isinstance(value, str):  # files: the record holds no paths
            parser.add_argument(flag, nargs="+", type=lambda path: Path(path).name)
        else:
            parser.add_argument(flag, type=int)
    try:
        return vars(parser.parse_known_args([str(word) for word in command])[0])
    except argparse.ArgumentError as error:
        raise UserError(f"stages/{stage}.json: {error}") from None


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in distributions():
        if (package.metadata["Name"] or "").lower().startswith(_PACKAGES):
            versions[package.name.lower()] = package.version
    for package in distributions(path=[str(_VENDORED)]):
        versions[package.name.lower()] = package.version
    return dict(sorted(versions.items()))


def _hardware(history: dict[str, Any]) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")  # on Linux, platform.processor() gives no model
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "device": history.get("device"),
        "threads": history.get("threads"),
        "processor": next(models, platform.processor()),
        "system": f"{platform.system()} {platform.machine()}",
    }
