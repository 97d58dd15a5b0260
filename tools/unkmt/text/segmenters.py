"""Ways to split a sentence into words, characters or subwords, and to join it again."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

from unkmt.errors import UserError
from unkmt.system.files import read_json, write_json
from unkmt.text import subwords
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    read_lines,
    require_short,
    require_within_limit,
    split_tokens,
)
from unkmt.text.parsing import DependencyParser, binarise
from unkmt.text.spacing import JOINER, LITERAL_JOINER, natural_text, spaced_words
from unkmt.text.subwords import MARKER
from unkmt.text.trees import Tree
from unkmt.text.unknown import UNKNOWN_MARK
from unkmt.text.vocabulary import SPECIALS

FORMAT_VERSION = 1


class Segmenter(ABC):
    """For Japanese, `join(segment(line))` is the line without its ASCII spaces and tabs.

    For a language with spaces, `text(segment(line))` is the line, with single spaces.
    """

    kind: ClassVar[str]
    over_words = False  # whether every word ends a token
    spaced = False  # whether `text` puts spaces between words

    @abstractmethod
    def segment(self, line: str) -> list[str]: ...

    @staticmethod
    def join(tokens: Iterable[str]) -> str:
        return subwords.join(tokens)

    def text(self, tokens: Sequence[str], source: str = "") -> str:
        """As a reader would write it. `source` tells Japanese how to space a Latin phrase."""
        if self.spaced:
            return " ".join(subwords.words(tokens))
        return natural_text(tokens, source, self.over_words)

    def segment_file(self, path: str | Path, encoding: str = "utf-8") -> Iterator[list[str]]:
        return self.segment_lines(read_lines(path, encoding, MAX_SENTENCE_CHARACTERS), path)

    def segment_lines(self, lines: Iterable[str], origin: str | Path) -> Iterator[list[str]]:
        """Refuses a line that is too long, naming `origin` and the line's number."""
        for number, line in enumerate(lines, 1):
            tokens = self.segment(require_short(line, origin, number))
            yield require_within_limit(tokens, origin, number)

    def segment_output(self, line: str) -> list[str]:
        """Segment a translation, in which each `$UNK$` is one token that no vocabulary has."""
        is_apart = self.over_words and not self.spaced
        return self.segment(UNKNOWN_MARK.sub(" \ue000 " if is_apart else "\ue000", line))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as its settings: MeCab's tagger and the caches cannot be."""
        return segmenter_from_json, (self.as_json(), "a pickle")

    def as_json(self) -> dict[str, Any]:
        header = {"format": "unkmt segmenter", "version": FORMAT_VERSION, "kind": self.kind}
        return header | self.settings()

    def settings(self) -> dict[str, Any]:
        """Everything that `from_settings` needs, as plain JSON values."""
        return {}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError if the settings are damaged."""
        return cls()


class Words(Segmenter):
    """`mecab -O wakati` with the IPA dictionary (thesis 2.7), for Japanese and English alike."""

    kind = "words"
    over_words = True
    _LOST_BY_MECAB = re.compile("([\0\v])")  # it stops at NUL and drops a vertical tab

    def __init__(self) -> None:
        import ipadic
        import MeCab

        self._tagger = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -O wakati")

    def segment(self, line: str) -> list[str]:
        words: list[str] = []
        for index, part in enumerate(self._LOST_BY_MECAB.split(line)):
            words += [part] if index % 2 else split_tokens(self._tagger.parse(part)[:-1])
        if MARKER in line:
            return [piece for word in words for piece in subwords.split_lookalike(word)]
        return words


class Characters(Segmenter):
    """Appendix A, by grapheme cluster: a combining mark stays with its letter."""

    kind = "chars"

    def __init__(self) -> None:
        import regex

        self._clusters = regex.compile(r"\X").findall

    def segment(self, line: str) -> list[str]:
        return [cluster for run in split_tokens(line) for cluster in self._clusters(run)]


class SpacedWords(Segmenter):
    """Words, numbers and punctuation, as in `"￭ Hi ￭, ￭"`: a joiner never goes on a word."""

    kind = "spaced-words"
    over_words = spaced = True

    def __init__(self) -> None:
        import regex  # its \w takes in combining marks

        word = r"[\w\ue000]+(?:(?<=\d)[.,:]\d\w*)*"  # U+E000 is `segment_output`'s UNK
        ending = r"(?<=\w)['’](?:s|t|d|m|ll|re|ve)(?![\w\ue000])"
        self._pieces = regex.compile(rf"({word})|({ending}|\W)").findall
        self._segment_run = lru_cache(50_000)(self._cut)

    def segment(self, line: str) -> list[str]:
        return [token for run in split_tokens(line) for token in self._segment_run(run)]

    def _cut(self, run: str) -> list[str]:
        tokens: list[str] = []
        for word, mark in self._pieces(run):
            if word and tokens:
                tokens[-1] += JOINER
            tokens.append(word or JOINER * bool(tokens) + mark.replace(JOINER, LITERAL_JOINER))
        return tokens

    def text(self, tokens: Sequence[str], source: str = "") -> str:
        return " ".join(spaced_words(tokens))


class SpacedCharacters(Characters):
    """Characters as subwords: all but the last of a word end in `@@`."""

    kind = "spaced-chars"
    spaced = True

    def segment(self, line: str) -> list[str]:
        tokens: list[str] = []
        for *inner, last in map(self._clusters, split_tokens(line)):
            tokens += [*(cluster + MARKER for cluster in inner), last]
        return tokens


class Tokens(Segmenter):
    """Text that another tool has segmented."""

    kind = "tokens"
    over_words = spaced = True

    def segment(self, line: str) -> list[str]:
        return split_tokens(line)

    def text(self, tokens: Sequence[str], source: str = "") -> str:
        return " ".join(tokens)


class Parse(Tokens):
    """spaCy's English tokens, for the tree models.

    Always by the default model: spaCy imports a model's name, so no file may give one.
    """

    kind = "parse"

    def segment(self, line: str) -> list[str]:
        return _parser().tokenise(line)

    def trees(self, sentences: Iterable[Sequence[str]]) -> list[Tree]:
        whole = isinstance(self, WholeParse)
        return [binarise(words, whole) for words in _parser().parse(sentences)]


class WholeParse(Parse):
    """The same, with final punctuation inside the trees."""

    kind = "parse-whole"


@cache
def _parser() -> DependencyParser:
    return DependencyParser()


def word_splitter(over_words: bool, spaced: bool) -> Callable[[str], list[str]]:
    """What subwords lie within: words, or else whatever stands between spaces."""
    return (SpacedWords if spaced else Words)().segment if over_words else split_tokens


class Subwords(Segmenter):
    """A learnt segmenter."""

    def __init__(self, over_words: bool, spaced: bool) -> None:
        if not (isinstance(over_words, bool) and isinstance(spaced, bool)):
            raise TypeError("over_words and spaced must be true or false")
        self.over_words, self.spaced = over_words, spaced

    @cached_property
    def _split(self) -> Callable[[str], list[str]]:
        return word_splitter(self.over_words, self.spaced)

    def text(self, tokens: Sequence[str], source: str = "") -> str:
        if self.spaced and self.over_words:
            return " ".join(spaced_words(tokens))
        return super().text(tokens, source)

    def settings(self) -> dict[str, Any]:
        """No `spaced` for Japanese, whose files are hashed and so must not change."""
        return {"over_words": self.over_words} | ({"spaced": True} if self.spaced else {})

    def segment(self, line: str) -> list[str]:
        return [token for word in self._split(line) for token in self.segment_word(word)]

    @abstractmethod
    def segment_word(self, word: str) -> list[str]: ...


class BPE(Subwords):
    """subword-nmt's `apply-bpe` (thesis 2.8).

    A subword that is not in `vocabulary` is split further. An empty vocabulary admits them all.
    """

    kind = "bpe"

    def __init__(
        self,
        merges: Iterable[tuple[str, str]],
        vocabulary: Iterable[str] = (),
        over_words: bool = False,
        spaced: bool = False,
    ) -> None:
        # Not its BPE class, which reads merges from text and misreads those that hold a CR.
        from subword_nmt.apply_bpe import encode

        super().__init__(over_words, spaced)
        self.merges = list(merges)
        self.vocabulary = set(vocabulary)
        self._encode = encode
        # Backwards, so that the earlier of two merges with the same result wins.
        self._ranks = {pair: rank for rank, pair in reversed(list(enumerate(self.merges)))}
        self._halves = {left + right: (left, right) for left, right in self._ranks}
        self._cache: dict[str, tuple[str, ...]] = {}

    def segment_word(self, word: str, dropout: float = 0) -> list[str]:
        """`dropout` is the chance of passing over a merge, drawn from Python's `random`."""
        if len(self._cache) > 50_000:  # unsegmented sentences seldom repeat: bound the memory
            self._cache.clear()
        *inner, last = self._subwords(word, dropout)
        *more, last = subwords.split_lookalike(last)
        return [*(subword + MARKER for subword in (*inner, *more)), last]

    def _subwords(self, word: str, dropout: float) -> Iterable[str]:
        codes = self._ranks, self._halves, self.vocabulary, MARKER, (0, 2)
        try:
            pieces = self._encode(word, *codes, {} if dropout else self._cache, dropout=dropout)
        except RecursionError:  # it undoes a rare subword's merges recursively
            return list(word)
        # subword-nmt can take a literal `</w>` for its own end-of-word sign, and lose text.
        return pieces if all(pieces) and "".join(pieces) == word else list(word)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "merges": [" ".join(pair) for pair in self.merges],
            "vocabulary": sorted(self.vocabulary),
        }

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        merges, vocabulary = settings["merges"], settings["vocabulary"]
        for texts in (merges, vocabulary):
            if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
                raise TypeError("merges and vocabulary must be lists of text")
        pairs = [(left, right) for left, right in map(split_tokens, merges)]
        return cls(pairs, vocabulary, settings["over_words"], settings.get("spaced", False))


