"""A trained model with its segmenters: raw English in, raw Japanese out."""

import heapq
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import chainer
import numpy as np
from chainer.serializers import DictionarySerializer, NpzDeserializer

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt.decoding.batching import Translation, sentence_losses, translate
from unkmt.decoding.notices import Notices
from unkmt.decoding.search import MAX_BEAM, MAX_LENGTH, SearchOptions
from unkmt.errors import UserError
from unkmt.model.devices import choose_gpu
from unkmt.model.examples import Example
from unkmt.model.files import (
    FORMAT_VERSION,
    Setting,
    load_model,
    load_partners,
    read_setting,
    reading,
    require_known_version,
    setting_beside,
)
from unkmt.system.files import read_json, sha256, write_json
from unkmt.system.guard import folders, kinds
from unkmt.text.lines import require_same_length, require_short, require_within_limit
from unkmt.text.segmenters import Segmenter, segmenter_from_json
from unkmt.text.sentences import split_sentences
from unkmt.text.spacing import natural_text, side_by_side
from unkmt.text.typed import Speller, plain_characters, visible

MANIFEST = "translator.json"
THESIS_SEARCH = SearchOptions(beam_size=5, max_length=150)
JAPANESE_SENTENCE = re.compile(r".+?(?:[。！？!?]+[」』）)]*|$)")


class Scored(NamedTuple):
    text: str
    log_probability: float  # natural logarithm, with </s>


class Sentence(NamedTuple):
    text: str
    tokens: list[str]


class Line(NamedTuple):
    """A line of input, as the model will read it."""

    number: int
    text: str
    sentences: list[Sentence]  # none if it has no letter or digit: it is then its own translation


class _Candidate(NamedTuple):
    rank: float  # what the search sorts by
    cost: float
    text: str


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
    if kinds.is_foreign(path := weights.with_name(MANIFEST)) and not folders.in_own_stage(path):
        raise UserError(f"{path} would be overwritten, and unkmt did not write it; move it away")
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
    write_json(path, manifest)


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

    def __reduce__(self) -> tuple[Any, ...]:
        """Weights go as plain arrays, since Chainer pickles a parameter without its class."""
        weights = [DictionarySerializer() for _ in self._models]
        for model, serializer in zip(self._models, weights, strict=True):
            serializer.save(model)
        gpu = -1 if self.model.xp is np else self.model.device.device.id
        parts = self.setting, self.source, self.target, self.search
        return _unpickled, ([serializer.target for serializer in weights], gpu, *parts)

    def translate(self, sentences: Iterable[str], **search: Any) -> list[str]:
        return [best[0].text for best in self.n_best(sentences, 1, **search)]

    def n_best(self, sentences: Iterable[str], count: int, **search: Any) -> list[list[Scored]]:
        """Up to `count` different translations of each sentence, the best first."""
        notices = Notices()
        ranked = self.rank_lines(list(self.read(_listed(sentences))), count, notices, **search)
        notices.say()
        return ranked

    def attention(self, sentence: str, **search: Any) -> dict[str, Any] | None:
        """The best translation's tokens and weights, as in `--attention-file`."""
        (line,) = self.read([sentence])
        options = _checked(replace(self.search, **search))
        found = self._search(line.sentences, options, 1, with_attention=True)
        return _one_record([translation.record or {} for translation in found])

    def score(self, sentences: Iterable[str], translations: Iterable[str]) -> list[float]:
        """The log-probability of each translation, given its sentence."""
        lines = list(self.read(_listed(sentences)))
        texts = list(self.read_translations(_listed(translations)))
        require_same_length("sentences", len(lines), "translations", len(texts))
        notices = Notices()
        scores = self.score_lines(lines, texts, notices)
        notices.say()
        return scores

    # The steps of the methods above, which `unkmt translate` takes chunk by chunk.

    def read(self, lines: Iterable[str], origin: str | Path = "sentences") -> Iterator[Line]:
        """Refuses a line that is too long, naming `origin` and the line's number."""
        for number, typed in enumerate(lines, 1):
            text = plain_characters(require_short(typed, origin, number))
            has_words = any(map(str.isalnum, require_short(text, origin, number)))
            parts = split_sentences(text) if has_words else []
            sentences = [Sentence(part, self._speller.tokens(part)) for part in parts]
            require_within_limit([t for _, tokens in sentences for t in tokens], origin, number)
            for i, part in enumerate(parts):  # after the limit, which is on what the user gave
                if stop := self._speller.missing_stop(part):
                    sentences[i] = Sentence(part, self._speller.tokens(part + stop))
            yield Line(number, text, sentences)

    def read_translations(
        self, lines: Iterable[str], origin: str | Path = "translations"
    ) -> Iterator[str]:
        for number, typed in enumerate(lines, 1):
            text = visible(require_short(typed, origin, number)).strip()
            require_within_limit(self.target.segment_output(text), origin, number)
            yield text

    def rank_lines(
        self, lines: Sequence[Line], count: int, notices: Notices, **search: Any
    ) -> list[list[Scored]]:
        if not 1 <= operator.index(count) <= MAX_BEAM:
            raise UserError(f"the count must be at least 1 and at most {MAX_BEAM}")
        options = _checked(replace(self.search, **search))
        options = replace(options, beam_size=max(options.beam_size, count))
        self._count_unknown(lines, notices)
        sentences = [sentence for line in lines for sentence in line.sentences]
        found = self._search(sentences, options, options.beam_size if count > 1 else 1)
        numbers = [line.number for line in lines for _ in line.sentences]
        for number, translation in zip(numbers, found, strict=True):
            notices.count_cut(number, translation.ranked[0][0], options.max_length)
        choices = [self._candidates(*pair, options) for pair in zip(sentences, found, strict=True)]

        # Subwords can spell one text in several ways. A wider beam fills the places so lost.
        short = [i for i, candidates in enumerate(choices) if len(candidates) < count]
        wider = replace(options, beam_size=min(3 * options.beam_size, MAX_BEAM))
        more = self._search([sentences[i] for i in short], wider, wider.beam_size)
        for i, translation in zip(short, more, strict=True):
            others = self._candidates(sentences[i], translation, options)
            choices[i] = _distinct([*choices[i], *(c for c in others if c > choices[i][0])])

        in_turn = iter(choices)
        return [
            _best_joined(list(islice(in_turn, len(line.sentences))), count)
            if line.sentences
            else [Scored(line.text, 0.0)]
            for line in lines
        ]

    def score_lines(
        self, lines: Sequence[Line], translations: Sequence[str], notices: Notices
    ) -> list[float]:
        self._count_unknown(lines, notices)
        pairs = [self._pairs(*both) for both in zip(lines, translations, strict=True)]
        with chainer.using_device(self.model.device):
            losses = iter(sentence_losses(self._models, [pair for own in pairs for pair in own]))
        return [
            -sum(islice(losses, len(own))) if own else float(0 if text == line.text else "-inf")
            for line, text, own in zip(lines, translations, pairs, strict=True)
        ]

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.source, self.setting.source)

    @property
    def _models(self) -> list[EncoderDecoder]:
        return [self.model, *self.partners]

    def _count_unknown(self, lines: Iterable[Line], notices: Notices) -> None:
        for line in lines:
            for _, tokens in line.sentences:
                notices.count_unknown(line.number, tokens, self.setting.source.encode(tokens))

    def _search(
        self,
        sentences: Iterable[Sentence],
        options: SearchOptions,
        count: int,
        with_attention: bool = False,
    ) -> list[Translation]:
        sources = [(tokens, Source(self.setting.source.encode(tokens))) for _, tokens in sentences]
        with chainer.using_device(self.model.device):  # the current GPU is each thread's own
            return list(
                translate(self._models, self.setting, sources, options, with_attention, count)
            )

    def _candidates(
        self, sentence: Sentence, translation: Translation, options: SearchOptions
    ) -> list[_Candidate]:
        return _distinct(
            _Candidate(
                cost / (len(tokens) + 1) if options.length_normalized else cost,
                cost,
                natural_text(tokens, sentence.text, self.target.over_words),
            )
            for tokens, cost in translation.ranked
        )

    def _pairs(self, line: Line, translation: str) -> list[Example]:
        """Sentence by sentence, as in translating, if both sides have as many; else as a whole."""
        if not line.sentences:
            return []
        sources = [sentence.tokens for sentence in line.sentences]
        targets = JAPANESE_SENTENCE.findall(translation)
        if len(targets) != len(sources):
            sources, targets = [[token for tokens in sources for token in tokens]], [translation]
        return [
            Example(
                Source(self.setting.source.encode(source)),
                self.setting.target.encode(self.target.segment_output(target)),
            )
            for source, target in zip(sources, targets, strict=True)
        ]


