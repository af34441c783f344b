"""Every rank runs these, as in `mpirun -n 3 python -m pytest`. Each call must give its share of
what it gives on one CPU with no ranks, which the other tests compare with NumPy."""

import signal
import time

import numpy as np
import pytest
from mpi4py import MPI
from numpy.testing import assert_allclose

import tilefold as tf

WORLD = MPI.COMM_WORLD
# The shares are uneven, and of three or four ranks one has none.
TENTHS = [(0, 10), (0, 3, 10), (0, 0, 7, 10), (0, 1, 6, 6, 10)][WORLD.size - 1]
IS_LAST = WORLD.rank == WORLD.size - 1
RANDOM = np.random.default_rng(1)
DATA = {
    "p": RANDOM.random((230, 3)),
    "q": RANDOM.normal(size=460)[::2],
    "a": RANDOM.random(70),
    "m": np.asfortranarray(RANDOM.normal(size=(70, 230))),
    "at": RANDOM.integers(0, 70, 230),
    "x": RANDOM.normal(size=25_000),
    "b": RANDOM.normal(size=(10, 40)),
    "s": 0.25,
    "z": RANDOM.normal(size=(230, 2, 2)) * (1 + 2j),
}
OFFSETS = np.array([0, 0, 5, 9, 9, 100, 101, 150, 200, 229, 230])
needs_others = pytest.mark.skipif(WORLD.size == 1, reason="there is one rank")


