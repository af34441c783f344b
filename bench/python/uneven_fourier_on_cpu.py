"""Uneven Fourier sums beside FINUFFT and ducc0, and a periodogram beside nifty-ls.

It is for one core, so set OMP_NUM_THREADS=1.
"""

import functools
from collections.abc import Callable
from typing import Any

import ducc0
import finufft
import nifty_ls
import numpy as np
from contest import contest
from uneven_fourier import CUBE, LINE, SQUARE, Workload, random

import tilefold as tf


def by_ducc0(own: Workload) -> Callable[[], Any]:
    eps = own.tol or (1e-6 if own.dtype == "complex64" else 1e-14)
    options = dict(coord=2 * np.pi * own.points, forward=True, epsilon=eps, nthreads=1)
    if own.kind == 2:
        return lambda: ducc0.nufft.u2nu(grid=own.values, **options)
    return lambda: ducc0.nufft.nu2u(
        points=own.values, out=np.empty(own.modes, own.dtype), **options
    )


def periodogram(t: Any, y: Any, frequencies: tf.even) -> Any:
    """The cookbook's."""
    doubled = tf.even(2 * frequencies.start, 2 * frequencies.step, frequencies.count)
    y = y - y.mean()
    z = tf.fourier(y, times=t, frequencies=frequencies, tol=1e-9)
    w = tf.fourier(np.full(len(t), 1 / len(t)), times=t, frequencies=doubled, tol=1e-9)
    return 2 * (abs(z) ** 2 - (w.conj() * z * z).real) / ((1 - abs(w) ** 2) * len(t) * (y @ y))


def main() -> None:
    rows = [
        Workload(kind, modes, count, dtype, tol, spread)
        for modes, count in ((LINE, 2**20), (SQUARE, 10**6), ((64,) * 3, 10**6))
        for kind, dtype, tol, spread in (
            (1, "complex128", 1e-9, "uniform"),
            (1, "complex128", 1e-9, "clustered"),
            (2, "complex128", 1e-9, "uniform"),
            (3, "complex128", 1e-9, "uniform"),
            (1, "complex64", 1e-4, "uniform"),
        )
    ]
    rows += [Workload(1, (n,), n, "complex128", 1e-9) for n in (10**3, 10**5)]
    rows.append(Workload(1, CUBE, 10**7, "complex64", 1e-4))
    plan = functools.partial(finufft.Plan, nthreads=1)
    while rows:
        own = rows.pop(0)
        ways: dict[str, Callable[[], Any]] = {
            "Tilefold": functools.partial(tf.fourier, own.values, **own.sides(), tol=own.tol),
            "FINUFFT": own.planned(plan, np.asarray),
        }
        own.report(ways | ({} if own.kind == 3 else {"ducc0": by_ducc0(own)}))

    t, y = np.sort(2000 * random.random(60_000)), random.normal(size=60_000)
    frequencies = tf.even(1, 5e-5, 400_000)
    contest(
        "Lomb-Scargle, 60,000 x 400,000",
        {
            "Tilefold": lambda: periodogram(t, y, frequencies),
            "nifty-ls": lambda: (
                nifty_ls.lombscargle(
                    t, y, fmin=1, fmax=frequencies[-1], Nf=400_000, fit_mean=False, nthreads=1
                ).power
            ),
        },
    )
