"""Every figure of `unkmt score`, and the signature that says how they were measured."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from sacrebleu.metrics import CHRF

from unkmt.metrics import ribes, significance
from unkmt.metrics.bleu import Sentences, corpus_bleu
from unkmt.metrics.rare_words import RARE_METRICS, rare_scores
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.text.unknown import UNKNOWN_MARK, count_unknown

METRICS = ("unk", "bleu", "bleu_thesis", "chrf", "ribes", "sacrebleu")

_UNKNOWN_AS_CHARACTER = "\N{REPLACEMENT CHARACTER}"


def total_unknown(sentences: Sentences) -> int:
    return sum(count_unknown(" ".join(tokens)) for tokens in sentences)


def score(
    hypotheses: Sentences,
    *references: Sentences,
    tokeniser: Tokeniser | None = None,
    training_counts: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """Each of `references` is one whole reference translation."""
    tokeniser = tokeniser or Tokeniser.suiting(references[0])
    texts = hypotheses, *references
    words, *reference_words = map(tokeniser.words, texts)
    bleu = corpus_bleu(words, *reference_words)
    bleu_thesis = standard_bleu = None
    if tokeniser.kind != "none":
        bleu_thesis = corpus_bleu(*(tokeniser.words(text, whole_unknown=False) for text in texts))
        standard_bleu = corpus_bleu(*map(tokeniser.standard_words, texts), smoothing="exp")
    chrf = CHRF().corpus_score(_characters(words), list(map(_characters, reference_words)))
    rare = {}
    if training_counts is not None:
        rare = rare_scores(words, reference_words, training_counts)
    return {
        "unk": total_unknown(hypotheses),
        **rare,
        "bleu": bleu,
        "bleu_thesis": bleu_thesis,
        "chrf": chrf.score / 100,
        "ribes": ribes.corpus_ribes(words, *reference_words),
        "sacrebleu": standard_bleu,
        "sentences": len(hypotheses),
        "signature": _signature(tokeniser, references),
    }


def checkable_metrics(stored: Mapping[str, Any]) -> list[str]:
    """Those of a stored result that were measured as they are now.

    Up to release 0.2.0 there was no `sacrebleu`, and RIBES tried the right context first.
    """
    is_current = f"ribes:{ribes.VERSION}" in str(stored.get("signature")).split("|")
    return [name for name in METRICS if name in stored and (is_current or name != "ribes")]


def describe(scores: dict[str, Any]) -> str:
    """One figure a line, for a terminal."""
    names = "unk", *RARE_METRICS, *METRICS[1:], "sentences", "signature"
    rows = {name: scores.get(name) for name in names}
    return "\n".join(
        f"{name:<16}{value:.4f}" if isinstance(value, float) else f"{name:<16}{value}"
        for name, value in rows.items()
        if value is not None
    )


def _characters(sentences: Sentences) -> list[str]:
    return [UNKNOWN_MARK.sub(_UNKNOWN_AS_CHARACTER, "".join(words)) for words in sentences]


def _signature(tokeniser: Tokeniser, references: Sequence[Sentences]) -> str:
    counts = {sum(map(bool, line)) for line in zip(*references, strict=True)} - {0}
    return (
        f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}|case:mixed|{tokeniser.signature}"
        f"|smooth:none|ribes:{ribes.VERSION}|bs:{significance.RESAMPLES}|seed:{significance.SEED}"
        f"|sacrebleu:{version('sacrebleu')}|unkmt:{version('unkmt')}"
    )
