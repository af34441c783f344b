"""Where i and j meet through long vectors, a call runs as matrix products.

Each is checked against the visit to all pairs, and against dense float64.
"""

import numpy as np
import pytest

import tilefold as tf

SCORES = {
    "squares": "sqdist(a[i], b[j])",
    "distance": "norm(b[j] - a[i])",
    "inner product": "-dot(a[i], b[j])",
    "cosine": "1 - dot(a[i], b[j]) / (norm(a[i]) * norm(b[j]))",
    "shifted": "sum((a[i] - b[j])**2) - 3 * w[j]",
    "level beyond a cap": "min(dist(a[i], b[j]), 2)",
    "taxicab": "sum(abs(a[i] - b[j]))",
    "scaled axes": "sum(((a[i] - b[j]) / s)**2)",
    "weighted axes": "sum(s * (a[i] - b[j])**2)",
    "a source's scale": "norm((a[i] - b[j]) * w[j])",
    "a target's scales": "norm((b[j] - a[i]) / (1 + abs(a[i])))",
}


def points(hardness, rows, columns, width, dtype=np.float32):
    random = np.random.default_rng([rows, columns, width])
    a, b = random.normal(size=(rows, width)), random.normal(size=(columns, width))
    if hardness == "duplicates":
        b = b[random.integers(min(columns, 7), size=columns)]
        a[::2] = b[random.integers(columns, size=len(a[::2]))]
    elif hardness == "far clusters":
        centres = 1e6 * random.normal(size=(3, width))
        a, b = (x + centres[random.integers(3, size=len(x))] for x in (a, b))
    elif hardness == "many decades":
        a, b = (x * 10 ** random.uniform(-12, 12, (len(x), 1)) for x in (a, b))
    elif hardness == "extremes":
        a, b = (x * random.choice([1e-30, 1, 1e5, 1e25], (len(x), 1)) for x in (a, b))
    elif hardness == "not finite":
        a[1, 3], a[2, 0], b[columns // 2, 1], b[columns - 1, 2] = np.nan, np.inf, -np.inf, np.nan
    data = {"a": a, "b": b, "w": random.random(columns), "s": 0.5 + random.random(width)}
    return {name: x.astype(dtype) for name, x in data.items()}


def both_ways(call, *given, **options):
    """Calls this small would leave tensor cores alone, unless asked."""
    assert "algorithm: matrix products" in tf.explain(call, *given, **options, method="products")
    return [call(*given, **options, method=method) for method in ("products", "direct")]


def error_of(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


HARD = ["normal", "duplicates", "far clusters", "many decades", "extremes", "not finite"]


@pytest.mark.parametrize("hardness", HARD)
@pytest.mark.parametrize("score", SCORES)
def test_searches_are_exact(score, hardness, device):
    data = points(hardness, 150, 2500, 100)
    for options in (
        {"fold": ("argmin",)},
        {"fold": ("max", "argmax"), "keep": 3},
        {"fold": ("min", "argmin"), "keep": 10, "where": "w[j] < 0.7 and i != j"},
        {"fold": ("argmin",), "keep": 100},
    ):
        got, wanted = both_ways(tf.reduce, SCORES[score], data, device=device, **options)
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    ("dtype", "method"), [(np.float32, None), (np.float32, "products"), (np.float64, None)]
)
@pytest.mark.parametrize("width", [9, 67, 128, 769, 4096])
@pytest.mark.parametrize(("rows", "columns"), [(5, 700), (700, 5), (97, 131)])
def test_any_length_and_shape(rows, columns, width, dtype, method, device):
    data = points("normal", rows, columns, width, dtype)
    a, b = data["a"].astype(float), data["b"].astype(float)
    squares = np.array([((b - one) ** 2).sum(1) for one in a])
    bound = 8 * np.finfo(dtype).eps
    how = {"device": device, "method": method}
    assert error_of(tf.tabulate("dist(a[i], b[j])", data, **how), np.sqrt(squares)) < bound
    assert error_of(tf.tabulate("dot(a[i], b[j])", data, **how), a @ b.T) < bound
    sums = tf.reduce(f"w[j] * exp(-sqdist(a[i], b[j]) / {width})", data, **how)
    assert error_of(sums, np.exp(-squares / width) @ data["w"]) < bound
    nearest = tf.reduce("sqdist(a[i], b[j])", data, fold="argmin", **how)
    np.testing.assert_array_equal(nearest, squares.argmin(1))


@pytest.mark.parametrize("hardness", HARD)
def test_bins_conditions_and_lists_count_the_same_pairs(hardness, device):
    data = points(hardness, 130, 900, 80)
    near = "dist(a[i], b[j]) < 12.5"
    for call, text, options in [
        (tf.histogram, "dist(a[i], b[j])", {"bins": 500, "range": (0, 16)}),
        (tf.reduce, "j", {"where": near}),
    ]:
        np.testing.assert_array_equal(*both_ways(call, text, data, device=device, **options))
    got, wanted = both_ways(tf.pairs, near, data, device=device)
    np.testing.assert_array_equal(got[1], wanted[1])


def test_close_points_far_from_the_origin_keep_their_distance(device):
    p = np.random.default_rng(0).integers(-(10**6), 10**6, (200, 96)).astype(np.float32)
    p[0], p[1] = 1e6, 1e6
    p[1, 50] += 3
    how = {"device": device, "method": "products"}
    table = tf.tabulate("dist(p[i], p[j])", {"p": p}, **how)
    assert (table.diagonal() == 0).all()
    assert table[0, 1] == 3
    np.testing.assert_array_equal(tf.reduce("exp(-dist(p[i], p[j]))", {"p": p}, **how)[2:], 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("where", [None, "i != j and w[j] < 0.8"])
@pytest.mark.parametrize(("rows", "columns", "width"), [(333, 270, 72), (40, 9000, 130)])
def test_long_weights_are_a_second_product(rows, columns, width, where, dtype, device):
    data = points("normal", rows, columns, width, dtype)
    a, b = data["a"].astype(float), data["b"].astype(float)
    kept = np.ones((rows, columns), bool)
    if where:
        kept = ~np.eye(rows, columns, dtype=bool) & (data["w"] < 0.8)
    values = np.random.default_rng(1).normal(size=(columns, 75)).astype(dtype)
    data["v"] = np.where(kept.any(0)[:, None], values, np.nan)
    scores = kept * np.exp(a @ b.T / 8)
    kernel = kept * np.exp((2 * a @ b.T - (a * a).sum(1)[:, None] - (b * b).sum(1)) / 64)
    gaussian = "exp(-sqdist(a[i], b[j]) / 64)"
    for text, softmax, wanted in [
        ("v[j]", "dot(a[i], b[j]) / 8", scores @ values / scores.sum(1)[:, None]),
        (f"v[j] * {gaussian}", None, kernel @ values),
        (f"(a[i] - b[j]) * {gaussian}", None, a * kernel.sum(1)[:, None] - kernel @ b),
        (f"{gaussian} * (b[j] - a[i])", None, kernel @ b - a * kernel.sum(1)[:, None]),
        (f"-(b[j] - a[i]) / 2 * {gaussian} * 2", None, a * kernel.sum(1)[:, None] - kernel @ b),
        ("v[j] / exp(sqdist(a[i], b[j]) / 64) * w[j]", None, kernel * data["w"] @ values),
        ("b[j] - a[i]", "dot(a[i], b[j]) / 8", scores @ b / scores.sum(1)[:, None] - a),
    ]:
        got, _ = both_ways(tf.reduce, text, data, softmax=softmax, where=where, device=device)
        assert error_of(got, wanted) < 30 * np.finfo(dtype).eps, text


def test_vectors_within_a_radius_are_a_second_product(device):
    data = points("not finite", 70, 200, 80)
    got, wanted = both_ways(tf.reduce, "b[j]", data, where="dist(a[i], b[j]) < 12", device=device)
    np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_sums_of_one_sign_have_no_bias(device):
    a, b = np.random.default_rng(0).random((2, 70, 512), np.float32)
    got, _ = both_ways(tf.tabulate, "dot(a[i], b[j])", {"a": a, "b": b}, device=device)
    assert error_of(got, a.astype(float) @ b.T) < 1e-6


def test_a_softmax_takes_infinite_scores_as_the_direct_visit_does(device):
    data = points("normal", 70, 200, 80)
    data["w"][[3, 150]] = -np.inf
    data["t"] = np.zeros(70, np.float32)
    data["t"][:4] = np.inf, -np.inf, np.nan, 1e30
    score = "dot(a[i], b[j]) + w[j] + t[i]"
    got, wanted = both_ways(tf.reduce, "b[j]", data, softmax=score, where="i != 5", device=device)
    np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("w[j] * exp(-sqdist(a[i], b[j]) / 70)", {}),
        ("-dist(a[i], b[j])", {"fold": "logsumexp", "where": "i != j"}),
        ("b[j] * w[j]", {"softmax": "dot(a[i], b[j]) / 8"}),
    ],
)
def test_gradients(text, options, device):
    torch = pytest.importorskip("torch")
    found = []
    for dtype, method in ((np.float32, "products"), (np.float64, "direct")):
        data = {
            name: torch.tensor(x.astype(dtype), requires_grad=True)
            for name, x in points("normal", 90, 210, 70).items()
            if f"{name}[" in text + str(options)
        }
        result = tf.reduce(text, data, device=device, method=method, **options)
        found.append(torch.autograd.grad(result.sin().sum(), list(data.values())))
    for got, wanted in zip(*found, strict=True):
        assert error_of(got.numpy(), wanted.numpy()) < 1e-5


