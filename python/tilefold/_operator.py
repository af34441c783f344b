"""The matrix that a formula defines, for SciPy's solvers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _options
from ._calls import Data, Device, Shape
from ._job import Call, Job
from ._kinds import kind_of
from ._operands import as_datum, execute
from ._terms import AXES, Read, Speller, Term, formula, terms_of

COLUMNS_IN_A_PASS = 16


def operator(
    formula: str,
    data: Data,
    *,
    where: str | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
) -> Any:
    """A SciPy `LinearOperator` for the matrix whose element (i, j) is the formula.

    The matrix is never stored: each product, with it or its transpose, is one `reduce`. Vectors
    are NumPy's, wherever the data lives. The data is not copied. It needs SciPy.

    where
        A formula. Elements for which it is false are 0.

    >>> from scipy.sparse.linalg import cg
    >>> matrix = operator("exp(-(x[i] - x[j]) ** 2) + (i == j)", {"x": [0.0, 1.0, 2.0]})
    >>> cg(matrix, [1, 2, 3], rtol=1e-9)[0].round(3)
    array([0.359, 0.678, 1.372])
    """
    from scipy.sparse.linalg import LinearOperator

    options = dict(
        operation="reduce", formula=formula, where=where, device=device, dtype=dtype, shape=shape
    )
    call = _options.checked(tuple(options), *options.values())
    given = {
        name: _checked(name, value) for name, value in _options.data(data, formula, where).items()
    }
    job, arrays = Job.of(call, given)
    outline = job.outline(arrays)
    terms = terms_of(job, arrays, outline)
    roots = {role: terms[n] for role, n in outline.roots.items()}
    if "i" not in outline.extents or roots["term"].width:
        raise ValueError("the formula of a matrix must be a scalar, and have both i and j")

    element = outline.outputs[0][0].replace("int64", "float64")
    forward, transposed = (
        _product(call, roots, outline.extents, element, axes) for axes in ("ij", "ji")
    )
    return LinearOperator(
        (outline.extents["i"], outline.extents["j"]),
        matvec=forward,
        matmat=forward,
        rmatvec=transposed,
        rmatmat=transposed,
        dtype=element,
    )


def _checked(name: str, value: Any) -> Any:
    value = as_datum(name, value)
    if not isinstance(value, (int, float)) and kind_of(value).is_traced(value):
        raise ValueError(
            f"data[{name!r}] requires gradients or is traced, which SciPy cannot follow"
        )
    return value


def _product(
    call: Call, roots: dict[str, Term], extents: dict[str, int], element: str, axes: str
) -> Callable[[npt.NDArray[Any]], npt.NDArray[Any]]:
    """With the matrix whose rows and columns are these two axes."""
    rows, columns = (extents[axis] for axis in axes)
    spell = Speller({axes[0]: Term("i"), axes[1]: Term("j")})
    factor = Read(np.empty(0), [AXES[axes[1]]])  # stands for each x
    text, where = spell(formula("a * x", a=roots["term"], x=factor)), spell(roots.get("where"))
    own = call._replace(formula=text, where=where, dtype="", rows=rows, columns=columns)
    (name,) = (name for name, value in spell.data.items() if value is factor.array)

    def product(x: npt.NDArray[Any]) -> npt.NDArray[Any]:
        x = np.asarray(x)
        if x.size == 0:
            return np.zeros((rows, *x.shape[1:]), element)
        if np.iscomplexobj(x):
            return np.asarray(product(x.real) + 1j * product(x.imag))
        if x.ndim == 2 and x.shape[1] > COLUMNS_IN_A_PASS:
            cuts = range(COLUMNS_IN_A_PASS, x.shape[1], COLUMNS_IN_A_PASS)
            return np.hstack([product(some) for some in np.hsplit(x, cuts)])
        x = x.astype(np.result_type(x, element), copy=False)
        (result,) = execute(own, {**spell.data, name: x}, ())
        return np.asarray(kind_of(result).to_host(result))

    return product
