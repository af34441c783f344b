"""Fourier sums. The nearest target stands in for each ceiling, and for FFTs a peer."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tilefold as tf

from .case import Case, Data, Series, arithmetic, around_powers, powers
from .pairs import sample_for
from .rows import F32, F64

# Instructions' time for each pair.
EVEN_BAR = 3.7  # F2
GIVEN_BAR = 32  # F3


def spectrum(data: Data, count: int, dtype: torch.dtype) -> Tensor:
    return data.garbage(count, dtype=dtype.to_complex())


def direct(data: Data, samples: int, count: int, even: str, dtype: torch.dtype = F32) -> Case:
    """`even` names the even axis, if there is one."""
    values = data.array(samples, dtype=dtype) - 0.5
    axes = {
        "times": data.array(samples, dtype=F64, part=1) * 1000,
        "frequencies": data.array(count, dtype=F64, part=2),
    }
    given: dict[str, Any] = dict(axes)
    if even:
        given[even] = tf.even(0, 1 / 1024, len(axes[even]))
        axes[even] = torch.arange(len(axes[even]), dtype=F64, device=data.device) / 1024
    out, some = spectrum(data, count, dtype), sample_for(count, samples)

    def check() -> tuple[Tensor, Tensor]:
        turns = (axes["frequencies"][some, None] * axes["times"]).frac()
        return out[some], (values * (-2j * math.pi * turns).exp()).sum(1)

    return Case(
        lambda: tf.fourier(values, out=out, method="direct", **given),
        check,
        [values, *(axis for name, axis in axes.items() if name != even)],
        [out],
        arithmetic(EVEN_BAR if even else GIVEN_BAR, dtype) * (samples * count),
    )


def dft(data: Data, dtype: torch.dtype, length: int) -> Case:
    values = data.array(length, dtype=dtype) - 0.5
    out = spectrum(data, length, dtype)
    return Case(
        lambda: tf.fourier(values, out=out),
        lambda: (out, torch.fft.fft(values.double())),
        [values],
        [out],
        peer=lambda: torch.fft.fft(values),
    )


def series(data: Data) -> Iterator[Series]:
    of = partial(Series, "fourier")
    side = math.isqrt(data.pairs)
    counts = around_powers(side)

    def other(count: int) -> int:
        return min(data.pairs // count, data.elements // 4)

    def of_frequencies(even: str, count: int) -> Case:
        return direct(data, other(count), count, even)

    def of_samples(even: str, count: int) -> Case:
        return direct(data, count, other(count), even)

    def square(even: str, dtype: torch.dtype, count: int) -> Case:
        return direct(data, count, count, even, dtype)

    for even in ("times", "frequencies", ""):
        name = f"even {even}" if even else "given axes"
        yield of("frequencies", name, counts, partial(of_frequencies, even))
        yield of("samples", name, counts, partial(of_samples, even))
        sides = powers(16, (8 if even else 4) * side, 2)
        yield of("side", name, sides, partial(square, even, F32))
        yield of("side", f"{name}, float64", sides[:-1], partial(square, even, F64))
    lengths = [1000, 1 << 14, 10**6, (1 << 20) - 3, 1 << 20, 10 << 20]
    for name, dtype in (("DFT", F32), ("DFT, float64", F64)):
        yield of("side", name, lengths, partial(dft, data, dtype))
