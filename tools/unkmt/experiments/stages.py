"""From an experiment to the plain commands that carry it out, in its run folder."""

import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unkmt.experiments.description import DICTIONARY, LEARNT, Experiment, Options, Side
from unkmt.text.corpus import PARTS, RECORD
from unkmt.text.corpus_splits import split_files
from unkmt.text.languages import ENGLISH_TO_JAPANESE

Word = str | Path  # a Path is a file, and its content counts
BPE_DROPOUT = 0.1
MODEL = Path("model/model")
OUTPUT, ATTENTION = Path("test.out"), Path("test.attention.jsonl")
MANIFEST = MODEL.with_name("translator.json")
LEXICON, CHECKS = Path("text/lexicon.tsv"), Path("unseen.json")
_SHORT = {"embed_dim": "-D", "hidden_dim": "-H", "num_rnn_layers": "-N"}  # as in appendix B


@dataclass(frozen=True)
class Stage:
    name: str
    part: str  # `text` or `model`, which runs can share, or `test`
    command: Sequence[Word]  # begins with `unkmt` or `python`
    makes: Sequence[Path]
    reads: Sequence[Path] = ()  # besides the files in its command

    @property
    def inputs(self) -> list[Path]:
        named = [word for word in self.command if isinstance(word, Path)]
        return [path for path in (*named, *self.reads) if path not in self.makes]


def stages(experiment: Experiment) -> Iterator[Stage]:
    sides = experiment.source, experiment.target
    yield _split(experiment)
    yield from (_learn(experiment, side) for side in sides if side.segmenter in LEARNT)
    if experiment.unseen == "off":
        yield from (_segment(experiment, side, part) for side in sides for part in PARTS)
    else:
        yield _lexicon(experiment)
        yield from (_mark(experiment, part) for part in ("train", "dev"))
    for side in sides:
        if _learnt_vocabulary(experiment, side) != [_text("vocab", side)]:
            yield _vocabulary(experiment, side)
    for member in *range(1, experiment.models), 0:
        yield _train(experiment, member)
    if experiment.learns_dictionary:
        yield _dictionary(experiment)
    yield _pack(experiment)
    yield _translate(experiment)
    if has_checks(experiment):
        yield _by_translator(experiment, "unseen", ["-o", CHECKS], CHECKS)


def has_checks(experiment: Experiment) -> bool:
    """Whether the sentences of `unkmt unseen`, which are raw English, suit it."""
    return experiment.languages == ENGLISH_TO_JAPANESE and experiment.source.segmenter != "tokens"


def result_command(experiment: Experiment) -> list[Word]:
    return ["unkmt", "result", ".", "--experiment", experiment.to_json()]


def flags(options: Options) -> list[Word]:
    words: list[Word] = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None and value != []:
            values = value if isinstance(value, list | tuple) else [value]
            words.append(_SHORT.get(name, f"--{flag}"))
            words += [each if isinstance(each, Path) else str(each) for each in values]
    return words


def _stock_network() -> Path:
    spec = importlib.util.find_spec("LSTMEncDecAttn")
    assert spec and spec.origin
    return Path(spec.origin)


def _appendix(script: str, *otherwise: str) -> list[Word]:
    """The thesis's script in a checkout, and in an installed package the command that it calls."""
    path = _stock_network().with_name("appendix") / script
    return ["python", path] if path.is_file() else ["unkmt", *otherwise]


def _raw(part: str, side: Side) -> Path:
    return Path(f"corpus/{part}.{side.language}")


def _text(part: str, side: Side) -> Path:
    return Path(f"text/{part}.{side.language}")


def _trees(part: str) -> Path:
    return Path(f"text/{part}.trees")


def _segmenter(experiment: Experiment, side: Side) -> Word:
    """As `unkmt pack` takes it."""
    if side.segmenter in LEARNT:
        return Path(f"text/segmenter.{side.language}.json")
    return "spaced-" * experiment.is_spaced(side) + side.segmenter


def _segmenters(experiment: Experiment) -> dict[str, Word]:
    sides = {"source": experiment.source, "target": experiment.target}
    return {role: _segmenter(experiment, side) for role, side in sides.items()}


