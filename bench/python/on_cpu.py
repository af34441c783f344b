"""Tilefold beside NumPy, SciPy and Numba. Each uses as many threads as it does by default."""

import os
from typing import Any

import numba
import numpy as np
import torch
from contest import contest
from scipy import fft, spatial, stats
from scipy.spatial.distance import cdist

import tilefold as tf

random = np.random.default_rng(1)


def compiled(loops: Any) -> Any:
    return numba.njit(loops, parallel=True, fastmath=True)


def row_loops(x: Any) -> Any:
    sums = np.empty(len(x), x.dtype)
    for i in numba.prange(len(x)):
        total = np.float32(0)
        for j in range(x.shape[1]):
            total += np.exp(np.sin(x[i, j]))
        sums[i] = total
    return sums


def gaussian_loops(a: Any, b: Any, w: Any) -> Any:
    sums = np.empty(len(a), a.dtype)
    for i in numba.prange(len(a)):
        total = np.float32(0)
        for j in range(len(b)):
            x, y, z = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1], a[i, 2] - b[j, 2]
            total += w[j] * np.exp(-(x * x + y * y + z * z))
        sums[i] = total
    return sums


def nearest_loops(a: Any, b: Any) -> Any:
    nearest = np.empty(len(a), np.int64)
    for i in numba.prange(len(a)):
        least = np.float32(1e30)
        for j in range(len(b)):
            square = np.float32(0)
            for c in range(a.shape[1]):
                square += (a[i, c] - b[j, c]) ** 2
            if square < least:
                least, nearest[i] = square, j
    return nearest


def rows() -> None:
    x = 10 * random.random((256_000, 128), np.float32)
    loops = compiled(row_loops)
    contest(
        "row sums of exp(sin x), 256,000 x 128",
        {
            "Tilefold": lambda: tf.reduce("exp(sin(x[i,j]))", {"x": x}),
            "NumPy": lambda: np.exp(np.sin(x)).sum(1),
            "Numba": lambda: loops(x),
        },
    )


def gaussian_sums() -> None:
    a, b = random.random((2, 10_000, 3), np.float32)
    w = random.random(10_000, np.float32)
    data = {"a": a, "b": b, "w": w}
    loops = compiled(gaussian_loops)
    contest(
        "Gaussian sum, 10^4 x 10^4",
        {
            "Tilefold": lambda: tf.reduce("w[j] * exp(-sqdist(a[i], b[j]))", data),
            "NumPy": lambda: np.exp(2 * a @ b.T - (a * a).sum(1)[:, None] - (b * b).sum(1)) @ w,
            "SciPy cdist": lambda: np.exp(-cdist(a, b, "sqeuclidean")) @ w,
            "Numba": lambda: loops(a, b, w),
        },
    )


def density() -> None:
    x = random.normal(size=10_000)
    estimate = stats.gaussian_kde(x)
    data = {"x": x, "v": estimate.covariance.item()}
    formula = "exp(-(x[i] - x[j]) ** 2 * (0.5 / v))"
    contest(
        "kernel density, float64, 10^4 x 10^4",
        {
            "Tilefold": lambda: tf.reduce(formula, data) / len(x) / np.sqrt(2 * np.pi * data["v"]),
            "SciPy gaussian_kde": lambda: estimate(x),
        },
    )


def nearest(components: int) -> None:
    a, b = random.random((2, 10_000, components), np.float32)
    loops = compiled(nearest_loops)
    ways = {
        "Tilefold": lambda: tf.reduce("sqdist(a[i], b[j])", {"a": a, "b": b}, fold="argmin"),
        "NumPy": lambda: ((b * b).sum(1) - 2 * a @ b.T).argmin(1),
        "SciPy cdist": lambda: cdist(a, b, "sqeuclidean").argmin(1),
        "Numba": lambda: loops(a, b),
    }
    if components <= 8:
        ways["SciPy KDTree"] = lambda: spatial.KDTree(b).query(a)[1]
    contest(f"nearest in {components}-D, 10^4 x 10^4", ways)


def spectrum() -> None:
    x = random.standard_normal(1 << 20, np.float32)
    contest(
        "DFT of 2^20 reals",
        {
            "Tilefold": lambda: tf.fourier(x),
            "NumPy": lambda: np.fft.fft(x),
            "SciPy": lambda: fft.fft(x),
        },
    )


def series() -> None:
    x = random.random(1 << 24)
    data = {"x": x}
    contest(
        "running sum, float64, 2^24",
        {"Tilefold": lambda: tf.scan("x[j]", data), "NumPy": x.cumsum},
    )
    contest(
        "histogram, float64, 2^24 in 4096 bins",
        {
            "Tilefold": lambda: tf.histogram("x[j]", data, bins=4096, range=(0, 1)),
            "NumPy": lambda: np.histogram(x, 4096, (0, 1))[0],
        },
    )
    few = x[:16]
    contest("sum of 16", {"Tilefold": lambda: tf.reduce("x[j]", {"x": few}), "NumPy": few.sum})


def tiny_gradient() -> None:
    given = a, b, w = [torch.rand(shape, requires_grad=True) for shape in [(16, 3), (16, 3), (16,)]]
    ways = {
        "Tilefold": lambda: tf.reduce("w[j] * exp(-sqdist(a[i], b[j]))", {"a": a, "b": b, "w": w}),
        "PyTorch": lambda: (-((a[:, None] - b) ** 2).sum(-1)).exp() @ w,
    }
    both = {
        name: lambda way=way: torch.autograd.grad(way().sum(), given)[0]
        for name, way in ways.items()
    }
    contest("K7: forward and backward, 16 x 16", both)


def main() -> None:
    print(f"On {len(os.sched_getaffinity(0))} CPU threads, in ms")
    rows()
    gaussian_sums()
    density()
    nearest(3)
    nearest(64)
    spectrum()
    series()
    tiny_gradient()
