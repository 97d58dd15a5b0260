"""English to binary trees: spaCy's dependencies, binarised outward from each head."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from unkmt.errors import UserError
from unkmt.text.trees import NO_LABEL, Tree, TreeBuilder, right_branching

DEFAULT_MODEL = "en_core_web_sm"
UNUSED_COMPONENTS = ["attribute_ruler", "lemmatizer", "ner", "senter"]
SENTENCE_ENDS = ".?!…"
SUBJECTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"}
PHRASE_OF_TAG = {
    tag: label
    for label, tags in {
        "NP": "NN NNS NNP NNPS PRP PRP$ WP WP$ WDT DT PDT EX CD $",
        "VP": "VB VBD VBG VBN VBP VBZ MD",
        "PP": "IN TO RP",
        "ADJP": "JJ JJR JJS",
        "ADVP": "RB RBR RBS WRB",
        "INTJ": "UH",
    }.items()
    for tag in tags.split()
}


class Word(NamedTuple):
    text: str
    head: int  # a position in the line; a root is its own head
    tag: str  # Penn Treebank part of speech
    relation: str  # to its head


class Piece(NamedTuple):
    """A finished subtree over the words `first` to `last`."""

    first: int
    last: int
    node: int
    is_subject: bool


def binarise(words: Sequence[Word], whole: bool = False) -> Tree:
    """Each head takes its right dependents, then its left ones, nearest first.

    A dependent that is cut off from its head (a non-projective arc) passes to the head's own
    head. Several roots, as in a line of several sentences, are joined from the right.
    Final punctuation stays outside, as in Enju's parses, unless the tree is to be `whole`.
    """
    if not words:
        return right_branching(0)
    leaf_count = len(words)
    while leaf_count > 1 and not words[leaf_count - 1].text.strip(SENTENCE_ENDS):
        leaf_count -= 1

    above_roots = len(words)
    heads = [above_roots if word.head == at else word.head for at, word in enumerate(words)]
    waiting: list[list[Piece]] = [[] for _ in range(above_roots + 1)]
    builder = TreeBuilder()
    for at in _dependents_first(heads):
        passed_up = waiting[heads[at]]
        if at >= leaf_count:
            passed_up += waiting[at]
            continue
        first = last = node = at
        label = PHRASE_OF_TAG.get(words[at].tag, NO_LABEL)
        for piece in sorted(
            waiting[at], key=lambda piece: (piece.first < at, abs(piece.first - at))
        ):
            if piece.is_subject and label == "VP":
                label = "S"
            if piece.first == last + 1:
                node, last = builder.join((node, piece.node), label), piece.last
            elif piece.last == first - 1:
                node, first = builder.join((piece.node, node), label), piece.first
            else:
                passed_up.append(piece)
        passed_up.append(Piece(first, last, node, words[at].relation in SUBJECTS))
    root = builder.join([piece.node for piece in sorted(waiting[above_roots])], "S")
    builder.join([root, *range(leaf_count, len(words) * whole)], "S")
    return builder.finish(range(len(words) if whole else leaf_count))


def _dependents_first(heads: list[int]) -> list[int]:
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for at, head in enumerate(heads):
        dependents[head].append(at)
    order = dependents[len(heads)]
    for at in order:  # breadth first: the list grows as it is read
        order += dependents[at]
    return order[::-1]


class DependencyParser:
    """A spaCy pipeline, cut down to its tokeniser, tagger and parser."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        try:
            import spacy
        except ImportError:
            raise UserError(
                "parsing needs spaCy: run `pip install '.[parse]'` in unkmt's folder, "
                f"then `python -m spacy download {model}`"
            ) from None
        try:
            self.pipeline: Any = spacy.load(model, exclude=UNUSED_COMPONENTS)
        except OSError, AttributeError:  # the second: a package that is no spaCy model
            raise UserError(
                f"no spaCy model {model!r}: run `python -m spacy download {model}`, "
                "which needs GitHub, or give `unkmt parse` a model's folder with --model"
            ) from None
        if "parser" not in self.pipeline.pipe_names:
            raise UserError(f"the spaCy model {model!r} has no parser; try {DEFAULT_MODEL}")

    def tokenise(self, line: str) -> list[str]:
        # spaCy would make a token of any white space but a single U+0020.
        return [token.text for token in self.pipeline.tokenizer(" ".join(line.split()))]

    def parse(self, sentences: Iterable[Sequence[str]]) -> Iterator[list[Word]]:
        """One analysis per list of tokens, however many sentences spaCy sees in it."""
        from spacy.tokens import Doc

        documents = (Doc(self.pipeline.vocab, words=list(tokens)) for tokens in sentences)
        for document in self.pipeline.pipe(documents):
            yield [Word(t.text, t.head.i, t.tag_ or NO_LABEL, t.dep_) for t in document]
