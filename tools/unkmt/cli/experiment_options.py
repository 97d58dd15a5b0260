"""What `unkmt run` and `unkmt sweep` share: the options that change a preset."""

import argparse
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unkmt.cli import Parser, network_flags
from unkmt.cli.corpus import add_corpus_options
from unkmt.cli.options import add_network_option
from unkmt.cli.search_flags import add_search_flags
from unkmt.decoding.manifest import MANIFEST, read_manifest
from unkmt.errors import UserError
from unkmt.experiments import presets
from unkmt.experiments.description import LEARNT, UNSEEN, Experiment, Options
from unkmt.experiments.fine_tuning import RATE_SHARE, fine_tuning
from unkmt.experiments.published import SCALES
from unkmt.experiments.stored import TrainingHistory
from unkmt.model.devices import choose_gpu
from unkmt.model.networks import DEFAULT_MODULE, load_network
from unkmt.system import guard
from unkmt.system.files import read_json
from unkmt.text.corpus_files import local_copy, local_files
from unkmt.text.corpus_splits import split_files
from unkmt.text.languages import ENGLISH_TO_JAPANESE, checked_languages

_SHAPE = ("embed_dim", "hidden_dim", "num_rnn_layers")
_THE_PIPELINES_OWN = ("train_test_mode", "output", "attention_file")


def add_experiment_options(parser: argparse.ArgumentParser, scale: str, out: str) -> None:
    # fmt: off
    add = parser.add_argument
    add("--scale", choices=SCALES, default=scale, help=f"default: {scale}")
    add("--out", type=_folder, metavar="DIR", help=f"default: {out}")
    add("--training", choices=["pattern", "best"], default="pattern",
        help="a variant trains and searches as the patterns do (default), or as best does")
    add("--unseen", choices=UNSEEN,
        help="translate unseen words by JMdict and the corpus, by the corpus alone, or not")
    add("--from", dest="parent", type=Path, metavar="RUN", help="fine-tune this run's model")
    add("--release", choices=[presets.EARLIER_RELEASE], help="take the presets of that release")
    add("--gpu", type=int, default=-1, metavar="N", help="default: the CPU")
    add("--overwrite", action="store_true", help="replace a model that other settings made")
    # fmt: on
    add_network_option(parser)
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
    parser = network_flags.parser(load_network(args.network))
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
    languages = checked_languages(corpus.pop("languages", ENGLISH_TO_JAPANESE))
    guard.reads(*local_files(args.corpus))
    if args.splits:
        corpus["splits"] = args.splits.absolute()
        read = read_manifest(args.parent).languages if args.parent else languages
        guard.reads(*split_files(args.splits, read))
    with tempfile.TemporaryDirectory() as scratch:
        corpus["corpus"] = [
            _source(source, Path(scratch, str(number)), args.dry_run)
            for number, source in enumerate(args.corpus)
        ]
        changes: dict[str, Any] = {"corpus": corpus, "training": training, "search": search}
        if languages != ENGLISH_TO_JAPANESE:
            changes |= {role: {"language": code} for role, code in languages._asdict().items()}
        yield changes | ({"network": args.network.absolute()} if args.network else {})


def _source(source: str, scratch: Path, for_script: bool) -> str | Path:
    if not for_script:
        return local_copy(source, scratch).absolute()
    if Path(source).is_file():
        return Path(source).absolute()
    if "://" not in source or "?" in source or "@" in source:
        raise UserError("--dry-run needs the corpus as a file, or a URL without a login or query")
    return source


def adapted(
    preset: Experiment,
    args: argparse.Namespace,
    own: dict[str, Any],
    given: dict[str, Any],
    place: Path,
) -> Experiment:
    """`own` are the changes of this command's options, and `given` those of `given_changes`.

    `place` is as deep as the run's folder, to which paths in flags are relative.
    """
    experiment = presets.as_released(preset) if args.release else preset
    if args.splits or args.parent:  # the scale's choice of pairs is for the pinned corpus
        experiment = experiment.changed(corpus=dict.fromkeys(experiment.corpus))
    if args.unseen not in (None, preset.unseen):
        experiment = experiment.changed(unseen=args.unseen)
    experiment = experiment.changed(**own)
    if args.parent:
        asked = experiment.changed(**given)
        rate = {"lrate": experiment.training["lrate"] * RATE_SHARE}
        experiment = fine_tuning(experiment, args.parent).changed(training=rate)
        _require_inherited(preset, asked, experiment)
    elif "init_model" in given["training"] and not args.release:
        experiment = _with_its_segmenters(experiment, given["training"], place)
    experiment = experiment.changed(**given)
    if fault := experiment.fault():
        raise UserError(fault)
    return experiment


def _require_inherited(preset: Experiment, asked: Experiment, tuning: Experiment) -> None:
    def fixed(experiment: Experiment) -> dict[str, object]:
        return {
            "--languages": experiment.languages,
            "--source": experiment.source.segmenter,
            "--target": experiment.target.segmenter,
            "--merges": experiment.target.merges,
            "--unseen": experiment.unseen == "off",
            "-D, -H and -N": [experiment.training.get(name) for name in _SHAPE],
        }

    for option, value in fixed(asked).items():
        if value not in (fixed(preset)[option], fixed(tuning)[option]):
            raise UserError(f"{tuning.parent} has been trained already; leave out {option}")


def _with_its_segmenters(experiment: Experiment, flags: Options, place: Path) -> Experiment:
    """The weights of -M are of no use on subwords that were learnt anew."""
    folder = Path(os.path.normpath(place / flags["init_model"].parent))
    learns = {experiment.source.segmenter, experiment.target.segmenter} & set(LEARNT)
    if (learns or "setting" in flags) and (folder / MANIFEST).exists():
        return fine_tuning(experiment, folder)
    if learns:
        raise UserError("-M needs its model's own subwords: run `unkmt pack` on it, and use --from")
    return experiment


def name_ending(preset: Experiment, experiment: Experiment, args: argparse.Namespace) -> str:
    """Keeps a changed recipe out of the plain one's folder and table row."""
    parts = [
        *(experiment.languages if experiment.languages != ENGLISH_TO_JAPANESE else ()),
        *[f"unseen-{args.unseen}".removesuffix("-dictionary")]
        * (args.unseen not in (None, preset.unseen)),
        args.network and _network_name(args.network),
        args.parent and "tuned",
    ]
    return "".join(f"-{part}" for part in parts if part)


def _network_name(path: Path) -> str:
    """The copy that a model keeps goes by its original's name. The stock file has none."""
    history = path.with_name(path.name.replace(".network.py", ".history.json"))
    if history != path and history.exists():
        with guard.unwatched():
            path = Path(read_json(history, TrainingHistory).get("network", {}).get("file", path))
    return re.sub("[^A-Za-z0-9._+]", "_", path.stem) * (path.stem != DEFAULT_MODULE)
