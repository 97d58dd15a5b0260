"""The mark that stands for an unknown word, and how to find it again."""

import re

UNKNOWN = "$UNK$"

# MeCab cuts a mark in three and glues its ends to neighbouring punctuation: `「 $ UNK $」`.
# `<unk>` is other toolkits' spelling, and `<UNK>` that of the thesis's prose.
UNKNOWN_MARK = re.compile(r"\$[ \t]*UNK[ \t]*\$|<[ \t]*(?:unk|UNK)[ \t]*>")


def count_unknown(line: str) -> int:
    """Count the marks in decoder output, whether raw, without spaces or re-tokenised."""
    return len(UNKNOWN_MARK.findall(line))
