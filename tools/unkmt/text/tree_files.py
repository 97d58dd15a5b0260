"""Tree files: Enju XML and Penn brackets, held against the source text.

Both readers keep a stack of open phrases. nltk's reader refuses trees over 500 deep.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from xml.parsers import expat

from unkmt.errors import UserError
from unkmt.text.lines import display_name, line_error, read_lines, split_tokens
from unkmt.text.trees import NO_LABEL, Tree, TreeBuilder, right_branching, spans

FAILED_PARSE = "(())"
TRACE = "-NONE-"
BRACKET_NAMES = {"(": "-LRB-", ")": "-RRB-"}
# What treebanks and parsers write in place of a character, in lower case.
PENN_SPELLINGS = {
    "-lrb-": "(",
    "-rrb-": ")",
    "-lsb-": "[",
    "-rsb-": "]",
    "-lcb-": "{",
    "-rcb-": "}",
    "\\/": "/",
    "\\*": "*",
    "``": '"',
    "''": '"',
    "“": '"',
    "”": '"',
    "`": "'",
    "‘": "'",
    "’": "'",
}

NumberedLines = Iterator[tuple[int, str]]


class Parse(TreeBuilder):
    """A tree as a file gives it. A failed parse has no words."""

    def __init__(self, line_number: int) -> None:
        super().__init__()
        self.line_number = line_number
        self.words: list[str] = []


def read_trees(
    path: str | Path, sentences: Iterable[list[str]], encoding: str = "utf-8"
) -> Iterator[Tree]:
    """Yield one tree per sentence. Read it to its end, where surplus trees are found."""
    parses = _read_parses(path, encoding)
    sentence_count = tree_count = 0
    for sentence_count, tokens in enumerate(sentences, 1):
        parse = next(parses, None)
        if parse is None:
            continue
        tree_count += 1
        if not parse.words:
            yield right_branching(len(tokens))
            continue
        try:
            positions = _locate(parse.words, tokens)
        except ValueError as error:
            raise line_error(
                path,
                parse.line_number,
                "the tree does not match source line "
                f"{sentence_count}: {error}; both files need the same sentences and tokens",
            ) from None
        yield parse.finish(positions)
    tree_count += sum(1 for _ in parses)
    if tree_count != sentence_count:
        raise UserError(
            f"{display_name(path)} has {tree_count} trees for {sentence_count} source lines; "
            "each line needs one, even an empty line"
        )


def format_brackets(tree: Tree, tokens: Sequence[str], tags: Sequence[str]) -> str:
    """One line of Penn brackets, which `read_trees` reads back. `tags` has one per token."""
    if not tree.parsed:
        return FAILED_PARSE
    escapes = str.maketrans(BRACKET_NAMES)
    pieces = [f"({tags[at]} {tokens[at].translate(escapes)})" for at in tree.leaves]
    for label, (first, last) in zip(tree.labels, spans(tree)[len(pieces) :], strict=True):
        pieces[first] = f"({label} {pieces[first]}"
        pieces[last] += ")"
    return " ".join(pieces)


def _read_parses(path: str | Path, encoding: str) -> Iterator[Parse]:
    lines = (pair for pair in enumerate(read_lines(path, encoding), 1) if pair[1].strip())
    first = next(lines, None)
    if first is None:
        return
    reader = {"<": _read_enju, "(": _read_brackets}.get(first[1].lstrip()[0])
    if reader is None:
        raise line_error(
            path, first[0], "not a tree: Enju XML starts with '<', Penn brackets with '('"
        )
    yield from reader(path, chain([first], lines))


def _read_brackets(path: str | Path, lines: NumberedLines) -> Iterator[Parse]:
    enclosing: list[tuple[str, list[int]]] = []
    parse, label, label_is_next = Parse(0), NO_LABEL, False
    children: list[int] = []
    for number, line in lines:
        for item in split_tokens(line.replace("(", " ( ").replace(")", " ) ")):
            if item == "(":
                if not enclosing:
                    parse, children = Parse(number), []
                enclosing.append((label, children))
                label, children, label_is_next = NO_LABEL, [], True
            elif not enclosing:
                raise line_error(path, number, f"{item!r} stands outside any tree")
            elif item == ")":
                if len(children) > 1:
                    children = [parse.join(children, label)]
                label, siblings = enclosing.pop()
                siblings += children
                children, label_is_next = siblings, False
                if not enclosing:
                    yield parse
            elif label_is_next:
                label, label_is_next = item, False
            elif label != TRACE:
                children.append(len(parse.words))
                parse.words.append(item)
    if enclosing:
        raise line_error(path, parse.line_number, "this tree lacks a closing bracket")


def _read_enju(path: str | Path, lines: NumberedLines) -> Iterator[Parse]:
    for number, line in lines:
        try:
            yield _parse_enju_line(number, line)
        except (expat.ExpatError, ValueError) as error:
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            raise line_error(
                path,
                number,
                f"not Enju XML ({cause}); each line needs one whole "
                "<sentence>, as `enju -xml` writes it",
            ) from None


def _parse_enju_line(number: int, line: str) -> Parse:
    parse = Parse(number)
    open_elements: list[tuple[dict[str, str], list[int]]] = []
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if name not in (("cons", "tok") if open_elements else ("sentence",)):
            raise ValueError(f"unexpected <{name}>")
        open_elements.append((attributes, []))
        text.clear()

    def end(name: str) -> None:
        attributes, children = open_elements.pop()
        if name == "tok":
            children = [len(parse.words)]
            parse.words.append("".join(text).strip())
        if children:
            node = parse.join(children, attributes.get("cat", NO_LABEL))
            if open_elements:
                open_elements[-1][1].append(node)
        if attributes.get("parse_status", "success") != "success":
            parse.words.clear()

    def refuse_doctype(*_: object) -> None:
        # Entities can be declared nowhere else, so none is ever expanded or fetched.
        raise ValueError("a DOCTYPE is not allowed")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = text.append
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.Parse(line, True)
    return parse


def _locate(words: list[str], tokens: list[str]) -> list[int]:
    """Each word's position among the tokens. A tree may leave out punctuation, nothing else."""
    positions: list[int] = []
    for position, token in enumerate(tokens):
        word = words[len(positions)] if len(positions) < len(words) else None
        if word == token or (word is not None and _plain(word) == _plain(token)):
            positions.append(position)
        elif any(map(str.isalnum, token)) and token.lower() not in PENN_SPELLINGS:
            found = "no more leaves" if word is None else repr(word)
            raise ValueError(f"the line has {token!r} where the tree has {found}")
    if len(positions) < len(words):
        raise ValueError(f"the line lacks the leaf {words[len(positions)]!r}")
    return positions


def _plain(word: str) -> str:
    word = word.casefold()
    if not word.isalnum():
        for spelling, character in PENN_SPELLINGS.items():
            word = word.replace(spelling, character)
    return word
