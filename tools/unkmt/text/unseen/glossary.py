"""The user's own terms, which are translated as given wherever they stand."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import regex

from unkmt.errors import note
from unkmt.text.typed import plain_characters
from unkmt.text.unseen.lexicon import Entry
from unkmt.text.unseen.slots import NAME, WORD
from unkmt.text.unseen.terms import Term

# Scripts without spaces have no word edges to go by, so each character is a piece.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_PIECE = regex.compile(rf"[^\W{_UNSPACED}]+(?:'t\b)?|\S")


class Glossary:
    """A term in small letters matches any case, and its plural in -s or -es."""

    def __init__(self, translations: Mapping[str, str]) -> None:
        if not isinstance(translations, Mapping):
            raise TypeError("glossary must be a dict; `unkmt.read_dictionary` reads a file")
        self._translations: dict[str, str] = {}
        self._by_first_piece: dict[str, list[str]] = defaultdict(list)
        for typed, given in translations.items():
            term, translation = plain_characters(typed), " ".join(given.splitlines()).strip()
            if not any(map(str.isalnum, term)) or not translation:
                note(f"the glossary's {typed!r} can never act: it needs a word and a translation")
            elif term not in self._translations:
                self._translations[term] = translation
                self._by_first_piece[_PIECE.findall(term)[0].lower()].append(term)
            elif self._translations[term] != translation:
                note(f"the glossary's {typed!r} can never act: an earlier entry reads the same")

    def terms(self, text: str) -> Iterator[Term]:
        """In plain characters. They may overlap; the closest match of a place comes first."""
        pieces = list(_PIECE.finditer(text))
        ends, has_case = {piece.end() for piece in pieces}, not (text.isupper() or text.islower())
        for piece in pieces:
            first, start = piece[0].lower(), piece.start()
            stems = dict.fromkeys([first, first.removesuffix("s"), first.removesuffix("es")])
            listed = [term for stem in stems for term in self._by_first_piece.get(stem, ())]
            for term in sorted(listed, key=lambda term: not text.startswith(term, start)):
                end = start + len(term)
                typed = text[start:end]
                is_any_case = term == term.lower() or not has_case
                if typed == term or (is_any_case and typed.lower() == term.lower()):
                    end += len(_plural(term, text[end : end + 2].lower())) * (end not in ends)
                    if end in ends:
                        entry = Entry(self._translations[term], origin="glossary")
                        kind, hint = (WORD, "<noun>") if term[0].islower() else (NAME, "")
                        yield Term(start, end, text[start:end], kind, "glossary", [entry], hint)


def _plural(term: str, after: str) -> str:
    """Not of a short word, or `it` would match `its`."""
    ending = "es" if re.search("(s|x|z|ch|sh|to)$", term) else "s"
    return ending if len(term) > 2 and term[-1].isalpha() and after.startswith(ending) else ""
