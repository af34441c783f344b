"""Each call against NumPy or SciPy, on random shapes and values."""

import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, special
from scipy.spatial.distance import cdist

import tilefold as tf

randoms = st.integers(0, 2**32).map(np.random.default_rng)
extents = st.sampled_from([1, 2, 9, 33, 300, 1100])
FOLDS = {
    name: getattr(np, name) for name in ("sum", "mean", "var", "min", "max", "argmin", "argmax")
} | {"logsumexp": special.logsumexp}


@pytest.mark.parametrize("module", [tf, tf._calls, tf._fourier, tf._watch])
def test_docstrings(module):
    failed, tried = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert tried > 0 and failed == 0


@given(randoms, extents, extents, st.sampled_from("CF"))
def test_folds_of_rows(device, random, rows, columns, order):
    x = np.asarray(random.normal(size=(rows, columns)), order=order)
    results = tf.reduce("2 * x[i,j]", {"x": x}, fold=tuple(FOLDS), device=device)
    for fold, result in zip(FOLDS.values(), results, strict=True):
        assert_allclose(result, fold(2 * x, axis=1), atol=1e-11, strict=True)


@given(randoms, extents, extents)
def test_nearest_neighbours(device, random, targets, sources):
    a, b = random.integers(0, 9, (targets, 3)), random.integers(0, 9, (sources + 3, 3))
    squares, nearest = tf.reduce(
        "sqdist(a[i], b[j])", {"a": a, "b": b}, fold=("min", "argmin"), keep=4, device=device
    )
    exact = cdist(a, b, "sqeuclidean")
    assert_array_equal(nearest, np.argsort(exact, stable=True)[:, :4])
    assert_array_equal(squares, np.sort(exact)[:, :4])


@given(randoms, extents)
def test_forces_skip_the_diagonal(device, random, count):
    p = random.random((count, 3), np.float32)
    forces = tf.reduce("(p[j] - p[i]) / dist(p[i], p[j])", {"p": p}, where="i != j", device=device)
    exact = ((p[None] - p[:, None]) / (cdist(p, p) + np.eye(count))[..., None]).sum(1)
    assert forces.dtype == np.float32
    assert_allclose(forces, exact, atol=1e-6 * count)


@given(randoms, st.lists(st.integers(0, 70), max_size=40))
def test_ragged_rows(device, random, lengths):
    offsets = np.cumsum([0, *lengths])
    x = random.integers(-99, 99, offsets[-1], np.int16)
    rows = np.split(x, offsets[1:])[:-1]
    options = {"offsets": offsets, "device": device}
    assert tf.reduce("x[j]", {"x": x}, **options).tolist() == [row.sum() for row in rows]
    assert tf.scan("x[j]", {"x": x}, **options).tolist() == [v for r in rows for v in r.cumsum()]


@given(randoms, extents, extents, st.booleans(), st.booleans())
def test_scans(device, random, rows, columns, reverse, exclusive):
    x = random.integers(-99, 99, (rows, columns))
    way = slice(None, None, -1 if reverse else 1)
    result = tf.scan("x[i,j]", {"x": x}, reverse=reverse, exclusive=exclusive, device=device)
    assert_array_equal(result, x[:, way].cumsum(1)[:, way] - exclusive * x, strict=True)


@given(randoms, extents, st.floats(-0.99, 0.99))
def test_decay_is_a_filter(device, random, count, a):
    x = random.normal(size=count)
    result = tf.scan("x[j]", {"x": x, "a": a}, decay="a", device=device)
    assert_allclose(result, signal.lfilter([1], [1, -a], x), atol=1e-11)


@given(randoms, extents, extents)
def test_tables(device, random, rows, columns):
    a = random.normal(size=rows)
    result = tf.tabulate("erf(a[i]) * cos(j)", {"a": a}, shape=(None, columns), device=device)
    assert_allclose(result, np.outer(special.erf(a), np.cos(np.arange(columns))), atol=1e-14)


@given(randoms, extents, st.sampled_from([0, 1, 7, 64]), extents)
def test_pulses(device, random, count, width, bins):
    t = random.uniform(-20, bins + 20, count)
    result = tf.scatter("k - t[j]", {"t": t}, start="t[j]", width=width, bins=bins, device=device)
    k = np.arange(bins)[:, None]
    inside = (np.floor(t) <= k) & (k < np.floor(t) + width)
    assert_allclose(result, ((k - t) * inside).sum(1), atol=1e-9)


