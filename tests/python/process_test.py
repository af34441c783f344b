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
    "scatter": lambda **on: tf.scatter(
        "sin(k * x[j])", {"x": X}, start="0", width=10**6, bins=10**6, **on
    ),
    "fourier": lambda **on: tf.fourier(X, times=X, frequencies=X, **on),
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


def test_an_interrupted_call_adds_nothing(device):
    def stop(_):
        raise KeyboardInterrupt

    out = np.full(4096, 7.0)
    with pytest.raises(KeyboardInterrupt), tf._watch.progress(stop):
        ENDLESS["histogram"](device=device, out=out, accumulate=True)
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


def test_errors_and_axes_cross_processes():
    assert type(pickle.loads(pickle.dumps(tf.FormulaError("wrong")))) is tf.FormulaError
    assert pickle.loads(pickle.dumps(tf.even(0, 1, 2))) == tf.even(0, 1, 2)
