"""A network's code as a value: LSTMEncDecAttn.py, or a user's edited copy of it."""

import ast
import hashlib
import importlib
import sys
import traceback
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from unkmt.errors import UserError
from unkmt.model.syntax import syntax_sha256
from unkmt.system.files import open_input

DEFAULT_MODULE = "LSTMEncDecAttn"  # a copy that runs as a script takes this name
REQUIRED_NAMES = ("Config", "EncoderDecoder", "ENCODERS", "ATTENTIONS")
FIELD_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
LIBRARIES = {"unkmt", "chainer", "numpy", "cupy", *sys.stdlib_module_names}


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    path: Path
    source: bytes  # as it was when it ran
    module: ModuleType

    def __post_init__(self) -> None:
        if missing := [name for name in REQUIRED_NAMES if not hasattr(self.module, name)]:
            raise UserError(
                f"{self.path} has no {missing[0]}; a network is a copy of {DEFAULT_MODULE}.py"
            )
        if not is_dataclass(self.module.Config):
            raise UserError(f"{self.path}: Config must be a dataclass")

    def __reduce__(self) -> tuple[Any, ...]:
        if self.module.__name__ == DEFAULT_MODULE:
            return load_network, (None,)
        return _executed, (self.path, self.source)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Of the fields of Config, each in its field's type."""
        found = {}
        for field in fields(self.module.Config):
            kind = FIELD_TYPES.get(getattr(field.type, "__name__", str(field.type)))
            if field.default is MISSING or type(field.default) not in FIELD_TYPES.values():
                raise UserError(
                    f"{self.path}: Config.{field.name} needs a default, "
                    "which is a bool, an int, a float or a str"
                )
            found[field.name] = float(field.default) if kind is float else field.default
        return found

    @cached_property
    def sha256(self) -> str:
        """Of its syntax tree: a comment or a docstring does not change it."""
        return syntax_sha256(self._tree)

    @cached_property
    def stands_alone(self) -> bool:
        """Whether it imports only libraries, so that `sha256` covers all of the user's code."""
        imported = []
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Import):
                imported += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                imported.append(node.module or "")
        return all(name.partition(".")[0] in LIBRARIES for name in imported)

    @cached_property
    def _tree(self) -> ast.Module:
        return ast.parse(self.source)


def load_network(path: Path | None = None) -> Network:
    """Run a file that the user has named. None is `import LSTMEncDecAttn`."""
    if path is None:
        return _imported(importlib.import_module(DEFAULT_MODULE))
    with open_input(path) as file:
        return _executed(Path(path).absolute(), file.read())


@cache
def _imported(module: ModuleType) -> Network:
    path = Path(str(module.__file__)).absolute()
    return Network(path, path.read_bytes(), module)


@cache
def _executed(path: Path, source: bytes) -> Network:
    module = ModuleType(f"unkmt_network_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses and pickle look for its classes
    if str(path.parent) not in sys.path:  # it may import its neighbours, as when it is a script
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        cause = " ".join(f"{type(error).__name__}: {getattr(error, 'msg', error)}".split())
        raise UserError(f"{path}{f', line {line}' if line else ''}: {cause[:200]}") from None
    return Network(path, source, module)
