"""`let`, dicts of formulas, and `grad` inside a formula."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilefold as tf

jax = pytest.importorskip("jax")
torch = pytest.importorskip("torch")

RANDOM = np.random.default_rng(0)
P, X = RANDOM.random((40, 3)) * 6, RANDOM.random(40)
TYPES, EPS = RANDOM.integers(0, 2, 40), np.array([[1.0, 0.5], [0.5, 2.0]])
JONES = "d = p[i] - p[j]; r = norm(d); u = 4 * eps[t[i], t[j]] * (r**-12 - r**-6)"
PARTS = "a = x[j]; b = x[j]; r = norm(p[j]); root = sqrt(x[j] - 2); y = x[j] * (j % 2)"


def dense_jones(p):
    d = p[:, None] - p
    r = (d.square().sum(-1) + torch.eye(len(p)) * 100).sqrt()
    u = 4 * torch.tensor(EPS[TYPES][:, TYPES]) * (r**-12 - r**-6) * (r < 2.5)
    return u.sum(1) / 2


def jones(p, **options):
    formulas = {"energy": "u / 2", "force": "-grad(u, p[i])", "count": "1"}
    formulas["virial"] = "-outer(d, grad(u, d)) / 2"
    data = {"p": p, "t": TYPES, "eps": EPS}
    return tf.reduce(formulas, data, let=JONES, where="i != j and r < 2.5", **options)


@pytest.mark.parametrize("options", [{}, {"memory": "40KB"}], ids=str)
def test_energy_force_and_virial(device, options):
    got = jones(P, device=device, **options)
    p, strain = torch.tensor(P, requires_grad=True), torch.eye(3).double().requires_grad_()
    energy = dense_jones(p @ strain)
    energy.sum().backward()
    assert list(got) == ["energy", "force", "count", "virial"]
    assert_allclose(got["energy"], energy.detach(), rtol=1e-12)
    assert_allclose(got["force"], -p.grad, rtol=1e-10)
    assert_allclose(got["virial"].sum(0), -strain.grad, rtol=1e-9)
    assert got["count"].dtype == np.int64
    assert_array_equal(got["count"], (np.linalg.norm(P[:, None] - P, axis=-1) < 2.5).sum(1) - 1)


def test_each_result_has_its_own_gradient():
    p = torch.tensor(P, requires_grad=True)
    got, energy = jones(p), dense_jones(p).sum()
    (slope,) = torch.autograd.grad(energy, p, create_graph=True)
    for ours, dense in [(got["energy"].sum(), energy), (got["force"][3, 1], -slope[3, 1])]:
        both = [torch.autograd.grad(x, p, retain_graph=True)[0] for x in (ours, dense)]
        assert_allclose(*both, rtol=1e-9, atol=1e-12)


def test_a_result_that_is_not_used_brings_no_nan():
    x = torch.tensor([0.0, 1.0], requires_grad=True)
    tf.reduce({"a": "x[j] ** 2", "b": "log(x[j])"}, {"x": x})["a"].backward()
    assert x.grad.tolist() == [0, 2]


@pytest.mark.parametrize("call", [tf.reduce, tf.tabulate, tf.scatter])
def test_shared_parts_are_computed_once(call):
    options = {"start": "j", "width": 2, "bins": 9} if call is tf.scatter else {}
    formulas = {"a": "e", "b": "vec(e * x[j], e + 1)"}
    said = tf.explain(call, formulas, {"x": X}, let="e = erf(x[i] - x[j])", **options)
    assert said.count("erf(") == 1


SEVERAL = {"a": "x[i] * x[j]", "b": "p[j] * x[i]", "n": "x[i] < x[j]", "same": "x[i] * x[j]"}


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (tf.reduce, {"fold": ("max", "argmax", "var")}),
        (tf.reduce, {"fold": "argmin", "keep": 3}),
        (tf.reduce, {"softmax": "x[j]"}),
        (tf.reduce, {"segments": ([0, 7, 40], [0, 30, 40])}),
        (tf.reduce, {"offsets": np.arange(41)}),
        (tf.tabulate, {}),
        (tf.tabulate, {"memory": "30KB"}),
        (tf.scatter, {"start": "9 * x[j]", "width": 2, "bins": 9}),
        (tf.scatter, {"start": "9 * x[j]", "width": 2, "bins": 9, "memory": "1MB"}),
    ],
    ids=lambda x: getattr(x, "__name__", None) or " ".join(x),
)
@pytest.mark.parametrize("batch", [None, "x"])
def test_several_formulas_give_what_each_does(device, call, options, batch):
    data = {"x": np.stack([X, X**2]) if batch else X, "p": P}
    options = options | {"device": device, "batch": batch}
    got = call(SEVERAL, data, **options)
    for name, formula in SEVERAL.items():
        wanted = call(formula, data, **options | {"device": "cpu"})
        assert np.shape(got[name]) == np.shape(wanted)
        assert_allclose(got[name], wanted, rtol=1e-12)


def test_more_formulas_than_a_pass_holds(device):
    got = tf.reduce({n: f"x[j] ** {n}" for n in range(40)}, {"x": X}, device=device)
    assert_allclose(list(got.values()), [(X**n).sum() for n in range(40)])


def test_a_dict_of_outputs(device):
    out = {"b": np.zeros((40, 3), np.float32), "a": np.zeros(80)[::2]}
    got = tf.tabulate({"a": "x[j]", "b": "p[j]"}, {"x": X, "p": P}, out=out, device=device)
    assert got["a"] is out["a"]
    assert_array_equal(out["a"], X)
    assert_array_equal(out["b"], P.astype(np.float32))
    with pytest.raises(TypeError, match="same keys"):
        tf.tabulate({"a": "x[j]"}, {"x": X}, out=out)


def test_compilers_and_maps_take_a_dict():
    def moments(x):
        return tf.reduce({"one": "y", "two": "y * y"}, {"x": x}, let="y = 2 * x[j]")

    rows = np.float32([[1, 2], [3, 4]])
    importlib.import_module("tilefold.torch")
    compiled = torch.compile(moments, fullgraph=True, backend="aot_eager")
    assert compiled(torch.tensor(rows[0])) == {"one": 6, "two": 20}
    for got in (jax.jit(jax.vmap(moments))(rows), torch.vmap(moments)(torch.tensor(rows))):
        assert_array_equal([got["one"], got["two"]], [[6, 14], [20, 100]])


def test_parts_serve_every_formula():
    let = """
        y = 2 * x[j]; is_low = y < 1
        k = where(is_low,
                  0.5, 0.25)
    """
    got = tf.scan("y", {"x": X}, let=let, decay="k")
    assert_array_equal(got, tf.scan("2*x[j]", {"x": X}, decay="0.5 if 2*x[j] < 1 else 0.25"))
    got = tf.histogram("y", {"x": X}, let=let, where="is_low", weight="k", bins=2, range=(0, 2))
    assert_array_equal(got, [(X < 0.5).sum() / 2, 0])


def test_a_part_that_is_not_needed_changes_nothing():
    assert tf.reduce("y", {"x": [1, 2]}, let="y = x[j]; z = x[i] * missing") == 3


def test_parts_are_not_written_out():
    let = "a0 = x[j];" + ";".join(f"a{n + 1} = a{n} + a{n}" for n in range(90))
    assert tf.reduce("a90", {"x": [1.0]}, let=let) == 2.0**90


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("grad(sin(x[j]) * s, x[j])", 2 * np.cos(X)),
        ("grad(sin(x[j] * s), s)", X * np.cos(2 * X)),
        ("grad(grad(grad(x[j] ** 4, x[j]), x[j]), x[j])", 24 * X),
        ("grad(a * b + x[j], a)", X),  # a and b are equal, but not the same
        ("grad(r ** -2, r)", -2 * np.linalg.norm(P, axis=1) ** -3),
        ("grad(r ** 2, p[j])", 2 * P),
        ("grad(p[j, 0] * p[j][1], p[j])", P[:, [1, 0, 2]] * [1, 1, 0]),
        ("grad(r ** 2, p[j, 2])", 2 * P[:, 2]),
        ("grad(r ** 2, p[j][1:])", 2 * P[:, 1:]),
        ("grad(x[j], p[j])", 0 * P),
        ("grad(x[j] * sin(x[j]) if False else 0, x[j])", 0 * X),
        ("grad((2 * vec(x[j], root * sin(root)))[0], x[j])", 2 + 0 * X),
        ("grad(x[j] ** s, s) * w[s - 1]", 4 * X**2 * np.log(X)),
        ("grad(grad(1 / sqrt(x[j] + 1j), x[j]), x[j])", 0.75 * (X + 1j) ** -2.5),
        ("grad(grad((1j * y) ** s, y), y)", -2 + 0j * X),
        ("grad(t[j] ** 2, t[j])", 2.0 * TYPES),
        ("grad(w[0] * x[j] + w[1], w)", np.stack([X, X**0], 1)),
        ("grad(p[j] * x[j], x[j])", P),
        ("grad(det(outer(p[j], p[j]) + eye(3)), p[j])", 2 * P),
        ("grad(exp(1j * x[j]), x[j])", 1j * np.exp(1j * X)),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_grad(device, formula, wanted):
    data = {"x": X, "p": P, "t": TYPES, "s": 2, "w": [3.0, 4.0]}
    got = tf.tabulate(formula, data, let=PARTS, device=device)
    assert got.dtype == wanted.dtype
    assert_allclose(got, wanted, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "most"),
    [("exp(1j * sqrt(x[j] + 1j)) / sqrt(x[j] + 1j)", 500), ("1 / sqrt(1 + sqrt(x[j]))", 1000)],
)
def test_second_derivatives_of_roots_stay_short(formula, most):
    steps = tf.explain(tf.tabulate, f"grad(grad({formula}, x[j]), x[j])", {"x": X}, device="cpu")
    assert steps.count("\n") < most


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_derivatives_of_a_complex_root(device, scale):
    z = np.complex64([4, -4, complex(-4, -0.0), 3j, 1 - 2j, -1 + 2j]) * np.float32(scale)
    z.imag[2] = -0.0
    let = "x = a[j]; y = b[j]; w = sqrt(x + 1j * y)"
    formula = "vec(grad(w, x), grad(w, y), grad(grad(w, x), y))"
    got = tf.tabulate(formula, {"a": z.real, "b": z.imag}, let=let, device=device)
    w = np.sqrt(z.astype(complex))
    assert_allclose(got.T, [0.5 / w, 0.5j / w, -0.25j / w**3], rtol=2e-6)


def test_a_complex_root_has_no_slope_at_zero_unless_its_weight_is_zero(device):
    data = {"x": np.zeros(2), "w": np.array([0.0, 1.0])}
    formula = "vec(grad(w[j] * sqrt(1j * x[j]), x[j]), grad(cos(sqrt(1j * x[j])), x[j]))"
    got = tf.tabulate(formula, data, device=device)
    assert got[0, 0] == 0 and np.isnan(got.ravel()[1:]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "laplacian",
    ["trace(grad(g, p[i]))", " + ".join(f"grad(g[{c}], p[i])[{c}]" for c in range(3))],
)
def test_a_laplacian_holds_at_distance_zero(device, dtype, laplacian):
    let = "r = dist(p[i], p[j]); g = grad((1 + r) * exp(-r), p[i])"
    got = tf.tabulate(laplacian, {"p": P.astype(dtype)}, let=let, device=device)
    r = np.linalg.norm(P[:, None] - P, axis=-1)
    assert got.dtype == dtype
    assert_allclose(got, (r - 3) * np.exp(-r), atol=2e-5)


@pytest.mark.parametrize(
    ("formula", "let", "cause", "at"),
    [
        ("y", "y = x[j]; x = 2", "'x' is in the data too", "x = 2"),
        ("y", "y = x[j]; junk = 2", "'junk' is in the data too", "junk = 2"),
        ("y", "y = 1; y = x[j]", "defined twice", "y = x"),
        ("y", "y = z; z = x[j]", "not defined yet", "z"),
        ("y", "y = y + x[j]", "not defined yet", "y +"),
        ("x[j]", "j = 1", "a word of the language", "j"),
        ("x[j]", "y x[j]", "a name, = and a formula", "x[j]"),
        ("x[j]", "y = 1 +", "expected a value", ""),
        ("yy", "y = x[j]", "The nearest is 'y'", "yy"),
        ("y * x[j]", "y = 2 * x", "'x' has no subscript", None),
        ("grad(x[j], 2 * x[j])", None, "by an element", "grad"),
        ("grad(x[j], j)", None, "by an element", "grad"),
        ("grad(x[j])", None, "takes 2 arguments", "grad"),
        ("grad(1 / norm(p[j]), r)", "r = norm(p[j])", "spells out", "grad"),
        ("grad(sum(p[j]) * p[j, t[j]], p[j])", None, "read in one way", "grad"),
        ("grad(real(z), z)", "z = 1j * x[j]", "cannot be complex", "grad"),
    ],
)
def test_a_fault_has_a_caret(formula, let, cause, at):
    data = {"x": X, "p": P, "t": TYPES, "junk": "text"}
    with pytest.raises(tf.FormulaError, match=cause) as caught:
        tf.reduce(formula, data, let=let)
    *_, line, caret = str(caught.value).splitlines()
    assert line[len(caret) - 1 :].startswith(at or "")


def test_an_integer_variable_stays_one_elsewhere():
    n = 2**60 + np.arange(3)
    formulas = {"n": "n[j] - n[i]", "slope": "grad(n[i] * j, n[i])"}
    got = tf.reduce(formulas, {"n": n}, where="n[i] != n[j]")
    assert (got["n"].tolist(), got["slope"].tolist()) == ([3, 0, -3], [3, 2, 1])


def test_a_fault_names_its_formula():
    with pytest.raises(tf.FormulaError, match="formula 'b': 'y' is not in the data"):
        tf.reduce({"a": "x[j]", "b": "y"}, {"x": X})
    with pytest.raises(ValueError, match="no formula"):
        tf.reduce({}, {"x": X})


@pytest.mark.parametrize(
    ("formula", "let", "cause"),
    [
        ("x[j]", "y = 1;" + " " * 65536, "the limit is 65536"),
        ("a300", "a0 = x[j];" + ";".join(f"a{n + 1} = a{n} + 1" for n in range(300)), "nested"),
        ("grad(" * 30 + "tanh(x[j] * sin(x[j]))" + ", x[j])" * 30, None, "with their derivatives"),
        ("m" + " @ m" * 40, "m = outer(w, w) * x[j]", "more than 131072"),
        ("+".join(["sum(m @ m)"] * 4000), "m = outer(w, w) * x[j]", "more than 131072"),
    ],
    ids=["text", "nesting", "grad", "products", "repeats"],
)
def test_limits_cover_what_is_expanded(formula, let, cause):
    with pytest.raises(tf.FormulaError, match=cause):
        tf.reduce(formula, {"x": X, "w": np.ones(64)}, let=let)
