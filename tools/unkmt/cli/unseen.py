"""`unkmt unseen`: how many unseen numbers, names and words reach a model's translations."""

import argparse

from unkmt.cli.options import add_encoding_option, add_network_option
from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.notices import Notices
from unkmt.decoding.translator import Translator
from unkmt.system import guard
from unkmt.system.files import write_json
from unkmt.text.lines import write_lines
from unkmt.text.unseen.cases import DEFAULT_CASES, read_cases


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RUN_DIR", help="a recipe's output, or the model folder in it")
    add("cases", nargs="?", help="rows of kind, sentence and spelling|spelling (default: our own)")
    add("-o", "--output", metavar="FILE", help='also write JSON: {"kind": [right, total]}')
    add("--misses", action="store_true", help="first list the wrong translations")
    add("--gpu", type=int, default=-1, metavar="N", help="default: the CPU")
    add_encoding_option(parser)
    add_network_option(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> None:
    guard.plan(args.output, inputs=[args.cases, args.unk_dictionary])
    cases = read_cases(args.cases, args.encoding) if args.cases else read_cases(DEFAULT_CASES)
    translator = Translator.load(args.folder, args.gpu, args.network)
    lines = list(translator.read([case.sentence for case in cases], "the cases"))
    results = translator.translate_lines(lines, 1, Notices(), **given_search(args))
    counts, misses = {case.kind: [0, 0] for case in cases}, []
    for case, (((text, _),), _) in zip(cases, results, strict=True):
        counts[case.kind][0] += (is_right := case.is_met_by(text))
        counts[case.kind][1] += 1
        if args.misses and not is_right:
            misses.append(f"wrong: {case.sentence} -> {text}")
    if args.output:
        write_json(args.output, counts)
    write_lines(
        "-", misses + [f"{kind} {right}/{total}" for kind, (right, total) in counts.items()]
    )
