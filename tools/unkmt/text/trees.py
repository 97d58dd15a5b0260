"""Binary phrase-structure trees, held flat so that no depth needs recursion."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

NO_LABEL = "X"


@dataclass(frozen=True, slots=True)
class Tree:
    """Leaf k is node k, and phrase k is node len(leaves) + k.

    Children come before their parents, so the root is the last node. L leaves make L - 1
    phrases. Only an empty line has no leaf.
    """

    leaves: tuple[int, ...]  # positions among the source line's tokens, ascending
    phrases: tuple[tuple[int, int], ...]  # left and right child, as node numbers
    labels: tuple[str, ...]  # one per phrase, for pictures only
    parsed: bool = True  # False for the stand-in for a failed parse


def right_branching(length: int) -> Tree:
    """The stand-in for a failed parse: English mostly branches to the right."""
    phrases = tuple((length - 2 - k, length - 1 + k) for k in range(length - 1))
    return Tree(tuple(range(length)), phrases, (NO_LABEL,) * len(phrases), parsed=False)


def spans(tree: Tree) -> list[tuple[int, int]]:
    """The first and the last leaf under each node."""
    covered = [(leaf, leaf) for leaf in range(len(tree.leaves))]
    for left, right in tree.phrases:
        covered.append((covered[left][0], covered[right][1]))
    return covered


class TreeBuilder:
    """Collects phrases bottom-up, before the number of leaves is known.

    Until `finish`, leaf k goes by k and phrase k by ~k.
    """

    def __init__(self) -> None:
        self.phrases: list[tuple[int, int]] = []
        self.labels: list[str] = []

    def join(self, children: Sequence[int], label: str) -> int:
        """One node over one or more neighbours: A B C becomes (A (B C)), and A stays A."""
        node = children[-1]
        for left in children[-2::-1]:
            self.phrases.append((left, node))
            self.labels.append(label)
            node = -len(self.phrases)
        return node

    def finish(self, positions: Iterable[int]) -> Tree:
        leaves = tuple(positions)
        last = len(leaves) - 1
        phrases = [
            (left if left >= 0 else last - left, right if right >= 0 else last - right)
            for left, right in self.phrases
        ]
        # Interned, because a corpus has a million labels and a few dozen different ones.
        return Tree(leaves, tuple(phrases), tuple(map(sys.intern, self.labels)))
