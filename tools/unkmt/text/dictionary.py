"""A word-for-word dictionary, learnt from parallel text, for replacing unknown words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unkmt.errors import UserError, note
from unkmt.text.corpus_table import ENGLISH_NAME, JAPANESE_NAME, ROLE_NAME, unquote
from unkmt.text.lines import display_name, line_error, read_lines, write_lines
from unkmt.text.pairs import JAPANESE, mostly
from unkmt.text.table_rows import TAB, read_rows, separator_of

ITERATIONS = 5
MAX_WORDS = 100  # a longer pair says little about any one word, and costs its length squared
CHUNK_PAIRS = 2000  # their links stay in the cache

Ids = NDArray[np.integer]
Sentences = Sequence[Sequence[str]]


class _Links(NamedTuple):
    """Of some pairs. A link joins a source token to a target token of the same pair."""

    entries: Ids  # the distinct pairs of words here
    entry: Ids  # (links,): a place in `entries`
    tokens: tuple[Ids, Ids]  # (links,): the source token, and the target token

    def shares(self, probability: NDArray[np.float64], side: int) -> NDArray[np.float64]:
        """Each link's share in explaining its token on that side."""
        shares = probability[self.entries][self.entry]
        return shares / np.bincount(self.tokens[side], shares)[self.tokens[side]]


def learn_dictionary(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> dict[str, str]:
    """For each source word, the target word that IBM model 1 links it to most, in both directions.

    nltk's IBMModel1 is pure Python, and would take minutes on a whole corpus.
    """
    pairs = [pair for pair in pairs if all(0 < len(side) <= MAX_WORDS for side in pair)]
    if not pairs:
        return {}
    words = [sorted(set(chain.from_iterable(side))) for side in zip(*pairs, strict=True)]
    places = [{word: place for place, word in enumerate(side)} for side in words]
    chunks = [_link(pairs[i : i + CHUNK_PAIRS], places) for i in range(0, len(pairs), CHUNK_PAIRS)]
    keys = np.sort(np.concatenate([chunk.entries for chunk in chunks]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    chunks = [chunk._replace(entries=keys.searchsorted(chunk.entries)) for chunk in chunks]
    word_of = np.divmod(keys, len(words[1]))

    def summed(shares: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
        totals = np.zeros(len(keys))
        for chunk, own in zip(chunks, shares, strict=True):
            totals[chunk.entries] += np.bincount(chunk.entry, own)
        return totals

    # p[side]: of an entry's word on that side, given its other word. Expectation-maximisation.
    p = [np.ones(len(keys)), np.ones(len(keys))]
    for _, side in product(range(ITERATIONS - 1), (0, 1)):
        counts, given = summed(c.shares(p[side], side) for c in chunks), word_of[1 - side]
        p[side] = counts / np.bincount(given, counts)[given]
    strength = summed(chunk.shares(p[0], 0) * chunk.shares(p[1], 1) for chunk in chunks)
    order = np.lexsort((-strength, word_of[0]))
    best = order[np.diff(word_of[0][order], prepend=-1) > 0]
    return {words[0][word_of[0][i]]: words[1][word_of[1][i]] for i in best}


def _link(pairs: Sequence[Sentences], places: Sequence[Mapping[str, int]]) -> _Links:
    """Its entries are numbered as source word * target words + target word."""
    source_ids, target_ids = (
        np.array([places[side][word] for pair in pairs for word in pair[side]]) for side in (0, 1)
    )
    source_lengths, target_lengths = np.array([list(map(len, pair)) for pair in pairs]).T
    fans = target_lengths.repeat(source_lengths)  # the links of each source token
    source_token = np.arange(len(source_ids)).repeat(fans)
    first_target = (target_lengths.cumsum() - target_lengths).repeat(source_lengths)
    target_token = np.arange(len(source_token)) + (first_target - fans.cumsum() + fans).repeat(fans)
    keys = source_ids[source_token] * len(places[1]) + target_ids[target_token]
    entries, entry = np.unique(keys, return_inverse=True)
    tokens = source_token.astype(np.int32), target_token.astype(np.int32)
    return _Links(entries, entry.astype(np.int32), tokens)


def write_dictionary(path: str | Path, dictionary: Mapping[str, str]) -> None:
    def cell(word: str) -> str:
        return word if unquote(word) == word else '"' + word.replace('"', '""') + '"'

    write_lines(path, ("\t".join(map(cell, entry)) for entry in dictionary.items()))


def read_dictionary(path: str | Path) -> dict[str, str]:
    """`English<TAB>Japanese` lines or CSV in UTF-8, with or without a header."""
    entries, numbers = list[tuple[str, str]](), []
    try:
        lines = list(read_lines(path))
    except UserError as error:  # --encoding is the input's, and no remedy here
        raise UserError(re.sub("give its encoding.*", "save it as UTF-8", str(error))) from None
    separator = separator_of(lines)
    has_header, remarks = False, 0  # further columns that it does not name may be a cut term
    for number, cells in read_rows(path, lines, separator):
        match [unquote(cell) if separator == TAB else cell for cell in cells]:
            case [source, target, *rest] if not (entries or has_header) and _is_header(
                source, target
            ):
                has_header, remarks = True, len(rest)
            case [source, target, *rest] if source and target and not any(rest[remarks:]):
                entries.append((source, target))
                numbers.append(number)
            case _:
                found = f"but found {lines[number - 1][:40]!r}"
                raise line_error(
                    path, number, f"expected a word, a tab and its translation, {found}"
                )
    if not entries:
        raise UserError(f"{display_name(path)}: the dictionary is empty")
    sources, targets = zip(*entries, strict=True)
    if mostly(JAPANESE, sources) and not mostly(JAPANESE, targets):
        raise UserError(f"{display_name(path)}: the Japanese comes first; swap the columns")
    dictionary = dict(reversed(entries))
    idle = [n for n, (word, own) in zip(numbers, entries, strict=True) if dictionary[word] != own]
    if idle:
        where = f"{display_name(path)}, line {idle[0]}"
        note(f"entries that can never act, as an earlier one has their word: {len(idle)}; {where}")
    return dictionary


def _is_header(source: str, target: str) -> bool:
    return all(
        language.fullmatch(cell) or ROLE_NAME.fullmatch(cell)
        for language, cell in ((ENGLISH_NAME, source), (JAPANESE_NAME, target))
    )