def _learnt_vocabulary(experiment: Experiment, side: Side) -> list[Path]:
    """Bytes and BPE-dropout need tokens that the text may lack. Slots are added to those later."""
    if experiment.parent or not side.segmenter.startswith(("unigram", "bpe-dropout")):
        return []
    return [_text("vocab" if experiment.unseen == "off" else "spare", side)]


def _languages(experiment: Experiment) -> Options:
    return (
        {} if experiment.languages == ENGLISH_TO_JAPANESE else {"languages": experiment.languages}
    )


def _split(experiment: Experiment) -> Stage:
    raw = [_raw(part, side) for part in PARTS for side in (experiment.source, experiment.target)]
    given = experiment.corpus.get("splits")
    reads = split_files(given, experiment.languages) if given else []
    options = {**_languages(experiment), **experiment.corpus}
    command = ["unkmt", "corpus", "--out", "corpus", *flags(options)]
    return Stage("corpus", "text", command, [*raw, Path("corpus", RECORD)], reads)


def _learn(experiment: Experiment, side: Side) -> Stage:
    name, model = f"learn-{side.language}", Path(_segmenter(experiment, side))
    other = experiment.source if side is experiment.target else experiment.target
    if experiment.parent:
        role = "target" if side is experiment.target else "source"
        command: list[Word] = ["unkmt", "unpack", experiment.parent, role, "-o", model]
        return Stage(name, "text", command, [model], [_parents(experiment, MANIFEST.name)])
    on_both = side.segmenter in ("bpe", "bpe-dropout")  # as in the thesis
    vocabulary = _learnt_vocabulary(experiment, side)
    options = {
        "learn": [_raw("train", side), *[_raw("train", other)] * on_both],
        "over_words": side.segmenter.endswith("-words") or None,
        "spaced": experiment.is_spaced(side) or None,
        "merges": side.merges,
        "threshold": side.threshold,
        "model": model,
        "vocabulary": vocabulary,
    }
    command = ["unkmt", "segment", side.segmenter.partition("-")[0], *flags(options)]
    return Stage(name, "text", command, [model, *vocabulary])


def _parents(experiment: Experiment, name: str) -> Path:
    return experiment.training["init_model"].with_name(name)


def _segment(experiment: Experiment, side: Side, part: str) -> Stage:
    kind, raw, text = side.segmenter.partition("-")[0], _raw(part, side), _text(part, side)
    if kind == "parse":
        command: list[Word] = ["unkmt", "parse", raw, "--tokens", text, "-o", _trees(part)]
        command += ["--whole"] * side.segmenter.endswith("whole")
        return Stage(f"parse-{part}", "text", command, [text, _trees(part)])
    command = ["unkmt", "segment", kind]
    if side.segmenter in LEARNT:
        command += ["--model", _segmenter(experiment, side)]
    elif experiment.is_spaced(side):
        command += ["--spaced"]
    elif kind == "chars":
        command = _appendix("split_chars.py", "segment", kind)
    return Stage(f"segment-{part}-{side.language}", "text", [*command, raw, "-o", text], [text])


def _lexicon(experiment: Experiment) -> Stage:
    texts = [_raw("train", side) for side in (experiment.source, experiment.target)]
    options = {
        "jmdict": None if experiment.unseen == "dictionary" else False,
        "parent": experiment.parent and _parents(experiment, LEXICON.name),
    }
    command = ["unkmt", "lexicon", *texts, *flags(options), "-o", LEXICON]
    return Stage("lexicon", "text", command, [LEXICON])


def _mark(experiment: Experiment, part: str) -> Stage:
    sides = experiment.source, experiment.target
    raw, texts = ([path(part, side) for side in sides] for path in (_raw, _text))
    command = ["unkmt", "mark", *flags({"lexicon": LEXICON, **_segmenters(experiment)}), *raw]
    return Stage(f"mark-{part}", "text", [*command, "-o", *texts], texts)


def _vocabulary(experiment: Experiment, side: Side) -> Stage:
    made = _text("vocab", side)
    command = _appendix("build_vocab.py", "vocabulary")
    command += flags({"threshold": side.threshold, "also": _learnt_vocabulary(experiment, side)})
    command += [_text("train", side), "-o", made]
    return Stage(f"vocabulary-{side.language}", "text", command, [made])


def model_prefix(member: int) -> str:
    return f"{MODEL}-{member}" if member else str(MODEL)


