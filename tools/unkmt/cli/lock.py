"""`unkmt lock <&FD`: lock a file that a recipe holds open, for as long as any of it runs."""

import argparse
import fcntl
import sys
from pathlib import Path

from unkmt.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    try:
        fcntl.flock(sys.stdin, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"{Path.cwd()} is in use by another process: a recipe, or a stage that outlived one"
        ) from None
