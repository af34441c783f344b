"""Fourier sums with several axes and batches, through a grid and directly."""

import itertools
from fractions import Fraction

import finufft
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

OWN_ERROR = {"complex64": 1e-6, "complex128": 4e-15}
METHODS = pytest.mark.parametrize("method", ["nufft", "direct"])
AXES = pytest.mark.parametrize("axes", [1, 2, 3])
SIDES = pytest.mark.parametrize("sides", ["given even", "even given", "given given", "even even"])


@pytest.fixture
def random():
    return np.random.default_rng(26)


def error(result, exact):
    assert result.shape == exact.shape
    return np.linalg.norm(result - exact) / np.linalg.norm(exact)


def noise(random, shape, dtype="complex128"):
    return (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(dtype)


def problem(random, axes, sides, count=300, origin=0.0):
    """The shape of a signal, and the call's two sides. Their spans multiply to a few cycles."""
    counts = [(count,), (count // 15, 15), (count // 50, 5, 10)][axes - 1]
    made = {}
    for name, side, start in zip(
        ("times", "frequencies"), sides.split(), (origin, -1), strict=True
    ):
        if side == "even":
            made[name] = tuple(tf.even(start, 2.9 / n, n) for n in counts)
        else:
            made[name] = start + 3 * random.random((count, axes) if axes > 1 else count)
    return counts if sides.startswith("even") else (count,), made


def points_of(side):
    if not isinstance(side, tuple):
        return side.reshape(len(side), -1), side.shape[:1]
    shape = tuple(map(len, side))
    return np.stack(np.meshgrid(*side, indexing="ij"), -1).reshape(-1, len(side)), shape


def dense(values, times, frequencies):
    (t, own), (f, shape) = points_of(times), points_of(frequencies)
    batches = values.shape[: values.ndim - len(own)]
    return (values.reshape(-1, len(t)) @ np.exp(-2j * np.pi * t @ f.T)).reshape(batches + shape)


@AXES
@SIDES
@METHODS
def test_a_batch_against_numpy(device, random, axes, sides, method):
    shape, both = problem(random, axes, sides)
    values = noise(random, (2, 3, *shape))
    result = tf.fourier(values, **both, method=method, device=device)
    assert error(result, dense(values, **both)) < 3e-14
    one = tf.fourier(values[1, 2].real, **both, method=method, device=device)
    assert error(one, dense(values[1, 2].real, **both)) < 3e-14


@AXES
@SIDES
@pytest.mark.parametrize("dtype", OWN_ERROR)
def test_each_tolerance_is_kept_at_julian_dates(device, random, axes, sides, dtype):
    shape, both = problem(random, axes, sides, 1500, origin=2460000.5)
    values = noise(random, shape, dtype)
    exact = tf.fourier(values.astype(complex), **both, method="direct", device=device)
    for tol in (None, 0.3, 1e-2, 1e-4, 1e-5, 1e-7, 1e-10, 1e-13, 1e-17):
        result = tf.fourier(values, **both, tol=tol, method="nufft", device=device)
        assert error(result, exact) < max(tol or 0, OWN_ERROR[dtype]), tol


@AXES
@pytest.mark.parametrize("kind_number", [1, 2, 3])
def test_large_sums_take_a_grid_and_agree_with_finufft(device, random, axes, kind_number):
    modes, count = [(50_001,), (200, 181), (30, 31, 40)][axes - 1], 60_000
    grid = tuple(tf.even(-(n // 2), 1, n) for n in modes)
    x = random.random((count, axes)) - 0.5
    values = noise(random, modes if kind_number == 2 else count)
    far = random.uniform(-0.5, 0.5, (count, axes)) * modes
    both = [(x, grid), (grid, x), (x, far)][kind_number - 1]
    arguments = dict(times=both[0], frequencies=both[1], device=device)
    rest = [(modes,), (), far.T.copy()][kind_number - 1]
    peer = getattr(finufft, f"nufft{axes}d{kind_number}")
    expected = peer(*(2 * np.pi * x.T.copy()), values, *rest, isign=-1, eps=1e-10)
    assert "non-uniform FFT" in tf.explain(tf.fourier, values, **arguments)
    assert error(tf.fourier(values, **arguments), expected) < 1e-9


def test_results_that_cancel_keep_their_tolerance(device, random):
    t = np.arange(2000) / 2000
    values = 1e4 * np.exp(2j * np.pi * 900 * t) + noise(random, 2000)
    for both in (
        dict(times=t, frequencies=tf.even(-300, 1, 600)),
        dict(times=tf.even(0, 1 / 2000, 2000), frequencies=np.arange(-300.0, 300)),
        dict(times=t, frequencies=np.arange(-300.0, 300)),
    ):
        exact = tf.fourier(values, **both, method="direct", device=device)
        assert (
            error(tf.fourier(values, **both, tol=1e-4, method="nufft", device=device), exact) < 1e-4
        )


def test_a_tone_outside_the_frequencies_keeps_the_tolerance(device, random):
    t, frequencies = random.random(200_000), tf.even(-20, 1, 40)
    for tone, tol in itertools.product((35, 61, 81, 101, 141), (1e-3, 1e-6)):
        arguments = dict(times=t, frequencies=frequencies, device=device)
        values = np.exp(2j * np.pi * tone * t)
        exact = tf.fourier(values, **arguments, method="direct")
        assert error(tf.fourier(values, **arguments, tol=tol, method="nufft"), exact) < tol


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-4, 1e-6, 1e-9])
def test_points_on_a_lattice_keep_the_tolerance(device, tol):
    corner = np.zeros((8, 8, 8))
    corner[0, 0, 0] = 1
    both = dict(times=(tf.even(0, 1, 8),) * 3, frequencies=np.zeros((50, 3)))
    assert (
        error(tf.fourier(corner, **both, tol=tol, method="nufft", device=device), np.ones(50)) < tol
    )


def test_a_large_budget_leaves_a_grid_whole(device, random):
    both = dict(
        times=random.random(50_000), frequencies=1000 * random.random(50_000), device=device
    )
    values = noise(random, 50_000)
    assert "1 piece " in tf.explain(tf.fourier, values, **both, memory="8GB")
    assert error(tf.fourier(values, **both, memory="8GB"), tf.fourier(values, **both)) < 1e-14


def test_nanoseconds_lose_nothing(device, random):
    times = 1_700_000_000_000_000_001 + random.integers(0, 10**6, 200)
    values, step = noise(random, 200), 2.0**-20
    turns = [[float(Fraction(step) * k * int(t) % 1) for t in times] for k in range(5, 105)]
    exact = np.exp(-2j * np.pi * np.array(turns)) @ values
    for frequencies in (tf.even(5 * step, step, 100), step * np.arange(5, 105)):
        result = tf.fourier(
            values, times=times, frequencies=frequencies, method="nufft", device=device
        )
        assert error(result, exact) < 1e-14


@AXES
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_spoils_only_what_it_must(device, random, axes, bad):
    def spoiled(sides, name):
        shape, arguments = problem(random, axes, sides)
        arguments["values"] = np.ones((2, *shape), "float32")
        arguments[name].flat[7] = bad
        result = tf.fourier(**arguments, tol=1e-3, method="nufft", device=device)
        return (~np.isfinite(result)).reshape(2, -1).sum(1).tolist()

    for sides in ("given even", "given given"):
        assert spoiled(sides, "times") == [300, 300]
        assert spoiled(sides, "values") == [300, 0]
    for sides in ("even given", "given given"):
        assert spoiled(sides, "frequencies") == [1, 1]


@pytest.mark.parametrize("scale", [0, 1e-200, 1e200])
def test_values_of_any_size(device, random, scale):
    shape, both = problem(random, 2, "given even")
    values = noise(random, shape)
    result = tf.fourier(values * scale, **both, tol=1e-9, method="nufft", device=device)
    assert_allclose(result, dense(values, **both) * scale, rtol=0, atol=1e-7 * scale)


@pytest.mark.parametrize("tol", [None, 1e-9])
@pytest.mark.parametrize(("span", "band"), [(1e9, 1e3), (1e300, 1e-290), (0, 5), (5, 0), (0, 0)])
def test_any_spans(device, random, span, band, tol):
    both = dict(times=2 + span * random.random(400), frequencies=band * random.random(300))
    values = noise(random, 400)
    exact = tf.fourier(values, **both, method="direct", device=device)
    assert error(tf.fourier(values, **both, tol=tol, method="nufft", device=device), exact) < (
        tol or 1e-14
    )


@AXES
def test_points_in_one_place_make_no_long_chain(device, axes):
    count = 200_000
    frequencies = (tf.even(0, 1, 8),) * axes
    result = tf.fourier(
        np.full(count, 0.1, "float32"),
        times=np.zeros((count, axes)),
        frequencies=frequencies,
        method="nufft",
        device=device,
    )
    assert_allclose(result, 0.1 * count, rtol=1e-5)


@METHODS
@pytest.mark.parametrize("axes", [1, 2])
def test_signals_with_their_own_points(device, random, axes, method):
    last = (axes,) if axes > 1 else ()
    values = noise(random, (2, 3, 50))
    times = random.random((2, 3, 50, *last)) + 1000 * np.arange(3).reshape(3, *[1] * axes)
    frequencies = 9 * random.random((2, 1, 40, *last))
    result = tf.fourier(values, times=times, frequencies=frequencies, method=method, device=device)
    for a, b in np.ndindex(2, 3):
        assert error(result[a, b], dense(values[a, b], times[a, b], frequencies[a, 0])) < 1e-10


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int16"])
def test_dfts_of_several_axes_and_batches(device, random, dtype):
    values = (99 * random.normal(size=(3, 4, 10, 7))).astype(dtype)
    bound = 1e-6 if dtype == "float32" else 4e-15
    for axes in (1, 2, 3):
        times = tuple(tf.even(0, 1, n) for n in values.shape[-axes:])
        exact = np.fft.fftn(values.astype(complex), axes=range(-axes, 0))
        assert error(tf.fourier(values, times=times, device=device), exact) < bound
    assert error(tf.fourier(values.T, device=device), np.fft.fft(values.T.astype(complex))) < bound
    assert "non-uniform" not in tf.explain(tf.fourier, values, times=times, device=device)
    both = dict(
        times=(tf.even(3, 0.5, 10), tf.even(-1, 1, 7)),
        frequencies=(tf.even(-1, 0.125, 16), tf.even(0, -1 / 7, 9)),
    )
    assert error(tf.fourier(values, **both, device=device), dense(values, **both)) < 10 * bound


def test_a_batch_of_long_dfts(device, random):
    values = noise(random, (2, 3 * 2**15))
    assert error(tf.fourier(values, device=device), np.fft.fft(values)) < 4e-15


@METHODS
def test_any_layout(kind, random, method):
    image, points = random.normal(size=(9, 8)), random.random((2, 30)).astype("float32")
    times = (tf.even(0, 1, 8), tf.even(0, 1, 9))
    result = tf.fourier(
        kind.make(image).T, times=times, frequencies=kind.make(points).T, method=method
    )
    assert error(kind.read(result), dense(image.T, times, points.T)) < 1e-6


@METHODS
def test_out_and_empty_arrays(device, random, method):
    shape, both = problem(random, 2, "given even")
    values, out = noise(random, (2, *shape)), np.zeros((4, 20, 15), complex)
    tf.fourier(values, **both, out=out[::2], method=method, device=device)
    assert error(out[::2], dense(values, **both)) < 1e-13
    assert not out[1::2].any()
    arguments = dict(frequencies=both["frequencies"], method=method, device=device)
    assert_array_equal(tf.fourier(np.ones(0), times=np.ones((0, 2)), **arguments), out[1])
    assert tf.fourier(np.ones((0, 300)), times=both["times"], **arguments).shape == (0, 20, 15)


@SIDES
@pytest.mark.parametrize("axes", [1, 2])
def test_within_a_budget(device, random, axes, sides):
    shape, both = problem(random, axes, sides, 6000)
    values = noise(random, (2, *shape))
    arguments = dict(both, memory="200KB", device=device)
    assert "1 piece " not in tf.explain(tf.fourier, values, **arguments)
    assert error(tf.fourier(values, **arguments), tf.fourier(values, **both, device=device)) < 1e-14


X, UV, GRID = np.ones(4), np.ones((4, 2)), (tf.even(0, 1, 3), tf.even(0, 1, 2))


@pytest.mark.parametrize(
    ("values", "times", "frequencies", "message"),
    [
        (X, UV, GRID[0], r"times has the shape \(4, 2\), but must have \(4,\)"),
        (X, X, GRID, r"times has the shape \(4,\), but must have \(4, 2\)"),
        (X, UV, np.ones((5, 3)), r"frequencies has the shape \(5, 3\), but must have \(count, 2\)"),
        (X, np.ones((4, 4)), np.ones((5, 4)), "two or three axes"),
        (X, UV, None, "two or three axes"),
        (X, GRID, UV, "values must have an axis for each"),
        (UV, GRID, UV, r"counts \(3, 2\), but values has the shape \(4, 2\)"),
        (UV, GRID, GRID[0], "times has 2 axes, but frequencies has 1"),
        (UV, GRID * 2, UV, "has 4 axes, but the limit is 3"),
        (UV.T, np.ones((3, 4)), X, r"leading axes \(2,\)"),
        (UV[:2], UV[:2], UV[:2], "may be points with 2 axes, or each signal's own times"),
        (X, UV, (GRID[0], X), "only even axes"),
    ],
)
def test_shapes_that_disagree_are_named(values, times, frequencies, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tf.fourier(values, times=times, frequencies=frequencies)
