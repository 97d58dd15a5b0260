"""An experiment as one value: what the pipeline runs, and what a result records."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from unkmt.text.languages import Languages, is_japanese
from unkmt.text.vocabulary import THRESHOLD

Options = Mapping[str, Any]  # a command's flags, such as {"batch_size": 32}; None leaves one out

PLAIN = ("words", "chars")
LEARNT = ("bpe", "bpe-words", "bpe-dropout", "unigram", "unigram-words")
SEGMENTERS = (*PLAIN, *LEARNT)
PARSERS = ("parse", "parse-whole")  # spaCy's words and trees
# How a word model's UNK may be treated: the search of a further decoding.
DICTIONARY = Path("dictionary.tsv")  # the pipeline learns a dictionary of this name
TREATMENTS: dict[str, Options] = {
    "suppress": {"without_unk": True},
    "copy": {"copy_unk": True},
    "dictionary": {"unk_dictionary": DICTIONARY},
}
UNSEEN = ("dictionary", "corpus", "off")  # what fills the slots that stand for unseen words
_SAME_RATES = {"Adam", "Muon"}


@dataclass(frozen=True)
class Side:
    language: str
    segmenter: str = "words"  # of SEGMENTERS or PARSERS, or `tokens` for the text's own
    threshold: int = THRESHOLD  # rarer tokens are unknown
    merges: int | None = None  # for a segmenter that is learnt


@dataclass(frozen=True)
class Experiment:
    name: str
    scale: str
    style: str = "pattern"  # the family of presets that its training and search come from
    corpus: Options = field(default_factory=dict)  # of `unkmt corpus`
    source: Side = Side("en")
    target: Side = Side("ja")
    training: Options = field(default_factory=dict)  # of LSTMEncDecAttn.py -T train
    search: Options = field(default_factory=dict)  # of LSTMEncDecAttn.py -T test
    rate_to_zero: bool = False  # at the last epoch, whichever that is
    models: int = 1  # in the ensemble
    learns_dictionary: bool = False
    unseen: str = "off"  # of UNSEEN
    network: Path | None = None  # a copy of LSTMEncDecAttn.py
    parent: Path | None = None  # the run to fine-tune; `training` names its weights

    @property
    def epochs(self) -> int:
        return self.training["epoch"]

    @property
    def languages(self) -> Languages:
        return Languages(self.source.language, self.target.language)

    @property
    def training_flags(self) -> dict[str, Any]:
        ramp = {"lrate_zero_at": self.epochs} if self.rate_to_zero else {}
        return {
            name: value for name, value in {**ramp, **self.training}.items() if value is not None
        }

    def is_spaced(self, side: Side) -> bool:
        """Whether its segmenter keeps spaces. As in the thesis, an English source's does not."""
        by_mecab = is_japanese(side.language) or (side is self.source and side.language == "en")
        return not by_mecab and side.segmenter in SEGMENTERS

    def fault(self) -> str | None:
        """Why it cannot be run, if it cannot."""
        segmenters = self.source.segmenter, self.target.segmenter
        if self.source.segmenter in PARSERS and (self.source.language, self.unseen) != (
            "en",
            "off",
        ):
            return "spaCy's trees need an English source, and --unseen off"
        if self.training.get("encoder", "").endswith("tree") and segmenters[0] not in PARSERS:
            return "a tree encoder needs --source parse"
        return None

    def changed(self, **changes: Any) -> Self:
        """Like `replace`, but a mapping changes only the entries or fields that it names."""
        for part in "source", "target":
            if part in changes:
                changes[part] = replace(getattr(self, part), **changes[part])
        before = self.training.get("optimizer")
        after = changes.get("training", {}).get("optimizer", before)
        if before and after != before and {before, after} != _SAME_RATES:
            changes["training"] = {"lrate": None, **changes["training"]}  # that optimiser's own
        for part in "corpus", "training", "search":
            changes[part] = {**getattr(self, part), **changes.get(part, {})}
        return replace(self, **changes)

    def treated(self, treatment: str) -> Self:
        """The same model, decoded with another treatment of UNK."""
        unlearnt = {"unk_dictionary": None} if self.learns_dictionary else {}
        return self.changed(
            name=f"{self.name}-{treatment}",
            search={**unlearnt, **TREATMENTS[treatment]},
            learns_dictionary=treatment == "dictionary",
        )

    def to_json(self) -> str:
        """With files by their names alone, and without the corpus, which corpus.json describes."""
        return msgspec.json.encode(replace(self, corpus={}), enc_hook=lambda p: p.name).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        return msgspec.json.decode(text, type=cls, dec_hook=lambda kind, name: kind(name))
