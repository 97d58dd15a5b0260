import random
import re
from xml.sax.saxutils import escape

import pytest

from unkmt.errors import UserError
from unkmt.text.tree_files import format_brackets, read_trees
from unkmt.text.trees import Tree, TreeBuilder, right_branching, spans

OWLS = Tree((0, 1, 2), ((1, 2), (0, 3)), ("VP", "S"))
OWLS_BRACKETS = "(S (NP (NNS Owls)) (VP (VBP hoot) (RB loudly)))"


def cons(label, *children):
    return f'<cons cat="{label}">{" ".join(children)}</cons>'


def tok(word):
    return cons("X", f"<tok>{escape(word)}</tok>")


def sentence(body, status="success"):
    return f'<sentence parse_status="{status}">{body}</sentence>'


OWLS_ENJU = sentence(
    cons("S", cons("NP", tok("Owls")), cons("VP", tok("hoot"), tok("loudly"))) + "."
)


@pytest.fixture
def read(tmp_path):
    def read(text, *lines):
        path = tmp_path / "trees"
        path.write_bytes(text.encode())
        return list(read_trees(path, (line.split() for line in lines)))

    return read


def random_brackets(rng, words, widest):
    """Groups random neighbours until one tree is left; a group of one is a unary phrase."""
    nodes = [f"(T {word})" for word in words]
    while len(nodes) > 1:
        first = rng.randrange(len(nodes))
        group = slice(first, first + rng.randint(1, widest))
        nodes[group] = [f"({rng.choice('ABC')} {' '.join(nodes[group])})"]
    return nodes[0]


@pytest.mark.parametrize(
    "text",
    [
        OWLS_ENJU,
        OWLS_BRACKETS,
        f"(ROOT {OWLS_BRACKETS})",
        f"\ufeff( {OWLS_BRACKETS} )\r\n\r\n",
        "(S Owls (VP hoot loudly))",
        "(S(NP Owls)(VP(V hoot)(R loudly)))",
        "\n( (S\n  (NP (NNS Owls) )\n\t(VP (VBP hoot)\n   (NP (-NONE- *T*-1))\n (RB loudly) )))\n",
    ],
)
def test_every_spelling_gives_the_same_tree(read, text):
    assert read(text, "owls hoot loudly .") == [OWLS]


def test_wide_phrases_are_binarised_as_nltk_does(read):
    import nltk

    rng = random.Random(0)
    sentences = [[str(k) for k in range(rng.randint(1, 12))] for _ in range(200)]
    texts = [random_brackets(rng, words, widest=5) for words in sentences]
    trees = read("\n".join(texts), *map(" ".join, sentences))
    for text, tree in zip(texts, trees, strict=True):
        reference = nltk.Tree.fromstring(text)
        reference.chomsky_normal_form()
        expected = [
            ((int(phrase.leaves()[0]), int(phrase.leaves()[-1])), phrase.label()[0])
            for phrase in reference.subtrees(lambda phrase: len(phrase) == 2)
        ]
        found = zip(spans(tree)[len(tree.leaves) :], tree.labels, strict=True)
        assert sorted(found) == sorted(expected)


def test_written_trees_read_back(read):
    rng = random.Random(1)
    awkward = ["(", ")", ":-)", "-LRB-", "-NONE-", "\\", "``", "<", "猫", "İ", "a"]
    for _ in range(100):
        tokens = rng.choices(awkward, k=rng.randint(1, 8))
        [tree] = read(random_brackets(rng, ["w"] * len(tokens), widest=3), "w " * len(tokens))
        assert read(format_brackets(tree, tokens, "T" * len(tokens)), " ".join(tokens)) == [tree]


def test_builder_numbers_phrases_after_leaves():
    builder = TreeBuilder()
    builder.join([builder.join([0, 1], "A"), 2, 3], "B")
    assert builder.finish([0, 1, 3, 4]) == Tree(
        (0, 1, 3, 4), ((0, 1), (2, 3), (4, 5)), ("A", "B", "B")
    )


