"""Views of arrays too large for a cache, which the CPU fetches ahead and takes in blocks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilefold as tf

LAYOUTS = {
    "dense": lambda x: x,
    "transposed": np.asfortranarray,
    "backward": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "every second": lambda x: x.repeat(2, 1)[:, 1::2],
    "padded": lambda x: np.pad(x, ((0, 0), (0, 19)))[:, :-19],
    "repeated": lambda x: np.broadcast_to(x[0], x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("width", [1, 5, 17, 32, 129, 1025, 2600, 65537])
def test_each_operation(layout, width):
    shape = (300_000 // width + 1, width)
    x = LAYOUTS[layout](np.random.default_rng(1).integers(-9, 9, shape).astype(np.float32))
    a = np.arange(len(x), dtype=np.float32) % 7
    terms, call = x + a[:, None], ("x[i, j] + a[i]", {"x": x, "a": a})
    assert_array_equal(tf.tabulate(*call, device="cpu"), terms)
    assert_array_equal(tf.reduce(*call, device="cpu"), terms.sum(1))
    assert_array_equal(tf.reduce(*call, fold="argmax", device="cpu"), terms.argmax(1))
    assert_array_equal(tf.scan(*call, device="cpu"), terms.cumsum(1))
    least = np.minimum.accumulate(terms[:, ::-1], 1)[:, ::-1]
    assert_array_equal(tf.scan(*call, fold="min", reverse=True, device="cpu"), least)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_every_second_element_up_to_the_last(dtype):
    for count in range(14, 42):
        x = np.arange(2 * count - 1, dtype=dtype)[None, ::2]
        assert_array_equal(tf.tabulate("x[i, j]", {"x": x}, device="cpu"), x)


@pytest.mark.parametrize("width", [1, 33, 4099])
def test_outputs_that_pass_the_cache_by(width):
    x = np.random.default_rng(2).integers(-9, 9, ((1 << 22) // width + 1, width))
    out = np.zeros(x.size + 2, x.dtype)
    inner = out[1:-1].reshape(x.shape)
    assert_array_equal(tf.scan("x[i, j]", {"x": x}, out=inner, device="cpu"), x.cumsum(1))
    assert_array_equal(tf.tabulate("x[i, j]", {"x": x}, out=inner, device="cpu"), x)
    assert out[0] == out[-1] == 0
