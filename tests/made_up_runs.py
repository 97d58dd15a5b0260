"""Run folders as the recipes leave them, with invented sentences in place of a trained model."""

import itertools
import json
import random
from dataclasses import asdict

from unkmt.cli import main
from unkmt.experiments import presets
from unkmt.experiments.result_file import build_result
from unkmt.experiments.stages import model_prefix
from unkmt.system.files import write_json
from unkmt.text.corpus import Split
from unkmt.text.lines import write_lines
from unkmt.text.pairs import Pair
from unkmt.text.segmenters import Words
from unkmt.training.options import TrainingOptions

PEOPLE = {"teacher": "先生", "doctor": "医者", "student": "学生", "painter": "画家"}
PLACES = {"park": "公園", "station": "駅", "school": "学校", "library": "図書館"}
THINGS = {"book": "本", "letter": "手紙", "map": "地図", "newspaper": "新聞", "novel": "小説"}
PAIRS = [
    Pair(f"The {who} read a {what} at the {where}.", f"{ja_who}は{ja_where}で{ja_what}を読んだ。")
    for (who, ja_who), (where, ja_where), (what, ja_what) in itertools.product(
        PEOPLE.items(), PLACES.items(), THINGS.items()
    )
]
SPLIT = Split(train=PAIRS[:30], dev=PAIRS[30:35], test=PAIRS)
WORDS = Words()


def translate(pairs, name, wrong=0, unknown=0):
    """The references, with a wrong word in `wrong` lines and an UNK in `unknown` lines."""
    sentences = [WORDS.segment(pair.ja) for pair in pairs]
    for words in sentences[:wrong]:
        words[2] = "海"
    for words in sentences[::-1][:unknown]:
        words[4] = "$UNK$"
    if name == "pattern2":
        return [[c for w in words for c in ([w] if w == "$UNK$" else w)] for words in sentences]
    if name == "pattern3":
        return [[w if w in ("$UNK$", "。") else f"{w}@@" for w in words] for words in sentences]
    return sentences


def make_run(
    folder,
    name="pattern1",
    scale="quick",
    *,
    split=SPLIT,
    loss=20.0,
    settings=(),
    corpus=(),
    model=None,
    changes=(),
    history=(),
    **faults,
):
    split.write(folder / "corpus")
    description = {
        "sha256": "0" * 64,
        "split_sha256": split.sha256(),
        "pinned": True,
        "source": "made-up",
        "options": {"max_words": None, "train_size": None},
    }
    write_json(folder / "corpus/corpus.json", description | dict(corpus))
    epochs = [{"epoch": n, "dev_sentence_loss": loss + (13 - n) ** 2 / 5} for n in range(14)]
    # Decodings of one model share its curve, and no two trainings do.
    epochs[1]["seconds"] = random.Random(model or str(folder)).random()
    preset = presets.pattern(name if name in presets.PATTERN_TARGETS else "pattern1", "thesis")
    experiment = preset.changed(name=name, scale=scale, training=dict(settings), **dict(changes))
    flags = asdict(TrainingOptions()) | {"encoder": "bidirectional"} | experiment.training_flags
    record = {"format_version": 1, "settings": flags, "device": "cpu", "threads": 2}
    record["network"] = {"file": "LSTMEncDecAttn.py", "sha256": "0" * 64, "is_thesis": True}
    for prefix in map(model_prefix, range(experiment.models)):
        write_json(folder / f"{prefix}.history.json", record | {"epochs": epochs} | dict(history))
    write_json(folder / "stages/translate.json", {"seconds": 1.5})
    outputs = translate(split.test, name, **faults)
    write_lines(folder / "test.out", map(" ".join, outputs))
    write_lines(folder / "test.attention.jsonl", map(_attention, split.test, outputs, strict=True))
    write_json(folder / "result.json", build_result(folder, experiment))
    return folder


def _attention(pair, output):
    source, chance = WORDS.segment(pair.en), random.Random(pair.en)
    output = [*output, "</s>"]
    rows = [[chance.random() ** 8 for _ in source] for _ in output]
    weights = [[weight / sum(row) for weight in row] for row in rows]
    return json.dumps({"source": source, "output": output, "attention": {"words": weights}})


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_bytes()) | changes)


def unkmt(capsys, *argv):
    """Run the command line. Return its exit value, None on success, and its standard output."""
    status = None
    try:
        main([str(word) for word in argv])
    except SystemExit as stop:
        status = stop.code
    return status, capsys.readouterr().out
