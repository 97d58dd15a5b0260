"""`unkmt sweep`: train and score a grid of variants, several at a time. It resumes."""

import argparse
from itertools import product
from pathlib import Path

from unkmt.cli import corpus
from unkmt.cli.options import at_least
from unkmt.experiments.published import SCALES
from unkmt.experiments.sweep import SEGMENTERS, TREATMENTS, Cell, claim_cells, run_cells
from unkmt.system import guard
from unkmt.system.files import exclusive
from unkmt.system.guard.folders import SWEEP_LOCK
from unkmt.text.corpus_files import local_files
from unkmt.text.lines import write_lines
from unkmt.text.vocabulary import THRESHOLD

DEFAULT_SEGMENTERS = ["words", "chars", "bpe", "unigram"]
DEFAULT_MERGES = {"thesis": 10_000, "medium": 10_000, "quick": 2000}  # pattern 3's


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # fmt: off
    add = parser.add_argument
    add("--scale", choices=SCALES, default="quick", help="default: quick")
    add("--out", type=Path, metavar="DIR", help="default: runs/sweep/SCALE")
    add("--training", choices=["pattern", "best"], default="pattern",
        help="train and search as the patterns do (default), or as run_best.sh does")
    add("--jobs", type=at_least(1), metavar="N", help="runs at a time (default: one per core)")
    add("--gpu", type=int, default=-1, metavar="N", help="default: the CPU")
    add("--overwrite", action="store_true", help="replace models that other settings made")
    add("--dry-run", action="store_true", help="list the runs, and stop")
    add("flags", nargs="*", metavar="-- FLAG", help="of LSTMEncDecAttn.py, for every run")

    add = parser.add_argument_group("the grid: each takes several values").add_argument
    add("--segmenter", nargs="+", choices=SEGMENTERS, default=DEFAULT_SEGMENTERS, metavar="NAME",
        help=f"of Japanese: {', '.join(SEGMENTERS)} (default: {' '.join(DEFAULT_SEGMENTERS)})")
    add("--source-segmenter", nargs="+", choices=SEGMENTERS, default=["words"], metavar="NAME",
        help="of English (default: words)")
    add("--merges", nargs="+", type=at_least(1), metavar="N",
        help="subwords to learn (default: 2000 at quick scale, else 10000)")
    add("--threshold", nargs="+", type=at_least(1), default=[THRESHOLD], metavar="N",
        help=f"of the Japanese vocabulary (default: {THRESHOLD})")
    add("--seed", nargs="+", type=at_least(0), default=[1], metavar="N", help="default: 1")
    add("--unknown", nargs="+", choices=TREATMENTS, default=[],
        help="also decode each word model with UNK treated in these ways")
    # fmt: on
    corpus.add_corpus_options(parser)


def run(args: argparse.Namespace) -> None:
    merges = args.merges or [DEFAULT_MERGES[args.scale]]
    # The seed changes slowest, so that a sweep cut short has one run of everything.
    grid = product(args.seed, args.source_segmenter, args.segmenter, merges, args.threshold)
    cells = list(
        {cell.name: cell for cell in (Cell(*values, args.training) for values in grid)}.values()
    )
    if args.dry_run:
        write_lines("-", (cell.name for cell in cells))
        return
    out = args.out or Path("runs", "sweep", args.scale)
    options = ["--scale", args.scale, "--gpu", str(args.gpu)]
    options += [*corpus.given_options(args), *["--overwrite"] * args.overwrite, "--", *args.flags]
    guard.reads(*local_files(args.corpus))
    claim_cells(cells, out, args.unknown)
    with exclusive(out / SWEEP_LOCK, out):
        run_cells(cells, out, args.unknown, options, args.jobs or (1 if args.gpu >= 0 else None))
    write_lines("-", [f"Done. `unkmt compare` and `unkmt report` read {out}"])
