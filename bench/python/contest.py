"""Times several ways to one result, and checks that they agree."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def seconds(run: Callable[[], object], wait: Callable[[], object]) -> float:
    """The median of 7 batches of at least 20 ms, by the host's clock; of 3 past half a second."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    first = batch(1)
    return statistics.median(batch(1 + int(0.02 / first)) for _ in range(3 if first > 0.5 else 7))


def contest(
    workload: str,
    ways: Mapping[str, Callable[[], Any]],
    wait: Callable[[], object] = lambda: None,
    to_numpy: Callable[[Any], Any] = np.asarray,
) -> None:
    """Prints a line of milliseconds. Every way must agree with the first."""
    cells = []
    expected = None
    for name, run in ways.items():
        result = to_numpy(run()).ravel()
        expected = result if expected is None else expected
        if not agree(result, expected):
            raise RuntimeError(f"{workload}: {name} disagrees with {next(iter(ways))}")
        cells.append(f"{name} {1000 * seconds(run, wait):.3g}")
    print(f"{workload:46}", ", ".join(cells), flush=True)


def agree(result: Any, expected: Any) -> bool:
    if expected.dtype.kind == "i":  # rounding may move a few near ties, or values on an edge
        return bool(np.mean(result != expected) < 0.01)
    return bool(np.linalg.norm(result - expected) <= 1e-3 * np.linalg.norm(expected))
