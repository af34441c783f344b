"""python -m sweep DEVICE FILE.csv [--only REGEX], from bench/python.

Checks and times every case whose "operation/axis/name" matches, and writes a line for each. It
needs PyTorch, and on a GPU CuPy.
"""

import argparse
import csv
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tilefold._core import scratch_peak

from . import bins, machine, pairs, rows, spectra
from .case import Case, Data, Series
from .limits import LEAST_US, STEP

COLUMNS = (
    "operation",
    "axis",
    "series",
    "point",
    "us",
    "ceiling_us",
    "bound",
    "bytes",
    "scratch",
    "step",
)
TOLERANCE = 1e-4  # an alternating sum loses digits


class Timing(NamedTuple):
    point: int
    case: Case
    taken: float
    least: float


def is_right(series: Series, point: int) -> bool:
    case = series.case(point)
    case.run()
    found, exact = case.check()
    error = float((found - exact).abs().double().norm() / (exact.abs().double().norm() + 1e-300))
    if not error < TOLERANCE:
        print(f"{name_of(series)} errs by {error:.1e} at {point}", file=sys.stderr)
    return error < TOLERANCE


def name_of(series: Series) -> str:
    return f"{series.operation}/{series.axis}/{series.name}"


def timed(series: Series, rates: machine.Rates, device: str) -> Iterator[tuple[object, ...]]:
    """A line for each case. Where it seems to make a step, it is timed in turns with the last."""
    before = None
    for point in series.points:
        case = series.case(point)
        if device == "cuda":
            scratch_peak()  # resets it
        taken = machine.seconds(case.run, device)
        held = sum(x.nbytes for x in (*case.reads, *case.writes))
        sizes = held, scratch_peak() if device == "cuda" else ""
        least, bound = rates.ceiling(case)
        least *= case.allowance
        if case.peer:
            least, bound = max((least, bound), (machine.seconds(case.peer, device), "peer"))
        step = ""
        if (
            before
            and before.point == point - 1
            and 1e6 * min(least, before.least) >= LEAST_US[device]
        ):
            ratio = taken / before.taken * before.least / least
            if max(ratio, 1 / ratio) > STEP:
                ratio = machine.in_turns(before.case, case, device) * before.least / least
            step = f"{max(ratio, 1 / ratio):.3f}"
        before = Timing(point, case, taken, least)
        times = (f"{1e6 * time:.4g}" for time in (taken, least))
        yield series.operation, series.axis, series.name, point, *times, bound, *sizes, step


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("device", choices=("cpu", "cuda"))
    parser.add_argument("file", type=argparse.FileType("w"))
    parser.add_argument("--only", default="", type=re.compile)
    given = parser.parse_args()
    rates = machine.measure(given.device)
    print(rates, file=sys.stderr)
    data = Data(given.device)
    chosen = [
        series
        for part in (rows, pairs, bins, spectra)
        for series in part.series(data)
        if given.only.search(name_of(series))
    ]
    wanted = [(series, point) for series in chosen for point in series.points]
    # On a GPU, many threads share the time that kernels take to compile.
    threads = min(len(os.sched_getaffinity(0)), 12) if given.device == "cuda" else 1
    with ThreadPoolExecutor(threads) as pool:
        by_point = sorted(wanted, key=lambda one: one[1])
        wrong = list(pool.map(lambda one: is_right(*one), by_point)).count(False)
    print(f"{len(wanted)} cases checked", file=sys.stderr)
    lines = csv.writer(given.file, lineterminator="\n")
    lines.writerow(COLUMNS)
    for series in chosen:
        lines.writerows(timed(series, rates, given.device))
        given.file.flush()
    if wrong:
        sys.exit(f"{wrong} results are wrong")


if __name__ == "__main__":
    main()
