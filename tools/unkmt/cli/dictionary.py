"""`unkmt dictionary`: learn the dictionary that --unk-dictionary reads."""

import argparse
import sys

from unkmt.cli.options import add_encoding_option
from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.text import subwords
from unkmt.text.dictionary import MAX_WORDS, learn_dictionary, write_dictionary
from unkmt.text.lines import read_sentences, require_same_length


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="ENGLISH", help="segmented training text")
    parser.add_argument("target", metavar="JAPANESE", help="its translation, in words")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    add_encoding_option(parser)


def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, inputs=[args.source, args.target])
    sources, targets = (
        [list(map(sys.intern, subwords.words(s))) for s in read_sentences(path, args.encoding)]
        for path in (args.source, args.target)
    )
    require_same_length(args.source, len(sources), args.target, len(targets))
    if not (dictionary := learn_dictionary(list(zip(sources, targets, strict=True)))):
        raise UserError(f"{args.source} and {args.target} have no pair of 1 to {MAX_WORDS} words")
    write_dictionary(args.output, dictionary)
