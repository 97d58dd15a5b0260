"""Recall of rare reference words: what a count of zero UNKs does not show."""

from collections import Counter
from collections.abc import Iterable, Mapping

from unkmt.evaluation.bleu import Sentences
from unkmt.text.segmenters import Words

RARE_BELOW = 10  # times in the training text


def word_counts(lines: Iterable[str]) -> Counter[str]:
    """Of MeCab's words, in raw or segmented Japanese."""
    segment = Words().segment
    return Counter(word for line in lines for word in segment(Words.join(line.split(" "))))


def rare_matches(
    hypotheses: Sentences, references: Sentences, training_counts: Mapping[str, int]
) -> list[tuple[int, int]]:
    """Per sentence: the rare reference words that the hypothesis has, and all of them."""
    matches = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        rare = Counter(word for word in reference if training_counts.get(word, 0) < RARE_BELOW)
        matches.append(((rare & Counter(hypothesis)).total(), rare.total()))
    return matches


def rare_scores(matches: Iterable[tuple[int, int]]) -> dict[str, float | None]:
    found, total = map(sum, zip(*matches, strict=True))
    return {"rare_recall": found / total if total else None, "rare_words": total}
