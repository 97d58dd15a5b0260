"""translator.json: all that a model's folder needs, besides weights, to translate raw text."""

import hashlib
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from unkmt.decoding.search import MAX_BEAM, MAX_LENGTH, SearchOptions
from unkmt.decoding.slot_rules import SlotRules
from unkmt.errors import UserError
from unkmt.model.files import (
    FORMAT_VERSION,
    load_model,
    load_partners,
    read_setting,
    reading,
    require_known_version,
    setting_beside,
)
from unkmt.model.networks import Network
from unkmt.system import guard
from unkmt.system.files import atomic_write, copy_file, read_json, sha256, write_json
from unkmt.system.guard import folders, kinds
from unkmt.text.languages import ENGLISH_TO_JAPANESE, Languages, checked_languages
from unkmt.text.segmenters import Parse, Segmenter, segmenter_from_json
from unkmt.text.unseen.lexicon import Lexicon, is_foreign

MANIFEST = "translator.json"
LEXICON = "lexicon.tsv"
THESIS_SEARCH = SearchOptions(beam_size=5, max_length=150)


class Manifest(NamedTuple):
    weights: Path
    source: Segmenter
    target: Segmenter
    ensemble: list[Path]
    search: SearchOptions
    lexicon: Lexicon | None
    languages: Languages


def read_manifest(folder: str | Path) -> Manifest:
    """From a recipe's output folder, or the `model` folder in it."""
    places = [Path(folder, MANIFEST), Path(folder, "model", MANIFEST)]
    if (path := next(filter(Path.exists, places), None)) is None:
        raise UserError(f"{folder} has no {MANIFEST}; a recipe or `unkmt pack` writes it")
    with reading(path, "a translator's manifest"):
        manifest = read_json(path)
        require_known_version(path, manifest)
        weights, packed_with = path.with_name(manifest["weights"]), manifest["setting_sha256"]
        source, target = (segmenter_from_json(manifest[s], path) for s in ("source", "target"))
        ensemble = [path.with_name(name) for name in manifest.get("ensemble", [])]
        search = checked(replace(THESIS_SEARCH, **manifest.get("search", {})))
        languages = checked_languages(manifest.get("languages", ENGLISH_TO_JAPANESE))
    if sha256(setting_beside(weights)) != packed_with:
        raise UserError(f"{path} was made for another model; run the recipe or `unkmt pack`")
    lexicon = Lexicon.load(path.with_name(LEXICON)) if "lexicon_sha256" in manifest else None
    if lexicon and hashlib.sha256(lexicon.data).hexdigest() != manifest["lexicon_sha256"]:
        remedy = "run `unkmt pack` again, or put your own terms in --glossary"
        raise UserError(f"{path.with_name(LEXICON)} has changed since it was packed; {remedy}")
    return Manifest(weights, source, target, ensemble, search, lexicon, languages)


def write_manifest(
    weights: Path,
    source: Segmenter,
    target: Segmenter,
    ensemble: Sequence[Path] = (),
    search: SearchOptions = THESIS_SEARCH,
    lexicon: Path | None = None,
    languages: Languages = ENGLISH_TO_JAPANESE,
    network: Network | None = None,
) -> None:
    """Make the folder of `weights` self-contained. `search` becomes the translator's default."""
    setting = read_setting(setting_beside(weights), network)
    if setting.needs_trees and not isinstance(source, Parse):
        raise UserError(
            f"{weights} needs trees; if `unkmt parse` made its own, give --source parse"
        )
    if kinds.is_foreign(path := weights.with_name(MANIFEST)) and not folders.in_own_stage(path):
        raise UserError(f"{path} would be overwritten, and unkmt did not write it; move it away")
    load_model(setting, weights)  # these refuse other code, and weights that do not fit
    load_partners(setting, ensemble)
    if not lexicon and SlotRules(setting.target).tokens:
        raise UserError(f"{weights} has slots; give the --lexicon that its text was marked with")
    guard.plan(path, kind=guard.Kind.MANIFEST)
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "weights": weights.name,
        "setting_sha256": sha256(setting_beside(weights)),
        "languages": languages,
        "source": source.as_json(),
        "target": target.as_json(),
        "ensemble": [_beside(weights, partner).name for partner in ensemble],
        "search": vars(search),
    }
    if lexicon:
        manifest["lexicon_sha256"] = _copy_lexicon(lexicon, weights.with_name(LEXICON))
    write_json(path, manifest)


def _beside(weights: Path, partner: Path) -> Path:
    """A partner from another folder is copied, under a name that its content decides."""
    if partner.parent.samefile(weights.parent):
        return partner
    copy = weights.with_name(f"partner-{sha256(partner)[:12]}.epoch0")
    copy_file(setting_beside(partner), setting_beside(copy), guard.Kind.SETTING)
    copy_file(partner, copy, guard.Kind.WEIGHTS)
    return copy


def _copy_lexicon(original: Path, copy: Path) -> str:
    data = Lexicon.load(original).data
    if not guard.same_file(original, copy):
        if is_foreign(copy):
            raise UserError(f"{copy} would be overwritten, and is not a lexicon; move it away")
        with atomic_write(copy) as file:
            file.write(data)
    return hashlib.sha256(data).hexdigest()


def checked(options: SearchOptions) -> SearchOptions:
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
