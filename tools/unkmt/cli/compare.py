"""`unkmt compare`: hold runs against the thesis, each other and our recorded runs."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from unkmt.cli.record import add_runs_argument
from unkmt.errors import UserError
from unkmt.experiments.comparison import compare, omissions
from unkmt.experiments.finished_runs import load_runs
from unkmt.experiments.regression import check_runs, checkout_results
from unkmt.report.tables import checks_table, escape, group_tables
from unkmt.text.lines import write_lines


def add_comparison_arguments(parser: argparse.ArgumentParser) -> None:
    add_runs_argument(parser)
    parser.add_argument(
        "--baseline",
        metavar="VARIANT",
        help="what variants are held against (default: the best pattern, or words-t3)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_comparison_arguments(parser)
    parser.add_argument(
        "--recorded",
        metavar="FOLDER",
        type=Path,
        default=checkout_results(),
        help="the runs to check against (default: recipes/results, in a checkout)",
    )
    parser.add_argument(
        "--audit", action="store_true", help="measure how the handling of UNK and @@ moves BLEU"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")


def run(args: argparse.Namespace) -> None:
    if args.recorded and not args.recorded.is_dir():
        raise UserError(f"{args.recorded}: not a folder")
    runs = load_runs(args.folders)
    groups = compare(runs, with_audit=args.audit, baseline=args.baseline)
    checks = check_runs(runs, args.recorded)
    failed = [check for check in checks if check.failed]
    if args.json:
        document = {
            "groups": [group.as_json() for group in groups],
            "notes": omissions(groups),
            "checks": list(map(asdict, checks)),
            "passed": not failed,
        }
        write_lines("-", [json.dumps(document, ensure_ascii=False, indent=1)])
    else:
        blocks = []
        for group in groups:
            blocks += [f"## {group.title}", *(table.markdown() for table in group_tables(group))]
        blocks += [
            *map(escape, omissions(groups)),
            "## Regression",
            checks_table(checks).markdown(),
        ]
        write_lines("-", ["\n\n".join(blocks)])
    if failed:
        first, more = failed[0], f" (and {len(failed) - 1} more)" if failed[1:] else ""
        raise UserError(f"{first.status.lower()}: {first.run}: {first.detail}{more}")
