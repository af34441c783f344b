"""Scatters with several axes, and periodic ones."""

import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

CLOUD = "m[j] * prod(1 - abs(k - p[j]))"


def by_loops(term, starts, widths, bins, periodic):
    """`term(item, k)` for each item's window."""
    mesh = np.zeros(bins)
    for item, start in enumerate(starts):
        if not np.isfinite(start).all():
            continue
        for offset in itertools.product(*map(range, widths)):
            k = np.floor(start).astype(int) + offset
            if periodic or ((k >= 0) & (k < bins)).all():
                mesh[tuple(k % bins)] += term(item, k)
    return mesh


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(
    ("bins", "width"), [((7,), (3,)), ((3,), (8,)), ((5, 6), (2, 9)), ((4, 1, 6), (3, 2, 2))]
)
def test_against_loops(device, bins, width, periodic):
    random = np.random.default_rng(0)
    p, m = random.uniform(-9, 12, (200, len(bins))), random.normal(size=200)
    p[3, 0], p[4, -1], p[5, 0] = np.nan, np.inf, -np.inf
    given = p if len(bins) > 1 else p[:, 0]
    formula = (
        "m[j] * (sqdist(k, p[j]) + abs(k[0]))"
        if len(bins) > 1
        else "m[j] * ((k - p[j])**2 + abs(k))"
    )
    mesh = tf.scatter(
        formula,
        {"m": m, "p": given},
        start="p[j] - 1",
        width=width,
        bins=bins,
        periodic=periodic,
        device=device,
    )
    exact = by_loops(
        lambda j, k: m[j] * (((k - p[j]) ** 2).sum() + abs(k[0])), p - 1, width, bins, periodic
    )
    assert_allclose(mesh, exact, atol=1e-10)


@pytest.mark.parametrize("index", "ij")
def test_a_periodic_cloud_in_cell_keeps_the_mass(kind, index):
    random = np.random.default_rng(1)
    data = {"p": kind.make(random.uniform(-8, 16, (3000, 3))), "m": kind.make(np.ones(3000))}
    mesh = tf.scatter(
        CLOUD.replace("j", index), data, start=f"p[{index}]", width=2, bins=(8, 8, 8), periodic=True
    )
    assert kind.read(mesh).shape == (8, 8, 8)
    assert_allclose(kind.read(mesh).sum(), 3000, rtol=1e-5)


def test_pairs_named_parts_and_conditions(device):
    a, b = np.array([[0, 1], [2, 3], [1, 1]]), np.array([[0, 0], [1, -2]])
    arguments = dict(
        let="height = k[0] + 10 * j; corner = a[i] + b[j]",
        start="corner",
        width=2,
        bins=(4, 3),
        device=device,
    )
    starts = (a[:, None] + b).reshape(-1, 2)

    def exact(keeps):
        return by_loops(
            lambda n, k: (k[0] + 10 * (n % 2)) * keeps(n, k), starts, (2, 2), (4, 3), False
        )

    data = {"a": a, "b": b}
    assert_array_equal(
        tf.scatter("height", data, where="i != j", **arguments), exact(lambda n, k: n // 2 != n % 2)
    )
    assert_array_equal(
        tf.scatter("height", data, where="k[1] > 0", **arguments), exact(lambda n, k: k[1] > 0)
    )
    listed = tf.scatter("height", data, pairs=([0, 1, 1, 3], [1, 0, 1]), **arguments)
    assert_array_equal(listed, exact(lambda n, k: n in (1, 4, 5)))


def test_vectors_batches_counts_and_accumulation(device):
    p = np.array([[[0.5, 1.5], [2.5, -0.5]], [[1.0, 1.0], [1.0, 1.0]]])
    arguments = dict(start="p[j]", width=2, bins=(3, 2), periodic=True, batch="p", device=device)
    both = tf.scatter({"n": "1", "v": "vec(1.0, k[0])"}, {"p": p}, **arguments)
    assert_array_equal(both["n"], [[[2, 2], [1, 1], [1, 1]], [[0, 0], [2, 2], [2, 2]]])
    assert_array_equal(both["v"][0, :, 0], [[2, 3], [1, 1], [1, 2]])
    out = both["n"].copy()
    tf.scatter("1", {"p": p}, **arguments, out=out, accumulate=True)
    assert_array_equal(out, 2 * both["n"])


def test_a_table_is_read_only_where_the_mesh_has_bins(device):
    table = np.arange(6.0).reshape(2, 3)
    data = {"t": table, "p": [[-1, 2], [1, -1]]}
    mesh = tf.scatter("t[k[0], k[1]]", data, start="p[j]", width=2, bins=(2, 3), device=device)
    assert_array_equal(mesh, [[0, 0, 2], [3, 0, 0]])


def test_extreme_sizes(device):
    data = {"t": np.array([[2**62 + 1, 0], [-(2**63), 0]])}
    arguments = dict(start="t[j]", device=device)
    assert tf.scatter(
        "1", data, **arguments, width=1, bins=(3, 1), periodic=True
    ).ravel().tolist() == [0, 1, 1]
    assert not tf.scatter("1", data, **arguments, width=2**40, bins=(3, 2)).any()
    assert tf.scatter("1", data, **arguments, width=2, bins=(0, 2), periodic=True).shape == (0, 2)
    assert not tf.scatter("1", data, **arguments, width=(0, 2), bins=(2, 2), periodic=True).any()


def test_within_a_budget(device):
    random = np.random.default_rng(2)
    data = {"p": random.uniform(0, 8, (50_000, 2)), "m": random.random(50_000)}
    arguments = dict(start="p[j]", width=2, bins=(8, 8), periodic=True, device=device)
    assert_allclose(
        tf.scatter(CLOUD, data, **arguments, memory="300KB"), tf.scatter(CLOUD, data, **arguments)
    )


@pytest.mark.parametrize("periodic", [False, True])
def test_gradients(device, periodic):
    random, where = np.random.default_rng(3), "cuda" if device == "gpu" else "cpu"
    tensors = [
        torch.tensor(x, requires_grad=True, device=where)
        for x in (random.uniform(-1, 4, (6, 2)), random.random(6))
    ]

    def deposit(p, m):
        return tf.scatter(
            CLOUD, {"p": p, "m": m}, start="p[j]", width=2, bins=(3, 4), periodic=periodic
        )

    assert torch.autograd.gradcheck(deposit, tensors, check_forward_ad=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(start="p[j][0]"), "a vector of 2 reals"),
        (dict(bins=(2, 2, 2)), "a vector of 3 reals"),
        (dict(bins=(2,) * 4), "at most 3 axes"),
        (dict(bins=()), "bins is empty"),
        (dict(bins=(2, -1)), "bins must be 0 or more"),
        (dict(bins=(2, 1.5)), "each count in bins must be an integer"),
        (dict(width=(1, 2, 3)), "one for each of the 2 axes"),
        (dict(start="k"), "cannot depend on its bin"),
        (dict(width=2**40, periodic=True), "overflow"),
    ],
)
def test_errors(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tf.scatter(
            "1", {"p": np.ones((3, 2))}, **dict(start="p[j]", width=2, bins=(2, 2)) | changes
        )
