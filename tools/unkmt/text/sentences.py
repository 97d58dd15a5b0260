"""The sentences of a line. The models learn from single ones, and stop after the first."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

TITLES = "mr mrs ms messrs dr prof rev sr jr st mt gen col capt lt sgt gov sen rep pres"
ABBREVIATIONS = (
    "etc vs cf approx dept inc ltd co corp bros ave blvd rd ft oz lb lbs ph ph.d "
    "jan feb apr jun jul aug sep sept oct nov dec"
)
BEFORE_NUMBERS = "no nos p pp fig vol ch art sec tel ext mar"
# After an abbreviation or an initial, only these begin a sentence.
OPENERS = (
    "i you he she it we they there this that these those the a an my your his her our their "
    "what who why how where when but and so then if in is are do does did can let please"
)

_JAPANESE_SENTENCE = re.compile(r"(?:「[^「」]*」|.)+?(?:[。！？!?]+[」』）)]*|$)")
_SURE_END = re.compile(r"(?:(?<=[^\W\d_]{5}\.)|(?<=\w[?!])) (?=\w)")
_INNER_STOP = re.compile(r"[.?!]\S* ")
_UNSPACED = re.compile(r"(?<=[a-z]{2}[.?!])(?=[A-Z][a-z']*[ ,])|(?<=[a-z]{2}[?!])(?=[A-Z])")
_INITIALS = re.compile(r"\b(?:[^\W\d_]\.){2,}")
_TITLE = re.compile(r"\b(mr|mrs|ms|dr)\.$", re.I)  # as in `Dr. Who`
_SPEAKER = re.compile(
    r"([\w.]+ ){0,3}(said|says|asked|asks|cried|shouted|replied|answered|exclaimed)\b(?!,? \")",
    re.I,
)


def split_sentences(line: str) -> list[str]:
    """`line` has plain characters. A quotation that spans sentences is closed and opened again."""
    line = _UNSPACED.sub(" ", line)
    if not _INNER_STOP.search(line):
        return [line]
    sentences, is_quoting = [], False
    for sentence in _joined(line):
        sentence = '"' * is_quoting + sentence
        is_quoting = line.count('"') % 2 == 0 and sentence.count('"') % 2 == 1
        sentences.append(sentence + '"' * is_quoting)
    return sentences


def split_plain_sentences(line: str) -> list[str]:
    """For a language whose abbreviations are unknown: `3.`, `z. B.` and `usw.` end none."""
    ends = [end.start() for end in _SURE_END.finditer(line) if line[end.end()].isupper()]
    return [line[start:end].strip() for start, end in pairwise([0, *ends, len(line)])]


def split_japanese_sentences(line: str) -> list[str]:
    """A quotation stays whole."""
    return [sentence.strip() for sentence in _JAPANESE_SENTENCE.findall(line) if sentence.strip()]


def _joined(line: str) -> Iterator[str]:
    """Punkt's sentences, with those parts together that cannot stand alone."""
    # To Punkt, initials such as `U.S.` all become one abbreviation of the same length.
    masked = _INITIALS.sub(lambda initials: "etc.".rjust(len(initials[0])), line)
    spans = list(_punkt().span_tokenize(masked))
    first, last = 0, spans[0][1]
    for _, end in spans[1:]:
        before, after = line[first:last], line[last:end].lstrip()
        names_speaker = before[-1] in "\"')" and (
            (after[0].islower() and not before.islower())
            or (before[-2] in "?!" and _SPEAKER.match(after))
        )
        have_words = all(any(map(str.isalpha, part)) for part in (before, after))
        if have_words and not names_speaker and not _TITLE.search(before[-5:]):
            yield before.strip()
            first = last
        last = end
    yield line[first:].strip()


@cache
def _punkt() -> Any:
    """Punkt with its knowledge given here, since its trained models are a download."""
    from nltk.tokenize.punkt import PunktSentenceTokenizer, PunktTrainer  # slow to import

    known = PunktTrainer(OPENERS).get_params()  # it learns that they are otherwise in lower case
    known.abbrev_types = {*TITLES.split(), *ABBREVIATIONS.split()}
    known.collocations = {(word, "##number##") for word in BEFORE_NUMBERS.split()}
    return PunktSentenceTokenizer(known)
