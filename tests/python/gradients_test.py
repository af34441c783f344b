"""PyTorch's gradients: against finite differences, and against dense PyTorch."""

import random

import numpy as np
import pytest

import tilefold as tf

torch = pytest.importorskip("torch")


@pytest.fixture
def make(device):
    """Makes seeded float64 tensors, uniform between `low` and `high`, that require gradients."""
    generator = torch.Generator().manual_seed(7)
    on = "cuda" if device == "gpu" else "cpu"

    def made(*shape, low=-1.0, high=1.0, dtype=torch.float64):
        values = low + (high - low) * torch.rand(shape, generator=generator, dtype=dtype)
        return values.to(on).requires_grad_()

    made.plain = lambda values, **options: torch.tensor(values, device=on, **options)
    return made


def check(call, formula, data, **options):
    """First and second derivatives in both modes, for every tensor that requires them."""
    names = [name for name, value in data.items() if getattr(value, "requires_grad", False)]

    def function(*tensors):
        results = call(formula, {**data, **dict(zip(names, tensors, strict=True))}, **options)
        results = results if isinstance(results, tuple) else (results,)
        return tuple(x.nan_to_num(0, 0, 0) for x in results if x.is_floating_point())

    tensors = [data[name] for name in names]
    assert torch.autograd.gradcheck(function, tensors, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True, check_fwd_over_rev=True)


OF_ONE = (
    "exp expm1 log log1p sqrt rsqrt sin cos tan sinpi cospi sinc asin acos atan sinh cosh tanh erf "
    "abs floor ceil round sign float64 - +"
)
OF_SEVERAL = [
    *(f"a[i] {operator} b[j]" for operator in ("+", "-", "*", "/", "//", "%", "**")),
    *(f"{function}(a[i], b[j])" for function in ("atan2", "min", "max")),
    *(f"(a[i] - b[j]) ** {n}" for n in (0, 1, 2, 3, -1, -3)),
    "2 ** a[i] * b[j] ** 0.5",
    "min(a[i], b[j], 0.5)",
    "clip(a[i], b[j] - 0.2, 1 - b[j] / 2)",
    "where(a[i] < b[j], a[i] * b[j], sin(b[j]))",
    "sinc((a[i] - b[j]) / 9)",
    "a[i] * (a[i] > b[j] or not isnan(b[j]) and j != 1) + int64(9 * b[j])",
    *(f"{function}(p[i], q[j])" for function in ("dot", "sqdist", "dist")),
    *(f"{function}(p[i] * b[j])" for function in ("sum", "norm")),
    "dot(a[i], q[j]) + sqdist(p[i], b[j]) + sum(a[i] + p[i])",
    "p[i] * q[j] + a[i]",
    "vec(a[i], b[j], 1) * p[i][2] + q[j][0]",
    "(p[i] * q[j])[j - 1]",
    "where(p[i] < q[j], a[i] * p[i], b[j])",
]


@pytest.mark.parametrize("function", OF_ONE.split())
def test_a_function_of_one(make, function):
    data = {"a": make(2, low=0.2, high=0.95), "b": make(3, low=0.2, high=0.95)}
    check(tf.reduce, f"{function}(a[i] * b[j])", data)


@pytest.mark.parametrize("formula", OF_SEVERAL)
def test_a_function_of_several(make, formula):
    shapes = {"a": (2,), "b": (3,), "p": (2, 3), "q": (3, 3)}
    data = {name: make(*shape, low=0.2) for name, shape in shapes.items() if f"{name}[" in formula}
    check(tf.reduce, formula, data)


FOLDS = [
    *({"fold": fold} for fold in ("sum", "mean", "var", "min", "max", "logsumexp", "prod")),
    {"fold": ("var", "argmin", "min", "mean", "sum", "max")},
    {"softmax": "s * dot(p[i], q[j])"},
]
ITEMS = {
    "all": {},
    "where": {"where": "i != j and i != 1"},
    "ragged": {"offsets": [1, 3, 3, 5]},
    "segments": {"segments": ([0, 1, 3], [1, 3, 6])},
}


@pytest.mark.parametrize("fold", FOLDS, ids=str)
@pytest.mark.parametrize("items", ITEMS)
@pytest.mark.parametrize("formula", ["sin(s * dot(p[i], q[j]))", "p[i] * q[j] * s"])
def test_a_fold(make, fold, items, formula):
    data = {"p": make(3, 2), "q": make(6, 2), "s": make()}
    check(tf.reduce, formula, data, **fold, **ITEMS[items])


