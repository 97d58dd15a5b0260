"""Putting slots into both sides of a sentence pair, wherever the target shows a term's filling."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from unkmt.text.segmenters import Segmenter
from unkmt.text.unknown import UNKNOWN_MARK
from unkmt.text.unseen.language import Found, Language
from unkmt.text.unseen.lookup import LIKELY
from unkmt.text.unseen.marks import Mark
from unkmt.text.unseen.slots import (
    NUMBER,
    PER_KIND,
    SLOT_TOKENS,
    SLOTS,
    Insert,
    segment_between,
    segment_in_context,
)
from unkmt.text.unseen.terms import Finder, Term, without_overlaps

# Some uses of known words get slots too, so that slots are learnt in every kind of sentence.
KNOWN_SHARE = 0.05
KNOWN_USES = 1  # but about this many of one word at most
SPELT_SHARE = 0.3  # of `two` to `twelve`
_NO_TOKEN = "\ue000"  # in no vocabulary


def mark_pair(
    finder: Finder, segmenters: Sequence[Segmenter], source: str, target: str
) -> tuple[list[str], list[str]]:
    """The tokens of both sides. They depend on nothing but the pair."""
    generator = random.Random(f"{source}\t{target}")

    def is_wanted(term: Term) -> bool:
        if term.reason != "known":
            return True
        if term.kind == NUMBER:
            return term.text.lower() != "one" and generator.random() < SPELT_SHARE
        share = min(KNOWN_SHARE, KNOWN_USES / max(term.seen, 1))
        return generator.random() < share and term.entries[0].probability >= LIKELY

    fixed = finder.fixed(source)
    words = (w for w in finder.words(source, source) if not any(map(w.overlaps, fixed)))
    terms = [*fixed, *filter(is_wanted, words)]
    edges = finder.target.edges(target) if terms else set()
    places: dict[tuple[int, int], tuple[Term, Found]] = {}
    for term in terms:
        # One that stands twice does not show which is this term's.
        found = (finder.target.find(entry, target, edges) for entry in term.entries)
        if once := next((own[0] for own in found if len(own) == 1), None):
            places.setdefault(term[:2], (term, once))
    located = list(_apart(places[t[:2]] for t in without_overlaps(t for t, _ in places.values())))

    used = Counter({kind: generator.randrange(PER_KIND) for kind in SLOTS})  # so all are learnt
    inserts, marks = [], []
    for term, place in located:
        slot = SLOTS[term.kind][used[term.kind] % PER_KIND]
        used[term.kind] += 1
        inserts.append((term.start, term.end, [slot, *term.context_tokens(segmenters[0])]))
        marks.append((place, [slot]))
    return segment_between(segmenters[0], source, inserts), _marked(segmenters[1], target, marks)


def mark_translation(
    language: Language, segmenter: Segmenter, text: str, marks: Sequence[Mark]
) -> list[str]:
    """The tokens that the model would have written for this translation."""
    if not marks:
        return segmenter.segment_output(text)
    text = UNKNOWN_MARK.sub(_NO_TOKEN, text)
    edges, places = language.edges(text), list[tuple[Found, list[str]]]()
    for term, _, target in marks:
        found = (place for entry in term.entries for place in language.find(entry, text, edges))
        if free := next((p for p in found if not any(_overlap(p, q) for q, _ in places)), None):
            tokens = [target] if target in SLOT_TOKENS else segmenter.segment_output(target)
            places.append((free, tokens))
    return _marked(segmenter, text, places)


def _overlap(a: Found, b: Found) -> bool:
    return a.start < b.end and b.start < a.end


def _apart(located: Iterable[tuple[Term, Found]]) -> Iterator[tuple[Term, Found]]:
    taken: list[Found] = []
    for term, place in located:
        if not any(_overlap(place, other) for other in taken):
            taken.append(place)
            yield term, place


def _marked(segmenter: Segmenter, text: str, marks: Iterable[tuple[Found, list[str]]]) -> list[str]:
    regular, done, inserts = "", 0, list[Insert]()
    for (start, end, stem, ending), tokens in sorted(marks):
        regular += text[done:start]
        inserts.append((len(regular), len(regular) + len(stem), tokens))
        regular, done = regular + stem + ending, end
    return segment_in_context(segmenter, regular + text[done:], inserts)
