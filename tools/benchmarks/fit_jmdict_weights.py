"""Fit the WEIGHTS of unkmt.text.unseen.jmdict to the rare words of some training text.

usage: fit_jmdict_weights.py train.en train.ja
"""

import sys
from collections import Counter, defaultdict

import numpy as np

from unkmt.text.lines import read_lines
from unkmt.text.unseen import jmdict
from unkmt.text.unseen.english import English
from unkmt.text.unseen.japanese import Japanese
from unkmt.text.unseen.learning import frequencies
from unkmt.text.unseen.lexicon import Entry
from unkmt.text.unseen.terms import phrases

HELD_OUT = 2  # one pair in so many is fitted to; the others give the frequencies
RARE_BELOW = 3
STEPS, RATE = 1500, 0.1


def main(english: str, japanese: str) -> None:
    pairs = list(zip(read_lines(english), read_lines(japanese), strict=True))
    source, target = English(), Japanese()
    keys = [[key for _, key in phrases(source, en, source.words(en))] for en, _ in pairs]
    rest = [n for n in range(len(pairs)) if n % HELD_OUT]
    seen = Counter(key.lower() for n in rest for key in keys[n])
    frequency = frequencies([target.lemmas(pairs[n][1]) for n in rest])
    listed: dict[str, dict[Entry, list[float]]] = defaultdict(dict)
    for key, text, word_class, features in jmdict.translations(jmdict.senses(), frequency):
        listed[key].setdefault(Entry(text, word_class), [features[f] for f in jmdict.WEIGHTS])

    rows, owners, used = list[list[float]](), list[int](), list[bool]()
    for n in range(0, len(pairs), HELD_OUT):
        text, edges = pairs[n][1], target.edges(pairs[n][1])
        for key in keys[n]:
            if key in listed and seen[key.lower()] < RARE_BELOW:
                rows += listed[key].values()
                used += [bool(target.find(entry, text, edges)) for entry in listed[key]]
                owners += [owners[-1] + 1 if owners else 0] * len(listed[key])
    x, owner = (
        np.array(rows, np.float64),
        np.array(owners),
    )  # (translations, features), (translations,)
    wanted = np.array(used) / np.maximum(np.bincount(owner, used), 1)[owner]
    weights, velocity = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for _ in range(STEPS):
        odds = np.exp(x @ weights)
        errors = wanted - odds / (1 + np.bincount(owner, odds))[owner]
        velocity = 0.9 * velocity + x.T @ errors / owner[-1]
        weights += RATE * velocity
    print(
        f"{owner[-1] + 1} words", dict(zip(jmdict.WEIGHTS, weights.round(1).tolist(), strict=True))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
