"""A training job as a value, and the one call that carries it out."""

import gc
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from LSTMEncDecAttn import EncoderDecoder
from unkmt.errors import UserError, note
from unkmt.model.examples import Example, TextFiles, read_examples, warn_if_unsegmented
from unkmt.model.files import Setting, read_setting, setting_beside
from unkmt.system.files import sha256
from unkmt.text.vocabulary import Vocabulary
from unkmt.training.bpe_dropout import Resegmenter
from unkmt.training.checkpoints import Progress, RunFiles
from unkmt.training.first_weights import inherited_model, random_model
from unkmt.training.log import Log
from unkmt.training.options import EPOCHS, TrainingOptions
from unkmt.training.run import Run, identity_of
from unkmt.training.team import Team
from unkmt.training.trainer import Trainer


@dataclass(frozen=True)
class Job:
    """Pairs are of source and target."""

    prefix: Path
    setting: Setting
    options: TrainingOptions
    train: TextFiles
    dev: TextFiles | None = None
    epochs: int = EPOCHS
    setting_file: Path | None = None  # where `setting` came from
    more_tokens: tuple[Vocabulary | None, Vocabulary | None] = None, None  # to add to its own
    initial_model: Path | None = None
    bpe_models: tuple[Path | None, Path | None] = None, None  # for BPE-dropout
    gpu: int | None = None
    save_each: int = 0
    checkpoint_seconds: float = 180
    overwrite: bool = False
    verbose: int = 1
    log_accuracy: bool = False


def train(job: Job, team: Team) -> int:
    """Train, or carry on. Returns 0, or the signal that stopped it at a checkpoint."""
    options, files = job.options, RunFiles(job.prefix)
    log = Log(-1 if team.rank else job.verbose, job.log_accuracy, options.gradient_clipping)
    with nullcontext() if team.rank else files.locked():
        setting = _grown(job.setting, *job.more_tokens)
        if not team.rank:
            files.plan(job.setting_file if setting == job.setting else None, setting.network)
        if setting != job.setting and not job.overwrite and _began_with(files, job.setting):
            note(f"{job.prefix} began without the vocabulary files' new tokens, and stays so")
            setting = job.setting
        model = _first_model(job, setting)

        examples, dev = _read_text(job, setting, log, warn=not team.rank)
        log.say(f"# Vocabularies: {len(setting.source)} source, {len(setting.target)} target")
        log.say(f"# Saving as {files.setting} and {files.model(job.epochs)}")

        if job.gpu is not None:
            model.to_gpu(job.gpu)
        parent_sha256 = sha256(job.initial_model) if job.initial_model else None
        identity = identity_of(setting, options, examples, dev, parent_sha256)
        source_bpe, target_bpe = (
            Resegmenter.load(path, vocabulary, sentences) if path else None
            for path, vocabulary, sentences in (
                (job.bpe_models[0], setting.source, [example.source.words for example in examples]),
                (job.bpe_models[1], setting.target, [example.target for example in examples]),
            )
        )
        if options.bpe_dropout:
            identity["bpe_model_sha256"] = [path and sha256(path) for path in job.bpe_models]
        run = Run(
            trainer=Trainer(model, examples, options, team),
            setting=setting,
            train=examples,
            dev=dev,
            files=files,
            log=log,
            progress=Progress(identity),
            epochs=job.epochs,
            save_each=job.save_each,
            checkpoint_seconds=job.checkpoint_seconds,
            initial_model=job.initial_model,
            resegmenters=(source_bpe, target_bpe),
        )
        gc.freeze()  # or the collector walks through the whole corpus again and again
        return run.execute(job.overwrite)


def _grown(setting: Setting, source: Vocabulary | None, target: Vocabulary | None) -> Setting:
    def joined(own: Vocabulary, more: Vocabulary | None) -> Vocabulary:
        return Vocabulary(own.tokens + more.tokens) if more else own

    return replace(
        setting, source=joined(setting.source, source), target=joined(setting.target, target)
    )


def _began_with(files: RunFiles, setting: Setting) -> bool:
    """Release 0.2.0 ignored vocabulary files beside a setting, and its runs must resume."""
    with suppress(UserError):
        return files.setting.exists() and read_setting(files.setting, setting.network) == setting
    return False


def _first_model(job: Job, setting: Setting) -> EncoderDecoder:
    if job.initial_model is None:
        return random_model(setting, job.options)
    beside = setting_beside(job.initial_model)
    parent = read_setting(beside, setting.network) if beside.exists() else job.setting
    return inherited_model(setting, job.options, job.initial_model, parent)


def _read_text(
    job: Job, setting: Setting, log: Log, warn: bool
) -> tuple[list[Example], list[Example]]:
    examples, skipped = read_examples(job.train, setting, job.options.max_train_length)
    if warn:
        warn_if_unsegmented(job.train.source, [example.source.words for example in examples])
        warn_if_unsegmented(job.train.target, [example.target for example in examples])
    log.say(f"# Training pairs: {len(examples)} ({skipped} skipped: a side is empty or too long)")
    if job.dev is None:
        return examples, []
    dev, skipped = read_examples(job.dev, setting)
    log.say(f"# Development pairs: {len(dev)} ({skipped} skipped: a side is empty)")
    return examples, dev
