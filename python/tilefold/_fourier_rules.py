"""The derivatives of a Fourier sum, and its rule for vmap, as more Fourier sums."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._job import Job, Run
from ._kinds import Array, dtype_name, kind_of
from ._operands import tracer_named


class _Side(NamedTuple):
    """The times or the frequencies."""

    even: tuple[str, ...]  # the start, the step and the count of each axis
    points: Array | None  # with every leading axis of the values, and a last one of coordinates
    place: int  # among the job's arrays, or -1

    def rank(self) -> int:
        """The axes of a signal on this side."""
        return len(self.even) // 3 or 1


class FourierSum:
    """A job with its arrays. Under vmap, those that are `mapped` have one more first axis."""

    def __init__(
        self, run: Run, job: Job, arrays: Sequence[Array], mapped: Sequence[bool] = ()
    ) -> None:
        self.run, self.job, self.arrays, self.values = run, job, arrays, arrays[0]
        self.kind = kind_of(arrays[0])
        self.tracer = tracer_named(self.kind.tracer)
        flags = mapped or [False] * len(arrays)
        forms = zip(map(self.tracer.form_of, arrays), flags, strict=True)
        facts = job.describe_forms(tuple((dtype, shape[flag:]) for (dtype, shape), flag in forms))
        self.depth = facts.inputs[0].batch_axes
        self.complex_type = facts.outputs[0].dtype
        self.real_type = "float32" if self.complex_type == "complex64" else "float64"

        def side(name: str) -> _Side:
            if name not in job.call.option_arrays:
                return _Side(job.call.option(name), None, -1)
            place = job.call.option_arrays.index(name)
            points, use = arrays[place], facts.inputs[place]
            points = points if use.fixed_axes else points[..., None]
            points = points[None] if mapped and not flags[place] else points
            missing = (None,) * (self.depth - use.batch_axes)
            return _Side((), points[(*[slice(None)] * bool(mapped), *missing, ...)], place)

        self.times, self.frequencies = side("times"), side("frequencies")

    def over(self, values: Array, times: _Side, frequencies: _Side) -> Array:
        """The same call on other arrays."""
        named = {"values": values, "times": times.points, "frequencies": frequencies.points}
        own = {name: array for name, array in named.items() if array is not None}
        call = self.job.call.but(times=times.even, frequencies=frequencies.even)
        job = self.job._replace(call=call._replace(option_arrays=tuple(own)))
        return self.run(job, list(own.values()))[0]

    def mapped(self, is_mapped: bool, size: int) -> Array:
        """The mapped axis is one more of the batches."""
        values = self.values
        if not is_mapped:
            values = self.tracer.library.broadcast_to(values, (size, *values.shape))
        return self.over(values, self.times, self.frequencies)

    def gradients(self, seed: Array, wanted: Sequence[int]) -> list[Array | None]:
        found: list[Array | None] = [None] * len(self.arrays)
        # The DFT is its own transpose.
        is_dft = len(self.arrays) == 1 and not self.times.even and not self.frequencies.even
        times, frequencies = (self.times, self.frequencies) if is_dft else self._sides()
        weights = seed.conj()
        if 0 in wanted or times.place in wanted:
            back = self.over(weights, frequencies, times)
            is_complex = dtype_name(self.values.dtype).startswith("complex")
            found[0] = (back.conj() if is_complex else back.real) if 0 in wanted else None
        if times.place in wanted:
            found[times.place] = self._by_points(self.values, times, weights, frequencies, back)
        if frequencies.place in wanted:
            sums = self.run(self.job, self.arrays)[0]
            found[frequencies.place] = self._by_points(
                weights, frequencies, self.values, times, sums
            )
        return found

    def tangent(self, changes: Sequence[Array | None], sums: Array | None) -> Array:
        total = (
            None if changes[0] is None else self.run(self.job, [changes[0], *self.arrays[1:]])[0]
        )
        if all(change is None for change in changes[1:]):
            return total
        times, frequencies = self._sides()
        values, terms = self._cast(self.values, self.complex_type), []
        for side in (times, frequencies):
            if side.points is None or (change := changes[side.place]) is None:
                continue
            change = self._cast(change.reshape(side.points.shape), self.real_type)
            if side is times:
                for axis, (offsets, origin) in enumerate(self._coordinates(frequencies)):
                    moved = self.over(values * change[..., axis], times, frequencies)
                    terms += [moved * offsets, moved * origin]
            else:
                sums = self.run(self.job, self.arrays)[0] if sums is None else sums
                for axis, (offsets, origin) in enumerate(self._coordinates(times, values)):
                    terms.append(change[..., axis] * self.over(values * offsets, times, side))
                    terms.append(change[..., axis] * origin * sums)
        turned = -2j * math.pi * sum(terms[1:], terms[0])
        turned = turned if sums is None else self._cast(turned, dtype_name(sums.dtype))
        return turned if total is None else total + turned

    def _sides(self) -> tuple[_Side, _Side]:
        """With the default axes spelled out."""
        times, frequencies = self.times, self.frequencies
        counts = [int(count) for count in self.values.shape[self.depth :]]
        if times.points is None and not times.even:
            times = times._replace(even=tuple(x for n in counts for x in ("0", "1", str(n))))
        if frequencies.points is None and not frequencies.even:
            words = (x for n in counts for x in ("0", repr(1 / max(n, 1)), str(n)))
            frequencies = frequencies._replace(even=tuple(words))
        return times, frequencies

    def _by_points(
        self, own: Array, side: _Side, other: Array, across: _Side, sums: Array
    ) -> Array:
        """The gradient by a side's points, whose weights are `own`. `sums` are those of `other`.

        The share of the other side's origin is taken apart, since it often cancels.
        """
        own, other = self._cast(own, self.complex_type), self._cast(other, self.complex_type)
        shared = (own * sums).imag
        parts = [
            (own * self.over(other * offsets, across, side)).imag + shared * origin
            for offsets, origin in self._coordinates(across, other)
        ]
        gradient = 2 * math.pi * self.tracer.library.stack(parts, -1)
        for axis in range(self.depth):
            if side.points is not None and side.points.shape[axis] == 1:
                gradient = gradient.sum(axis, keepdims=True)
        given = self.arrays[side.place]
        return self._cast(gradient.reshape(given.shape), dtype_name(given.dtype))

    def _coordinates(
        self, side: _Side, weights: Array | None = None
    ) -> list[tuple[Array, Array | float]]:
        """For each axis, the points' offsets from an origin amid any `weights`, and that origin."""
        if side.points is None:
            found: list[tuple[Array, Array | float]] = []
            for axis in range(side.rank()):
                start, step, count = side.even[3 * axis : 3 * axis + 3]
                ramp = (np.arange(int(count)) - int(count) // 2) * float(step)
                ramp = ramp.astype(self.real_type).reshape(-1, *[1] * (side.rank() - 1 - axis))
                middle = float(start) + int(count) // 2 * float(step)
                found.append((self.tracer.converted(ramp, self.values), middle))
            return found
        points = side.points
        if "float" not in dtype_name(points.dtype):
            points = self._cast(points, "int64")
        first = points[..., :1, :].sum(-2, keepdims=True)  # which is 0 if there are none
        offsets, origin = self._cast(points - first, "float64"), self._cast(first, "float64")
        if weights is not None:
            sizes = self._cast(abs(self.kind.detached(weights)), "float64")[..., None]
            total = sizes.sum(-2, keepdims=True)
            shift = (sizes * self.kind.detached(offsets)).sum(-2, keepdims=True) / (
                total + (total == 0)
            )
            offsets, origin = offsets - shift, origin + shift
        offsets, origin = (self._cast(x, self.real_type) for x in (offsets, origin))
        return [(offsets[..., axis], origin[..., axis]) for axis in range(points.shape[-1])]

    def _cast(self, array: Array, dtype: str) -> Array:
        return array if dtype_name(array.dtype) == dtype else self.kind.cast(array, dtype)