@pytest.mark.parametrize("fold", ["min", ("argmax", "max")], ids=str)
def test_keep(make, fold):
    data = {"p": make(3, 2), "q": make(4, 2)}
    check(tf.reduce, "sqdist(p[i], q[j])", data, fold=fold, keep=3, where="j >= i")


READS = [
    "x[i, j] * y[j, i] * b[j]",
    "b[j - 1] * a[i + 1] * b[j] + a[1] * a[-1] * get(a, 9, 0)",
    "x[i, 0] * x[1, j] * get(x, n[j], n[i], b[j])",
    "b[int64(3 + 2 * sin(a[i] * b[j]))] * a[i]",
    "dot(x[i], b) * dot(get(x, n[j], 0), x[i - j]) * a[i] * b[j]",
]


@pytest.mark.parametrize("formula", READS)
@pytest.mark.parametrize("items", ITEMS)
def test_elements_and_look_ups(make, formula, items):
    shapes = {"a": (3,), "b": (6,), "x": (3, 6), "y": (6, 3)}
    data = {name: make(*shape) for name, shape in shapes.items() if f"{name}[" in formula}
    data["n"] = make.plain([2, 0, 0, -1, 1, 7])
    check(tf.reduce, formula.replace("n[i]", "n[i + 0]"), data, shape=(3, 6), **ITEMS[items])


@pytest.mark.parametrize("fold", ["sum", "max", "var"])
def test_a_reduction_with_no_i(make, fold):
    check(tf.reduce, "s * b[j] * b[j + 1]", {"b": make(5), "s": make()}, fold=fold)


@pytest.mark.parametrize(
    "formula", ["s * sin(a[i] * b[j])", "a[i] * w", "b[j] * b[j - 1]", "s * w"]
)
def test_tabulate(make, formula):
    data = {"a": make(2), "b": make(3), "s": make(), "w": make(2)}
    check(tf.tabulate, formula, {name: x for name, x in data.items() if name in formula})


SCANS = [{}, {"decay": "0.7"}, {"decay": "cos(d[j] * a[i])"}, {"decay": "w"}]
SCANS += [{"fold": fold} for fold in ("logsumexp", "prod", "min", "max")]


@pytest.mark.parametrize("kind", SCANS, ids=str)
@pytest.mark.parametrize("way", [{}, {"reverse": True}, {"exclusive": True}], ids=str)
@pytest.mark.parametrize("items", ["all", "ragged"])
def test_a_scan(make, kind, way, items):
    data = {"a": make(3), "d": make(6), "w": make(2)}
    check(tf.scan, "a[i] * d[j] * w", data, **kind, **way, **ITEMS[items])


def test_a_long_logsumexp_scan_keeps_its_digits(make):
    x = make(100_000, low=100, high=110, dtype=torch.float32)
    (found,) = torch.autograd.grad(tf.scan("x[j]", {"x": x}, fold="logsumexp").sum(), x)
    (wanted,) = torch.autograd.grad(x.double().logcumsumexp(0).sum(), x)
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("width", [1, 3, 9])
@pytest.mark.parametrize("pulse", ["h[j] * a[i] * q[k] * sinc(k - t[j])", "a[i] * w * h[j]"])
def test_a_pulse(make, pulse, width):
    data = {"h": make(5), "a": make(2), "q": make(6), "w": make(2)}
    times = [-7.5, -1.3, 2.4, 4.6, 0.5]
    data["t"] = make.plain(times, dtype=torch.float64, requires_grad="t[j]" in pulse)
    check(tf.scatter, pulse, data, start="t[j] + i", width=width, bins=6, where="j != 4 or i == 0")


