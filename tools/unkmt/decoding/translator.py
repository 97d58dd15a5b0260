"""A trained model with its segmenters: raw text in, raw text out."""

import heapq
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import chainer
import numpy as np
from chainer.serializers import DictionarySerializer, NpzDeserializer

from LSTMEncDecAttn import EncoderDecoder, Source
from unkmt.decoding.batching import Translation, sentence_losses, translate
from unkmt.decoding.explaining import Record, one_record, words_without_marks
from unkmt.decoding.manifest import THESIS_SEARCH, checked, read_manifest
from unkmt.decoding.notices import Notices
from unkmt.decoding.reading import Line, Reader, Sentence
from unkmt.decoding.search import MAX_BEAM, SearchOptions
from unkmt.decoding.slot_rules import EARLY_END_COST
from unkmt.decoding.writing import Word, write, write_without_model
from unkmt.errors import UserError
from unkmt.model.devices import choose_gpu
from unkmt.model.examples import Example
from unkmt.model.files import Setting, load_model, load_partners, read_setting, setting_beside
from unkmt.model.networks import load_network
from unkmt.ops import blank_weights
from unkmt.text.languages import ENGLISH_TO_JAPANESE, Languages
from unkmt.text.lines import require_same_length, require_short, require_within_limit
from unkmt.text.segmenters import Parse, Segmenter
from unkmt.text.sentences import split_japanese_sentences, split_sentences
from unkmt.text.spacing import side_by_side
from unkmt.text.typed import visible
from unkmt.text.unseen.glossary import Glossary
from unkmt.text.unseen.language import Language
from unkmt.text.unseen.languages import code_of, language
from unkmt.text.unseen.lexicon import Lexicon
from unkmt.text.unseen.marking import mark_translation
from unkmt.text.unseen.marks import Side

Terms = Mapping[str, str] | None  # a glossary


class Scored(NamedTuple):
    text: str
    log_probability: float  # natural logarithm, with </s>


class Explained(NamedTuple):
    text: str
    words: list[Word]


class Result(NamedTuple):
    ranked: list[Scored]
    record: Record | None  # of the best, if asked for


class _Candidate(NamedTuple):
    rank: float  # what the search sorts by
    cost: float
    text: str
    words: Sequence[Word] = ()


