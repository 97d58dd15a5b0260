"""Train with LSTMEncDecAttn.py's flags and one thread, and say where an update's time goes.

Compiled kernels are invisible to cProfile, so this times each call of the pool that runs them.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any

from unkmt.cli.network import main as train
from unkmt.ops.cpu.threads import Pool, pool
from unkmt.training.trainer import Trainer

WARM_UP = 2  # updates, which load or compile the kernels


def part_of(caller: FrameType, batch_size: int) -> str:
    if caller.f_code.co_qualname.startswith("Packed."):
        return "Packing each weight, once a pass"
    if caller.f_code.co_name != "multiply":
        return "Gates, softmax, dropout, the update and row copies"
    left = caller.f_locals["a"]
    if not left.flags.c_contiguous and left.strides[0] == left.itemsize:  # transposed
        return "Weight gradients"
    if len(left) > batch_size:
        return "Products over whole sentences, the output layer's among them"
    return "Products of a time step, forward and back"


def main() -> None:
    if pool().threads > 1:
        sys.exit("set OPENBLAS_NUM_THREADS=1: the times of several threads overlap")
    parts, updates, batch_size = defaultdict[str, float](float), list[float](), 0

    def timed_update(update: Callable[..., float]) -> Callable[..., float]:
        def timed(trainer: Trainer, batch: Any, *rest: Any) -> float:
            nonlocal batch_size
            batch_size, started = len(batch), time.perf_counter()
            norm = update(trainer, batch, *rest)
            updates.append(time.perf_counter() - started)
            batch_size = 0
            return norm

        return timed

    def timed_kernel(run: Callable[..., None]) -> Callable[..., None]:
        def timed(*arguments: Any) -> None:
            caller, started = sys._getframe(1), time.perf_counter()
            run(*arguments)
            seconds = time.perf_counter() - started
            if batch_size and len(updates) >= WARM_UP:
                parts[part_of(caller, batch_size)] += seconds

        return timed

    Trainer.update = timed_update(Trainer.update)  # type: ignore[method-assign]
    Pool.run = timed_kernel(Pool.run)  # type: ignore[method-assign]
    train()
    total = sum(updates[WARM_UP:])
    parts["Python and NumPy between the kernels"] = total - sum(parts.values())
    for part, seconds in parts.items():
        print(f"| {part} | {seconds / total:.0%} |")


if __name__ == "__main__":
    main()
