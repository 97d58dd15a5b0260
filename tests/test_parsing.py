import random
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from toy import ROOT
from unkmt.cli import main
from unkmt.text.lines import MAX_TOKENS, read_sentences
from unkmt.text.parsing import DEFAULT_MODEL, Word, binarise
from unkmt.text.segmenters import named_segmenter, segmenter_from_json
from unkmt.text.tree_files import format_brackets, read_trees
from unkmt.text.trees import spans

needs_spacy = pytest.mark.skipif(
    not (find_spec("spacy") and find_spec(DEFAULT_MODEL)), reason="needs spaCy and its model"
)


def words_of(heads, tokens=None):
    tokens = tokens or "w" * len(heads)
    return [Word(token, head, "", "") for token, head in zip(tokens, heads, strict=True)]


def shape(tree, tokens):
    nodes = [tokens[at] for at in tree.leaves]
    for left, right in tree.phrases:
        nodes.append(f"({nodes[left]} {nodes[right]})")
    return nodes[-1]


@pytest.mark.parametrize(
    ("line", "heads", "expected"),
    [
        ("a b c d e", [2, 2, 2, 2, 2], "(a (b ((c d) e)))"),
        ("a b c ? !", [1, 1, 1, 1, 1], "(a (b c))"),
        ("a b . c d .", [1, 1, 1, 4, 4, 4], "((a (b .)) (c d))"),  # two sentences
        ("a b c d", [1, 1, 1, 0], "(a ((b c) d))"),  # d is cut off from a, and passes to b
        ("a b !", [2, 2, 2], "(a b)"),  # the root is no leaf
        ("a .", [0, 0], "a"),
        ("? !", [0, 0], "?"),
    ],
)
def test_binarisation(line, heads, expected):
    tokens = line.split()
    assert shape(binarise(words_of(heads, tokens)), tokens) == expected


def test_phrases_are_labelled_by_their_heads():
    words = [
        Word("Owls", 1, "NNS", "nsubj"),
        Word("hoot", 1, "VBP", "ROOT"),
        Word("at", 1, "IN", "prep"),
        Word("the", 4, "DT", "det"),
        Word("moon", 2, "NN", "pobj"),
    ]
    tokens, _, tags, _ = zip(*words, strict=True)
    assert format_brackets(binarise(words), tokens, tags) == (
        "(S (NNS Owls) (VP (VBP hoot) (PP (IN at) (NP (DT the) (NN moon)))))"
    )


def test_any_forest_gives_one_binary_tree_in_word_order():
    rng = random.Random(0)
    for _ in range(500):
        order = list(range(rng.randint(1, 12)))
        rng.shuffle(order)
        head_of = {at: rng.choice(order[: rank + 1]) for rank, at in enumerate(order)}
        tokens = rng.choices("w.", [4, 1], k=len(order))
        tree = binarise(words_of([head_of[at] for at in sorted(order)], tokens))
        leaf_count = max(1, len("".join(tokens).rstrip(".")))
        covered = spans(tree)
        assert tree.leaves == tuple(range(leaf_count))
        assert sorted(sum(tree.phrases, ())) == list(range(2 * leaf_count - 2))
        assert all(covered[left][1] + 1 == covered[right][0] for left, right in tree.phrases)


def test_a_chain_of_heads_needs_no_recursion():
    tree = binarise(words_of([0, *range(2999)]))
    assert spans(tree)[3000:] == [(first, 2999) for first in reversed(range(2999))]


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def parse(lines, *options):
        (tmp_path / "english").write_bytes("".join(f"{line}\n" for line in lines).encode())
        main(["parse", "english", "-o", "trees", *options])

    return parse


@needs_spacy
def test_raw_lines_never_shift(parse, tmp_path):
    lines = [
        "The dog doesn't bark.",
        "",
        "Hi",
        "I ran. He sat.",
        "a\u2028b\u3000 (c)\x01 :)",
        "\xa0",
    ]
    parse([*lines, lines[0]], "--tokens", "tokens")
    sentences = list(read_sentences("tokens", "utf-8"))
    trees = list(read_trees("trees", sentences))
    assert sentences[0] == sentences[-1] == ["The", "dog", "does", "n't", "bark", "."]
    assert shape(trees[0], sentences[0]) == "((The dog) (does (n't bark)))"
    assert ["".join(tokens) for tokens in sentences[:-1]] == ["".join(x.split()) for x in lines]
    assert [tree.parsed for tree in trees] == [True, False, True, True, True, False, True]
    assert (tmp_path / "trees").read_bytes().count(b"\n") == len(trees)


@needs_spacy
def test_the_parse_segmenter_gives_the_commands_tokens_and_trees(parse):
    lines = ["The dog doesn't bark (much).", "", "Hi", "I ran.\u3000He sat."]
    parse(lines, "--tokens", "tokens")
    saved = named_segmenter("parse").as_json()
    assert saved.keys() == {"format", "version", "kind"}
    segmenter = segmenter_from_json(saved | {"model": "absent"}, "saved")
    sentences = list(map(segmenter.segment, lines))
    assert sentences == list(read_sentences("tokens"))
    for ours, read in zip(segmenter.trees(sentences), read_trees("trees", sentences), strict=True):
        assert (ours.leaves, ours.parsed) == (read.leaves, read.parsed)
        assert sorted(spans(ours)) == sorted(spans(read))


@needs_spacy
def test_given_tokens_are_kept(parse):
    parse(["I don ' t can't .", "a \u3000 b\u2028c \x85", "so " * MAX_TOKENS], "--tokenised")
    sentences = list(read_sentences("english", "utf-8"))
    counts = [len(tree.leaves) for tree in read_trees("trees", sentences)]
    assert counts == [5, len(sentences[1]), MAX_TOKENS]


@needs_spacy
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "english, line 2: 1001 tokens"),
        (["--model", "absent"], "python -m spacy download absent"),
        (["--model", "blank:en"], "has no parser"),
    ],
)
def test_errors_leave_no_output(parse, tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        parse(["Hi", "so " * (MAX_TOKENS + 1)], "--tokens", "tokens", *options)
    assert [path.name for path in tmp_path.iterdir()] == ["english"]


def test_missing_spacy_says_what_to_install(parse, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(SystemExit, match=r"pip install '.\[parse\]'"):
        parse(["Hi"], "--tokenised")


def test_the_input_is_never_overwritten(parse):
    with pytest.raises(SystemExit, match="different files"):
        parse(["Hi"], "--tokens", "english")


def test_a_failed_download_of_the_model_gets_one_line_and_another_remedy(tmp_path):
    (tmp_path / "recipes").mkdir()
    common = shutil.copy(ROOT / "recipes/common.sh", tmp_path / "recipes")
    python = tmp_path / ".venv/bin/python"  # it has spaCy, but no model and no network
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\ncase "$*" in *en_core*) echo Traceback >&2; exit 1;; esac\n')
    python.chmod(0o755)
    script = f"source '{common}'; UNKMT_PYTHON='{python}'; find_parser"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    _downloading, line = done.stderr.splitlines()
    assert done.returncode == 2
    assert "pip install FILE.whl" in line
    assert "spacy download" not in line


def test_a_whole_tree_joins_final_punctuation_to_the_root():
    words = [
        Word("Who", 1, "WP", "nsubj"),
        Word("won", 1, "VBD", "ROOT"),
        Word("?", 1, ".", "punct"),
    ]
    assert binarise(words).leaves == (0, 1)
    whole = binarise(words, whole=True)
    assert (whole.leaves, whole.phrases) == ((0, 1, 2), ((0, 1), (3, 2)))