@dataclass
class Translator:
    """Keyword arguments of the methods are fields of `SearchOptions`, such as `beam_size=10`."""

    model: EncoderDecoder
    setting: Setting
    source: Segmenter
    target: Segmenter
    partners: Sequence[EncoderDecoder] = ()  # the other models of an ensemble
    search: SearchOptions = THESIS_SEARCH
    lexicon: Lexicon | None = None
    languages: Languages = ENGLISH_TO_JAPANESE

    @classmethod
    def load(
        cls, folder: str | Path, gpu: int = -1, network: str | Path | None = None
    ) -> Translator:
        """From a recipe's output folder, or the `model` folder in it.

        `network` is the copy of LSTMEncDecAttn.py that trained it, and is run as code.
        """
        device = choose_gpu(gpu, gpu)
        weights, source, target, ensemble, *rest = read_manifest(folder)
        code = load_network(Path(network) if network else None)
        setting = read_setting(setting_beside(weights), code)
        models = [load_model(setting, weights), *load_partners(setting, ensemble)]
        if device is not None:
            for model in models:
                model.to_gpu(device)
        return cls(models[0], setting, source, target, models[1:], *rest)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        """Weights go as plain arrays, since Chainer pickles a parameter without its class."""
        weights = [DictionarySerializer() for _ in self._models]
        for model, serializer in zip(self._models, weights, strict=True):
            serializer.save(model)
        gpu = -1 if self.model.xp is np else self.model.device.device.id
        parts = self.setting, self.source, self.target, self.search, self.lexicon, self.languages
        return _unpickled, ([serializer.target for serializer in weights], gpu, *parts)

    def translate(
        self, sentences: Iterable[str], glossary: Terms = None, **search: Any
    ) -> list[str]:
        return [best[0].text for best in self.n_best(sentences, 1, glossary, **search)]

    def n_best(
        self, sentences: Iterable[str], count: int, glossary: Terms = None, **search: Any
    ) -> list[list[Scored]]:
        """Up to `count` different translations of each sentence, the best first."""
        lines, notices = self._lines(sentences, glossary), Notices()
        results = self.translate_lines(lines, count, notices, **search)
        notices.say()
        return [result.ranked for result in results]

    def explain(
        self, sentences: Iterable[str], glossary: Terms = None, **search: Any
    ) -> list[Explained]:
        """Each translation, and what became of the numbers, terms and rare or unknown words."""
        lines = self._lines(sentences, glossary)
        return [
            Explained(ranked[0].text, [Word(**word) for word in (record or {})["words"]])
            for ranked, record in self.translate_lines(lines, 1, Notices(), True, **search)
        ]

    def attention(self, sentence: str, glossary: Terms = None, **search: Any) -> Record | None:
        """The best translation's tokens and weights, as in `--attention-file`."""
        lines = self._lines([sentence], glossary)
        return self.translate_lines(lines, 1, Notices(), True, **search)[0].record

    def score(
        self, sentences: Iterable[str], translations: Iterable[str], glossary: Terms = None
    ) -> list[float]:
        """The log-probability of each translation, given its sentence."""
        lines = self._lines(sentences, glossary)
        texts = list(self.read_translations(_listed(translations)))
        require_same_length("sentences", len(lines), "translations", len(texts))
        notices = Notices()
        scores = self.score_lines(lines, texts, notices)
        notices.say()
        return scores

    # The steps of the methods above, which `unkmt translate` takes chunk by chunk.

    def read(
        self,
        lines: Iterable[str],
        origin: str | Path = "sentences",
        glossary: Glossary | None = None,
    ) -> Iterator[Line]:
        """Refuses a line that is too long, naming `origin` and the line's number."""
        for number, typed in enumerate(lines, 1):
            yield self._reader.line(typed, origin, number, glossary)

    def read_translations(
        self, lines: Iterable[str], origin: str | Path = "translations"
    ) -> Iterator[str]:
        for number, typed in enumerate(lines, 1):
            text = visible(require_short(typed, origin, number)).strip()
            require_within_limit(self.target.segment_output(text), origin, number)
            yield text

    def translate_lines(
        self,
        lines: Sequence[Line],
        count: int,
        notices: Notices,
        with_records: bool = False,
        **search: Any,
    ) -> list[Result]:
        if not 1 <= operator.index(count) <= MAX_BEAM:
            raise UserError(f"the count must be at least 1 and at most {MAX_BEAM}")
        options = checked(replace(self.search, **search))
        options = replace(options, beam_size=max(options.beam_size, count))
        self._count_unknown(lines, notices)
        sentences = [sentence for line in lines for sentence in line.sentences]
        # Search knows nothing of stand-ins, so the whole beam is looked through for them.
        has_stand_ins = not self._reader.marker.has_slots and any(s.marks for s in sentences)
        kept = options.beam_size if count > 1 or has_stand_ins else 1
        found = self._search(sentences, options, kept, notices, with_records)
        choices = [self._candidates(*pair, options) for pair in zip(sentences, found, strict=True)]

        # Subwords can spell one text in several ways. A wider beam fills the places so lost.
        short = [i for i, candidates in enumerate(choices) if len(candidates) < count]
        wider = replace(options, beam_size=min(3 * options.beam_size, MAX_BEAM))
        more = self._search([sentences[i] for i in short], wider, wider.beam_size, Notices())
        for i, translation in zip(short, more, strict=True):
            others = self._candidates(sentences[i], translation, options)
            choices[i] = _distinct([*choices[i], *(c for c in others if c > choices[i][0])])

        results, in_turn = [], zip(sentences, found, choices, strict=True)
        for line in lines:
            own = list(islice(in_turn, len(line.sentences)))
            text, words, _ = write_without_model(line) if not own else ("", [], 0)
            for sentence, (ranked, record), candidates in own:
                notices.count_cut(line.number, ranked[0][0], options.max_length)
                notices.count_words(line.number, candidates[0].words)
                words += candidates[0].words
                words += words_without_marks(sentence, record, self._sides[0]) if record else ()
            choice = [candidates for *_, candidates in own]
            best = _best_joined(choice, count, self.target.spaced) if own else [Scored(text, 0.0)]
            records = [translation.record or {} for _, translation, _ in own]
            results.append(Result(best, one_record(records, words) if with_records else None))
        return results

    def score_lines(
        self, lines: Sequence[Line], translations: Sequence[str], notices: Notices
    ) -> list[float]:
        self._count_unknown(lines, notices)
        pairs = [self._pairs(*both) for both in zip(lines, translations, strict=True)]
        with chainer.using_device(self.model.device):
            losses = iter(sentence_losses(self._models, [pair for own in pairs for pair in own]))
        return [
            -sum(islice(losses, len(own)))
            if own
            else float(0 if text == write_without_model(line).text else "-inf")
            for line, text, own in zip(lines, translations, pairs, strict=True)
        ]

    def _lines(self, sentences: Iterable[str], glossary: Terms) -> list[Line]:
        given = None if glossary is None else Glossary(glossary)
        return list(self.read(_listed(sentences), glossary=given))

    @cached_property
    def _sides(self) -> tuple[Side, Side]:
        return Side(self.source, self.setting.source), Side(self.target, self.setting.target)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(*self._sides, self.lexicon, self.languages.source)

    @cached_property
    def _language(self) -> Language:
        """The target's."""
        tokens = self.setting.target.tokens
        return language(self.lexicon.header.target if self.lexicon else code_of(tokens))

    @property
    def _models(self) -> list[EncoderDecoder]:
        return [self.model, *self.partners]

    def _count_unknown(self, lines: Iterable[Line], notices: Notices) -> None:
        for line in lines:
            for _, tokens, *_ in line.sentences:
                notices.count_unknown(line.number, tokens, self.setting.source.encode(tokens))

    def _sources(self, sentences: Sequence[list[str]]) -> list[Source]:
        ids = map(self.setting.source.encode, sentences)
        if self.setting.needs_trees and isinstance(self.source, Parse):
            return list(map(Source, ids, self.source.trees(sentences), strict=True))
        return list(map(Source, ids))

    def _search(
        self,
        sentences: Iterable[Sentence],
        options: SearchOptions,
        count: int,
        notices: Notices,
        with_attention: bool = False,
    ) -> list[Translation]:
        tokens = [sentence.tokens for sentence in sentences]
        sources = list(zip(tokens, self._sources(tokens), strict=True))
        finder = self._reader.finder
        look_up = partial(finder.noun_for, can_write=self._sides[1].can_read) if finder else None
        asked = options, with_attention, count, look_up, notices
        with chainer.using_device(self.model.device):  # the current GPU is each thread's own
            return list(translate(self._models, self.setting, sources, *asked))

    def _candidates(
        self, sentence: Sentence, translation: Translation, options: SearchOptions
    ) -> list[_Candidate]:
        candidates = []
        for tokens, cost in translation.ranked:
            text, words, faults = write(sentence, tokens, self.target, self._language)
            if not self._reader.marker.has_slots:  # or search has charged for them
                cost += EARLY_END_COST * faults
            rank = cost / (len(tokens) + 1) if options.length_normalized else cost
            candidates.append(_Candidate(rank, cost, text, words))
        return _distinct(candidates)

    def _pairs(self, line: Line, translation: str) -> list[Example]:
        """Sentence by sentence, as in translating, if both sides have as many; else as a whole."""
        if not line.sentences:
            return []
        split = split_sentences if self.target.spaced else split_japanese_sentences
        sources, targets = line.sentences, split(translation)
        if len(targets) != len(sources):
            tokens = [token for sentence in sources for token in sentence.tokens]
            marks = [mark for sentence in sources for mark in sentence.marks]
            sources, targets = [Sentence(line.text, tokens, marks)], [translation]
        return [
            Example(
                self._sources([source.tokens])[0],
                self.setting.target.encode(
                    mark_translation(self._language, self.target, target, source.marks)
                ),
            )
            for source, target in zip(sources, targets, strict=True)
        ]


