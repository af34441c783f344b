"""Inputs on which a careless sum is silently wrong: integers, ranges, subscripts and units."""

import numpy as np
import pytest

import tilefold as tf


def f32(*values):
    return np.array(values, np.float32)


@pytest.fixture
def table(device):
    return lambda formula, shape=None, **data: tf.tabulate(
        formula, data, shape=shape, device=device
    )


@pytest.mark.parametrize(
    "formula",
    [
        "t[i] + d[i] - t0",
        "d[i] - t0 + t[i]",
        "(t[i] * 1000 / 1000 + d[i]) * 1 - t0",
        "max(t[i], d[i]) + d[i] - t0",
        "where(d[i] > 0, t[i], d[i]) - t0 + d[i]",
        "sum(vec(t[i], d[i])) - t0",
    ],
)
@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint64])
def test_integer_data_keeps_its_digits_beside_float32(table, formula, dtype):
    t = np.array([0, 10, 50], dtype) + 1_700_000_000
    found = table(formula, t=t, d=f32(0.5, 0.5, 0.5), t0=1_700_000_000)
    np.testing.assert_array_equal(found, f32(0.5, 10.5, 50.5), strict=True)


def test_integer_data_is_compared_binned_and_ranked_with_all_its_digits(table, device):
    data = {"t": 2**24 + np.array([1, 0, 2]), "d": f32(0.25, 0.5, 0), "e": f32(2**24)}
    assert table("t[i] > e[0]", **data).tolist() == [1, 0, 1]
    assert tf.reduce("t[j] + d[j]", data, fold=("min", "argmin"), device=device) == (2**24, 1)
    counts = tf.histogram("t[j] + d[j]", data, bins=3, range=(2**24, 2**24 + 3), device=device)
    assert counts.tolist() == [1, 1, 1]


@pytest.mark.parametrize("formula", ["dist(t[i], t[j])", "norm(t[i] - t[j])", "abs(t[i] - t[j])"])
def test_large_integers_keep_their_distances(device, formula):
    t = 1_700_000_000_000_000_000 + np.array([1, 11, 31])
    found = tf.reduce(formula, {"t": t}, fold="min", where="i != j", device=device)
    assert found.tolist() == [10, 10, 20]


@pytest.mark.parametrize(("low", "span"), [(2**60, 8), (2**60 + 1, 4000), (-(2**63), 2**64 - 4)])
def test_large_integers_are_binned_exactly(device, low, span):
    edges = [low + span // 4 * k for k in range(5)]
    x = np.array([edge + step for edge in edges[:-1] for step in (0, span // 4 - 1)])
    counts = tf.histogram("x[j]", {"x": x}, bins=4, range=(low, low + span), device=device)
    assert counts.tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("x[i] * 6.022 * 10**23", 6.022e23),
        ("x[i] * c**3", 299792458.0**3),
        ("x[i] * (c * c * c + 1)", 299792458.0**3),
        ("x[i] / -(2**70)", -(2.0**-70)),
        ("10 ** (n[i] - 3)", 0.01),
        ("x[i] * 10 ** m[i]", 1e-4),
        ("10 ** (n[i] - 3) < 0.1 and 10 ** (n[i] - 3) > 0", 1),
        ("sqrt(big[i] * big[i])", 4e18),
        ("sqrt(sqdist(big[i], 0))", 4e18),
        ("(big[i] * 2 + n[i] - big[i] * 2) * x[i]", 1),
        ("x[i] * (2**63 - 1 - big[i] * 2)", 2.0**63 - 8e18),
    ],
)
def test_integers_do_not_wrap_on_their_way_to_a_real(table, formula, wanted):
    data = {"x": f32(1), "c": 299792458, "n": [1], "m": [-4], "big": [4 * 10**18]}
    assert table(formula, **data)[0] == pytest.approx(wanted, rel=1e-6)


def test_a_geometric_series_of_integers(device):
    total = tf.reduce("1 / 2**j", {}, shape=(None, 100), where="j > 0", device=device)
    assert total == pytest.approx(1)
    assert tf.reduce("2**j", {}, shape=(None, 100), fold="mean", device=device) == 2.0**100 / 100


def test_integers_that_stay_integers_are_exact(table):
    assert table("3 ** n[i] + (2**63 - 1) - 2**62 - 2**62", n=[39]).tolist() == [3**39 - 1]
    assert table("2 ** (n[i] - 1) % 1000", n=[62]).tolist() == [2**61 % 1000]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("n[i] + 10**23", "does not fit int64"),
        ("n[i] < c**3", "does not fit int64"),
        ("2 ** n[i]", "negative power"),
        ("u[i]", "uint64 of 2\\^63"),
        ("u[i] > 1", "uint64 of 2\\^63"),
    ],
)
def test_an_integer_that_cannot_be_had_is_an_error(table, formula, cause):
    with pytest.raises(tf.FormulaError, match=cause):
        table(formula, n=[1, -1], c=299792458, u=np.array([1, 2**63], np.uint64))


