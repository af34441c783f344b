"""Reductions over all pairs, and tables of them."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

import tilefold as tf

from .case import (
    COMPONENTS,
    Case,
    Data,
    Series,
    arithmetic,
    around_powers,
    exponential,
    powers,
    sample,
)
from .rows import COSTLY, F32, F64, PLAIN, Term


def squares(a: Tensor, b: Tensor) -> Tensor:
    return sum((a[:, None, c].double() - b[:, c]) ** 2 for c in range(a.shape[1]))


def clouds(data: Data, m: int, n: int, dimensions: int, dtype: torch.dtype) -> list[Tensor]:
    """In the unit cube, or in a smaller one that keeps the distances alike."""
    points = (data.array(size, dimensions, dtype=dtype, part=k) for k, size in enumerate((m, n)))
    return [p * min(1, math.sqrt(3 / dimensions)) for p in points]


def sample_for(m: int, n: int) -> slice:
    return sample(m, max(min(32, (1 << 24) // n), 1))


def gaussians(
    data: Data, m: int, n: int, dimensions: int = 3, values: int = 1, dtype: torch.dtype = F32
) -> Case:
    a, b = clouds(data, m, n, dimensions, dtype)
    w = data.array(n, values, dtype=dtype, part=2)
    out, some = data.garbage(m, values, dtype=dtype), sample_for(m, n)
    return Case(
        lambda: tf.reduce("w[j] * exp(-sqdist(a[i], b[j]))", {"a": a, "b": b, "w": w}, out=out),
        lambda: (out[some], (-squares(a[some], b)).exp() @ w.double()),
        [a, b, w],
        [out],
        (arithmetic(2 * dimensions + values, dtype) + exponential(dtype)) * (m * n),
    )


def nearest(
    data: Data,
    size: int,
    dimensions: int = 3,
    keep: int | None = None,
    dtype: torch.dtype = F32,
    approaching: bool = False,
) -> Case:
    a, b = clouds(data, size, size, dimensions, dtype)
    if approaching:  # each source is nearer than the last
        b[:, 0], b[:, 1:] = torch.linspace(3, 1, size, device=b.device), 0
    out = data.garbage(size, *([keep] if keep else []), dtype=torch.int64)
    some = sample_for(size, size)

    def check() -> tuple[Tensor, Tensor]:
        exact = squares(a[some], b)
        found = exact.gather(1, out[some].view(len(exact), -1))
        return found, exact.topk(keep or 1, largest=False)[0]

    given = {"a": a, "b": b}
    return Case(
        lambda: tf.reduce("sqdist(a[i], b[j])", given, fold="argmin", keep=keep, out=out),
        check,
        [a, b],
        [out],
        arithmetic(2 * dimensions + 1, dtype) * size**2,
    )


def products(data: Data, term: Term, size: int) -> Case:
    a, b = data.array(size), data.array(size, part=1)
    out, some, text = data.garbage(size), sample_for(size, size), term.text.format("a[i] * b[j]")
    return Case(
        lambda: tf.reduce(text, {"a": a, "b": b}, out=out),
        lambda: (out[some], term.exact(a[some, None].double() * b).sum(1)),
        [a, b],
        [out],
        (term.work + arithmetic(1, F32)) * size**2,
    )


def best_products(data: Data, size: int, keep: int) -> Case:
    """Unlike the nearest, these have no tree on the CPU."""
    a, b = (points - 0.5 for points in clouds(data, size, size, 3, F32))
    out, some = data.garbage(size, keep), sample_for(size, size)
    return Case(
        lambda: tf.reduce("dot(a[i], b[j])", {"a": a, "b": b}, fold="max", keep=keep, out=out),
        lambda: (out[some], (a[some].double() @ b.double().T).topk(keep)[0]),
        [a, b],
        [out],
        arithmetic(4, F32) * size**2,
    )


def pair_series(data: Data) -> Iterator[Series]:
    side, longest = math.isqrt(data.pairs), data.elements // 4
    of = partial(Series, "pairs")
    counts = around_powers(side)

    def other(count: int) -> int:
        return min(data.pairs // count, longest)

    yield of("count", "of targets", counts, lambda m: gaussians(data, m, other(m)))
    yield of("count", "of sources", counts, lambda n: gaussians(data, other(n), n))
    sides = [*powers(16, 8 * side, 2), int(4 * side * math.sqrt(10))]
    yield of("side", "Gaussian sum", sides, lambda n: gaussians(data, n, n))
    sides = powers(16, 2 * side, 2)
    yield of("side", "nearest", sides, partial(nearest, data))
    yield of("side", "nearest, ever nearer", sides, partial(nearest, data, approaching=True))
    yield of("side", "products", sides, partial(products, data, PLAIN))
    yield of("side", "six sines", sides[:-1], partial(products, data, COSTLY))
    half = side // 2
    for dtype, suffix in ((F32, ""), (F64, ", float64")):
        for name, case in (
            ("Gaussian sum", lambda d, t=dtype: gaussians(data, half, half, d, dtype=t)),
            ("vector weights", lambda d, t=dtype: gaussians(data, half, half, 3, d, t)),
            ("nearest", lambda d, t=dtype: nearest(data, half, d, dtype=t)),
        ):
            yield of("components", name + suffix, COMPONENTS, case)
    yield of("components", "kept", COMPONENTS, lambda k: nearest(data, 2 * side, keep=k))
    yield of("components", "kept products", COMPONENTS, partial(best_products, data, 2 * side))


def table(
    data: Data,
    width: int,
    *,
    total: int | None = None,
    layout: str = "dense",
    dtype: torch.dtype = F32,
    term: Term = PLAIN,
) -> Case:
    rows = max((total or data.count(dtype)) // width, 1)
    a, b = data.array(rows, dtype=dtype), data.array(width, dtype=dtype, part=1)
    out, some = data.garbage_matrix(rows, width, layout, dtype), sample(rows)
    text = term.text.format("a[i] * b[j]")
    return Case(
        lambda: tf.tabulate(text, {"a": a, "b": b}, out=out),
        lambda: (out[some], term.exact(a[some, None].double() * b)),
        [a, b],
        [out],
        term.work * out.numel(),
    )


def table_of_matrix(data: Data, layout: str, width: int) -> Case:
    x = data.matrix(data.elements // width, width, layout, F32)
    b = data.array(width, part=1)
    out, some = data.garbage(*x.shape), sample(len(x))
    return Case(
        lambda: tf.tabulate("x[i, j] * b[j]", {"x": x, "b": b}, out=out),
        lambda: (out[some], x[some].double() * b),
        [x, b],
        [out],
    )


def table_of_vectors(data: Data, distances: bool, components: int) -> Case:
    side = math.isqrt(data.elements // (1 if distances else components))
    a, b = clouds(data, side, side, components, F32)
    out, some = data.garbage(side, side, *([] if distances else [components])), sample(side)
    text = "sqdist(a[i], b[j])" if distances else "a[i] - b[j]"
    exact: Callable[..., Tensor] = squares if distances else lambda p, q: p[:, None].double() - q
    return Case(
        lambda: tf.tabulate(text, {"a": a, "b": b}, out=out),
        lambda: (out[some], exact(a[some], b)),
        [a, b],
        [out],
        arithmetic((2 if distances else 1) * components, F32) * side**2,
    )


def table_series(data: Data) -> Iterator[Series]:
    by_width = partial(Series, "tables", "width")
    widths = around_powers(data.elements // 2)
    for layout in data.LAYOUTS:
        yield by_width(layout, widths, partial(table, data, layout=layout))
    yield by_width("float64", widths, partial(table, data, dtype=F64))
    yield by_width("six sines", widths, partial(table, data, term=COSTLY))
    for layout in ("dense", "transposed"):
        yield by_width(f"of a {layout} matrix", widths, partial(table_of_matrix, data, layout))
    for name, distances in (("differences", False), ("distances", True)):
        case = partial(table_of_vectors, data, distances)
        yield Series("tables", "components", name, COMPONENTS, case)
    sizes = [*powers(256, data.most), data.most]
    yield Series("tables", "elements", "256 columns", sizes, lambda n: table(data, 256, total=n))


def series(data: Data) -> Iterator[Series]:
    yield from pair_series(data)
    yield from table_series(data)