def _unpickled(
    weights: Sequence[dict[str, Any]],
    gpu: int,
    setting: Setting,
    source: Segmenter,
    target: Segmenter,
    *rest: Any,
) -> Translator:
    with blank_weights():
        device, models = choose_gpu(gpu, gpu), [setting.build() for _ in weights]
    for model, arrays in zip(models, weights, strict=True):
        NpzDeserializer(arrays).load(model)
        if device is not None:
            model.to_gpu(device)
    return Translator(models[0], setting, source, target, models[1:], *rest)


def _distinct(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """The best of each text, in order."""
    best: dict[str, _Candidate] = {}
    for candidate in sorted(candidates, key=operator.attrgetter("rank")):
        best.setdefault(candidate.text, candidate)
    return list(best.values())


def _best_joined(choices: Sequence[list[_Candidate]], count: int, spaced: bool) -> list[Scored]:
    """The best ways to take one candidate for each sentence of a line."""
    joined = "{} {}".format if spaced else side_by_side
    best = choices[0][:count]
    for candidates in choices[1:]:
        pairs = heapq.nsmallest(count, product(best, candidates), lambda p: p[0].rank + p[1].rank)
        best = _distinct(
            _Candidate(a.rank + b.rank, a.cost + b.cost, joined(a.text, b.text)) for a, b in pairs
        )
    return [Scored(candidate.text, -candidate.cost) for candidate in best]


def _listed(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string")
    return list(sentences)
