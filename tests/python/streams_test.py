"""A call on the GPU comes after the work that made its input, and before what uses its result."""

import numpy as np
import pytest

import tilefold as tf

pytestmark = pytest.mark.usefixtures("gpu")


def test_torch_stream():
    torch = pytest.importorskip("torch")
    stream = torch.cuda.Stream()  # which does not block with the default one
    with torch.cuda.stream(stream):
        for value in range(1, 20):
            x = torch.zeros(1024, device="cuda")
            torch.cuda._sleep(20_000_000)
            x += value
            assert (2 * tf.reduce("x[j]", {"x": x})).item() == 2048 * value


def test_a_torch_call_does_not_wait_and_can_be_captured():
    torch = pytest.importorskip("torch")
    x = torch.ones(1 << 22, device="cuda")
    tf.reduce("x[j]", {"x": x})
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # where a wait is an error
        total = tf.reduce("x[j]", {"x": x})
    x *= 3
    graph.replay()
    assert total.item() == 3 << 22


def test_cupy_stream():
    cupy = pytest.importorskip("cupy")
    body = "for (long start = clock64(); clock64() - start < 20000000;) {} y = v;"
    slowly = cupy.ElementwiseKernel("float32 v", "float32 y", body)
    with cupy.cuda.Stream(non_blocking=True):
        for value in range(1, 20):
            x = slowly(value, cupy.zeros(1024, "f"))
            assert (2 * tf.reduce("x[j]", {"x": x})).item() == 2048 * value


def test_jax_work_under_way():
    jax = pytest.importorskip("jax")
    slowly = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, v: abs(v) + 1, x))
    for value in range(1, 20):
        x = slowly(jax.numpy.full(1024, value, "f"))
        assert (2 * tf.reduce("x[j]", {"x": x})).item() == 2048 * (value + 2000)


def test_a_pinned_output_is_ready_on_return():
    torch = pytest.importorskip("torch")
    out = torch.zeros(1 << 15, pin_memory=True)
    tf.reduce("1 + 0 * sin(float32(i + j))", {}, shape=(1 << 15, 1 << 18), out=out, device="gpu")
    assert (out == 1 << 18).all()


def test_slices_give_what_one_launch_does():
    torch = pytest.importorskip("torch")
    p = np.random.default_rng(1).random((600_000, 3), np.float32)
    calls = [
        lambda data: tf.reduce("sqdist(p[i], p[j])", data, fold="argmin", where="i != j", **on),
        lambda data: tf.histogram(
            "dist(p[i], p[j])", data, bins=99, range=(0, 2), where="i < j", **on
        ),
    ]
    on = {"device": "gpu"}
    for call in calls:
        shares = []
        with tf._watch.progress(shares.append):
            assert (call({"p": p}) == call({"p": torch.tensor(p).cuda()}).cpu().numpy()).all()
        assert shares
