"""Derivatives of Fourier sums by values, times and frequencies, and their maps."""

import jax
import numpy as np
import pytest
import torch
from jax.test_util import check_grads
from numpy.testing import assert_allclose

import tilefold as tf

GRID = (tf.even(0.5, 0.3, 3), tf.even(-1, 0.7, 2))
# The shapes of values, times and frequencies, or an even side.
CASES = {
    "one axis": ((4,), (4,), (3,)),
    "even frequencies": ((4,), (4,), GRID[0]),
    "default times": ((2, 4), None, (3,)),
    "two axes": ((4,), (4, 2), (3, 2)),
    "to a grid": ((2, 4), (4, 2), GRID),
    "from a grid": ((2, 3, 2), GRID, (2, 4, 2)),
    "own times": ((2, 3, 4), (2, 1, 4), (3, 5)),
    "dft": ((2, 3, 2), GRID, None),
}


def case(name, is_complex=True, **options):
    random, arrays, fixed = np.random.default_rng(1), {}, {}
    for key, own in zip(("values", "times", "frequencies"), CASES[name], strict=True):
        if type(own) is tuple and type(own[0]) is int:
            arrays[key] = random.normal(size=own)
        else:
            fixed[key] = own
    arrays["values"] = arrays["values"] * (1 + 0.5j if is_complex else 1)
    return lambda *x: tf.fourier(**dict(zip(arrays, x, strict=True)), **fixed, **options), list(
        arrays.values()
    )


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("is_complex", "method"), [(True, "nufft"), (False, None)])
def test_pytorch(device, name, is_complex, method):
    call, arrays = case(name, is_complex, method=method)
    where = "cuda" if device == "gpu" else "cpu"
    tensors = [torch.tensor(x, requires_grad=True, device=where) for x in arrays]
    assert torch.autograd.gradcheck(call, tensors, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(call, tensors, fast_mode=True)


@pytest.mark.parametrize("name", ["even frequencies", "two axes", "from a grid", "own times"])
def test_jax(name):
    call, arrays = case(name, method="nufft")
    with jax.enable_x64(True):
        check_grads(jax.jit(call), [jax.numpy.asarray(x) for x in arrays], order=1, eps=1e-6)
        exact = jax.grad(lambda *x: abs(call(*x)).sum(), range(len(arrays)))(*arrays)
    found = jax.grad(lambda *x: abs(call(*x)).sum(), range(len(arrays)))(*arrays)
    for single, double in zip(found, exact, strict=True):
        assert_allclose(single, double, atol=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_each_array_may_be_mapped(name):
    call, arrays = case(name)
    for place in range(len(arrays)):
        several = np.stack([arrays[place], 2 * arrays[place]], -1)
        each = [call(*arrays[:place], several[..., k], *arrays[place + 1 :]) for k in range(2)]
        given = [*arrays[:place], several, *arrays[place + 1 :]]
        axes = tuple(-1 if k == place else None for k in range(len(arrays)))
        assert_allclose(torch.vmap(call, axes)(*map(torch.tensor, given)), each, atol=1e-12)
    with jax.enable_x64(True):
        assert_allclose(jax.vmap(call, axes)(*map(jax.numpy.asarray, given)), each, atol=1e-12)


def test_a_periodograms_slope_at_julian_dates_keeps_a_loose_tolerance():
    random = np.random.default_rng(2)
    times, values = 2460000 + 100 * random.random(3000), random.normal(size=3000)
    start = random.random(2000)

    def slope(**options):
        frequencies = torch.tensor(start, requires_grad=True)
        sums = tf.fourier(torch.tensor(values), times=times, frequencies=frequencies, **options)
        return torch.autograd.grad((sums.real**2 + sums.imag**2).sum(), frequencies)[0]

    exact = slope(method="direct")
    assert (slope(tol=1e-4, method="nufft") - exact).norm() < 1e-3 * exact.norm()


def test_a_far_sample_of_no_weight_leaves_a_float32_gradient_accurate():
    random = np.random.default_rng(4)
    times, values, start = random.random(500), random.normal(size=500), random.random(20)
    times[0], values[0] = 2460000, 0

    def slope(dtype):
        frequencies = torch.tensor(start, requires_grad=True)
        sums = tf.fourier(torch.tensor(values, dtype=dtype), times=times, frequencies=frequencies)
        return torch.autograd.grad(sums.abs().sum(), frequencies)[0]

    assert (slope(torch.float32) - slope(torch.float64)).norm() < 1e-5 * slope(torch.float64).norm()


def test_jax_runs_a_traced_sum_through_a_grid():
    random = np.random.default_rng(3)
    values, times = random.normal(size=5000).astype("float32"), random.random(5000)

    def call(x):
        return tf.fourier(x, times=times, frequencies=tf.even(0, 1, 5000))

    assert "non-uniform FFT" in tf.explain(
        tf.fourier, values, times=times, frequencies=tf.even(0, 1, 5000)
    )
    assert (np.asarray(jax.jit(call)(values)) == call(values)).all()
