"""M3, and the rates for docs/scaling.md. `main` starts this file's ranks with mpirun."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tilefold as tf


def slowest(comm: Any, run: Callable[[], object], repeats: int) -> float:
    """The median of the last rank's seconds, after a warm-up."""
    times: list[float] = []
    for _ in range(1 + repeats):
        comm.Barrier()
        start = time.perf_counter()
        run()
        times.append(max(comm.allgather(time.perf_counter() - start)))
    return statistics.median(times[1:])


def gaussian(comm: Any, targets: int, sources: int, place: Any) -> Callable[[], object]:
    random = np.random.default_rng(comm.rank)
    shapes = {"a": (targets, 3), "b": (sources, 3), "w": (sources,)}
    data = {name: place(random.random(shape, np.float32)) for name, shape in shapes.items()}
    return lambda: tf.reduce("w[j] * exp(-sqdist(a[i], b[j]))", data, comm=comm, split=[*data])


def on_cpu(comm: Any) -> str:
    each = 30_000 // comm.size
    return f"30,000 x 30,000 in {slowest(comm, gaussian(comm, each, each, np.asarray), 7):.4f} s"


def on_gpu(comm: Any) -> str:
    """With one target, a call's time is its steps' fixed cost and their transfers."""
    import cupy

    tiny = slowest(comm, gaussian(comm, 1, 1, cupy.asarray), 101)
    block = slowest(comm, gaussian(comm, 1, 1 << 23, cupy.asarray), 5)
    return f"one pair a step in {1e6 * tiny:.0f} µs; a block of 134 MB each in {1e3 * block:.1f} ms"


def main() -> None:
    for part in ["on_cpu", *(["on_gpu"] if tf.has_gpu() else [])]:
        for ranks in ("1", "2"):
            command = ["mpirun", "-n", ranks, sys.executable, __file__, part]
            subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)


if __name__ == "__main__":
    from mpi4py.MPI import COMM_WORLD

    report = {"on_cpu": on_cpu, "on_gpu": on_gpu}[sys.argv[1]](COMM_WORLD)
    if COMM_WORLD.rank == 0:
        print(f"{sys.argv[1]}, ranks {COMM_WORLD.size}: {report}", flush=True)