class Unigram(Subwords):
    """SentencePiece's unigram model. What it has no piece for is spelt in bytes, so never UNK."""

    kind = "unigram"
    SPACE = "\u2581"  # SentencePiece's; here it ends the last piece of a word

    def __init__(self, model: bytes, over_words: bool = False, spaced: bool = False) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__(over_words, spaced)
        self.model, processor = model, SentencePieceProcessor()
        try:
            processor.load_from_serialized_proto(model)
        except RuntimeError:
            raise ValueError("SentencePiece cannot read the model") from None
        pieces = processor.id_to_piece(list(range(len(processor))))
        self._tokens = list(map(self._token, pieces))  # by SentencePiece's id
        self._encode = processor.encode
        self._segment_word = lru_cache(50_000)(self._spell)

    @classmethod
    def _token(cls, piece: str) -> str:
        if subwords.BYTE.fullmatch(piece):
            return piece
        if not piece.endswith(cls.SPACE):
            return piece + MARKER
        return piece.removesuffix(cls.SPACE) or subwords.END_OF_WORD

    @property
    def inventory(self) -> list[str]:
        """Every token that it can give. The first piece, <unk>, never comes."""
        return [token for token in dict.fromkeys(self._tokens[1:]) if token != "<0x0A>"]

    def segment_word(self, word: str) -> list[str]:
        return list(self._segment_word(word))

    def _spell(self, word: str) -> list[str]:
        tokens = [self._tokens[index] for index in self._encode(word)]
        # SentencePiece takes U+2581 for a space, and a word may look like a marker or like </s>.
        if self.join(tokens) == word and not any(token in SPECIALS for token in tokens):
            return tokens
        return subwords.byte_tokens(f"{word} ".encode())

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"model": base64.b64encode(self.model).decode()}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        model = base64.b64decode(settings["model"], validate=True)
        return cls(model, settings["over_words"], settings.get("spaced", False))