@pytest.mark.parametrize(
    ("failure", "good"),
    [
        ("(())", OWLS_BRACKETS),
        ("()", OWLS_BRACKETS),
        ("(S (-NONE- *))", OWLS_BRACKETS),
        (sentence("a b c", "no successful parse"), OWLS_ENJU),
        (sentence(tok("a") + tok("b"), "fragmental parse"), OWLS_ENJU),
        ('<sentence parse_status="empty line"/>', OWLS_ENJU),
    ],
)
def test_failed_parses_branch_right_and_shift_nothing(read, failure, good):
    assert read("\n".join([failure] * 3 + [good]), "a b c", "", "!", "Owls hoot loudly") == [
        Tree((0, 1, 2), ((1, 2), (0, 3)), ("X", "X"), parsed=False),
        Tree((), (), (), parsed=False),
        Tree((0,), (), (), parsed=False),
        OWLS,
    ]


@pytest.mark.parametrize(
    ("text", "line", "leaves"),
    [
        ("(UH Hello)", "hello !", (0,)),
        ("(S (-LRB- -LRB-) (N 1\\/2) (-RRB- -RSB-))", "( 1/2 ]", (0, 1, 2)),
        ("(S (`` ``) (N it) (V 's) ('' ''))", '" it ’s "', (0, 1, 2, 3)),
        ("(S (N a) (N b))", "-LRB- a -RRB- b", (1, 3)),
        (sentence(cons("S", tok("Well") + "?", tok("R&D")) + "!"), "well ? r&d !", (0, 2)),
        (sentence(cons("S", tok("Well") + "?", tok("R&D")) + "!"), "well r&d !", (0, 1)),
    ],
)
def test_leaves_find_their_tokens(read, text, line, leaves):
    assert read(text, line)[0].leaves == leaves


def test_depth_is_unlimited(read):
    words = [f"w{k}" for k in range(3000)]
    brackets = "".join(f"(X {word} " for word in words) + ")" * len(words)
    xml = "".join(f"<cons>{tok(word)}" for word in words) + "</cons>" * len(words)
    for text in brackets, sentence(xml):
        [tree] = read(text, " ".join(words))
        assert tree.phrases == right_branching(len(words)).phrases
        assert read(format_brackets(tree, words, words), " ".join(words)) == [tree]


@pytest.mark.parametrize(
    ("text", "lines", "message"),
    [
        (
            "(N a)\n\n(S\n(N b) (N c))",
            ["a", "b d"],
            "trees, line 3: the tree does not match source line 2",
        ),
        ("(S (N b) (N c))", ["b d"], "the line has 'd' where the tree has 'c'"),
        ("(N a)", ["a b ."], "the line has 'b' where the tree has no more leaves"),
        ("(S (N a) (N b))", ["a"], "the line lacks the leaf 'b'"),
        ("(N a)", [""], "the line lacks the leaf 'a'"),
        ("(N a)", ["a", "b", "c"], "1 trees for 3 source lines"),
        ("(N a)\n(N b)\n(N c)", ["a"], "3 trees for 1 source lines"),
        ("", ["a"], "0 trees for 1 source lines"),
        (
            "(N a)\n(S (N b)\n(N c)",
            ["a", "b", "c"],
            "trees, line 2: this tree lacks a closing bracket",
        ),
        ("(N a))", ["a"], "trees, line 1: ')' stands outside any tree"),
        ("\nowls hoot", ["owls hoot"], "trees, line 2: not a tree"),
        (
            f"{OWLS_ENJU}\n<sentence><cons>",
            ["owls hoot loudly", "a"],
            "trees, line 2: not Enju XML",
        ),
        ("<html></html>", ["a"], "unexpected <html>"),
        ("<sentence><tok>&a;</tok></sentence>", ["a"], "undefined entity"),
        ('<!DOCTYPE s [<!ENTITY a "a">]><sentence><tok>&a;</tok></sentence>', ["a"], "DOCTYPE"),
    ],
)
def test_bad_files_are_named_with_their_line(read, text, lines, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(text, *lines)


def test_trees_stream(tmp_path):
    path = tmp_path / "trees"
    path.write_text(f"{OWLS_BRACKETS}\nnot a tree\n")
    sentences = iter([["owls", "hoot", "loudly"], ["unread"]])
    assert next(read_trees(path, sentences)) == OWLS
    assert list(sentences) == [["unread"]]
