"""Tokens and their ids, and the `token<TAB>count` files of the thesis's appendix B."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from unkmt.errors import UserError
from unkmt.text.lines import display_name, line_error, read_lines, split_tokens
from unkmt.text.unknown import UNKNOWN

UNK, BOS, EOS = 0, 1, 2
SPECIALS = ("<unk>", "<s>", "</s>")
THRESHOLD = 3  # the thesis's, for vocabularies and for BPE


class Vocabulary:
    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(dict.fromkeys(chain(SPECIALS, tokens)))
        # The specials are left out, so that a literal `</s>` in the text cannot end a sentence.
        self._ids = {token: index for index, token in enumerate(self.tokens) if index > EOS}

    def __len__(self) -> int:
        return len(self.tokens)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.tokens == other.tokens

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.get(token, UNK) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [UNKNOWN if index == UNK else self.tokens[index] for index in ids]

    @classmethod
    def read(cls, path: str | Path, encoding: str = "utf-8") -> Vocabulary:
        tokens = []
        for number, line in enumerate(read_lines(path, encoding), 1):
            match split_tokens(line):
                case []:
                    pass
                case [token, count] if count.isascii() and count.isdigit():
                    tokens.append(token)
                case _:
                    raise line_error(
                        path,
                        number,
                        f"expected a token, a tab and a count, but found {line[:40]!r}; "
                        "appendix/build_vocab.py makes a vocabulary from segmented text",
                    )
        vocabulary = cls(tokens)
        if len(vocabulary) == len(SPECIALS):
            raise UserError(
                f"{display_name(path)}: the vocabulary is empty; "
                "build it from segmented text, or with a lower --threshold"
            )
        return vocabulary


def frequent_tokens(
    sentences: Iterable[list[str]], threshold: int = THRESHOLD
) -> list[tuple[str, int]]:
    """Tokens seen `threshold` times or more, with their counts, in appendix B's order."""
    counts = Counter(chain.from_iterable(sentences))
    kept = [(token, count) for token, count in counts.items() if count >= threshold]
    # Ties go by descending UTF-8 bytes, which is the order of code points too.
    return sorted(kept, key=lambda entry: (entry[1], entry[0]), reverse=True)
