"""`unkmt sweep`: train and score a grid of variants, several at a time. It resumes."""

import argparse
from itertools import product
from pathlib import Path

from unkmt.cli.experiment_options import adapted, add_experiment_options, given_changes, name_ending
from unkmt.cli.options import at_least
from unkmt.errors import UserError
from unkmt.experiments import presets
from unkmt.experiments.description import SEGMENTERS, TREATMENTS
from unkmt.experiments.sweep import grid_name, run_sweep
from unkmt.text.lines import write_lines
from unkmt.text.vocabulary import THRESHOLD

DEFAULT_SEGMENTERS = ["words", "chars", "bpe", "unigram"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # fmt: off
    add = parser.add_argument
    add("--jobs", type=at_least(1), metavar="N", help="runs at a time (default: one per core)")
    add("--dry-run", action="store_true", help="list the runs, and stop")
    add_experiment_options(parser, "quick", "runs/sweep/SCALE")

    add = parser.add_argument_group("the grid: each takes several values").add_argument
    add("--segmenter", nargs="+", choices=SEGMENTERS, default=DEFAULT_SEGMENTERS, metavar="NAME",
        help=f"of the target: {', '.join(SEGMENTERS)} (default: {' '.join(DEFAULT_SEGMENTERS)})")
    add("--source-segmenter", nargs="+", choices=SEGMENTERS, default=["words"], metavar="NAME",
        help="of the source (default: words)")
    add("--merges", nargs="+", type=at_least(1), metavar="N",
        help="subwords to learn (default: pattern 3's)")
    add("--threshold", nargs="+", type=at_least(1), default=[THRESHOLD], metavar="N",
        help=f"of the target vocabulary (default: {THRESHOLD})")
    add("--seed", nargs="+", type=at_least(0), default=[1], metavar="N", help="default: 1")
    add("--unknown", nargs="+", choices=TREATMENTS, default=[],
        help="also decode each word model with UNK treated in these ways")
    # fmt: on


def run(args: argparse.Namespace) -> None:
    if args.parent and args.segmenter is DEFAULT_SEGMENTERS:  # the parent decides
        args.segmenter = ["words"]
    preset, experiments = presets.variant(args.scale, args.training), {}
    sizes = args.merges or [preset.target.merges]
    # The seed changes slowest, so that a sweep cut short has one run of everything.
    grid = product(args.seed, args.source_segmenter, args.segmenter, sizes, args.threshold)
    out = args.out or Path("runs", "sweep", args.scale)
    with given_changes(args) as changes:
        if "random_seed" in changes["training"]:
            raise UserError("--random-seed would make every seed the same")
        for seed, source, target, merges, threshold in grid:
            own = {
                "source": {"segmenter": source, "merges": merges},
                "target": {"segmenter": target, "merges": merges, "threshold": threshold},
                "training": {"random_seed": seed},
            }
            cell = adapted(preset, args, own, changes, out / "NAME")
            experiments[f"{grid_name(cell)}{name_ending(preset, cell, args)}-s{seed}"] = cell
        if args.dry_run:
            write_lines("-", experiments)
            return
        named = [cell.changed(name=name) for name, cell in experiments.items()]
        at_a_time = args.jobs or (1 if args.gpu >= 0 else None)
        run_sweep(named, out, args.unknown, at_a_time, args.overwrite)
    write_lines("-", [f"Done. `unkmt compare` and `unkmt report` read {out}"])