def share(count):
    return slice(*(count * tenths // 10 for tenths in TENTHS[WORLD.rank : WORLD.rank + 2]))


def own(array, axis=0):
    return array[(slice(None),) * axis + (share(array.shape[axis]),)]


def sliced(names):
    return DATA | {name: own(DATA[name]) for name in names}


@pytest.fixture(params=["cpu", "gpu", "gpu in pieces"])
def across(request):
    device = request.param[:3]
    if device == "gpu" and not tf.has_gpu():
        pytest.skip("this machine has no GPU")
    return {"comm": WORLD, "device": device, "memory": "150KB" if request.param[3:] else None}


def same(actual, expected):
    assert_allclose(actual, expected, rtol=1e-10, atol=1e-10, strict=True)


# The last is the axis of which a rank gets a slice, if it does not get all.
@pytest.mark.parametrize(
    ("call", "formula", "options", "split", "axis"),
    [
        (tf.reduce, "m[i,j] * q[j] + i", {"fold": ("var", "argmin")}, "m", 0),
        (tf.reduce, "q[j] / dist(p[i], p[j])", {"where": "i != j"}, "p q", 0),
        (tf.reduce, "sqdist(p[i], p[j])", {"fold": ("min", "argmin"), "keep": 5}, "p", 0),
        (tf.reduce, "p[i] // 0.2 - p[j] // 0.2", {"fold": ("max", "argmax"), "keep": 70}, "p", 0),
        (tf.reduce, "a[i] * q[j]", {"fold": ("std", "logsumexp"), "weight": "j % 3"}, "q", None),
        (tf.reduce, "p[j]", {"softmax": "a[i] * q[j]"}, "a p q", 0),
        (tf.reduce, "a[i] * q[j]", {"fold": ("mean", "logsumexp")}, "q", None),
        (tf.reduce, "a[at[j]] * q[i]", {}, "at q", 0),
        (tf.reduce, "at[j] + j", {"fold": ("sum", "mean", "argmax")}, "at", None),
        (tf.reduce, "s * x[j]", {"fold": "argmax"}, "x", None),
        (tf.reduce, "b[j] * a[i]", {"batch": "b"}, "b", 0),
        (tf.reduce, "b[j] * q[i]", {"batch": "b"}, "q", 1),
        (tf.scan, "x[j]", {"decay": "1 - s"}, "x", 0),
        (tf.scan, "x[j]", {"fold": "max", "reverse": True, "exclusive": True}, "x", 0),
        (tf.scan, "m[i,j]", {}, "m", 0),
        (tf.scan, "a[i] * q[j]", {}, "q", 1),
        (tf.scan, "a[i] * q[j]", {"decay": "a[i]", "reverse": True}, "a q", 0),
        (tf.tabulate, "p[i] - p[j] + i * j", {}, "p", 0),
        (tf.tabulate, "a[i] + q[j]", {}, "q", 1),
        (tf.scatter, "q[j] * k * p[i]", {"start": "at[i]", "width": 3, "bins": 60}, "p q at", None),
        (tf.histogram, "x[j]", {"bins": [-1, 0, 0.5, 3], "weight": "j * s"}, "x", None),
        (tf.histogram, "q[i] - q[j]", {"bins": 9, "range": (0, 2), "where": "i < j"}, "q", None),
        (tf.histogram, ("q[i] - q[j]", "at[j]"), {"bins": (4, [0, 9, 50])}, "q at", None),
        (tf.reduce, {"u": "u", "f": "grad(u, p[i])"}, {"let": "u = dist(p[i], p[j])"}, "p", 0),
        (tf.reduce, "z[i] @ z[j]", {}, "z", 0),
        (tf.tabulate, {"one": "a[i] * q[j]", "other": "z[j]"}, {}, "q z", 1),
        (
            tf.scatter,
            {"q": "q[j]", "z": "z[j]"},
            {"start": "j", "width": 1, "bins": 99},
            "q z",
            None,
        ),
    ],
)
def test_a_rank_gets_its_share(across, call, formula, options, split, axis):
    def each(results):
        if isinstance(results, dict):
            return results.values()
        return results if isinstance(results, tuple) else [results]

    names = split.split()
    first, again = (
        each(call(formula, sliced(names), **options, **across, split=names)) for _ in range(2)
    )
    for actual, twin, whole in zip(first, again, each(call(formula, DATA, **options)), strict=True):
        same(actual, whole if axis is None else own(whole, axis))
        assert actual.tobytes() == twin.tobytes()


def test_an_index_is_split_evenly(across):
    rows = tf.reduce("a[i] * q[j]", DATA, **across, split="i")
    same(rows, np.array_split(DATA["a"] * DATA["q"].sum(), WORLD.size)[WORLD.rank])
    assert tf.reduce("j", {}, shape=(None, 1001), **across, split="j") == 500500


def test_ragged_rows_and_segments_stay_on_their_ranks(across):
    rows = share(len(OFFSETS) - 1)
    offsets = OFFSETS[rows.start : rows.stop + 1]
    items = slice(offsets[0], offsets[-1])
    data, offsets = {"q": DATA["q"][items]}, offsets - offsets[0]
    same(
        tf.reduce("q[j] * i + j", data, offsets=offsets, **across, split=("q", "offsets")),
        tf.reduce("q[j] * i + j", DATA, offsets=OFFSETS)[rows],
    )
    same(
        tf.scan("q[j]", data, offsets=offsets, **across, split=("q", "offsets")),
        tf.scan("q[j]", DATA, offsets=OFFSETS)[items],
    )
    same(
        tf.reduce("q[i] * q[j]", data, segments=[offsets] * 2, **across, split=("q", "segments")),
        tf.reduce("q[i] * q[j]", DATA, segments=[OFFSETS] * 2)[items],
    )


def test_bins_are_added_to_out_once(across):
    counts = np.ones(70, np.int64)
    options = {"bins": 70, "range": (0, 70), "out": counts, "accumulate": True}
    tf.histogram("at[j]", sliced(["at"]), **options, **across, split="at")
    same(counts, 1 + np.bincount(DATA["at"], minlength=70))


def test_fourier_sums_with_two_axes(across):
    random = np.random.default_rng(0)
    image, points = random.normal(size=(7, 5)), random.random((11, 2))
    grid = (tf.even(0, 1, 7), tf.even(-2, 1, 5))
    sums = tf.fourier(image, times=grid, frequencies=points)
    same(tf.fourier(own(image), times=grid, frequencies=points, **across, split="values"), sums)
    samples = {"values": own(sums), "times": own(points)}
    back = tf.fourier(sums, times=points, frequencies=grid)
    same(tf.fourier(**samples, frequencies=grid, **across, split=[*samples]), back)
    rows = tf.fourier(sums, times=points, frequencies=grid, **across, split="frequencies")
    same(np.concatenate(across["comm"].allgather(rows)), back)


def test_fourier_sums(across):
    values, times, frequencies = DATA["q"], DATA["p"][:, 0], DATA["a"]
    sums = np.exp(-2j * np.pi * frequencies[:, None] * times) @ values
    samples = {"values": own(values), "times": own(times)}
    same(tf.fourier(**samples, frequencies=frequencies, **across, split=[*samples]), sums)
    every = samples | {"frequencies": own(frequencies)}
    same(tf.fourier(**every, **across, split=[*every]), own(sums))
    axes = {"times": tf.even(5, 0.5, 230), "frequencies": tf.even(0.1, 0.013, 40)}
    same(tf.fourier(own(values), **axes, **across, split="values"), tf.fourier(values, **axes))


def test_arrays_on_a_gpu():
    if not tf.has_gpu():
        pytest.skip("this machine has no GPU")
    cupy = pytest.importorskip("cupy")
    data = {name: cupy.asarray(own(DATA[name])) for name in "pq"}
    forces = tf.reduce("q[j] * (p[i] - p[j])", data, comm=WORLD, split=[*data])
    same(forces.get(), own(tf.reduce("q[j] * (p[i] - p[j])", DATA)))


@pytest.mark.parametrize(
    ("odd", "kind", "cause"),
    [
        ({"formula": "q[j] +"}, tf.FormulaError, "formula"),
        ({"keep": "two"}, TypeError, "keep must be an integer"),
        ({"data": {"q": np.array(["a"])}}, TypeError, "its dtype is"),
        ({"out": np.zeros(999)}, ValueError, "out"),
        ({"memory": "lots"}, ValueError, "memory must be bytes"),
    ],
)
def test_one_ranks_mistake_raises_on_all(across, odd, kind, cause):
    call = {"formula": "q[i] * q[j]", "data": sliced("q"), "split": "q"} | across
    with pytest.raises(kind, match=cause) as raised:
        tf.reduce(**call | (odd if IS_LAST else {}))
    assert IS_LAST or str(raised.value).startswith(f"rank {WORLD.size - 1}: ")
    same(tf.reduce(**call), own(DATA["q"] * DATA["q"].sum()))


@needs_others
@pytest.mark.parametrize(
    "odd",
    [
        {"formula": "q[j] * 2 * s"},
        {"fold": "max"},
        {"data": sliced("q") | {"s": 0.5}},
        {"split": "j"},
        {"data": {"q": np.ones(3, np.float32), "s": 0.25}},
    ],
)
def test_ranks_must_make_the_same_call(across, odd):
    call = {"formula": "q[j] * s", "data": sliced("q"), "split": "q"} | across
    with pytest.raises(ValueError, match="rank"):
        tf.reduce(**call | (odd if IS_LAST else {}))


@needs_others
def test_ranks_must_have_the_same_bins_and_axes(across):
    top = 1 + WORLD.rank
    for bins in ({"bins": 3, "range": (0, top)}, {"bins": [0, top]}):
        with pytest.raises(ValueError, match="a histogram's range or edges"):
            tf.histogram("q[j]", sliced("q"), **bins, **across, split="q")
    with pytest.raises(ValueError, match="the even axes"):
        tf.fourier([1, 2], frequencies=tf.even(0, top / 7, 3), **across, split="values")


@pytest.mark.parametrize("split", [["x"], ["a"], ["a", "x"]])
def test_more_rows_than_the_budget_has_states_for(across, split):
    within = across | {"memory": "400KB", "split": split}
    data = {"x": DATA["x"], "a": DATA["a"][:10]}
    slices = {name: own(data[name]) for name in split}
    rows = own if "x" in split else np.asarray
    for call, options in [(tf.reduce, {"fold": "var"}), (tf.scan, {"reverse": True})]:
        whole = rows(call("x[i] * a[j]", data, **options))
        is_by_columns = call is tf.scan and split == ["a"]
        actual = call("x[i] * a[j]", data | slices, **options, **within)
        same(actual, own(whole, 1) if is_by_columns else whole)


def test_no_rank_writes_if_one_has_bad_offsets(across):
    out, data = np.full(2, 7.0), {"q": np.ones(3)}
    offsets = [0, 9 if IS_LAST else 1, 3]
    with pytest.raises(ValueError, match="offsets"):
        tf.reduce("q[j]", data, offsets=offsets, out=out, **across, split={"q", "offsets"})
    assert out.tolist() == [7, 7]


def test_what_cannot_be_split_is_refused(across):
    with pytest.raises(ValueError, match="Every rank needs all of a look-up table"):
        tf.reduce("a[at[j]]", sliced(["a"]), **across, split="a")
    with pytest.raises(ValueError, match="split names 'y', which is not in the data"):
        tf.reduce("q[j]", DATA, **across, split=("q", "y"))
    if WORLD.size > 1:
        with pytest.raises(ValueError, match="any other must be whole"):
            tf.reduce("q[j] * at[j]", sliced(["q", "at"]), **across, split="q")
    with pytest.raises(ValueError, match="split is empty"):
        tf.reduce("q[j]", DATA, **across)
    if WORLD.size > 1:
        with pytest.raises(ValueError, match="an FFT, whose values cannot be split"):
            tf.fourier(own(DATA["q"]), **across, split="values")


@needs_others
def test_an_interrupt_on_one_rank_ends_the_call_on_all():
    def stop(_done):
        if IS_LAST:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), tf._watch.progress(stop):
        tf.reduce("q[i] * q[j]", sliced("q"), comm=WORLD, split="q")


@needs_others
def test_a_signal_while_a_rank_waits_for_a_block_hangs_no_rank():
    def dawdle(_done):
        if WORLD.rank == 0:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        else:
            time.sleep(0.05)

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), tf._watch.progress(dawdle):
        tf.reduce("a[i] * x[j]", sliced("ax"), comm=WORLD, split=("a", "x"))


def test_a_communicator_of_some_ranks():
    half = WORLD.Split(WORLD.rank % 2)
    total = tf.reduce("r[j]", {"r": [WORLD.rank]}, comm=half, split="r")
    half.Free()
    assert total == sum(range(WORLD.rank % 2, WORLD.size, 2))
