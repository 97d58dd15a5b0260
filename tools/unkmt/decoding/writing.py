"""From a model's tokens to text for a reader, in which each term of the source stands once."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unkmt.decoding.reading import Line, Sentence, with_texts
from unkmt.text.segmenters import Segmenter
from unkmt.text.unknown import UNKNOWN
from unkmt.text.unseen.language import Language
from unkmt.text.unseen.terms import Term

_WOULD_MERGE = re.compile(r"[\dA-Za-zÀ-ɏ]{2}")


class Word(NamedTuple):
    """What became of a source word that needed care."""

    source: str
    reason: str  # glossary, literal, number, unknown or rare; known, if the model wrote UNK for it
    output: str
    origin: str  # copied, glossary, dictionary, corpus or model
    placed: bool = True  # or else it follows the sentence, in brackets


class Written(NamedTuple):
    text: str
    words: list[Word]
    faults: int = 0  # marks that the model left out, or repeated


def write(
    sentence: Sentence, tokens: Sequence[str], segmenter: Segmenter, target: Language
) -> Written:
    text = segmenter.text(tokens, sentence.text)
    if not sentence.marks:
        return Written(text, [])
    any_mark = "|".join({re.escape(mark.target) for mark in sentence.marks})
    text, *parts = re.split(f"({any_mark})", text)
    waiting, words, repeated = dict(enumerate(sentence.marks)), {}, 0
    for found, after in zip(parts[::2], parts[1::2], strict=True):
        index = next((i for i, mark in waiting.items() if mark.target == found), None)
        if index is None:
            form, repeated = found * (found == UNKNOWN), repeated + 1
        else:
            term = waiting.pop(index).term
            entry, form, after = target.fill(term.entries, after)
            words[index] = Word(term.text, term.reason, form, entry.origin)
        text = _joined(_joined(text, form), after)
    words |= {index: _alone(mark.term)._replace(placed=False) for index, mark in waiting.items()}
    if waiting:
        text += target.aside([words[index].output for index in waiting])
    return Written(text, [words[index] for index in sorted(words)], repeated + len(waiting))


def write_without_model(line: Line) -> Written:
    """A line that has nothing to translate but the glossary's terms."""
    words = [_alone(term) for term in line.terms]
    words = [w._replace(output=w.source) if w.origin == "copied" else w for w in words]
    return Written(with_texts(line.text, line.terms, [word.output for word in words]), words)


def _alone(term: Term) -> Word:
    return Word(term.text, term.reason, term.entries[0].text, term.entries[0].origin)


def _joined(left: str, right: str) -> str:
    return left + " " * bool(_WOULD_MERGE.match(left[-1:] + right[:1])) + right
