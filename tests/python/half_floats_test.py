"""float16 and bfloat16 are read as float32, and a result is rounded to them once."""

import numpy as np
import pytest

import tilefold as tf

torch = pytest.importorskip("torch")
HALVES = [torch.float16, torch.bfloat16]


@pytest.fixture(params=HALVES, ids=str)
def half(request):
    return request.param


@pytest.fixture
def place(device):
    torch.manual_seed(0)
    return "cuda" if device == "gpu" else "cpu"


def assert_same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)


def test_every_value_is_read_exactly_and_every_tie_goes_to_even(half, place):
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16, device=place).view(half)
    assert_same(tf.tabulate("x[j]", {"x": x}), x.float())
    ties = (x[1:].double() / 2 + x[:-1].double() / 2).float()
    edges = torch.tensor([65519.996, 65520, 3.4e38, torch.inf, 1e-45], device=place)
    reals = torch.cat([ties, ties.nextafter(2 * ties), ties.nextafter(0 * ties), edges, -edges])
    assert_same(tf.tabulate("x[j]", {"x": reals}, dtype=half), reals.to(half))


def test_every_call_gives_what_it_does_for_float32(half, place):
    halves = {"x": torch.randn(40, 300), "p": torch.randn(300, 3), "e": torch.randn(300, 72)}
    halves = {name: x.to(place, half) for name, x in halves.items()}
    edges = torch.linspace(-2, 2, 9, device=place).to(half)

    def results(data, edges):
        column = data["p"][:, 0]
        return [
            tf.reduce("exp(x[i, j]) * get(p, j + 1, 0, 2)", data),
            tf.reduce("dist(p[i], p[j])", data, fold="argmin", keep=3),
            tf.reduce("sqdist(e[i], e[j])", data, fold="argmin", keep=3),
            tf.reduce("p[j]", data, dtype="float64"),
            tf.scan("x[i, j]", data),
            tf.tabulate("x[j, i] + 1", data),
            tf.histogram("x[i, j]", data, bins=edges),
            tf.scatter("p[j][1]", data, start="j // 10", width=2, bins=31),
            tf.pairs("dist(p[i], p[j]) < 0.5", data)[1],
            tf.fourier(column, times=data["p"][:, 1], frequencies=edges),
            tf.fourier(column),
            tf.solve("exp(-sqdist(p[i], p[j]))", data, column, ridge=1),
        ]

    wanted = results({name: x.float() for name, x in halves.items()}, edges.float())
    torch.testing.assert_close(results(halves, edges), wanted, rtol=1e-5, atol=1e-4)


def test_sums_do_not_round_on_the_way(half, place):
    ones = {"x": torch.ones(2, 8192, dtype=half, device=place)}
    assert_same(tf.reduce("x[i, j]", ones), torch.full((2,), 8192.0, device=place))
    assert_same(tf.scan("x[i, j]", ones, dtype=half), ones["x"].float().cumsum(1).to(half))


def test_out_may_have_gaps_or_be_added_to(half, place):
    x = torch.randn(5, 7, device=place)
    whole = torch.zeros(7, 10, dtype=half, device=place)
    tf.tabulate("x[i, j]", {"x": x}, out=whole.T[::2])
    assert_same(whole.T[::2], x.to(half))
    assert not whole.T[1::2].any()
    bins = torch.ones(2, dtype=half, device=place)
    tf.histogram(
        "j", {}, shape=(None, 5), bins=2, range=(0, 4), weight="0.5", out=bins, accumulate=True
    )
    assert bins.tolist() == [2, 2.5]
    least, index = tf.reduce("x[i, j]", {"x": x}, fold=("min", "argmin"), dtype=half)
    assert_same((least, index), (x.min(1).values.to(half), x.argmin(1)))
    with pytest.raises(ValueError, match="out is float32, but the result is .*float16"):
        tf.tabulate("x[i, j]", {"x": x}, out=torch.empty_like(x), dtype=half)
    with pytest.raises(ValueError, match="overlaps itself"):
        tf.tabulate("x[i, j]", {"x": x}, out=whole[0, :7].expand(5, 7))


@pytest.mark.parametrize("rounds", [False, True])
def test_gradients_have_their_input_s_type(rounds, half, place):
    x = (20 + torch.randn(30, 50, device=place)).to(half).requires_grad_()
    result = tf.reduce("x[i, j]", {"x": x}, fold="logsumexp", dtype=half if rounds else None)
    assert result.dtype == (half if rounds else torch.float32)
    (gradient,) = torch.autograd.grad(result.sum(), x)
    torch.testing.assert_close(gradient, x.float().softmax(1).to(half))


def test_calls_work_under_autocast(half, place):
    layer, x = torch.nn.Linear(4, 16, device=place), torch.randn(600, 4, device=place)
    with torch.autocast(place, half):
        e = layer(x)
        attended = tf.reduce("e[j]", {"e": e}, softmax="dot(e[i], e[j])")
        solution = tf.solve("exp(-sqdist(x[i], x[j]))", {"x": x}, x[:, 0], ridge=0.01)
    assert (e.dtype, attended.dtype) == (half, torch.float32)
    wanted = (e.float() @ e.float().T).softmax(1) @ e.float()
    torch.testing.assert_close(attended, wanted, rtol=1e-2, atol=1e-2)
    attended.sum().backward()
    assert layer.weight.grad.isfinite().all()
    assert_same(solution, tf.solve("exp(-sqdist(x[i], x[j]))", {"x": x}, x[:, 0], ridge=0.01))


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_jax_and_numpy(name):
    jax = pytest.importorskip("jax")
    x = jax.numpy.arange(6, dtype=name)

    def total(x, **options):
        return tf.reduce("x[j] ** 2", {"x": x}, **options)

    for result in (total(x), jax.jit(total)(x), total(np.asarray(x))):
        assert (result, result.dtype) == (55, np.float32)
    assert total(x, dtype=name).dtype == jax.jit(lambda x: total(x, dtype=name))(x).dtype == name
    gradient = jax.grad(total)(x)
    assert gradient.dtype == name
    np.testing.assert_array_equal(gradient, 2 * x)
    assert jax.jvp(total, (x,), (x,))[1] == 110


def test_numpy_has_no_bfloat16_results():
    assert tf.reduce("x[j]", {"x": [1.0, 2.0]}, dtype=np.float16).dtype == np.float16
    with pytest.raises(TypeError, match="NumPy cannot take a bfloat16 result"):
        tf.reduce("x[j]", {"x": [1.0, 2.0]}, dtype="bfloat16")
