"""Times several ways to one result, and checks that they agree."""

import statistics
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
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


def run_rows(rows: Sequence[Callable[[], object]]) -> None:
    """Runs each from the same state of PyTorch. A row that fails does not stop the others."""
    import torch

    failures = 0
    for row in rows:
        torch.manual_seed(1)
        torch.cuda.empty_cache()  # a reused block may be larger than its tensor
        try:
            row()
        except Exception:
            traceback.print_exc()
            failures += 1
    if failures:
        sys.exit(f"{failures} of {len(rows)} rows failed")
