"""Linear systems on a GPU, beside KeOps' conjugate gradients, to the same true residual."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from contest import run_rows, seconds
from pykeops.torch import LazyTensor

import tilefold as tf

LONG_SECONDS = 0.5  # a longer solve by KeOps is timed once


class Kernel(NamedTuple):
    formula: str
    of_squares: Callable[[Any], Any]  # the same, from KeOps' squared distances


KERNELS = {
    "Gaussian": Kernel("exp(-sqdist(x[i], x[j]))", lambda squares: (-squares).exp()),
    "Matern 3/2": Kernel(
        "(1 + dist(x[i], x[j])) * exp(-dist(x[i], x[j]))",
        lambda squares: (1 + squares.sqrt()) * (-squares.sqrt()).exp(),
    ),
}


class Row(NamedTuple):
    kernel: str
    points: int
    columns: int = 1
    length: float = 0.2  # the kernel's, for points in the unit cube
    ridge: float = 0.01
    dtype: str = "float32"


def race(row: Row) -> None:
    kernel, dtype = KERNELS[row.kernel], getattr(torch, row.dtype)
    tol = 1e-4 if row.dtype == "float32" else 1e-8
    points = torch.rand(row.points, 3, device="cuda", dtype=dtype)
    waves = torch.sin(points @ (3 * torch.randn(3, row.columns, device="cuda", dtype=dtype)))
    x, y = points / row.length, waves + 0.1 * torch.randn_like(waves)

    def residual(solution: Any) -> float:
        image = tf.reduce(f"{kernel.formula} * a[j]", {"x": x, "a": solution}, dtype="float64")
        return float(((image + row.ridge * solution - y).norm(dim=0) / y.norm(dim=0)).max())

    def ours() -> Any:
        return tf.solve(kernel.formula, {"x": x}, y, ridge=row.ridge, tol=tol)

    def by_keops(x: Any = x, y: Any = y) -> Any:
        """Its eps bounds the root mean square of all columns' residuals, by the recurrence."""
        matrix = kernel.of_squares(LazyTensor(x[:, None]).sqdist(LazyTensor(x[None])))
        eps = tol * float(y.square().mean().sqrt())
        return matrix.solve(LazyTensor(y[:, None]), alpha=row.ridge, eps=eps)

    by_keops(x[:16], y[:16])  # which compiles
    torch.cuda.reset_peak_memory_stats()
    cells = []
    for name, run in {"Tilefold": ours, "KeOps": by_keops}.items():
        start = time.perf_counter()
        reached = residual(run())
        taken = time.perf_counter() - start
        if run is ours or taken < LONG_SECONDS:
            taken = seconds(run, torch.cuda.synchronize)
        cells.append(f"{name} {1000 * taken:.4g} ({reached:.1e})")
    workload = "{} {:,} x {}, length {}, ridge {}, {}".format(*row)
    peak = torch.cuda.max_memory_allocated() / 2**20
    print(f"{workload:58}", ", ".join(cells), f"{peak:.0f} MiB", flush=True)


ROWS = [
    *(
        Row(kernel, points, columns, ridge=ridge)
        for points, ridge in [(5_000, 0.01), (20_000, 0.01), (100_000, 0.1)]
        for kernel in KERNELS
        for columns in (1, 8)
    ),
    Row("Matern 3/2", 20_000, dtype="float64"),
    Row("Gaussian", 5_000, length=0.05, ridge=1),  # easy without a preconditioner
    Row("Gaussian", 100_000, length=0.05, ridge=1),
]


def main() -> None:
    print(f"On an {torch.cuda.get_device_name()}, in ms, with the worst true relative residual")
    print("The last figure is the peak of PyTorch's memory")
    run_rows([partial(race, row) for row in ROWS])