def _weights(experiment: Experiment, member: int = 0) -> Path:
    return Path(f"{model_prefix(member)}.epoch{experiment.epochs}")


def _device(experiment: Experiment) -> Options:
    return {name: experiment.training.get(name, -1) for name in ("gpu_enc", "gpu_dec")}


def _network(experiment: Experiment) -> list[Word]:
    return ["python", experiment.network or _stock_network()]


def _reads_trees(experiment: Experiment) -> bool:
    return experiment.training.get("encoder", "").endswith("tree")


def _train(experiment: Experiment, member: int) -> Stage:
    sides = {"enc": experiment.source, "dec": experiment.target}
    options = dict(_device(experiment))
    for flag, part in ("vocab", "vocab"), ("data", "train"), ("devel_data", "dev"):
        options |= {f"{end}_{flag}_file": _text(part, side) for end, side in sides.items()}
    if _reads_trees(experiment):
        options |= {"enc_tree_file": _trees("train"), "enc_devel_tree_file": _trees("dev")}
    for end, side in sides.items():
        if side.segmenter == "bpe-dropout":
            options |= {
                "bpe_dropout": BPE_DROPOUT,
                f"{end}_bpe_model": _segmenter(experiment, side),
            }
    options |= experiment.training_flags
    if member:  # no two runs share a member
        options["random_seed"] = (1000 * options.get("random_seed", 0) + member) % 2**32
    prefix = model_prefix(member)
    command = [*_network(experiment), "-V2", "-T", "train", *flags(options), "-O", prefix]
    makes = [Path(f"{prefix}.setting"), Path(f"{prefix}.history.json")]
    name = f"train-{member}" if member else "train"
    return Stage(name, "model", command, [*makes, _weights(experiment, member)])


def _dictionary(experiment: Experiment) -> Stage:
    texts = [_text("train", side) for side in (experiment.source, experiment.target)]
    command: list[Word] = ["unkmt", "dictionary", *texts, "-o", DICTIONARY]
    return Stage("dictionary", "test", command, [DICTIONARY])


def _partners(experiment: Experiment) -> Options:
    own = [_weights(experiment, member) for member in range(1, experiment.models)]
    return {"ensemble": experiment.search.get("ensemble", own)}


def _pack(experiment: Experiment) -> Stage:
    has_slots = experiment.unseen != "off"
    options = {
        **_segmenters(experiment),
        **_languages(experiment),
        "lexicon": LEXICON if has_slots else None,
        "network": experiment.network,
        **experiment.search,
        **_partners(experiment),
    }
    command = ["unkmt", "pack", _weights(experiment), *flags(options)]
    makes = [MANIFEST, *[MANIFEST.with_name(LEXICON.name)] * has_slots]
    return Stage("pack", "model", command, makes, [MODEL.with_suffix(".setting")])


def _by_translator(experiment: Experiment, name: str, words: list[Word], *makes: Path) -> Stage:
    """A stage that runs the packed model on raw text."""
    gpu = _device(experiment)["gpu_dec"]
    options = {"gpu": gpu if gpu >= 0 else None, "network": experiment.network, **experiment.search}
    command = ["unkmt", name, str(MODEL.parent), *words, *flags(options | {"ensemble": None})]
    reads = [MANIFEST, _weights(experiment), *_partners(experiment)["ensemble"], _stock_network()]
    return Stage(name, "test", command, makes, reads)


def _translate(experiment: Experiment) -> Stage:
    """Appendix B's command, unless the output needs more than joining."""
    if experiment.unseen != "off" or experiment.is_spaced(experiment.target):
        words: list[Word] = [
            _raw("test", experiment.source),
            "-o",
            OUTPUT,
            "--attention-file",
            ATTENTION,
        ]
        return _by_translator(experiment, "translate", words, OUTPUT, ATTENTION)
    options = {
        **_device(experiment),
        "enc_data_file": _text("test", experiment.source),
        "enc_tree_file": _trees("test") if _reads_trees(experiment) else None,
        "init_model": _weights(experiment),
        "setting": MODEL.with_suffix(".setting"),
        **experiment.search,
        **_partners(experiment),
    }
    command = [*_network(experiment), "-T", "test", *flags(options)]
    command += ["-O", OUTPUT, "--attention-file", ATTENTION]
    return Stage("translate", "test", command, [OUTPUT, ATTENTION])
