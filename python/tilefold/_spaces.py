"""Sums adjoints into gradients, with the same five calls, and never an array of pairs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ._adjoints import both, masked
from ._job import SEGMENTS, Call, Job
from ._kinds import Array
from ._terms import AXES, Axis, Read, Speller, Term, component, formula, joined, vector

Run: TypeAlias = Callable[[Job, Sequence[Array]], Sequence[Array]]
Axes: TypeAlias = tuple[str, ...]

# The most components that share a pass. More would leave a thread room for fewer targets.
MOST_FUSED = 16


@dataclass(frozen=True)
class Space:
    """The items of a call: every value of its axes for which the mask holds."""

    run: Run
    device: str | None
    room: int  # the elements that a temporary array may have
    extents: dict[str, int]  # of the free axes, in order
    fixed: dict[str, Term] = field(default_factory=dict)  # axes that follow from the free ones
    mask: Term | None = None
    offsets: Sequence[Array] = ()  # that tie j to i: a ragged call's, or both of the segments'

    def gradients(self, reads: Iterable[tuple[str, Read, Term]]) -> Iterator[tuple[str, Array]]:
        """Gives each read's share of its array's gradient, from its adjoint."""
        plans, untied = [], []
        for name, read, adjoint in reads:
            kept = self._kept_for(read)
            is_wide = len(kept) > 1 or "b" in kept
            if is_wide and self._is_small_table(read):
                yield from ((name, share) for share in self._by_entry(read, adjoint))
            elif self.offsets and (is_wide or (kept == ("j",) and len(self.offsets) == 1)):
                untied.append((name, read, adjoint))
            elif is_wide and not self._is_element(read):
                yield name, self._scattered(read, adjoint)
            else:
                plans.append((name, read, adjoint, kept))
        if untied:
            yield from self._untied().gradients(untied)

        # A total over all items is first summed along an axis, if possible in another read's pass.
        along = [kept for *_, kept in plans if len(kept) == 1] + [(x,) for x in self._free()[:1]]
        via = next((kept for kept in along if self.offsets or self._size(kept) <= self.room), ())
        passes = defaultdict(list)
        for name, read, adjoint, kept in plans:
            first = kept or (via if len(self._free()) > 1 else ())
            is_small = (
                "b" in self.extents and self._size(("b", *first)) * (read.width or 1) <= self.room
            )
            by_batch = "b" in self.extents and (read.is_batched or is_small or bool(self.offsets))
            passes[first, by_batch].append((name, read, adjoint, kept))
        for (first, by_batch), members in passes.items():
            totals = self._totals([adjoint for _, _, adjoint, _ in members], first, by_batch)
            for (name, read, _, kept), total in zip(members, totals, strict=True):
                if by_batch and not read.is_batched:
                    total = self._summed(total, 0)
                if first != kept:
                    total = self._summed(total, int(read.is_batched))
                yield name, total if self._is_element(read) else self._placed(read, total, kept)

    def total(self, term: Term, kept: Axes, by_batch: bool) -> Array:
        """The sum over the other axes, with the shape (b if `by_batch`, *kept, vector)."""
        summed = tuple(x for x in self.extents if x not in kept and not (x == "b" and by_batch))
        if not summed:
            result = self._call("tabulate", kept[:-1], kept[-1:], formula=masked(term, self.mask))
        else:
            guides = self.offsets if kept == ("i",) else self.offsets[::-1]
            names = (((), ("offsets",), SEGMENTS))[len(guides)]
            result = self._call(
                "reduce", kept, summed, guides, guides=names, formula=term, where=self.mask
            )
        shape = [self.extents[x] for x in ("b",) * by_batch + kept] + [term.width] * (
            term.width > 0
        )
        return result.reshape(shape)

    def call(self, operation: str, **options: Any) -> Array:
        """Runs a call over i and j as they are. Its formulas are terms."""
        rows, columns = (tuple(x for x in index if x in self.extents) for index in "ij")
        guides = ("offsets",) * len(self.offsets)
        return self._call(operation, rows, columns, self.offsets, guides=guides, **options)

    def _call(
        self,
        operation: str,
        rows: Axes,
        columns: Axes,
        arrays: Sequence[Array] = (),
        **options: Any,
    ) -> Array:
        """Its i runs through the axes `rows`, and its j through `columns`."""
        spell = Speller({**self._meanings("i", rows), **self._meanings("j", columns), **self.fixed})
        texts = {key: spell(x) for key, x in options.items() if isinstance(x, Term | None)}
        call = Call(
            operation,
            batch=spell.batch,
            rows=self._size(rows) if rows else None,
            columns=self._size(columns) if columns else None,
            device=self.device,
            is_derived=True,
            **{**options, **texts},
        )
        return self.run(*Job.of(call, spell.data, arrays))[0]

    def _meanings(self, index: str, axes: Axes) -> Mapping[str, Term]:
        meanings, rest = {}, Term(index)
        for axis in reversed(axes):
            n = self.extents[axis]
            meanings[axis] = rest if axis == axes[0] else formula("x % n", x=rest, n=n)
            rest = formula("x // n", x=rest, n=n)
        return meanings

    def _free(self) -> Axes:
        return tuple(axis for axis in self.extents if axis != "b")

    def _size(self, axes: Iterable[str]) -> int:
        return math.prod(self.extents[axis] for axis in axes)

    def _is_element(self, read: Read) -> bool:
        """Whether its subscripts are different free axes, each as long as the array."""
        axes = [x.text for x in read.operands if isinstance(x, Axis) and x.text in self.extents]
        shape = read.array.shape[read.is_batched :]
        return len(set(axes)) == len(read.operands) and all(
            self.extents[axis] == extent for axis, extent in zip(axes, shape, strict=False)
        )

    def _kept_for(self, read: Read) -> Axes:
        """The free axes on which its subscripts depend."""
        if self._is_element(read):
            return tuple(subscript.text for subscript in read.operands)
        axes = {axis for subscript in read.operands for axis in subscript.axes}
        axes.update(*(self.fixed[axis].axes for axis in axes if axis in self.fixed))
        # Each batch may have other subscripts, so a shared array's cannot be summed first.
        if "b" in axes and not read.is_batched:
            return ("b",)
        return tuple(axis for axis in self._free() if axis in axes)

    def _totals(self, terms: Sequence[Term], kept: Axes, by_batch: bool) -> list[Array]:
        widths = [term.width or 1 for term in terms]
        if len(terms) == 1:
            return [self.total(terms[0], kept, by_batch)]
        if sum(widths) > MOST_FUSED:
            half = len(terms) // 2
            return [
                x
                for some in (terms[:half], terms[half:])
                for x in self._totals(some, kept, by_batch)
            ]
        scalars = [component(term, c) for term in terms for c in range(term.width or 1)]
        fused, totals, first = self.total(vector(scalars), kept, by_batch), [], 0
        for term, width in zip(terms, widths, strict=True):
            totals.append(fused[..., first : first + width] if term.width else fused[..., first])
            first += width
        return totals

    def _summed(self, array: Array, axis: int) -> Array:
        """Along axis 0 or 1. A framework's own sum need not give the same bits on every run."""
        shape = list(array.shape)
        flat = array.reshape([*shape[: axis + 1], math.prod(shape[axis + 1 :])])
        call = Call("reduce", "a[j, i]", batch=("a",) * axis, device=self.device, is_derived=True)
        return self.run(*Job.of(call, {"a": flat}))[0].reshape(shape[:axis] + shape[axis + 1 :])

    def _placed(self, read: Read, totals: Array, kept: Axes) -> Array:
        """Adds the totals for each value of `kept` to the elements that it looks up."""
        axes = ("b",) * read.is_batched + kept
        extents = {axis: self.extents[axis] for axis in axes}
        adjoint = Read(totals, [AXES[axis] for axis in kept], read.is_batched)
        return replace(self, extents=extents, mask=None, offsets=())._scattered(read, adjoint)

    def _scattered(self, read: Read, adjoint: Term) -> Array:
        shape, axes = list(read.array.shape), tuple(self.extents)
        subscripts = [AXES["b"]] * read.is_batched + list(read.operands)
        place, mask = _flattened(subscripts, shape, self.mask)
        bins = math.prod(shape[: len(subscripts)])
        terms: dict[str, Any] = {"formula": adjoint, "start": place, "where": mask}
        flat = self._call("scatter", axes[:-1], axes[-1:], width=1, bins=bins, **terms)
        return flat.reshape(shape)

    def _is_small_table(self, read: Read) -> bool:
        """Whether passes over the segments, some entries each, beat one over all pairs."""
        if len(self.offsets) != 2 or self._is_element(read):
            return False
        passes = math.prod(read.array.shape[read.is_batched :]) / MOST_FUSED
        return bool(0 < passes <= min(self.offsets[0].shape[0] - 1, 256))

    def _by_entry(self, read: Read, adjoint: Term) -> Iterator[Array]:
        """Shares of a look-up's gradient, from sums that have components for each entry."""
        shape, width, by_batch = (
            read.array.shape[read.is_batched :],
            read.width or 1,
            "b" in self.extents,
        )
        place, mask = _flattened(read.operands, shape, self.mask)
        size, entries = math.prod(shape), max(MOST_FUSED // width, 1)
        scalars = [component(adjoint, c) for c in range(width)]
        extents = {"b": self.extents["b"], "j": size} if read.is_batched else {"j": size}
        table = replace(self, extents=extents, mask=None, offsets=())
        for first in range(0, size // width, entries):
            own = formula("p - first", p=place, first=first)
            picks = [formula(f"p == {entry}", p=own) for entry in range(entries)]
            term = vector([masked(scalar, pick) for pick in picks for scalar in scalars])
            totals = self._summed(replace(self, mask=mask).total(term, ("i",), by_batch), by_batch)
            if by_batch and not read.is_batched:
                totals = self._summed(totals, 0)
            moved = Read(totals, [formula("j - n", j=AXES["j"], n=first * width)], read.is_batched)
            yield table.total(moved, ("j",), read.is_batched).reshape(read.array.shape)

    def _untied(self) -> "Space":
        """The same items with no offsets, which for segments visits all pairs."""
        of_j, has_j = self._owners(self.offsets[-1], "j")
        if len(self.offsets) == 1:
            extents = {axis: n for axis, n in self.extents.items() if axis != "i"}
            return replace(
                self, extents=extents, fixed={"i": of_j}, mask=both(self.mask, has_j), offsets=()
            )
        of_i, has_i = self._owners(self.offsets[0], "i")
        meet = joined("and", [has_i, has_j, formula("s == t", s=of_i, t=of_j)])
        return replace(self, mask=both(self.mask, meet), offsets=())

    def _owners(self, offsets: Array, axis: str) -> tuple[Term, Term]:
        """The row that each value of the axis is in, and whether it is in any."""
        count, at = offsets.shape[0] - 1, AXES[axis]
        call = Call(
            "scan", "i", ("offsets",), columns=self.extents[axis], fold=("max",), device=self.device
        )
        rows = self.run(Job(call, (), ()), [offsets])[0]
        low, high = (Read(offsets, [formula("n", n=end)]) for end in (0, count))
        return Read(rows, [at]), formula("low <= at < high", low=low, at=at, high=high)


def _flattened(
    subscripts: Sequence[Term], shape: Sequence[int], mask: Term | None
) -> tuple[Term, Term | None]:
    """Their place in a dense array, and the mask narrowed to where that is inside it."""
    place = Term("0")
    for subscript, n in zip(subscripts, shape, strict=False):
        place = formula("p * n + s", p=place, n=n, s=subscript)
        mask = both(mask, formula("0 <= s < n", s=subscript, n=n))
    return place, mask
