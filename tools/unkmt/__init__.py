"""Unknown words in English-to-Japanese neural translation. After this, `import chainer` works."""

from typing import Any

from unkmt import chainer_setup

chainer_setup.prepare()


def __getattr__(name: str) -> Any:
    """`unkmt.Translator`, imported on first use: it brings in Chainer."""
    if name == "Translator":
        from unkmt.translator import Translator

        return Translator
    raise AttributeError(f"module 'unkmt' has no attribute {name!r}")
