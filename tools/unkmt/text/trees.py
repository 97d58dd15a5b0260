"""Binary phrase-structure trees, held flat so that no depth needs recursion."""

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
