"""The command line of LSTMEncDecAttn.py."""

import gc
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from LSTMEncDecAttn import ENCODERS
from unkmt.cli.network_flags import (
    config_from,
    flags_of,
    parser,
    training_options_from,
)
from unkmt.cli.search_flags import given_search
from unkmt.decoding.batching import Translation, in_chunks, translate
from unkmt.decoding.notices import Notices
from unkmt.decoding.search import SearchOptions
from unkmt.errors import UserError
from unkmt.model.devices import choose_gpu, keep_freed_memory
from unkmt.model.examples import (
    Example,
    TextFiles,
    read_examples,
    read_sources,
    warn_if_unsegmented,
)
from unkmt.model.files import (
    Setting,
    config_fault,
    load_model,
    load_partners,
    read_setting,
    setting_beside,
)
from unkmt.model.layout import initialise
from unkmt.system import guard
from unkmt.system.files import atomic_write, sha256
from unkmt.text.lines import write_lines
from unkmt.text.vocabulary import Vocabulary
from unkmt.training.bpe_dropout import Resegmenter
from unkmt.training.checkpoints import Progress, RunFiles
from unkmt.training.log import Log
from unkmt.training.run import Run, identity_of
from unkmt.training.team import Team, joined_team, launched_processes
from unkmt.training.trainer import Trainer

DEFAULT_PREFIX = "model"


def main(argv: list[str] | None = None) -> None:
    args = parser().parse_args(argv)
    keep_freed_memory()
    with guard.guarded():
        guard.reads(*_input_files(args))
        if args.train_test_mode == "test":
            run_test(args)
            return
        with joined_team() as team:
            stopped_by = run_training(args, team)
        if stopped_by:
            sys.exit(128 + stopped_by)


def _input_files(args: Namespace) -> list[Path]:
    """Every flag that is a path, needed in this mode or not. -O is a string."""
    values = [value for name, value in vars(args).items() if name != "attention_file"]
    return [value for value in values + args.ensemble if isinstance(value, Path)]


def require(args: Namespace, purpose: str, *names: str) -> None:
    if missing := [f"--{name.replace('_', '-')}" for name in names if getattr(args, name) is None]:
        raise UserError(f"{purpose} needs {' and '.join(missing)}")


def read_vocabulary(path: Path, args: Namespace) -> Vocabulary:
    try:
        return Vocabulary.read(path, args.vocab_encoding or args.encoding)
    except UserError as error:
        option = "--encoding, or for vocabularies alone --vocab-encoding"
        raise UserError(str(error).replace("--encoding", option)) from None


def setting_from(args: Namespace) -> Setting:
    if (
        args.setting is None
        and args.init_model
        and not (args.enc_vocab_file or args.dec_vocab_file)
    ):
        beside = setting_beside(args.init_model)
        args.setting = beside if beside.exists() else None
    if args.setting:
        setting = read_setting(args.setting)
    else:
        require(args, "without --setting, the network", "enc_vocab_file", "dec_vocab_file")
        config = config_from(args)
        if fault := config_fault(config):
            raise UserError(fault)
        files = args.enc_vocab_file, args.dec_vocab_file
        setting = Setting(config, *[read_vocabulary(path, args) for path in files])
    if ENCODERS[setting.config.encoder].needs_trees:
        require(args, "a tree encoder", "enc_tree_file")
        if args.enc_devel_data_file:
            require(args, "a tree encoder", "enc_devel_tree_file")
    elif args.enc_tree_file or args.enc_devel_tree_file:
        raise UserError(f"the {setting.config.encoder} encoder reads no trees; see --encoder")
    return setting


