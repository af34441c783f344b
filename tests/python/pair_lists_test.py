"""`tf.pairs`, `pairs=` and segments with a mask, against SciPy and NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial import KDTree

import tilefold as tf


def points(count, seed=0, dimensions=3):
    return np.random.default_rng(seed).random((count, dimensions))


def assert_lists(found, passes):
    wanted = csr_array(passes)
    assert_array_equal(found[0], wanted.indptr)
    assert_array_equal(found[1], wanted.indices)


def owners(offsets, count):
    """Each index's segment, or -1."""
    own = np.searchsorted(offsets, np.arange(count), side="right") - 1
    return np.where(own < len(offsets) - 1, own, -1)


def test_pairs_are_those_of_a_kd_tree(device):
    a, b = points(700), points(2500, 1)
    offsets, j = tf.pairs("dist(a[i], b[j]) <= r", {"a": a, "b": b, "r": 0.1}, device=device)
    rows = KDTree(b).query_ball_point(a, 0.1, return_sorted=True)
    assert offsets.dtype == j.dtype == np.int64
    assert_array_equal(np.diff(offsets), [len(row) for row in rows])
    assert_array_equal(j, np.concatenate(rows))


@pytest.mark.parametrize("shape", [(1, 3000), (3, 70), (900, 7), (130, 1025)])
def test_pairs_agree_with_their_count_on_the_boundary(device, shape):
    """On a grid, many distances are within rounding of the cutoff."""
    random = np.random.default_rng(2)
    a, b = (random.integers(0, 6, (n, 3)).astype(np.float32) * np.float32(0.1) for n in shape)
    for condition in ("dist(a[i], b[j]) < 0.3", "exp(-sqdist(a[i], b[j])) > exp(-0.09)"):
        found = tf.pairs(condition, {"a": a, "b": b}, device=device)
        assert_lists(found, tf.tabulate(condition, {"a": a, "b": b}, device=device))


def test_pairs_of_a_matrix_and_of_long_vectors(device):
    m, p = points(40, 3, 50), points(50, 4, 40)
    assert_lists(tf.pairs("m[i, j] < 0.3", {"m": m}, device=device), m < 0.3)
    assert_lists(tf.pairs("m[i, j] < 0.3", {"m": m.T}, device=device), m.T < 0.3)
    found = tf.pairs("i < j and s > 10", {"p": p}, let="s = dot(p[i], p[j])", device=device)
    assert_lists(found, np.triu(p @ p.T > 10, 1))


def test_pairs_within_segments(device):
    x, of_i, of_j = points(300)[:, 0], [3, 3, 100, 170, 290], [0, 9, 9, 200, 300]
    found = tf.pairs("x[i] < x[j]", {"x": x}, segments=(of_i, of_j), device=device)
    assert_lists(found, (x[:, None] < x) & (owners(of_i, 300)[:, None] == owners(of_j, 300)))


def test_pairs_come_in_kind(kind):
    x = kind.make([0, 1, 2, np.nan, 9])
    offsets, j = map(kind.read, tf.pairs("i != j and abs(x[i] - x[j]) < 2", {"x": x}))
    assert offsets.dtype == j.dtype == np.int64
    assert (offsets.tolist(), j.tolist()) == ([0, 1, 3, 4, 4, 4], [1, 0, 2, 1])
    offsets, j = map(kind.read, tf.pairs("x[i] > x[j] + 10", {"x": x}))
    assert (offsets.tolist(), j.tolist()) == ([0] * 6, [])
    with pytest.raises(IndexError, match="no place 5"):
        tf.pairs("x[t[i]] < x[j]", {"x": x, "t": kind.make([0, 5], np.int32)})


def test_pairs_ignore_gradients_and_refuse_compilers():
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")

    def count(x):
        return len(tf.pairs("x[i] < x[j]", {"x": x})[1])

    assert count(torch.arange(4.0, requires_grad=True)) == 6
    assert jax.grad(lambda x: count(x) * x.sum())(jax.numpy.arange(4.0)).tolist() == [6] * 4
    with pytest.raises(ValueError, match="the data decides the size"):
        jax.jit(count)(np.arange(4.0))
    with pytest.raises(ValueError, match="the data decides the size"):
        torch.vmap(count)(torch.ones(2, 4))


def test_pairs_explain_both_steps(device):
    said = tf.explain(tf.pairs, "x[i] < x[j]", {"x": [1.0, 2.0]}, device=device)
    assert said.count("algorithm:") == 2
    assert "pair list" in said


