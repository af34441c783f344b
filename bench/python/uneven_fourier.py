"""Uneven Fourier sums on the GPU, beside cuFINUFFT. `uneven_fourier_on_cpu.py` shares the rest.

A time is that of a whole call, but for a peer's plan. An error is that of 64 results, against a
direct sum in float64.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from contest import seconds

import tilefold as tf

random = np.random.default_rng(0)


@dataclass
class Workload:
    """Its `kind` is FINUFFT's: 1 from points to modes, 2 the reverse, and 3 between points."""

    kind: int
    modes: tuple[int, ...]
    count: int
    dtype: str
    tol: float | None = None
    spread: str = "uniform"

    def __str__(self) -> str:
        modes = " x ".join(map(str, self.modes))
        way = {1: "to", 2: "from", 3: "to as many, over"}[self.kind]
        return f"{self.count} {self.spread} points {way} {modes}, {self.dtype}, tol {self.tol}"

    @functools.cached_property
    def points(self) -> Any:
        """Within one period. Those that are not uniform lie on spokes, or in five seasons."""
        x = random.random((self.count, len(self.modes))) - 0.5
        if self.spread == "uniform":
            return x
        if len(self.modes) == 1:
            return random.integers(-2, 3, x.shape) / 5 + x / 100
        spokes = random.normal(size=(500, x.shape[1]))
        return x[:, :1] * random.choice(spokes / np.linalg.norm(spokes, axis=1)[:, None], len(x))

    @functools.cached_property
    def far_points(self) -> Any:
        return (random.random(self.points.shape) - 0.5) * self.modes

    @functools.cached_property
    def values(self) -> Any:
        shape = self.modes if self.kind == 2 else self.count
        return (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(self.dtype)

    def sides(self, move: Callable[[Any], Any] = np.asarray) -> dict[str, Any]:
        grid = tuple(tf.even(-(n // 2), 1, n) for n in self.modes)
        other = move(self.far_points) if self.kind == 3 else grid
        names = ("frequencies", "times") if self.kind == 2 else ("times", "frequencies")
        return dict(zip(names, (move(self.points), other), strict=True))

    def report(
        self,
        ways: Mapping[str, Callable[[], Any]],
        wait: Callable[[], object] = lambda: None,
        to_numpy: Callable[[Any], Any] = np.asarray,
    ) -> None:
        """Prints a line of milliseconds and errors."""
        sides = self.sides()
        some = random.integers(0, np.prod(self.modes) if self.kind == 1 else self.count, 64)
        if self.kind == 1:
            at = np.stack(np.unravel_index(some, self.modes), 1) - np.array(self.modes) // 2
        else:
            at = sides["frequencies"][some]
        wide = self.values.astype(complex)
        exact = tf.fourier(wide, times=sides["times"], frequencies=at, method="direct")
        cells = []
        for name, run in ways.items():
            try:
                result = to_numpy(run()).ravel()[some]
            except RuntimeError:
                if name == "Tilefold":
                    raise
                cells.append(f"{name} refuses")  # a tolerance that its float32 points cannot keep
                continue
            error = np.linalg.norm(result - exact) / np.linalg.norm(exact)
            cells.append(f"{name} {1000 * seconds(run, wait):.3g} ({error:.0e})")
        print(f"{self!s:76}", ", ".join(cells), flush=True)

    def planned(self, plan: Callable[..., Any], move: Callable[[Any], Any]) -> Callable[[], Any]:
        """The call of FINUFFT or cuFINUFFT, which takes its points in the values' precision."""
        real = self.values.real.dtype
        eps = self.tol or (1e-6 if real == np.float32 else 1e-14)
        made = plan(
            self.kind,
            len(self.modes) if self.kind == 3 else self.modes,
            eps=eps,
            isign=-1,
            dtype=self.dtype,
        )
        near = [move(np.ascontiguousarray(2 * np.pi * x, real)) for x in self.points.T]
        far = [
            move(np.ascontiguousarray(x, real)) for x in self.far_points.T[: 3 * (self.kind == 3)]
        ]
        values = move(self.values)

        def run() -> Any:
            made.setpts(*near, **dict(zip("stu", far, strict=False)))
            return made.execute(values)

        return run


LINE, SQUARE, CUBE = (2**20,), (512, 512), (128,) * 3


def main() -> None:
    import cufinufft
    import torch

    move = functools.partial(torch.tensor, device="cuda")
    rows = [Workload(1, LINE, count, "complex64") for count in (2**20, 10**7)]
    rows += [Workload(kind, LINE, 2**20, "complex64") for kind in (2, 3)]
    for modes, count in ((SQUARE, 10**6), (CUBE, 10**7)):
        rows += [Workload(kind, modes, count, "complex64", 1e-5) for kind in (1, 2)]
        rows.append(Workload(1, modes, count, "complex128", 1e-9))
        rows.append(Workload(1, modes, count, "complex64", 1e-5, "clustered"))
    rows.append(Workload(1, LINE, 10**7, "complex64", None, "clustered"))
    while rows:
        own = rows.pop(0)
        ours = functools.partial(tf.fourier, move(own.values), **own.sides(move), tol=own.tol)
        peer = own.planned(cufinufft.Plan, move)
        own.report(
            {"Tilefold": ours, "cuFINUFFT": peer},
            torch.cuda.synchronize,
            lambda x: x.numpy(force=True),
        )
