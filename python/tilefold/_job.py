"""A call apart from its arrays, as autograd and compilers hold it, and its typed graph."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._kinds import Array, dtype_name

Number: TypeAlias = int | float
Form: TypeAlias = tuple[str, tuple[int, ...]]  # an array's dtype and shape


class Call(NamedTuple):
    """Checked options. An empty formula is none. call.hpp has the same fields, but the last two."""

    operation: str
    formula: str = ""
    guides: tuple[str, ...] = ()  # the names of the arrays that it has beside its data
    batch: tuple[str, ...] = ()
    dtype: str = ""
    rows: int | None = None
    columns: int | None = None
    where: str = ""
    fold: tuple[str, ...] = ("sum",)
    keep: int | None = None
    softmax: str = ""
    decay: str = ""
    reverse: bool = False
    exclusive: bool = False
    start: str = ""
    weight: str = ""
    width: int | None = None
    bins: int | None = None
    accumulate: bool = False
    ends: tuple[float, ...] = ()  # of a histogram's range
    times: tuple[float, ...] = ()  # start, step and count, where they are even
    frequencies: tuple[float, ...] = ()
    device: str | None = None
    is_derived: bool = False  # whether it is part of a gradient

    def leaves_gaps(self) -> bool:
        """Whether it may leave some of its result unwritten: a scan's, outside its offsets."""
        return self.operation == "scan" and bool(self.guides)


SEGMENTS = ("segments[0]", "segments[1]")


class Step(NamedTuple):
    """A node of the typed graph: see `outline` in the engine's caller.hpp."""

    does: str
    dtype: str
    width: int
    operands: list[int]
    detail: Any
    derivatives: str


class Outline(NamedTuple):
    steps: list[Step]
    roots: dict[str, int]  # those that it has of term, where, decay, key and score
    extents: dict[str, int]  # of the indices that it has
    outputs: list[Form]

    def arrays_under(self, *roots: str) -> set[str]:
        """The names of the arrays that these roots read."""
        needed = {self.roots[root] for root in roots if root in self.roots}
        for n in reversed(range(len(self.steps))):
            if n in needed:
                needed.update(self.steps[n].operands)
        return {self.steps[n].detail for n in needed if self.steps[n].does == "read"}


@dataclass(frozen=True)
class Job:
    """Its arrays go beside it, in a list: those of `names`, and then the call's guides."""

    call: Call
    numbers: tuple[tuple[str, Number], ...]
    names: tuple[str, ...]

    @classmethod
    def of(
        cls, call: Call, data: Mapping[str, Any], guides: Sequence[Array] = ()
    ) -> tuple["Job", list[Array]]:
        """The numbers of `data` are Python's own."""
        numbers = tuple(item for item in data.items() if isinstance(item[1], (int, float)))
        arrays = {
            name: value for name, value in data.items() if not isinstance(value, (int, float))
        }
        return cls(call, numbers, tuple(arrays)), [*arrays.values(), *guides]

    def but(self, **changes: Any) -> "Job":
        return Job(self.call._replace(**changes), self.numbers, self.names)

    def data(self, arrays: Sequence[Any]) -> dict[str, Any]:
        return {**dict(self.numbers), **dict(zip(self.names, arrays, strict=False))}

    def guides(self, arrays: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.call.guides, arrays[len(self.names) :], strict=True))

    def outline(self, arrays: Sequence[Array], extent: Callable[[Any], int] = int) -> Outline:
        """Raises what the call would for its formulas and shapes. `extent` makes each an int."""
        # Of a number, only its type and an integer's sign matter.
        alike = tuple((name, 0.5 if isinstance(x, float) else -(x < 0)) for name, x in self.numbers)
        forms = tuple((dtype_name(x.dtype), tuple(map(extent, x.shape))) for x in arrays)
        return _outline(Job(self.call, alike, self.names), forms)

    def names_used(self, arrays: Sequence[Array], extent: Callable[[Any], int]) -> set[str]:
        steps = self.outline(arrays, extent).steps
        named = {step.detail for step in steps if step.does in ("read", "number")}
        return named.union(self.call.batch)


@functools.lru_cache(maxsize=256)
def _outline(job: Job, forms: tuple[Form, ...]) -> Outline:
    guides = list(job.guides(forms).values())
    steps, roots, extents, outputs = _core.outline(job.call, job.data(forms), guides)
    roles = zip(("term", "where", "decay", "key", "score"), roots, strict=True)
    return Outline(
        [Step(*step) for step in steps],
        {role: root for role, root in roles if root >= 0 and steps},
        {index: n for index, n in zip("ij", extents, strict=True) if n is not None},
        [(dtype, tuple(shape)) for dtype, shape in outputs],
    )
