"""`unkmt compare`: hold runs, or any toolkit's output files, against each other."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from unkmt.cli.score import (
    add_scoring_options,
    read_training_counts,
    require_one_pipe,
    training_texts_beside,
)
from unkmt.errors import UserError, note
from unkmt.experiments.comparison import compare, omissions
from unkmt.experiments.finished_runs import load_runs
from unkmt.experiments.regression import check_runs, checkout_results
from unkmt.metrics.scored_text import Reader
from unkmt.metrics.systems import COVERAGE, compare_systems
from unkmt.metrics.tokeniser import Tokeniser
from unkmt.report.formats import Table, comma_separated, escape, latex, markdown
from unkmt.report.tables import checks_table, group_tables, systems_table
from unkmt.system import guard
from unkmt.text.lines import display_name, write_lines

FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json"}
FOR_FILES = "source", "train", "tokenised", "nfkc"
LATEX_HINT = r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit."
LAST_LATIN = "\u017f"  # pdfLaTeX knows no script beyond


class Comparison(NamedTuple):
    tables: list[Table]
    markdown: list[str]  # block by block
    document: dict[str, Any]
    failure: str | None = None


def add_comparison_arguments(parser: argparse.ArgumentParser, paths: str = "") -> None:
    add = parser.add_argument
    add("paths", metavar="DIR", type=Path, nargs="+", help=f"a run, or a folder of runs{paths}")
    add(
        "--baseline",
        metavar="NAME",
        help="what variants are held against (default: the best pattern, or words-t3)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_comparison_arguments(
        parser, "; with --reference, files of translations, the baseline first"
    )
    add = parser.add_argument
    add(
        "--recorded",
        metavar="FOLDER",
        type=Path,
        help="the runs to check against (default: recipes/results, in a checkout)",
    )
    add("--audit", action="store_true", help="measure how the handling of UNK and @@ moves BLEU")
    add("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    add("--table", metavar="NAME", help="only this one, such as scores or differences")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--format", choices=FORMATS.values(), help="default: by -o's suffix, or else markdown")
    form("--json", dest="format", action="store_const", const="json", help="as --format json")
    add(
        "--reference",
        type=Path,
        action="append",
        metavar="REF",
        help="test files against this; may be repeated",
    )
    add(
        "--source",
        type=Path,
        metavar="SRC",
        help="so that lines with one source are drawn together",
    )
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> None:
    form = args.format or FORMATS.get(Path(args.output).suffix.lower(), "markdown")
    if args.table and form == "json":
        raise UserError("--table does not go with JSON, which holds everything")
    guard.plan(args.output)
    comparison = _of_files(args) if args.reference else _of_runs(args)
    text = _written(comparison, form, args.table)
    if form == "latex" and max(text) > LAST_LATIN:
        note("a name is not in the Latin alphabet: compile with LuaLaTeX or upLaTeX, and its font")
    if form == "csv" and args.output != "-" and not text.isascii():
        text = "\ufeff" + text  # or Excel would not read it as UTF-8
    write_lines(args.output, [text])
    if comparison.failure:
        raise UserError(comparison.failure)


def _written(comparison: Comparison, form: str, name: str | None) -> str:
    if form == "json":
        return json.dumps(comparison.document, ensure_ascii=False, indent=1)
    tables = {table.name: table for table in comparison.tables}
    if name and name not in tables:
        raise UserError(f"--table {name} is none of {', '.join(tables)}")
    chosen = [tables[name]] if name else comparison.tables
    if form == "latex":
        return "\n\n".join([LATEX_HINT, *map(latex, chosen)])
    if form == "csv":
        if others := ", ".join(table.name for table in chosen[1:]):
            note(f"a CSV file holds one table, here {chosen[0].name}; --table gives {others}")
        return comma_separated(chosen[0])
    return markdown(chosen[0], alone=True) if name else "\n\n".join(comparison.markdown)


def _of_runs(args: argparse.Namespace) -> Comparison:
    if given := next((name for name in FOR_FILES if getattr(args, name)), None):
        raise UserError(f"--{given} goes with --reference")
    if file := next(filter(Path.is_file, args.paths), None):
        raise UserError(f"{file}: not a folder; to test files of translations, give --reference")
    if args.recorded and not args.recorded.is_dir():
        raise UserError(f"{args.recorded}: not a folder")
    runs = load_runs(args.paths)
    groups = compare(runs, with_audit=args.audit, baseline=args.baseline)
    checks = check_runs(runs, args.recorded or checkout_results())
    tables, blocks = [], []
    for number, group in enumerate(groups, 1):
        own = group_tables(group, number)
        tables += own
        blocks += [f"## {group.title}", *map(markdown, own)]
    tables.append(checks_table(checks))
    blocks += [*map(escape, omissions(groups)), "## Regression", markdown(tables[-1])]
    failure, failed = None, [check for check in checks if check.failed]
    if failed:
        first, more = failed[0], f" (and {len(failed) - 1} more)" if failed[1:] else ""
        failure = f"{first.status.lower()}: {first.run}: {first.detail}{more}"
    document = {
        "groups": [group.as_json() for group in groups],
        "notes": omissions(groups),
        "checks": list(map(asdict, checks)),
        "passed": not failed,
    }
    return Comparison(tables, blocks, document, failure)


def _of_files(args: argparse.Namespace) -> Comparison:
    if args.audit or args.recorded:
        raise UserError("--audit and --recorded are for runs, and do not go with --reference")
    names = list(map(display_name, args.paths))
    if len(set(names)) < max(2, len(names)):
        raise UserError("--reference needs two or more files of translations, each named once")
    if (baseline := display_name(Path(args.baseline or args.paths[0]))) not in names:
        raise UserError(f"--baseline {baseline} is none of {', '.join(names)}")
    require_one_pipe(*args.paths, *args.reference, args.source, args.train)
    reader = Reader(args.encoding, args.nfkc)
    texts, references, sources = reader.translations(args.paths, args.reference, args.source)
    tokeniser = Tokeniser.suiting(references[0], as_is=args.tokenised, nfkc=args.nfkc)
    beside = training_texts_beside(args.reference[0], references[0])
    counts = read_training_counts(args, tokeniser, beside)
    outputs = dict(zip(names, texts, strict=True))
    systems = compare_systems(outputs, references, baseline, tokeniser, sources, counts)
    table = systems_table(systems)
    document = {"baseline": baseline, "systems": list(map(asdict, systems)), "notes": [COVERAGE]}
    return Comparison([table], [markdown(table)], document)
