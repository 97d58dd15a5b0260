"""`unkmt parse`: one bracketed binary tree per line of English."""

import argparse
from pathlib import Path

from tqdm import tqdm

from unkmt.cli.options import add_encoding_option
from unkmt.system import guard
from unkmt.text.lines import (
    MAX_SENTENCE_CHARACTERS,
    read_lines,
    require_within_limit,
    split_tokens,
    write_lines,
)
from unkmt.text.origins import naming_the_original
from unkmt.text.parsing import DEFAULT_MODEL, DependencyParser, binarise
from unkmt.text.tree_files import format_brackets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="English, one sentence per line")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="TREES", help="where to write the trees"
    )
    tokens = parser.add_mutually_exclusive_group(required=True)
    tokens.add_argument("--tokens", type=Path, help="FILE is raw text: write spaCy's tokens here")
    tokens.add_argument("--tokenised", action="store_true", help="FILE is tokens: keep them")
    parser.add_argument("--whole", action="store_true", help="put final punctuation in the tree")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="spaCy model (default: %(default)s)")
    add_encoding_option(parser)


@naming_the_original()
def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, args.tokens, inputs=[args.file])
    lines = list(read_lines(args.file, args.encoding, MAX_SENTENCE_CHARACTERS))
    parser = DependencyParser(args.model)
    tokenise = split_tokens if args.tokenised else parser.tokenise

    tokens_of: dict[str, list[str]] = {}  # each distinct line is parsed once
    for number, line in enumerate(lines, 1):
        if line not in tokens_of:
            tokens_of[line] = require_within_limit(tokenise(line), args.file, number)
    analyses = tqdm(parser.parse(tokens_of.values()), total=len(tokens_of), disable=None)
    tree_of = {
        line: format_brackets(binarise(words, args.whole), tokens, [word.tag for word in words])
        for (line, tokens), words in zip(tokens_of.items(), analyses, strict=True)
    }

    if args.tokens:
        write_lines(args.tokens, (" ".join(tokens_of[line]) for line in lines))
    write_lines(args.output, (tree_of[line] for line in lines))