def test_a_large_uint64_has_its_true_value(table, device):
    u = np.array([2**63, 2**64 - 2048], np.uint64)
    assert table("u[i] * 1.0", u=u).tolist() == u.tolist()
    assert table("u[i] == u[j]", u=u).tolist() == [[1, 0], [0, 1]]
    assert tf.fourier(u, device=device)[0] == float(u[0]) + float(u[1])
    for options in ({"bins": u}, {"bins": 2, "range": (0, 2**64)}):
        with pytest.raises(ValueError, match="uint64"):
            tf.histogram("u[j]", {"u": u}, device=device, **options)
    with pytest.raises(ValueError, match="uint64"):
        tf.reduce("x[j]", {"x": [1]}, offsets=u, device=device)


@pytest.mark.parametrize("frequencies", [[2.0**-10], tf.even(2.0**-10, 2.0**-20, 70)], ids=str)
def test_integer_times_are_not_rounded(device, frequencies):
    random = np.random.default_rng(0)
    x, t = random.random(300, np.float32), random.integers(0, 10_000, 300)
    near, far = (
        tf.fourier(x, times=t + start, frequencies=frequencies, device=device)
        for start in (0, 1_700_000_000_000_000_000 // 2**20 * 2**20)
    )
    np.testing.assert_allclose(far, near, rtol=0, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_partial_product_does_not_overflow(device, dtype):
    zero_first, turns = np.array([0] + [10] * 1000, dtype), np.array([10, 0.1] * 400, dtype)
    for x, wanted in [(zero_first, 0), (zero_first[::-1], 0), (turns, 1), (np.sort(turns), 1)]:
        for shaped in (x[None], np.tile(x, (40, 1)), np.tile(x, (40, 1)).T.copy().T):
            for call, last in [(tf.reduce, 0), (tf.scan, (0, -1))]:
                found = call("x[i, j]", {"x": shaped}, fold="prod", device=device)[last]
                assert found == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(
    "formula", ["norm(v[i])", "dist(v[i], 0)", "sqrt(sum(v[i]**2))", "1 / (1 / norm(v[i]))"]
)
@pytest.mark.parametrize(("dtype", "far"), [(np.float32, 1e19), (np.float64, 1e200)])
def test_a_square_neither_overflows_nor_underflows(table, formula, dtype, far):
    scales = np.array([far, 1, far**-1.3, 0, np.inf])
    found = table(formula, v=np.outer(scales, [3, 4]).astype(dtype))
    np.testing.assert_allclose(found, 5 * scales, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e25, 1e-25])
@pytest.mark.parametrize("count", [700, 3000])
def test_far_and_near_pairs_keep_their_distances(device, scale, count):
    p = np.random.default_rng(1).random((count, 3), np.float32)
    p[600:650] *= np.float32(scale)
    apart = np.linalg.norm(p[:, None].astype(float) - p, axis=2) + np.diag([np.inf] * count)

    def run(formula, **options):
        return tf.reduce(formula, {"p": p}, where="i != j", device=device, **options)

    np.testing.assert_allclose(run("1 / dist(p[i], p[j])"), (1 / apart).sum(1), rtol=1e-5)
    np.testing.assert_allclose(run("dist(p[i], p[j])", fold="min"), apart.min(1), rtol=1e-6)
    for keep in (None, 3):
        nearest = run("dist(p[i], p[j])", fold="argmin", keep=keep).reshape(count, -1)
        wanted = np.sort(apart)[:, : keep or 1]
        np.testing.assert_allclose(np.take_along_axis(apart, nearest, 1), wanted, rtol=1e-6)


def test_a_mean_and_a_variance_of_large_values(device):
    for rows in (1, 70):
        x = np.tile(f32(3e38, 2e38, 3e38, 2e38), (rows, 5))
        assert tf.reduce("x[i, j]", {"x": x}, fold="mean", device=device)[0] == pytest.approx(
            2.5e38
        )
        found = tf.reduce("x[i, j] * 3e-19", {"x": x}, fold="var", device=device)
        assert found[0] == pytest.approx(2.25e38, rel=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_real_remainder_has_numpys_bits(table, dtype):
    random = np.random.default_rng(2)
    odd = [0, -0.0, 1, -1, 0.1, 3, 1e-30, 1e30, np.inf, -np.inf, np.nan]
    y = np.concatenate([odd, random.normal(size=40)]).astype(dtype)
    x = np.concatenate(
        [odd, *[y[11:] * k for k in (1, -3, 1000, 2**19, 1e9)], random.normal(size=99)]
    ).astype(dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(0))[5:]])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(table("x[i] % y[j]", x=x, y=y), x[:, None] % y)
        wanted = x[:, None] // y
    np.testing.assert_allclose(
        table("x[i] // y[j]", x=x, y=y), wanted, rtol=2 * np.finfo(dtype).eps
    )


