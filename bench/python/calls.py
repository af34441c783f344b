"""J2: a formula's first call, its first call from the disk cache, and a repeated tiny call."""

import functools
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from contest import seconds

import tilefold as tf

CALLS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "R1": lambda d: tf.reduce("exp(sin(x[i,j]))", {"x": d["x"]}),
    "P1": lambda d: tf.reduce("w[j] * exp(-sqdist(p[i], p[j]))", {"p": d["p"], "w": d["w"]}),
    "T1": lambda d: tf.tabulate("w[i] * sin(float32(j))", {"w": d["w"]}, shape=(None, 16)),
    "S1": lambda d: tf.scan("exp(sin(x[i,j]))", {"x": d["x"]}),
    "S2": lambda d: tf.scan("exp(sin(x[j]))", {"x": d["long"]}),
    "W2": lambda d: tf.scatter(
        "exp(-(k - w[j]) ** 2 / 128)", {"w": d["w"]}, start="w[j] - 32", width=64, bins=4096
    ),
}


def data_of(count: int) -> dict[str, Any]:
    shapes = {"x": (count, 128), "p": (count, 3), "w": (count,), "long": (count * 128,)}
    return {name: torch.rand(shape, device="cuda") for name, shape in shapes.items()}


def first_call(name: str, cache: str) -> float:
    """It is the process's first, so it loads NVRTC too. PyTorch has started CUDA."""
    os.environ["TILEFOLD_CACHE"] = cache
    data = data_of(4096)
    torch.cuda.synchronize()
    start = time.perf_counter()
    CALLS[name](data)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def first_calls(name: str) -> list[float]:
    """In two new processes, which share a cache that starts empty."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch"])
    with tempfile.TemporaryDirectory() as cache, processes.Pool(1, maxtasksperchild=1) as pool:
        return [pool.apply(first_call, (name, cache)) for _ in range(2)]


def main() -> None:
    print("id  first call, s  from the disk cache, ms  repeated on 16 rows, µs")
    tiny = data_of(16)
    for name, call in CALLS.items():
        trials = [first_calls(name) for _ in range(3)]
        cold, cached = map(statistics.median, zip(*trials, strict=True))
        repeated = seconds(functools.partial(call, tiny), torch.cuda.synchronize)
        print(f"{name}  {cold:13.2f}  {1e3 * cached:23.1f}  {1e6 * repeated:23.1f}", flush=True)
