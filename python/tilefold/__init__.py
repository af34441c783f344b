"""Sums of functions, from a line of text, on a GPU or a CPU, with the same bits on every run.

>>> import tilefold as tf
>>> points, charges = [[0, 0], [3, 4], [0, 1]], [1, -1, 2]
>>> tf.reduce("q[j] / dist(p[i], p[j])", {"p": points, "q": charges}, where="i != j").round(3)
array([1.8  , 0.671, 0.764])

Arrays are NumPy's, PyTorch's, CuPy's or JAX's. They go in without a copy, and results come back
in kind, with gradients in PyTorch and JAX. Every call takes these, but
`pairs` takes only `device`, `method`, `data`, `let` and `shape`:

out
    An array to overwrite and return, or a tuple with one for each fold.
device
    "cpu" or "gpu". By default, where the data lives.
memory
    The most that the call allocates, as bytes or as text such as "2GB". Arrays in host memory go
    through the GPU in pieces that fit. By default, half of the card's memory.
tol
    Lets sums err by this share of the result's norm, where that makes them faster. `tabulate` has
    no sums, and does not take it.
method
    By default the formula picks the algorithm. For checks and benchmarks, "direct" visits every
    item. "tree" takes a tree of boxes, and "products" matrix products, wherever the formula
    allows that.
comm, split
    An mpi4py communicator, and the names of the arrays of which each rank passes its own slice.
    A rank gets its slice of the result, or all the bins.

Every call with a formula also takes these:

data
    What the formula's names stand for: arrays, lists or numbers, in a dict or a data frame.
let
    Named parts for all formulas of the call, such as "d = p[i] - p[j]; r = norm(d)".
batch
    The names of the arrays whose first axis is a batch. The formula leaves that axis out, and the
    result gains it. A dict gives each name a count of such axes, which broadcast.
dtype
    The type of the terms: float32, float64, int64, complex64 or complex128.
shape
    (extent of i, extent of j), for extents that no array gives. Either may be None.

`reduce`, `tabulate` and `scatter` also take a dict of formulas, and give a dict from one pass.
"""

from ._calls import histogram, pairs, reduce, scan, scatter, tabulate
from ._core import FormulaError
from ._core import version as __version__
from ._fourier import even, fourier
from ._machine import has_gpu
from ._operator import operator
from ._solve import solve
from ._watch import explain

__all__ = [
    "FormulaError",
    "__version__",
    "even",
    "explain",
    "fourier",
    "has_gpu",
    "histogram",
    "operator",
    "pairs",
    "reduce",
    "scan",
    "scatter",
    "solve",
    "tabulate",
]
