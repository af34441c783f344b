"""Changing an array's type without changing its numbers, beyond rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class BadValue(ValueError):
    """The value at a flat `place` cannot be used. Readers turn the place into a line or a row."""

    def __init__(self, place: int, complaint: str) -> None:
        super().__init__(f"value {place + 1} {complaint}")
        self.place = place
        self.complaint = complaint


def cast(values: Array, dtype: str) -> Array:
    """Complex values stay complex, at the precision of `dtype`."""
    if values.dtype.kind not in "biufc":
        raise ValueError(f"it holds {values.dtype}, not numbers")
    if values.dtype.kind == "c":
        dtype = "complex64" if dtype == "float32" else "complex128"
    with np.errstate(invalid="ignore", over="ignore"):
        result = values.astype(dtype, copy=False)
    if dtype == "int64":
        lost, complaint = result != values, "is not an int64 integer"
    else:
        lost, complaint = np.isinf(result) & ~np.isinf(values), f"is too large for {dtype}"
    if lost.any():
        raise BadValue(int(lost.argmax()), complaint)
    return result