@pytest.mark.parametrize("batch", [None, "a"])
def test_gradients_pass_through_what_a_point_computes_by_itself(batch, device):
    torch = pytest.importorskip("torch")
    data = points("normal", 60, 90, 70, np.float64)
    if batch:
        data["a"] = data["a"].reshape(2, 30, 70)
    a, b, s = given = [torch.tensor(data[name], requires_grad=True) for name in "abs"]
    cosines = (a @ b[1:].T) / (a.norm(dim=-1, keepdim=True) * b[1:].norm(dim=-1))
    dense = (cosines - ((a[..., None, :] - b[1:]) / s).square().sum(-1) / 50).logsumexp(-1)
    wanted = torch.autograd.grad(dense.sin().sum(), given)

    with torch.no_grad():
        b[0] = torch.nan  # which `where` leaves out
    result = tf.reduce(
        "dot(a[i], b[j]) / (norm(a[i]) * norm(b[j])) - sqdist(a[i] / s, b[j] / s) / 50",
        {"a": a, "b": b, "s": s},
        fold="logsumexp",
        where="j > 0",
        batch=batch,
        device=device,
    )
    for got, own in zip(torch.autograd.grad(result.sin().sum(), given), wanted, strict=True):
        assert error_of(got.numpy(), own.numpy()) < 1e-13


def test_batches_segments_and_pieces(device):
    data = points("duplicates", 300, 600, 72)
    batched = {"a": data["a"].reshape(3, 100, 72), "b": data["b"].reshape(3, 200, 72)}
    for given, options in [
        (batched, {"batch": ("a", "b")}),
        (data, {"segments": ([0, 7, 7, 300], [0, 400, 410, 600])}),
        (data, {"memory": 300_000}),
    ]:
        search = {"fold": "argmin", "keep": 2, "device": device, **options}
        wanted = tf.reduce("dist(a[i], b[j])", given, method="direct", **search)
        got = tf.reduce("dist(a[i], b[j])", given, method="products", **search)
        np.testing.assert_array_equal(got, wanted)
        sums = [
            tf.reduce("b[j] * dot(a[i], b[j])", given, device=device, method=method, **options)
            for method in ("products", "direct")
        ]
        assert error_of(*sums) < 1e-6
