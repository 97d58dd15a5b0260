"""What the thesis and the slides report."""

import re
from typing import NamedTuple


class Pattern(NamedTuple):
    units: str
    unk: int
    bleu: float


# Thesis table 3.3.
PATTERNS = {
    "pattern1": Pattern("words", 623, 0.205),
    "pattern2": Pattern("characters", 7, 0.201),
    "pattern3": Pattern("BPE", 14, 0.189),
}

# The slides' mean development log-likelihood, on ASPEC.
TREE_MODELS = {
    "tree-a-1": -117.8,
    "tree-a-2": -121.7,
    "tree-b": -109.7,
    "tree-c-1": -115.0,
    "tree-c-2": -116.0,
}

NAMES = (*PATTERNS, *TREE_MODELS)
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*")  # any other name is a variant's
SEED = re.compile(r"-s\d+\b")  # in a run's name
SCALES = ("thesis", "medium", "quick")


def label(name: str) -> str:
    """`pattern2 (characters)`, or any other run's name."""
    return f"{name} ({PATTERNS[name].units})" if name in PATTERNS else name