def test_a_negative_literal_counts_from_the_end(table):
    x = np.arange(6).reshape(2, 3)
    for formula in ("x[j, -1]", "x[j][-1]", "x[j, last]", "x[j, -one]", "x[j, 2]"):
        assert table(formula, (None, 2), x=x, last=-1, one=1).tolist() == [2, 5]


@pytest.mark.parametrize("formula", ["x[j, 3]", "x[j, -4]", "x[j][3]", "x[j, n]", "x[j][n]"])
def test_a_literal_that_misses_is_an_error(table, formula):
    with pytest.raises((tf.FormulaError, IndexError), match="no place (3|-4)"):
        table(formula, (None, 2), x=np.ones((2, 3)), n=3)


TYPED = {"eps": np.arange(4.0).reshape(2, 2), "t": np.array([1, 2, 1]), "x": np.arange(3.0)}
CALLS = [
    (tf.reduce, "eps[t[i], t[j]]", {}),
    (tf.reduce, "eps[t[i]][t[j]]", {"fold": "argmin"}),
    (tf.reduce, "x[j]", {"where": "x[i] < eps[0, t[j]]"}),
    (tf.reduce, "x[j] * eps[0, t[j]]", {"offsets": [0, 1, 3]}),
    (tf.reduce, "eps[t[i], 0] * x[j]", {"segments": ([0, 2], [0, 3])}),
    (tf.reduce, "x[j]", {"softmax": "eps[0, t[j]]"}),
    (tf.scan, "x[j]", {"decay": "eps[0, t[j]]"}),
    (tf.tabulate, "eps[t[i], 0] > 0", {}),
    (tf.scatter, "eps[0, t[k]] * x[j]", {"start": "j", "width": 1, "bins": 3}),
    (tf.scatter, "x[j]", {"start": "eps[0, t[j]]", "width": 1, "bins": 3}),
    (tf.histogram, "eps[t[i], t[j]]", {"bins": 2, "range": (0, 4)}),
]


@pytest.mark.parametrize(("call", "formula", "options"), CALLS)
def test_a_stored_subscript_that_misses_raises_and_writes_nothing(device, call, formula, options):
    out = call(formula, {**TYPED, "t": np.array([1, 0, 1])}, device=device, **options)
    out = np.full_like(out, 7)
    with pytest.raises(IndexError, match=r"'eps' has the shape \(2, 2\), so it has no place"):
        call(formula, TYPED, device=device, out=out, **options)
    assert (out == 7).all()


@pytest.mark.parametrize(("call", "formula", "options"), CALLS)
def test_a_call_that_does_not_wait_shows_a_miss_in_its_result(gpu, call, formula, options):
    torch = pytest.importorskip("torch")

    def run(t):
        data = {name: torch.tensor(x).cuda() for name, x in {**TYPED, "t": t}.items()}
        own = {
            name: torch.tensor(x).cuda()
            for name, x in options.items()
            if name in ("offsets", "segments")
        }
        return call(formula, data, **{**options, **own}).cpu().numpy()

    spoilt = run(TYPED["t"])
    assert (spoilt == -(2**63)).any() if spoilt.dtype == np.int64 else np.isnan(spoilt).any()
    np.testing.assert_allclose(run([1, 0, 1]), call(formula, {**TYPED, "t": [1, 0, 1]}, **options))


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("x[t[j]]", "t[j] >= 0"),
        ("where(t[j] >= 0, x[t[j]], 0)", None),
        ("x[t[j]] if t[j] >= 0 else 0", None),
        ("x[t[j]]", "t[j] >= 0 and x[t[j]] > 0"),
        ("get(x, t[j], 0)", None),
        ("x[t[j] + 0]", None),
    ],
)
def test_a_stored_subscript_may_miss_where_it_is_skipped(device, formula, where):
    data = {"x": [1, 10, 100], "t": [2, -1, 0]}
    assert tf.reduce(formula, data, where=where, device=device) == 101


