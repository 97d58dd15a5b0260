"""Bring a translation and its reference to the same tokens, and score it."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from sacrebleu.metrics import CHRF

from unkmt.errors import UserError
from unkmt.evaluation.bleu import Sentences, corpus_bleu
from unkmt.evaluation.rare_words import rare_matches, rare_scores
from unkmt.evaluation.ribes import sentence_ribes
from unkmt.text.lines import display_name, read_sentences, require_same_length
from unkmt.text.segmenters import Words
from unkmt.text.unknown import UNKNOWN, UNKNOWN_MARK, count_unknown

METRICS = ("unk", "bleu", "bleu_thesis", "chrf", "ribes")

# MeCab keeps a run of letters whole and reads it as a noun. Cutting the line at each UNK instead
# would make it read the next particle as the start of a sentence.
_UNKNOWN_AS_WORD = "unkmtunknown"
_UNKNOWN_AS_CHARACTER = "\N{REPLACEMENT CHARACTER}"
_mecab = cache(Words)


def read_pair(
    hypothesis_file: Path, reference_file: Path, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    hypotheses = list(read_sentences(hypothesis_file, encoding))
    references = list(read_sentences(reference_file, encoding))
    require_same_length(hypothesis_file, len(hypotheses), reference_file, len(references))
    if not any(references):
        raise UserError(f"{display_name(reference_file)}: no reference text to score against")
    return hypotheses, references


def retokenise(
    sentences: Sentences, *, whole_unknown: bool = True, keep_markers: bool = False
) -> list[list[str]]:
    """MeCab's words, whatever the segmentation was. Left alone, it cuts `$UNK$` in three."""
    texts: Iterable[str] = map("".join if keep_markers else Words.join, sentences)
    texts = (unicodedata.normalize("NFC", text) for text in texts)  # か + ゙ is が
    if whole_unknown:
        texts = (UNKNOWN_MARK.sub(f" {_UNKNOWN_AS_WORD} ", text) for text in texts)
    return [
        [UNKNOWN if word == _UNKNOWN_AS_WORD else word for word in _mecab().segment(text)]
        for text in texts
    ]


def total_unknown(sentences: Sentences) -> int:
    return sum(count_unknown(" ".join(tokens)) for tokens in sentences)


def score(
    hypotheses: Sentences,
    references: Sentences,
    *,
    as_is: bool = False,
    training_counts: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """Every figure of `unkmt score`. `as_is` takes the given tokens for the words."""
    words, reference_words = hypotheses, references
    bleu_thesis = None
    if not as_is:
        words, reference_words = retokenise(hypotheses), retokenise(references)
        bleu_thesis = corpus_bleu(
            retokenise(hypotheses, whole_unknown=False), retokenise(references, whole_unknown=False)
        )
    chrf = CHRF().corpus_score(_characters(words), [_characters(reference_words)])
    rare = {}
    if training_counts is not None:
        rare = rare_scores(rare_matches(words, reference_words, training_counts))
    return {
        "unk": total_unknown(hypotheses),
        **rare,
        "bleu": corpus_bleu(words, reference_words),
        "bleu_thesis": bleu_thesis,
        "chrf": chrf.score / 100,
        "ribes": fmean(map(sentence_ribes, words, reference_words)),
        "sentences": len(references),
        "signature": _signature(as_is),
    }


def describe(scores: dict[str, Any]) -> str:
    """One figure a line, for a terminal."""
    names = "unk", "rare_recall", *METRICS[1:], "sentences", "signature"
    rows = {name: scores.get(name) for name in names}
    return "\n".join(
        f"{name:<12}{value:.4f}" if isinstance(value, float) else f"{name:<12}{value}"
        for name, value in rows.items()
        if value is not None
    )


def _characters(sentences: Sentences) -> list[str]:
    return [UNKNOWN_MARK.sub(_UNKNOWN_AS_CHARACTER, "".join(words)) for words in sentences]


def _signature(as_is: bool) -> str:
    tokeniser = "none" if as_is else f"mecab-{version('mecab-python3')}-ipadic-{version('ipadic')}"
    return (
        f"nrefs:1|case:mixed|tok:{tokeniser}|smooth:none"
        f"|sacrebleu:{version('sacrebleu')}|unkmt:{version('unkmt')}"
    )
