"""The slides' picture: for each output word, the tree with its most attended nodes marked."""

import heapq
import unicodedata
from dataclasses import dataclass
from typing import Any

import msgspec
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from unkmt.errors import UserError
from unkmt.report.checked import checked
from unkmt.report.drawing import printable, style, svg
from unkmt.text.trees import Tree, spans

# By rank. They differ in lightness too, for grey print and colour-blind readers.
RANK_COLOURS = ("#c2330f", "#f4a261", "#fdebc8")
RANK_INKS = ("white", "black", "black")
GREY = "#9aa0a6"
# Lengths are in points.
FONT_SIZE = 9
CAPTION_SIZE = 11
LEVEL_HEIGHT = 15
NARROWEST_LEAF = 34
CAPTION_HEIGHT = 24
FOOT_HEIGHT = 38
MARGIN = 10
NARROWEST_PANEL = 220
PAGE_WIDTH = 760

Point = tuple[float, float]


class Record(msgspec.Struct):
    """What every line of an attention file has."""

    source: list[Any]
    output: list[Any]
    attention: dict[str, Any]


class _Tree(msgspec.Struct):
    leaves: list[Any]
    phrases: list[Any]
    labels: list[Any]


@dataclass(frozen=True)
class Layout:
    """One panel, measured rightwards and downwards from its top left corner."""

    tree: Tree
    words: list[str]  # one per leaf
    points: list[Point]  # one per node
    width: float
    height: float


def draw_tree(record: dict[str, Any], where: str = "attention record") -> str:
    """An SVG of one line of an attention file. `where` names that line in errors."""
    return svg(tree_figure(record, where))