def test_a_start_that_is_not_finite_has_no_gradient(make):
    h, t = make(4), make.plain([np.nan, np.inf, -1e30, 1.0])
    tf.scatter("h[j]", {"h": h, "t": t}, start="t[j]", width=2, bins=3).sum().backward()
    assert h.grad.tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize(
    "bins", [{"bins": 5, "range": (0.3, 1.6)}, {"bins": [0, 0.5, 0.5, 1, 1.2]}], ids=str
)
def test_a_weight(make, bins):
    data = {"p": make(5, 2), "w": make(5)}
    check(
        tf.histogram, "dist(p[i], p[j])", data, weight="w[i] * w[j] * p[j]", where="i < j", **bins
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("given", [False, True])
def test_a_weight_on_an_edge_takes_its_own_bins_gradient(make, dtype, given):
    edges = np.linspace(-3, 4, 71)
    values = np.concatenate([edges, edges + 1e-7, [-9, 9]]).astype(dtype)
    bins = {"bins": edges} if given else {"bins": 70, "range": (-3, 4)}
    weights, seed = make(len(values)), make(70).detach()
    sums = tf.histogram("x[j]", {"x": values, "w": weights}, weight="w[j]", **bins)
    (sums * seed).sum().backward()
    own = [np.histogram([value], **bins)[0] for value in values]
    torch.testing.assert_close(weights.grad, make.plain(np.array(own, float)) @ seed)


AXES = [None, tf.even(0.3, 0.7, 4), [0.1, -0.4, 0.9, 2.0]]


@pytest.mark.parametrize("times", AXES, ids=str)
@pytest.mark.parametrize("frequencies", [None, tf.even(0.1, 0.2, 3), [0.3, 1.1]], ids=str)
@pytest.mark.parametrize("is_complex", [False, True])
def test_fourier(make, times, frequencies, is_complex):
    values = torch.complex(make(4), make(4)).detach().requires_grad_() if is_complex else make(4)

    def function(x):
        return tf.fourier(x, times=times, frequencies=frequencies)

    assert torch.autograd.gradcheck(function, values, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, values, fast_mode=True)


BATCHED = [
    (tf.reduce, {}),
    (tf.reduce, {"fold": ("min", "var"), "where": "i != j"}),
    (tf.reduce, {"softmax": "a[i] * b[j]"}),
    (tf.reduce, ITEMS["segments"]),
    (tf.reduce, ITEMS["ragged"]),
    (tf.scan, {"decay": "b[j]"}),
    (tf.tabulate, {}),
    (tf.scatter, {"start": "j - i", "width": 2, "bins": 4}),
]


@pytest.mark.parametrize(("call", "options"), BATCHED, ids=lambda x: getattr(x, "__name__", str(x)))
@pytest.mark.parametrize("batch", ["a", "bn", "abs"])
def test_batches(make, call, options, batch):
    shapes = {"a": (3,), "b": (6,), "s": ()}
    data = {name: make(*[2] * (name in batch), *shape) for name, shape in shapes.items()}
    data["n"] = make.plain(
        [[2, 0, 0, 1, 1, 7], [0, 1, 2, 2, 1, 0]] if "n" in batch else [2, 0, 0, 1, 1, 7]
    )
    check(
        call, "sin(a[i] * b[j] + s) * get(a, n[j], 0) + b[1]", data, batch=tuple(batch), **options
    )


def test_a_shared_array_far_larger_than_a_batch(make):
    a, b = make(300, 2), make(1000)
    total = tf.reduce("sin(a[i] * b[j])", {"a": a, "b": b}, batch="a").square().sum()
    dense = (a[..., None] * b).sin().sum(-1).square().sum()
    torch.testing.assert_close(
        torch.autograd.grad(total, (a, b)), torch.autograd.grad(dense, (a, b))
    )


def test_where_masks_gradients_of_both_orders(make):
    p = make(4, 3)
    apart = ~torch.eye(4, dtype=torch.bool, device=p.device)
    dense = (p[:, None] - p)[apart].norm(dim=-1).reciprocal().sum()
    for formula, options in [
        ("1 / dist(p[i], p[j])", {"where": "i != j"}),
        ("where(i != j, 1 / sqrt(sum((p[i] - p[j]) ** 2)), 0)", {}),
    ]:
        orders = []
        for energy in (tf.reduce(formula, {"p": p}, **options).sum(), dense):
            (force,) = torch.autograd.grad(energy, p, create_graph=True)
            orders.append((force, *torch.autograd.grad(force.square().sum(), p, retain_graph=True)))
        torch.testing.assert_close(*orders)


def test_a_component_that_is_not_picked_leaves_no_nan(make):
    p = make.plain([[0.0, 2.0]], requires_grad=True)
    tf.tabulate("(1 / p[i])[1]", {"p": p}).backward(make.plain([1.0]))
    assert p.grad.tolist() == [[0, -0.25]]


@pytest.mark.parametrize("formula", ["dist(a[i], b[j])", "norm(a[i] - b[j])"])
@pytest.mark.parametrize(("near", "slope"), [(0, -1), (1e-22, -2), (3e19, -2)])
def test_a_distance_has_the_gradient_0_only_at_0(make, formula, near, slope):
    a = make.plain([[0.0, 0]], requires_grad=True)
    tf.reduce(formula, {"a": a, "b": make.plain([[near, 0], [3.0, 0]])}).sum().backward()
    assert a.grad.tolist() == [pytest.approx([slope, 0])]


def test_a_score_of_minus_infinity_has_no_share(make):
    x = make.plain([[-np.inf, 0.0], [-np.inf, -np.inf]], requires_grad=True)
    tf.reduce("x[i, j]", {"x": x}, fold="logsumexp").backward(make.plain([1.0, 1.0]))
    assert x.grad.tolist() == [[0, 1], [0, 0]]


def test_a_score_of_minus_infinity_leaves_no_nan(make):
    data = {"f": make.plain([-np.inf, 2.0]), "e": make.plain(1.0, requires_grad=True)}
    for result, wanted in [
        (tf.reduce("f[j] / e", data, fold="logsumexp"), -2),
        (tf.scan("f[j] / e", data, fold="logsumexp")[1], -2),
        (tf.reduce("e * j", data, softmax="f[j] / e"), 1),
    ]:
        assert torch.autograd.grad(result, data["e"])[0].item() == pytest.approx(wanted)


@pytest.mark.parametrize("offset", [1e7, -1e9])
def test_softmax_keeps_its_gradient_under_large_scores(make, offset):
    v, s = make(4, dtype=torch.float32), make.plain([0.0, 1, 2, 0]) + offset
    tf.reduce("v[j]", {"v": v, "s": s}, softmax="s[j]").backward()
    torch.testing.assert_close(v.grad, s.softmax(0))


@pytest.mark.parametrize("batch", [(), ("p",), ("e", "t")])
def test_a_small_table_in_segments(make, batch):
    data = {"p": make(*[2] * ("p" in batch), 5), "e": make(*[2] * ("e" in batch), 3, 2, 3)}
    data["t"] = make.plain([[2, 0, 1, 1, 7], [0, 1, 2, 2, 1]] if "t" in batch else [2, 0, 1, 1, 7])
    ends = [0, 2, 2, 5]
    check(
        tf.reduce,
        "sin(get(e, t[i], t[j], 0) * p[i] * p[j])",
        data,
        segments=(ends, ends),
        batch=batch,
    )


def test_second_derivatives_pass_through_abs(make):
    x = make(3, low=0.1)
    found = torch.autograd.functional.hessian(
        lambda x: tf.reduce("x[i] * x[j]", {"x": x}).abs().sum(), x
    )
    torch.testing.assert_close(found, torch.full_like(found, 2))


def test_numpy_data_may_have_any_strides_and_results_may_be_changed(make):
    x = make(2)
    y = tf.reduce("x[j] * b[j] + floor(x[j])", {"x": x, "b": np.arange(2.0)[::-1]}, fold="mean")
    y.mul_(2).backward()
    assert x.grad.tolist() == [1, 0]


def test_a_formula_of_the_greatest_length_has_a_gradient():
    x = torch.ones(1, dtype=torch.float64, requires_grad=True)
    tf.tabulate("*".join(["x[i]"] * 13_000), {"x": x}).backward(torch.ones(1))
    assert x.grad.item() == 13_000


def test_a_gradient_has_the_type_of_its_array(make):
    a, b = make(3, dtype=torch.float32), make(4)
    for dtype in (None, "float32", "float64"):
        total = tf.reduce("float32(sin(a[i] * b[j]))", {"a": a, "b": b}, dtype=dtype).sum()
        wanted = torch.autograd.grad((a[:, None] * b).sin().sum(), (a, b))
        torch.testing.assert_close(torch.autograd.grad(total, (a, b)), wanted, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("sizes", [(0, 3), (3, 0)])
@pytest.mark.parametrize("fold", ["sum", "min"])
def test_no_items_give_zeros(make, sizes, fold):
    a, b = make(sizes[0]), make(sizes[1])
    total = tf.reduce("a[i] * b[j] * get(b, 0, 1)", {"a": a, "b": b}, fold=fold).sum()
    for gradient in torch.autograd.grad(total, (a, b)):
        assert not gradient.any()


def test_gradients_have_the_same_bits_on_every_run(make):
    data = {
        name: make(*shape, dtype=torch.float32)
        for name, shape in [("p", (3000, 3)), ("t", (9,)), ("s", ())]
    }

    def gradients():
        total = tf.reduce(
            "t[int64(2 * dist(p[i], p[j]))] * exp(-s * sqdist(p[i], p[j]))", data
        ).sum()
        return torch.autograd.grad(total, list(data.values()))

    assert all(map(torch.equal, gradients(), gradients()))


@pytest.mark.parametrize(
    ("call", "options", "cause"),
    [
        (tf.reduce, {"fold": "argmin"}, "integers"),
        (tf.reduce, {"dtype": "int64"}, "integers"),
        (tf.histogram, {"bins": 2, "range": (0, 1)}, "integers"),
        (tf.histogram, {"bins": 2, "range": (0, 1), "weight": "0.5"}, "only chooses bins"),
    ],
)
def test_what_is_not_differentiable_says_so(make, call, options, cause):
    with pytest.raises(ValueError, match=rf"data\['x'\] requires gradients, but .*{cause}"):
        call("x[j]", {"x": make(3)}, **options)
    with torch.no_grad():
        assert not call("x[j]", {"x": make(3)}, **options).requires_grad


def test_other_refusals(make):
    x = make(3)
    with pytest.raises(ValueError, match="bins requires gradients"):
        tf.histogram("x[j]", {"x": x.detach()}, bins=x.sort().values, weight="1.0")
    with pytest.raises(ValueError, match="step requires gradients"):
        tf.even(0, x[0], 3)
    with pytest.raises(ValueError, match="Use torch.func.jacrev"):
        torch.autograd.functional.jacobian(lambda x: tf.scan("x[j]", {"x": x}), x, vectorize=True)
    with pytest.raises(ValueError, match="out cannot be used"):
        tf.scan("x[j]", {"x": x}, out=torch.empty_like(x))
    with pytest.raises(tf.FormulaError, match="nearest is 'x'"):
        tf.scan("X[j]", {"x": x})


def random_formula(choices, data, depth):
    """Its text, and its values in dense PyTorch as (i, j, vector)."""
    if depth == 0:
        return choices.choice(
            [
                ("a[i]", data["a"][:, None, None]),
                ("b[j]", data["b"][None, :, None]),
                ("b[j - 2]", torch.nn.functional.pad(data["b"], (2, -2))[None, :, None]),
                ("x[i, j]", data["x"][..., None]),
                ("p[i]", data["p"][:, None]),
                ("q[j]", data["q"][None]),
                ("s", data["s"].reshape(1, 1, 1)),
            ]
        )
    (u, x), (v, y) = (random_formula(choices, data, choices.randrange(depth)) for _ in "uv")
    return choices.choice(
        [
            (f"({u} + {v})", x + y),
            (f"({u} * {v} - 0.3)", x * y - 0.3),
            (f"({u} / (2 + cos({v})))", x / (2 + y.cos())),
            (f"exp(-{u} ** 2)", (-(x**2)).exp()),
            (f"tanh({u} - {v})", (x - y).tanh()),
            (f"max({u}, {v})", torch.maximum(x, y)),
            (f"where({u} > 0.1, {v}, {u})", torch.where(x > 0.1, y, x)),
            (f"dot({u}, {v})", (x * y).sum(-1, keepdim=True)),
            (f"dist({u}, {v})", (x - y).norm(dim=-1, keepdim=True)),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_random_formula_agrees_with_dense_pytorch(make, seed):
    choices = random.Random(seed)
    m, n = choices.choice([(5, 7), (40, 300), (300, 9)])
    shapes = {"a": (m,), "b": (n,), "x": (m, n), "p": (m, 3), "q": (n, 3), "s": ()}
    data = {name: make(*shape) for name, shape in shapes.items()}
    text, dense = random_formula(choices, data, 4)
    fold = choices.choice(["sum", "mean", "var", "logsumexp", "min"])
    dense = dense.expand(m, n, -1).squeeze(-1)
    wanted = dense.var(1, correction=0) if fold == "var" else getattr(dense, fold)(1)
    wanted = wanted.values if fold == "min" else wanted
    found = tf.reduce(text, data, fold=fold, shape=(m, n))
    torch.testing.assert_close(found, wanted)
    seed, tensors = make(*wanted.shape).detach(), list(data.values())
    torch.testing.assert_close(
        torch.autograd.grad(found, tensors, seed, materialize_grads=True),
        torch.autograd.grad(wanted, tensors, seed, materialize_grads=True),
    )