def run_training(args: Namespace, team: Team) -> int:
    require(args, "training", "enc_data_file", "dec_data_file")
    if args.enc_devel_data_file or args.dec_devel_data_file:
        require(args, "development data", "enc_devel_data_file", "dec_devel_data_file")
    from_stdin = list(vars(args).values()).count(Path("-"))
    if from_stdin > (team.size == 1):
        raise UserError("standard input (-) can stand for one file only, and not under mpiexec")
    options = training_options_from(args)
    gpus = [gpu + team.local_rank if gpu >= 0 else gpu for gpu in (args.gpu_enc, args.gpu_dec)]
    gpu = choose_gpu(gpus[0], gpus[1], args.embeddings_always_cpu)
    log = Log(
        -1 if team.rank else args.verbose, bool(args.eval_accuracy), options.gradient_clipping
    )
    prefix = args.output or DEFAULT_PREFIX
    if prefix.endswith(("/", os.sep)) or Path(prefix).name in ("", ".."):
        prefix = Path(prefix, DEFAULT_PREFIX)
    files = RunFiles(Path(prefix))

    with nullcontext() if team.rank else files.locked():
        setting = setting_from(args)
        if not team.rank:
            files.plan(args.setting)
        if args.init_model:
            model = load_model(setting, args.init_model, options.dropout_rate)
        else:
            model = setting.build(options.dropout_rate)
            scale = options.initializer_scale
            initialise(model, options.initializer_type, scale, options.random_seed)

        text = TextFiles(args.enc_data_file, args.dec_data_file, args.enc_tree_file, args.encoding)
        train, skipped = read_examples(text, setting, options.max_train_length)
        if not team.rank:
            warn_if_unsegmented(text.source, [example.source.words for example in train])
            warn_if_unsegmented(text.target, [example.target for example in train])
        log.say(f"# Training pairs: {len(train)} ({skipped} skipped: a side is empty or too long)")
        dev: list[Example] = []
        if args.enc_devel_data_file:
            paths = args.enc_devel_data_file, args.dec_devel_data_file, args.enc_devel_tree_file
            dev, skipped = read_examples(TextFiles(*paths, args.encoding), setting)
            log.say(f"# Development pairs: {len(dev)} ({skipped} skipped: a side is empty)")
        log.say(f"# Vocabularies: {len(setting.source)} source, {len(setting.target)} target")
        log.say(f"# Saving as {files.setting} and {files.model(args.epoch)}")

        if gpu is not None:
            model.to_gpu(gpu)
        identity = identity_of(
            setting, options, train, dev, args.init_model and sha256(args.init_model)
        )
        source_bpe, target_bpe = (
            path and Resegmenter.load(path, vocabulary, sentences)
            for path, vocabulary, sentences in (
                (args.enc_bpe_model, setting.source, [example.source.words for example in train]),
                (args.dec_bpe_model, setting.target, [example.target for example in train]),
            )
        )
        if options.bpe_dropout:
            identity["bpe_model_sha256"] = [
                path and sha256(path) for path in (args.enc_bpe_model, args.dec_bpe_model)
            ]
        run = Run(
            trainer=Trainer(model, train, options, team),
            setting=setting,
            train=train,
            dev=dev,
            files=files,
            log=log,
            progress=Progress(identity),
            epochs=args.epoch,
            save_each=args.out_each,
            checkpoint_seconds=args.checkpoint_seconds,
            flags=flags_of(setting.config) | asdict(options) | {"epoch": args.epoch},
            resegmenters=(source_bpe, target_bpe),
        )
        gc.freeze()  # or the collector walks through the whole corpus again and again
        return run.execute(args.overwrite)


def run_test(args: Namespace) -> None:
    require(args, "translating", "enc_data_file", "init_model")
    if launched_processes() > 1:
        raise UserError("translating runs in one process; start it without mpiexec")
    gpu = choose_gpu(args.gpu_enc, args.gpu_dec, args.embeddings_always_cpu)
    setting = setting_from(args)
    guard.plan(args.output or None, args.attention_file, kind=guard.Kind.DECODED)
    options = SearchOptions(**given_search(args))

    text = TextFiles(args.enc_data_file, None, args.enc_tree_file, args.encoding)
    total = None
    if all(path.is_file() for path in filter(None, [text.source, text.trees])):
        total = sum(1 for _ in read_sources(text, setting))  # finds bad input before any long work
    models = [load_model(setting, args.init_model), *load_partners(setting, args.ensemble)]
    if gpu is not None:
        for model in models:
            model.to_gpu(gpu)

    translations: Iterable[Translation] = chain.from_iterable(
        translate(models, setting, chunk, options, args.attention_file is not None)
        for chunk in in_chunks(read_sources(text, setting), text.source)
    )
    if args.verbose and sys.stderr.isatty() and (args.output or not sys.stdout.isatty()):
        translations = tqdm(translations, total=total, unit="line", smoothing=0, leave=False)
    with ExitStack() as stack:
        records = args.attention_file and stack.enter_context(atomic_write(args.attention_file))
        write_lines(args.output or "-", _lines(translations, records, options.max_length))


def _lines(
    translations: Iterable[Translation], records: BinaryIO | None, max_length: int
) -> Iterator[str]:
    notices = Notices()
    for number, (ranked, record) in enumerate(translations, 1):
        if records:
            records.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
        notices.count_cut(number, ranked[0][0], max_length)
        yield " ".join(ranked[0][0])
    notices.say()
