"""Batches, segments, softmax and the operator, against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import cg, eigsh
from scipy.spatial.distance import cdist
from scipy.special import softmax

import tilefold as tf

RANDOM = np.random.default_rng(5)


def test_a_batch_comes_back_in_kind(kind):
    a, b = RANDOM.random((3, 4)), RANDOM.random(5)
    found = tf.tabulate("a[i] * b[j]", {"a": kind.make(a), "b": kind.make(b)}, batch=("a",))
    np.testing.assert_allclose(kind.read(found), a[..., None] * b, rtol=1e-6, strict=False)


def test_more_batches_than_a_grid_is_high(device):
    x = RANDOM.integers(0, 9, (70_001, 3))
    found = tf.scan("x[j]", {"x": x}, batch="x", device=device)
    np.testing.assert_array_equal(found, x.cumsum(1), strict=True)


sizes = st.lists(st.tuples(st.integers(0, 150), st.sampled_from([0, 1, 7, 70, 1500])), max_size=6)


@given(sizes)
def test_segments_meet_only_their_own(device, sizes):
    of_i, of_j = np.cumsum([(1, 2), *sizes], axis=0).T
    p, q = (np.random.default_rng(0).random((ends[-1] + 1, 3)) for ends in (of_i, of_j))
    all_pairs = np.full((len(p), len(q)), np.inf)
    for s in range(len(sizes)):
        rows, columns = slice(*of_i[s : s + 2]), slice(*of_j[s : s + 2])
        all_pairs[rows, columns] = cdist(p[rows], q[columns])
    total, nearest = tf.reduce(
        "dist(p[i], q[j])",
        {"p": p, "q": q},
        fold=("sum", "argmin"),
        segments=(of_i, of_j),
        device=device,
    )
    meets = np.isfinite(all_pairs)
    np.testing.assert_allclose(total, all_pairs.sum(1, where=meets))
    np.testing.assert_array_equal(nearest, np.where(meets.any(1), all_pairs.argmin(1), -1))


@pytest.mark.parametrize("width", [1, 5, 64])
@pytest.mark.parametrize("scale", [1, 1000])
def test_softmax_is_attention(device, width, scale):
    q, k, v = (RANDOM.normal(size=shape) for shape in [(2, 50, 8), (2, 3000, 8), (2, 3000, width)])
    data = {"q": q, "k": k, "v": v, "s": scale}
    found = tf.reduce(
        "v[j]", data, softmax="s * dot(q[i], k[j])", batch=("q", "k", "v"), device=device
    )
    np.testing.assert_allclose(found, softmax(scale * q @ k.mT, axis=-1) @ v, atol=1e-9)


def test_a_ragged_scan_is_0_outside_its_rows(kind):
    found = tf.scan("x[j]", {"x": kind.make([1, 2, 3, 4])}, offsets=[1, 3])
    assert kind.read(found).tolist() == [0, 2, 5, 0]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch": "c"}, ValueError, "batch names 'c', which is not in the data"),
        ({"batch": 0}, TypeError, "batch must be a str"),
        ({"segments": [0, 1, 2]}, TypeError, "segments must be a pair"),
        (
            {"segments": ([0, 3], [0, 2])},
            ValueError,
            r"segments\[0\]\[1\] is 3, but i has 2 values",
        ),
        ({"segments": ([0, 2], [0.0, 2.0])}, ValueError, r"segments\[1\] must be integers"),
        ({"softmax": "a[i]", "fold": "max"}, ValueError, "leave fold out"),
        ({"softmax": ""}, tf.FormulaError, "softmax: it is empty"),
    ],
)
def test_a_mistake_names_its_argument(options, error, message):
    with pytest.raises(error, match=message):
        tf.reduce("a[i] * b[j]", {"a": [1, 2], "b": [3, 4]}, **options)


def test_an_operator_multiplies_like_its_matrix(kind):
    a, b = RANDOM.random(6), RANDOM.random(40)
    data = {"a": kind.make(a), "b": kind.make(b), "s": 2}
    operator = tf.operator("s * sin(a[i] + 3 * b[j]) + j", data, where="i != j")
    matrix = (2 * np.sin(a[:, None] + 3 * b) + np.arange(40)) * (1 - np.eye(6, 40))
    assert (operator.shape, operator.dtype) == ((6, 40), np.float32)
    for x in (b, np.eye(40), np.arange(40), b[:, None] * 1j + 1):
        np.testing.assert_allclose(operator @ x, matrix @ x, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(operator.T @ a, matrix.T @ a, rtol=1e-5)


def test_scipy_solves_with_an_operator(device):
    p, y = RANDOM.random((60, 2)), RANDOM.random(60)
    operator = tf.operator("exp(-sqdist(p[i], p[j])) + 0.1 * (i == j)", {"p": p}, device=device)
    matrix = np.exp(-cdist(p, p, "sqeuclidean")) + 0.1 * np.eye(60)
    np.testing.assert_allclose(
        cg(operator, y, rtol=1e-12)[0], np.linalg.solve(matrix, y), atol=1e-8
    )
    np.testing.assert_allclose(eigsh(operator, 3)[0], np.linalg.eigvalsh(matrix)[-3:])


@pytest.mark.parametrize("formula", ["p[i] * p[j]", "sum(p[j])"])
def test_an_operator_needs_a_matrix(formula):
    with pytest.raises(ValueError, match="must be a scalar, and have both i and j"):
        tf.operator(formula, {"p": np.eye(2)})
