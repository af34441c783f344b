"""Sums with a long vector of weights for each source, which the CPU runs as a matrix product."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import tilefold as tf


def whole_numbers(dtype, *shapes):
    random = np.random.default_rng(3)
    return [random.integers(-5, 6, shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("components", [10, 19, 64])
def test_products_of_any_shape_and_order(dtype, components):
    for rows, columns in ((32, 0), (32, 1), (33, 17), (47, 40_001), (130, 1025), (4200, 35)):
        x, w = whole_numbers(dtype, (rows, columns), (columns, components))
        for order in "CF":
            given = {"x": np.asarray(x, order=order), "w": np.asarray(w, order=order)}
            assert_array_equal(tf.reduce("x[i, j] * w[j]", given), x @ w)


@pytest.mark.parametrize("components", [16, 300, 2000])
def test_the_widest_weights_and_their_plan(components):
    x, w = whole_numbers(np.float32, (40, 1300), (1300, components))
    call = ("x[i, j] * w[j]", {"x": x, "w": w})
    assert "across" in tf.explain(tf.reduce, *call)
    assert_array_equal(tf.reduce(*call), x @ w)


def test_weights_that_are_computed_and_of_another_type(device):
    (a,), (b, w) = whole_numbers(np.float64, 70), whole_numbers(np.float32, 300, (300, 20))
    found = tf.reduce("(w[j] + j) * (a[i] - b[j])", {"a": a, "b": b, "w": w}, device=device)
    assert_array_equal(found, (a[:, None] - b) @ (w + np.arange(300)[:, None]))


def test_a_nan_stays_in_its_row_or_component():
    x, w = whole_numbers(np.float32, (37, 50), (50, 12))
    x[0, 7] = x[36, 49] = w[3, 5] = np.nan
    exact = (x[:, :, None] * w).sum(1)
    assert_array_equal(tf.reduce("x[i, j] * w[j]", {"x": np.asfortranarray(x), "w": w}), exact)


def test_long_gaussian_sums_keep_their_digits():
    random = np.random.default_rng(4)
    a, b, w = (random.random(shape, np.float32) for shape in ((40, 3), (200_000, 3), (200_000, 17)))
    found = tf.reduce("w[j] * exp(-sqdist(a[i], b[j]))", {"a": a, "b": b, "w": w})
    assert_allclose(found, np.exp(-cdist(a, b, "sqeuclidean")) @ w, rtol=1e-6)
