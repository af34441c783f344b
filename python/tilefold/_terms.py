"""Formulas as graphs, which can be combined and then spelt for a call with other indices.

A term's text holds only what this package wrote, and numbers printed from their values.
"""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ._job import Job, Number, Outline, Step
from ._kinds import Array


class Term:
    """`text` has {0}, {1} and so on for the operands. A scalar's width is 0.

    It varies along `axes`, which are letters. The batches are the axis b.
    """

    __slots__ = ("axes", "operands", "text", "width")

    def __init__(self, text: str, operands: Sequence["Term"] = (), width: int = 0) -> None:
        self.text, self.operands, self.width = text, tuple(operands), width
        self.axes: frozenset[str] = frozenset().union(*(term.axes for term in operands))


class Axis(Term):
    def __init__(self, letter: str) -> None:
        super().__init__(letter)
        self.axes = frozenset(letter)


class Given(Term):
    """A number that is an argument, so that another value compiles nothing."""

    def __init__(self, value: Number) -> None:
        super().__init__("")
        self.value = value


class Read(Term):
    """The operands are the subscripts, without that of the batch."""

    def __init__(self, array: Array, subscripts: Sequence[Term], is_batched: bool = False) -> None:
        is_vector = len(array.shape) > len(subscripts) + is_batched
        super().__init__("", subscripts, int(array.shape[-1]) if is_vector else 0)
        self.array, self.is_batched = array, is_batched
        if is_batched:
            self.axes |= {"b"}


AXES = {letter: Axis(letter) for letter in "bijkt"}


def formula(text: str, /, **operands: Term | Number) -> Term:
    """The text acts on each component, and names its operands."""
    template, names = _template(text, tuple(operands))
    terms = [x if isinstance(x := operands[name], Term) else Given(x) for name in names]
    if template == "{0}":
        return terms[0]
    return Term(template, terms, max((term.width for term in terms), default=0))


@functools.lru_cache(maxsize=1024)
def _template(text: str, names: tuple[str, ...]) -> tuple[str, list[str]]:
    used = [name for name in names if re.search(rf"\b{name}\b", text)]
    places = {name: f"{{{place}}}" for place, name in enumerate(used)}
    return re.sub(r"\w+", lambda word: places.get(word[0], word[0]), text), used


def joined(operator: str, terms: Sequence[Term]) -> Term:
    if len(terms) == 1:
        return terms[0]
    return Term(_listed(len(terms), f" {operator} "), terms, max(term.width for term in terms))


def across(function: str, *terms: Term) -> Term:
    """For sum and dot."""
    return Term(f"{function}({_listed(len(terms))})", terms)


def vector(scalars: Sequence[Term]) -> Term:
    return Term(f"vec({_listed(len(scalars))})", scalars, len(scalars))


def component(term: Term, c: int) -> Term:
    """A scalar stands for every component."""
    return Term(f"{{0}}[{c}]", [term]) if term.width else term


def counting(width: int) -> Term:
    return Term(f"vec({', '.join(map(str, range(width)))})", (), width)


def _listed(count: int, between: str = ", ", first: int = 0) -> str:
    return between.join(f"{{{k}}}" for k in range(first, first + count))


def terms_of(job: Job, arrays: Sequence[Array], outline: Outline) -> list[Term]:
    """One for each step. They compute in the same types as the steps do."""
    data = job.data(arrays)
    terms: list[Term] = []
    for step in outline.steps:
        operands = [terms[n] for n in step.operands]
        if step.does == "index":
            terms.append(AXES[step.detail])
        elif step.does == "number":
            terms.append(Given(data[step.detail]))
        elif step.does == "read":
            terms.append(Read(data[step.detail], operands, step.detail in job.call.batch))
        else:
            terms.append(Term(_text_of(step), operands, step.width))
    return terms


_SPELLINGS = {
    "component": "{0}[{1}]",
    "not": "not {0}",
    "(negative)": "-{0}",
    "(positive)": "+{0}",
    "(boolean)": "{0} != 0",
}


def _text_of(step: Step) -> str:
    if step.does == "constant":
        return _literal(step.dtype, step.detail)
    if step.does in _SPELLINGS:
        return _SPELLINGS[step.does]
    if step.does.isidentifier() and step.does not in ("and", "or"):
        return f"{step.does}({_listed(len(step.operands))})"
    return f"{{0}} {step.does} {{1}}"


def _literal(dtype: str, value: Number) -> str:
    if dtype == "bool":
        return f"{value} != 0"
    if dtype == "int64":
        return str(value) if value >= 0 else f"{value + 1} - 1"  # the lowest has no positive
    return f"{dtype}({'inf - inf' if math.isnan(value) else repr(value)})"


class Speller:
    """Spells the formulas of one call, and gathers its data.

    `meanings` gives each axis as a term, in the end of the call's own indices: `Term("i")` and
    `Term("j")`. If it has no b, then that is the call's batch.
    """

    def __init__(self, meanings: Mapping[str, Term]) -> None:
        self._meanings = meanings
        self._names: dict[int, str] = {}
        self.data: dict[str, Any] = {}
        self.batch: tuple[str, ...] = ()

    def __call__(self, root: Term | None) -> str:
        if root is None:
            return ""
        steps: list[str] = []
        spelt: dict[Term, str] = {}
        waiting = [root]
        while waiting:
            term = waiting[-1]
            operands = self._operands_of(term)
            if missing := [operand for operand in operands if operand not in spelt]:
                waiting += missing
            elif waiting.pop() not in spelt:
                steps.append(self._text(term, len(operands)).format(*map(spelt.get, operands)))
                spelt[term] = f"${len(steps) - 1}"
        return "$ " + ";".join(steps)

    def _operands_of(self, term: Term) -> Sequence[Term]:
        if isinstance(term, Axis):
            return [self._meanings[term.text]]
        if isinstance(term, Read) and term.is_batched and "b" in self._meanings:
            return [AXES["b"], *term.operands]
        return term.operands

    def _text(self, term: Term, operands: int) -> str:
        if isinstance(term, Given):
            return self._name(term, term.value)
        if not isinstance(term, Read):
            return "{0}" if isinstance(term, Axis) else term.text
        # One array may be given twice, with and without a batch.
        name = self._name(term.array, term.array, term.is_batched)
        if term.is_batched and "b" not in self._meanings and name not in self.batch:
            self.batch += (name,)
        return f"{name}[{_listed(operands)}]"

    def _name(self, owner: object, value: Any, is_batched: bool = False) -> str:
        name = self._names.setdefault(id(owner) + is_batched, f"a{len(self._names)}")
        self.data[name] = value
        return name
