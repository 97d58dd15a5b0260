"""What the command lines that filter text have in common."""

import argparse
from collections.abc import Callable, Iterator

from unkmt.cli.options import add_encoding_option
from unkmt.system import guard


def add_filter_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    add_encoding_option(parser)


def parse_filter_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """For a script. Refuses an output that would destroy something."""
    args = parser.parse_intermixed_args()
    guard.plan(args.output, inputs=args.files)
    return args


def read_inputs[Item](
    args: argparse.Namespace, read: Callable[[str, str], Iterator[Item]]
) -> Iterator[Item]:
    """Call `read(path, encoding)` on each input in turn."""
    for path in args.files or ["-"]:
        yield from read(path, args.encoding)
