"""Time unkmt through its command lines, in alternation with whichever peers are given.

Each figure is the median of --rounds runs, followed by their range. Use an idle machine.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

import opennmt
from unkmt.text.lines import read_lines, write_lines
from workload import NETWORK, ROOT, UNKMT, Text, Timed, prepare, sample, sample_lines, timed, whole

PEER_MODEL_STEPS = 800
# Holds NumPy, its BLAS, our kernels and PyTorch to AVX2, on a processor that has AVX-512.
AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
ONE_THREAD = ("env", "OPENBLAS_NUM_THREADS=1")
TALK = ["-D", 200, "-H", 200, "-N", 1, "-B", 50, "--attention-mode", 3]
TALK += ["--use-decoder-inputfeed", 0, "--dropout-rate", 0]


class Benchmarks:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.work = args, args.work

    def race(self, title: str, runners: Mapping[str, Callable[[], float]]) -> None:
        """Print each runner's rate, and how many times it the first one's is."""
        rounds = [[runner() for runner in runners.values()] for _ in range(self.args.rounds)]
        rates = dict(zip(runners, zip(*rounds, strict=True), strict=True))
        first = statistics.median(next(iter(rates.values())))
        print(title)
        for name, values in rates.items():
            median = statistics.median(values)
            spread = f"({min(values):.4g}-{max(values):.4g})"
            print(f"  {name:32} {median:8.4g} {spread:18} {first / median:5.2f}x", flush=True)

    def fit(self, text: Text, *flags: object, launcher: tuple[object, ...] = ()) -> Timed:
        shutil.rmtree(self.work / "model", ignore_errors=True)
        output = ["-E", 1, "-O", self.work / "model/m"]
        return timed(*launcher, *NETWORK, *text.flags(), *output, *flags)

    def trainer(self, text: Text, *flags: object) -> Callable[[], float]:
        return lambda: self.fit(text, *flags).sentences_per_second()

    def training(self, target: str, width: int, size: int, batches: int, tokens: int = 0) -> None:
        args, text = self.args, sample(self.work, target, batches, size, self.args.seed, tokens)
        runners = {"unkmt": self.trainer(text, "-D", width, "-H", width, "-B", size)}
        if args.torch_python:
            torch = [args.torch_python, args.torch_baseline, *text.flags()]
            torch += ["--size", width, "--batch-size", size]
            runners["PyTorch"] = lambda: timed(*torch).sentences_per_second()
            if args.compile:
                runners["torch.compile"] = lambda: timed(*torch, "--compile").sentences_per_second()
        if args.opennmt_python and (target, width, tokens) == ("chars", 512, 0):
            prefix = self.work / "peer-speed"
            runners["OpenNMT-py"] = lambda: opennmt.train(
                args.opennmt_python, text, prefix, batches
            )
        long = f", {tokens} tokens" if tokens else ""
        self.race(f"Training {target}, H={width}, batch {size}{long}: sentences/s", runners)

    def train(self) -> None:
        for target in "chars", "words":
            self.training(target, 512, 32, 30)

    def shapes(self) -> None:
        self.training("chars", 200, 50, 60)
        self.training("chars", 1024, 32, 8)
        self.training("chars", 512, 32, 4, tokens=100)

    def shares(self) -> None:
        text, output = sample(self.work, "chars", 30, 32, self.args.seed), self.work / "model"
        shutil.rmtree(output, ignore_errors=True)
        script = sys.executable, Path(__file__).with_name("update_shares.py")
        run = timed(*ONE_THREAD, *script, *text.flags(), "-B", 32, "-E", 1, "-O", output / "m")
        print(*re.findall(r"(?m)^\|.*", run.output), sep="\n")

    def busy(self) -> None:
        """While another process keeps one core busy."""
        text = sample(self.work, "chars", 30, 32, self.args.seed)
        runners = {
            "all threads": self.trainer(text, "-B", 32),
            "one thread": lambda: self.fit(
                text, "-B", 32, launcher=ONE_THREAD
            ).sentences_per_second(),
        }
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                self.race("Training chars beside a busy process: sentences/s", runners)
            finally:
                other.kill()

    def best(self) -> None:
        """The first hundred batches of run_best.sh, here and in release 0.2.0, with its preset."""

        def rate(checkout: Path, scale: str) -> float:
            out = self.work / f"best-{scale}-{checkout.name}"
            shutil.rmtree(out / "model", ignore_errors=True)
            recipe = [checkout / "recipes/run_best.sh", "--scale", scale, "--out", out]
            recipe += ["--release", "0.2.0"] * (checkout == ROOT)
            environment = os.environ | {"UNKMT_PYTHON": str(checkout / ".venv/bin/python")}
            with subprocess.Popen(
                ["bash", *map(str, recipe)], stdout=subprocess.PIPE, text=True, env=environment
            ) as run:
                line = next(line for line in run.stdout or [] if line.startswith("# Batch"))
                run.terminate()
                run.communicate()
            return Timed(0, 0, line).sentences_per_second()

        checkouts = [ROOT, *[self.args.other_checkout] * bool(self.args.other_checkout)]
        for scale in "quick", "medium":
            runners = {str(path): partial(rate, path, scale) for path in checkouts}
            self.race(f"run_best.sh at {scale} scale: sentences/s", runners)

    def model(self) -> Path:
        """A trained model of the thesis's size: --model, or else OpenNMT-py's, converted."""
        if self.args.model:
            return self.args.model
        if not self.args.opennmt_python:
            sys.exit("decoding needs --model or --opennmt-python")
        if not self.peer_model.exists():
            text, prefix = whole(self.work, "chars"), self.work / "peer"
            adam = {"optim": "adam", "learning_rate": 0.001}
            opennmt.train(self.args.opennmt_python, text, prefix, PEER_MODEL_STEPS, **adam)
        if not (self.work / "converted.epoch1").exists():
            opennmt.convert(self.args.opennmt_python, self.peer_model, self.work / "converted")
        return self.work / "converted.epoch1"

    @property
    def peer_model(self) -> Path:
        return self.work / f"peer_step_{PEER_MODEL_STEPS}.pt"

    def translate(self, source: Path, longest: int = 150, shortest: int = 0) -> Timed:
        return timed(
            *(*NETWORK, "-T", "test", "-M", self.model(), "--enc-data-file", source),
            *("--beam-size", 5, "--max-length", longest, "--min-length", shortest),
            *("-O", self.work / "ours.out"),
        )

    def decoding(self, longest: int, shortest: int) -> None:
        source, theirs = self.work / "test-en", self.work / "theirs.out"
        runners = {"unkmt": lambda: 1000 / self.translate(source, longest, shortest).seconds}
        if self.args.opennmt_python and not self.args.model:
            flags = ["-max_length", longest, "-min_length", shortest]
            runs: list[Timed] = []

            def process() -> float:
                runs.append(
                    opennmt.translate(
                        self.args.opennmt_python, self.peer_model, source, theirs, *flags
                    )
                )
                return 1000 / runs[-1].seconds

            def own_timer() -> float:
                return 1000 / float(re.findall(r"time \(s\): ([\d.]+)", runs[-1].output)[0])

            runners |= {"OpenNMT-py": process, "OpenNMT-py, less start-up": own_timer}
        self.race(f"Beam 5, {shortest} to {longest} tokens, whole process: sentences/s", runners)
        if len(runners) > 1:
            outputs = [list(read_lines(path)) for path in (self.work / "ours.out", theirs)]
            lengths = [statistics.mean(len(line.split()) for line in lines) for lines in outputs]
            same = sum(a == b for a, b in zip(*outputs, strict=True))
            print(f"  mean tokens {lengths[0]:.1f} and {lengths[1]:.1f}; {same} outputs identical")

    def decode(self) -> None:
        self.decoding(150, 0)
        self.decoding(20, 20)

    def scaling(self) -> None:
        """Start-up, and how time and memory grow with the input."""

        def show(what: str, run: Timed) -> None:
            print(f"{what:48} {run.seconds:7.2f} s {run.gigabytes:5.2f} GB", flush=True)

        lines = list(read_lines(self.work / "train-en"))[::10]
        for count in 1, 1000, 10_000:
            write_lines(self.work / "input", lines[:count])
            show(f"Translating {count} sentences", self.translate(self.work / "input"))
        for batches in 10, 100:
            text = sample(self.work, "words", batches, 32, self.args.seed)
            show(f"Training words on {batches} batches", self.fit(text, "-B", 32))

        # The whole corpus is read, but all except a batch or two are skipped as too long.
        started, fresh = time.perf_counter(), self.work / "fresh"
        prepare(fresh, ("en", "words"))
        self.fit(whole(fresh, "words"), "-B", 32, "--max-train-length", 2)
        print(f"Cached corpus to first batch, words: {time.perf_counter() - started:.1f} s")
        learn = ["--learn", fresh / "train.ja", fresh / "train.en", "--model", fresh / "bpe.json"]
        show("Learning 10,000 BPE merges", timed(*UNKMT, "segment", "bpe", *learn))

    def trees(self) -> None:
        raw = {side: list(read_lines(self.work / f"train{side}")) for side in (".en", "-words")}
        text, trees = sample(self.work, "words", 1, 1, 0), self.work / "sample-trees"
        chosen = sample_lines(raw[".en"], 200, 50, self.args.seed)
        write_lines(self.work / "sample-raw", [raw[".en"][i] for i in chosen])
        write_lines(text.target, [raw["-words"][i] for i in chosen])
        timed(*UNKMT, "parse", self.work / "sample-raw", "--tokens", text.source, "-o", trees)
        talk = [*TALK, "--max-train-length", 20, "--blackout", 200]
        self.race(
            "The talk's models, with BlackOut: sentences/s",
            {
                "b": self.trainer(text, *talk, "--encoder", "tree", "--enc-tree-file", trees),
                "a-1": self.trainer(text, *talk, "--encoder", "forward"),
                "c-1": self.trainer(
                    text, *talk, "--encoder", "forward+tree", "--enc-tree-file", trees
                ),
                "b, node by node": lambda: timed(
                    sys.executable,
                    Path(__file__).with_name("node_by_node.py"),
                    *text.flags(),
                    trees,
                ).sentences_per_second(),
            },
        )

        text = sample(self.work, "words", 40, 50, self.args.seed)
        known = list(read_lines(text.target_vocabulary))
        text.target_vocabulary = self.work / "vocab-60000"
        write_lines(text.target_vocabulary, known + [f"#{i}\t1" for i in range(len(known), 60_000)])
        self.race(
            "a-1 with 60,000 target words: sentences/s",
            {
                "BlackOut": self.trainer(text, *TALK, "--encoder", "forward", "--blackout", 200),
                "full softmax": self.trainer(text, *TALK, "--encoder", "forward"),
            },
        )

    def ranks(self) -> None:
        mpiexec = (shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec", "-n", 2)
        for size, batches in (32, 25), (128, 8):
            text = sample(self.work, "chars", batches, size, self.args.seed)

            def launched(*launcher: object, text: Text = text, size: int = size) -> float:
                return self.fit(text, "-B", size, launcher=launcher).sentences_per_second()

            runners = {
                "two ranks": lambda: launched(*mpiexec),
                "one process, one thread": lambda: launched(*ONE_THREAD),
                "one process, all threads": launched,
            }
            self.race(f"Training chars, batch {size}: sentences/s", runners)


def best_product_rate() -> float:
    matrix, seconds = np.ones((3072, 3072), np.float32), []
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix.copy()
        seconds.append(time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / min(seconds) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["train", "shapes", "shares", "busy", "best", "decode", "scaling", "trees", "ranks"]
    parser.add_argument("benchmarks", nargs="+", choices=names)
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark"), help="scratch folder")
    parser.add_argument("--torch-python", type=Path, help="a Python that has PyTorch")
    parser.add_argument("--opennmt-python", type=Path, help="one that has OpenNMT-py")
    parser.add_argument("--peer-python", type=Path, help="one that has both")
    baseline = Path(__file__).with_name("torch_baseline.py")
    parser.add_argument("--torch-baseline", type=Path, default=baseline, help="the PyTorch script")
    parser.add_argument("--compile", action="store_true", help="also time it under torch.compile")
    parser.add_argument("--other-checkout", type=Path, help="best: release 0.2.0, with its .venv")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    parser.add_argument("--model", type=Path, help="a trained PREFIX.epochN to decode with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1, help="chooses the sample of batches")
    args = parser.parse_args()
    args.torch_python = args.torch_python or args.peer_python
    args.opennmt_python = args.opennmt_python or args.peer_python
    if args.avx2 and not AVX2.items() <= os.environ.items():  # they are read at start-up
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)

    # Keep torch.compile's code for the two instruction sets apart.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(args.work.absolute() / f"inductor-{args.avx2}")
    if not (args.work / "vocab-chars").exists():
        prepare(args.work)
    for pool in threadpool_info():
        print(pool["internal_api"], pool.get("architecture"), pool["num_threads"], "threads")
    print(f"Best matrix product: {best_product_rate():.0f} GFLOP/s")
    for name in args.benchmarks:
        getattr(Benchmarks(args), name)()


if __name__ == "__main__":
    main()