def listed(rows, columns, seed=5):
    """The option, and the pairs that it visits. Some rows are empty, and one is full."""
    visits = np.random.default_rng(seed).random((rows, columns)) < 0.2
    visits[::7], visits[1] = False, True
    matrix = csr_array(visits)
    return {"pairs": (matrix.indptr, matrix.indices)}, visits


def masked(rows, columns, seed=6):
    """The same for a mask. Some segments are empty, and some indices are in none."""
    random = np.random.default_rng(seed)
    of_i = np.sort([1, rows - 1, *random.integers(1, rows, 4)])
    of_j = np.sort([2, 2, columns - 1, *random.integers(2, columns, 40)]).astype(np.int32)
    mask = random.random((len(of_j) - 1, len(of_i) - 1)).T < 0.5
    s, t = owners(of_i, rows)[:, None], owners(of_j, columns)
    return {"segments": (of_i, of_j, mask)}, mask[s, t] & (s >= 0) & (t >= 0)


@pytest.fixture(params=[listed, masked])
def pattern(request):
    return request.param


@pytest.mark.parametrize(
    "options",
    [
        {"fold": ("sum", "mean", "var", "std", "prod", "logsumexp")},
        {"fold": ("min", "argmin", "max", "argmax"), "where": "i < j"},
        {"fold": "argmax"},
        {"fold": ("min", "argmin"), "keep": 5},
        {"fold": "argmax", "keep": 40},
        {"fold": "mean", "weight": "b[j][0]"},
        {"softmax": "b[j][1] - j / 1000"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_every_fold_visits_only_the_given_pairs(device, pattern, options):
    option, visits = pattern(300, 1500)
    data = {"a": points(300), "b": points(1500, 1), "visits": visits}
    formula = "1 + round(8 * dist(a[i], b[j])) / 1024"  # which has ties
    found = tf.reduce(formula, data, device=device, **option, **options)
    where = f"visits[i, j] and {options.get('where', 1)}"
    assert_allclose(found, tf.reduce(formula, data, **options | {"where": where}), rtol=1e-9)


def test_few_rows_that_meet_many_blocks(device):
    option, visits = masked(6, 200_000)
    a, b = points(6)[:, 0], points(200_000, 1)[:, 0]
    terms = np.where(visits, abs(a[:, None] - b), np.inf)
    found = tf.reduce(
        "abs(a[i] - b[j])", {"a": a, "b": b}, fold=("sum", "argmin"), device=device, **option
    )
    assert_allclose(found[0], terms.sum(1, where=visits))
    assert_array_equal(found[1], np.where(visits.any(1), terms.argmin(1), -1))


def test_named_parts_several_formulas_and_batches(device, pattern):
    option, visits = pattern(40, 90)
    a, b, m = points(80).reshape(2, 40, 3), points(90, 1), points(40, 2, 90)
    found = tf.reduce(
        {"u": "u", "f": "grad(u, b[j])"},
        {"a": a, "b": b, "m": m},
        let="u = m[i, j] * sqdist(a[i], b[j])",
        fold=("sum", "argmin"),
        batch="a",
        device=device,
        **option,
    )
    apart = b - a[:, :, None]
    for name, terms, seen in [
        ("u", m * (apart**2).sum(-1), visits),
        ("f", 2 * m[..., None] * apart, visits[..., None]),
    ]:
        assert_allclose(found[name][0], (terms * seen).sum(2), atol=1e-12)
        best = np.where(seen, terms, np.inf).argmin(2)
        assert_array_equal(found[name][1], np.where(seen.any(1), best, -1))


@pytest.mark.parametrize("fold", ["sum", "logsumexp", ("max", "argmax")])
def test_gradients_in_torch(device, pattern, fold):
    torch = pytest.importorskip("torch")
    option, visits = pattern(20, 60)
    place = "cuda" if device == "gpu" else "cpu"
    option = {k: tuple(torch.tensor(x, device=place) for x in own) for k, own in option.items()}
    types = np.arange(60) % 3
    arrays = points(20), points(60, 1), points(20, 2, 60), points(3, 3)
    a, b, m, e = inputs = [torch.tensor(x, device=place, requires_grad=True) for x in arrays]
    data = {"a": a, "b": b, "m": m, "e": e, "t": torch.tensor(types, device=place)}
    found = tf.reduce("m[i, j] * e[i % 3, t[j]] * sqdist(a[i], b[j])", data, fold=fold, **option)
    found = found[0] if isinstance(found, tuple) else found

    rows = visits.any(1)
    terms = m * e[types[:20]][:, types] * ((a[:, None] - b) ** 2).sum(-1)
    hidden = torch.tensor(~visits, device=place)
    terms = terms.masked_fill(hidden, 0 if fold == "sum" else -np.inf)[rows]
    wanted = getattr(terms, fold if isinstance(fold, str) else "amax")(1)

    def derivatives(result):
        first = torch.autograd.grad((result**2).sum(), inputs, create_graph=True)
        return *first, *torch.autograd.grad((first[1] ** 2).sum(), inputs[:2])

    for own, dense in zip(derivatives(found[rows]), derivatives(wanted), strict=True):
        assert_allclose(own.numpy(force=True), dense.numpy(force=True), rtol=1e-9, atol=1e-9)


def test_gradients_and_maps_in_jax(device, pattern):
    jax = pytest.importorskip("jax")
    option, visits = pattern(20, 60)

    def own(a, b):
        return tf.reduce("sin(a[i] * b[j])", {"a": a, "b": b}, **option).sum()

    def dense(a, b):
        return (jax.numpy.sin(a[:, None] * b) * visits).sum()

    with jax.default_device(jax.devices(device)[0]):
        a, b = jax.numpy.asarray(points(2, 0, 20)), jax.numpy.asarray(points(60)[:, 0])
        found, wanted = (
            jax.jit(jax.vmap(jax.grad(f, (0, 1)), (0, None)))(a, b) for f in (own, dense)
        )
    for x, y in zip(found, wanted, strict=True):
        assert_allclose(x, y, rtol=1e-4, atol=1e-5)


def test_a_list_goes_from_pairs_to_reduce_in_kind(kind):
    data = {"x": kind.make([0, 1, 3, 9])}
    near = tf.pairs("i != j and abs(x[i] - x[j]) < 3", data)
    sums, best = tf.reduce("x[j]", data, fold=("sum", "argmax"), pairs=near)
    assert kind.read(sums).tolist() == [1, 3, 1, 0]
    assert kind.read(best).tolist() == [1, 2, 1, -1]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_csr_matrix_gives_its_pattern_and_its_width(device):
    torch = pytest.importorskip("torch")
    dense, x = np.array([[0, 5.0, 7], [0, 0, 0]]), np.array([1, 10, 100])
    for matrix in (csr_array(dense), torch.tensor(dense).to_sparse_csr()):
        assert tf.reduce("x[j]", {"x": x}, pairs=matrix, device=device).tolist() == [110, 0]
        with pytest.raises(ValueError, match="j runs over 3 values"):
            tf.reduce("x[j]", {"x": x[:2]}, pairs=matrix, device=device)


def test_a_list_may_repeat_fall_or_be_empty(device):
    def call(offsets, j, **options):
        pairs = offsets, np.array(j, np.int16)
        return tf.reduce("x[j]", {"x": [5, 5, 7]}, pairs=pairs, device=device, **options).tolist()

    assert call([0, 4], [2, 1, 0, 1]) == [22]
    assert call([0, 4], [2, 1, 0, 1], fold="argmin") == [1]
    assert call([1, 2], [99, 2, -1]) == [7]
    assert call([0, 0], [], fold="argmin") == [-1]
    assert call([0], [], fold="argmin") == []


def test_indices_go_to_a_strided_output(device):
    option, visits = listed(9, 30)
    out, x = np.full((9, 4), 77), points(30)[:, 0]
    tf.reduce("x[j]", {"x": x}, fold="argmin", out=out[:, 2], device=device, **option)
    assert_array_equal(out[:, 2], np.where(visits.any(1), np.where(visits, x, 2).argmin(1), -1))
    assert (out[:, [0, 1, 3]] == 77).all()


def test_a_list_runs_within_a_budget(device):
    option, visits = listed(400, 900)
    a, b = points(400)[:, 0], points(900, 1)[:, 0]
    given = option | {"data": {"a": a, "b": b}, "memory": "200KB", "device": device}
    assert_allclose(tf.reduce("a[i] * b[j]", **given), a * (visits @ b))
    wanted = np.histogram((a[:, None] * b)[visits], 8, (0, 1))[0]
    assert_array_equal(tf.histogram("a[i] * b[j]", bins=8, range=(0, 1), **given), wanted)


def test_bins_take_only_the_listed_pairs(device):
    option, visits = listed(50, 70)
    a, b = points(50)[:, 0], points(70, 1)[:, 0]
    given = option | {"data": {"a": a, "b": b}, "device": device}
    i, j = visits.nonzero()
    assert_array_equal(
        tf.histogram("a[i] - b[j]", bins=9, **given), np.histogram(a[i] - b[j], 9)[0]
    )
    found = tf.histogram(("a[i]", "b[j]"), bins=3, range=[(0, 1)] * 2, where="i < j", **given)
    assert_array_equal(found, np.histogram2d(a[i[i < j]], b[j[i < j]], 3, [(0, 1)] * 2)[0])
    found = tf.scatter({"a": "a[i]", "ab": "a[i] * b[j]"}, start="j", width=1, bins=70, **given)
    assert_allclose([found["a"], found["ab"]], [a @ visits, a @ visits * b])


def test_listed_bins_have_gradients_and_maps():
    torch = pytest.importorskip("torch")
    option, visits = listed(8, 9)
    a, b = (torch.tensor(points(n)[:, 0], requires_grad=True) for n in (8, 9))

    def spread(a, b):
        return tf.scatter("a[i] * b[j]", {"a": a, "b": b}, start="j", width=2, bins=9, **option)

    def counts(a):
        return tf.histogram("a[i] * j", {"a": a}, bins=4, **option)

    assert torch.autograd.gradcheck(spread, (a, b), check_forward_ad=True)
    both = torch.stack([a, 3 * a + 1]).detach()
    assert_array_equal(torch.vmap(counts)(both), [counts(x) for x in both])


@pytest.mark.parametrize("wrong", [-1, 3])
def test_a_listed_j_outside_its_extent_is_an_error(device, wrong):
    given = {"data": {"x": [1.0, 2, 3]}, "pairs": ([0, 1, 2], [0, wrong]), "device": device}
    for call in (
        lambda: tf.reduce("x[j]", **given),
        lambda: tf.reduce("x[j]", fold="argmin", where="x[j] > 0", **given),
        lambda: tf.histogram("x[j]", bins=2, range=(0, 4), **given),
    ):
        with pytest.raises(IndexError, match=f"j runs over 3 values, so it has no place {wrong}"):
            call()


def test_a_call_that_cannot_wait_shows_a_wrong_j_in_its_results(gpu):
    torch = pytest.importorskip("torch")
    x, offsets, j = (torch.tensor(x, device="cuda") for x in ([1.0, 2], [0, 1, 2], [0, 2]))
    assert_array_equal(tf.reduce("x[j]", {"x": x}, pairs=(offsets, j)).cpu(), [1, np.nan])
    assert tf.reduce("x[j]", {"x": x}, pairs=(offsets, j), fold="argmin")[1] == -(2**63)


HALVES = [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"pairs": np.array([HALVES, HALVES])}, TypeError, r"a tuple \(offsets, j\) or a CSR"),
        ({"pairs": csr_array(np.eye(2)).tocsc()}, TypeError, "tocsr"),
        ({"pairs": csr_array(np.eye(2)), "shape": (2, 3)}, ValueError, "pairs has 2 columns"),
        ({"pairs": (HALVES,)}, TypeError, "pairs must be a pair"),
        ({"pairs": (HALVES, [0.0, 1])}, ValueError, "j of pairs must be integers"),
        ({"pairs": (HALVES, [[0, 1]])}, ValueError, "j of pairs must have one axis"),
        ({"pairs": ([0, 2], [0, 1])}, ValueError, r"pairs\[0\] has 2 elements"),
        ({"pairs": ([0, 1, 3], [0, 1])}, ValueError, "offsets ends at 3, but"),
        ({"pairs": ([0, 2, 1], [0, 1])}, ValueError, "offsets"),
        ({"pairs": (HALVES, [0, 1]), "offsets": HALVES}, ValueError, "takes no offsets"),
        ({"pairs": (HALVES, [0, 1]), "fold": "argmin", "memory": "1MB"}, ValueError, "no memory="),
        ({"segments": (HALVES, [0, 2], [[1], [0]])}, ValueError, "must be bool"),
        ({"segments": (HALVES, [0, 2], [[True, False]])}, ValueError, "2 segments of i and 1 of j"),
        ({"segments": ([0, 2], [0, 2], [[True]]), "memory": "1MB"}, ValueError, "no memory="),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        tf.reduce("x[i] * x[j]", {"x": [1.0, 2]}, **options)
