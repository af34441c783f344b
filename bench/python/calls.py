"""J2: a formula's first call, its first call from the disk cache, and a repeated tiny call."""

import multiprocessing
import os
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
    "W2": lambda d: tf.scatter(
        "exp(-(k - w[j]) ** 2 / 128)", {"w": d["w"]}, start="w[j] - 32", width=64, bins=4096
    ),
}


def data_of(count: int) -> dict[str, Any]:
    shapes = {"x": (count, 128), "p": (count, 3), "w": (count,)}
    return {name: torch.rand(shape, device="cuda") for name, shape in shapes.items()}


def first_call(name: str) -> float:
    """It is the process's first, so it loads NVRTC too. PyTorch has started CUDA."""
    data = data_of(4096)
    torch.cuda.synchronize()
    start = time.perf_counter()
    CALLS[name](data)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def in_new_process(name: str) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(first_call, (name,))


def main() -> None:
    print("id  first call, s  from the disk cache, ms  repeated on 16 rows, µs")
    tiny = data_of(16)
    for name, call in CALLS.items():
        with tempfile.TemporaryDirectory() as os.environ["TILEFOLD_CACHE"]:
            cold, cached = in_new_process(name), in_new_process(name)
            call(tiny)
            repeated = seconds(lambda: call(tiny), torch.cuda.synchronize)  # noqa: B023
        print(f"{name}  {cold:13.2f}  {1e3 * cached:23.1f}  {1e6 * repeated:23.1f}", flush=True)
