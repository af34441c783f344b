"""Fourier sums, and their even axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _options
from ._calls import Device, Memory, Method, Names, run
from ._kinds import Array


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
        if any(type(x).__name__ == "Proxy" for x in (self.start, self.step, self.count)):
            return  # torch.compile's placeholders. It makes another of their values.
        if _options.integer("count", self.count) < 0:
            raise ValueError(f"count must not be negative, but is {self.count}")
        start, step = _options.real("start", self.start), _options.real("step", self.step)
        if not abs(start + step * self.count) < math.inf:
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
    times: Array | even | Sequence[even] | None = None,
    frequencies: Array | even | Sequence[even] | None = None,
    out: Array | None = None,
    device: Device = None,
    tol: float | None = None,
    method: Method = None,
    memory: Memory = None,
    comm: Any = None,
    split: Names | None = None,
) -> Any:
    """Gives each frequency f the sum over j of values[j] * exp(-2 pi I f times[j]).

    By default the times are 0 to n - 1 and frequency k is k / n: the DFT, run on an FFT. Values
    are real or complex. The result is complex64 for float32 values, and otherwise complex128.
    Phases keep the precision of float64 either way. Large uneven sums run as a non-uniform FFT.

    times, frequencies
        Each is an array of the shape (n,), or an `even`. For d = 2 or 3 axes, each is an array of
        the shape (n, d), or a tuple of d `even`s, whose values or results then have d axes.
    values
        Further leading axes are a batch of signals. Arrays of points may have them too.

    >>> fourier([1, 2, 3, 4]).real
    array([10., -2., -2., -2.])
    >>> abs(fourier([1, 1], times=[0.0, 0.25], frequencies=even(0, 2, 3))).round(9)
    array([2., 0., 2.])
    >>> fourier([1, 1], times=[[0, 0], [0, 0.5]], frequencies=(even(0, 1, 2), even(0, 1, 3))).real
    array([[2., 0., 2.],
           [2., 0., 2.]])
    """
    arguments = dict(locals())
    if values is None:
        raise TypeError("values must be an array, but is None")
    for name in ("times", "frequencies"):
        given = arguments[name]
        axes = given if isinstance(given, (tuple, list)) else (given,)
        if axes and isinstance(axes[0], even):
            if not all(isinstance(axis, even) for axis in axes):
                raise TypeError(f"{name} must be one array of points, or have only even axes")
            arguments[name] = _options.EvenAxes(
                [x for axis in axes for x in (axis.start, axis.step, axis.count)]
            )
    return run("fourier", arguments)[0]
