"""Where a sentence of a shuffled split stood in the user's own file.

Only a long sentence can be refused after the split is made, so `corpus.json` lists only those.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from unkmt.errors import UserError
from unkmt.system.files import read_json
from unkmt.text.corpus import PARTS, RECORD
from unkmt.text.lines import MAX_TOKENS, LineError, display_name, read_lines
from unkmt.text.pairs import Corpus

FIELD = "long_sentences"


def long_sentences(corpus: Corpus) -> dict[str, str]:
    """File and line, by hash, of each sentence with more bytes than the limit on tokens."""
    return {
        _digest(sentence): f"{Path(display_name(name)).name}, line {number}"
        for number, pair in reversed(corpus.pairs.items())
        for name, sentence in zip(corpus.files, pair, strict=True)
        if len(sentence.encode()) > MAX_TOKENS
    }


@contextmanager
def naming_the_original() -> Iterator[None]:
    """Give an error about a line of a split the place that the user can mend."""
    try:
        yield
    except LineError as error:
        path, number, cause = error.args
        record = Path(path).with_name(RECORD) if Path(path).stem in PARTS else None
        if record and record.is_file():
            sentence = next(islice(read_lines(path), number - 1, None), "")
            if origin := read_json(record).get(FIELD, {}).get(_digest(sentence)):
                raise UserError(f"{origin}: {cause}") from None
        raise


def _digest(sentence: str) -> str:
    return hashlib.sha256(sentence.encode()).hexdigest()[:16]
