"""`wrap` gives the shortest periodic image, which a search over many images confirms."""

import itertools

import numpy as np
import pytest

import tilefold as tf

CELLS = {
    "skewed": [[3, 0, 0], [1.4, 2.5, 0], [-1.3, 1.2, 2]],
    "far from reduced": [[1, 0, 0], [4.3, 1, 0], [-2.6, 3.4, 1]],
    "face-centred": [[0, 1, 1], [1, 0, 1], [1, 1, 0]],
    "slab": [[2, 0, 0], [2.9, 1.5, 0], [0, 0, 0]],
    "hexagonal": [[1, 0], [2.5, 0.75**0.5]],
    "line": [[1.5]],
}


def shortest_lengths(d, cell):
    near = d - np.round(d @ np.linalg.pinv(cell)) @ cell
    shifts = np.array(list(itertools.product(range(-12, 13), repeat=len(cell)))) @ cell
    return np.array([np.linalg.norm(one - shifts, axis=1).min() for one in near])


def test_a_box_of_sides(device):
    d = np.array([[2.6, -7.0, 1e6], [-2.4, 3.0, np.nan]])
    for box, wanted in [
        (5, [[-2.4, -2, 0], [-2.4, -2, np.nan]]),
        ([5, np.inf, 0], [[-2.4, -7, 1e6], [-2.4, 3, np.nan]]),
    ]:
        got = tf.tabulate("wrap(d[i], box)", {"d": d, "box": box}, device=device)
        np.testing.assert_allclose(got, wanted, atol=1e-12)


@pytest.mark.parametrize("name", CELLS)
def test_a_skewed_cell_gives_the_shortest_image(name, device):
    cell = np.array(CELLS[name], float)
    d = np.random.default_rng(0).uniform(-9, 9, (100, len(cell)))
    got = tf.tabulate("wrap(d[i], cell)", {"d": d, "cell": cell}, device=device)
    np.testing.assert_allclose(np.linalg.norm(got, axis=1), shortest_lengths(d, cell), atol=1e-12)
    steps = (d - got) @ np.linalg.pinv(cell)
    np.testing.assert_allclose(steps, steps.round(), atol=1e-10)


def test_a_cell_of_literals_and_a_flat_one(device):
    hexagonal = "wrap(vec(x[i], 0.8), stack(vec(1, 0), vec(0.5, 1)))"
    np.testing.assert_allclose(tf.tabulate(hexagonal, {"x": [0.6]}, device=device), [[0.1, -0.2]])
    flat = {"d": np.ones((1, 2)), "cell": [[1.0, 1], [2, 2]]}
    assert np.isnan(tf.tabulate("wrap(d[i], cell)", flat, device=device)).all()


@pytest.mark.parametrize("name", ["skewed", "far from reduced", "slab"])
def test_a_tree_in_a_skewed_cell_misses_no_pair(name, device):
    rng = np.random.default_rng(1)
    p = rng.uniform(-20, 20, (1500, 3)).astype(np.float32)
    data = {"p": p, "cell": 6 * np.array(CELLS[name], np.float32)}
    options = {"where": "norm(wrap(p[i] - p[j], cell)) < 1.5", "device": device}
    assert "tree of boxes" in tf.explain(tf.reduce, "j", data, method="tree", **options)
    sums = [tf.reduce("j", data, method=method, **options) for method in ("tree", "direct")]
    np.testing.assert_array_equal(*sums)


@pytest.mark.parametrize("box", [[3.0, 2.5, 2], CELLS["skewed"]])
def test_the_gradient_by_the_box(box, device):
    torch = pytest.importorskip("torch")
    where = "cuda" if device == "gpu" else "cpu"
    p = torch.tensor(np.random.default_rng(2).uniform(-4, 4, (6, 3)), device=where)
    box = torch.tensor(box, dtype=p.dtype, device=where, requires_grad=True)

    def energy(p, box):
        return tf.reduce("exp(-norm(wrap(p[i] - p[j], box))**2)", {"p": p, "box": box})

    assert torch.autograd.gradcheck(energy, (p.requires_grad_(), box))


def test_a_cell_must_fit_the_vector():
    with pytest.raises(ValueError, match="takes a vector of 3 in this cell"):
        tf.tabulate("wrap(d[i], cell)", {"d": np.ones((4, 2)), "cell": np.eye(3)})
    with pytest.raises(ValueError, match="square matrix"):
        tf.tabulate("wrap(d[i], cell)", {"d": np.ones((4, 3)), "cell": np.ones((2, 3))})
