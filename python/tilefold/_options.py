"""Checks the types of a call's options, by the engine's table. The engine checks their values."""

import functools
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex

import numpy as np

from . import _core
from ._job import Call
from ._kinds import DTYPES, HALF_FLOATS, NUMPY, Array, dtype_name, kind_of


class Option(NamedTuple):
    """A row of the engine's options.def."""

    name: str
    form: str
    calls: str
    placeholder: str
    help: str


class EvenAxes(tuple[Any, ...]):
    """The start, the step and the count of each."""


class Batches(tuple[tuple[Any, Any], ...]):
    """Names, each with its count of axes."""


TABLE = {row[0]: Option(*row) for row in _core.options}


def known(operation: str, arguments: dict[str, Any]) -> Call | None:
    """The Call that these very arguments have made before. Checking takes microseconds."""
    try:
        call, integers = _KNOWN[(operation, *arguments.values())]
    except (KeyError, TypeError):
        return None
    for name in integers:  # which a float could equal
        if not isinstance(arguments[name], int):
            return None
    return call


def checked(
    operation: str, arguments: dict[str, Any], key: tuple[Any, ...] = ()
) -> tuple[Call, list[Array]]:
    """A Call, and the arrays of its options. If they are all plain, it is `known` under `key`."""
    values = arguments.values()
    if key and _LASTING.issuperset(map(type, values)):
        call = _checked(operation, tuple(arguments), (), *values)
        if len(_KNOWN) >= 256:
            _KNOWN.clear()
        _KNOWN[key] = call, [name for name, value in arguments.items() if isinstance(value, int)]
        return call, []
    arrays = {}
    for name in ("values", "offsets", "edges", "times", "frequencies"):
        if arguments.get(name) is not None and type(arguments[name]) is not EvenAxes:
            arrays[name] = arguments.pop(name)
    if arguments.get("axes") is not None:
        arrays |= {f"edges[{k}]": x for k, x in arguments.pop("edges_by_axis").items()}
    if isinstance(batch := arguments.get("batch"), Mapping):
        arguments["batch"] = Batches(batch.items())
    if arguments.get("segments") is not None:
        arrays |= {f"segments[{k}]": x for k, x in enumerate(_segments(arguments.pop("segments")))}
    if arguments.get("pairs") is not None:
        arrays["pairs[0]"], arrays["pairs[1]"], arguments["shape"] = _listed(
            arguments.pop("pairs"), arguments["shape"]
        )
    lasts = all(
        type(x) in _LASTING or (type(x) is tuple and _ITEMS.issuperset(map(type, x)))
        for x in values
    )
    check = _remembered if lasts else _checked
    return check(operation, tuple(arguments), tuple(arrays), *values), list(arrays.values())


def _segments(value: Any) -> tuple[Any, ...]:
    if isinstance(value, (tuple, list)) and len(value) == 3 and not isinstance(value[0], int):
        return tuple(value)
    return pair("segments", value, "(offsets of i, offsets of j), which a mask may follow")


def _listed(value: Any, shape: Any) -> tuple[Array, Array, Any]:
    """The offsets and j of `pairs`, and the call's shape, to which a matrix adds its width."""
    if isinstance(value, (tuple, list)):
        return *pair("pairs", value, "(offsets, j)"), shape
    if getattr(value, "format", None) == "csr" and value.ndim == 2:
        offsets, j = value.indptr, value.indices
    elif str(getattr(value, "layout", "")) == "torch.sparse_csr" and value.ndim == 2:
        offsets, j = value.crow_indices(), value.col_indices()
    else:
        raise TypeError(
            f"pairs must be a tuple (offsets, j) or a CSR matrix, but is {_described(value)}. "
            "Convert another sparse matrix with tocsr() or to_sparse_csr()"
        )
    rows, columns = (None, None) if shape is None else pair("shape", shape, _EXTENTS)
    if columns not in (None, value.shape[1]):
        raise ValueError(f"shape gives j {columns} values, but pairs has {value.shape[1]} columns")
    return offsets, j, (rows, int(value.shape[1]))


def _checked(operation: str, names: tuple[str, ...], arrays: tuple[str, ...], *values: Any) -> Call:
    given = dict(zip(names, values, strict=True))
    formulas, device = given.pop("formula", ()), given.pop("device")
    if operation != "fourier" and "axes" not in given and "labels" not in given:
        formulas = (formulas,)
    texts = [
        ("formulas", tuple(text("formula", x) for x in formulas)),
        ("labels", tuple(text("each key of formula", x) for x in given.pop("labels", ()))),
    ]
    if device not in (None, "cpu", "gpu"):
        raise ValueError(f"device must be 'cpu' or 'gpu', but is {device!r}")
    if "edges" in arrays and given["range"] is not None:
        raise ValueError("bins must be a count, with any range, or edges, with no range")
    if operation == "scan":
        text("fold", given["fold"])
    options = tuple(
        (name, tuple(_WORDS[TABLE[name].form](name, value)))
        for name, value in given.items()
        if value is not None or name in _REQUIRED
    )
    call = Call(operation, (*texts, *options), arrays, device=device)
    return call._replace(needed=frozenset(_core.needed_names(call.words())[0]))


