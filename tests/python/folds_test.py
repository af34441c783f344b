"""Long lists of the best, std, and weights: against NumPy, and dense PyTorch's gradients."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

RANDOM = np.random.default_rng(5)
MOMENTS = ("mean", "var", "std")


def best_of(terms, keep, sign, present=None):
    """Values and indices along axis 1, by a stable sort in which NaN comes first."""
    present = np.broadcast_to(True if present is None else present, terms.shape)
    order = np.lexsort((sign * terms, ~np.isnan(terms), ~present), axis=1)[:, :keep]
    is_integer = terms.dtype.kind == "i"
    unit = sign * np.inf if not is_integer else 2**63 - 1 if sign > 0 else -(2**63)
    taken = np.take_along_axis(present, order, 1)
    padding = [(0, 0), (0, keep - order.shape[1]), *[(0, 0)] * (terms.ndim - 2)]
    return (
        np.pad(
            np.where(taken, np.take_along_axis(terms, order, 1), unit),
            padding,
            "constant",
            constant_values=unit,
        ),
        np.pad(np.where(taken, order, -1), padding, constant_values=-1),
    )


def check_best(formula, data, terms, keep, present=None, **options):
    found = tf.reduce(formula, data, fold=("min", "argmin", "max", "argmax"), keep=keep, **options)
    wanted = (*best_of(terms, keep, 1, present), *best_of(terms, keep, -1, present))
    for own, expected in zip(found, wanted, strict=True):
        assert_array_equal(own, expected, strict=True)
        assert_array_equal(
            np.signbit(own)[expected == 0],
            np.signbit(expected)[expected == 0],
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize(
    ("shape", "keep"), [((40, 30), 65), ((9, 700), 100), ((3, 5000), 1024), ((1, 70000), 65)]
)
def test_many_of_the_best(device, dtype, shape, keep):
    x = (RANDOM.normal(size=shape) * 300).round().astype(dtype)
    if dtype != np.int64:
        x[:, 3::1000] = np.nan
        x[:, 5], x[:, 6], x[:, 7], x[:, 8] = np.inf, -np.inf, 0.0, -0.0
    check_best("x[i, j]", {"x": x}, x, keep, device=device)


def test_the_best_of_sorted_and_level_rows(device):
    rising = np.arange(3000, dtype=np.float32) // 3
    zeros = np.where(rising % 2 == 0, -0.0, 0.0)
    x = np.stack([rising, -rising, zeros, rising * np.nan, rising + np.inf], dtype=np.float32)
    check_best("x[i, j]", {"x": x}, x, 130, device=device)


@pytest.mark.parametrize(("keep", "width"), [(1, 3), (5, 3), (70, 2), (70, 0)])
@pytest.mark.parametrize("items", ["all", "where", "offsets", "segments", "pieces"])
def test_the_best_of_each_component_and_domain(device, keep, width, items):
    rows, columns = 5, 20000 if items == "pieces" else 400
    vector = (width,) if width else ()
    a, b = (RANDOM.integers(-999, 999, (n, *vector)).astype(np.float32) for n in (rows, columns))
    i, j = np.ogrid[:rows, :columns]
    ends = np.array([2, 2, 5, 200, 330, 399])
    options, present = {
        "all": ({}, j >= 0),
        "where": ({"where": "j % (30 * i + 1) == 0"}, j % (30 * i + 1) == 0),
        "offsets": ({"offsets": ends}, (ends[i] <= j) & (j < ends[i + 1])),
        "segments": (
            {"segments": ([1, 2, 2, 4], [0, 50, 60, 400])},
            ((i == 1) & (j < 50)) | ((i // 2 == 1) & (j >= 60)),
        ),
        "pieces": ({"memory": 70000}, j >= 0),
    }[items]
    present = present.reshape(present.shape + (1,) * len(vector))
    terms = a[:, None] - b
    check_best("a[i] - b[j]", {"a": a, "b": b}, terms, keep, present, device=device, **options)


def test_the_best_of_batches(device):
    x = RANDOM.normal(size=(3, 4, 300, 2))
    found = tf.reduce("x[i, j]", {"x": x}, fold="min", keep=80, batch=["x"], device=device)
    assert_array_equal(found, np.sort(x, 2)[:, :, :80])


def test_a_tree_keeps_many():
    data = {"a": RANDOM.random((500, 2)), "b": RANDOM.random((5000, 2))}
    call = ("sqdist(a[i], b[j])", data)
    options = {"fold": "argmin", "keep": 1024, "device": "cpu"}
    assert "algorithm: tree of boxes" in tf.explain(tf.reduce, *call, **options)
    direct = tf.reduce(*call, method="direct", **options)
    assert_array_equal(tf.reduce(*call, **options), direct)


SHAPES = [(50, 7), (3, 3000)]  # on the CPU, lanes run down the first and along the second


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f4", 1e12), ("f4", 1e37), ("f8", 1e300)])
def test_std_holds_where_the_variance_overflows(device, shape, dtype, scale):
    x = ((RANDOM.normal(size=shape) + 3) * scale).astype(dtype)
    wanted = (x.astype("f8") / scale).std(1) * scale
    assert_allclose(tf.reduce("x[i, j]", {"x": x}, fold="std", device=device), wanted, 3e-6)
    weighted = tf.reduce("x[i, j]", {"x": x}, fold="std", weight="0 * j + 3", device=device)
    assert_allclose(weighted, wanted, 3e-6)


def weighted(fold, x, w, score=None):
    """Along axis 1, for NumPy or PyTorch."""
    library = np if isinstance(x, np.ndarray) else pytest.importorskip("torch")
    if fold == "logsumexp":
        return library.log((w * library.exp(x)).sum(1))
    w = w if score is None else w * library.exp(score)
    mean = (w * x).sum(1) / w.sum(1)
    if fold == "mean":
        return mean
    var = (w * (x - mean[:, None]) ** 2).sum(1) / w.sum(1)
    return var if fold == "var" else library.sqrt(var)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("vector", [(), (3,)], ids=str)
@pytest.mark.parametrize("options", [{}, {"where": "j != 2"}, {"memory": 30000}], ids="".join)
def test_an_item_of_weight_zero_adds_nothing(device, shape, vector, options):
    x = RANDOM.normal(size=shape + vector).astype(np.float32)
    w = RANDOM.random(shape, np.float32)
    w[:, ::3] = 0
    spoilt = x.copy()
    spoilt[:, 0], spoilt[:, 3], spoilt[:, 6] = np.nan, np.inf, 1e30
    data = {"x": spoilt, "w": w.copy(), "s": spoilt.reshape(*shape, -1)[..., 0]}
    w[:, 2] *= "where" not in options
    x, w = x.astype("f8"), w.astype("f8").reshape(shape + (1,) * len(vector))
    folds = (*MOMENTS, "logsumexp")
    options = {"weight": "w[i, j]", "device": device, **options}
    for fold, found in zip(folds, tf.reduce("x[i, j]", data, fold=folds, **options), strict=True):
        assert_allclose(found, weighted(fold, x, w), 1e-5, 1e-6)
    wanted = weighted("mean", x, w, x[..., :1] if vector else x)
    assert_allclose(tf.reduce("x[i, j]", data, softmax="s[i, j]", **options), wanted, 1e-5, 1e-6)


@pytest.mark.parametrize("weights", ["even", "rising", "wild", "tiny", "gaps"])
@pytest.mark.parametrize("values", ["far", "drifting", "outliers"])
def test_weights_over_pairs_keep_their_digits(device, weights, values):
    count = 3000
    noise, even = RANDOM.normal(size=count), RANDOM.uniform(0.5, 1, count)
    w = {
        "even": even,
        "rising": 2.0 ** np.linspace(-100, 100, count),
        "wild": 10 ** RANDOM.uniform(-15, 15, count),
        "tiny": even * 1e-30,
        "gaps": even * (RANDOM.random(count) < 0.9),
    }[weights].astype("f")
    b = {
        "far": 1e4 + noise,
        "drifting": np.arange(count) + noise,
        "outliers": noise + 1e6 * (np.arange(count) % 700 == 0),
    }[values].astype("f")
    a = RANDOM.normal(size=600).astype("f")
    terms = (a[:, None] + b).astype(float)[:, w > 0]
    data = {"a": a, "b": np.where(w > 0, b, np.float32("nan")), "w": w}
    w = w[w > 0].astype(float)
    apart = terms - terms[:, w.argmax(), None]
    wanted = {
        "var": (apart - (apart @ w / w.sum())[:, None]) ** 2 @ w / w.sum(),
        "logsumexp": np.logaddexp.reduce(terms + np.log(w), axis=1),
    }
    for fold, own in wanted.items():
        got = tf.reduce("a[i] + b[j]", data, fold=fold, weight="w[j]", device=device)
        assert_allclose(got, own, rtol=1e-5)


def test_weights_in_ragged_rows_segments_and_batches(device):
    x, w = RANDOM.random((2, 2, 90))
    ends = [0, 5, 90]
    for fold in (*MOMENTS, "logsumexp"):
        wanted = np.stack([weighted(fold, x[:, own], w[:, own]) for own in np.s_[:5, 5:]], 1)
        for items in ({"offsets": ends}, {"segments": ([0, 1, 2], ends), "shape": (2, 90)}):
            options = {
                "fold": fold,
                "weight": "w[j]",
                "batch": ["x", "w"],
                "device": device,
                **items,
            }
            assert_allclose(tf.reduce("x[j]", {"x": x, "w": w}, **options), wanted)


@pytest.fixture(params=["down", "along", "pairs"])
def fold_row(request, device):
    """Folds one row of float32, in each of the ways that kernels and lanes take rows."""
    rows, columns = {"down": (40, 4), "along": (1, 700), "pairs": (9, 700)}[request.param]

    def folded(values, weights, **options):
        x, w = np.zeros((2, columns), np.float32)
        x[: len(values)], w[: len(values)] = values, weights
        options |= {"weight": "w[j]", "shape": (rows, columns), "device": device}
        return tf.reduce("x[j] + 0 * i", {"x": x, "w": w}, **options)[-1]

    return folded


def test_weights_that_are_negative_or_sum_to_zero(fold_row):
    for options in (*({"fold": fold} for fold in MOMENTS), {"softmax": "x[j]"}):
        for weights in ([2, -1, 2], [0, 0, 0], [1, np.nan, 1]):
            assert np.isnan(fold_row([1, 2, 3], weights, **options))
    assert fold_row([1, 1, 1], [1, 2, -3], fold="logsumexp") == -np.inf
    assert fold_row([1, 2, 3], [0, 0, 0], fold="logsumexp") == -np.inf
    assert np.isnan(fold_row([1, 1], [1, -2], fold="logsumexp"))
    assert fold_row([0, 1], [-1, 2], fold="logsumexp") == pytest.approx(math.log(2 * math.e - 1))


def test_weights_of_any_size(fold_row):
    for values, weights in [([0, -110], [1e-37, 1e30]), ([1, 1], [3e38, 3e38]), ([90], [1e-40])]:
        wanted = weighted("logsumexp", np.float64([values]), np.float32([weights]))[0]
        assert fold_row(values, weights, fold="logsumexp") == pytest.approx(wanted, abs=2e-5)
    for values, weights in [([1e10, 1, 2], [1e-30, 1, 1]), ([1, 2, 4], [1e30, 2e30, 1e30])]:
        for fold in MOMENTS:
            wanted = weighted(fold, np.float64([values]), np.float64([weights]))[0]
            assert fold_row(values, weights, fold=fold) == pytest.approx(wanted, 1e-6)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def tensor(torch, device):
    on = "cuda" if device == "gpu" else "cpu"
    return lambda values: torch.tensor(np.float64(values), device=on)


@pytest.fixture
def check_derivatives(torch):
    """First and second derivatives in both modes, against those of a dense function."""

    def check(function, dense, *inputs):
        sizes = [x.numel() for x in inputs]
        at = torch.cat([x.flatten() for x in inputs])

        def of_flat(f):
            return lambda flat: f(*map(torch.Tensor.view_as, flat.split(sizes), inputs)).flatten()

        def products(f):
            """Of the Jacobian and the Hessian with fixed vectors."""
            tangent = torch.arange(len(at)).to(at).cos()
            result, change = torch.func.jvp(f, (at,), (tangent,))
            seed = torch.arange(len(result)).to(at).sin() + 2
            slope = torch.func.grad(lambda x: f(x) @ seed)
            twice_back = torch.func.grad(lambda x: slope(x) @ tangent)(at)
            return result, change, torch.func.jvp(slope, (at,), (tangent,)), twice_back

        torch.testing.assert_close(products(of_flat(function)), products(of_flat(dense)))

    return check


X, S = RANDOM.normal(size=(2, 4, 2)), RANDOM.normal(size=(2, 4))
W = [0, 0.5, 0, 1.5]


@pytest.mark.parametrize("fold", [*MOMENTS, "logsumexp"])
def test_gradients_at_a_weight_of_zero(tensor, check_derivatives, fold):
    for x in (X, S):
        check_derivatives(
            lambda x, w: tf.reduce("x[i, j]", {"x": x, "w": w}, fold=fold, weight="w[j]"),
            lambda x, w: weighted(fold, x, w.view(1, 4, *[1] * (x.ndim - 2))),
            tensor(x),
            tensor([0, -0.1, 0, 3] if fold == "logsumexp" and x is S else W),
        )


@pytest.mark.parametrize(
    "options", [{"softmax": "s[i, j]", "weight": "w[j]"}, {"softmax": "s[i, j] + log(w[j])"}]
)
def test_gradients_of_a_softmax_at_a_weight_of_zero(tensor, check_derivatives, options):
    check_derivatives(
        lambda x, s, w: tf.reduce("x[i, j]", {"x": x, "s": s, "w": w}, **options),
        lambda x, s, w: weighted("mean", x, w[:, None], s[..., None]),
        *map(tensor, (X, S, W)),
    )


@pytest.mark.parametrize(
    ("exponent", "product"),
    [
        ("s[i, j] + log(w[j])", lambda s, w, v: s.exp() * w),
        ("log(v[j]) - (s[i, j] - log(w[j])) + log(w[j])", lambda s, w, v: (-s).exp() * w * w * v),
        ("log(w[j] * v[j]) - log(2 + w[j]) + 0 * s[i, j]", lambda s, w, v: w * v / (2 + w) + 0 * s),
    ],
)
def test_gradients_of_an_added_log_of_zero(tensor, check_derivatives, exponent, product):
    inputs = [*map(tensor, (S, W, [2, 1, 0, 0.5]))]

    def calling(call, formula, **options):
        return lambda s, w, v: call(formula, {"s": s, "w": w, "v": v}, **options)

    check_derivatives(calling(tf.tabulate, f"exp({exponent})"), product, *inputs)
    check_derivatives(
        calling(tf.reduce, exponent, fold="logsumexp"), lambda *x: product(*x).sum(1).log(), *inputs
    )
    scan = calling(tf.scan, exponent, fold="logsumexp")
    check_derivatives(
        lambda *x: scan(*x)[:, 1:], lambda *x: product(*x).cumsum(1)[:, 1:].log(), *inputs
    )


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, [[0, 0, 0, 0], [0, 0, 0, 0], [2, 3, 2, 0], [1, 1.5, 1, 0.5]]),
        ({"exclusive": True}, [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [2, 3, 2, 0]]),
        ({"reverse": True}, [[1, 1.5, 1, 0.5], [0, 1.5, 1, 0.5], [0, 0, 1, 0.5], [0, 0, 0, 1]]),
        ({"offsets": [0, 1, 4]}, [[0, 0, 0, 0], [0, 0, 0, 0], [0, 3, 2, 0], [0, 1.5, 1, 0.5]]),
    ],
    ids=lambda value: "".join(value) if isinstance(value, dict) else "",
)
def test_a_scan_that_starts_with_weights_of_zero(torch, tensor, options, wanted):
    s = tensor(np.log([2, 3, 2, 1]))

    def scan(w):
        return tf.scan("s[j] + log(w[j])", {"s": s, "w": w}, fold="logsumexp", **options)

    for mode in (torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(mode(scan)(tensor([0, 0, 0.5, 1])), tensor(wanted))


@pytest.mark.parametrize(
    "options", [*({"fold": fold} for fold in (*MOMENTS, "logsumexp")), {"softmax": "x[i, j]"}]
)
def test_what_has_no_weight_spoils_no_gradient(torch, tensor, options):
    def slopes(x, w):
        x, w = tensor(x).requires_grad_(), tensor(w).requires_grad_()
        tf.reduce("x[i, j]", {"x": x, "w": w}, weight="w[i, j]", **options)[0].backward()
        return torch.stack([x.grad, w.grad])

    found = slopes([[1, 2, math.nan, math.inf, 1e4]] * 2, [[1, 3, 0, 0, 0], [0] * 5])
    wanted = torch.zeros_like(found)
    wanted[:, :1, :2] = slopes([[1, 2]], [[1, 3]])
    assert found[1, 0, 4] > 100  # which overflows where the term is a score
    wanted[1, 0, 4] = found[1, 0, 4]
    torch.testing.assert_close(found, wanted)


def test_gradients_of_std(torch, tensor, check_derivatives):
    def std(x):
        return tf.reduce("x[i, j]", {"x": x}, fold="std")

    check_derivatives(std, lambda x: x.std(1, correction=0), tensor(X))
    found = torch.func.grad(lambda x: std(x).sum())(tensor([[3, 3], [-1e300, 1e300]]))
    torch.testing.assert_close(found, tensor([[0, 0], [-0.5, 0.5]]))


@pytest.mark.parametrize(("keep", "columns"), [(3, 5), (66, 70)])
def test_gradients_of_the_best_of_vectors(tensor, check_derivatives, keep, columns):
    check_derivatives(
        lambda a, b: tf.reduce("sin(a[i] * b[j])", {"a": a, "b": b}, fold="min", keep=keep),
        lambda a, b: (a[:, None] * b).sin().sort(1).values[:, :keep],
        tensor(RANDOM.normal(size=(2, 3))),
        tensor(RANDOM.normal(size=(columns, 3))),
    )
