"""A linear system, on the arrays and the linear algebra of one framework and device."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._job import Job
from ._kinds import Array, Kind, kind_of
from ._operator import Matrix, evaluate

State = TypeVar("State")


class Problem(NamedTuple):
    """What `solve` is asked, apart from the arrays."""

    matrix: Matrix
    dtype: str  # of the solution, and of the products that lead to it
    tol: float
    max_steps: int
    max_rank: int

    def product(self, dtype: str) -> Job:
        job = self.matrix.product
        return job._replace(call=job.call.but(dtype=(dtype,)))


@dataclass
class System:
    """The matrix plus the ridge. Vectors are the columns of a float64 array.

    Control flow goes through its methods, so that JAX can trace it.
    """

    problem: Problem
    arrays: Sequence[Array]
    ridge: Array  # a column

    def __post_init__(self) -> None:
        self.kind: Kind = kind_of(self.ridge)
        self.xp = namespace(self.kind)
        self.size = self.problem.matrix.rows

    def loop(
        self, goes_on: Callable[[State], Array], step: Callable[[State], State], state: State
    ) -> State:
        while goes_on(state):
            state = step(state)
        return state

    def stack(self, function: Callable[[Array], Array], items: Array) -> Array:
        return self.xp.stack([function(item) for item in items])

    def is_known(self, condition: Array) -> bool:
        """Whether it is known to hold. It may only save work."""
        return bool(condition)

    def checked(self, value: Array, check: Callable[..., None], *facts: Array) -> Array:
        """Gives `value`, unless `check` raises. That gets the facts as Python's floats."""
        check(*map(float, facts))
        return value

    def constant(self, values: Any) -> Array:
        return self.kind.from_host(np.asarray(values), self.ridge)

    def times(self, x: Array, dtype: str) -> Array:
        """The formula's part is computed in `dtype`."""
        product = evaluate(self.problem.product(dtype), [*self.arrays, cast(x, dtype)])
        return product + self.ridge * x

    def diagonal(self) -> Array:
        """Without the ridge. Row i is given the one item j = i."""
        offsets = self.constant(np.arange(self.size + 1))
        return evaluate(self._sums_within("offsets"), [*self.arrays, offsets])

    def columns(self, chosen: Array) -> Array:
        """As rows, and without the ridge. Each is a segment of all i that meets one j.

        So the formula stays as it is, whatever it does with its indices.
        """
        job = self._sums_within("segments[0]", "segments[1]")
        given = [*self.arrays, self.constant([0, self.size])]
        ranges = self.xp.stack([chosen, chosen + 1], 1)
        return self.stack(lambda one_j: evaluate(job, [*given, one_j]), ranges)

    def _sums_within(self, *options: str) -> Job:
        """These run where the data lives, as they are too little work to move."""
        sums = self.problem.matrix.sums
        call = sums.call.but(dtype=("float64",))._replace(option_arrays=options, device=None)
        return sums._replace(call=call)


def namespace(kind: Kind) -> Any:
    return kind.library.numpy if kind.name == "JAX" else kind.library


def scope(like: Array, is_traced: bool) -> Any:
    """A context for all work on a system. The checks find what NumPy would warn of."""
    kind: Any = kind_of(like)
    if kind.name == "JAX":
        return contextlib.nullcontext() if is_traced else kind._at_once()
    if kind.name == "PyTorch":  # which would round the preconditioner's products to 16 bits
        return kind.library.autocast(like.device.type, enabled=False)
    return like.device if kind.name == "CuPy" else np.errstate(all="ignore")


def cast(array: Array, dtype: str) -> Array:
    return kind_of(array).cast(array, dtype)
