"""Making a lexicon: a dictionary's translations, weighed by a corpus, and the corpus's own."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from unkmt.errors import UserError, note
from unkmt.text.dictionary import Sentences, learn_dictionary
from unkmt.text.typed import plain_characters
from unkmt.text.unseen import jmdict
from unkmt.text.unseen.language import Language
from unkmt.text.unseen.languages import code_of, language
from unkmt.text.unseen.lexicon import Entry, Header, Lexicon, Row
from unkmt.text.unseen.names import spelling_in
from unkmt.text.unseen.terms import phrases

SAMPLE = 30  # sentences that weigh a word's translations
PRIOR_SENTENCES = 1.5  # what the dictionary's own probabilities count as
KEPT = 8  # translations of a word

Lemmas = Sequence[Sequence[tuple[str, str]]]  # of each sentence, with their classes


def learn_lexicon(
    sources: Sequence[str], targets: Sequence[str], with_jmdict: bool, parent: Lexicon | None = None
) -> tuple[Header, dict[str, Row]]:
    """A parent takes the place of JMdict, whose entries it holds if it was made with them."""
    sources = list(map(plain_characters, sources))
    digits = Counter(c.isascii() for target in targets for c in target if c.isdecimal())
    header = Header(code_of(sources), code_of(targets), digits[False] > digits[True])
    header, known = (parent.header, dict(parent.rows())) if parent else (header, {})
    source, target = language(header.source), language(header.target)
    distinct: dict[tuple[str, str], tuple[str, str]] = {}  # one object each, to save memory
    lemmas = [[distinct.setdefault(w, w) for w in target.lemmas(text)] for text in targets]
    if with_jmdict and not parent and (known := _from_jmdict(header, lemmas)):
        header = header._replace(credit=jmdict.CREDIT)

    @cache
    def keys(word: str) -> list[str]:
        """The listed words of which it may be a form. `mother` says nothing of `moth`."""
        return [
            base.key
            for base in source.bases(word)
            if base.classes != ("n-vs",)
            and not (base.classes == ("adj",) and word in known)
            and any(e.word_class.startswith(base.classes) for e in known.get(base.key, Row())[1])
        ]

    seen: Counter[str] = Counter()
    sentences: dict[str, list[int]] = defaultdict(list)  # where a key, or a form of it, stands
    for number, text in enumerate(sources):
        spelt = [key for _, key in phrases(source, text, source.words(text))]
        spelt = [key for key in spelt if " " not in key or key in known or key[:-1] in known]
        seen.update(spelt)
        for key in {key for word in [*spelt, *map(str.lower, spelt[:1])] for key in keys(word)}:
            if len(sentences[key]) < SAMPLE:
                sentences[key].append(number)

    edges = cache(lambda number: target.edges(targets[number]))

    def weighed(entry: Entry, sample: Sequence[int], prior: float) -> Entry:
        likely = (n for n in sample if entry.text[: max(1, len(entry.text) - 1)] in targets[n])
        used = sum(bool(target.find(entry, targets[n], edges(n))) for n in likely)
        return entry._replace(
            probability=(used + prior * entry.probability) / (len(sample) + prior)
        )

    words = _words(source, sources)
    # What one sentence suggests and a dictionary lacks is nearly always another word's.
    taught = dict(_taught(words, lemmas, least=2 if header.credit else 1))
    if source.capitals_mark_names:
        taught = {word: entry for word, entry in taught.items() if not word[0].isupper()}
        taught |= _names(words, targets) if header.target == "ja" else {}
    rows = {}
    for key in known.keys() | seen.keys() | taught.keys():
        before, entries = known.get(key, Row())
        if sample := sentences.get(key):
            prior = PRIOR_SENTENCES + min(before, SAMPLE)
            entries = tuple(weighed(entry, sample, prior) for entry in entries)
        if (own := taught.get(key)) and not any(_covers(entry, own) for entry in entries):
            entries += (own,)
        rows[key] = Row(before + seen[key], tuple(_likeliest(entries)))
    return header, rows


def _likeliest(entries: Iterable[Entry]) -> Iterator[Entry]:
    """And the best of each part of speech: `fooled` needs a verb, however many nouns `fool` has."""
    parts = set[str]()
    for rank, entry in enumerate(sorted(entries, key=lambda entry: -entry.probability)):
        if rank < KEPT or entry.part_of_speech not in parts:
            parts.add(entry.part_of_speech)
            yield entry


def _covers(entry: Entry, taught: Entry) -> bool:
    """Whether the dictionary has the word, or a likelier compound of which MeCab made it a part."""
    is_part = taught.text in entry.text and entry.probability > taught.probability / 2
    return is_part or taught.text == entry.text


def _from_jmdict(header: Header, lemmas: Lemmas) -> dict[str, Row]:
    try:
        if (header.source, header.target) != ("en", "ja"):
            raise UserError("JMdict is for English to Japanese, and this text is not")
        found = jmdict.entries(frequencies(lemmas))
    except (UserError, OSError) as error:
        note(f"{error}. The lexicon has only what the corpus teaches")
        return {}
    return {key: Row(0, tuple(entries)) for key, entries in found.items()}


def frequencies(lemmas: Lemmas) -> Mapping[str, int]:
    """Of words, and of pairs of them: a dictionary's word is often two of MeCab's."""
    counts = Counter(word for words in lemmas for word, _ in words)
    counts.update(a + b for s in lemmas for (a, kind), (b, _) in pairwise(s) if kind)
    return counts


def _words(source: Language, sources: Sequence[str]) -> list[list[str]]:
    """Of each sentence. A first word keeps its capital only if it has one elsewhere too."""
    words = [[sys.intern(text[slice(*span)]) for span in source.words(text)] for text in sources]
    inner = Counter(word for sentence in words for word in sentence[1:])
    for sentence in filter(None, words):
        if inner[sentence[0].lower()] > inner[sentence[0]]:
            sentence[0] = sentence[0].lower()
    return words


def _taught(words: Sentences, lemmas: Lemmas, least: int) -> Iterator[tuple[str, Entry]]:
    """IBM model 1's choice for each word, if `least` pairs have both.

    It is trusted as far as the two keep to each other.
    """
    content = [[sys.intern(f"{word} {kind}") for word, kind in s if kind] for s in lemmas]
    chosen = learn_dictionary(list(zip(words, content, strict=True)))
    in_source, in_target = (Counter(w for s in side for w in set(s)) for side in (words, content))
    pairs = zip(words, content, strict=True)
    together = Counter(w for own, other in pairs for w in set(own) if chosen.get(w) in other)
    for word, translation in chosen.items():
        if together[word] >= least:
            text, word_class = translation.rsplit(" ", 1)
            share = together[word] / (in_source[word] + PRIOR_SENTENCES)
            loyalty = together[word] / in_target[translation]
            # A word seen once may meet a common word by chance, but hardly one seen several times.
            trust = loyalty ** (1 / together[word] ** 2)
            yield word, Entry(text, word_class, share * trust, "corpus")


def _names(words: Sentences, targets: Sequence[str]) -> dict[str, Entry]:
    samples: dict[str, list[str]] = defaultdict(list)
    for sentence, target in zip(words, targets, strict=True):
        for word in set(sentence):
            if word[0].isupper() and len(samples[word]) < SAMPLE:
                samples[word].append(target)
    return {
        name: Entry(found[0], "n-pr", found[1] / (len(sample) + PRIOR_SENTENCES), "corpus")
        for name, sample in samples.items()
        if (found := spelling_in(name, sample))
    }
