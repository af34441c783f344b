"""M1 and M2: calls on host arrays of ten times the budget, beside a copy and a resident call."""

from collections.abc import Callable
from typing import Any

import torch
from contest import agree, seconds

import tilefold as tf

GAUSSIAN = "w[j] * exp(-sqdist(a[i], b[j]))"


def timed(run: Callable[[], object]) -> float:
    return seconds(run, torch.cuda.synchronize)


def streamed(call: Any, formula: str, data: dict[str, Any], **options: Any) -> dict[str, float]:
    """The seconds of each way, which must all agree. Results go to memory of the input's kind."""
    budget = sum(array.nbytes for array in data.values()) // 10
    resident = {name: array.cuda() for name, array in data.items()}
    expected = call(formula, resident, **options)
    times = {"resident": timed(lambda: call(formula, resident, **options))}
    for way, place in {"pinned": torch.Tensor.pin_memory, "ordinary": torch.clone}.items():
        arrays = {name: place(array) for name, array in data.items()}
        out = place(torch.zeros_like(expected, device="cpu"))
        given = options | {"out": out, "device": "gpu", "memory": budget}
        times[way] = timed(lambda: call(formula, arrays, **given))  # noqa: B023
        if not agree(out.numpy(), expected.cpu().numpy()):
            raise RuntimeError(f"{formula}: the call from {way} memory disagrees")
    return times


def rows() -> None:
    x = torch.rand(1 << 22, 128)
    pinned, there = x.pin_memory(), torch.empty_like(x, device="cuda")
    copy = timed(lambda: there.copy_(pinned, non_blocking=True))
    plain = timed(lambda: there.copy_(x))
    print(f"copy of {x.nbytes / 1e9:.2f} GB, GB/s: pinned {x.nbytes / copy / 1e9:.1f}, ", end="")
    print(f"ordinary {x.nbytes / plain / 1e9:.1f}")
    for name, call in {"M1 row sums": tf.reduce, "row scans": tf.scan}.items():
        times = streamed(call, "exp(sin(x[i,j]))", {"x": x})
        for way in ("pinned", "ordinary"):
            rate = x.nbytes / times[way] / 1e9
            print(f"{name}, {way}: {rate:.1f} GB/s, {copy / times[way]:.0%} of the pinned copy")


def pairs() -> None:
    for targets, sources in [
        (1 << 15, 1 << 25),
        (1 << 25, 1 << 15),
        (1 << 18, 1 << 22),
        (1 << 20, 1 << 20),
    ]:
        data = {"a": torch.rand(targets, 3), "b": torch.rand(sources, 3), "w": torch.rand(sources)}
        times = streamed(tf.reduce, GAUSSIAN, data)
        cells = [
            f"{way} {1e3 * t:.1f} ms ({t / times['resident']:.3f})" for way, t in times.items()
        ]
        print(f"M2 {targets} x {sources}:", ", ".join(cells), flush=True)


def main() -> None:
    rows()
    pairs()
