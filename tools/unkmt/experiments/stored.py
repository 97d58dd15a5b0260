"""What a run's JSON files must hold, so that a damaged one is named rather than crashed on."""

import sys
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from unkmt.experiments.published import NAME

FORMAT_VERSION = 1
Finite = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Checks = dict[str, tuple[int, int]]  # by kind of unseen word: right, and all
Language = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z")]


class Epoch(TypedDict):
    epoch: int
    dev_sentence_loss: NotRequired[Finite | None]
    seconds: NotRequired[Finite | None]


class Curve(TypedDict):
    format_version: Literal[1]
    epochs: list[Epoch]


class Hashed(TypedDict):
    sha256: str


class TrainingHistory(Curve):
    network: NotRequired[Hashed]
    initial_model: NotRequired[Hashed | None]
    settings: dict[str, Any]


class StageRecord(TypedDict):
    seconds: NotRequired[Finite]


class SplitOptions(TypedDict, total=False):
    max_words: int | None
    train_size: int | None
    dev_size: int | None
    test_size: int | None
    languages: tuple[Language, Language]


class CorpusRecord(TypedDict):
    sha256: str
    split_sha256: str
    pinned: bool
    options: SplitOptions


class Settings(TypedDict):
    random_seed: NotRequired[int]  # it may go into a folder's name


class Result(TypedDict):
    format_version: Literal[1]
    name: Annotated[str, Meta(pattern=rf"^{NAME.pattern}\Z")]  # `record` makes a folder of it
    scale: Literal["thesis", "medium", "quick"]
    unk: int
    bleu: float
    bleu_thesis: float | None
    chrf: float
    ribes: float
    sacrebleu: NotRequired[float | None]
    unseen: NotRequired[Checks]
    epochs: int
    dev_sentence_loss: NotRequired[Finite | None]
    languages: NotRequired[tuple[Language, Language]]
    network: NotRequired[Hashed | None]
    parent: NotRequired[Hashed | None]
    preparation: NotRequired[dict[str, Any]]
    settings: Settings
    search: dict[str, Any]
    corpus: CorpusRecord
    differences: list[str]
