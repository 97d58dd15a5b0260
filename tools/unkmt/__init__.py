"""Unknown words in English-to-Japanese neural translation. After this, `import chainer` works."""

from typing import Any

from unkmt.system import chainer_setup

chainer_setup.prepare()


def __getattr__(name: str) -> Any:
    """The public names, imported on first use: they bring in Chainer or NumPy."""
    if name == "Translator":
        from unkmt.decoding.translator import Translator

        return Translator
    if name == "read_dictionary":
        from unkmt.text.dictionary import read_dictionary

        return read_dictionary
    raise AttributeError(f"module 'unkmt' has no attribute {name!r}")
