"""An experiment that starts from another run's model."""

from pathlib import Path
from typing import Any

from unkmt.decoding.manifest import read_manifest
from unkmt.experiments.description import Experiment
from unkmt.model.files import setting_beside
from unkmt.system import guard
from unkmt.system.files import read_json
from unkmt.text.segmenters import Segmenter, Subwords

RATE_SHARE = 0.25  # of the preset's, which is for a network that knows nothing yet


def fine_tuning(preset: Experiment, parent: Path) -> Experiment:
    """The preset's training, on the parent's languages, segmenters, lexicon and network."""
    manifest = read_manifest(parent)
    weights, setting = manifest.weights.absolute(), setting_beside(manifest.weights).absolute()
    guard.reads(weights, setting)
    run = weights.parents[weights.parent.name == "model"]
    return preset.changed(
        parent=run,
        source=_side(manifest.languages.source, manifest.source),
        target=_side(manifest.languages.target, manifest.target),
        unseen="corpus" if manifest.lexicon else "off",  # added to the parent's lexicon
        training={
            "setting": setting,
            "init_model": weights,
            "encoder": read_json(setting)["network"]["encoder"],
        },
    )


def _side(language: str, segmenter: Segmenter) -> dict[str, Any]:
    within_words = isinstance(segmenter, Subwords) and segmenter.over_words
    name = segmenter.kind.removeprefix("spaced-") + "-words" * within_words
    return {"language": language, "segmenter": name, "merges": None}
