"""Checks the types of a call's options. The engine checks their values."""

import functools
import numbers
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np

from ._job import Call
from ._kinds import dtype_name


def checked(fields: tuple[str, ...], *values: Any) -> Call:
    """A Call from the options of these names. Checking takes microseconds, so it is remembered."""
    if not _LASTING.issuperset(map(type, values)):
        for value in values:
            kind = type(value)
            if kind not in _LASTING and not (kind is tuple and _ITEMS.issuperset(map(type, value))):
                return _checked(fields, *values)
    return _remembered(fields, *values)


def _checked(fields: tuple[str, ...], *values: Any) -> Call:
    found: dict[str, Any] = {}
    for name, value in zip(fields, values, strict=True):
        if name == "shape":
            found["rows"], found["columns"] = (None, None) if value is None else _shape(value)
        elif value is not None or name not in _OPTIONAL:
            found[name] = _CHECKS[name](name, value)
    return Call(**found)


_remembered = functools.lru_cache(maxsize=256, typed=True)(_checked)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, but is {_described(value)}")
    if not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
        raise ValueError(f"{name} is not valid Unicode")
    return value


def _formula(name: str, value: object) -> str:
    """The engine takes an empty formula for none, which a user's must not be mistaken for."""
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
    if isinstance(value, (int, float)):  # as torch.compile's symbols are, which have no attributes
        return float(value)
    if not isinstance(value, (SupportsFloat, SupportsIndex)) or getattr(value, "shape", ()) != ():
        raise TypeError(f"{name} must be a number, but is {_described(value)}")
    if getattr(value, "requires_grad", False):
        raise ValueError(f"{name} requires gradients, but can have none. Use .detach()")
    return float(value)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, (int, np.bool_)):
        raise TypeError(f"{name} must be True or False, but is {_described(value)}")
    return bool(value)


def pair(name: str, value: Any, meaning: str) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair, {meaning}, but is {_described(value)}") from None
    return first, second


def names(name: str, value: Any) -> tuple[str, ...]:
    """One, or a list of them."""
    if isinstance(value, (tuple, list)):
        return tuple(text(f"each name in {name}", one) for one in value)
    return (text(name, value),)


def _device(name: str, value: Any) -> str:
    if value not in ("cpu", "gpu"):
        raise ValueError(f"{name} must be 'cpu' or 'gpu', but is {value!r}")
    return str(value)


def _dtype(name: str, value: Any) -> str:
    try:
        own = np.dtype(value).name
    except TypeError:
        own = dtype_name(value)
    if own not in ("float32", "float64", "int64"):
        raise TypeError(f"{name} must be float32, float64 or int64, but is {own}")
    return str(own)


def _shape(value: object) -> tuple[int | None, int | None]:
    rows, columns = (
        None if extent is None else integer("each extent of shape", extent)
        for extent in pair("shape", value, "(extent of i, extent of j)")
    )
    return rows, columns


def _described(value: object) -> str:
    is_short = value is None or isinstance(value, (numbers.Number, str, tuple))
    return f"{value!r:.60}" if is_short else f"of type {type(value).__name__}"


_LASTING = {str, int, bool, type(None)}
_ITEMS = _LASTING - {bool}  # of a tuple, which the cache compares by value alone
_OPTIONAL = {"where", "softmax", "decay", "weight", "keep", "batch", "dtype", "device"}
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("operation", "formula", "start"), text),
    **dict.fromkeys(("where", "softmax", "decay", "weight"), _formula),
    **dict.fromkeys(("keep", "width", "bins"), integer),
    **dict.fromkeys(("reverse", "exclusive", "accumulate"), _flag),
    **dict.fromkeys(("fold", "batch"), names),
    "dtype": _dtype,
    "device": _device,
}
