"""Sharing a kernel's tasks among threads. They are too brief for the system to schedule.

Helpers spin while work keeps coming. Each thread has a run of a job's tasks, and then takes what is
left of the others' runs, so nobody waits for a helper that has not begun. Which thread does a task
never changes its result.
"""

import atexit
import ctypes
import os
import threading
import time
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from unkmt.ops.cpu.code import INTEGER, Code, Value, Variable
from unkmt.ops.cpu.compiler import load
from unkmt.ops.cpu.memory import address
from unkmt.system.cores import thread_count

# A job's place in shared memory, with cache lines of its own for each part that changes alone.
LINE = 128
TASK, ARGUMENTS, DONE, RUNS = 0, 8, LINE, 2 * LINE  # a run is its end << 32, plus its next task
PLACES = 16  # the first is for `Pool.run`, and the others for `Pool.start`
PUBLISH, FINISH = 1, 2

TASK_FLOATS = 1 << 14  # the least of a pass through memory that is worth handing over
IDLE_SECONDS = 0.004  # then a helper sleeps
SPELL_SECONDS = 0.04  # then it checks that it has had a core
LONGEST_REST = 3.0


def _shared(code: Code, at: Value) -> ir.Value:
    return code.builder.inttoptr(at.ir, INTEGER.as_pointer())


def _read(code: Code, at: Value) -> Value:
    return Value(code, code.builder.load_atomic(_shared(code, at), "acquire", 8))


def _take_tasks(code: Code, job: Value, me: Value | int, threads: int) -> Value:
    """Returns how many this thread did. A claimed task keeps TASK and ARGUMENTS from changing."""
    builder, taken, run = code.builder, Variable(code.value(0)), Variable(code.value(0))
    with code.range(me, me + threads) as owner:
        at = job + RUNS + owner % threads * LINE

        def any_left() -> Value:
            run.set(_read(code, at))
            return (run.get() & 0xFFFFFFFF) < (run.get() >> 32)

        with code.repeat(any_left):
            swap = builder.cmpxchg(_shared(code, at), run.get().ir, (run.get() + 1).ir, "seq_cst")
            with code.when(Value(code, builder.extract_value(swap, 1))):
                code.call(*code.fields(job + TASK, 2), run.get() & 0xFFFFFFFF)
                taken.set(taken.get() + 1)
    with code.when(taken.get() > 0):
        builder.atomic_rmw("add", _shared(code, job + DONE), taken.get().ir, "seq_cst")
    return taken.get()


