"""Tilefold on PyTorch's tensors, beside KeOps, torch.compile, JAX and CuPy on the same data."""

import os
from collections.abc import Callable
from typing import Any

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import torch
from contest import contest
from pykeops.torch import LazyTensor

import tilefold as tf

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax.config.update("jax_default_matmul_precision", "highest")

Function = Callable[..., Any]


def to_numpy(result: Any) -> Any:
    if isinstance(result, torch.Tensor):
        return result.numpy(force=True)
    return result.get() if isinstance(result, cupy.ndarray) else np.asarray(result)


def race(
    workload: str,
    inputs: list[Any],
    ours: Function,
    *,
    by_torch: Function,
    by_jax: Function,
    by_cupy: Function,
    by_keops: Function | None = None,
) -> None:
    torch.compiler.reset()
    compiled, jitted = torch.compile(by_torch, dynamic=False), jax.jit(by_jax)
    of_jax = [jnp.asarray(x.numpy(force=True)) for x in inputs]
    of_cupy = [cupy.from_dlpack(x) for x in inputs]
    last = [of_jax[0]]

    def run_jax() -> Any:
        last[0] = jitted(*of_jax)
        return last[0]

    def wait() -> None:
        last[0].block_until_ready()
        torch.cuda.synchronize()

    ways = {"Tilefold": lambda: ours(*inputs)}
    if by_keops:
        ways["KeOps"] = lambda: by_keops(*inputs)
    ways["torch.compile"] = lambda: compiled(*inputs)
    ways["JAX"] = run_jax
    ways["CuPy"] = lambda: by_cupy(*of_cupy)
    contest(workload, ways, wait, to_numpy)
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


def uniform(*shape: int) -> Any:
    return torch.rand(shape, device="cuda")


def squares(a: Any, b: Any) -> Any:
    """By components, which both compilers fuse best."""
    return sum((a[:, None, c] - b[None, :, c]) ** 2 for c in range(3))


def lazy_squares(a: Any, b: Any) -> Any:
    return LazyTensor(a[:, None]).sqdist(LazyTensor(b[None]))


def rows() -> None:
    x = [10 * uniform(256_000, 128)]
    row_sums = cupy.ReductionKernel("T v", "T z", "exp(sin(v))", "a + b", "z = a", "0")
    terms = cupy.ElementwiseKernel("T x", "T y", "y = exp(sin(x))")
    race(
        "row sums of exp(sin x), 256,000 x 128",
        x,
        lambda x: tf.reduce("exp(sin(x[i,j]))", {"x": x}),
        by_torch=lambda x: x.sin().exp().sum(1),
        by_jax=lambda x: jnp.exp(jnp.sin(x)).sum(1),
        by_cupy=lambda x: row_sums(x, axis=1),
    )
    race(
        "row scans of the same",
        x,
        lambda x: tf.scan("exp(sin(x[i,j]))", {"x": x}),
        by_torch=lambda x: x.sin().exp().cumsum(1),
        by_jax=lambda x: jnp.exp(jnp.sin(x)).cumsum(1),
        by_cupy=lambda x: terms(x).cumsum(1),
    )


def gaussian_sums(count: int) -> None:
    sums = cupy.ReductionKernel(
        "T x, T y, T z, T p, T q, T r, T w",
        "T total",
        "w * exp(-((x - p) * (x - p) + (y - q) * (y - q) + (z - r) * (z - r)))",
        "a + b",
        "total = a",
        "0",
    )
    race(
        f"Gaussian sum, {count:,} x {count:,}",
        [uniform(count, 3), uniform(count, 3), uniform(count)],
        lambda a, b, w: tf.reduce("w[j] * exp(-sqdist(a[i], b[j]))", {"a": a, "b": b, "w": w}),
        by_keops=lambda a, b, w: ((-lazy_squares(a, b)).exp() * LazyTensor(w[None, :, None])).sum(
            1
        ),
        by_torch=lambda a, b, w: (w * (-squares(a, b)).exp()).sum(1),
        by_jax=lambda a, b, w: (w * jnp.exp(-squares(a, b))).sum(1),
        by_cupy=lambda a, b, w: sums(*a.T[:, :, None], *b.T, w, axis=1),
    )


def nearest(count: int, components: int) -> None:
    def by_product(a: Any, b: Any) -> Any:
        return ((b * b).sum(1) - 2 * a @ b.T).argmin(1)

    def directly(a: Any, b: Any) -> Any:
        return squares(a, b).argmin(1)

    race(
        f"nearest in {components}-D, {count:,} x {count:,}",
        [uniform(count, components), uniform(count, components)],
        lambda a, b: tf.reduce("sqdist(a[i], b[j])", {"a": a, "b": b}, fold="argmin"),
        by_keops=lambda a, b: lazy_squares(a, b).argmin(1),
        by_torch=directly if components == 3 else by_product,
        by_jax=directly if components == 3 else by_product,
        by_cupy=by_product,
    )


def weighted_histogram(bins: int) -> None:
    race(
        f"weights of 2^24 values in {bins:,} bins",
        [uniform(1 << 24), uniform(1 << 24)],
        lambda x, w: tf.histogram("x[j]", {"x": x, "w": w}, bins=bins, range=(0, 1), weight="w[j]"),
        by_torch=lambda x, w: w.new_zeros(bins).index_add_(0, (x * bins).long(), w),
        by_jax=lambda x, w: jnp.zeros(bins).at[(x * bins).astype(int)].add(w),
        by_cupy=lambda x, w: cupy.histogram(x, bins, (0, 1), weights=w)[0],
    )


def main() -> None:
    print(f"On an {torch.cuda.get_device_name()}, in ms")
    torch.manual_seed(1)
    rows()
    for count in (100, 10_000, 100_000):
        gaussian_sums(count)
    nearest(40_000, 3)
    nearest(40_000, 64)
    weighted_histogram(4096)
    weighted_histogram(1 << 20)
