"""`tf.pairs`, against SciPy and NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial import KDTree

import tilefold as tf


def points(count, seed=0, dimensions=3):
    return np.random.default_rng(seed).random((count, dimensions))


def assert_lists(found, passes):
    wanted = csr_array(passes)
    assert_array_equal(found[0], wanted.indptr)
    assert_array_equal(found[1], wanted.indices)


def owners(offsets, count):
    """Each index's segment, or -1."""
    own = np.searchsorted(offsets, np.arange(count), side="right") - 1
    return np.where(own < len(offsets) - 1, own, -1)


def test_pairs_are_those_of_a_kd_tree(device):
    a, b = points(700), points(2500, 1)
    offsets, j = tf.pairs("dist(a[i], b[j]) <= r", {"a": a, "b": b, "r": 0.1}, device=device)
    rows = KDTree(b).query_ball_point(a, 0.1, return_sorted=True)
    assert offsets.dtype == j.dtype == np.int64
    assert_array_equal(np.diff(offsets), [len(row) for row in rows])
    assert_array_equal(j, np.concatenate(rows))


@pytest.mark.parametrize("shape", [(1, 3000), (3, 70), (900, 7), (130, 1025)])
def test_pairs_agree_with_their_count_on_the_boundary(device, shape):
    """On a grid, many distances are within rounding of the cutoff."""
    random = np.random.default_rng(2)
    a, b = (random.integers(0, 6, (n, 3)).astype(np.float32) * np.float32(0.1) for n in shape)
    for condition in ("dist(a[i], b[j]) < 0.3", "exp(-sqdist(a[i], b[j])) > exp(-0.09)"):
        found = tf.pairs(condition, {"a": a, "b": b}, device=device)
        assert_lists(found, tf.tabulate(condition, {"a": a, "b": b}, device=device))


def test_pairs_of_a_matrix_and_of_long_vectors(device):
    m, p = points(40, 3, 50), points(50, 4, 40)
    assert_lists(tf.pairs("m[i, j] < 0.3", {"m": m}, device=device), m < 0.3)
    assert_lists(tf.pairs("m[i, j] < 0.3", {"m": m.T}, device=device), m.T < 0.3)
    found = tf.pairs("i < j and s > 10", {"p": p}, let="s = dot(p[i], p[j])", device=device)
    assert_lists(found, np.triu(p @ p.T > 10, 1))


def test_pairs_within_segments(device):
    x, of_i, of_j = points(300)[:, 0], [3, 3, 100, 170, 290], [0, 9, 9, 200, 300]
    found = tf.pairs("x[i] < x[j]", {"x": x}, segments=(of_i, of_j), device=device)
    assert_lists(found, (x[:, None] < x) & (owners(of_i, 300)[:, None] == owners(of_j, 300)))


def test_pairs_come_in_kind(kind):
    x = kind.make([0, 1, 2, np.nan, 9])
    offsets, j = map(kind.read, tf.pairs("i != j and abs(x[i] - x[j]) < 2", {"x": x}))
    assert offsets.dtype == j.dtype == np.int64
    assert (offsets.tolist(), j.tolist()) == ([0, 1, 3, 4, 4, 4], [1, 0, 2, 1])
    offsets, j = map(kind.read, tf.pairs("x[i] > x[j] + 10", {"x": x}))
    assert (offsets.tolist(), j.tolist()) == ([0] * 6, [])
    with pytest.raises(IndexError, match="no place 5"):
        tf.pairs("x[t[i]] < x[j]", {"x": x, "t": kind.make([0, 5], np.int32)})


def test_pairs_ignore_gradients_and_refuse_compilers():
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")

    def count(x):
        return len(tf.pairs("x[i] < x[j]", {"x": x})[1])

    assert count(torch.arange(4.0, requires_grad=True)) == 6
    assert jax.grad(lambda x: count(x) * x.sum())(jax.numpy.arange(4.0)).tolist() == [6] * 4
    with pytest.raises(ValueError, match="the data decides the size"):
        jax.jit(count)(np.arange(4.0))
    with pytest.raises(ValueError, match="the data decides the size"):
        torch.vmap(count)(torch.ones(2, 4))


def test_pairs_explain_both_steps(device):
    said = tf.explain(tf.pairs, "x[i] < x[j]", {"x": [1.0, 2.0]}, device=device)
    assert said.count("algorithm:") == 2
    assert "pair list" in said
