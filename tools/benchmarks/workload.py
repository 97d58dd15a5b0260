"""The text that the benchmarks run on, and timing a command line."""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from unkmt.text.lines import read_lines, write_lines

ROOT = Path(__file__).resolve().parents[2]
NETWORK = [sys.executable, ROOT / "LSTMEncDecAttn.py"]
UNKMT = [sys.executable, "-m", "unkmt"]
SEGMENTATIONS = {"en": ("en", "words"), "words": ("ja", "words"), "chars": ("ja", "chars")}


class Timed(NamedTuple):
    seconds: float
    gigabytes: float  # peak resident memory
    output: str

    def sentences_per_second(self) -> float:
        """As a training log last gave it."""
        return float(re.findall(r"([\d.]+) sentences/s", self.output)[-1])


def timed(*command: object) -> Timed:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read().decode(errors="replace")
    if child.returncode:
        sys.exit(f"{child.args!r} failed:\n{text[-2000:]}")
    return Timed(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), text)


@dataclass
class Text:
    source: Path
    target: Path
    source_vocabulary: Path
    target_vocabulary: Path

    def flags(self) -> list[object]:
        return [
            *("--enc-data-file", self.source, "--dec-data-file", self.target),
            *("--enc-vocab-file", self.source_vocabulary),
            *("--dec-vocab-file", self.target_vocabulary),
        ]


def prepare(work: Path, kinds: tuple[str, ...] = tuple(SEGMENTATIONS)) -> None:
    """The pinned corpus, segmented, with its full vocabularies."""
    timed(*UNKMT, "corpus", "--out", work)
    for kind in kinds:
        language, method = SEGMENTATIONS[kind]
        for part in "train", "test":
            raw = work / f"{part}.{language}"
            timed(*UNKMT, "segment", method, raw, "-o", work / f"{part}-{kind}")
        vocabulary = [sys.executable, ROOT / "appendix/build_vocab.py", work / f"train-{kind}"]
        timed(*vocabulary, "-o", work / f"vocab-{kind}")


def whole(work: Path, target: str) -> Text:
    return Text(*(work / f"{file}-{k}" for file in ("train", "vocab") for k in ("en", target)))


def sample_lines(sources: list[str], batches: int, size: int, seed: int) -> list[int]:
    """The lines of some random batches of an epoch."""
    generator, by_length = random.Random(seed), defaultdict(list)
    for i in generator.sample(range(len(sources)), len(sources)):
        by_length[sources[i].count(" ")].append(i)
    epoch = [g[i : i + size] for g in by_length.values() for i in range(0, len(g), size)]
    return [i for batch in generator.sample(epoch, batches) for i in batch]


def sample(work: Path, target: str, batches: int, size: int, seed: int, tokens: int = 0) -> Text:
    """Random batches of the corpus; with `tokens`, its text cut into sentences that long."""
    text = whole(work, target)
    sides = [list(read_lines(path)) for path in (text.source, text.target)]
    if tokens:
        streams = (" ".join(side[seed * 5000 :]).split(" ") for side in sides)
        starts = range(0, batches * size * tokens, tokens)
        sides = [[" ".join(stream[i : i + tokens]) for i in starts] for stream in streams]
    else:
        chosen = sample_lines(sides[0], batches, size, seed)
        sides = [[side[i] for i in chosen] for side in sides]
    text.source, text.target = work / "sample-source", work / "sample-target"
    write_lines(text.source, sides[0])
    write_lines(text.target, sides[1])
    return text
