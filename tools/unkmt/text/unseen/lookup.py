"""Looking a word up in a lexicon: under which spelling and form, and which entries to believe."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from unkmt.text.unseen.language import Base, Language
from unkmt.text.unseen.lexicon import Entry, Lexicon
from unkmt.text.unseen.names import is_book, spelling_in

LIKELY = 0.2  # a rare word or phrase is left to the model unless a translation is this probable
POSSIBLE = 0.1  # below this, what the corpus suggests is no better than an invention
DERIVED = 0.8  # weighs the entries of a word's base against its own
AS_TYPED = 10  # weighs `millet` against `Millet`, where the writer does use capitals


class Lookup:
    def __init__(self, lexicon: Lexicon, source: Language) -> None:
        self._row, self._seen, self._source = lexicon.row, lexicon.seen, source
        self.entries = lru_cache(50_000)(self._entries)

    def key(self, word: str, case_counts: bool) -> str:
        """`Walruses` at the start, `olga`, `OLGA`: the spelling of which most is known."""
        if case_counts and self.is_name(word):
            return word
        scores = {s: self._familiarity(s) for s in (word.lower(), word, word.capitalize())}
        scores[word.lower()] *= AS_TYPED if case_counts else 1
        return max(scores, key=scores.__getitem__) if any(scores.values()) else word

    def is_name(self, key: str) -> bool:
        return key[0].isupper() and self._source.capitals_mark_names

    def is_mostly_a_word(self, name: str) -> bool:
        """As Young is, which the training text has only in `Young people`."""
        entries, _ = self.entries(name)
        return not (entries and entries[0].probability >= LIKELY) and self._is_also_a_word(name)

    def spellings(self, name: str, is_person: bool = False) -> Sequence[Entry]:
        """JMdict's Fox is a constellation, and its Ruth a book. In doubt, the sound decides."""

        def fits(entry: Entry) -> bool:
            is_doubtful = entry.origin == "dictionary" and (
                is_person
                or is_book(entry.text)
                or (entry.probability < LIKELY and self._is_also_a_word(name))
            )
            return not is_doubtful or spelling_in(name, [entry.text]) == (entry.text, 1)

        return [e for e in self.entries(name)[0] if e.part_of_speech != "verb" and fits(e)]

    def _is_also_a_word(self, name: str) -> bool:
        return bool(self.entries(name.lower())[0])

    def _familiarity(self, key: str) -> float:
        """Not the count alone: `Owls` begins sentences, but none of them is on a constellation."""
        entries = self.spellings(key) if self.is_name(key) else self.entries(key)[0]
        return (self._seen(key) + 1) * entries[0].probability if entries else 0

    def _entries(self, key: str) -> tuple[Sequence[Entry], str]:
        """Of a word and of the bases that it may be a form of, with a hint at the likeliest."""
        found = self._listed(key, self._source.bases(key))
        if not found and " " not in key:
            found = self._listed(key, self._source.relatives(key))
        if not found:
            return (), "<noun>"
        best, base = found[0]
        # The corpus lists `wept` as it stands, and the model still needs its tense.
        suffix = base.suffix or next(
            (b.suffix for e, b in found if b.suffix and e.text == best.text), ""
        )
        is_action = best.word_class == "n-vs" and (suffix == "ed" or base.classes == ("n-vs",))
        part = "verb" if is_action else best.part_of_speech
        return [entry for entry, _ in found], f"<{part}{'-' * bool(suffix)}{suffix}>"

    def _listed(self, key: str, bases: Iterable[Base]) -> list[tuple[Entry, Base]]:
        found = [
            (Entry(text, word_class, p if base.key == key else p * DERIVED, origin), base)
            for base in bases
            for text, word_class, p, origin in self._row(base.key).entries
            if word_class.startswith(base.classes) and (origin != "corpus" or p >= POSSIBLE)
        ]
        return sorted(found, key=lambda pair: -pair[0].probability)
