"""The one way to tell users that something they gave us is wrong."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A fault that the user can mend. Its message is one line: file, line, cause, remedy."""


def note(message: str) -> None:
    """Say what was dropped, changed or cut, away from the results on standard output."""
    print(f"note: {message}", file=sys.stderr)


def drop_output() -> None:
    """For a reader that has gone. What is still in the buffer would fail again at the exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def reported() -> Iterator[None]:
    """End a command line with one line and a non-zero status, in place of a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # as in `... | head`
        drop_output()
        sys.exit(141)
    except UserError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        sys.exit(
            f"error: out of memory{cause}; lower --batch-size or --max-train-length for training, "
            "and --beam-size or --max-length for translating, or split the longest lines"
        )
    except ModuleNotFoundError as error:  # as after an upgrade by `git pull`
        sys.exit(f"error: {error}; install unkmt again, with `pip install -e .` in a checkout")
    except KeyboardInterrupt:
        sys.exit(130)
