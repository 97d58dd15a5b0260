"""Of the numbers that a source line and its reference share, how many the translation has.

usage: ntrex_numbers.py RUN_DIR news.en news.ja
"""

import re
import sys
from collections import Counter

from unkmt.decoding.translator import Translator
from unkmt.text.lines import read_lines
from unkmt.text.unseen.cases import comparable


def numbers(text: str) -> Counter[str]:
    return Counter(re.findall(r"[0-9]+(?:\.[0-9]+)?", comparable(text)))


def main(folder: str, english: str, japanese: str) -> None:
    sources, references = list(read_lines(english)), read_lines(japanese)
    shared = [numbers(a) & numbers(b) for a, b in zip(sources, references, strict=True)]
    cases = [case for case in zip(sources, shared, strict=True) if case[1]]
    outputs = Translator.load(folder).translate([source for source, _ in cases])
    kept = sum((own & numbers(text)).total() for (_, own), text in zip(cases, outputs, strict=True))
    total = sum(own.total() for own in shared)
    print(f"{kept}/{total} numbers ({kept / max(total, 1):.1%}), in {len(cases)} lines")


if __name__ == "__main__":
    main(*sys.argv[1:])
