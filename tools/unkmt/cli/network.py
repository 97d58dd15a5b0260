"""The command line of LSTMEncDecAttn.py."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from unkmt.cli.network_flags import config_from, parser, training_options_from
from unkmt.cli.search_flags import given_search
from unkmt.decoding.batching import Translation, in_chunks, translate
from unkmt.decoding.notices import Notices
from unkmt.decoding.search import SearchOptions
from unkmt.errors import UserError
from unkmt.model.devices import choose_gpu, keep_freed_memory
from unkmt.model.examples import TextFiles, read_sources
from unkmt.model.files import (
    Setting,
    config_fault,
    load_model,
    load_partners,
    read_setting,
    setting_beside,
)
from unkmt.model.networks import Network, load_network
from unkmt.system import guard
from unkmt.system.files import atomic_write
from unkmt.text.lines import write_lines
from unkmt.text.vocabulary import Vocabulary
from unkmt.training.job import Job, train
from unkmt.training.team import Team, joined_team, launched_processes

DEFAULT_PREFIX = "model"


def main(argv: list[str] | None = None, network: Network | None = None) -> None:
    with guard.guarded():
        network = network or load_network()
        args = parser(network).parse_args(argv)
        keep_freed_memory()
        guard.reads(*_input_files(args))
        if args.train_test_mode == "test":
            run_test(args, network)
            return
        with joined_team() as team:
            stopped_by = train(job_from(args, network, team), team)
        if stopped_by:
            sys.exit(128 + stopped_by)


def _input_files(args: Namespace) -> list[Path]:
    """Every flag that is a path, needed in this mode or not. -O is a string."""
    values = [value for name, value in vars(args).items() if name != "attention_file"]
    return [value for value in values + args.ensemble if isinstance(value, Path)]


def require(args: Namespace, purpose: str, *names: str) -> None:
    if missing := [f"--{name.replace('_', '-')}" for name in names if getattr(args, name) is None]:
        raise UserError(f"{purpose} needs {' and '.join(missing)}")


def _vocabulary_files(args: Namespace) -> tuple[Path, Path]:
    return args.enc_vocab_file, args.dec_vocab_file


def read_vocabulary(path: Path, args: Namespace) -> Vocabulary:
    try:
        return Vocabulary.read(path, args.vocab_encoding or args.encoding)
    except UserError as error:
        option = "--encoding, or for vocabularies alone --vocab-encoding"
        raise UserError(str(error).replace("--encoding", option)) from None


def setting_from(args: Namespace, network: Network) -> Setting:
    if (
        args.setting is None
        and args.init_model
        and not (args.enc_vocab_file or args.dec_vocab_file)
    ):
        beside = setting_beside(args.init_model)
        args.setting = beside if beside.exists() else None
    if args.setting:
        setting = read_setting(args.setting, network)
    else:
        require(args, "without --setting, the network", "enc_vocab_file", "dec_vocab_file")
        config = config_from(args, network)
        if fault := config_fault(config, network):
            raise UserError(fault)
        source, target = (read_vocabulary(path, args) for path in _vocabulary_files(args))
        setting = Setting(config, source, target, network)
    if setting.needs_trees:
        require(args, "a tree encoder", "enc_tree_file")
        if args.enc_devel_data_file:
            require(args, "a tree encoder", "enc_devel_tree_file")
    elif args.enc_tree_file or args.enc_devel_tree_file:
        raise UserError(f"the {setting.config.encoder} encoder reads no trees; see --encoder")
    return setting


def _beside_setting(args: Namespace) -> tuple[Vocabulary | None, Vocabulary | None]:
    """The vocabulary files that were given as well as --setting."""
    source, target = (
        read_vocabulary(path, args) if path and args.setting else None
        for path in _vocabulary_files(args)
    )
    return source, target


def job_from(args: Namespace, network: Network, team: Team) -> Job:
    require(args, "training", "enc_data_file", "dec_data_file")
    if args.enc_devel_data_file or args.dec_devel_data_file:
        require(args, "development data", "enc_devel_data_file", "dec_devel_data_file")
    from_stdin = list(vars(args).values()).count(Path("-"))
    if from_stdin > (team.size == 1):
        raise UserError("standard input (-) can stand for one file only, and not under mpiexec")
    options = training_options_from(args)
    gpus = [gpu + team.local_rank if gpu >= 0 else gpu for gpu in (args.gpu_enc, args.gpu_dec)]
    gpu = choose_gpu(gpus[0], gpus[1], args.embeddings_always_cpu)
    prefix = args.output or DEFAULT_PREFIX
    if prefix.endswith(("/", os.sep)) or Path(prefix).name in ("", ".."):
        prefix = Path(prefix, DEFAULT_PREFIX)
    dev = args.enc_devel_data_file, args.dec_devel_data_file, args.enc_devel_tree_file
    setting = setting_from(args, network)
    return Job(
        prefix=Path(prefix),
        setting=setting,
        options=options,
        train=TextFiles(args.enc_data_file, args.dec_data_file, args.enc_tree_file, args.encoding),
        dev=args.enc_devel_data_file and TextFiles(*dev, args.encoding),
        epochs=args.epoch,
        setting_file=args.setting,
        more_tokens=_beside_setting(args),
        initial_model=args.init_model,
        bpe_models=(args.enc_bpe_model, args.dec_bpe_model),
        gpu=gpu,
        save_each=args.out_each,
        checkpoint_seconds=args.checkpoint_seconds,
        overwrite=args.overwrite,
        verbose=args.verbose,
        log_accuracy=bool(args.eval_accuracy),
    )


def _require_own_vocabularies(args: Namespace, setting: Setting) -> None:
    """Translating cannot change them."""
    own = setting
    if args.setting:
        given = _beside_setting(args)
    elif (beside := setting_beside(args.init_model)).exists():
        own, given = read_setting(beside, setting.network), (setting.source, setting.target)
    else:
        return
    sides = zip(_vocabulary_files(args), given, (own.source, own.target), strict=True)
    for path, vocabulary, wanted in sides:
        if vocabulary and vocabulary != wanted:
            raise UserError(
                f"{path} is not the vocabulary in {args.setting or beside}; "
                "leave the vocabulary files out, as the setting has the model's own"
            )


def run_test(args: Namespace, network: Network) -> None:
    require(args, "translating", "enc_data_file", "init_model")
    if launched_processes() > 1:
        raise UserError("translating runs in one process; start it without mpiexec")
    gpu = choose_gpu(args.gpu_enc, args.gpu_dec, args.embeddings_always_cpu)
    setting = setting_from(args, network)
    _require_own_vocabularies(args, setting)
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
