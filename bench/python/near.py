"""Near pairs on a GPU. Each result is checked against a visit to all pairs."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from contest import seconds

import tilefold as tf

DENSITY = 0.8442
WRAPPED = "d = wrap(p[i] - p[j], L); r = norm(d)"
LENNARD_JONES = WRAPPED + "; u = 4 * (r**-12 - r**-6)"


class Workload(NamedTuple):
    name: str
    run: Callable[..., Any]  # takes further options
    tolerance: float = 0  # of the result's norm


def fluid(count: int, dtype: torch.dtype) -> dict[str, Any]:
    """A shuffled cubic lattice, with each point moved by up to 0.15 of the spacing."""
    side, spacing = round(count ** (1 / 3)), DENSITY ** (-1 / 3)
    sites = torch.cartesian_prod(*[torch.arange(side, device="cuda", dtype=dtype)] * 3)
    points = (sites + 0.35 + 0.3 * torch.rand_like(sites)) * spacing
    return {"p": points[torch.randperm(len(points), device="cuda")], "L": side * spacing}


def clumps(count: int, dtype: torch.dtype) -> torch.Tensor:
    """Two sets of points in the same 200 clumps, whose widths differ 25-fold."""
    centres = torch.rand(200, 3, device="cuda", dtype=dtype)
    widths = 0.002 * 25 ** torch.rand(200, 1, device="cuda", dtype=dtype)
    own = torch.randint(200, (2, count), device="cuda")
    return centres[own] + widths[own] * torch.randn(2, count, 3, device="cuda", dtype=dtype)


def workloads(count: int, dtype: torch.dtype = torch.float32) -> Iterator[Workload]:
    def call(function: Callable[..., Any], *given: Any, **options: Any) -> Callable[..., Any]:
        return lambda **more: function(*given, **options | more)

    atoms, cutoff = fluid(count, dtype), "i != j and r < 2.5"
    forces = call(tf.reduce, "-grad(u, p[i])", atoms, let=LENNARD_JONES, where=cutoff)
    yield Workload("N1 forces", forces, 1e-5)
    side = (count / DENSITY) ** (1 / 3)
    uniform = side * torch.rand(2, count, 3, device="cuda", dtype=dtype)
    gas = {"p": uniform[0], "L": side}
    counts = call(tf.histogram, "r", gas, let=WRAPPED, where="i < j", bins=20, range=(0, 10.58))
    yield Workload("N3 pair counts", counts)
    for name, (a, b) in (("N4", uniform), ("N5", clumps(count, dtype))):
        for keep in (None, 16):
            search = call(
                tf.reduce, "sqdist(a[i], b[j])", {"a": a, "b": b}, fold="argmin", keep=keep
            )
            yield Workload(f"{name} nearest {keep or 1}", search)
    for tol in (None, 1e-5):
        sums = call(tf.reduce, "exp(-sqdist(p[i], p[j]) / 2)", gas, tol=tol)
        yield Workload(f"N6 Gaussians, tol {tol}", sums, 1e-5)


def error_of(workload: Workload) -> float:
    found, exact = workload.run().double(), workload.run(method="direct").double()
    error = float((found - exact).norm() / exact.norm())
    if not error <= workload.tolerance:
        raise RuntimeError(f"{workload.name} is off by {error:.1e}")
    return error


def time_all(count: int, dtype: torch.dtype) -> None:
    print(f"{count} points in {dtype}")
    for workload in workloads(count, dtype):
        start = time.perf_counter()
        workload.run()
        torch.cuda.synchronize()
        first = time.perf_counter() - start
        later = seconds(workload.run, torch.cuda.synchronize)
        checked = f", error {error_of(workload):.0e}" if count <= 10**6 else ""
        print(
            f"  {workload.name:28} {1000 * later:8.3f} ms, first {first:.2f} s{checked}", flush=True
        )


def main() -> None:
    torch.manual_seed(0)
    for count in (10**6, 10**5, 10**7):
        time_all(count, torch.float32)
    time_all(10**6, torch.float64)
