"""result.json: one run's scores and everything needed to judge them, free of machine paths."""

import platform
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from unkmt.decoding.search import SearchOptions
from unkmt.errors import UserError
from unkmt.experiments import presets, published
from unkmt.experiments.description import LEARNT, Experiment, Options, Side
from unkmt.experiments.finished_runs import HISTORY, RESULT, load_run
from unkmt.experiments.stages import CHECKS, LEXICON, has_checks, model_prefix
from unkmt.experiments.stored import (
    FORMAT_VERSION,
    Checks,
    CorpusRecord,
    Curve,
    StageRecord,
    TrainingHistory,
)
from unkmt.system.files import read_json
from unkmt.text.corpus import HELD_OUT, RECORD, recorded_languages
from unkmt.text.languages import Languages
from unkmt.text.unseen.lexicon import Lexicon
from unkmt.training.options import TrainingOptions

_PACKAGES = ("unkmt", "numpy", "cupy", "mecab", "ipadic", "subword", "sentencepiece", "sacrebleu")
_VENDORED = Path(__file__).parents[1] / "_vendor"
_FREE = ("random_seed", "out_each", "eval_accuracy")  # the thesis's model with any of these


def build_result(folder: Path, experiment: Experiment) -> dict[str, Any]:
    """`experiment` has been through JSON, so its files are names."""
    if experiment.unseen != "off":  # JMdict may have been out of reach, or be the parent's
        has_jmdict = Lexicon.load(folder / LEXICON).header.credit
        experiment = experiment.changed(unseen="dictionary" if has_jmdict else "corpus")
    history = read_json(folder / HISTORY, TrainingHistory)
    wanted = experiment.training.get("epoch")  # the model may since have been trained further
    epochs = [entry for entry in history["epochs"] if not wanted or entry["epoch"] <= wanted]
    last = epochs[-1] if epochs else {}
    others = (folder / f"{model_prefix(n)}.history.json" for n in range(1, experiment.models))
    partners = [e for path in others for e in read_json(path, Curve)["epochs"][: len(epochs)]]
    files = {
        k: v for k, v in experiment.training.items() if k.endswith(("file", "model", "setting"))
    }
    stages = {
        path.stem: read_json(path, StageRecord) for path in sorted(folder.glob("stages/*.json"))
    }
    result = {
        "format_version": FORMAT_VERSION,
        "name": experiment.name,
        "scale": experiment.scale,
        "dev_sentence_loss": last.get("dev_sentence_loss"),
        "epochs": last.get("epoch", 0),
        "training_seconds": round(sum(entry.get("seconds") or 0 for entry in epochs + partners), 1),
        "languages": list(experiment.languages),
        "network": history.get("network"),
        "parent": _parent(experiment, history),
        "preparation": _preparation(experiment),
        "settings": history["settings"] | ({"epoch": wanted} if wanted else {}) | files,
        "search": _search(experiment),
        "corpus": read_json(folder / "corpus" / RECORD, CorpusRecord),
        "versions": _versions(),
        "hardware": _hardware(history),
        "seconds": {name: round(stage.get("seconds", 0), 1) for name, stage in stages.items()},
    }
    if has_checks(experiment) and (folder / CHECKS).exists():
        result["unseen"] = read_json(folder / CHECKS, Checks)
    result |= load_run(folder, result).scores
    return _judged(result, _differences_from_thesis(result))


def rescored_result(folder: Path, name: str | None, scale: str | None) -> dict[str, Any]:
    """For a run that no recipe is making just now: today's scores, and the settings as stored."""
    if not (folder / RESULT).exists():
        for path in folder.glob("stages/*.json"):
            if read_json(path, StageRecord).get("outputs", []) is None:
                raise UserError(f"the stage {path.stem} of {folder} has not ended; run its recipe")
        source, target = map(Side, recorded_languages(folder / "corpus") or Languages())
        bare = Experiment(name or "variant", scale or "thesis", source=source, target=target)
        result = build_result(folder, bare)
        unknown: dict[str, Any] = {"preparation": {}, "search": {}}
        return _judged(result | unknown, ["no recipe has described it"])
    run = load_run(folder)
    result = run.result | run.scores | {"name": name or run.name, "scale": scale or run.scale}
    renamed = (result["name"], result["scale"]) != (run.name, run.scale)
    return _judged(result, [f"it was {run.name} at {run.scale} scale"] * renamed + run.differences)


def _judged(result: dict[str, Any], differences: list[str]) -> dict[str, Any]:
    return result | {"comparable_with_thesis": not differences, "differences": differences}


def _preparation(experiment: Experiment) -> dict[str, Any]:
    settings: dict[str, Any] = {"unseen": experiment.unseen}
    for role, side in ("source", experiment.source), ("target", experiment.target):
        settings[f"{role}_segmenter"] = side.segmenter
        settings[f"{role}_threshold"] = side.threshold
        settings[f"{role}_merges"] = side.merges if side.segmenter in LEARNT else None
    return settings


def _parent(experiment: Experiment, history: dict[str, Any]) -> dict[str, Any] | None:
    if not (weights := history.get("initial_model")):
        return None
    run = experiment.parent and experiment.parent.name
    return {"run": run, "file": experiment.training.get("init_model"), "sha256": weights["sha256"]}


def _search(experiment: Experiment) -> dict[str, Any]:
    return {**asdict(SearchOptions()), **experiment.search, "models": experiment.models}


def _differences_from_thesis(result: dict[str, Any]) -> list[str]:
    """Why a result cannot stand beside the thesis's table. Empty if it can."""
    if result["name"] not in published.PATTERNS:
        return ["the thesis has no such model"]
    if result["scale"] != "thesis":
        return [f"{result['scale']} scale"]
    thesis = presets.pattern(result["name"], "thesis")
    training = {**asdict(TrainingOptions()), "encoder": "bidirectional", **thesis.training}
    return [
        *["not the pinned Tanaka corpus"] * (not result["corpus"]["pinned"]),
        *["its network is not the thesis's"] * (not (result["network"] or {}).get("is_thesis")),
        *_departures(result["corpus"]["options"], {"dev_size": HELD_OUT, "test_size": HELD_OUT}),
        *_departures(result["preparation"], _preparation(thesis)),
        *_departures(result["settings"], training),
        *_departures(result["search"], _search(thesis)),
        *[f"training stopped after epoch {result['epochs']}"]
        * (result["epochs"] < result["settings"].get("epoch", 0)),
        *["no development data, so the learning rate never fell"]
        * (result["dev_sentence_loss"] is None),
    ]


def _departures(actual: Options, expected: Options) -> list[str]:
    """Whatever `expected` does not name is off."""
    return [
        f"{name} is {value}, not {expected.get(name) or 'off'}"
        for name, value in actual.items()
        if name not in _FREE and (value or None) != (expected.get(name) or None)
    ]


def _versions() -> dict[str, str]:
    ours = [p for p in distributions() if (p.metadata["Name"] or "").lower().startswith(_PACKAGES)]
    versions = {p.name.lower(): p.version for p in (*ours, *distributions(path=[str(_VENDORED)]))}
    return dict(sorted((versions | {"python": platform.python_version()}).items()))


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
