"""A tree of boxes gives what a visit to all pairs gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

LET = "d = a[i] - b[j]; r = norm(d)"
PERIODIC = {
    "wrap": "d = wrap(a[i] - b[j], box)",
    "wrap by a literal": "d = wrap(a[i] - b[j], 7.5)",
    "round": "e = a[i] - b[j]; d = e - box * round(e / box)",
    "floor": "e = a[i] - b[j]; d = e - box * floor(e / box + 0.5)",
    "modulo": "d = (a[i] - b[j] + box / 2) % box - box / 2",
    "least way round": "e = abs(a[i] - b[j]); d = min(e, box - e)",
}
HAVERSINE = (
    "u = a[i] / 8; v = b[j] / 8; sines = sin((u - v) / 2)**2;"
    "r = 8 * asin(sqrt(sines[0] + cos(u[0]) * cos(v[0]) * sines[1]))"
)


def cloud(targets=700, sources=900, dimensions=3, dtype=np.float32, seed=0):
    random = np.random.default_rng(seed)
    reals = {
        "a": random.uniform(0, 8, (targets, dimensions)),
        "b": random.uniform(0, 8, (sources, dimensions)),
        "g": random.uniform(0.2, 1, targets),
        "h": random.uniform(0.2, 1, sources),
        "w": random.normal(size=sources),
        "box": np.full(dimensions, 8),
    }
    return {name: values.astype(dtype) for name, values in reals.items()} | {
        "s": random.integers(0, 3, targets),
        "t": random.integers(0, 3, sources),
    }


def parts_of(results):
    if isinstance(results, dict):
        return [part for each in results.values() for part in parts_of(each)]
    return list(results) if isinstance(results, tuple | list) else [results]


def takes_tree(call, *arguments, **options):
    return "algorithm: tree of boxes" in tf.explain(call, *arguments, **options)


def check(call, formula, data, method="tree", prunes=True, **options):
    """Integers must be equal, and reals may differ by rounding."""
    options.setdefault("let", LET)
    assert not prunes or takes_tree(call, formula, data, method=method, **options)
    found, wanted = (call(formula, data, method=way, **options) for way in (method, "direct"))
    for one, other in zip(parts_of(found), parts_of(wanted), strict=True):
        if other.dtype.kind == "i":
            assert_array_equal(one, other)
        else:
            rounding = 200 * np.finfo(other.dtype).eps
            typical = np.median(np.abs(other[np.isfinite(other)]).tolist() or [0])
            is_log = "logsumexp" in options.get("fold", "")
            assert_allclose(one, other, rtol=rounding, atol=rounding * max(typical, is_log))
    return found


@pytest.mark.parametrize(
    "where",
    [
        "r < 1",
        "sqdist(a[i], b[j]) <= g[i]**2",
        "r < g[i] + h[j]",
        "abs(a[i][0] - b[j][0]) < 0.1",
        "norm(d[:2]) < 1 and abs(d[2]) < 2",
        "0.5 < r < 1 and s[i] != t[j] and i < j",
        "r < 0.5 or r < 1 and w[j] > 0",
        "max(abs(d)) < 1",
        "sum(abs(d)) < 1",
        "r < radius[s[i], t[j]]",
        "r > 9",
        "s[i] == t[j]",
        "b[j][0] < a[i][0] < b[j][0] + 0.1",
        "abs(i - j) < 5",
    ],
)
def test_a_where(where, device):
    data = cloud() | {"radius": np.float32([[1, 0.5, 0], [0.2, 1.5, 1], [1, 1, 0.3]])}
    check(tf.reduce, "j + int64(w[j] > d[0])", data, where=where, device=device)


def test_a_cutoff_for_each_two_elements(device):
    random = np.random.default_rng(3)
    data = cloud() | {"s": random.integers(0, 119, 700), "t": random.integers(0, 119, 900)}
    data["radius"] = spoiled(random.random((119, 119), np.float32), random, np.nan)
    check(tf.reduce, "j", data, where="r < radius[s[i], t[j]]", device=device)
    check(tf.reduce, "j", data, where="not r > radius[t[j], s[i]]", device=device)


def test_the_haversine_formula(device):
    options = {"let": HAVERSINE, "device": device}
    check(tf.reduce, "j", cloud(), where="r < 0.3", **options)
    check(tf.reduce, "r", cloud(), fold="argmin", keep=3, **options)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("w[j] * r", {"fold": ["sum", "prod", "min", "max", "mean", "var", "std", "logsumexp"]}),
        ("round(3 * r)", {"fold": ["argmin", "argmax"]}),
        ("round(d)", {"fold": ["argmin", "max"]}),
        ("t[j] - s[i]", {"fold": ["min", "argmax", "sum"]}),
        ("round(3 * r)", {"fold": ["argmin", "argmax", "max"], "keep": 5}),
        ("round(d)", {"fold": "argmax", "keep": 3}),
        ("d", {"fold": ["mean", "var", "logsumexp"], "weight": "h[j]"}),
        ("b[j]", {"softmax": "-r", "weight": "h[j]"}),
        ("exp(1j * r)", {}),
        ({"density": "h[j]", "force": "-grad(exp(-r), a[i])", "count": "1"}, {}),
    ],
)
def test_every_fold_under_a_cutoff(formula, options, device):
    check(tf.reduce, formula, cloud(), where="r < 1.3", device=device, **options)


@pytest.mark.parametrize(
    "formula",
    [
        "max(0, 1 - r / g[i])**3",
        "where(r < 1, w[j] * d, 0)",
        "(r < h[j]) * w[j]",
        "w[j] * exp(-8 * r**2)",
        "d * exp(-30 * r)",
        "erfc(5 * r) / r",
        "(i != j) * 2**(-20 * r**2)",
    ],
)
def test_a_term_that_vanishes(formula, device):
    check(tf.reduce, formula, cloud(), device=device)


def test_exponentials(device):
    score = "(w[j] - r**2) / 0.05"
    check(tf.reduce, score, cloud(), fold="logsumexp", device=device)
    check(tf.reduce, "b[j]", cloud(), softmax=score, device=device)


@pytest.mark.parametrize("keep", [None, 4, 40, 100])
@pytest.mark.parametrize(
    ("formula", "fold", "where"),
    [
        ("r", "min", None),
        ("r", "min", "s[i] != t[j] and j < i"),
        ("r", "min", "r < 0.5"),
        ("round(r) - w[j]", "min", None),
        ("r / h[j]", "min", "i != j"),
        ("sum(abs(d))", "min", None),
        ("sqdist(int64(a[i]), int64(b[j]))", "min", None),
        ("where(r < 0.4, r, inf)", "min", None),
        ("r", "max", None),
        ("exp(-r)", "max", "w[j] > 1"),
    ],
)
def test_a_search(formula, fold, where, keep, device):
    folds = [fold, "arg" + fold]
    check(tf.reduce, formula, cloud(), fold=folds, where=where, keep=keep, device=device)


@pytest.mark.parametrize("where", [None, "i < j", "i >= j", "i < j and w[i] > 0"])
def test_bins(where, device):
    options = {"let": "d = b[i] - b[j]; r = norm(d)", "where": where, "device": device}
    data = cloud()
    check(tf.histogram, "r", data, bins=20, range=(0, 1.5), **options)
    check(tf.histogram, "r", data, bins=np.float32([0.1, 0.2, 1]), weight="h[i] * h[j]", **options)
    check(tf.histogram, "d[0]", data, bins=9, range=(-0.2, 0.1), **options)
    cylinder = ("norm(d[:2])", "abs(d[2])")
    check(tf.histogram, cylinder, data, bins=(4, 3), range=((0, 1), (0, 2)), **options)
    options["where"] = f"r < 1 and {where or 'i != j'}"
    check(tf.scatter, "exp(-(k - 9 * r)**2)", data, start="9 * r - 2", width=5, bins=12, **options)


def test_a_symmetric_histogram_takes_each_pair_once(device):
    options = {"bins": 5, "range": (0, 1), "where": "i < j", "method": "tree", "device": device}
    assert "each pair once" in tf.explain(tf.histogram, "dist(b[i], b[j])", cloud(), **options)
    far = {"b": cloud()["b"] * np.float32([1e7, 1, 1])}
    check(tf.histogram, "norm(wrap(b[i] - b[j], 7))", far, **options | {"range": (0, 4)})
    assert "each pair once" not in tf.explain(tf.histogram, "b[i][0] - b[j][0]", cloud(), **options)


@pytest.mark.parametrize("angle", ["atan(d[1] / d[0])", "atan2(d[0] * d[1], -1)"])
def test_the_order_of_a_pair_shows_in_the_sign_of_a_zero(angle, device):
    options = {"let": "d = b[i] - b[j]", "where": "i < j and norm(d) < 1.2", "device": device}
    check(tf.histogram, angle, {"b": cloud()["b"].round()}, bins=8, range=(-4, 4), **options)


@pytest.mark.parametrize("condition", ["r < 1.2", "r < 6 and i != j", "abs(d[0]) < 0.01"])
def test_lists_of_pairs(condition, device):
    check(tf.pairs, condition, cloud(), prunes=device == "cpu", device=device)


@pytest.mark.parametrize("form", PERIODIC)
def test_a_periodic_box(form, device):
    options = {"let": PERIODIC[form] + "; r = norm(d)", "device": device}
    data = cloud()
    cells = np.random.default_rng(1).integers(-40, 40, data["b"].shape)
    for changes in (
        {},
        {"b": (data["b"] + 8 * cells).astype(np.float32)},
        {"box": np.float32([1.5, np.inf if form == "wrap" else 30, 8])},
    ):
        check(tf.reduce, "j", data | changes, where="r < 1", **options)
        check(tf.reduce, "r", data | changes, fold="argmin", keep=3, **options)


@pytest.mark.parametrize("last", [[-3, 2, 7], [90, -40, 3], [0, 0, 0]])
def test_a_skewed_cell(last, device):
    data = cloud() | {"box": np.float32([[8, 0, 1], [5, 6, 0], last])}
    options = {"let": PERIODIC["wrap"] + "; r = norm(d)", "device": device}
    check(tf.reduce, "j", data, where="r < 1", **options)
    check(tf.reduce, "r", data, fold="argmin", keep=3, **options)


def test_batches_with_a_box_each(device):
    data = {
        "a": np.stack([cloud(seed=seed)["a"] for seed in range(3)]),
        "b": cloud()["b"],
        "box": np.float32([[8, 8, 8], [3, 4, 5], [np.inf, 2, 8]]),
    }
    options = {"let": PERIODIC["wrap"] + "; r = norm(d)", "batch": ["a", "box"], "device": device}
    check(tf.reduce, "j", data, where="r < 1", **options)
    check(tf.reduce, "r", data, fold="argmin", **options)
    check(tf.histogram, "r", data, bins=7, range=(0, 1), **options)


def test_a_call_is_run_again_with_other_numbers(device):
    for seed, cutoff in enumerate([0.5, 2.0, 1.0]):
        data = cloud(seed=seed) | {"cutoff": cutoff}
        check(tf.reduce, "j", data, where="r < cutoff", device=device)
        check(tf.histogram, "r", data, bins=3, range=(0, cutoff), device=device)
        check(tf.histogram, "r", data, bins=np.float32([0, cutoff]), device=device)


def test_large_segments_have_a_tree_each():
    segments = (np.array([10, 10, 300, 301, 690]), np.array([0, 50, 500, 500, 900]))
    check(tf.reduce, "r", cloud(), fold=["min", "argmin"], keep=2, segments=segments)
    check(tf.reduce, "j", cloud(), where="r < 2", segments=segments)
    check(tf.pairs, "r < 2", cloud(), segments=segments)
    molecules = (np.arange(0, 20_001, 20),) * 2
    options = {"let": LET, "where": "r < 1", "segments": molecules}
    assert not takes_tree(tf.reduce, "j", cloud(20_000, 20_000), **options)


@pytest.mark.parametrize(
    "options", [{"where": "r < 1"}, {"fold": "argmin"}, {"fold": "argmin", "keep": 5}]
)
def test_pieces(options, device):
    data = cloud(1500, 6000) | {"b": cloud(1500, 6000)["b"].round()}
    options = options | {"let": LET, "device": device}
    found = tf.reduce("round(r)", data, method="tree", memory=1 << 18, **options)
    assert_array_equal(found, tf.reduce("round(r)", data, method="direct", **options))


def test_pieces_of_a_histogram(device):
    options = {"bins": 5, "range": (0, 1), "where": "i < j", "device": device}
    check(tf.histogram, "dist(b[i], b[j])", cloud(1, 5000), memory=1 << 18, **options)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("w[j] * (1 - r)**2", {"where": "r < 1"}),
        ("w[j] * exp(-4 * r**2)", {}),
        ("r", {"fold": "min"}),
        ("-20 * r**2 + w[j]", {"fold": "logsumexp"}),
    ],
)
def test_gradients_on_both_sides_and_by_the_box(formula, options, device):
    torch = pytest.importorskip("torch")
    place = "cuda" if device == "gpu" else "cpu"
    data = {
        name: torch.tensor(cloud(dtype=np.float64)[name], device=place, requires_grad=True)
        for name in ("a", "b", "box", "w")
    }
    inputs = [data[name] for name in data if name != "w" or "w[j]" in formula]

    def gradients(method):
        let = PERIODIC["wrap"] + "; r = norm(d)"
        sums = tf.reduce(formula, data, let=let, method=method, **options)
        return torch.autograd.grad(sums.sin().sum(), inputs)

    for one, other in zip(gradients("tree"), gradients("direct"), strict=True):
        assert_allclose(one.cpu(), other.cpu(), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("tol", [1e-2, 1e-5])
def test_tol_holds_where_sums_cancel(tol, device):
    data = cloud(dtype=np.float64)
    twins = {
        "b": np.concatenate([data["b"], data["b"] + 1e-7]),
        "w": np.concatenate([data["w"], -data["w"]]),
    }
    for own in (data, data | twins):
        for formula in ("w[j] * exp(-r**2)", "w[j] * d / (0.1 + r**2)**4"):
            options = {"let": LET, "method": "tree", "tol": tol, "device": device}
            assert takes_tree(tf.reduce, formula, own, **options)
            exact = tf.reduce(formula, own, let=LET, method="direct", device=device)
            error = np.linalg.norm(tf.reduce(formula, own, **options) - exact)
            assert error <= tol * np.linalg.norm(exact)


@pytest.mark.parametrize("tol", [1e-2, 1e-5])
def test_tol_holds_for_exponentials_also_where_they_are_near_zero(tol, device):
    data = cloud(dtype=np.float64)
    score, common = "-r**2 / 0.3", {"let": LET, "device": device}
    data["top"] = tf.reduce(score, data, fold="logsumexp", **common)
    data["mean"] = tf.reduce("b[j]", data, softmax=score, **common)
    for formula, options, skips in (
        (score + " + 5", {"fold": "logsumexp"}, True),
        (score + " - top[i] + 1e-5", {"fold": "logsumexp"}, False),
        ("b[j]", {"softmax": score}, True),
        ("b[j] - mean[i] + 1e-5", {"softmax": score}, False),
    ):
        exact = tf.reduce(formula, data, method="direct", **common, **options)
        found = tf.reduce(formula, data, method="tree", tol=tol, **common, **options)
        error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
        assert error <= tol
        assert error > 1e-14 or not skips


def spoiled(points, random, value):
    return np.where(random.random(points.shape) < 0.02, value, points)


HARD = {
    "clumps": lambda p, random: p.round() // 4 * 4 + p % 1 * 10.0 ** -(p[:, :1] // 2),
    "a line": lambda p, random: p[:, :1] * np.ones(p.shape[1]),
    "a grid": lambda p, random: p.round(),
    "one point": lambda p, random: p * 0 + 1,
    "outliers": lambda p, random: spoiled(p, random, p * 1e30),
    "far out": lambda p, random: p + 1e6,
    "apart": lambda p, random: p + len(p) / 4,
    "tiny": lambda p, random: p * 1e-22,
    "NaN": lambda p, random: spoiled(p, random, np.nan),
    "all NaN": lambda p, random: p * np.nan,
    "infinities": lambda p, random: spoiled(spoiled(p, random, np.inf), random, -np.inf),
}


def hard_cloud(shape, seed=0, **sizes):
    data = cloud(seed=seed, **sizes)
    random = np.random.default_rng(seed)
    return data | {name: HARD[shape](data[name], random).astype(data[name].dtype) for name in "ab"}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", HARD)
def test_hard_data(shape, dtype, device):
    data = hard_cloud(shape, dtype=dtype, targets=300, sources=600)
    for let in (LET, PERIODIC["wrap"] + "; r = norm(d)"):
        options = {"let": let, "device": device}
        check(tf.reduce, "j", data, where="r <= 1", **options)
        check(tf.reduce, "r", data, fold=["min", "argmin"], **options)
        check(tf.reduce, "r", data, fold="argmin", keep=7, where="r < 2", **options)
        check(tf.reduce, "r", data, fold="argmax", keep=2, **options)
        check(tf.reduce, "exp(-r**2)", data, **options)
        check(tf.histogram, "r", data, bins=4, range=(0, 1), **options)


@pytest.mark.parametrize("dimensions", [1, 2, 5, 8])
def test_any_dimensions_and_sizes(dimensions, device):
    for targets, sources in ((1, 1), (17, 16), (5, 257), (300, 4097), (4200, 15)):
        data = cloud(targets, sources, dimensions)
        options = {"prunes": device == "cpu", "device": device}
        check(tf.reduce, "j", data, where=f"r < {dimensions * 0.7}", **options)
        check(tf.reduce, "r", data, fold="argmin", keep=20, **options)


def random_measure(random, depth):
    """A formula that often grows with the distance."""
    if depth == 0:
        return random.choice(["r", "r", "r**2", "abs(d[0])", "d[1]", "norm(d[1:])", "max(abs(d))"])
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "max({}, {})", "min({}, {})", "sqrt({})"]
    forms += ["log1p({})", "floor({})", "tanh({})", "exp({})", "({})**3", "where(w[j] > 0, {}, {})"]
    other = random.choice(["g[i]", "h[j]", "w[j]", "0.7", "t[j]", random_measure(random, 0)])
    return "(" + random.choice(forms).format(random_measure(random, depth - 1), other) + ")"


def test_pairs_at_the_very_cutoff_are_counted_and_listed_alike(device):
    sites = np.random.default_rng(0).permutation(np.indices((12, 12, 12)).reshape(3, -1).T)
    data = {"a": np.float32(sites) * np.float32(0.1)}
    for where in ("r <= 0.5", "d[0] * d[0] + d[1] * d[1] + d[2] * d[2] < 0.09"):
        options = {"let": "d = wrap(a[i] - a[j], 1.2); r = norm(d)", "device": device}
        offsets, j = check(tf.pairs, where, data, prunes=False, **options)
        assert_array_equal(np.diff(offsets), check(tf.reduce, "1", data, where=where, **options))
        assert j.min() == 0


def test_random_formulas(device):
    for seed in range(150 if device == "cpu" else 12):
        random = np.random.default_rng(seed)
        measure, other = (random_measure(random, random.integers(3)) for _ in range(2))
        sizes = {"targets": 150, "sources": 700, "dtype": random.choice([np.float32, np.float64])}
        data = hard_cloud(random.choice(list(HARD)), seed, **sizes) if seed % 2 else cloud(**sizes)
        let = random.choice([LET, *(form + "; r = norm(d)" for form in PERIODIC.values())])
        options = {"let": let, "prunes": False, "device": device}
        check(tf.reduce, "j", data, where=f"{measure} < 0.8", **options)
        fold = random.choice(["argmin", "argmax"])
        where = random.choice([None, f"{other} < 2"])
        check(tf.reduce, measure, data, fold=fold, keep=1 + seed % 3, where=where, **options)
        check(tf.reduce, f"exp(-9 * {measure})", data, **options)


def test_large_calls_take_the_tree_by_default(device):
    size = 1 << (13 if device == "cpu" else 17)
    for data in (cloud(size, size), hard_cloud("one point", targets=size, sources=size)):
        check(tf.reduce, "j", data, method=None, where="r < 0.5", device=device)
        check(tf.reduce, "r", data, method=None, fold="argmin", device=device)
        check(tf.histogram, "r", data, method=None, bins=3, range=(0, 0.5), device=device)
    assert not takes_tree(tf.reduce, "j", cloud(), let=LET, where="r < 1", device=device)
