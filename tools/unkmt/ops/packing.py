"""Where each item of a batch of sequences or trees lies among the rows of one matrix."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from unkmt.ops.arrays import Index


def prefix_mask(lengths: Index) -> NDArray[np.bool_]:
    """(sequences, at least one column): true at the positions that exist."""
    return np.arange(lengths.max(initial=1)) < lengths[:, None]


class Packing:
    """Sequences step by step, longest first, so that the batch shrinks as they end.

    `rounded` does nothing; users' copies of the model file of release 0.2.0 give it.
    """

    def __init__(self, sequences: Sequence[Sequence[int]], rounded: bool = False) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences])
        self.order = np.argsort(-self.lengths, kind="stable")
        self.mask = prefix_mask(self.lengths)  # (batch, time)
        sizes = self.mask.sum(axis=0)
        self.sizes: list[int] = sizes.tolist()
        starts = sizes.cumsum() - sizes
        self.place = (starts + self.order.argsort()[:, None]) * self.mask  # row of each item
        self.last = self.place[np.arange(len(sequences)), self.lengths - 1]
        self.ids = np.zeros(sizes.sum(), np.intp)
        self.ids[self.place[self.mask]] = list(chain.from_iterable(sequences))

    def mirror(self) -> Index:
        """The order of rows that reverses every sequence. It is its own inverse."""
        sequence, time = self.mask.nonzero()
        rows = np.zeros_like(self.ids)
        rows[self.place[self.mask]] = self.place[sequence, self.lengths[sequence] - 1 - time]
        return rows


class Forest:
    """Binary trees as rows: all their leaves, then all their phrases of each height in turn.

    A tree is the (left, right) children of its phrases, children first. With L leaves, leaf k is
    node k and phrase k is node L + k.
    """

    def __init__(self, trees: Sequence[Sequence[tuple[int, int]]]) -> None:
        heights: list[int] = []
        for phrases in trees:
            height = [0] * (len(phrases) + 1)
            for left, right in phrases:
                height.append(max(height[left], height[right]) + 1)
            heights += height
        counts = np.array([len(phrases) for phrases in trees])
        nodes = 2 * counts + 1
        starts = nodes.cumsum() - nodes
        all_heights = np.array(heights)
        row_of = all_heights.argsort(kind="stable").argsort()

        children = np.array(list(chain.from_iterable(trees)), np.intp).reshape(-1, 2)
        children = row_of[children + starts.repeat(counts)[:, None]]
        phrase_heights = all_heights[all_heights > 0]
        self.levels = [children[phrase_heights == h] for h in range(1, max(heights) + 1)]
        self.roots = row_of[starts + nodes - 1]
        self.node_mask, self.phrase_mask = prefix_mask(nodes), prefix_mask(counts)
        self.nodes, self.phrases = (  # (batch, items) rows, as the masks
            row_of[(first[:, None] + np.arange(mask.shape[1])) * mask]
            for first, mask in [(starts, self.node_mask), (starts + counts + 1, self.phrase_mask)]
        )
