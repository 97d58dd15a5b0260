"""A hash of Python code that comments, docstrings, layout and Python's version leave alone."""

import ast
import hashlib
from typing import Any


def syntax_sha256(tree: ast.AST) -> str:
    return hashlib.sha256(ascii(_canonical(tree)).encode()).hexdigest()


def _canonical(node: Any) -> Any:
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_idle(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):  # some versions put empty strings in an f-string
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    # Each version adds fields, which are empty in code that an older one can read.
    parts = [(name, _canonical(value)) for name, value in sorted(fields.items())]
    return type(node).__name__, [part for part in parts if part[1] not in (None, [])]


def _is_idle(node: Any) -> bool:
    """A docstring, or the `pass` or `...` that may stand in its place."""
    bare = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return bare or isinstance(node, ast.Pass)
