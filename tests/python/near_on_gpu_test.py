"""What only a GPU's tree does: it chooses on the device, among more points than near_test has."""

import numpy as np
import pytest

import tilefold as tf

pytestmark = pytest.mark.usefixtures("gpu")
COUNT = 100_000


def points(count=COUNT, seed=0):
    return np.random.default_rng(seed).random((count, 3), np.float32)


def test_a_captured_call_chooses_anew_as_its_data_changes():
    torch = pytest.importorskip("torch")
    p = torch.tensor(points(), device="cuda")
    options = {"where": "dist(p[i], p[j]) < 0.02"}
    assert "tree of boxes" in tf.explain(tf.reduce, "j", {"p": p}, **options)
    out = tf.reduce("j", {"p": p}, **options)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tf.reduce("j", {"p": p}, out=out, **options)
    for scale in (1, 0.01, 300):  # the second defeats the tree
        p *= scale
        graph.replay()
        assert torch.equal(out, tf.reduce("j", {"p": p}, method="direct", **options))


@pytest.mark.parametrize("radius", [0.01, 2])
def test_host_arrays_run_whole_or_else_in_pieces(radius):
    data = {"p": points(700_000), "r": radius}
    options = {"where": "dist(p[i], p[j]) < r", "device": "gpu"}
    np.testing.assert_array_equal(
        tf.reduce("1", data, **options), tf.reduce("1", data, method="direct", **options)
    )


@pytest.mark.parametrize("radius", [0.02, 0.12])
def test_short_and_long_rows_of_a_list_are_sorted(radius):
    data = {"a": points(3000), "b": points(seed=1), "r": radius}
    lists = [
        tf.pairs("dist(a[i], b[j]) < r", data, device="gpu", method=method)
        for method in ("tree", "direct")
    ]
    for got, wanted in zip(*lists, strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_uneven_segments_and_batches():
    rng = np.random.default_rng(2)
    data = {"a": rng.random((2, COUNT, 3), np.float32), "b": points(seed=1)}
    segments = ([7, 7, 20, 60_000, 60_040, 99_000], [3, 50, 50, 30_000, 30_001, 99_990])
    options = {"segments": segments, "batch": "a", "device": "gpu"}
    for more in ({"fold": "argmin", "keep": 3}, {"fold": "argmax", "where": "r < 0.03"}):
        found = [
            tf.reduce("r", data, let="r = dist(a[i], b[j])", method=method, **options, **more)
            for method in (None, "tree", "direct")
        ]
        np.testing.assert_array_equal(found[0], found[2])
        np.testing.assert_array_equal(found[1], found[2])


def test_weighted_bins_repeat_their_bits():
    data = {"p": points(), "w": points(seed=1)[:, 0]}
    options = {"bins": 30, "range": (0, 0.05), "weight": "w[i] * w[j]", "device": "gpu"}
    first, second, exact = (
        tf.histogram("norm(wrap(p[i] - p[j], 1))", data, where="i < j", method=method, **options)
        for method in (None, None, "direct")
    )
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, exact, rtol=1e-5)
