"""Fourier sums, and their even axes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _machine, _options
from ._calls import Device
from ._kinds import Array
from ._operands import Operands


@dataclass(frozen=True)
class even:
    """The axis start + k * step for k below count. It is exact, and faster than an array.

    >>> np.asarray(even(1, 0.5, 3))
    array([1. , 1.5, 2. ])
    """

    start: float
    step: float
    count: int

    def __post_init__(self) -> None:
        if _options.integer("count", self.count) < 0:
            raise ValueError(f"count must not be negative, but is {self.count}")
        start, step = _options.real("start", self.start), _options.real("step", self.step)
        if not math.isfinite(start + step * self.count):
            raise ValueError(f"an axis must be finite, but start is {start} and step is {step}")

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, k: Any) -> Any:
        places = (
            range(self.count)[k] if isinstance(k, (int, np.integer)) else np.arange(self.count)[k]
        )
        return float(self.start) + places * float(self.step)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.asarray(self[:], dtype)


def fourier(
    values: Array,
    *,
    times: Array | even | None = None,
    frequencies: Array | even | None = None,
    out: Array | None = None,
    device: Device = None,
) -> Any:
    """Gives each frequency f the sum over j of values[j] * exp(-2 pi I f times[j]).

    By default the times are 0 to n - 1 and frequency k is k / n: the DFT, run on an FFT. Values
    are real or complex. The result is complex64 for float32 values, and otherwise complex128.
    Phases keep the precision of float64 either way.

    >>> fourier([1, 2, 3, 4]).real
    array([10., -2., -2., -2.])
    >>> abs(fourier([1, 1], times=[0.0, 0.25], frequencies=even(0, 2, 3))).round(9)
    array([2., 0., 2.])
    """
    if values is None:
        raise TypeError("values must be an array, but is None")
    axes = {"times": times, "frequencies": frequencies}
    arrays = {name: axis for name, axis in axes.items() if not isinstance(axis, even)}
    given = Operands({}, out, device, values=values, **arrays)
    call = given.start()
    if given.on_gpu and not given.explains and all(axis is None for axis in arrays.values()):
        _machine.require_cufft()
    when, rates = (
        _as_numbers(axis) if isinstance(axis, even) else given.arrays.get(name)
        for name, axis in axes.items()
    )
    return given.finish(call.fourier(given.arrays["values"], when, rates, _transform))


def _as_numbers(axis: even) -> tuple[float, float, int]:
    return float(axis.start), float(axis.step), int(axis.count)


def _transform(signal: npt.NDArray[Any], spectrum: npt.NDArray[Any]) -> None:
    """The CPU's FFT is NumPy's, since FFTW's licence would bind the wheel."""
    if np.iscomplexobj(signal):
        np.fft.fft(signal, out=spectrum)
    else:
        np.fft.rfft(signal, out=spectrum)
