"""The ranks of a call, by way of mpi4py. ranks.hpp sends the engine's messages."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpi4py import MPI

from ._core import FormulaError

# What the other ranks raise for one rank's error: the first of these that it is.
_KINDS = (
    FormulaError,
    ValueError,
    TypeError,
    MemoryError,
    KeyboardInterrupt,
    OSError,
    RuntimeError,
)


class Ranks:
    """It works on a duplicate, so that its messages never meet the program's own."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm.Dup()
        self.rank, self.size = self.comm.rank, self.comm.size
        machine = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        self.local_rank = machine.rank
        machine.Free()
        self.started: list[Any] = []
        self.bytes_at, self.wait_for_all = MPI.buffer.fromaddress, MPI.Request.Waitall
        self.all_know: BaseException | None = None

    @staticmethod
    def of(comm: Any) -> "Ranks":
        """They are kept with the communicator, and end with it."""
        if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
            raise TypeError(f"comm must be an mpi4py communicator, but is {comm!r:.60}")
        ranks = comm.Get_attr(_key())
        if not isinstance(ranks, Ranks):
            comm.Set_attr(_key(), ranks := Ranks(comm))
        return ranks

    @contextmanager
    def together(self) -> Iterator[None]:
        """The block ends well on every rank, or raises on every rank."""
        try:
            yield
        except BaseException as error:
            if error is not self.all_know:
                kind = next((kind for kind in _KINDS if isinstance(error, kind)), RuntimeError)
                self.comm.allgather(kind(f"rank {self.rank}: {error}"))
                self.all_know = error
            raise
        self.gather(0)

    def gather(self, own: Any) -> list[Any]:
        reports: list[Any] = self.comm.allgather(own)
        for report in reports:
            if isinstance(report, BaseException):
                self.all_know = report
                raise report
        return reports

    @functools.cached_property
    def takes_gpu_memory(self) -> bool:
        """Open MPI and MPICH say so through an extension, which mpi4py does not wrap."""
        query = getattr(ctypes.CDLL(MPI.__file__), "MPIX_Query_cuda_support", None)
        return query is not None and bool(query())


@functools.cache
def _key() -> int:
    key: int = MPI.Comm.Create_keyval(delete_fn=lambda _comm, _key, ranks: ranks.comm.Free())
    return key
