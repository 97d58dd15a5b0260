"""A trained model with its segmenters: raw English in, raw Japanese out."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt.devices import choose_gpu
from unkmt.errors import UserError
from unkmt.examples import Example
from unkmt.files import read_json, sha256, write_json
from unkmt.model_files import (
    FORMAT_VERSION,
    Setting,
    load_model,
    load_partners,
    read_setting,
    reading,
    require_known_version,
    setting_beside,
)
from unkmt.search import MAX_BEAM, MAX_LENGTH, SearchOptions
from unkmt.text.lines import require_same_length
from unkmt.text.segmenters import Segmenter, segmenter_from_json
from unkmt.text.spacing import natural_text
from unkmt.translation import Translation, sentence_losses, translate

MANIFEST = "translator.json"
THESIS_SEARCH = SearchOptions(beam_size=5, max_length=150)


class Scored(NamedTuple):
    text: str
    log_probability: float  # natural logarithm, with </s>


def write_manifest(
    weights: Path,
    source: Segmenter,
    target: Segmenter,
    ensemble: Sequence[Path] = (),
    search: SearchOptions = THESIS_SEARCH,
) -> None:
    """Make the folder of `weights` self-contained. `search` becomes the translator's default."""
    setting = read_setting(setting_beside(weights))
    if (encoder := setting.config.encoder).endswith("tree"):
        raise UserError(f"{weights}: the {encoder} encoder needs trees; use LSTMEncDecAttn.py")
    if outside := [path for path in ensemble if not path.parent.samefile(weights.parent)]:
        raise UserError(f"{outside[0]} must be in the folder of {weights}")
    load_partners(setting, ensemble)  # refuses one that does not fit
    manifest = {
        "format_version": FORMAT_VERSION,
        "weights": weights.name,
        "setting_sha256": sha256(setting_beside(weights)),
        "source": source.as_json(),
        "target": target.as_json(),
        "ensemble": [path.name for path in ensemble],
        "search": vars(search),
    }
    write_json(weights.with_name(MANIFEST), manifest)


def _checked(options: SearchOptions) -> SearchOptions:
    """Options come from a manifest or from Python, and so not through the flags' own checks."""
    limits = {
        "beam_size": (1, MAX_BEAM),
        "max_length": (1, MAX_LENGTH),
        "min_length": (0, MAX_LENGTH),
    }
    for name, (low, high) in limits.items():
        if not low <= operator.index(getattr(options, name)) <= high:
            raise UserError(f"{name} must be at least {low} and at most {high}")
    if not isinstance(options.unk_dictionary, Mapping | None):
        raise TypeError("unk_dictionary must be a dict; `unkmt.read_dictionary` reads a file")
    return options


@dataclass
class Translator:
    """Keyword arguments of the methods are fields of `SearchOptions`, such as `beam_size=10`."""

    model: EncoderDecoder
    setting: Setting
    source: Segmenter
    target: Segmenter
    partners: Sequence[EncoderDecoder] = ()  # the other models of an ensemble
    search: SearchOptions = THESIS_SEARCH

    @classmethod
    def load(cls, folder: str | Path, gpu: int = -1) -> "Translator":
        """From a recipe's output folder, or the `model` folder in it."""
        device = choose_gpu(gpu, gpu)
        places = [Path(folder, MANIFEST), Path(folder, "model", MANIFEST)]
        if (path := next(filter(Path.exists, places), None)) is None:
            raise UserError(f"{folder} has no {MANIFEST}; a recipe or `unkmt pack` writes it")
        with reading(path, "a translator's manifest"):
            manifest = read_json(path)
            require_known_version(path, manifest)
            weights, packed_with = path.with_name(manifest["weights"]), manifest["setting_sha256"]
            source, target = (segmenter_from_json(manifest[s], path) for s in ("source", "target"))
            ensemble = [path.with_name(name) for name in manifest.get("ensemble", [])]
            search = _checked(replace(THESIS_SEARCH, **manifest.get("search", {})))
        if sha256(setting_beside(weights)) != packed_with:
            raise UserError(f"{path} was made for another model; run the recipe or `unkmt pack`")
        setting = read_setting(setting_beside(weights))
        models = [load_model(setting, weights), *load_partners(setting, ensemble)]
        if device is not None:
            for model in models:
                model.to_gpu(device)
        return cls(models[0], setting, source, target, models[1:], search)

    def translate(self, sentences: Iterable[str], **search: Any) -> list[str]:
        return [best[0].text for best in self.n_best(sentences, 1, **search)]

    def n_best(self, sentences: Iterable[str], count: int, **search: Any) -> list[list[Scored]]:
        """Up to `count` translations of each sentence, the best first."""
        return [
            [Scored(self._text(tokens, sentence), -cost) for tokens, cost in translation.ranked]
            for sentence, translation in self._search(sentences, count, False, search)
        ]

    def attention(self, sentence: str, **search: Any) -> dict[str, Any] | None:
        """The best translation's tokens and weights, as in `--attention-file`."""
        return next(self._search([sentence], 1, True, search))[1].record

    def score(self, sentences: Iterable[str], translations: Iterable[str]) -> list[float]:
        """The log-probability of each translation, given its sentence."""
        sources = [source for _, source in self._sources(_listed(sentences))]
        targets = list(self.target.segment_lines(_listed(translations), "translations"))
        require_same_length("sentences", len(sources), "translations", len(targets))
        pairs = [
            Example(s, self.setting.target.encode(t)) for s, t in zip(sources, targets, strict=True)
        ]
        models = [self.model, *self.partners]
        losses = iter(sentence_losses(models, [pair for pair in pairs if pair.source.words]))
        # An empty sentence has one translation: the empty one.
        return [
            -next(losses) if source.words else float("-inf" if target else 0)
            for source, target in pairs
        ]

    def _sources(self, sentences: Sequence[str]) -> list[tuple[list[str], Source]]:
        segmented = self.source.segment_lines(sentences, "sentences")
        return [(tokens, Source(self.setting.source.encode(tokens))) for tokens in segmented]

    def _search(
        self, sentences: Iterable[str], count: int, attention: bool, search: dict[str, Any]
    ) -> Iterator[tuple[str, Translation]]:
        options = _checked(replace(self.search, **search))
        if count < 1:
            raise UserError("the count must be at least 1")
        options = replace(options, beam_size=max(options.beam_size, count))
        sentences = _listed(sentences)
        models = [self.model, *self.partners]
        found = translate(models, self.setting, self._sources(sentences), options, attention, count)
        return zip(sentences, found, strict=True)

    def _text(self, tokens: list[str], sentence: str) -> str:
        return natural_text(tokens, sentence, self.target.over_words)


def _listed(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string")
    return [sentence.rstrip("\r\n") for sentence in sentences]