@pytest.mark.parametrize("order", ["plain", "transposed", "reversed", "empty"])
def test_a_table_of_two_axes_is_read_only_inside(device, order):
    e = np.arange(1.0, 25).reshape(3, 4, 2)
    e = {"plain": e, "transposed": e.swapaxes(0, 1), "reversed": e[::-1], "empty": e[:0]}[order]
    t = np.array([0, 2, 3, 4, -5, 1, 2**32, -(2**40) + 1] * 40)
    inside = f"0 <= t[i] < {e.shape[0]} and 0 <= t[j] < {e.shape[1]}"
    got = tf.reduce("e[t[i], t[j]]", {"e": e, "t": t}, where=inside, device=device)
    columns = t[(t >= 0) & (t < e.shape[1])]
    assert got.tolist() == [e[k, columns].sum(0).tolist() if 0 <= k < len(e) else [0, 0] for k in t]


def test_get_gives_its_default(table):
    x = np.arange(6.0).reshape(3, 2)
    found = table("get(x, j - 1, 1, inf)", (None, 5), x=x)
    assert found.tolist() == [np.inf, 1, 3, 5, np.inf]
    assert table("get(x, t[j], vec(-1, -2))", x=x, t=[2, -1]).tolist() == [[4, 5], [-1, -2]]


def test_a_forgotten_subscript_is_an_error():
    data = {"m": np.ones(4000), "p": np.ones((4000, 3)), "c": np.ones(17), "w": np.ones(16)}
    with pytest.raises(tf.FormulaError, match=r"Write 'm\[j\]'"):
        tf.reduce("m / dist(p[i], p[j])", data)
    with pytest.raises(tf.FormulaError, match=r"Write 'c\[j\]'"):
        tf.histogram("c[j]", data, weight="2 * c", bins=2, range=(0, 1))
    assert tf.reduce("c[:] * c[j]", data).shape == (17,)
    assert tf.reduce("w * w[j]", data).shape == (16,)
    assert tf.reduce("c * m[j]", data).shape == (17,)
    assert tf.reduce("c[j] / sum(c)", data) == pytest.approx(1)
    assert tf.reduce("x[j, :] - c", {**data, "x": np.ones((17, 17))}).shape == (17,)


class Quantity(np.ndarray):
    """As astropy's are."""

    unit = "km"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ones(2).view(Quantity), "the unit km"),
        ([np.ones(2).view(Quantity)], "the unit km"),
        ([np.ma.array([1, 2], mask=[0, 1])] * 2, "masked values"),
        ([1.0, np.ma.masked], "masked values"),
        (np.timedelta64(3, "s"), "timedelta64"),
    ],
    ids=range(5),
)
def test_meaning_is_not_dropped_on_the_way_in(value, cause):
    with pytest.raises(TypeError, match=rf"data\['x'\].*{cause}"):
        tf.tabulate("x[i]", {"x": value})


def test_a_data_frame_may_hold_anything_in_the_columns_that_are_not_used():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame([[1.0, 2.0, 3.0]], columns=["a", "a", "b"])
    frame["span"], frame["half"] = pandas.to_timedelta([1], "s"), np.float16(1)
    assert tf.reduce("b[j]", frame) == 3
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        tf.reduce("a[j]", frame)


def test_impossible_sizes_end_at_once(device):
    for offsets in ([0, 2**63 - 1], [2**63 - 2, 2**63 - 1], [-(2**63), 1]):
        for call in (tf.reduce, tf.scan):
            with pytest.raises((ValueError, MemoryError)):
                call("j", {}, offsets=offsets, shape=(None, 2**63 - 1), device=device)
    for shape in ((2**62, 0), (0, 2**62), (2**40, 0), (0, 2**40)):
        try:
            counts = tf.histogram("i + j", {}, bins=1, range=(0, 1), shape=shape, device=device)
        except ValueError as error:
            assert "overflow" in str(error)
        else:
            assert counts.tolist() == [0]
    assert tf.tabulate("i + j", {}, shape=(2**40, 0), device=device).size == 0
    assert tf.scatter("i + j", {}, start="j", width=1, bins=1, shape=(2**59, 0), device=device) == 0


@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("left", [0, 24])
def test_a_tensor_whose_storage_is_gone_is_an_error(start, left):
    whole = pytest.importorskip("torch").ones(1000)
    assert tf.reduce("x[j]", {"x": whole}) == 1000
    view = whole[start:]
    whole.untyped_storage().resize_(left)
    with pytest.raises(ValueError, match="storage has been freed"):
        tf.reduce("x[j]", {"x": view})
