"""The nearest sources in few dimensions, which the CPU finds by a tree."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import tilefold as tf

SQUARE = "sqdist(a[i], b[j])"


def clouds(dimensions=3, dtype=np.float32, targets=300, sources=2100):
    random = np.random.default_rng(5)
    a, b = (random.normal(size=(n, dimensions)).astype(dtype) for n in (targets, sources))
    return {"a": a, "b": b}


def uses_tree(formula, data, **options):
    return "algorithm: tree of boxes" in tf.explain(tf.reduce, formula, data, **options)


def check(formula, data, where=None, **options):
    """Against a pass over all pairs."""
    options.update(fold=["min", "argmin"], where=where)
    assert uses_tree(formula, data, method="tree", **options)
    assert not uses_tree(formula, data, method="direct", **options)
    found = tf.reduce(formula, data, method="tree", **options)
    for one, other in zip(found, tf.reduce(formula, data, method="direct", **options), strict=True):
        assert_array_equal(one, other)
    return found


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("keep", [None, 1, 7, 64])
@pytest.mark.parametrize("formula", [SQUARE, "dist(b[j], a[i])"])
def test_the_bits_are_those_of_all_pairs(formula, keep, dtype):
    for dimensions, sources in ((1, 2048), (2, 2049), (3, 3001), (8, 2111)):
        check(formula, clouds(dimensions, dtype, sources=sources), keep=keep)


@pytest.mark.parametrize("scaled", ["{}", "sqrt({})", "0.3 * {}", "sqrt({}) / s", "s * {} / 7"])
@pytest.mark.parametrize(
    "square", ["sum((a[i] - b[j])**2)", "dot(b[j] - a[i], b[j] - a[i])", "norm(a[i] - b[j])**2"]
)
def test_any_spelling_or_multiple_takes_the_tree(square, scaled):
    data = {name: (points * 8).round() / 10 for name, points in clouds().items()}
    check(scaled.format(square), {**data, "s": 1.7}, keep=3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "formula", ["dist(a[i], b[j])", "sqdist(a[i], b[j]) / 3e7", "abs(a[i][0] - b[j][0]) / 3"]
)
def test_a_direct_search_agrees_with_the_table(formula, dtype, device):
    """It takes the roots of only a few squares."""
    a, b = clouds(2, dtype, 60, 2500).values()
    far, edge = np.sqrt(1 / np.finfo(dtype).eps), np.sqrt(np.finfo(dtype).max)
    with_nan = np.where(np.arange(2500)[:, None] == 1500, np.nan, b)
    shifted = (a + [far, 0], b * [1 / far, 1])
    for p, q in [
        shifted,
        (a.round(), b.round()),
        (a * edge, b * edge),
        (a / edge / far, b / edge / far),
        (a, with_nan),
    ]:
        data = {"a": p.astype(dtype), "b": q.astype(dtype)}
        table = tf.tabulate(f"where({formula} < 0 or i == j, inf, {formula})", data, device=device)
        least, place = tf.reduce(
            formula, data, fold=("min", "argmin"), where="i != j", method="direct", device=device
        )
        assert_array_equal(least, table.min(1))
        assert_array_equal(place[least != np.inf], table.argmin(1)[least != np.inf])
        assert_array_equal(
            tf.reduce(formula, data, fold="argmin", where="i != j", method="direct", device=device),
            place,
        )


def test_against_scipy_in_the_most_dimensions():
    data = clouds(12, np.float64, 640, 1 << 15)
    _, places = check(SQUARE, data, keep=2)
    assert_array_equal(places, cdist(data["a"], data["b"]).argsort(1)[:, :2])
    assert not uses_tree(SQUARE, clouds(13, targets=4096, sources=1 << 17), fold="argmin")


@pytest.mark.parametrize("scale", [0, 1, 1e-21, 1e19])
def test_ties_go_to_the_lowest_index(scale):
    """The scales make squares that underflow, and that overflow."""
    data = {name: points.round() * scale for name, points in clouds().items()}
    check(SQUARE, data)
    check("dist(a[i], b[j])", data, keep=9)


def test_squares_that_differ_but_share_a_root():
    data = clouds(2)
    data["a"] += np.float32([3000, 0])
    data["b"] *= np.float32([1e-4, 1])
    check("dist(a[i], b[j])", data, keep=3)


def test_a_point_is_not_its_own_neighbour():
    data = {"a": clouds()["b"]}
    for where in ("i != j", "j != i"):
        _, places = check("sqdist(a[i], a[j])", data, where, keep=4)
        assert not (places == np.arange(len(places))[:, None]).any()


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("names", ["a", "b", "ab"])
def test_points_that_are_not_finite(odd, names):
    data = clouds()
    for name in names:
        data[name][::97, 1] = odd
    check(SQUARE, data)
    check(SQUARE, data, keep=5)


def test_points_that_are_computed_strided_or_batched():
    a, b = clouds().values()
    check("sqdist(s * a[i], float32(b[j]) + 1)", {"a": a[::-1], "b": b.T.copy().T, "s": 0.5})
    check(SQUARE, {"a": a[:, 0], "b": b[:, 1].astype(np.float64)}, keep=2)
    both = tf.reduce(SQUARE, {"a": np.stack([a, -a]), "b": b}, fold="argmin", batch=["a"], method="tree")
    assert_array_equal(both[1], check(SQUARE, {"a": -a, "b": b})[1])


def test_a_strided_output_with_a_tree_or_under_a_budget():
    data = clouds(sources=40_000)
    _, places = check(SQUARE, data, keep=3)
    for memory in (None, 1 << 19):
        out = np.zeros((2 * len(places), 3), np.int64)
        tf.reduce(SQUARE, data, fold="argmin", keep=3, out=out[::2], memory=memory, method="tree")
        assert_array_equal(out[::2], places)
        assert not out[1::2].any()


def test_other_folds_and_terms_visit_every_pair():
    data = clouds(targets=8000, sources=8000)
    assert uses_tree(SQUARE, data, fold="min")
    assert not uses_tree(SQUARE, data, fold=["min", "max"])
    assert not uses_tree("dot(a[i], b[j])", data, fold="min")
    assert not uses_tree("sqdist(a[i] + b[j], b[j])", data, fold="min")


def test_a_call_can_be_stopped():
    def stop(_):
        raise KeyboardInterrupt

    data = clouds(12, targets=1 << 19, sources=1 << 17)
    assert uses_tree(SQUARE, data, fold="argmin")
    with pytest.raises(KeyboardInterrupt), tf._watch.progress(stop):
        tf.reduce(SQUARE, data, fold="argmin")
