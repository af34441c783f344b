"""Checks the types of a call's options. The engine checks their values."""

import numbers
import operator
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._kinds import dtype_name


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, but is {_described(value)}")
    if not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
        raise ValueError(f"{name} is not valid Unicode")
    return value


def formula_if(name: str, value: object) -> str:
    """The engine takes an empty formula for none, which a user's must not be mistaken for."""
    if value is None:
        return ""
    return text(name, value) or " "


def data(value: Any, *formulas: object) -> Mapping[str, Any]:
    """Of a DataFrame, leaves out the columns that hold no numbers and that no formula names."""
    if type(value) is dict:
        return value
    if not hasattr(value, "items"):
        raise TypeError(f"data must map names to arrays, but is {_described(value)}")
    if not hasattr(value, "select_dtypes"):
        return dict(value.items())
    words = re.findall(r"\w+", " ".join(map(str, formulas)))
    wanted = {*words, *value.select_dtypes(["number", "bool"])}
    return {
        name: column for name, column in value.items() if name in wanted and isinstance(name, str)
    }


def integer(name: str, value: Any) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but is {_described(value)}") from None
    if not -(2**63) <= whole < 2**63:
        raise ValueError(f"{name} does not fit in int64")
    return whole


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name} must be a number, but is {_described(value)}")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, (int, np.bool_)):
        raise TypeError(f"{name} must be True or False, but is {_described(value)}")
    return bool(value)


def pair(name: str, value: Any, meaning: str) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair, {meaning}, but is {_described(value)}") from None
    return first, second


def common(
    batch: Any, dtype: Any, shape: Any
) -> tuple[tuple[str, ...], str, int | None, int | None]:
    """The fields of a Call from batch to columns."""
    return (
        () if batch is None else names("batch", batch),
        "" if dtype is None else _dtype(dtype),
        *((None, None) if shape is None else _shape(shape)),
    )


def names(name: str, value: Any) -> tuple[str, ...]:
    """One, or a list of them."""
    if isinstance(value, (tuple, list)):
        return tuple(text(f"each name in {name}", one) for one in value)
    return (text(name, value),)


def device(value: Any) -> str | None:
    if value not in (None, "cpu", "gpu"):
        raise ValueError(f"device must be 'cpu' or 'gpu', but is {value!r}")
    return None if value is None else str(value)


def _dtype(value: Any) -> str:
    try:
        name = np.dtype(value).name
    except TypeError:
        name = dtype_name(value)
    if name not in ("float32", "float64", "int64"):
        raise TypeError(f"dtype must be float32, float64 or int64, but is {name}")
    return str(name)


def _shape(value: object) -> tuple[int | None, int | None]:
    rows, columns = (
        None if extent is None else integer("each extent of shape", extent)
        for extent in pair("shape", value, "(extent of i, extent of j)")
    )
    return rows, columns


def accumulate(value: object, out: object) -> bool:
    if flag("accumulate", value) and out is None:
        raise ValueError("accumulate adds to out, but out is missing")
    return bool(value)


def _described(value: object) -> str:
    is_short = value is None or isinstance(value, (numbers.Number, str, tuple))
    return f"{value!r:.60}" if is_short else f"of type {type(value).__name__}"
