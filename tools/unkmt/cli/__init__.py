"""The `unkmt` command. Each subcommand is a module here with `add_arguments` and `run`."""

import argparse
import importlib
import sys
from typing import NoReturn

from unkmt.system.guard import guarded

COMMANDS = {
    "corpus": "fetch or read a parallel corpus, and split it into train, dev and test",
    "segment": "split text into words, characters or subwords",
    "dictionary": "learn a word-for-word dictionary, for replacing unknown words",
    "lexicon": "learn the translations that fill a model's slots, from a corpus and JMdict",
    "mark": "segment a corpus, with slots for numbers, names and rare words",
    "parse": "parse English into binary phrase-structure trees",
    "translate": "translate raw English with a trained model",
    "pack": "store a model's segmenters beside it, for translate",
    "unseen": "count the unseen numbers, names and words that reach the translation",
    "score": "count unknown words and score a translation",
    "compare": "hold runs against the thesis, each other and our recorded runs",
    "report": "write one HTML page about some runs",
    "sweep": "train and score a grid of segmenters, sizes, thresholds and seeds",
    "draw-tree": "draw the phrases that each output word attended to",
    "stage": "run a recipe's command unless its output is up to date",
    "claim": "refuse a folder where a recipe would destroy something",
    "lock": "keep a second recipe out of a folder",
    "result": "write a recipe's result.json and summary",
    "record": "copy the shareable part of runs, for recipes/results",
}


class Parser(argparse.ArgumentParser):
    """Reports a bad flag in one line, like every other error."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = Parser(prog="unkmt", description="Unknown words in English-to-Japanese translation.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:  # import only what this command needs
            module = importlib.import_module(f"unkmt.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    with guarded():
        args.run(args)
