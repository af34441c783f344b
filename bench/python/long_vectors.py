"""Long vectors on a GPU, beside PyTorch in full float32. Some rows are checked against float64."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from contest import seconds

import tilefold as tf

SQUARES = "sqdist(a[i], b[j])"
GAUSSIAN = f"w[j] * exp(-{SQUARES} / d)"
CHECKED_ROWS = 256
PEER_ITEMS = 1 << 30  # in a block of PyTorch's matrix


class Workload(NamedTuple):
    name: str
    formula: str
    data: dict[str, Any]
    options: dict[str, Any]
    peer: Callable[[torch.Tensor], Any] | None = None  # takes some rows of a


def normal(rows: int, columns: int, d: int, dtype: torch.dtype = torch.float32) -> dict[str, Any]:
    a, b = (torch.randn(count, d, device="cuda", dtype=dtype) for count in (rows, columns))
    return {"a": a, "b": b, "w": torch.rand(columns, device="cuda", dtype=dtype), "d": float(d)}


def search(name: str, data: dict[str, Any], keep: int | None = None) -> Workload:
    def peer(a: torch.Tensor) -> Any:
        ranks = torch.addmm(data["b"].square().sum(1), a, data["b"].T, alpha=-2)
        return ranks.topk(keep, largest=False) if keep else ranks.argmin(1)

    return Workload(name, SQUARES, data, {"fold": "argmin", "keep": keep}, peer)


def gaussian(name: str, data: dict[str, Any], **options: Any) -> Workload:
    def peer(a: torch.Tensor) -> Any:
        return torch.cdist(a, data["b"]).square_().div_(-data["d"]).exp_() @ data["w"]

    return Workload(name, GAUSSIAN, data, options, peer)


def attention(name: str, d: int, dtype: torch.dtype) -> Workload:
    data = normal(1 << 15, 1 << 15, d, dtype)
    data["v"] = torch.randn_like(data["b"])

    def peer(a: torch.Tensor) -> Any:
        heads = (x[None, None] for x in (a, data["b"], data["v"]))
        return torch.nn.functional.scaled_dot_product_attention(*heads)

    return Workload(name, "v[j]", data, {"softmax": "dot(a[i], b[j]) / sqrt(d)"}, peer)


def headlines() -> Iterator[Workload]:
    for count, d in ((10**5, 32), (10**5, 128), (30_000, 768)):
        data = normal(count, count, d)
        yield search(f"H1 nearest, d = {d}", data)
        yield gaussian(f"H4 Gaussians, d = {d}", data)
        yield gaussian("H5 the same, tol 1e-3", data, tol=1e-3)
    yield search("H2 nearest 10", normal(10**5, 10**5, 128), 10)
    yield search("H3 k-means assignment", normal(10**6, 1024, 128))
    data = normal(10**5, 10**5, 64)
    data |= {name: data[name] / 8 for name in "ab"}
    for tol in (None, 1e-3):
        options = {"fold": "logsumexp", "tol": tol}
        yield Workload(f"H6 Sinkhorn step, tol {tol}", f"(w[j] - {SQUARES}) / 0.1", data, options)
    for d in (64, 128):
        yield attention(f"H7 attention, d = {d}", d, torch.float32)
        yield attention("H8 the same in bfloat16", d, torch.bfloat16)


def shapes() -> Iterator[Workload]:
    for d in (8, 17, 24, 63, 65, 100, 257, 1000, 4096):
        data = normal(20_000, 20_000, d)
        yield search(f"nearest, d = {d}", data)
        yield gaussian(f"Gaussians, d = {d}", data)
    for rows in (1, 100):
        yield search(f"nearest 10 of {rows} among 10^7", normal(rows, 10**7, 128), 10)
    data = normal(20_000, 20_000, 256)
    yield search("nearest 100, d = 256", data, 100)
    cosine = "dot(a[i], b[j]) / (norm(a[i]) * norm(b[j]))"
    yield Workload("10 most alike by cosine", cosine, data, {"fold": "argmax", "keep": 10})
    yield Workload("nearest by L1", "sum(abs(a[i] - b[j]))", data, {"fold": "argmin"})
    yield Workload("pairs within a radius", "1", data, {"where": f"{SQUARES} < 400"})
    yield search("nearest in float64", normal(20_000, 20_000, 256, torch.float64))


def hard_data() -> Iterator[Workload]:
    data = normal(20_000, 20_000, 64)
    a, b = data["a"], data["b"]
    clusters = 1e5 * a[torch.randint(5, (len(a),), device="cuda")]
    sizes = 10 ** (12 * data["w"][:, None] - 6)
    for name, more in {
        "duplicates": {"b": b[torch.randint(7, (len(b),), device="cuda")]},
        "far clusters": {"a": a + clusters, "b": b + clusters},
        "many decades": {"a": a * sizes, "b": b * sizes},
        "huge": {"a": a * 1e15, "b": b * 1e15, "d": 1e32},
    }.items():
        yield search(f"nearest, {name}", data | more)
        yield gaussian(f"Gaussians, {name}", data | more)


def milliseconds(run: Callable[[], object]) -> float:
    return 1000 * seconds(run, torch.cuda.synchronize)


def report(own: Workload, times_direct: bool) -> None:
    def run(data: dict[str, Any] = own.data, **more: Any) -> Any:
        return tf.reduce(own.formula, data, **own.options | more)

    found = run()[:CHECKED_ROWS]
    some = own.data | {"a": own.data["a"][:CHECKED_ROWS]}
    if found.is_floating_point():
        exact = run(some, dtype="float64", tol=None)
        error = float((found - exact).norm() / exact.norm())
    else:
        error = float((found != run(some, method="direct")).any())
    if not error <= (own.options.get("tol") or 1e-5):
        raise RuntimeError(f"{own.name} is off by {error:.1e}")

    line = f"  {own.name:32} {milliseconds(run):8.3f} ms, error {error:.0e}"
    if peer := own.peer:
        blocks = own.data["a"].split(max(PEER_ITEMS // len(own.data["b"]), 1))
        line += f", PyTorch {milliseconds(lambda: [peer(rows) for rows in blocks]):.3g} ms"
    if times_direct:
        line += f", all pairs {milliseconds(lambda: run(method='direct')):.3g} ms"
    print(line, flush=True)


def main() -> None:
    torch.manual_seed(0)
    for group in (headlines, shapes, hard_data):
        print(group.__name__.replace("_", " "))
        for workload in group():
            report(workload, times_direct=group is hard_data)
