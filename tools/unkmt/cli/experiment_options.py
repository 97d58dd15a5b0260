"""What `unkmt run` and `unkmt sweep` share: the options that change a preset."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unkmt.cli import Parser, network_flags
from unkmt.cli.corpus import add_corpus_options
from unkmt.cli.search_flags import add_search_flags
from unkmt.errors import UserError
from unkmt.experiments import presets
from unkmt.experiments.description import Experiment
from unkmt.experiments.published import SCALES
from unkmt.model.devices import choose_gpu
from unkmt.system import guard
from unkmt.text.corpus import PARTS
from unkmt.text.corpus_files import local_copy, local_files

_THE_PIPELINES_OWN = ("train_test_mode", "output", "attention_file")


def add_experiment_options(parser: argparse.ArgumentParser, scale: str, out: str) -> None:
    # fmt: off
    add = parser.add_argument
    add("--scale", choices=SCALES, default=scale, help=f"default: {scale}")
    add("--out", type=_folder, metavar="DIR", help=f"default: {out}")
    add("--training", choices=["pattern", "best"], default="pattern",
        help="a variant trains and searches as the patterns do (default), or as best does")
    add("--release", choices=[presets.EARLIER_RELEASE], help="take the presets of that release")
    add("--gpu", type=int, default=-1, metavar="N", help="default: the CPU")
    add("--overwrite", action="store_true", help="replace a model that other settings made")
    # fmt: on
    add_corpus_options(parser)
    parser.epilog = "After --, flags of LSTMEncDecAttn.py win over the preset's."
    parser.set_defaults(flags=[])


def _folder(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("it is empty; name a folder")
    return Path(text)


def _given(parser: argparse.ArgumentParser, words: list[str]) -> dict[str, Any]:
    """What the words set, even to its default."""
    unset = object()
    blank = argparse.Namespace(**dict.fromkeys(vars(parser.parse_args([])), unset))
    return {k: v for k, v in vars(parser.parse_args(words, blank)).items() if v is not unset}


def _defaults(add_options: Any) -> dict[str, Any]:
    add_options(parser := Parser())
    return vars(parser.parse_args([]))


@contextmanager
def given_changes(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Arguments of `Experiment.changed`. A corpus that is no file is read once, into a copy."""
    parser = network_flags.parser()
    parser.prog = "LSTMEncDecAttn.py"
    training = _given(parser, args.flags)
    args.overwrite |= training.pop("overwrite", False)
    if own := next((name for name in _THE_PIPELINES_OWN if name in training), None):
        raise UserError(f"the recipe sets --{own.replace('_', '-')} itself")
    if args.gpu >= 0:
        training = {"gpu_enc": args.gpu, "gpu_dec": args.gpu} | training
    if not args.dry_run:
        choose_gpu(training.get("gpu_enc", -1), training.get("gpu_dec", -1))
    names = *_defaults(add_search_flags), "ensemble"
    search = {name: training.pop(name) for name in names if name in training}

    defaults = _defaults(add_corpus_options).items()
    corpus = {name: vars(args)[name] for name, value in defaults if vars(args)[name] != value}
    guard.reads(*local_files(args.corpus))
    if args.splits:
        corpus["splits"] = args.splits.absolute()
        guard.reads(*(path for part in PARTS for path in args.splits.glob(f"{part}.*")))
    with tempfile.TemporaryDirectory() as scratch:
        corpus["corpus"] = [
            _source(source, Path(scratch, str(number)), args.dry_run)
            for number, source in enumerate(args.corpus)
        ]
        yield {"corpus": corpus, "training": training, "search": search}


def _source(source: str, scratch: Path, for_script: bool) -> str | Path:
    if not for_script:
        return local_copy(source, scratch).absolute()
    if Path(source).is_file():
        return Path(source).absolute()
    if "://" not in source or "?" in source or "@" in source:
        raise UserError("--dry-run needs the corpus as a file, or a URL without a login or query")
    return source


def adapted(preset: Experiment, args: argparse.Namespace, *changes: dict[str, Any]) -> Experiment:
    experiment = presets.as_released(preset) if args.release else preset
    if args.splits:  # the scale's choice of pairs would break them
        experiment = experiment.changed(corpus=dict.fromkeys(experiment.corpus))
    for change in changes:
        experiment = experiment.changed(**change)
    return experiment
