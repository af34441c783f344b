"""A call apart from its arrays, as autograd and compilers hold it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._kinds import Array, dtype_name

Number: TypeAlias = int | float | complex | None  # None for an entry that no formula needs
Form: TypeAlias = tuple[Any, tuple[int, ...]]  # an array's dtype and shape


class Derivative(NamedTuple):
    """See `derivative` in the engine's call.hpp."""

    is_forward: bool
    has_results: bool
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class Call(NamedTuple):
    """Checked formulas and options, each as the words that the engine reads."""

    operation: str
    options: tuple[tuple[str, tuple[str, ...]], ...] = ()
    option_arrays: tuple[str, ...] = ()  # the names of the options that are arrays
    derivatives: tuple[Derivative, ...] = ()
    device: str | None = None
    needed: frozenset[str] = frozenset()  # the entries of the data that it may use

    def option(self, name: str) -> tuple[str, ...]:
        return dict(self.options).get(name, ())

    def but(self, **options: tuple[str, ...]) -> "Call":
        """With these options changed, or left out if they are empty."""
        merged = {**dict(self.options), **options}
        return self._replace(options=tuple(item for item in merged.items() if item[1]))

    def label(self, extra: int) -> str:
        name = self.option_arrays[extra] if extra < len(self.option_arrays) else "a gradient"
        return name.replace("edges", "bins")

    def words(self) -> list[str]:
        steps = [
            (
                "derivative",
                [str(int(n)) for n in (*step[:2], len(step.inputs), *step.inputs, *step.outputs)],
            )
            for step in self.derivatives
        ]
        listed = ([name, str(len(own)), *own] for name, own in [*self.options, *steps])
        return [self.operation, *(word for words in listed for word in words)]


class Input(NamedTuple):
    is_used: bool
    batch_axes: int
    fixed_axes: int  # its last, whose lengths the formula depends on
    why_constant: str  # if it can have no gradient


class Output(NamedTuple):
    dtype: str
    shape: list[int]
    batch_axes: int
    origins: list[tuple[int, int, int]]  # of its first extents: an array, an axis and a shift


class Description(NamedTuple):
    """See `description` in the engine's caller.hpp."""

    inputs: list[Input]
    outputs: list[Output]
    reuses_results: bool
    columns: int


class Job(NamedTuple):
    """Its arrays go beside it, in a list: those of `names`, and then the call's extras."""

    call: Call
    numbers: tuple[tuple[str, Number], ...]
    names: tuple[str, ...]

    @classmethod
    def of(
        cls, call: Call, data: Mapping[str, Any], extras: Sequence[Array] = ()
    ) -> tuple["Job", list[Array]]:
        """The numbers of `data` are Python's own."""
        numbers, arrays = [], {}
        for name, value in data.items():
            if value is None or isinstance(value, (int, float, complex)):
                numbers.append((name, value))
            else:
                arrays[name] = value
        return cls(call, tuple(numbers), tuple(arrays)), [*arrays.values(), *extras]

    def data(self, arrays: Sequence[Any]) -> dict[str, Any]:
        return dict([*self.numbers, *zip(self.names, arrays, strict=False)])

    def extras(self, arrays: Sequence[Any]) -> list[Any]:
        return list(arrays[len(self.names) :])

    def label(self, place: int) -> str:
        count = len(self.names)
        return f"data[{self.names[place]!r}]" if place < count else self.call.label(place - count)

    def describe(self, arrays: Sequence[Array], form_of: Callable[[Array], Form]) -> Description:
        """Raises what the call would for its formulas and shapes."""
        return self.describe_forms(tuple(map(form_of, arrays)))

    def describe_forms(self, forms: tuple[Form, ...]) -> Description:
        # Of a number, only its type and an integer's sign matter.
        if not self.numbers:
            return _described(self, forms)
        alike = tuple(
            [(name, -(x < 0) if type(x) is int else _ALIKE[type(x)]) for name, x in self.numbers]
        )
        return _described(Job(self.call, alike, self.names), forms)


Run: TypeAlias = Callable[[Job, Sequence[Array]], Sequence[Array]]
_ALIKE: dict[type, Number] = {float: 0.5, complex: 0.5j, type(None): None}


@functools.lru_cache(maxsize=256)
def _described(job: Job, forms: tuple[Form, ...]) -> Description:
    named = [(dtype_name(dtype), shape) for dtype, shape in forms]
    inputs, outputs, reuses, columns = _core.describe(job.call, job.data(named), job.extras(named))
    return Description([Input(*x) for x in inputs], [Output(*x) for x in outputs], reuses, columns)
