"""`unkmt lexicon`: learn the translations that fill a model's slots."""

import argparse

from unkmt.cli.options import add_encoding_option
from unkmt.cli.parallel_text import read_pair
from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.text.unseen.learning import learn_lexicon
from unkmt.text.unseen.lexicon import Lexicon, write_lexicon


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="ENGLISH", help="raw training text")
    add("target", metavar="JAPANESE", help="its translation")
    add("-o", "--output", required=True, metavar="LEXICON")
    add("--no-jmdict", action="store_true", help="use only what the corpus teaches")
    add("--parent", metavar="LEXICON", help="for fine-tuning: add to this one, in place of JMdict")
    add_encoding_option(parser)


def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, inputs=[args.source, args.target, args.parent])
    parent = Lexicon.load(args.parent) if args.parent else None
    sources, targets = read_pair(args.source, args.target, args.encoding)
    if not any(a.strip() and b.strip() for a, b in zip(sources, targets, strict=True)):
        raise UserError(f"{args.source} and {args.target} have no pair to learn from")
    write_lexicon(args.output, *learn_lexicon(sources, targets, not args.no_jmdict, parent))
