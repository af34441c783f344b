"""Calls under torch.compile, torch.vmap, and JAX's jit, grad and vmap, against plain calls."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tilefold as tf

# Each takes p (4, 2), q (5, 2) and the scalar s.
CALLS = {
    "sum": lambda p, q, s: tf.reduce(
        "exp(-s * sqdist(p[i], q[j])) * n * h", {"p": p, "q": q, "s": s, "n": -2, "h": 0.5}
    ),
    "keep": lambda p, q, s: tf.reduce(
        "s * dist(p[i], q[j])", {"p": p, "q": q, "s": s}, fold=("argmin", "min"), keep=2
    )[1],
    "mean": lambda p, q, s: tf.reduce(
        "s * p[i] * q[j]", {"p": p, "q": q, "s": s}, fold="mean", where="i != j"
    ),
    "softmax": lambda p, q, s: tf.reduce(
        "q[j]", {"p": p, "q": q, "s": s}, softmax="s * dot(p[i], q[j])"
    ),
    "segments": lambda p, q, s: tf.reduce(
        "sin(s * dot(p[i], q[j]))", {"p": p, "q": q, "s": s}, segments=([0, 1, 4], [0, 3, 5])
    ),
    "batch": lambda p, q, s: tf.reduce(
        "sin(s * p[i] * q[j, 1])", {"p": p, "q": q, "s": s}, batch="p", shape=(None, 5)
    ),
    "scan": lambda p, q, s: tf.scan(
        "p[i] * q[j]", {"p": p, "q": q, "s": s}, decay="s", offsets=[1, 2, 2, 4, 4]
    ),
    "tabulate": lambda p, q, s: tf.tabulate("s * p[i] * q[j]", {"p": p, "q": q, "s": s}),
    "scatter": lambda p, q, s: tf.scatter(
        "dot(p[i], q[j]) * cos(s * k)", {"p": p, "q": q, "s": s}, start="i - j", width=2, bins=3
    ),
    "histogram": lambda p, q, s: tf.histogram(
        "i + j", {"p": p, "q": q, "s": s}, weight="s * p[i] * q[j]", bins=3, range=(0, 7)
    ),
    "dft": lambda p, q, s: abs(tf.fourier(q[:, 0] * s + p[0, 0])),
    "fourier": lambda p, q, s: (
        tf.fourier(q[:, 0] * s + p[0, 0], frequencies=tf.even(0.1, 0.3, 3)).imag
    ),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def arguments(*leading, rows=4):
    generator = np.random.default_rng(3)
    return [generator.uniform(-1, 1, (*leading, *shape)) for shape in [(rows, 2), (5, 2), ()]]


def differences(function, arrays):
    """The gradients of a function of NumPy's arrays."""
    gradients = [np.zeros_like(x) for x in arrays]
    for k, gradient in enumerate(gradients):
        for place in np.ndindex(gradient.shape):
            for sign in (1, -1):
                moved = [np.array(x) for x in arrays]
                moved[k][place] += sign * 1e-6
                gradient[place] += sign * function(*moved) / 2e-6
    return gradients


def loss_of(call):
    return lambda *arrays: (call(*arrays) ** 2).sum()


def assert_close(found, wanted):
    for one, other in zip(found, wanted, strict=True):
        one = one.numpy(force=True) if hasattr(one, "requires_grad") else one
        np.testing.assert_allclose(one, other, rtol=1e-6, atol=1e-7, strict=True)


@pytest.fixture
def torch(device):
    library = pytest.importorskip("torch")
    pytest.importorskip("tilefold.torch")
    library.compiler.reset()
    return library


@pytest.fixture
def tensors(torch, device):
    on = "cuda" if device == "gpu" else "cpu"
    return lambda arrays: [torch.tensor(x, device=on, requires_grad=True) for x in arrays]


@each_call
def test_torch_compiles_it_with_no_graph_break(torch, tensors, device, call):
    backend = "inductor" if device == "gpu" else "aot_eager"  # Inductor is slow to build for a CPU
    given = tensors(arguments())
    loss = torch.compile(loss_of(call), fullgraph=True, backend=backend)(*given)
    assert_close([loss], [loss_of(call)(*arguments())])
    assert_close(torch.autograd.grad(loss, given), differences(loss_of(call), arguments()))


