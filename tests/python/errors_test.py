"""A mistake gets an error of the right kind, which names its cause."""

import numpy as np
import pytest

import tilefold as tf
from tilefold import _core, _machine

x = np.ones(3)
DATA = {"x": x}
WINDOW = {"start": "j", "width": 1, "bins": 3}


def with_x(value):
    return lambda: tf.reduce("x[j]", {"x": value})


def calling(call, **options):
    return lambda: call("x[j]", DATA, **options)


MISTAKES = [
    (lambda: tf.reduce("sqr(x[j])", DATA), tf.FormulaError, r"'sqrt'\n  sqr.*\n  \^"),
    (lambda: tf.reduce("x[j]" + " " * 70000, DATA), tf.FormulaError, "65536|64 KiB"),
    (lambda: tf.reduce(len, DATA), TypeError, "formula must be a str"),
    (lambda: tf.reduce("x[j]\udc80", DATA), ValueError, "formula is not valid Unicode"),
    (lambda: tf.reduce("x[j]", x), TypeError, "data must map names"),
    (lambda: tf.reduce("x[j] * y[j]", {"x": x, "y": [1]}), ValueError, "(?s)'y'.*'x'|'x'.*'y'"),
    (with_x(x.astype(np.longdouble)), TypeError, r"data\['x'\]: its dtype is float128"),
    (with_x(["one"]), TypeError, r"data\['x'\]: its dtype"),
    (with_x(None), TypeError, r"data\['x'\]"),
    (with_x([[1], [1, 2]]), ValueError, r"data\['x'\].*inhomogeneous"),
    (with_x(np.ma.array([1, 2], mask=[0, 1])), TypeError, "masked"),
    (with_x(2**63), ValueError, r"data\['x'\] does not fit"),
    (calling(tf.reduce, fold="summ"), ValueError, "fold is 'summ'"),
    (calling(tf.reduce, fold=sum), TypeError, "fold must be a str"),
    (calling(tf.reduce, where=""), tf.FormulaError, "where: it is empty"),
    (calling(tf.reduce, where=x > 0), TypeError, "where must be a str"),
    (calling(tf.reduce, fold="min", keep=2**40), ValueError, "keep must be from 1 to 1024"),
    (calling(tf.reduce, fold="min", keep=1.5), TypeError, "keep must be an integer"),
    (calling(tf.reduce, offsets=[0, 2, 1]), ValueError, "offsets"),
    (calling(tf.reduce, device="cuda"), ValueError, "device must be 'cpu' or 'gpu'"),
    (calling(tf.reduce, dtype="int32"), TypeError, "dtype must be"),
    (calling(tf.reduce, shape=3), TypeError, "shape must be a pair"),
    (calling(tf.reduce, shape=(-1, None)), ValueError, "shape"),
    (calling(tf.scan, reverse="no"), TypeError, "reverse must be True or False"),
    (calling(tf.scan, out=[0, 0, 0]), TypeError, "out: it is a list"),
    (calling(tf.scan, out=np.ma.masked_all(3)), TypeError, "out: it is a MaskedArray"),
    (calling(tf.scan, out=np.zeros(4)), ValueError, r"^out has the shape \(4,\)"),
    (calling(tf.scan, out=np.zeros(3, np.int8)), ValueError, "^out is int8"),
    (calling(tf.scan, out=np.zeros(3, ">f8")), ValueError, "out: .*byte order"),
    (calling(tf.scan, out=np.broadcast_to(0.0, 3)), ValueError, "out: it is read-only"),
    (calling(tf.scatter, **WINDOW, accumulate=True), ValueError, "out is missing"),
    (calling(tf.scatter, **WINDOW | {"width": -1}), ValueError, "width"),
    (calling(tf.histogram, bins=[0, 1], range=(0, 1)), ValueError, "with no range"),
    (calling(tf.histogram, bins=3, range=(1, 0)), ValueError, "range"),
    (calling(tf.histogram, bins=3, range=("0", 1)), TypeError, "range must be a number"),
    (calling(tf.histogram, bins=[2, 1]), ValueError, "edges"),
    (lambda: tf.fourier(x, times=[0, 1]), ValueError, "times has 2 elements, but values has 3"),
    (lambda: tf.fourier(None), TypeError, "values"),
    (lambda: tf.even(0, np.inf, 2), ValueError, "finite"),
    (lambda: tf.even(0, 1, -2), ValueError, "count"),
    (lambda: tf.explain("x[j]", DATA), TypeError, "the call first"),
    (lambda: tf.tabulate("i + j", {}, shape=(10**8, 10**8)), MemoryError, "allocate"),
]


@pytest.mark.parametrize(("mistake", "error", "cause"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_mistake(mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake()


def test_a_result_too_large_for_its_device(kind):
    with pytest.raises(MemoryError):
        tf.tabulate("x[i] + j", {"x": kind.make(np.ones(1 << 20))}, shape=(None, 1 << 30))


def test_a_missing_gpu_says_what_to_install():
    if tf.has_gpu():
        pytest.skip("this machine has a GPU")
    with pytest.raises(RuntimeError, match="Install"):
        tf.reduce("x[j]", DATA, device="gpu")
    assert "Install" in _machine.report()


def test_nvrtc_is_found_by_its_full_name(monkeypatch, tmp_path):
    """A PyTorch for another CUDA has loaded its own, under another number."""
    for folder, major in [("cuda_nvrtc", 12), ("cu13", 13)]:
        (tmp_path / "nvidia" / folder / "lib").mkdir(parents=True)
        (tmp_path / "nvidia" / folder / "lib" / f"libnvrtc.so.{major}").touch()
    loaded = []
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_core, "cuda_version", lambda: 13)
    monkeypatch.setattr("ctypes.CDLL", loaded.append)
    assert tf._machine._load("NVRTC", lambda: "13.0") == "13.0"
    assert loaded == [str(tmp_path / "nvidia/cu13/lib/libnvrtc.so.13")]


def test_a_missing_nvrtc_says_what_to_install(monkeypatch):
    def absent():
        raise RuntimeError("cannot open shared object file")

    monkeypatch.setattr(_machine, "_list_gpus", list)
    monkeypatch.setattr(_core, "nvrtc_version", absent)
    _machine.require_gpu.cache_clear()
    with pytest.raises(RuntimeError, match=r"NVRTC.*pip install 'tilefold\[cuda"):
        tf.reduce("x[j]", DATA, device="gpu")
