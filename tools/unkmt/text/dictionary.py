"""A word-for-word dictionary, learnt from parallel text, for replacing unknown words."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unkmt.errors import UserError
from unkmt.text.corpus_table import ENGLISH_NAME, JAPANESE_NAME, ROLE_NAME, unquote
from unkmt.text.lines import display_name, line_error, read_lines, write_lines
from unkmt.text.pairs import JAPANESE, mostly

ITERATIONS = 5
MAX_WORDS = 100  # a longer pair says little about any one word, and costs its length squared

Ids = NDArray[np.intp]


def learn_dictionary(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> dict[str, str]:
    """For each source word, the target word that IBM model 1 links it to most, in both directions.

    nltk's IBMModel1 is pure Python and fills in every pair of words: too slow for a whole corpus.
    """
    pairs = [pair for pair in pairs if all(0 < len(side) <= MAX_WORDS for side in pair)]
    if not pairs:
        return {}
    source_words, source_ids, source_lengths = _numbered([source for source, _ in pairs])
    target_words, target_ids, target_lengths = _numbered([target for _, target in pairs])

    # A link joins one source token to one target token of its pair: (links,) each.
    fans = target_lengths.repeat(source_lengths)
    source_token = np.arange(len(source_ids)).repeat(fans)
    first_target = (target_lengths.cumsum() - target_lengths).repeat(source_lengths)
    target_token = np.arange(len(source_token)) + (first_target - fans.cumsum() + fans).repeat(fans)
    keys = source_ids[source_token] * len(target_words) + target_ids[target_token]
    keys, entry = np.unique(keys, return_inverse=True)
    source_of, target_of = np.divmod(keys, len(target_words))

    forward = _shares(entry, target_token, source_of)
    strength = np.bincount(entry, forward * _shares(entry, source_token, target_of))
    order = np.lexsort((-strength, source_of))
    best = order[np.unique(source_of[order], return_index=True)[1]]
    return {source_words[source_of[i]]: target_words[target_of[i]] for i in best}


def _numbered(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Ids, Ids]:
    """The distinct words, every token's place among them, and each sentence's length."""
    words = sorted(set(chain.from_iterable(sentences)))
    places = {word: place for place, word in enumerate(words)}
    ids = np.fromiter(map(places.__getitem__, chain.from_iterable(sentences)), np.intp)
    return words, ids, np.array(list(map(len, sentences)))


def _shares(entry: Ids, explained_token: Ids, given_word: Ids) -> NDArray[np.float64]:
    """Expectation-maximisation: each link's share in explaining its token."""
    probability = np.ones(len(given_word))
    for _ in range(ITERATIONS):
        shares = probability[entry]
        shares /= np.bincount(explained_token, shares)[explained_token]
        counts = np.bincount(entry, shares)
        probability = counts / np.bincount(given_word, counts)[given_word]
    return shares


def write_dictionary(path: str | Path, dictionary: Mapping[str, str]) -> None:
    def cell(word: str) -> str:
        return word if unquote(word) == word else '"' + word.replace('"', '""') + '"'

    write_lines(path, ("\t".join(map(cell, entry)) for entry in dictionary.items()))


def read_dictionary(path: str | Path) -> dict[str, str]:
    """`English<TAB>Japanese` lines in UTF-8, with or without a header."""
    entries = []
    try:
        lines = list(read_lines(path))
    except UserError as error:  # --encoding is the input's, and no remedy here
        raise UserError(re.sub("give its encoding.*", "save it as UTF-8", str(error))) from None
    for number, line in enumerate(lines, 1):
        match [unquote(cell.strip(" ")) for cell in line.rstrip(" \t").split("\t")]:
            case [""]:
                pass
            case [source, target] if source and target:
                entries.append((source, target))
            case _:
                found = f"but found {line[:40]!r}"
                raise line_error(
                    path, number, f"expected a word, a tab and its translation, {found}"
                )
    if entries and _is_header(*entries[0]):
        del entries[0]
    if not entries:
        raise UserError(f"{display_name(path)}: the dictionary is empty")
    sources, targets = zip(*entries, strict=True)
    if mostly(JAPANESE, sources) and not mostly(JAPANESE, targets):
        raise UserError(f"{display_name(path)}: the Japanese comes first; swap the columns")
    return dict(reversed(entries))


def _is_header(source: str, target: str) -> bool:
    return all(
        language.fullmatch(cell) or ROLE_NAME.fullmatch(cell)
        for language, cell in ((ENGLISH_NAME, source), (JAPANESE_NAME, target))
    )
