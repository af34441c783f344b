"""Short rows, narrow pulses and crowded bins, whose terms share a register, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
TYPES = [np.float32, np.float64, np.int64]


def identity(fold, dtype):
    if fold == "sum":
        return 0
    is_real = np.issubdtype(dtype, np.floating)
    least, most = (-np.inf, np.inf) if is_real else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return most if fold == "min" else least


def ragged(dtype, *components):
    """Runs of empty, short and long rows, with values before the first and after the last."""
    random = np.random.default_rng(1)
    runs = [(0, 2, 1500), (1025, 3000, 2), (0, 9, 400), (0, 1, 1100), (40, 70, 30), (1, 2, 37)]
    offsets = np.cumsum(np.concatenate([[3], *(random.integers(*run) for run in runs)]))
    x = random.integers(-99, 99, (offsets[-1] + 5, *components)).astype(dtype)
    if np.issubdtype(dtype, np.floating):
        x[random.random(x.shape) < 0.002] = np.nan
    return x, offsets


@pytest.mark.parametrize("fold", UFUNCS)
@pytest.mark.parametrize("dtype", TYPES)
def test_folds_of_ragged_rows(device, fold, dtype):
    x, offsets = ragged(dtype)
    options = {"offsets": offsets, "fold": fold, "device": device}
    for where, kept in ((None, np.full(len(x), True)), ("j % 3 != 1", np.arange(len(x)) % 3 != 1)):
        rows = np.split(np.where(kept, x, dtype(identity(fold, dtype))), offsets)[1:-1]
        exact = [UFUNCS[fold].reduce(row, initial=identity(fold, dtype)) for row in rows]
        assert_array_equal(tf.reduce("x[j]", {"x": x}, where=where, **options), exact)


@pytest.mark.parametrize("fold", UFUNCS)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("reverse", [False, True])
def test_scans_of_ragged_rows(device, fold, dtype, reverse):
    x, offsets = ragged(dtype)
    way = slice(None, None, -1 if reverse else 1)
    start = [dtype(identity(fold, dtype))]
    rows = [UFUNCS[fold].accumulate(np.r_[start, row[way]]) for row in np.split(x, offsets)[1:-1]]
    options = {"offsets": offsets, "fold": fold, "reverse": reverse, "device": device}
    for exclusive, own in ((False, slice(1, None)), (True, slice(-1))):
        found = tf.scan("x[j]", {"x": x}, exclusive=exclusive, **options)
        exact = np.concatenate([row[own][way] for row in rows])
        assert_array_equal(found[offsets[0] : offsets[-1]], exact)


def test_ragged_rows_of_vectors_with_any_offsets(device):
    x, offsets = ragged(np.float32, 3)
    rows = np.split(x, offsets)[1:-1]
    for given in (offsets, offsets.astype(np.int32), offsets.repeat(2)[::2]):
        options = {"offsets": given, "device": device}
        assert_array_equal(tf.reduce("x[j]", {"x": x}, **options), [row.sum(0) for row in rows])
        found = tf.scan("x[j]", {"x": x}, **options)[offsets[0] : offsets[-1]]
        assert_array_equal(found, np.concatenate([row.cumsum(0) for row in rows]))


@pytest.mark.parametrize("at", [1, 65535, 65536, 65537, 139999])
def test_one_falling_offset_among_many_is_refused(at):
    offsets = np.arange(140001)
    offsets[at] += 2
    with pytest.raises(ValueError, match="offsets"):
        tf.reduce("x[j]", {"x": np.ones(140002)}, offsets=offsets, device="cpu")


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(
    ("width", "components"), [(1, 1), (5, 1), (12, 1), (13, 1), (22, 1), (23, 1), (4, 3), (5, 3)]
)
@pytest.mark.parametrize("bins", [3, 700])
def test_narrow_pulses(device, dtype, width, components, bins):
    random = np.random.default_rng(2)
    t = random.integers(-20, bins + 20, 2345)
    w = random.integers(-9, 9, (len(t), components)).astype(dtype)
    k = np.arange(bins)[:, None]
    exact = ((k - t + 1) * ((t <= k) & (k < t + width) & (t % 7 != 0))) @ w
    options = {"start": "t[j]", "where": "t[j] % 7 != 0", "width": width, "bins": bins}
    found = tf.scatter("(k - t[j] + 1) * w[j]", {"t": t, "w": w}, device=device, **options)
    assert_array_equal(found.reshape(exact.shape), exact)


@pytest.mark.parametrize("bins", [16384, 16385])
def test_pulses_are_narrow_among_few_bins_alone(bins):
    t = np.random.default_rng(2).integers(-20, bins + 20, 2345)
    exact = sum(k * np.bincount(t + 20 + k, minlength=bins + 80) for k in range(17))
    found = tf.scatter("k - t[j]", {"t": t}, start="t[j]", width=17, bins=bins, device="cpu")
    assert_array_equal(found, exact[20 : 20 + bins])


def test_no_running_sum_is_a_negative_zero():
    found = tf.scan("x[j]", {"x": np.full(22, -0.0)}, offsets=np.arange(0, 23, 2), device="cpu")
    assert not np.signbit(found).any()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("crowded", [0, 7, 99])
def test_a_crowded_bin(device, dtype, crowded):
    random = np.random.default_rng(3)
    t = np.where(random.random(5003) < 0.8, crowded, random.integers(0, 12, 5003))
    w = random.integers(-9, 9, len(t)).astype(dtype)
    options = {"bins": 10, "range": (-0.5, 9.5), "device": device}
    assert_array_equal(tf.histogram("t[j]", {"t": t}, **options), np.bincount(t)[:10])
    found = tf.histogram("t[j]", {"t": t, "w": w}, weight="w[j]", **options)
    assert_array_equal(found, np.bincount(t, w)[:10])
    data = {"t": t, "w": np.outer(w, dtype([1, 2, 3]))}
    vectors = tf.histogram("t[j]", data, weight="w[j]", **options)
    assert_array_equal(vectors, np.outer(found, [1, 2, 3]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("width", [5, 34, 131, 1027])
def test_recurrences_with_a_decay_for_each_term(device, dtype, reverse, width):
    random = np.random.default_rng(4)
    x = random.integers(-2, 3, (40, width)).astype(dtype)
    d = random.choice([-1, 0, 1], x.shape, p=[0.5, 0.01, 0.49]).astype(dtype)
    exact, h = np.empty_like(x), 0
    for j in range(width)[:: -1 if reverse else 1]:
        exact[:, j] = h = d[:, j] * h + x[:, j]
    found = tf.scan("x[i, j]", {"x": x, "d": d}, decay="d[i, j]", reverse=reverse, device=device)
    assert_array_equal(found, exact)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("width", "order"), [(1, "C"), (7, "C"), (47, "C"), (300, "F")])
def test_variances_of_rows_with_gaps(device, dtype, width, order):
    random = np.random.default_rng(5)
    x = np.asarray(1e4 + random.random((333, width)), dtype, order)
    x[random.random(x.shape) < 0.3] = -np.inf
    x[5, -1] = np.inf
    found = tf.reduce("x[i, j]", {"x": x}, fold="var", where="x[i, j] > 0", device=device)
    kept = [row[row > 0].astype(np.float64) for row in x]
    exact = [row.var() if len(row) and np.isfinite(row).all() else np.nan for row in kept]
    assert_allclose(found, exact, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fold", ["var", "logsumexp"])
def test_folds_that_take_several_columns_at_once(dtype, fold):
    random = np.random.default_rng(10)
    for rows, width, order in ((333, 2, "C"), (333, 33, "C"), (333, 64, "C"), (70, 300, "F")):
        x = np.asarray(random.normal(500, 90, (rows, width)), dtype, order)
        x[random.random(x.shape) < 0.3] = 0
        x[3], x[4, 0], x[5, -1], x[6, 1], x[7] = 0, np.inf, np.nan, -np.inf, -np.inf
        found = tf.reduce("x[i, j]", {"x": x}, fold=fold, where="x[i, j] != 0", device="cpu")
        kept = [row[row != 0].astype(np.float64) for row in x]
        with np.errstate(invalid="ignore"):
            if fold == "var":
                exact = [row.var() if len(row) else np.nan for row in kept]
            else:
                exact = [np.logaddexp.reduce(row) for row in kept]
        assert_allclose(found, exact, rtol=1e-5)


@pytest.mark.parametrize("width", [8, 300])
def test_a_variance_that_overflows_is_infinite(width):
    x = np.full((64, width), 1e38, np.float32)
    x[:, 0] = 0
    assert_array_equal(tf.reduce("x[i, j]", {"x": x}, fold="var", device="cpu"), np.inf)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("fold", ["argmin", "argmax"])
@pytest.mark.parametrize(("width", "order"), [(3, "C"), (47, "C"), (128, "F"), (700, "F")])
def test_the_first_best_place_of_each_row(device, dtype, fold, width, order):
    random = np.random.default_rng(6)
    x = np.asarray(random.integers(0, 300, (777, width)), dtype, order)
    x[5] = 1
    options = {"fold": fold, "where": "x[i, j] % 3 != 1", "device": device}
    kept = np.ma.masked_where(x % 3 == 1, x)
    exact = np.where(kept.count(1) > 0, getattr(kept, fold)(1), -1)
    assert_array_equal(tf.reduce("x[i, j]", {"x": x}, **options), exact)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("stray", [0.0, -0.5, -3.0, 700.0, 1e30, np.nan])
def test_one_window_that_starts_outside_among_many_inside(device, dtype, stray):
    t = np.random.default_rng(7).uniform(0, 700, 2345).astype(dtype)
    t[1500] = stray
    k = np.arange(700)[:, None]
    exact = (k * ((np.floor(t) <= k) & (k < np.floor(t) + 3) & (np.arange(len(t)) != 9))).sum(1)
    options = {"start": "t[j]", "where": "j != 9", "width": 3, "bins": 700, "device": device}
    assert_array_equal(tf.scatter("k", {"t": t}, **options), exact)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("components", [2, 4, 7, 16, 47])
@pytest.mark.parametrize("width", [1, 3])
def test_vectors_of_weights(device, dtype, components, width):
    random = np.random.default_rng(8)
    t = random.integers(-5, 45, 2345)
    w = random.integers(-9, 9, (len(t), components)).astype(dtype)
    k = np.arange(40)[:, None]
    found = tf.scatter("w[j]", {"t": t, "w": w}, start="t[j]", width=width, bins=40, device=device)
    assert_array_equal(found, ((t <= k) & (k < t + width)) @ w)


@pytest.mark.parametrize("dtype", TYPES)
def test_turning_a_matrix_of_any_narrow_shape(dtype):
    for rows in (4, 7, 8, 15, 16, 17, 33, 1029):
        for columns in range(1, 36):
            x = np.arange(rows * columns, dtype=dtype).reshape(rows, columns)
            for given, order in ((x, "F"), (np.asfortranarray(x), "C")):
                out = np.zeros(x.shape, dtype, order)
                assert_array_equal(tf.tabulate("x[i, j]", {"x": given}, out=out, device="cpu"), x)


@pytest.mark.parametrize("width", [33, 513, 4097, 70001])
def test_rows_that_end_inside_a_register_leave_their_input_alone(width):
    x = np.random.default_rng(9).integers(-9, 9, (37, width)).astype(np.float32)
    given = {"x": x.copy()}
    assert_array_equal(tf.reduce("x[i, j]", given, device="cpu"), x.sum(1))
    assert_array_equal(tf.scan("x[i, j]", given, device="cpu"), x.cumsum(1))
    assert_array_equal(given["x"], x)


@pytest.mark.parametrize("rows", [15, 16, 17, 31])
def test_few_long_rows_that_lie_down(rows):
    x = np.random.default_rng(9).integers(-9, 9, (40_001, rows)).astype(np.float32).T
    assert_array_equal(tf.reduce("x[i, j]", {"x": x}, device="cpu"), x.sum(1))
    assert_array_equal(tf.reduce("x[i, j]", {"x": x}, fold="argmax", device="cpu"), x.argmax(1))
    for order in "CF":
        out = np.zeros(x.shape, x.dtype, order)
        assert_array_equal(tf.scan("x[i, j]", {"x": x}, out=out, device="cpu"), x.cumsum(1))