@given(randoms, extents, extents)
def test_histograms(device, random, count, bins):
    x, w = random.integers(-30, 30, count) / 10, random.random(count)
    data = {"x": x, "w": w}
    counts = tf.histogram("x[j]", data, bins=bins, range=(-2, 2), device=device)
    assert_array_equal(counts, np.histogram(x, bins, (-2, 2))[0], strict=True)
    edges = np.geomspace(0.1, 2, bins + 1)
    weights = tf.histogram("x[j]", data, bins=edges, weight="w[j]", device=device)
    assert_allclose(weights, np.histogram(x, edges, weights=w)[0], atol=1e-11)


@given(randoms, extents, st.sampled_from(["float32", "float64", "complex64", "complex128", "int8"]))
def test_dft(device, random, count, dtype):
    x = random.integers(-9, 9, count) + 1j * random.integers(-9, 9, count)
    x = (x if "complex" in dtype else x.real).astype(dtype)
    result, exact = tf.fourier(x, device=device), np.fft.fft(x)
    assert result.dtype == exact.dtype
    assert_allclose(result, exact, atol=50 * count**0.5 * np.finfo(exact.dtype).eps)


@pytest.mark.parametrize(
    "count", [251, 1 << 15, 7 * 11**4, 61 * 59 * 8, 509 * 512, 16411, 6 * 2053]
)
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (0, 1e-36), (0, 1e30), (0.1, 0)])
def test_long_dfts_keep_their_accuracy(count, dtype, mean, spread):
    x = np.random.default_rng(count).normal(mean, spread, 2 * count)
    x = x.astype("float32").view(dtype)[:count]
    result, exact = tf.fourier(x, device="cpu"), np.fft.fft(x.astype(complex))
    assert result.dtype == np.complex64
    assert np.linalg.norm(result - exact) < 1e-6 * np.linalg.norm(exact)


@pytest.mark.filterwarnings("error")
def test_a_dft_overflows_silently(device):
    assert not np.isfinite(tf.fourier(np.full(64, 3e38, "float32"), device=device)[0])


def test_equal_samples_add_up_accurately():
    x = np.full(255, 0.27986479, "float32")
    total = tf.fourier(x, times=0.3 * np.arange(255), frequencies=[0.0], device="cpu")
    assert_allclose(total, x.sum(dtype=float), rtol=1e-6)


@given(randoms, extents, extents, st.booleans(), st.booleans())
def test_fourier_sums(device, random, samples, count, even_times, even_rates):
    x = random.normal(size=samples)
    times = tf.even(3, 0.5, samples) if even_times else random.uniform(0, 99, samples)
    rates = tf.even(-1, 1 / 512, count) if even_rates else random.uniform(-1, 1, count)
    result = tf.fourier(x, times=times, frequencies=rates, device=device)
    assert_allclose(result, np.exp(-2j * np.pi * np.outer(rates, times)) @ x, atol=1e-9)


def test_an_even_axis_is_indexed_like_its_array():
    axis, array = tf.even(1, 0.5, 5), np.arange(1, 3.5, 0.5)
    for key in (2, -1, np.int32(1), slice(1, 3), [4, 0], array > 2):
        assert_array_equal(axis[key], array[key], strict=True)
    assert list(axis) == array.tolist()


def test_a_long_dft_runs_on_an_fft():
    assert "FFT" in tf.explain(tf.fourier, np.zeros(1 << 20))


def test_phases_keep_their_precision(device):
    impulse = np.zeros(1 << 20, np.float32)
    impulse[-1] = 1
    assert abs(tf.fourier(impulse, frequencies=[0.75], device=device)[0] + 1j) < 1e-6
    times = [2460000.5, 2460000.625]
    assert abs(tf.fourier(np.ones(2, "f"), times=times, frequencies=[4], device=device)[0]) < 1e-6


def test_numbers_are_literals_and_dtype_converts(device):
    x = np.array([1, 2], np.float32)
    for number in (3, 3.0, np.float64(3), np.int8(3), np.float16(3)):
        total = tf.reduce("c * x[j]", {"x": x, "c": number}, device=device)
        assert total == 9 and type(total) is np.float32
    for dtype in ("float64", float, np.float64, np.dtype("d")):
        assert tf.reduce("x[j]", {"x": x}, dtype=dtype, device=device).dtype == np.float64


def test_explain_writes_nothing(device):
    out = np.full(2, 7.0)
    said = tf.explain(tf.reduce, "a[i] * a[j]", {"a": [1.0, 2.0]}, out=out, device=device)
    assert f"plan: {device}" in said and ("struct" in said) == (device == "gpu")
    assert out.tolist() == [7, 7]
    assert tf.reduce("a[j]", {"a": [1, 2]}) == 3
