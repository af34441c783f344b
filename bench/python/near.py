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


def call(function: Callable[..., Any], *given: Any, **options: Any) -> Callable[..., Any]:
    return lambda **more: function(*given, **options | more)


def workloads(count: int, dtype: torch.dtype = torch.float32) -> Iterator[Workload]:
    atoms, cutoff = fluid(count, dtype), "i != j and r < 2.5"
    forces = call(tf.reduce, "-grad(u, p[i])", atoms, let=LENNARD_JONES, where=cutoff)
    yield Workload("N1 forces", forces, 1e-5)
    listed = call(tf.pairs, cutoff, atoms, let=WRAPPED)
    yield Workload("N2 list of pairs", lambda **more: listed(**more)[1])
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


def other_formulas(count: int) -> Iterator[Workload]:
    """None of these set a tuning number. The last few defeat a tree."""
    atoms = fluid(count, torch.float32)
    p, side = atoms["p"], atoms["L"]

    def random(*shape: int) -> torch.Tensor:
        return torch.rand(count, *shape, device="cuda")

    def forces(let: str = LENNARD_JONES, **data: Any) -> Callable[..., Any]:
        return call(tf.reduce, "-grad(u, p[i])", atoms | data, let=let, where="i != j and r < 2.5")

    def nearest(a: torch.Tensor, b: torch.Tensor, **options: Any) -> Callable[..., Any]:
        return call(tf.reduce, "dist(a[i], b[j])", {"a": a, "b": b}, fold="argmin", **options)

    by_hand = LENNARD_JONES.replace(
        "wrap(p[i] - p[j], L)", "p[i] - p[j] - L * round((p[i] - p[j]) / L)"
    )
    yield Workload("forces, image by hand", forces(by_hand), 1e-5)
    yield Workload(
        "forces, outside the box", forces(p=p + side * (7 * random(3) - 3).floor()), 1e-5
    )
    cell = side * torch.tensor([[1, 0, 0], [0.3, 1, 0], [0.2, 0.4, 1]], device="cuda")
    yield Workload("forces, skewed cell", forces(L=cell), 1e-5)
    sph = {"p": p, "h": 1.5 + random(), "m": random()}
    density = "m[j] * max(0, 1 - dist(p[i], p[j]) / h[j])**3"
    yield Workload("SPH density", call(tf.reduce, density, sph), 1e-6)
    axes, edges = ("norm(d[:2])", "abs(d[2])"), torch.linspace(0, 5, 21, device="cuda")
    cylinder = call(tf.histogram, axes, atoms, let=WRAPPED, bins=(edges, edges), where="i < j")
    yield Workload("counts in a cylinder", cylinder)
    globe = {"a": (2 * random() - 1).asin(), "o": 6.28 * random()}
    haversine = "sin((a[i] - a[j]) / 2)**2 + cos(a[i]) * cos(a[j]) * sin((o[i] - o[j]) / 2)**2"
    yield Workload(
        "haversine", call(tf.reduce, "1", globe, where=f"asin(sqrt({haversine})) < 0.008")
    )
    times = {"t": count * random().double()}
    yield Workload("window in time", call(tf.reduce, "1", times, where="abs(t[i] - t[j]) < 20"))
    clouds = {"x": random(3), "y": random(3), "g": 1e-4 * random()}
    sinkhorn = call(tf.reduce, "(g[j] - sqdist(x[i], y[j])) / 1e-4", clouds, fold="logsumexp")
    yield Workload("Sinkhorn step", sinkhorn, 1e-5)
    frames = torch.arange(0, count + 1, count // 10, device="cuda")
    yield Workload(
        "nearest in 10 segments", nearest(random(3), random(3), segments=(frames, frames))
    )
    yield Workload("nearest, heavy tails", nearest(*(random(2, 3) * torch.pi).tan().unbind(1)))
    for axis_count in (2, 6, 8):
        yield Workload(
            f"nearest in {axis_count}-D", nearest(random(axis_count), random(axis_count))
        )
    yield Workload("nearest in 12-D", nearest(random(12), random(12)))
    yield Workload("nearest, all equal", nearest(0 * p, 0 * p))
    yield Workload(
        "wide Gaussians", call(tf.reduce, "exp(-sqdist(p[i], p[j]) / L**2)", atoms), 1e-6
    )


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = run()
    torch.cuda.synchronize()
    return result, time.perf_counter() - start


def report(workload: Workload, checks: bool) -> None:
    found, first = timed(workload.run)
    line = f"  {workload.name:26} {1000 * seconds(workload.run, torch.cuda.synchronize):8.3f} ms"
    line += f", first call {first:.2f} s"
    if checks:
        exact, direct = timed(lambda: workload.run(method="direct"))
        direct = min(direct, timed(lambda: workload.run(method="direct"))[1])
        error = float((found - exact).double().norm() / exact.double().norm().clamp(min=1e-300))
        if not error <= workload.tolerance:
            raise RuntimeError(f"{workload.name} is off by {error:.1e}")
        line += f", all pairs {1000 * direct:.3g} ms, error {error:.0e}"
    print(line, flush=True)


def main() -> None:
    torch.manual_seed(0)
    sizes = [(10**6, torch.float32), (10**5, torch.float32), (10**7, torch.float32)]
    for count, dtype in [*sizes, (10**6, torch.float64)]:
        print(f"{count} points in {dtype}")
        for workload in workloads(count, dtype):
            report(workload, checks=count <= 10**6)
    print("Other formulas, of 262,144 points")
    for workload in other_formulas(1 << 18):
        report(workload, checks=True)
