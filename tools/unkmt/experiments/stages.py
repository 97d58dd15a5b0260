"""From an experiment to the plain commands that carry it out, in its run folder."""

import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unkmt.experiments.description import DICTIONARY, LEARNT, Experiment, Options, Side
from unkmt.text.corpus import PARTS, RECORD

Word = str | Path  # a Path is a file, and its content counts
BPE_DROPOUT = 0.1
MODEL = Path("model/model")
OUTPUT, ATTENTION = Path("test.out"), Path("test.attention.jsonl")
MANIFEST = MODEL.with_name("translator.json")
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
    yield _split(experiment)
    for side in experiment.source, experiment.target:
        yield from _segment(experiment, side)
    for side in experiment.source, experiment.target:
        if not _has_own_vocabulary(side):
            yield _vocabulary(side)
    for member in *range(1, experiment.models), 0:
        yield _train(experiment, member)
    if experiment.learns_dictionary:
        yield _dictionary(experiment)
    yield _pack(experiment)
    yield _translate(experiment)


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


def network_file() -> Path:
    spec = importlib.util.find_spec("LSTMEncDecAttn")
    assert spec and spec.origin
    return Path(spec.origin)


def _appendix(script: str, *otherwise: str) -> list[Word]:
    """The thesis's script in a checkout, and in an installed package the command that it calls."""
    path = network_file().with_name("appendix") / script
    return ["python", path] if path.is_file() else ["unkmt", *otherwise]


def _raw(part: str, side: Side) -> Path:
    return Path(f"corpus/{part}.{side.language}")


def _text(part: str, side: Side) -> Path:
    return Path(f"text/{part}.{side.language}")


def _trees(part: str) -> Path:
    return Path(f"text/{part}.trees")


def _segmenter(side: Side) -> Word:
    """As `unkmt pack` takes it."""
    learnt = side.segmenter in LEARNT
    return Path(f"text/segmenter.{side.language}.json") if learnt else side.segmenter


def _has_own_vocabulary(side: Side) -> bool:
    """Bytes and BPE-dropout need tokens that the training text may lack."""
    return side.segmenter.startswith(("unigram", "bpe-dropout"))


def _split(experiment: Experiment) -> Stage:
    raw = [_raw(part, side) for part in PARTS for side in (experiment.source, experiment.target)]
    given = experiment.corpus.get("splits")
    reads = sorted(path for part in PARTS for path in given.glob(f"{part}.*")) if given else []
    command = ["unkmt", "corpus", "--out", "corpus", *flags(experiment.corpus)]
    return Stage("corpus", "text", command, [*raw, Path("corpus", RECORD)], reads)


def _segment(experiment: Experiment, side: Side) -> Iterator[Stage]:
    kind = side.segmenter.partition("-")[0]
    program: list[Word] = ["unkmt", "segment", kind]
    if side.segmenter in LEARNT:
        yield _learn(experiment, side, program)
        program = [*program, "--model", _segmenter(side)]
    elif kind == "chars":
        program = _appendix("split_chars.py", "segment", kind)
    for part in PARTS:
        raw, text = _raw(part, side), _text(part, side)
        if kind == "parse":
            command: list[Word] = ["unkmt", "parse", raw, "--tokens", text, "-o", _trees(part)]
            command += ["--whole"] * side.segmenter.endswith("whole")
            yield Stage(f"parse-{part}", "text", command, [text, _trees(part)])
        else:
            name = f"segment-{part}-{side.language}"
            yield Stage(name, "text", [*program, raw, "-o", text], [text])


def _learn(experiment: Experiment, side: Side, program: list[Word]) -> Stage:
    texts, model = [_raw("train", side)], Path(_segmenter(side))
    if side.segmenter in ("bpe", "bpe-dropout"):  # on both languages, as in the thesis
        other = experiment.source if side is experiment.target else experiment.target
        texts.append(_raw("train", other))
    vocabulary = [_text("vocab", side)] * _has_own_vocabulary(side)
    options = {
        "learn": texts,
        "over_words": side.segmenter.endswith("-words") or None,
        "merges": side.merges,
        "threshold": side.threshold,
        "model": model,
        "vocabulary": vocabulary,
    }
    return Stage(f"learn-{side.language}", "text", program + flags(options), [model, *vocabulary])


def _vocabulary(side: Side) -> Stage:
    made = _text("vocab", side)
    command = _appendix("build_vocab.py", "vocabulary")
    command += ["--threshold", str(side.threshold), _text("train", side), "-o", made]
    return Stage(f"vocabulary-{side.language}", "text", command, [made])


def _prefix(member: int) -> str:
    return f"{MODEL}-{member}" if member else str(MODEL)


def _weights(experiment: Experiment, member: int = 0) -> Path:
    return Path(f"{_prefix(member)}.epoch{experiment.epochs}")


def _device(experiment: Experiment) -> Options:
    return {name: experiment.training.get(name, -1) for name in ("gpu_enc", "gpu_dec")}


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
            options |= {"bpe_dropout": BPE_DROPOUT, f"{end}_bpe_model": _segmenter(side)}
    options |= experiment.training_flags | ({"random_seed": member} if member else {})
    prefix = _prefix(member)
    command = ["python", network_file(), "-V2", "-T", "train", *flags(options), "-O", prefix]
    makes = [Path(f"{prefix}.setting"), Path(f"{prefix}.history.json")]
    name = f"train-{member}" if member else "train"
    return Stage(name, "model", command, [*makes, _weights(experiment, member)])


def _dictionary(experiment: Experiment) -> Stage:
    texts = [_text("train", side) for side in (experiment.source, experiment.target)]
    command: list[Word] = ["unkmt", "dictionary", *texts, "-o", DICTIONARY]
    return Stage("dictionary", "test", command, [DICTIONARY])


def _search(experiment: Experiment) -> list[Word]:
    partners = [_weights(experiment, member) for member in range(1, experiment.models)]
    return flags({"ensemble": partners, **experiment.search})


def _pack(experiment: Experiment) -> Stage:
    options = {"source": _segmenter(experiment.source), "target": _segmenter(experiment.target)}
    command = ["unkmt", "pack", _weights(experiment), *flags(options), *_search(experiment)]
    return Stage("pack", "model", command, [MANIFEST], [MODEL.with_suffix(".setting")])


def _translate(experiment: Experiment) -> Stage:
    options = {
        **_device(experiment),
        "enc_data_file": _text("test", experiment.source),
        "enc_tree_file": _trees("test") if _reads_trees(experiment) else None,
        "init_model": _weights(experiment),
        "setting": MODEL.with_suffix(".setting"),
    }
    command = ["python", network_file(), "-T", "test", *flags(options), *_search(experiment)]
    command += ["-O", OUTPUT, "--attention-file", ATTENTION]
    return Stage("translate", "test", command, [OUTPUT, ATTENTION])
