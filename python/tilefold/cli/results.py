"""A call's result, with what a table and a plot need to present it."""

import dataclasses
import math

import numpy as np

from . import spill
from .casting import BadValue, checked
from .spill import Array


@dataclasses.dataclass
class Series:
    """Arrays along an index: one for each formula and fold."""

    index: str
    arrays: dict[str, Array]
    axes: str  # the indices that each has first

    def array(self) -> Array:
        arrays = list(self.arrays.values())
        if len(arrays) == 1:
            return arrays[0]
        if len({array.shape for array in arrays}) > 1:
            raise ValueError("the results differ in shape, so they need a .csv file")
        target = np.result_type(*arrays).name
        for name, values in self.arrays.items():
            try:
                checked(values, None, target)
            except BadValue:
                raise ValueError(
                    f"{name} would lose digits in one array with real folds. Write a .csv file"
                ) from None
        return spill.stacked(arrays, target)

    def values(self) -> dict[str, Array]:
        return self.arrays

    def columns(self) -> dict[str, Array]:
        """With no index, one formula's vector runs down the rows, and several make one row."""
        is_one_row = not self.axes and len({x.shape for x in self.arrays.values()}) > 1
        return in_parts({name: x[None] if is_one_row else x for name, x in self.arrays.items()})


@dataclasses.dataclass
class Histogram:
    edges: list[Array]  # of each axis
    heights: Array
    name: str

    def array(self) -> Array:
        return self.heights

    def values(self) -> dict[str, Array]:
        return {self.name: self.heights}

    def columns(self) -> dict[str, Array]:
        """A row for each bin."""
        count, ends = len(self.edges), {}
        places: tuple[Array, ...] = np.indices(self.heights.shape[:count], sparse=True)
        for axis, (edges, k) in enumerate(zip(self.edges, places, strict=True)):
            for name, end in (("low", edges[k]), ("high", edges[k + 1])):
                spread = np.broadcast_to(end, self.heights.shape[:count]).reshape(-1)
                ends[name if count == 1 else f"{name}_{axis}"] = spread
        return ends | in_parts({self.name: self.heights.reshape(-1, *self.heights.shape[count:])})


@dataclasses.dataclass
class Spectrum:
    frequencies: list[Array]  # along each axis of a grid, or each point's coordinates
    sums: Array
    time_unit: str

    def array(self) -> Array:
        return self.sums

    def values(self) -> dict[str, Array]:
        return {"sum": self.sums}

    def columns(self) -> dict[str, Array]:
        """A row for each frequency."""
        sums, axes = self.sums.reshape(-1), self.frequencies
        if self.sums.ndim > 1:
            axes = [axis.reshape(-1) for axis in np.meshgrid(*axes, indexing="ij")]
        names = [f"frequency_{k}" for k in range(len(axes))] if axes[1:] else ["frequency"]
        sizes = np.abs(sums, out=spill.zeros(sums.shape, sums.real.dtype))
        parts = {"real": sums.real, "imag": sums.imag, "magnitude": sizes}
        return dict(zip(names, axes, strict=True)) | parts


Result = Series | Histogram | Spectrum


def in_parts(arrays: dict[str, Array]) -> dict[str, Array]:
    """A complex array becomes two, as in `sum_real` and `sum_imag`."""
    parts: dict[str, Array] = {}
    for name, x in arrays.items():
        is_complex = x.dtype.kind == "c"
        parts |= {f"{name}_real": x.real, f"{name}_imag": x.imag} if is_complex else {name: x}
    return parts


def as_rows(array: Array) -> Array:
    """The first axis gives the rows, and all others the columns."""
    return array.reshape(len(array) if array.ndim else 1, math.prod(array.shape[1:]))


def column_names(name: str, array: Array) -> list[str]:
    """The names of the columns of `as_rows(array)`: `min`, or `min_0`, `min_1` and so on."""
    return ["_".join([name, *map(str, index)]) for index in np.ndindex(array.shape[1:])]