UNLEARNT: dict[str, type[Segmenter]] = {
    c.kind: c for c in (Words, Characters, Tokens, Parse, WholeParse, SpacedWords, SpacedCharacters)
}
SEGMENTERS: dict[str, type[Segmenter]] = UNLEARNT | {"bpe": BPE, "unigram": Unigram}


def named_segmenter(name_or_file: str | Path) -> Segmenter:
    """One that needs no learning by its kind, and any other by its file."""
    if isinstance(name_or_file, str) and name_or_file in UNLEARNT:
        return UNLEARNT[name_or_file]()
    if not Path(name_or_file).exists():
        raise UserError(
            f"{name_or_file} is neither a segmenter's file nor one of {', '.join(UNLEARNT)}"
        )
    return load_segmenter(name_or_file)


def save_segmenter(segmenter: Segmenter, path: str | Path) -> None:
    write_json(path, segmenter.as_json())


def load_segmenter(path: str | Path) -> Segmenter:
    return segmenter_from_json(read_json(path), path)


def segmenter_from_json(saved: Any, path: str | Path) -> Segmenter:
    if not isinstance(saved, dict) or saved.get("format") != "unkmt segmenter":
        raise UserError(f"{path}: not a segmenter; `unkmt segment bpe --learn` makes one")
    if saved.get("version") != FORMAT_VERSION:
        raise UserError(
            f"{path}: segmenter format {saved.get('version')!r}, "
            f"but this unkmt reads format {FORMAT_VERSION}"
        )
    try:
        return SEGMENTERS[saved["kind"]].from_settings(saved)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path}: damaged segmenter ({error!r}); learn it again") from None
