"""`unkmt result`: write a recipe's result.json and print its summary."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unkmt.experiments import published
from unkmt.experiments.result_file import RESULT, build_result, read_test_text
from unkmt.metrics.scores import describe
from unkmt.system import guard
from unkmt.system.files import write_json
from unkmt.text.lines import write_lines
from unkmt.text.segmenters import Words

SAMPLES = 5


def _name(text: str) -> str:
    if not published.NAME.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not letters, digits and ._+-")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a recipe's output folder")
    parser.add_argument("--name", required=True, type=_name, help="such as pattern1 or best")
    parser.add_argument("--scale", required=True, choices=published.SCALES)


def run(args: argparse.Namespace) -> None:
    guard.plan(args.folder / RESULT, kind=guard.Kind.RESULT)
    result = build_result(args.folder, args.name, args.scale)
    summary = [*_samples(args.folder), *_figures(result)]
    write_json(args.folder / RESULT, result)
    write_lines("-", [*summary, f"Written to {args.folder / RESULT}"])


def _samples(folder: Path) -> Iterator[str]:
    lines = list(zip(*read_test_text(folder), strict=True))
    # Evenly spaced, so that they are neither the best nor the worst.
    for source, reference, output in lines[:: max(1, len(lines) // SAMPLES)][:SAMPLES]:
        yield f"source      {source}"
        yield f"reference   {reference}"
        yield f"output      {Words.join(output)}"
        yield ""


def _figures(result: dict[str, Any]) -> Iterator[str]:
    yield f"{published.label(result['name'])}, {result['scale']} scale"
    yield describe(result)
    if result["dev_sentence_loss"] is not None:
        yield f"dev loss    {result['dev_sentence_loss']:.2f} a sentence"
    if result["comparable_with_thesis"]:
        thesis = published.PATTERNS[result["name"]]
        yield f"Comparable with the thesis, which reports {thesis.unk} UNK and BLEU {thesis.bleu}."
    else:
        yield f"Not comparable with the thesis: {'; '.join(result['differences'])}."