@pytest.mark.parametrize("name", ["sum", "keep", "batch", "tabulate", "histogram"])
def test_another_length_compiles_nothing_new(torch, tensors, name):
    compiled = torch.compile(CALLS[name], fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, stance in [(7, "default"), (9, "fail_on_recompile")]:
        given = tensors(arguments(rows=rows))
        with torch.compiler.set_stance(stance):
            gradients = torch.autograd.grad(loss_of(compiled)(*given), given)
        assert_close(gradients, differences(loss_of(CALLS[name]), arguments(rows=rows)))


def test_a_compiled_call_follows_its_numbers(torch, tensors):
    (x,) = tensors([np.arange(3.0)])
    compiled = torch.compile(
        lambda x, s, n: tf.reduce("x[j] * s + n", {"x": x, "s": s, "n": n}),
        fullgraph=True,
        backend="aot_eager",
    )
    assert [compiled(x, s, n).item() for s, n in [(1.0, 2), (2.0, 3), (3.0, 4)]] == [9, 15, 21]


def test_a_compiled_call_follows_its_options(torch, tensors):
    def call(x, h):
        sums = tf.reduce("x[j]", {"x": x}, offsets=[0, 1, x.shape[0]])
        bins = tf.histogram("j", {"x": x}, bins=2, range=(0, h), weight="x[j]")
        sums += tf.fourier(x, times=tf.even(0, h, len(x)), frequencies=tf.even(0, 0.1, 2)).real
        return sums + bins + tf.tabulate("i", {"x": x}, shape=(2, None))

    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    for n, h in [(4, 2.0), (5, 2.5), (5, 3)]:
        (x,) = tensors([np.arange(float(n))])
        assert torch.equal(compiled(x.detach(), h), call(x.detach(), h))


@pytest.mark.parametrize("is_one_operator", [False, True])
def test_a_compiled_fourier_sum_keeps_its_even_axes(is_one_operator):
    program = f"""
import torch, tilefold as tf
{"import tilefold.torch" if is_one_operator else ""}
call = lambda v, f: tf.fourier(v, times=tf.even(0, 0.3, len(v)), frequencies=f)
compiled = torch.compile(call, backend="eager", fullgraph={is_one_operator})
for n in (6, 7):
    v, f = torch.rand(n), torch.rand(3)
    assert torch.equal(compiled(v, f), call(v, f))
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)


def test_make_fx_records_a_call(torch, tensors):
    from torch.fx.experimental.proxy_tensor import make_fx

    (x,) = (x.detach() for x in tensors([np.arange(3.0)]))
    for pre_dispatch in (False, True):
        recorded = make_fx(lambda x: tf.scan("x[j]", {"x": x}), pre_dispatch=pre_dispatch)(x)
        assert recorded(2 * x).tolist() == [0, 2, 6]


@pytest.mark.filterwarnings("ignore")
def test_torch_jit_trace_is_refused(torch, tensors):
    (x,) = (x.detach() for x in tensors([np.arange(3.0)]))
    with pytest.raises(ValueError, match="torch.jit.trace cannot record"):
        torch.jit._trace.trace(lambda x: tf.scan("x[j]", {"x": x}), x)


def hessian_by_differences(call):
    """Of the loss, by p."""
    p, q, s = arguments()
    steps = 1e-4 * np.eye(p.size).reshape(-1, *p.shape)

    def mixed(u, v):
        return sum(a * b * loss_of(call)(p + a * u + b * v, q, s) for a in (1, -1) for b in (1, -1))

    return np.array([[mixed(u, v) / 4e-8 for v in steps] for u in steps]).reshape(2 * p.shape)


@each_call
def test_torch_has_forward_mode_and_hessians(torch, tensors, call):
    given = [x.detach() for x in tensors(arguments())]
    assert_close(
        torch.func.jacfwd(loss_of(call), (0, 1, 2))(*given), differences(loss_of(call), arguments())
    )
    found = torch.func.hessian(loss_of(call))(*given).cpu()
    np.testing.assert_allclose(found, hessian_by_differences(call), rtol=1e-4, atol=1e-5)


MAPPED = [(0, 0, 0), (0, None, None), (None, 0, None)]


def mapped_arguments(axes):
    return [x if axis == 0 else np.array(x[0]) for x, axis in zip(arguments(3), axes, strict=True)]


def in_turn(call, axes):
    def run(*arrays):
        pairs = list(zip(arrays, axes, strict=True))
        return np.stack(
            [call(*(x if axis is None else x[k, ...] for x, axis in pairs)) for k in range(3)]
        )

    return run


@each_call
@pytest.mark.parametrize("axes", MAPPED, ids=str)
def test_torch_maps_it(torch, tensors, call, axes):
    arrays = mapped_arguments(axes)
    given, mapped = tensors(arrays), torch.vmap(call, axes)
    assert_close([mapped(*given)], [in_turn(call, axes)(*arrays)])
    wanted = differences(loss_of(in_turn(call, axes)), arrays)
    assert_close(torch.autograd.grad(loss_of(mapped)(*given), given), wanted)


@each_call
def test_torch_maps_its_gradient(torch, tensors, call):
    found = torch.vmap(torch.func.grad(loss_of(call), (0, 1, 2)))(*tensors(arguments(3)))
    assert_close(found, differences(loss_of(in_turn(call, MAPPED[0])), arguments(3)))


def test_torch_nests_forward_mode(torch, tensors):
    given = [x.detach() for x in tensors(arguments())]
    found = torch.func.jacfwd(torch.func.jacfwd(loss_of(CALLS["sum"])))(*given).cpu()
    np.testing.assert_allclose(found, hessian_by_differences(CALLS["sum"]), rtol=1e-4, atol=1e-5)


def test_torch_maps_offsets_and_inner_axes(torch, tensors):
    (x,) = tensors([np.arange(8.0).reshape(4, 2)])
    offsets = torch.tensor([[0, 1, 4], [0, 3, 3]], device=x.device)
    mapped = torch.vmap(lambda x, offsets: tf.reduce("x[j]", {"x": x}, offsets=offsets), (1, 0))
    assert mapped(x, offsets).tolist() == [[0, 12], [9, 0]]
    assert torch.compile(mapped, fullgraph=True, backend="aot_eager")(x, offsets).tolist() == [
        [0, 12],
        [9, 0],
    ]


@pytest.fixture
def jax(device):
    library = pytest.importorskip("jax")
    with library.default_device(library.devices(device)[0]), library.enable_x64(True):
        yield library


@each_call
def test_jax_compiles_and_differentiates_it(jax, call):
    arrays = arguments()
    assert_close([jax.jit(call)(*arrays)], [call(*arrays)])
    gradient = jax.jit(jax.grad(loss_of(call), (0, 1, 2)))
    assert_close(gradient(*arrays), differences(loss_of(call), arrays))
    assert "callback" not in gradient.lower(*arrays).as_text()


@each_call
def test_jax_maps_it(jax, call):
    arrays = mapped_arguments(MAPPED[1])
    mapped = jax.vmap(call, MAPPED[1])
    found = jax.jit(jax.grad(loss_of(mapped), (0, 1, 2)))(*arrays)
    assert_close(found, differences(loss_of(in_turn(call, MAPPED[1])), arrays))


@each_call
def test_jax_has_forward_mode_and_hessians(jax, call):
    found = jax.jit(jax.jacfwd(loss_of(call), (0, 1, 2)))(*arguments())
    assert_close(found, differences(loss_of(call), arguments()))
    found = jax.jit(jax.hessian(loss_of(call)))(*arguments())
    np.testing.assert_allclose(found, hessian_by_differences(call), rtol=1e-4, atol=1e-5)


def test_jax_follows_the_axes_of_a_mesh():
    pytest.importorskip("jax")
    program = """if True:
        import jax, jax.numpy as jnp, tilefold as tf
        from jax.sharding import PartitionSpec as P
        def loss(x, w):
            return tf.reduce("(x[i] - w[j])**2", {"x": x, "w": w}).sum()
        mesh = jax.sharding.Mesh(jax.devices(), "d")
        x, w = jnp.arange(4.0), jnp.arange(3.0)
        over = dict(mesh=mesh, in_specs=(P("d"), P()))
        inside = jax.shard_map(jax.grad(loss, (0, 1)), **over, out_specs=(P("d"), P()))
        total = jax.shard_map(lambda x, w: jax.lax.psum(loss(x, w), "d"), **over, out_specs=P())
        for gradient in (inside, jax.jit(inside), jax.grad(total, (0, 1))):
            print(*[found.tolist() for found in gradient(x, w)])
    """
    two_cpus = {**os.environ, "JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    said = subprocess.check_output([sys.executable, "-c", program], env=two_cpus, text=True)
    assert said == 3 * "[-6.0, 0.0, 6.0, 12.0] [-12.0, -4.0, 4.0]\n"


def test_jax_transposes_a_linear_call(jax):
    def product(w):
        return tf.reduce("a[i] * w[j]", {"a": np.arange(3.0), "w": w})

    assert jax.linear_transpose(product, np.ones(2))(np.ones(3))[0].tolist() == [3, 3]


def test_jax_gives_second_derivatives_outside_jit(jax):
    p, q, s = arguments()
    slope = jax.grad(lambda s: loss_of(CALLS["softmax"])(p, q, s))
    assert_close([jax.grad(slope)(s)], differences(slope, [s]))


def test_jax_narrows_results_unless_it_keeps_64_bits(jax):
    with jax.enable_x64(False):
        p, q, s = (jax.numpy.asarray(x) for x in arguments())
        nearest = jax.jit(
            lambda p: tf.reduce("sqdist(p[i], q[j])", {"p": p, "q": q}, fold="argmin")
        )(p)
        assert nearest.dtype == np.int32
        np.testing.assert_array_equal(nearest, ((p[:, None] - q) ** 2).sum(-1).argmin(1))
        nothing = jax.jit(lambda n: tf.reduce("n[j]", {"n": n}, fold=("min", "max"), where="j < 0"))
        assert nothing(nearest) == (2**31 - 1, -(2**31))
        for name in ("keep", "mean", "scan"):
            found = jax.jit(jax.grad(loss_of(CALLS[name])))(p, q, s)
            wanted = differences(loss_of(CALLS[name]), arguments())[0]
            np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)


def test_jax_differentiates_one_program_for_each_argument(jax):
    def call(x, h):
        return tf.reduce("h * x[j] ** 2", {"x": x, "h": h})

    compiled, x = jax.jit(call), jax.numpy.arange(3.0)
    assert jax.grad(compiled, 0)(x, 0.5).tolist() == [0, 1, 2]
    assert jax.grad(compiled, 1)(x, 0.5) == jax.grad(call, 1)(x, 0.5) == 5


def test_numpy_data_keeps_its_digits_while_jax_traces(jax):
    def call(x):
        return tf.reduce("x[j] * (t[j] - t[0])", {"x": x, "t": 1.7e9 + np.arange(3.0)})

    with jax.enable_x64(False):
        for gradient in (jax.grad(call), jax.jit(jax.grad(call)), jax.grad(jax.jit(call))):
            assert gradient(jax.numpy.ones(3)).tolist() == [0, 1, 2]


def test_jax_refuses_only_the_gradients_that_are_asked_for(jax):
    def binned(x):
        return tf.histogram("x[j]", {"x": x}, bins=1, range=(0, 9), weight="2.0")[0]

    x = jax.numpy.arange(1.0, 4.0)
    assert jax.jit(binned)(x) == 6
    assert jax.grad(lambda s: s * binned(jax.lax.stop_gradient(x * s)))(1.0) == 6
    with pytest.raises(ValueError, match="only chooses bins"):
        jax.grad(binned)(x)
    with pytest.raises(tf.FormulaError, match="'y' is not in the data"):
        jax.jit(lambda x: tf.reduce("y[j]", {"x": x}))(x)
