"""Threads, signals, forks and imports."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilefold as tf

X = np.random.default_rng(1).random(4_000_000)
# Each would take hours on a CPU, and minutes on a GPU.
ENDLESS = {
    "reduce": lambda **on: tf.reduce("sin(x[i] * x[j]) ** x[j]", {"x": X}, **on),
    "histogram": lambda **on: tf.histogram(
        "x[i] - x[j]", {"x": X}, bins=4096, range=(0, 1), weight="x[j]", **on
    ),
    "batches": lambda **on: tf.histogram(
        "x[i] - x[j]",
        {"x": X.reshape(2, -1)},
        bins=2,
        range=(0, 1),
        batch="x",
        accumulate=True,
        out=on.pop("out", np.zeros((2, 2), int)),
        **on,
    ),
    "scatter": lambda **on: tf.scatter(
        "sin(k * x[j])", {"x": X}, start="0", width=10**6, bins=10**6, **on
    ),
    "fourier": lambda **on: tf.fourier(X, times=1e12 * X, frequencies=X, **on),
}


def test_importing_brings_no_framework():
    check = "import sys, tilefold; print({'torch', 'jax', 'cupy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


@pytest.mark.parametrize("call", ["reduce('x[i] * x[j]', {'x': x})", "fourier(x)"])
def test_python_exits_while_a_daemon_thread_is_in_a_call(call):
    program = f"""if True:
        import threading, numpy, tilefold
        x, busy = numpy.ones(300), threading.Event()
        def work():
            while True:
                tilefold.{call}
                busy.set()
        threading.Thread(target=work, daemon=True).start()
        busy.wait()
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_each_thread_gets_its_own_sum(device):
    def sums(value):
        x = np.full(100_000, value, np.float32)
        return {float(tf.reduce("x[j]", {"x": x}, device=device)) for _ in range(50)}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(sums, range(8))) == [{100_000 * value} for value in range(8)]


@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_ctrl_c_ends_a_long_call(call, device):
    """The signal comes from a Python thread, which runs only if the call lets go of the GIL."""
    shares = []
    started = threading.Event()

    def press():
        started.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def watch(share):
        shares.append(share)
        if len(shares) == 1:
            threading.Timer(0.02, started.set).start()

    threading.Thread(target=press, daemon=True).start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), tf._watch.progress(watch):
        call(device=device)
    signal.signal(signal.SIGINT, before)
    assert shares == sorted(shares) and shares[-1] < 1
    assert tf.reduce("x[j]", {"x": [1, 2]}, device=device) == 3


@pytest.mark.parametrize(
    ("name", "out"), [("histogram", np.full(4096, 7.0)), ("batches", np.full((2, 2), 7))]
)
def test_an_interrupted_call_adds_nothing(device, name, out):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), tf._watch.progress(stop):
        ENDLESS[name](
            device=device, out=out, **({"accumulate": True} if name == "histogram" else {})
        )
    assert (out == 7).all()


def sum_on(device):
    try:
        return tf.reduce("x[j]", {"x": X}, device=device)
    except RuntimeError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child(device):
    expected = sum_on(device)  # which starts OpenMP's threads, or CUDA
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(sum_on, (device,)).get(60)
    assert result == expected if device == "cpu" else "spawn" in result


def test_a_child_forked_after_another_library_started_cuda(gpu):
    pytest.importorskip("torch")
    program = """if True:
        import os, torch, tilefold as tf
        torch.ones(1, device="cuda")
        if os.fork() == 0:
            tf.reduce("x[j]", {"x": [1]}, device="gpu")
        os.wait()
    """
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "RuntimeError" in said and "spawn" in said


def output_of(program):
    return subprocess.check_output(
        [sys.executable, "-c", "if True:" + program], text=True, timeout=200
    )


def test_a_child_imports_it_after_its_parent_used_torchs_threads():
    pytest.importorskip("torch")
    program = """
        import os, torch
        torch.set_num_threads(2)
        x = torch.ones(4_000_000).exp().log()
        if os.fork() == 0:
            import tilefold as tf
            print(round(float(tf.reduce("x[j]", {"x": x.numpy()}))), flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(program) == "4000000\n"


def test_the_rounding_mode_of_jaxs_threads_does_not_spread():
    pytest.importorskip("jax")
    program = """
        import os
        os.environ.update(OMP_NUM_THREADS="2", JAX_PLATFORMS="cpu")
        import jax, numpy as np, tilefold as tf
        def call(x):
            return tf.reduce("exp(-(x[i] + 0 * x[j])**2 / 2)", {"x": x})
        with jax.enable_x64(True):
            traced = np.asarray(jax.jit(call)(np.full(2000, 38.0)))
        print(len({*traced, *call(np.full(2000, 38.0))}), traced[0] > 0)
    """
    assert output_of(program) == "1 True\n"


def test_deep_nesting_on_a_small_stack(device):
    program = f"""
        import threading, tilefold as tf
        def call():
            for opening in ("(", "abs(", "x[0] * (", "where(x[j] < 0, 0, "):
                formula = opening * 198 + "x[j]" + ")" * 198
                print(tf.reduce(formula, {{"x": [1]}}, device="{device}"))
        threading.stack_size(256 << 10)
        threading.Thread(target=call).start()
    """
    assert output_of(program) == 4 * "1\n"


def test_errors_and_axes_cross_processes():
    assert type(pickle.loads(pickle.dumps(tf.FormulaError("wrong")))) is tf.FormulaError
    assert pickle.loads(pickle.dumps(tf.even(0, 1, 2))) == tf.even(0, 1, 2)
