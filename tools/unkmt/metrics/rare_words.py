"""Recall of rare reference words: what a count of zero UNKs does not show."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from unkmt.metrics.bleu import Sentences

RARE_BELOW = 10  # times in the training text


def rare_matches(
    hypotheses: Sentences, references: Sentences, training_counts: Mapping[str, int]
) -> list[tuple[int, int]]:
    """Per sentence: the rare reference words that the hypothesis has, and all of them."""
    matches = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        rare = Counter(word for word in reference if training_counts.get(word, 0) < RARE_BELOW)
        matches.append(((rare & Counter(hypothesis)).total(), rare.total()))
    return matches


def best_rare_matches(
    hypotheses: Sentences, references: Sequence[Sentences], training_counts: Mapping[str, int]
) -> Iterable[tuple[int, int]]:
    """Each sentence against the reference of which it misses the fewest rare words."""
    matches = [rare_matches(hypotheses, reference, training_counts) for reference in references]
    for line in range(len(hypotheses)):
        choices = (m[line] for m, text in zip(matches, references, strict=True) if text[line])
        yield min(choices, key=lambda match: (match[1] - match[0], -match[0]), default=(0, 0))


def rare_scores(matches: Iterable[tuple[int, int]]) -> dict[str, float | None]:
    found, total = map(sum, zip(*matches, strict=True))
    return {"rare_recall": found / total if total else None, "rare_words": total}