_KNOWN: dict[tuple[Any, ...], tuple[Call, list[str]]] = {}
_remembered = functools.lru_cache(maxsize=256, typed=True)(_checked)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, but is {_described(value)}")
    if not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
        raise ValueError(f"{name} is not valid Unicode")
    return value


def data(value: Any, call: Call, also: Iterable[str] = ()) -> dict[str, Any]:
    """The entries that the call needs, and those named in `also`. Each other name gets None."""
    if hasattr(value, "get_columns"):  # Polars
        entries = [(column.name, column) for column in value.get_columns()]
    elif hasattr(value, "items"):
        entries = list(value.items())
    else:
        raise TypeError(f"data must map names to arrays, but is {_described(value)}")
    needed, own = call.needed.union(also), {}
    for name, entry in entries:
        if name in needed and name in own:
            raise ValueError(f"data has more than one column named {name!r}")
        if name in needed and entry is None:
            raise TypeError(f"data[{name!r}] is None")
        if name in needed or (isinstance(name, str) and name.isprintable()):
            own[str(name)] = entry if name in needed else None
    if all(x is None or isinstance(x, numbers.Number) for x in own.values()):
        # With no array in its formulas, a call runs where a framework's array lives.
        for name, x in entries:
            if name in own and kind_of(x) is not NUMPY and dtype_name(x.dtype) in DTYPES:
                return own | {name: x}
    return own


def integer(name: str, value: Any) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but is {_described(value)}") from None
    if not -(2**63) <= whole < 2**63:
        raise ValueError(f"{name} does not fit in int64")
    return whole


def real(name: str, value: Any) -> float:
    """An integer stays one, so that it keeps its digits."""
    if isinstance(value, (int, np.integer)) and not isinstance(value, np.timedelta64):
        return int(value)
    if isinstance(value, float):  # as torch.compile's symbols are, which have no attributes
        return float(value)
    is_scalar = getattr(value, "shape", ()) == () and not isinstance(value, np.timedelta64)
    if not isinstance(value, (SupportsFloat, SupportsIndex)) or not is_scalar:
        raise TypeError(f"{name} must be a number, but is {_described(value)}")
    if getattr(value, "requires_grad", False):
        raise ValueError(f"{name} requires gradients, but can have none. Use .detach()")
    is_whole = isinstance(value, SupportsIndex) and "int" in str(getattr(value, "dtype", ""))
    return operator.index(value) if is_whole else float(value)  # type: ignore[arg-type]


def _flag(name: str, value: object) -> list[str]:
    if not isinstance(value, (int, np.bool_)):
        raise TypeError(f"{name} must be True or False, but is {_described(value)}")
    return ["1" if value else "0"]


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


def _batches(name: str, value: Any) -> Iterable[str]:
    counted = value if isinstance(value, Batches) else [(one, 1) for one in names(name, value)]
    for one, axes in counted:
        yield text(f"each name in {name}", one)
        yield str(integer(f"each count of axes in {name}", axes))


def _counts(name: str, value: Any) -> list[str]:
    if not isinstance(value, (tuple, list)) and getattr(value, "ndim", 0) != 1:
        return [str(integer(name, value))]
    if len(value) == 0:
        raise ValueError(f"{name} is empty")
    return [str(integer(f"each count in {name}", count)) for count in value]


def _ends(name: str, value: Any) -> list[str]:
    return [repr(real(f"each end of {name}", x)) for x in pair(name, value, "(low, high)")]


def _bin_axes(_: str, axes: Any) -> Iterable[str]:
    for bins, ends in axes:
        yield "" if bins is None else str(integer("bins", bins))
        yield from ("", "") if ends is None else _ends("range", ends)


def _dtype(name: str, value: Any) -> list[str]:
    try:
        own = np.dtype(value).name
    except TypeError:
        own = dtype_name(value)
    if own not in (*HALF_FLOATS, "float32", "float64", "int64", "complex64", "complex128"):
        raise TypeError(f"{name} must be a real or complex type, or int64, but is {own}")
    return [own]


def _extents(name: str, value: object) -> Iterable[str]:
    for extent in pair(name, value, _EXTENTS):
        yield "" if extent is None else str(integer(f"each extent of {name}", extent))


def _described(value: object) -> str:
    is_short = value is None or isinstance(value, (numbers.Number, str, tuple))
    return f"{value!r:.60}" if is_short else f"of type {type(value).__name__}"


_EXTENTS = "(extent of i, extent of j)"
_LASTING = {str, int, bool, type(None)}
_ITEMS = _LASTING - {bool}  # of a tuple, which the cache compares by value alone
_REQUIRED = {"fold", "start", "width", "bins", "reverse", "exclusive", "accumulate", "periodic"}
# Each form of option as the engine reads it. It would take an empty text for none.
_WORDS: dict[str, Callable[[str, Any], Iterable[str]]] = {
    "formula": lambda name, value: [text(name, value) or " "],
    "word": lambda name, value: [text(name, value) or " "],
    "names": names,
    "integer": lambda name, value: [str(integer(name, value))],
    "counts": _counts,
    "real": lambda name, value: [repr(real(name, value))],
    "flag": _flag,
    "dtype": _dtype,
    "extents": _extents,
    "ends": _ends,
    "batches": _batches,
    "bin_axes": _bin_axes,
    "axis": lambda name, value: [
        repr((integer if k % 3 == 2 else real)(name, x)) for k, x in enumerate(value)
    ],
}