def tree_figure(record: dict[str, Any], where: str) -> Figure:
    checked(record, Record, where)
    tree = _read_tree(record, where)
    rankings = _read_rankings(record, tree, where)
    layout = _lay_out(tree, [printable(str(record["source"][at])) for at in tree.leaves])

    columns = max(1, min(len(rankings), int(PAGE_WIDTH // layout.width)))
    rows = max(1, -(-len(rankings) // columns))
    width, height = columns * layout.width, rows * layout.height
    with style():
        figure = Figure(figsize=(width / 72, height / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for index, (word, ranking) in enumerate(zip(record["output"], rankings, strict=True)):
            row, column = divmod(index, columns)
            corner = (column * layout.width, row * layout.height)
            _draw_panel(axes, corner, layout, printable(str(word)), ranking)
    return figure


def _read_tree(record: dict[str, Any], where: str) -> Tree:
    if not record.get("tree"):
        raise UserError(f"{where}: no tree here; translate with a model that reads trees")
    leaves, phrases, labels = msgspec.structs.astuple(checked(record["tree"], _Tree, where))
    if not (
        _are_below(leaves, len(record["source"]))
        and len(phrases) == len(labels) == max(len(leaves) - 1, 0)
        and all(
            _are_below(children, node) and len(children) == 2
            for node, children in enumerate(phrases, len(leaves))
        )
    ):
        raise UserError(f'{where}: "tree" is not a labelled binary tree over "source"')
    shown_labels = tuple(printable(str(label)) for label in labels)
    return Tree(tuple(leaves), tuple(map(tuple, phrases)), shown_labels)


def _are_below(numbers: Any, limit: int) -> bool:
    return isinstance(numbers, list) and all(isinstance(n, int) and 0 <= n < limit for n in numbers)


def _read_rankings(record: dict[str, Any], tree: Tree, where: str) -> list[list[tuple[int, float]]]:
    """For each output word, the most attended nodes and their weights, best first."""
    attention = record["attention"]
    name, first_node = ("nodes", 0) if "nodes" in attention else ("phrases", len(tree.leaves))
    rows = attention.get(name)
    count = len(tree.leaves) + len(tree.phrases) - first_node
    if (
        not isinstance(rows, list)
        or len(rows) != len(record["output"])
        or not all(
            isinstance(row, list)
            and len(row) in (0, count)
            and all(isinstance(weight, int | float) and 0 <= weight <= 1 for weight in row)
            for row in rows
        )
    ):
        raise UserError(
            f'{where}: attention "{name}" needs {len(record["output"])} rows of {count} weights '
            "from 0 to 1"
        )
    return [
        heapq.nlargest(len(RANK_COLOURS), enumerate(row, first_node), key=lambda pair: pair[1])
        for row in rows
    ]


def _text_width(text: str, size: float) -> float:
    """A generous estimate: wide characters are square, and Latin ones narrower."""
    return size * sum(
        1 if unicodedata.east_asian_width(c) in "WFA" else 0.75 if c.isupper() else 0.58
        for c in text
    )


def _lay_out(tree: Tree, words: list[str]) -> Layout:
    across: list[float] = []
    right_edge: float = MARGIN
    for word in words:
        leaf_width = max(NARROWEST_LEAF, _text_width(word, FONT_SIZE) + FONT_SIZE)
        across.append(right_edge + leaf_width / 2)
        right_edge += leaf_width
    levels = [0] * len(words)
    for left, right in tree.phrases:
        across.append((across[left] + across[right]) / 2)
        levels.append(max(levels[left], levels[right]) + 1)
    leaf_line = CAPTION_HEIGHT + (max(levels, default=0) + 1) * LEVEL_HEIGHT
    points: list[Point] = [
        (x, leaf_line - level * LEVEL_HEIGHT) for x, level in zip(across, levels, strict=True)
    ]
    width = max(NARROWEST_PANEL, right_edge + MARGIN)
    return Layout(tree, words, points, width, leaf_line + FOOT_HEIGHT)


def _draw_panel(
    axes: Axes, corner: Point, layout: Layout, word: str, ranking: list[tuple[int, float]]
) -> None:
    def write(point: Point, text: str, size: float = FONT_SIZE, **options: Any) -> None:
        options = {"ha": "center", "va": "center_baseline", **options}
        axes.text(*point, text, size=size, **options)

    tree, (left_edge, top) = layout.tree, corner
    leaf_count, covered = len(tree.leaves), spans(tree)
    points = [(left_edge + x, top + y) for x, y in layout.points]
    first, last = covered[ranking[0][0]] if ranking else (0, -1)

    def colour(node: int, otherwise: str) -> str:
        """The most attended phrase is coloured all the way down."""
        inside = first <= covered[node][0] and covered[node][1] <= last
        return RANK_COLOURS[0] if inside else otherwise

    branches, colours = [], []
    for node, (left, right) in enumerate(tree.phrases, leaf_count):
        (left_x, left_y), (right_x, right_y), y = points[left], points[right], points[node][1]
        branches.append([(left_x, left_y), (left_x, y), (right_x, y), (right_x, right_y)])
        colours.append(colour(node, GREY))
    branches.append([(left_edge + MARGIN, top + 1), (left_edge + layout.width - MARGIN, top + 1)])
    axes.add_collection(LineCollection(branches, colors=[*colours, "#dadce0"], linewidths=0.9))
    for leaf, text in enumerate(layout.words):
        write((points[leaf][0], points[leaf][1] + LEVEL_HEIGHT), text, color=colour(leaf, "black"))

    names = [""] * leaf_count + list(tree.labels)
    for (node, weight), fill, ink in zip(ranking, RANK_COLOURS, RANK_INKS, strict=False):
        box = {"boxstyle": "round,pad=0.2", "facecolor": fill, "linewidth": 0}
        write(
            points[node], f"{names[node]} {weight:.2f}".strip(), FONT_SIZE - 1, color=ink, bbox=box
        )

    x, y = left_edge + MARGIN, top + CAPTION_HEIGHT * 0.6
    write((x, y), word, CAPTION_SIZE, ha="left")
    x += _text_width(word, CAPTION_SIZE) + MARGIN
    if ranking:
        name, phrase = names[ranking[0][0]], " ".join(layout.words[first : last + 1])
        caption = _shorten(f"[{name}] {phrase}" if name else phrase, left_edge + layout.width - x)
        write((x, y), caption, ha="left", color=RANK_COLOURS[0])
    else:
        write((x, y), "no phrase to attend to", ha="left", color=GREY)


def _shorten(text: str, room: float) -> str:
    width = _text_width(text, FONT_SIZE)
    return text if width <= room else text[: max(0, int(len(text) * room / width) - 2)] + "…"
