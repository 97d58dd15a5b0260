"""Which language a text is in, as far as slots have rules for it."""

from collections.abc import Sequence

from unkmt.text.pairs import JAPANESE, mostly
from unkmt.text.unseen.english import English
from unkmt.text.unseen.japanese import Japanese
from unkmt.text.unseen.language import Language


def language(code: str) -> Language:
    return {English.code: English, Japanese.code: Japanese}.get(code, Language)()


def code_of(sentences: Sequence[str]) -> str:
    if mostly(JAPANESE, sentences):
        return Japanese.code
    return English.code if mostly(English.commonest, sentences) else Language.code
