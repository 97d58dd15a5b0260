"""`unkmt result`: write a recipe's result.json and print its summary."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unkmt.experiments import published
from unkmt.experiments.description import Experiment
from unkmt.experiments.finished_runs import RESULT, Run, load_run
from unkmt.experiments.result_file import build_result, rescored_result
from unkmt.metrics.scores import describe
from unkmt.system import guard
from unkmt.system.files import write_json
from unkmt.text.lines import write_lines
from unkmt.text.segmenters import Words

SAMPLES = 5


def run_name(text: str) -> str:
    if not published.NAME.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not letters, digits and ._+-")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a recipe's output folder")
    parser.add_argument("--name", type=run_name, help="such as pattern1 (default: as stored)")
    parser.add_argument("--scale", choices=published.SCALES, help="default: as stored")
    parser.add_argument(
        "--experiment", type=Experiment.from_json, metavar="JSON", help="as a recipe gives it"
    )


def run(args: argparse.Namespace) -> None:
    guard.updates(args.folder / RESULT)
    guard.plan(args.folder / RESULT, kind=guard.Kind.RESULT)
    if args.experiment:
        result = build_result(args.folder, args.experiment)
    else:
        result = rescored_result(args.folder, args.name, args.scale)
    summary = [*_samples(load_run(args.folder, result)), *_figures(result)]
    write_json(args.folder / RESULT, result)
    write_lines("-", [*summary, f"Written to {(args.folder / RESULT).absolute()}"])


def _samples(run: Run) -> Iterator[str]:
    lines = list(zip(run.sources, run.references, run.outputs, strict=True))
    join = Words.join if run.tokeniser.kind == "ja-mecab" else " ".join
    # Evenly spaced, so that they are neither the best nor the worst.
    for source, reference, output in lines[:: max(1, len(lines) // SAMPLES)][:SAMPLES]:
        yield f"source      {source}"
        yield f"reference   {reference}"
        yield f"output      {join(output)}"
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
