"""Near pairs among a million points, beside vesin, Corrfunc, SciPy and pykdtree.

It is for one core, so set OMP_NUM_THREADS=1. Each time is the least of three runs, in the CPU time
of the process, and includes building any tree or cell list.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import vesin
from contest import agree
from Corrfunc.theory import DD
from pykdtree.kdtree import KDTree
from scipy import spatial

import tilefold as tf

random = np.random.default_rng(0)
POINTS, CUTOFF = 10**6, 2.5
PERIODIC = "d = wrap(p[i] - p[j], side); r = norm(d)"


def contest(workload: str, ways: Mapping[str, Callable[[], Any]]) -> None:
    """Prints a line of milliseconds. Every way must agree with the first."""
    cells = []
    expected = None
    for name, run in ways.items():
        seconds: list[float] = []
        while len(seconds) < 3 and sum(seconds) < 10:
            start = time.process_time()
            result = np.asarray(run())
            seconds.append(time.process_time() - start)
        expected = result if expected is None else expected
        if not agree(result.ravel(), expected.ravel()):
            raise RuntimeError(f"{workload}: {name} disagrees with {next(iter(ways))}")
        cells.append(f"{name} {1000 * min(seconds):.0f}")
    print(f"{workload:46}", ", ".join(cells), flush=True)


def fluid() -> tuple[Any, float]:
    """A shuffled lattice at density 0.8442, each point moved by up to 0.15 of the spacing."""
    each, spacing = round(POINTS ** (1 / 3)), 0.8442 ** (-1 / 3)
    lattice = np.indices((each,) * 3).reshape(3, -1).T + 0.5
    points = (lattice + random.uniform(-0.15, 0.15, lattice.shape)) * spacing
    return random.permutation(points).astype(np.float32), float(np.float32(each * spacing))


def pair_counts(p: Any, side: float, edges: Any) -> Any:
    """By Corrfunc, which counts each pair twice."""
    x, y, z = np.ascontiguousarray(p.T)
    return DD(1, 1, edges, x, y, z, periodic=True, boxsize=side)["npairs"] / 2


def in_the_fluid() -> None:
    p, side = fluid()
    data = {"p": p, "side": side}
    near = f"i != j and r < {CUTOFF}"

    def listed(quantities: str, full: bool) -> Any:
        search = vesin.NeighborList(cutoff=CUTOFF, full_list=full, n_threads=1)
        return search.compute(
            p.astype(float), np.eye(3) * side, True, quantities, copy=False
        ), search

    def forces_from_list() -> Any:
        (i, j, d), _search = listed("ijD", False)
        u = 1 / np.einsum("pc,pc->p", d, d)
        push = (24 * u**4 * (2 * u**3 - 1))[:, None] * d
        i, j = i.astype(np.int64), j.astype(np.int64)
        return np.stack([np.bincount(j, f, POINTS) - np.bincount(i, f, POINTS) for f in push.T], 1)

    contest(
        "Lennard-Jones forces in the fluid",
        {
            "Tilefold": lambda: tf.reduce(
                "-grad(4 * (r**-12 - r**-6), p[i])", data, let=PERIODIC, where=near
            ),
            "vesin and NumPy": forces_from_list,
        },
    )
    contest(
        "a count of its pairs",
        {
            "Tilefold": lambda: tf.histogram(
                "r", data, let=PERIODIC, where="i < j", bins=1, range=(0, CUTOFF)
            ).astype(float),
            "Corrfunc": lambda: pair_counts(p, side, np.array([1e-6, CUTOFF])),
            "vesin's half list": lambda: float(len(listed("P", False)[0][0])),
        },
    )
    contest(
        "their full list",
        {
            "Tilefold": lambda: float(len(tf.pairs(near, data, let=PERIODIC)[1])),
            "vesin": lambda: float(len(listed("P", True)[0][0])),
            "SciPy's half list": lambda: (
                2.0
                * len(spatial.KDTree(p, boxsize=side).query_pairs(CUTOFF, output_type="ndarray"))
            ),
        },
    )


def correlation() -> None:
    p = random.random((POINTS, 3), np.float32)
    edges = np.linspace(1e-6, 0.1, 21)
    contest(
        "pair counts in 20 bins to a tenth of the box",
        {
            "Tilefold": lambda: tf.histogram(
                "r", {"p": p, "side": 1.0}, let=PERIODIC, where="i < j", bins=20, range=(1e-6, 0.1)
            ).astype(float),
            "Corrfunc": lambda: pair_counts(p, 1.0, edges),
        },
    )


def nearest(keep: int) -> None:
    a, b = random.random((2, POINTS, 3), np.float32)
    contest(
        f"nearest {keep} in 3-D",
        {
            "Tilefold": lambda: tf.reduce(
                "dist(a[i], b[j])", {"a": a, "b": b}, fold=("min", "argmin"), keep=keep
            )[1],
            "pykdtree": lambda: KDTree(b).query(a, k=keep)[1],
            "SciPy": lambda: spatial.KDTree(b, balanced_tree=False).query(a, k=keep)[1],
        },
    )


def main() -> None:
    in_the_fluid()
    correlation()
    nearest(1)
    nearest(16)