def _unpickled(
    weights: Sequence[dict[str, Any]],
    gpu: int,
    setting: Setting,
    source: Segmenter,
    target: Segmenter,
    search: SearchOptions,
) -> Translator:
    device, models = choose_gpu(gpu, gpu), [setting.build() for _ in weights]
    for model, arrays in zip(models, weights, strict=True):
        NpzDeserializer(arrays).load(model)
        if device is not None:
            model.to_gpu(device)
    return Translator(models[0], setting, source, target, models[1:], search)


def _distinct(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """The best of each text, in order."""
    best: dict[str, _Candidate] = {}
    for candidate in sorted(candidates, key=operator.attrgetter("rank")):
        best.setdefault(candidate.text, candidate)
    return list(best.values())


def _best_joined(choices: Sequence[list[_Candidate]], count: int) -> list[Scored]:
    """The best ways to take one candidate for each sentence of a line."""
    best = choices[0][:count]
    for candidates in choices[1:]:
        pairs = heapq.nsmallest(count, product(best, candidates), lambda p: p[0].rank + p[1].rank)
        best = _distinct(
            _Candidate(a.rank + b.rank, a.cost + b.cost, side_by_side(a.text, b.text))
            for a, b in pairs
        )
    return [Scored(candidate.text, -candidate.cost) for candidate in best]


def _one_record(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The records of a line's sentences, with no weight from one sentence to another."""
    source, output = ([t for r in records for t in r[side]] for side in ("source", "output"))
    rows, before = [], 0
    for record in records:
        after = len(source) - before - len(record["source"])
        rows += [
            [0.0] * before + row + [0.0] * after for row in record["attention"].get("words", [])
        ]
        before += len(record["source"])
    return {"source": source, "output": output, "attention": {"words": rows} if rows else {}}


def _listed(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string")
    return list(sentences)
