"""The calls that take a formula. The package's docstring has the arguments that they share."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from . import _options, _scale
from ._kinds import Array
from ._operands import execute

Data: TypeAlias = Mapping[str, Any]
Device: TypeAlias = Literal["cpu", "gpu"] | None
Memory: TypeAlias = int | float | str | None
Names: TypeAlias = str | Sequence[str]
Batch: TypeAlias = Names | Mapping[str, int] | None
Formulas: TypeAlias = str | Mapping[Any, str]
Shape: TypeAlias = tuple[int | None, int | None] | None
Method: TypeAlias = Literal["direct", "tree", "products", "nufft"] | None
Segments: TypeAlias = tuple[Array, Array] | tuple[Array, Array, Array] | None
Pairs: TypeAlias = tuple[Array, Array] | Array | None


def run(operation: str, arguments: dict[str, Any]) -> Sequence[Any]:
    """`arguments` are a call's own, by name. It empties them of all but the table's options."""
    data, out = arguments.pop("data", {}), arguments.pop("out")
    call = _options.known(operation, arguments)
    arrays: list[Array] = []
    if call is None:
        key = (operation, *arguments.values())
        scale = [arguments.pop(name) for name in ("memory", "comm", "split")]
        if any(value is not None for value in scale):
            with _scale.setting(*scale):
                return run(
                    operation,
                    arguments | dict(data=data, out=out, memory=None, comm=None, split=None),
                )
        call, arrays = _options.checked(operation, arguments, key)
    return execute(call, data, arrays, out)


def run_each(operation: str, arguments: dict[str, Any], folds: int | None = None) -> Any:
    """For a dict of formulas, or a tuple of so many `folds`: gives results in the same form."""
    formulas, out = arguments["formula"], arguments["out"]
    if is_several := isinstance(formulas, Mapping):
        arguments |= dict(formula=tuple(formulas.values()), labels=tuple(map(str, formulas)))
    if is_several and out is not None:
        if not isinstance(out, Mapping) or out.keys() != formulas.keys():
            raise TypeError("out must be a dict with the same keys as the formulas")
        each = (out[key] if isinstance(out[key], tuple) else (out[key],) for key in formulas)
        arguments["out"] = tuple(array for arrays in each for array in arrays)
    results = run(operation, arguments)
    if isinstance(results[0], str):
        return results[0]
    grouped = results if folds is None else list(zip(*[iter(results)] * folds, strict=True))
    return dict(zip(formulas, grouped, strict=True)) if is_several else grouped[0]


def reduce(
    formula: Formulas,
    data: Data,
    *,
    let: str | None = None,
    fold: Names = "sum",
    where: str | None = None,
    keep: int | None = None,
    softmax: str | None = None,
    weight: str | None = None,
    offsets: Array | None = None,
    segments: Segments = None,
    pairs: Pairs = None,
    batch: Batch = None,
    out: Array | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
    tol: float | None = None,
    method: Method = None,
    memory: Memory = None,
    comm: Any = None,
    split: Names | None = None,
) -> Any:
    """Folds the formula over j, for each i. The result's axes are (i, keep, vector).

    fold
        One of sum, mean, var, std, prod, min, max, argmin, argmax and logsumexp, or a tuple of
        them for a tuple of results. var and std divide by n.
    where
        A formula. Items for which it is false are skipped.
    keep
        Gives the best 1 to 1024 of min, max, argmin or argmax, in order.
    softmax
        A formula. In place of a fold, gives the mean with the weights exp(softmax).
    weight
        A formula: each item's weight in mean, var, std, logsumexp or softmax.
    offsets
        Makes the rows ragged: j runs over offsets[i]:offsets[i + 1].
    segments
        The offsets of i and those of j. Segment s of i meets only segment s of j. With a third
        array, a matrix of bools, it meets each segment t for which mask[s, t] is true.
    pairs
        (offsets, j), as `tilefold.pairs` gives them, or a CSR matrix. Only those pairs are visited.

    >>> reduce("x[i,j] ** 2", {"x": [[1, 2], [3, 4]]})
    array([ 5, 25])
    >>> reduce("abs(a[i] - b[j])", {"a": [0, 9], "b": [8, 1, 5]}, fold=("min", "argmin"))
    (array([1, 1]), array([1, 0]))
    >>> reduce("a[i] * b[j]", {"a": [1, 2, 3], "b": [1, 10, 100]}, segments=([0, 2, 3], [0, 1, 3]))
    array([  1,   2, 330])
    >>> reduce({"u": "u", "f": "-grad(u, x[i])"}, {"x": [0, 2]}, let="u = (x[i] - x[j]) ** 2")
    {'u': array([4, 4]), 'f': array([ 4., -4.])}
    """
    if type(formula) is str and type(fold) is str:
        return run("reduce", locals())[0]
    return run_each(
        "reduce", dict(locals()), len(fold) if isinstance(fold, (tuple, list)) else None
    )


def scan(
    formula: str,
    data: Data,
    *,
    let: str | None = None,
    fold: str = "sum",
    decay: str | None = None,
    reverse: bool = False,
    exclusive: bool = False,
    offsets: Array | None = None,
    batch: Batch = None,
    out: Array | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
    tol: float | None = None,
    method: Method = None,
    memory: Memory = None,
    comm: Any = None,
    split: Names | None = None,
) -> Any:
    """Keeps a running fold of the formula along j. The result's axes are (i, j, vector).

    fold
        One of sum, prod, min, max and logsumexp.
    decay
        A formula. It makes a sum the recurrence h = decay * h + term, from 0.
    reverse
        Runs from the end of each row.
    exclusive
        Leaves out each result's own term, so that the identity comes first.
    offsets
        Makes the rows ragged: j runs over offsets[i]:offsets[i + 1]. The result is flat,
        and 0 outside all rows.

    >>> scan("x[j]", {"x": [1, 2, 3]})
    array([1, 3, 6])
    >>> scan("a * x[j]", {"x": [4, 4, 0], "a": 0.5}, decay="1 - a")
    array([2. , 3. , 1.5])
    """
    return run("scan", locals())[0]


def tabulate(
    formula: Formulas,
    data: Data,
    *,
    let: str | None = None,
    batch: Batch = None,
    out: Array | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
    method: Method = None,
    memory: Memory = None,
    comm: Any = None,
    split: Names | None = None,
) -> Any:
    """Gives the formula at every i and j. The result's axes are (i, j, vector).

    >>> tabulate("10 * a[i] + j", {"a": [1, 2]}, shape=(None, 3))
    array([[10, 11, 12],
           [20, 21, 22]])
    """
    if type(formula) is str:
        return run("tabulate", locals())[0]
    return run_each("tabulate", dict(locals()))


def pairs(
    condition: str,
    data: Data,
    *,
    let: str | None = None,
    segments: Segments = None,
    device: Device = None,
    shape: Shape = None,
    method: Method = None,
) -> Any:
    """Lists the pairs that pass the condition, as int64 arrays `offsets` and `j`.

    Row i has j[offsets[i]:offsets[i + 1]], which rise. The call waits for the count of pairs.

    segments
        As for `reduce`.

    >>> pairs("i != j and abs(x[i] - x[j]) < 2", {"x": [0, 1, 2, 9]})
    (array([0, 1, 3, 4, 4]), array([1, 0, 2, 1]))
    """
    arguments = dict(locals(), out=None, memory=None, comm=None, split=None)
    arguments["formula"] = _options.text("condition", arguments.pop("condition"))
    results = run("pairs", arguments)
    return results[0] if isinstance(results[0], str) else tuple(results)


def scatter(
    formula: Formulas,
    data: Data,
    *,
    let: str | None = None,
    start: str,
    width: int | Sequence[int],
    bins: int | Sequence[int],
    periodic: bool = False,
    where: str | None = None,
    pairs: Pairs = None,
    accumulate: bool = False,
    batch: Batch = None,
    out: Array | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
    tol: float | None = None,
    method: Method = None,
    memory: Memory = None,
    comm: Any = None,
    split: Names | None = None,
) -> Any:
    """For every i and j, adds the formula to a window of bins k. The axes are (bins, vector).

    start, width
        A formula and an integer. The window is floor(start) <= k < floor(start) + width, as far
        as there are bins. A start that is not finite adds nothing.
    bins
        A count, or a tuple of two or three for a mesh with so many axes. k and `start` are then
        vectors, and `width` may be a tuple too.
    periodic
        Wraps windows around the ends of the result. The formula's k is not wrapped.
    where
        A formula. Items for which it is false are skipped.
    pairs
        As for `reduce`.
    accumulate
        Adds to `out`, which is otherwise overwritten.

    >>> scatter("h[j]", {"t": [0, 2], "h": [1, 10]}, start="t[j]", width=3, bins=4)
    array([ 1,  1, 11, 10])
    >>> scatter("prod(1 - abs(k - p[j]))", {"p": [[0, 2.25]]}, start="p[j]", width=2, bins=(2, 3),
    ...         periodic=True)
    array([[0.25, 0.  , 0.75],
           [0.  , 0.  , 0.  ]])
    """
    if type(formula) is str:
        return run("scatter", locals())[0]
    return run_each("scatter", dict(locals()))


def histogram(
    formula: Names,
    data: Data,
    *,
    let: str | None = None,
    bins: int | Array | Sequence[int | Array],
    range: tuple[float, float] | Sequence[tuple[float, float] | None] | None = None,
    weight: str | None = None,
    where: str | None = None,
    pairs: Pairs = None,
    accumulate: bool = False,
    batch: Batch = None,
    out: Array | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
    tol: float | None = None,
    method: Method = None,
    memory: Memory = None,
    comm: Any = None,
    split: Names | None = None,
) -> Any:
    """Counts the formula's values over all i and j, in the bins of `numpy.histogram`.

    formula
        A tuple of two or three gives as many axes, as `numpy.histogramdd` does. `bins` and `range`
        then have an entry for each, or `bins` is one count for all.
    bins, range
        A count and (low, high), or else rising edges. NaN and values outside are dropped. With no
        range, it runs from the least finite value to the greatest.
    weight
        A formula to sum in place of counting. The axes are then (bins, vector).
    where
        A formula. Items for which it is false are skipped.
    pairs
        As for `reduce`.
    accumulate
        Adds to `out`, which is otherwise overwritten.

    >>> histogram("abs(x[i] - x[j])", {"x": [0, 1, 3]}, bins=4, range=(0, 4), where="i < j")
    array([0, 1, 1, 1])
    """
    arguments = dict(locals())
    if isinstance(formula, Mapping):
        raise TypeError("a histogram takes one formula, or a tuple with one for each axis")
    if isinstance(formula, (tuple, list)):
        arguments |= _axes(len(formula), arguments.pop("bins"), arguments.pop("range"))
    elif not _is_count(bins):
        arguments["edges"] = arguments.pop("bins")
    return run("histogram", arguments)[0]


def _is_count(bins: object) -> bool:
    return isinstance(bins, (numbers.Number, str, type(None))) or getattr(bins, "ndim", 1) == 0


def _axes(count: int, bins: Any, ranges: Any) -> dict[str, Any]:
    bins = [bins] * count if _is_count(bins) else bins
    ranges = [None] * count if ranges is None else ranges
    for name, given in (("bins", bins), ("range", ranges)):
        if not hasattr(given, "__len__") or len(given) != count:
            raise ValueError(f"{name} must have an entry for each of the {count} formulas")
    if any(ends is not None and _is_count(ends) for ends in ranges):
        raise TypeError("range must have a pair (low, high), or None, for each formula")
    axes = [
        (x, ends) if _is_count(x) else (None, None) for x, ends in zip(bins, ranges, strict=True)
    ]
    return dict(axes=axes, edges_by_axis={k: x for k, x in enumerate(bins) if not _is_count(x)})
