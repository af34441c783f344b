"""Changing an array's type without changing its numbers, beyond rounding."""

import numpy as np

from tilefold._kinds import NUMPY

from . import spill
from .spill import Array


class BadValue(ValueError):
    """The value at a flat `place` cannot be used. Readers turn the place into a line or a row."""

    def __init__(self, place: int, complaint: str) -> None:
        super().__init__(f"value {place + 1} {complaint}")
        self.place = place
        self.complaint = complaint


def type_for(values: Array, dtype: str) -> str:
    """Complex values stay complex, at the precision of `dtype`."""
    if values.dtype.kind != "c":
        return dtype
    return "complex64" if dtype == "float32" else "complex128"


def checked(values: Array, dtype: str) -> Array:
    """`values` as they are, if all of them can be converted."""
    if values.dtype.kind not in "biufc":
        raise ValueError(f"it holds {values.dtype}, not numbers")
    dtype = type_for(values, dtype)
    if np.can_cast(values.dtype, dtype):
        return values
    for first in range(0, values.size, spill.VALUES_AT_ONCE):
        some = values.flat[first : first + spill.VALUES_AT_ONCE]
        with np.errstate(invalid="ignore", over="ignore"):
            result = some.astype(dtype)
        if dtype == "int64":
            lost, complaint = result != some, "is not an int64 integer"
        else:
            lost, complaint = np.isinf(result) & ~np.isinf(some), f"is too large for {dtype}"
        if lost.any():
            raise BadValue(first + int(lost.argmax()), complaint)
    return values


def converted(values: Array, dtype: str) -> Array:
    """Of values that are `checked`. The result can be lent to a call."""
    dtype = type_for(values, dtype)
    if values.dtype == dtype and NUMPY.is_lendable(values):
        return values
    result = spill.zeros(values.shape, dtype)
    result[...] = values
    return result
