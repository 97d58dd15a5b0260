import json
import re
from dataclasses import asdict
from xml.etree import ElementTree

import pytest

from pictures import has_colour, pdf_characters
from unkmt.cli import main
from unkmt.report import tree_picture
from unkmt.report.tree_picture import RANK_COLOURS, draw_tree
from unkmt.text.trees import right_branching

TREE = {"leaves": [0, 2, 3], "phrases": [[1, 2], [0, 3]], "labels": ["VP", "S"]}
RECORD = {
    "source": ["Owls", ",", "hoot", "loudly", ".", "</s>"],
    "output": ["鳴く", "</s>"],
    "tree": TREE,
    "attention": {"nodes": [[0.05, 0.3, 0.04, 0.5, 0.11], [0.6, 0.01, 0.02, 0.12, 0.25]]},
}


@pytest.fixture
def texts(monkeypatch):
    """The SVG holds outlines, so the text is read from the figure."""
    monkeypatch.setattr(tree_picture, "svg", lambda figure: figure.axes[0].texts)
    return lambda **changes: draw_tree(RECORD | changes)


def marks(texts):
    return [text.get_text() for text in texts if text.get_bbox_patch()]


def test_each_output_word_marks_its_top_three(texts):
    drawn = texts()
    assert marks(drawn) == ["VP 0.50", "0.30", "S 0.11", "0.60", "S 0.25", "VP 0.12"]
    coloured = [text.get_text() for text in drawn if text.get_color() == RANK_COLOURS[0]]
    assert coloured == ["hoot", "loudly", "[VP] hoot loudly", "Owls", "Owls"]


def test_a_mark_stands_over_its_words(texts):
    across = {text.get_text(): text.get_position()[0] for text in reversed(texts())}
    assert across["0.30"] == across["hoot"]
    assert across["hoot"] < across["VP 0.50"] < across["loudly"]


def test_phrase_rows_start_after_the_leaves(texts):
    attention = {"words": [[1, 0, 0, 0, 0, 0]] * 2, "phrases": [[0.3, 0.7], []]}
    assert marks(texts(attention=attention)) == ["S 0.70", "VP 0.30"]


@pytest.mark.parametrize("length", [0, 1, 1000])
def test_trees_of_any_size(texts, length):
    drawn = texts(
        source=["w"] * length,
        output=["</s>"],
        tree=json.loads(json.dumps(asdict(right_branching(length)))),
        attention={"phrases": [[0.001] * (length - 1)]},
    )
    assert [text.get_text() for text in drawn].count("w") == length
    assert len(marks(drawn)) == (3 if length > 1 else 0)


def test_any_text_gives_well_formed_svg_that_needs_no_font():
    source = ["<script>", "", "--><b>&", "\x00\x1b\ud800\uffff"]
    picture = draw_tree(RECORD | {"source": source, "output": ["猫$\\frac$", "🦉"]})
    tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(picture).iter()}
    assert tags <= {"svg", "defs", "style", "g", "path", "use", "clipPath", "rect"}
    assert picture.count("<!-- 猫$\\frac$ -->") == 1  # matplotlib notes each text that it outlines
    assert "IPAexGothic" in picture


@pytest.fixture
def draw_second_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def draw(line):
        (tmp_path / "weights").write_text(f"unread\n{line}")
        main(["draw-tree", "weights", "--line", "2", "-o", "tree.svg"])
        return (tmp_path / "tree.svg").read_text(encoding="utf-8")

    return draw


def test_the_command_draws_the_chosen_line(draw_second_line):
    assert draw_second_line(json.dumps(RECORD)).strip() == draw_tree(RECORD).strip()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output": None}, "Expected `array`, got `null` - at `$.output`"),
        ({"tree": None}, "no tree here"),
        ({"tree": TREE | {"leaves": [0, 2, 9]}}, '"tree" is not'),
        ({"tree": TREE | {"phrases": [[1, 4], [0, 3]]}}, '"tree" is not'),
        ({"tree": TREE | {"labels": []}}, '"tree" is not'),
        ({"attention": {"words": []}}, 'attention "phrases" needs'),
        ({"attention": {"nodes": [[1], [1]]}}, 'attention "nodes" needs 2 rows of 5'),
        ({"attention": {"phrases": [[0, 1]]}}, 'attention "phrases" needs 2 rows of 2'),
        ({"attention": {"phrases": [[0, 1], [0, float("nan")]]}}, 'attention "phrases" needs'),
    ],
)
def test_bad_records_are_named_with_their_line(draw_second_line, changes, message):
    with pytest.raises(SystemExit, match=re.escape(f"weights, line 2: {message}")):
        draw_second_line(json.dumps(RECORD | changes))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "has no such line"),
        ("{", "line 2: not valid JSON"),
        ("[]", "line 2: Expected `object`"),
    ],
)
def test_lines_that_are_no_record(draw_second_line, line, message):
    with pytest.raises(SystemExit, match=message):
        draw_second_line(line)


def test_the_picture_has_the_format_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").write_text(json.dumps(RECORD))
    main(["draw-tree", "weights", "-o", "tree.pdf"])
    assert set("Owls鳴く") <= pdf_characters(tmp_path / "tree.pdf")
    main(["draw-tree", "weights", "-o", "tree.PNG"])
    assert all(has_colour(tmp_path / "tree.PNG", colour) for colour in RANK_COLOURS)
    with pytest.raises(SystemExit, match=r"cannot draw a \.gif"):
        main(["draw-tree", "weights", "-o", "tree.gif"])
    with pytest.raises(SystemExit, match=r"cannot draw a \.gif"):
        main(["report", ".", "--picture", "overview.gif"])
