"""How many cores this process may use."""

import os
from contextlib import suppress
from pathlib import Path

# The first that is set decides. The last is Apple's Accelerate's.
THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
QUOTA_FILES = [["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]]  # cgroup 2 and 1
MOST_THREADS = 16  # a step of the decoder is too brief to share more widely


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Within `taskset`'s choice and a container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                cores = min(cores, max(1, quota // period))
    return cores


def thread_count() -> int:
    asked = (os.environ.get(name, "") for name in THREAD_VARIABLES)
    limit = next((int(text) for text in asked if text.isdecimal() and int(text)), MOST_THREADS)
    return min(limit, usable_cores())


def thread_limit(threads: int) -> dict[str, str]:
    """The environment that holds a process to so many threads."""
    return dict.fromkeys(THREAD_VARIABLES, str(threads))
