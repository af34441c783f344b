"""Calls with `memory=`. The engine's own tests cut every kind of call into pieces."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

X = np.random.default_rng(1).normal(size=400_000)
DATA = {"x": X, "m": X.reshape(500, -1), "a": X[:90]}


@pytest.mark.parametrize(
    ("call", "operands", "options"),
    [
        (tf.reduce, ("m[i,j]", DATA), {"fold": "var"}),
        (tf.reduce, ("abs(a[i] - x[j])", DATA), {"fold": "argmin", "keep": 3}),
        (tf.scan, ("x[j]", DATA), {"decay": "0.999"}),
        (tf.tabulate, ("m[i,j] * i", DATA), {}),
        (tf.scatter, ("x[j] * k", DATA), {"start": "j % 50", "width": 3, "bins": 40}),
        (tf.histogram, ("x[j]", DATA), {"bins": 30, "range": (-2, 2)}),
        (tf.fourier, (X,), {"frequencies": [0.1, 0.25]}),
    ],
)
def test_ten_times_the_budget(device, call, operands, options):
    within = options | {"memory": X.nbytes // 10, "device": device}
    result = call(*operands, **within)
    assert_allclose(result, call(*operands, **options), rtol=1e-9, atol=1e-7, strict=True)
    assert_array_equal(call(*operands, **within), result)


@pytest.mark.parametrize(
    ("memory", "count"),
    [(4096, 4096), (2e9, 2 * 10**9), ("2 GB", 2 * 10**9), ("1.5mib", 3 << 19), ("64k", 64000)],
)
def test_the_plan_has_the_budget(memory, count):
    assert f"within {count} B" in tf.explain(tf.reduce, "x[j]", DATA, memory=memory)


@pytest.mark.parametrize("memory", [0, -1, 2.5, "", "much", "2 GB of it", "1e999", [1], 2**70])
def test_bad_budgets(memory):
    with pytest.raises((ValueError, TypeError), match=r"^memory "):
        tf.reduce("x[j]", DATA, memory=memory)


def test_comm_and_split_go_together():
    with pytest.raises(ValueError, match="comm is missing"):
        tf.reduce("x[j]", DATA, split="x")


def test_an_fft_must_fit(device):
    with pytest.raises(ValueError, match=r"memory= is 10000 bytes.* an FFT cannot run in pieces"):
        tf.fourier(X, memory=10_000, device=device)
    assert_allclose(tf.fourier(X, memory="1GB", device=device), np.fft.fft(X), atol=1e-8)


def test_there_are_no_gradients():
    x = pytest.importorskip("torch").ones(5, requires_grad=True)
    with pytest.raises(ValueError, match="a call with memory= has no gradients"):
        tf.reduce("x[j]", {"x": x}, memory="1GB")
    assert tf.reduce("x[j]", {"x": x.detach()}, memory="1GB") == 5


def test_many_pairs_under_a_small_budget(gpu):
    data = {"a": np.arange(200_000) % 7, "b": np.arange(200_000)}
    sums = tf.reduce("a[i] * b[j]", data, memory="300KB", device="gpu")
    assert_array_equal(sums, data["a"] * data["b"].sum())


def test_mapped_files_in_and_out(device, tmp_path):
    np.save(tmp_path / "x.npy", X)
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", X.dtype, X.shape)
    data = {"x": np.load(tmp_path / "x.npy", mmap_mode="r")}
    tf.scan("x[j]", data, fold="max", out=out, memory="300KB", device=device)
    assert_array_equal(np.load(tmp_path / "out.npy"), np.maximum.accumulate(X))


def test_the_default_budget_is_half_of_the_card(gpu):
    plan = tf.explain(tf.reduce, "x[j]", {"x": np.zeros(1 << 25)}, device="gpu")
    pieces, budget = map(int, re.search(r"(\d+) pieces within (\d+) B", plan).groups())
    assert pieces > 1 and budget == tf._core.list_gpus()[0][2] // 2
