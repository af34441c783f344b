"""The matrix that a formula defines, and its form for SciPy's solvers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _options
from ._calls import Data, Device, Shape
from ._job import Derivative, Job
from ._kinds import Array, kind_of
from ._operands import as_datum, execute

COLUMNS_IN_A_PASS = 16


class Matrix(NamedTuple):
    """A formula in i and j. Like a job, it leaves its arrays to a list beside it."""

    sums: Job  # of each row
    product: Job  # with one more array, along j
    rows: int
    columns: int
    element: str

    @classmethod
    def of(cls, data: Data, **options: Any) -> tuple["Matrix", list[Array]]:
        """`options` are those of `reduce`. It reads only the data that a formula needs."""
        call, _ = _options.checked("reduce", {**options, "fold": "sum"})
        given = {
            name: as_datum(name, value) if name in call.needed else None
            for name, value in _options.data(data, call).items()
        }
        sums, arrays = Job.of(call, given)
        facts = sums.describe(arrays, lambda array: (array.dtype, tuple(array.shape)))
        (output,) = facts.outputs
        if len(output.shape) != 1 or not output.origins:
            raise ValueError("the formula of a matrix must be a scalar, and have both i and j")

        vector = "x"
        while vector in given or any(vector in word for word in call.words()):
            vector += "_"
        is_narrowed = output.dtype == "float32" and bool(call.option("dtype"))
        cast = "float32" if is_narrowed else "float64" if output.dtype == "int64" else ""
        # The formula has parsed alone, so brackets hold all of it.
        times = call.but(formulas=(f"{cast}({options['formula']}) * {vector}[j]",))
        times = times._replace(needed=call.needed | {vector})
        if call.option("dtype") != ("float64",):
            times = times.but(dtype=())
        product = Job(times, sums.numbers, (*sums.names, vector))
        element = output.dtype.replace("int64", "float64")
        return cls(sums, product, output.shape[0], facts.columns, element), arrays


def evaluate(job: Job, arrays: Sequence[Array]) -> Array:
    return execute(job.call, job.data(arrays), job.extras(arrays))[0]


def operator(
    formula: str,
    data: Data,
    *,
    let: str | None = None,
    where: str | None = None,
    device: Device = None,
    dtype: Any = None,
    shape: Shape = None,
) -> Any:
    """A SciPy `LinearOperator` for the matrix whose element (i, j) is the formula.

    The matrix is never stored: each product, with it or its transpose, is one `reduce`. Vectors
    are NumPy's, wherever the data lives. The data is not copied.

    where
        A formula. Elements for which it is false are 0.

    >>> from scipy.sparse.linalg import cg
    >>> matrix = operator("exp(-(x[i] - x[j]) ** 2) + (i == j)", {"x": [0.0, 1.0, 2.0]})
    >>> cg(matrix, [1, 2, 3], rtol=1e-9)[0].round(3)
    array([0.362, 0.681, 1.371])
    """
    from scipy.sparse.linalg import LinearOperator

    matrix, arrays = Matrix.of(
        data, formula=formula, let=let, where=where, device=device, dtype=dtype, shape=shape
    )
    _, product, rows, columns, element = matrix
    for place, array in enumerate(arrays):
        if kind_of(array).is_traced(array):
            raise ValueError(
                f"{product.label(place)} requires gradients or is traced, which SciPy cannot follow"
            )

    # The product with the transpose is the gradient by the vector.
    by_vector = Derivative(False, False, (len(arrays),), (0,))
    backward = product._replace(call=product.call._replace(derivatives=(by_vector,)))

    def times(x: npt.NDArray[Any]) -> Any:
        return evaluate(product, [*arrays, x])

    def transposed(y: npt.NDArray[Any]) -> Any:
        unread = np.broadcast_to(np.zeros((), y.dtype), (columns, *y.shape[1:]))
        return evaluate(backward, [*arrays, unread, y])

    matmat, rmatmat = _product(times, rows, element), _product(transposed, columns, element)
    return LinearOperator(
        (rows, columns),
        matvec=matmat,
        matmat=matmat,
        rmatvec=rmatmat,
        rmatmat=rmatmat,
        dtype=element,
    )


def _product(
    multiply: Callable[[npt.NDArray[Any]], Any], rows: int, element: str
) -> Callable[[npt.NDArray[Any]], npt.NDArray[Any]]:
    """Extends `multiply` to complex vectors, and to any number of columns."""

    def product(x: npt.NDArray[Any]) -> npt.NDArray[Any]:
        x = np.asarray(x)
        if x.size == 0:
            return np.zeros((rows, *x.shape[1:]), element)
        if np.iscomplexobj(x):
            return np.asarray(product(x.real) + 1j * product(x.imag))
        if x.ndim == 2 and x.shape[1] > COLUMNS_IN_A_PASS:
            cuts = range(COLUMNS_IN_A_PASS, x.shape[1], COLUMNS_IN_A_PASS)
            return np.hstack([product(some) for some in np.hsplit(x, cuts)])
        result = multiply(x.astype(np.result_type(x, element), copy=False))
        return np.asarray(kind_of(result).to_host(result))

    return product
