"""Gradients, batches and Sinkhorn's iterations on a GPU, beside KeOps on the same tensors."""

import gc
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from contest import contest, run_rows
from pykeops.torch import LazyTensor

import tilefold as tf
from tilefold._core import scratch_peak

GAUSSIAN_SUM = "w[j] * exp(-sqdist(a[i], b[j]))"

Way = Callable[[], Sequence[Any]]  # gives its outputs and gradients


def memory_ratio(inputs: Sequence[Any], run: Way) -> float:
    """The peak of PyTorch's memory and Tilefold's scratch, over the inputs' and results' bytes."""
    given = sum(x.nbytes for x in inputs)
    gc.collect()
    torch.cuda.synchronize()
    unrelated = torch.cuda.memory_allocated() - given  # such as cuBLAS's workspace
    torch.cuda.reset_peak_memory_stats()
    scratch_peak()  # resets it
    results = run()
    torch.cuda.synchronize()
    peak = torch.cuda.max_memory_allocated() - unrelated + scratch_peak()
    return float(peak / (given + sum(x.nbytes for x in results)))


def to_numpy(results: Sequence[Any]) -> Any:
    return np.concatenate([x.numpy(force=True).ravel() for x in results])


def race(workload: str, inputs: Sequence[Any], ours: Way, by_keops: Way) -> None:
    ratio = memory_ratio(inputs, ours)
    contest(workload, {"Tilefold": ours, "KeOps": by_keops}, torch.cuda.synchronize, to_numpy)
    print(f"{'':46} Tilefold's memory {ratio:.2f}", flush=True)


def uniform(*shape: int) -> Any:
    return torch.rand(shape, device="cuda")


def clouds(*shape: int) -> tuple[Any, Any, Any]:
    """Targets, sources and weights."""
    return uniform(*shape, 3), uniform(*shape, 3), uniform(*shape)


def gaussian_sum(a: Any, b: Any, w: Any, **options: Any) -> Any:
    return tf.reduce(GAUSSIAN_SUM, {"a": a, "b": b, "w": w}, **options)


def lazy_gaussian_sum(a: Any, b: Any, w: Any, ranges: Sequence[Any] | None = None) -> Any:
    squares = LazyTensor(a[..., :, None, :]).sqdist(LazyTensor(b[..., None, :, :]))
    terms = (-squares).exp() * LazyTensor(w[..., None, :, None])
    return terms.sum(a.ndim - 1, ranges=ranges).view(a.shape[:-1])


def gradients(count: int, *, of_all: bool) -> None:
    a, b, w = clouds(count)
    upstream = uniform(count)
    wanted = [x.requires_grad_() for x in ((a, b, w) if of_all else (a,))]

    def there_and_back(forward: Callable[[Any, Any, Any], Any]) -> Sequence[Any]:
        sums = forward(a, b, w)
        return sums, *torch.autograd.grad(sums, wanted, upstream)

    race(
        f"G1 {count:,} x {count:,}, {'all gradients' if of_all else 'those of targets'}",
        [a, b, w, upstream],
        lambda: there_and_back(gaussian_sum),
        lambda: there_and_back(lazy_gaussian_sum),
    )


def batches(count: int, size: int) -> None:
    a, b, w = clouds(count, size)
    race(
        f"G2 {count:,} clouds of {size:,}, batch",
        [a, b, w],
        lambda: [gaussian_sum(a, b, w, batch=("a", "b", "w"))],
        lambda: [lazy_gaussian_sum(a, b, w)],
    )


def even_segments(count: int, size: int) -> None:
    """KeOps takes these as a batch."""
    a, b, w = clouds(count * size)
    offsets = size * torch.arange(count + 1, device=a.device)
    stacked = [x.unflatten(0, (count, size)) for x in (a, b, w)]
    race(
        f"G2 {count:,} clouds of {size:,}, segments",
        [a, b, w, offsets],
        lambda: [gaussian_sum(a, b, w, segments=(offsets, offsets))],
        lambda: [lazy_gaussian_sum(*stacked)],
    )


def uneven_segments(count: int, least: int, most: int) -> None:
    """The density of sizes falls as size^-2, so that 1 / size is uniform."""
    sizes = np.rint(1 / np.random.default_rng(0).uniform(1 / most, 1 / least, count)).astype(int)
    a, b, w = clouds(int(sizes.sum()))
    offsets = torch.tensor([0, *sizes.cumsum()], device=a.device)
    blocks = torch.stack([offsets[:-1], offsets[1:]], dim=1)
    ends = torch.arange(1, count + 1, device=a.device)  # each block of i has one block of j
    ranges = (blocks, ends, blocks) * 2
    race(
        f"G2 {count:,} clouds of {sizes.min():,} to {sizes.max():,}, segments",
        [a, b, w, offsets],
        lambda: [gaussian_sum(a, b, w, segments=(offsets, offsets))],
        lambda: [lazy_gaussian_sum(a, b, w, ranges)],
    )


def sinkhorn(count: int, iterations: int) -> None:
    """Between equal masses, in units of length that make the temperature 1."""
    x, y = 10 * uniform(count, 3), 10 * uniform(count, 3)

    def log_sums(a: Any, b: Any, h: Any) -> Any:
        return tf.reduce("h[j] - sqdist(a[i], b[j])", {"a": a, "b": b, "h": h}, fold="logsumexp")

    def lazy_log_sums(a: Any, b: Any, h: Any) -> Any:
        squares = LazyTensor(a[:, None]).sqdist(LazyTensor(b[None]))
        return (LazyTensor(h[None, :, None]) - squares).logsumexp(1).view(-1)

    def potentials(reduction: Callable[[Any, Any, Any], Any]) -> Sequence[Any]:
        g = y.new_zeros(count)
        for _ in range(iterations):
            f = math.log(count) - reduction(x, y, g)
            g = math.log(count) - reduction(y, x, f)
        return f, g

    race(
        f"G3 {iterations} Sinkhorn iterations, {count:,} x {count:,}",
        [x, y],
        lambda: potentials(log_sums),
        lambda: potentials(lazy_log_sums),
    )


ROWS: list[Callable[[], None]] = [
    partial(gradients, 1 << 18, of_all=True),
    partial(gradients, 1 << 18, of_all=False),
    partial(batches, 1024, 512),
    partial(even_segments, 1024, 512),
    partial(uneven_segments, 1024, 16, 16_384),
    partial(sinkhorn, 100_000, 50),
]


def main() -> None:
    print(f"On an {torch.cuda.get_device_name()}, in ms")
    print("Memory is the peak, over the bytes of the inputs, outputs and gradients")
    run_rows(ROWS)
