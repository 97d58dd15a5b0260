"""Sharing a kernel's tasks among threads, which are too brief for the system to schedule.

Helpers spin while work keeps coming. Each thread has a run of the tasks, and then takes what is
left of the others' runs, so nobody waits for a helper that has not begun. Which thread does a task
never changes its result.
"""

import atexit
import ctypes
import os
import threading
import time
from functools import cache

import numpy as np
from llvmlite import ir

from unkmt.cores import thread_count
from unkmt.ops.cpu.code import INTEGER, Code, Value, Variable
from unkmt.ops.cpu.compiler import load

# The shared state, with a cache line or two for each part that changes on its own.
LINE = 128
TASK, ARGUMENTS, DONE, RUNS = 0, 8, LINE, 2 * LINE  # a run is its end << 32, plus its next task

TASK_FLOATS = 1 << 14  # the least of a pass through memory that is worth handing over
IDLE_SECONDS = 0.004  # then a helper sleeps
SPELL_SECONDS = 0.04  # then it checks that it has had a core
LONGEST_REST = 3.0


def _take_tasks(code: Code, state: Value, me: Value | int, threads: Value) -> Value:
    """Returns how many this thread did. A claimed task keeps TASK and ARGUMENTS from changing."""
    builder, taken = code.builder, Variable(code.value(0))
    with code.range(me, threads + me) as owner:
        address, run = state + RUNS + owner % threads * LINE, Variable(code.value(0))

        def any_left() -> Value:
            run.set(_read(code, address))
            return (run.get() & 0xFFFFFFFF) < (run.get() >> 32)

        with code.repeat(any_left):
            swap = builder.cmpxchg(
                _shared(code, address), run.get().ir, (run.get() + 1).ir, "seq_cst"
            )
            with code.when(Value(code, builder.extract_value(swap, 1))):
                task, arguments = code.fields(state + TASK, 2)
                code.call(task, arguments, run.get() & 0xFFFFFFFF)
                taken.set(taken.get() + 1)
    with code.when(taken.get() > 0):
        builder.atomic_rmw("add", _shared(code, state + DONE), taken.get().ir, "seq_cst")
    return taken.get()


def _shared(code: Code, address: Value) -> ir.Value:
    return code.builder.inttoptr(address.ir, INTEGER.as_pointer())


def _read(code: Code, address: Value) -> Value:
    return Value(code, code.builder.load_atomic(_shared(code, address), "acquire", 8))


def lead_code() -> ir.Module:
    """Publish a job, work on it, and return when all of it is done."""
    code = Code(ir.Module(), "main", 5, 1)
    state, threads, task, arguments, tasks = code.arguments
    with code.when(threads.equals(1)):
        with code.range(0, tasks) as index:
            code.call(task, arguments, index)
        code.finish()
    for field, value in (TASK, task), (ARGUMENTS, arguments), (DONE, code.value(0)):
        code.store(state + field, value)
    with code.range(0, threads) as thread:
        run = (tasks * (thread + 1) // threads << 32) + tasks * thread // threads
        code.builder.store_atomic(run.ir, _shared(code, state + RUNS + thread * LINE), "release", 8)
    _take_tasks(code, state, 0, threads)
    spins = Variable(code.value(0))
    with code.repeat(lambda: _read(code, state + DONE) < tasks):
        spins.set(spins.get() + 1)
        with code.when(spins.get() > 500_000):  # the helper may be waiting for this very core
            code.call("sched_yield")
    code.finish()
    return code.module


def help_code() -> ir.Module:
    """Take tasks for one spell, or until there have been none for a while."""
    code = Code(ir.Module(), "main", 3, 1)
    state, threads, me = code.arguments
    clock = code.scratch(4)

    def now() -> Value:
        code.call("clock_gettime", time.CLOCK_MONOTONIC, clock)
        seconds, nanoseconds = code.fields(clock, 2)
        return seconds * 10**9 + nanoseconds

    started = now()
    worked = Variable(started)
    end, patience = started + int(SPELL_SECONDS * 1e9), int(IDLE_SECONDS * 1e9)
    with code.repeat(lambda: now() < code.minimum(end, worked.get() + patience)):
        taken = Variable(code.value(0))
        with code.range(0, 1000):
            taken.set(taken.get() + _take_tasks(code, state, me, threads))
        with code.when(taken.get() > 0):
            worked.set(now())
        code.call("sched_yield")  # if we are to lose the core, let it be with no task in hand
    code.finish()
    return code.module


class Pool:
    def __init__(self, threads: int) -> None:
        self.threads, self.lock = threads, threading.Lock()
        self.memory = np.zeros(RUNS + threads * LINE + LINE, np.uint8)
        self.state = -(-self.memory.ctypes.data // LINE) * LINE
        number = ctypes.c_int64
        kind = ctypes.CFUNCTYPE(None, number, number, number, ctypes.c_char_p, number)
        self.lead = kind(load(lead_code()))
        self.wanted, self.closed = threading.Event(), threading.Event()
        self.helpers: list[threading.Thread] = []

    def run(self, task: int, arguments: bytes, tasks: int) -> None:
        """Call the kernel `task(arguments, index)` for each index."""
        if tasks == 1 or self.threads == 1 or not self.lock.acquire(blocking=False):
            self.lead(0, 1, task, arguments, tasks)
            return
        try:
            if not self.wanted.is_set():
                self._wake()
            self.lead(self.state, self.threads, task, arguments, tasks)
        finally:
            self.lock.release()

    def _wake(self) -> None:
        self.wanted.set()
        if not self.helpers:
            self.help = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(load(help_code()))
            for me in range(1, self.threads):
                self.helpers.append(threading.Thread(target=self._serve, args=[me], daemon=True))
                self.helpers[-1].start()
            atexit.register(self.close)

    def _serve(self, me: int) -> None:
        """Helper `me` rests while the process gets too few cores for it, or it would hinder."""
        misses = 0
        while self.wanted.wait() and not self.closed.is_set():
            wall, cpu = time.monotonic(), time.process_time()
            self.help(self.state, self.threads, me)
            wall, cpu = time.monotonic() - wall, time.process_time() - cpu
            if wall < SPELL_SECONDS:
                self.wanted.clear()
            elif cpu / wall > me + 0.7:
                misses = 0
            else:
                self.closed.wait(min(SPELL_SECONDS * (4**misses - 1), LONGEST_REST))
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
