"""`unkmt run`: a recipe, from the raw corpus to result.json. It resumes."""

import argparse
from pathlib import Path
from typing import Any

from unkmt.cli import main
from unkmt.cli.experiment_options import adapted, add_experiment_options, given_changes, name_ending
from unkmt.cli.options import at_least
from unkmt.cli.result import run_name
from unkmt.errors import UserError
from unkmt.experiments import presets
from unkmt.experiments.description import PARSERS, SEGMENTERS, TREATMENTS, Experiment
from unkmt.experiments.pipeline import Job, Pipeline, claim, script, with_treatments
from unkmt.text.lines import write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # fmt: off
    add = parser.add_argument
    add("recipe", choices=presets.RECIPES, metavar="NAME", help=", ".join(presets.RECIPES))
    add("--dry-run", action="store_true", help="print the stages' commands as a script, and stop")
    add_experiment_options(parser, "thesis", "runs/SCALE/NAME")

    add = parser.add_argument_group("changes to the recipe").add_argument
    add("--name", type=run_name, help="of the run, in its result")
    add("--source", choices=[*SEGMENTERS, *PARSERS, "tokens"], metavar="SEGMENTER",
        help=f"{', '.join(SEGMENTERS)}, {' or '.join(PARSERS)} (by spaCy), or tokens (as given)")
    add("--target", choices=[*SEGMENTERS, "tokens"], metavar="SEGMENTER", help="all but spaCy's")
    add("--merges", type=at_least(1), metavar="N", help="subwords to learn")
    add("--threshold", type=at_least(1), metavar="N", help="rarer target tokens are unknown")
    add("--source-threshold", type=at_least(1), metavar="N", help="and source tokens")
    add("--seed", type=at_least(0), metavar="N", help="of training")
    add("--unknown", type=_treatments, default=[], metavar="LIST",
        help=f"also decode in these ways: {','.join(TREATMENTS)}")
    add("--models", type=at_least(1), metavar="N", help="train an ensemble of this many")
    add("--data", dest="splits", type=Path, metavar="DIR", help="another name for --splits")
    # fmt: on


def _treatments(text: str) -> list[str]:
    names = list(filter(None, text.split(",")))
    if odd := set(names) - set(TREATMENTS):
        raise argparse.ArgumentTypeError(f"there is no {min(odd)}")
    return names


def run(args: argparse.Namespace) -> None:
    recipe = presets.recipe(args.recipe, args.scale, args.training)
    if args.recipe == "small_parallel" and not args.splits:
        raise UserError("name the corpus's folder with --data DIR")
    if len(recipe) > 1 and (args.name or args.unknown or args.parent):
        raise UserError(f"--name, --unknown and --from are for one model, not for {args.recipe}")
    if args.training != "pattern" and args.recipe != "variant":
        raise UserError("--training is for the recipe variant, and for a sweep")
    place = _placed(recipe, "", args)[0].folder
    with given_changes(args) as changes:
        experiments = [adapted(e, args, _own_changes(e, args), changes, place) for e in recipe]
        ending = name_ending(recipe[0], experiments[0], args)
        experiments = [e.changed(name=args.name or e.name + ending) for e in experiments]
        seeded = args.seed is not None or experiments[0].models > 1
        if seeded and "random_seed" in changes["training"]:
            raise UserError("--random-seed would make every seed the same")
        jobs = _placed(experiments, ending, args)
        if args.dry_run:
            write_lines("-", script(jobs))
            return
        claim(jobs, args.overwrite)
        if args.scale == "thesis" and not args.splits:
            write_lines("-", ["It resumes if stopped. --scale medium and quick are shorter."])
        with (pipeline := Pipeline(args.overwrite)).running():
            pipeline.run(jobs)
    if len(recipe) > 1:
        main(["compare", *(str(job.folder) for job in jobs)])


def _own_changes(preset: Experiment, args: argparse.Namespace) -> dict[str, Any]:
    """A recipe's script repeats its preset's settings, which changes nothing."""

    def news(of: object, **values: Any) -> dict[str, Any]:
        return {k: v for k, v in values.items() if v is not None and v != getattr(of, k, None)}

    source = {"segmenter": args.source, "threshold": args.source_threshold}
    target = {"segmenter": args.target, "threshold": args.threshold}
    return news(
        preset,
        models=args.models,
        source=news(preset.source, **source, merges=args.merges),
        target=news(preset.target, **target, merges=args.merges),
        training=news(None, random_seed=args.seed),
    )


def _placed(experiments: list[Experiment], ending: str, args: argparse.Namespace) -> list[Job]:
    seed = f"-s{args.seed}" * (args.seed is not None and args.recipe != "variant")
    name = {"all": "", "tree": f"tree{ending}"}.get(args.recipe, experiments[0].name + seed)
    default = Path("runs", args.scale * (args.recipe != "small_parallel"), name)
    out = (args.out or default).absolute()
    if len(experiments) == 1:
        return with_treatments(Job(experiments[0], out), args.unknown)
    shared = ("text",) * (args.recipe == "tree")
    return [Job(e, out / (e.name + seed), shared) for e in experiments]
