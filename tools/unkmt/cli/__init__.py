"""The `unkmt` command. Each subcommand is a module here with `add_arguments` and `run`."""

import argparse
import importlib
import sys
from typing import NoReturn

from unkmt.system.guard import guarded

COMMANDS = {
    "Train and translate": {
        "run": "run a recipe, from corpus to scores: try `unkmt run pattern2 --scale quick`",
        "translate": "translate raw text with a trained model",
        "sweep": "train and score a grid of segmenters, sizes, thresholds and seeds",
    },
    "Judge the results": {
        "compare": "hold runs against the thesis, each other and our recorded runs",
        "report": "write one HTML page about some runs",
        "score": "count unknown words and score a translation",
        "evaluate": "translate another test set with a trained model, and score it",
        "unseen": "count the unseen numbers, names and words that a model gets right",
        "draw-tree": "draw the phrases that each output word attended to",
        "record": "copy the shareable part of runs, for recipes/results",
    },
    "A recipe's steps, one by one": {
        "corpus": "fetch or read a parallel corpus, and split it into train, dev and test",
        "segment": "split text into words, characters or subwords",
        "parse": "parse English into binary phrase-structure trees",
        "lexicon": "learn the translations of rare and unseen words",
        "mark": "segment parallel text, with slots in the place of such words",
        "vocabulary": "list the frequent tokens of segmented text",
        "dictionary": "learn a word-for-word dictionary, for replacing unknown words",
        "pack": "store a model's segmenters beside it, for translate",
        "unpack": "copy a segmenter out of a packed model",
        "result": "write a run's result.json and summary",
    },
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


class Parser(argparse.ArgumentParser):
    """Reports a bad flag in one line, like every other error."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def _command(words: list[str]) -> str:
    groups = [
        "\n".join([f"{title}:", *(f"  {name:12}{summary}" for name, summary in group.items())])
        for title, group in COMMANDS.items()
    ]
    parser = Parser(
        prog="unkmt",
        usage="unkmt COMMAND [--help] ...",
        description="\n\n".join(["Unknown words in English-to-Japanese translation.", *groups]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=SUMMARIES, metavar="COMMAND", help=argparse.SUPPRESS)
    return parser.parse_args(words).command


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    name, words = _command(argv[:1]), argv[1:]
    parser = Parser(prog=f"unkmt {name}", description=SUMMARIES[name])
    with guarded():
        module = importlib.import_module(f"unkmt.cli.{name.replace('-', '_')}")  # and no other
        module.add_arguments(parser)
        if parser.get_default("flags") is not None and "--" in words:  # LSTMEncDecAttn.py's
            parser.set_defaults(flags=words[words.index("--") + 1 :])
            words = words[: words.index("--")]
        module.run(parser.parse_args(words))