def lead_code(threads: int) -> ir.Module:
    """Publish a job, or work on it until all of it is done, or both. With no place, do it alone."""
    code = Code(ir.Module(), "main", 5, 1)
    job, what, task, arguments, tasks = code.arguments
    with code.when(job.equals(0)):
        with code.range(0, tasks) as index:
            code.call(task, arguments, index)
        code.finish()
    with code.when((what & PUBLISH) > 0):
        for field, value in (TASK, task), (ARGUMENTS, arguments), (DONE, code.value(0)):
            code.store(job + field, value)
        for thread in range(threads):
            run = (tasks * (thread + 1) // threads << 32) + tasks * thread // threads
            code.builder.store_atomic(
                run.ir, _shared(code, job + RUNS + thread * LINE), "release", 8
            )
    with code.when((what & FINISH) > 0):
        _take_tasks(code, job, 0, threads)
        spins = Variable(code.value(0))
        with code.repeat(lambda: _read(code, job + DONE) < tasks):
            spins.set(spins.get() + 1)
            with code.when(spins.get() > 500_000):  # the helper may be waiting for this very core
                code.call("sched_yield")
    code.finish()
    return code.module


def help_code(threads: int) -> ir.Module:
    """Take tasks for one spell, or until there have been none for a while."""
    code = Code(ir.Module(), "main", 2, 1)
    (places, me), clock, size = code.arguments, code.scratch(4), RUNS + threads * LINE

    def now() -> Value:
        code.call("clock_gettime", time.CLOCK_MONOTONIC, clock)
        seconds, nanoseconds = code.fields(clock, 2)
        return seconds * 10**9 + nanoseconds

    worked = Variable(now())
    end, patience = worked.get() + int(SPELL_SECONDS * 1e9), int(IDLE_SECONDS * 1e9)
    with code.repeat(lambda: now() < code.minimum(end, worked.get() + patience)):
        with (
            code.range(0, 64),
            code.range(places, places + PLACES * size, size) as job,
            code.when(_take_tasks(code, job, me, threads) > 0),
        ):
            worked.set(now())
        code.call("sched_yield")  # if we are to lose the core, let it be with no task in hand
    code.finish()
    return code.module


class Job(NamedTuple):
    """The kernel `task(arguments, index)`, for each index below `tasks`."""

    task: int
    arguments: bytes
    tasks: int
    memory: Any = None  # what the arguments point to, if it must outlive the caller


class Pool:
    def __init__(self, threads: int) -> None:
        self.threads, self.lock = threads, threading.Lock()
        size, number = RUNS + threads * LINE, ctypes.c_int64
        self.memory = np.zeros(PLACES * size + LINE, np.uint8)
        first = -(-address(self.memory) // LINE) * LINE
        self.first, *self.free = range(first, first + PLACES * size, size)
        self.started: dict[int, tuple[int, Job]] = {}  # by their keys, with their places
        kind = ctypes.CFUNCTYPE(None, number, number, number, ctypes.c_char_p, number)
        self.lead = kind(load(lead_code(threads)))
        self.wanted, self.closed = threading.Event(), threading.Event()
        self.helpers: list[threading.Thread] = []
        self.resting: set[int] = set()

    @property
    def is_shared(self) -> bool:
        """Whether a helper would take tasks just now, so that cutting work up is worth it."""
        return self.threads - len(self.resting) > 1

    def run(self, task: int, arguments: bytes, tasks: int) -> None:
        """Do a job now. A caller that finds the helpers taken does it alone."""
        if tasks == 1 or not self.is_shared or not self.lock.acquire(blocking=False):
            return self.lead(0, 0, task, arguments, tasks)
        try:
            if not self.wanted.is_set():
                self._wake()
            self.lead(self.first, PUBLISH | FINISH, task, arguments, tasks)
        finally:
            self.lock.release()

    def start(self, key: int, job: Job) -> None:
        """Leave a job to the helpers, after the last one of this key, until `finish`."""
        with self.lock:
            if key in self.started or not self.free:
                self._finish(key if key in self.started else next(iter(self.started)))
            self._wake()
            self.started[key] = self.free.pop(), job
            self.lead(self.started[key][0], PUBLISH, *job[:3])

    def finish(self) -> None:
        with self.lock:
            for key in list(self.started):
                self._finish(key)

    def _finish(self, key: int) -> None:
        place, job = self.started[key]
        self.lead(place, FINISH, *job[:3])
        del self.started[key]
        self.free.append(place)

    def _wake(self) -> None:
        self.wanted.set()
        if len(self.helpers) < self.threads - 1:
            self.help = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 2)(load(help_code(self.threads)))
            for me in range(1, self.threads):
                self.helpers.append(threading.Thread(target=self._serve, args=[me], daemon=True))
                self.helpers[-1].start()
            atexit.register(self.close)

    def _serve(self, me: int) -> None:
        """Helper `me` rests while the process gets too few cores for it, or it would hinder."""
        misses = 0
        while self.wanted.wait() and not self.closed.is_set():
            wall, cpu = time.monotonic(), time.process_time()
            self.help(self.first, me)
            wall, cpu = time.monotonic() - wall, time.process_time() - cpu
            if wall < SPELL_SECONDS:
                self.wanted.clear()
            elif cpu / wall > me + 0.7:
                misses = 0
            else:
                self.resting.add(me)
                self.closed.wait(min(SPELL_SECONDS * (4**misses - 1), LONGEST_REST))
                self.resting.remove(me)
                misses = min(misses + 1, 8)

    def close(self) -> None:
        self.closed.set()
        for helper in self.helpers:
            while helper.is_alive():
                self.wanted.set()
                helper.join(IDLE_SECONDS)


@cache
def pool() -> Pool:
    return Pool(thread_count())


os.register_at_fork(after_in_child=pool.cache_clear)
