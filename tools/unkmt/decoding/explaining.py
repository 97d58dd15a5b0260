"""The record of a line's translation: its attention, and what became of its difficult words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unkmt.decoding.reading import Sentence
from unkmt.decoding.replacement import Replaced
from unkmt.decoding.writing import Word
from unkmt.text import subwords
from unkmt.text.unseen.marks import Side
from unkmt.text.unseen.slots import RESERVED_TOKENS
from unkmt.text.vocabulary import SPECIALS

Record = dict[str, Any]


def words_without_marks(sentence: Sentence, record: Record, source: Side) -> Iterator[Word]:
    """Those that an UNK was replaced by, and the rare or unknown ones that the model was given.

    What the model made of a word is taken to be the output that attended most to it.
    """
    rare = {term.text for term in sentence.rare}
    output, rows = record["output"][:-1], record["attention"].get("words", [])
    replaced = {token.source: token for token in output if isinstance(token, Replaced) and token}
    for word, token in replaced.items():
        reason = "rare" if word in rare else "known" if source.can_read(word) else "unknown"
        yield Word(word, reason, str(token), token.origin)
    attended, start = [np.argmax(row) for row in rows], 0
    for tokens in subwords.by_word(sentence.tokens):
        word, own = subwords.join(tokens), range(start, start := start + len(tokens))
        is_unknown = not all(map(source.has, tokens)) and word not in SPECIALS
        if (is_unknown or word in rare) and word not in replaced:
            written = (t for t, at in zip(output, attended, strict=False) if at in own)
            text = subwords.join(t for t in written if t not in RESERVED_TOKENS)
            yield Word(word, "unknown" if is_unknown else "rare", text, "model")


def one_record(records: Sequence[Record], words: Sequence[Word]) -> Record:
    """The records of a line's sentences, with no weight from one sentence to another."""
    source, output = ([t for r in records for t in r[side]] for side in ("source", "output"))
    rows, before = [], 0
    for record in records:
        after = len(source) - before - len(record["source"])
        rows += [
            [0.0] * before + row + [0.0] * after for row in record["attention"].get("words", [])
        ]
        before += len(record["source"])
    whole: Record = {
        "source": source,
        "output": list(map(str, output)),
        "attention": {"words": rows} if rows else {},
        "words": [word._asdict() for word in words],
    }
    if len(records) == 1 and "tree" in records[0]:
        whole |= {part: records[0][part] for part in ("attention", "tree")}
    return whole
