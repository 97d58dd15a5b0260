"""The processes that train one model: usually one, or several under `mpiexec`."""

import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from unkmt.errors import UserError, reported
from unkmt.ops.arrays import Array, module_of, to_host
from unkmt.ops.parameters import Parameters
from unkmt.system.cores import thread_count, thread_limit, usable_cores


class Team:
    """One process, which has nothing to exchange. Rank 0 leads: it alone logs and saves."""

    rank, size, local_rank = 0, 1, 0

    def share[T](self, items: list[T]) -> list[T]:
        return items[self.rank :: self.size]

    def from_leader[T](self, value: T) -> T:
        return value

    def sum(self, array: Array) -> None:
        """Replace a contiguous array by its sum over the processes."""

    def copy_from_leader(self, arrays: Sequence[Array]) -> None:
        for array in arrays:
            if self.rank:
                array[...] = 0
            self.sum(array)

    def sum_gradients(self, parameters: Parameters) -> None:
        pass


class MPITeam(Team):
    def __init__(self) -> None:
        try:
            import chainermn
            from mpi4py import MPI
        except ImportError, RuntimeError:
            raise UserError('training under mpiexec needs: pip install ".[mpi]"') from None
        self.mpi, self.communicator = MPI, chainermn.create_communicator("naive")
        self.rank, self.size = self.communicator.rank, self.communicator.size
        self.local_rank = self.communicator.intra_rank
        threads = max(1, min(thread_count(), usable_cores() // self.communicator.intra_size))
        os.environ.update(thread_limit(threads))  # for our kernels; BLAS has already read it
        threadpool_limits(threads, "blas")

    def from_leader[T](self, value: T) -> T:
        return self.communicator.bcast_obj(None if self.rank else value)

    def sum(self, array: Array) -> None:
        host = to_host(array)  # ChainerMN's own allreduce would copy the array twice
        self.communicator.mpi_comm.Allreduce(self.mpi.IN_PLACE, host)
        if host is not array:
            array[...] = module_of(array).asarray(host)

    def sum_gradients(self, parameters: Parameters) -> None:
        """Of an embedding table, only the rows that some process used are sent."""
        everyone = self.communicator.mpi_comm.allgather([slot.rows for slot in parameters.slots])
        for slot, *rows in zip(parameters.slots, *everyone, strict=True):
            if any(used is None for used in rows):
                slot.rows = None
                self.sum(slot.gradient)
            else:
                slot.rows = np.unique(np.concatenate(rows))
                part = slot.gradient[slot.rows]
                self.sum(part)
                slot.gradient[slot.rows] = part


def launched_processes() -> int:
    return int(os.environ.get("PMI_SIZE") or os.environ.get("OMPI_COMM_WORLD_SIZE") or 1)


@contextmanager
def joined_team() -> Iterator[Team]:
    """A process that fails takes the job down, or the others would wait for it for ever."""
    if launched_processes() == 1:
        yield Team()
        return
    team = MPITeam()
    if team.size != launched_processes():
        raise UserError("mpiexec and mpi4py come from different MPI libraries")
    failure: Any = None
    try:
        with reported():
            yield team
    except SystemExit as stop:
        failure = stop.code
    except Exception:
        failure = traceback.format_exc()
    if failure is not None:
        if isinstance(failure, str):
            print(failure, file=sys.stderr, flush=True)
        team.communicator.mpi_comm.Abort(1)
        os._exit(1)  # MPICH's Abort may return
