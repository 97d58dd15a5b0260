"""How well rare words are translated: what a count of zero UNKs does not show."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_

from unkmt.metrics.bleu import Sentences
from unkmt.text.unknown import UNKNOWN_MARK

RARE_BELOW = 10  # times in the training text
RARE_METRICS = ("rare_recall", "rare_precision", "rare_f")


def rare_matches(
    hypotheses: Sentences, references: Sentences, training_counts: Mapping[str, int]
) -> list[tuple[int, int]]:
    """Per sentence: the rare reference words that the hypothesis has, and all of them."""
    matches = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        rare = _rare(reference, training_counts)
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


def rare_scores(
    hypotheses: Sentences, references: Sequence[Sentences], training_counts: Mapping[str, int]
) -> dict[str, float | None]:
    matches = best_rare_matches(hypotheses, references, training_counts)
    found, wanted = map(sum, zip(*matches, strict=True))
    recall = found / wanted if wanted else None
    precision = _precision(hypotheses, references, training_counts)
    f = recall and precision and 2 * recall * precision / (recall + precision)
    if recall is not None and not f:
        f = 0.0  # producing no rare word at all is no excuse
    return {"rare_recall": recall, "rare_precision": precision, "rare_f": f, "rare_words": wanted}


def _precision(
    hypotheses: Sentences, references: Sequence[Sentences], training_counts: Mapping[str, int]
) -> float | None:
    """The share of the rare words produced that some reference of the line has."""
    right = produced = 0
    for hypothesis, *choices in zip(hypotheses, *references, strict=True):
        rare = _rare(hypothesis, training_counts)
        words = Counter({word: n for word, n in rare.items() if not UNKNOWN_MARK.search(word)})
        if words and any(choices):
            right += (words & reduce(or_, map(Counter, choices))).total()
            produced += words.total()
    return right / produced if produced else None


def _rare(words: Iterable[str], training_counts: Mapping[str, int]) -> Counter[str]:
    return Counter(word for word in words if training_counts.get(word, 0) < RARE_BELOW)
