"""What takes a term's place for one model: a slot if it has learnt any, or else a stand-in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unkmt.text.segmenters import Segmenter
from unkmt.text.unknown import UNKNOWN
from unkmt.text.unseen.slots import NAME, NUMBER, SLOT_TOKENS, SLOTS, WORD
from unkmt.text.unseen.terms import Term
from unkmt.text.vocabulary import SPECIALS, UNK, Vocabulary

# Words that a model of the Tanaka Corpus translates in one way only.
STAND_INS = {
    NAME: {
        "Tom": "トム",
        "John": "ジョン",
        "Nancy": "ナンシー",
        "Mike": "マイク",
        "Jane": "ジェーン",
    },
    WORD: {
        "camera": "カメラ",
        "hotel": "ホテル",
        "piano": "ピアノ",
        "radio": "ラジオ",
        "Tom": "トム",
    },
    NUMBER: {"30": "３０", "20": "２０", "50": "５０"},
}


class Side(NamedTuple):
    segmenter: Segmenter
    vocabulary: Vocabulary

    def has(self, token: str) -> bool:
        return self.vocabulary.encode([token]) != [UNK]

    def can_read(self, text: str) -> bool:
        return UNK not in self.vocabulary.encode(self.segmenter.segment(text))


class Mark(NamedTuple):
    term: Term
    source: list[str]  # the tokens that the model reads
    target: str  # the text that it should write


class Marker:
    def __init__(self, source: Side, target: Side) -> None:
        self._source, self._target = source, target
        learnt = [slot for slot in SLOT_TOKENS if source.has(slot) and target.has(slot)]
        # A small corpus may have taught only some, or none of a kind.
        self._slots = {kind: [s for s in SLOTS[kind] if s in learnt] or learnt for kind in SLOTS}
        self.has_slots = bool(learnt)

    def marks(self, terms: Sequence[Term], sentence: str) -> Iterator[Mark]:
        used = Counter[str]()
        for term in terms:
            if self.has_slots:
                choices = [([slot], slot) for slot in self._slots[term.kind]]
            else:
                choices = self._stand_ins(term.kind, sentence)
            source, target = min(choices, key=lambda choice: used[choice[1]])
            used[target] += 1
            context = filter(self._source.has, term.context_tokens(self._source.segmenter))
            yield Mark(term, [*source, *context], target)

    def _stand_ins(self, kind: str, sentence: str) -> list[tuple[list[str], str]]:
        return [
            (self._source.segmenter.segment(word), translation)
            for word, translation in STAND_INS[kind].items()
            if word.lower() not in sentence.lower()
            and self._source.can_read(word)
            and self._target.can_read(translation)
        ] or [([SPECIALS[UNK]], UNKNOWN)]
