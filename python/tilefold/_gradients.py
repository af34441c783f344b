"""The gradient of each call, as more calls. It knows no framework: `run` is that of one."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ._adjoints import Adjoint, adjoints_of_reads, both, masked
from ._job import Job, Outline
from ._kinds import Array, dtype_name
from ._spaces import Run, Space
from ._terms import AXES, Read, Term, across, counting, formula, terms_of

LARGEST = {"float32": "3.4028234e38", "float64": "1.7976931348623157e308"}
Seeds = list[tuple[str, Adjoint]]  # for roots of the graph


def check_differentiable(job: Job, outline: Outline, wanted: Collection[int]) -> None:
    """Raises unless the result has gradients for the arrays in these places."""
    call = job.call
    labels = [f"data[{name!r}]" for name in job.names] + list(call.guides)

    def refuse(place: int, cause: str) -> ValueError:
        return ValueError(
            f"{labels[place]} requires gradients, but {cause}. "
            "Detach it, with .detach() or jax.lax.stop_gradient"
        )

    for place in () if call.is_derived else wanted:
        if place >= len(job.names) and labels[place] != "values":
            raise refuse(place, f"{call.operation} has none for its {labels[place]}")
        if call.dtype == "int64" or all(dtype == "int64" for dtype, _ in outline.outputs):
            raise refuse(place, "the call gives or folds integers, which have none")
        if "prod" in call.fold:
            raise refuse(place, "the fold prod is not differentiable (a sum of logs would be)")
        if call.operation == "scan" and call.fold[0] in ("min", "max"):
            raise refuse(place, f"a scan with {call.fold[0]} is not differentiable")
        if "key" in outline.roots and job.names[place] in outline.arrays_under(
            "key"
        ) - outline.arrays_under("term"):
            raise refuse(place, "it only chooses bins, which is not differentiable")


def needs_results(job: Job) -> bool:
    """Whether `gradients` reads the call's results."""
    call = job.call
    if call.operation == "scan":
        return bool(call.decay) and call.exclusive
    return len(call.fold) > 1 or call.fold == ("logsumexp",) or bool(call.softmax)


def gradients(
    run: Run,
    detached: Callable[[Array], Array],
    job: Job,
    arrays: Sequence[Array],
    results: Sequence[Array],
    seeds: Sequence[Array | None],
    wanted: Collection[int],
) -> list[Array | None]:
    """From the gradients of the results, gives those of the arrays in the `wanted` places.

    None is 0. They have the types that their formulas give, and Fourier sums are not conjugated.
    """
    found: list[Array | None] = [None] * len(arrays)
    if job.call.operation == "fourier":
        found[0] = None if seeds[0] is None else _transposed_fourier(run, job, arrays, seeds[0])
        return found
    rules = _Rules(run, detached, job, arrays, results)
    places = {job.names[place]: place for place in wanted if place < len(job.names)}
    if all(seed is None or 0 in seed.shape for seed in seeds):
        return found
    for space, roots in getattr(rules, job.call.operation)(*seeds):
        reads = adjoints_of_reads(rules.outline, rules.terms, roots, places)
        for name, share in space.gradients(reads):
            so_far = found[places[name]]
            found[places[name]] = share if so_far is None else so_far + share
    return found


def _transposed_fourier(run: Run, job: Job, arrays: Sequence[Array], seed: Array) -> Array:
    """The same sum, with times and frequencies swapped."""
    call, given, n = job.call, job.guides(arrays), arrays[0].shape[0]
    swapped = {"values": seed, "times": given.get("frequencies"), "frequencies": given.get("times")}
    guides = {name: array for name, array in swapped.items() if array is not None}
    times, frequencies = call.frequencies, call.times
    if times or frequencies or len(guides) > 1:  # else it is the DFT, which is its own transpose
        times = times or (() if "times" in guides else (0.0, 1 / max(n, 1), n))
        frequencies = frequencies or (() if "frequencies" in guides else (0.0, 1.0, n))
    transposed = job.but(guides=tuple(guides), times=times, frequencies=frequencies)
    total = run(transposed, list(guides.values()))[0]
    return total if dtype_name(arrays[0].dtype).startswith("complex") else total.real


def _has_share(term: Term) -> Term:
    return formula("f != -inf", f=term)


class _Rules:
    """Each call's method gives spaces, and the adjoints of its roots at each of their items."""

    def __init__(
        self,
        run: Run,
        detached: Callable[[Array], Array],
        job: Job,
        arrays: Sequence[Array],
        results: Sequence[Array],
    ) -> None:
        self.run, self.detached, self.arrays, self.results = run, detached, arrays, results
        self.job, self.call, self.outline = job, job.call, job.outline(arrays)
        self.terms = terms_of(job, arrays, self.outline)
        self.roots = {role: self.terms[n] for role, n in self.outline.roots.items()}
        self.guides = job.guides(arrays)
        extents = self.outline.extents
        if self.call.batch:
            extents = {"b": self.outline.outputs[0][1][0], **extents}
        shapes = [array.shape for array in arrays] + [shape for _, shape in self.outline.outputs]
        room = max(sum(map(math.prod, shapes)) // 2, 1 << 16)
        offsets = [array for name, array in self.guides.items() if name != "bins"]
        self.space = Space(
            run, self.call.device, room, extents, {}, self.roots.get("where"), offsets
        )

    def reduce(self, *seeds: Array | None) -> Iterator[tuple[Space, Seeds]]:
        f, dense = self.roots["term"], []
        for place, (fold, seed) in enumerate(zip(self.call.fold, seeds, strict=True)):
            if seed is None or fold.startswith("arg"):
                continue
            if fold in ("min", "max"):
                yield self._chosen(fold, seed)
                continue
            g = self._read(seed, "i")
            mask = None
            if self.call.softmax:
                weights, mask = self._softmax_weights()
                excess = formula("f - y", f=f, y=self._read(self.results[0], "i"))
                dense.append(("score", Adjoint((*weights, across("dot", g, excess)), mask)))
                factors = [g, *weights]
            elif fold == "logsumexp":
                factors, mask = [g, self._share(f, self.results[place], "i")], _has_share(f)
            elif fold == "mean":
                factors = [formula("g / n", g=g, n=self._count())]
            elif fold == "var":
                mean = self._read(self._result("mean", self._again), "i")
                factors = [
                    formula("2 * g / n", g=g, n=self._count()),
                    formula("f - m", f=f, m=mean),
                ]
            else:
                factors = [g]
            dense.append(("term", Adjoint(tuple(factors), mask)))
        yield self.space, dense

    def tabulate(self, seed: Array) -> Iterator[tuple[Space, Seeds]]:
        yield self.space, [("term", Adjoint((self._read(seed, "ij"),)))]

    def scan(self, seed: Array) -> Iterator[tuple[Space, Seeds]]:
        """All are recurrences h = d * h + u, whose adjoint is the same from the other end."""
        call, axes = self.call, "j" if self.guides else "ij"
        g, d = self._read(seed, axes), self.roots.get("decay")

        def backwards(term: Term, decay: Term | None, exclusive: bool) -> Term:
            options = {"formula": term, "decay": decay, "exclusive": exclusive}
            sums = self.space.call("scan", reverse=not call.reverse, **options)
            return self._read(sums, axes)

        factors, mask = [], None
        if call.fold == ("logsumexp",):
            # In float64, as a long product of decays must undo the sums that they came from.
            before, after = (self._again(exclusive=flag, dtype="float64") for flag in (True, False))
            d = self._share(self._read(before, axes), after, axes)
            factors = [self._share(self.roots["term"], after, axes)]
            mask = _has_share(self.roots["term"])
        if d is None or call.exclusive:
            adjoint = backwards(g, d, call.exclusive)
        else:
            adjoint = formula("g + m", g=g, m=backwards(formula("d * g", d=d, g=g), d, True))
        seeds = [("term", Adjoint((adjoint, *factors), mask))]
        if call.decay and self.outline.arrays_under("decay"):
            h = self._read(self.results[0] if call.exclusive else self._again(exclusive=True), axes)
            both_ways = (adjoint, h) if self.roots["decay"].width else (across("dot", adjoint, h),)
            seeds.append(("decay", Adjoint(both_ways)))
        yield self.space, seeds

    def scatter(self, seed: Array) -> Iterator[tuple[Space, Seeds]]:
        width, bins = self.call.width or 0, self.call.bins or 0
        start = formula("int64(floor(s))", s=self.roots["key"])  # the lowest int64, if not finite
        has_t = min(width, bins) != 1
        k = formula("max(s, 0) + t", s=start, t=AXES["t"] if has_t else Term("0"))
        inside = formula("s < n and k < n and k - w < s", s=start, k=k, w=width, n=bins)
        extents = {**self.space.extents, **({"t": min(width, bins)} if has_t else {})}
        space = replace(
            self.space, extents=extents, fixed={"k": k}, mask=both(self.space.mask, inside)
        )
        yield space, [("term", Adjoint((self._at(seed, k),)))]

    def histogram(self, seed: Array) -> Iterator[tuple[Space, Seeds]]:
        value, count = self.roots["key"], self.outline.outputs[0][1][bool(self.call.batch)]
        dtype = self.outline.steps[self.outline.roots["key"]].dtype
        # The edges are compared in the same types as the histogram's own.
        if (edges := self.guides.get("bins")) is None:
            low, high = self.call.ends
            cast = "float32" if dtype == "float32" else "float64"
            step, last = (high - low) / count, formula(f"{cast}(x)", x=high)

            def edge(k: Term) -> Term:
                return formula(f"{cast}(k * step + low)", k=k, step=step, low=low)
        else:
            own = dtype_name(edges.dtype)
            cast = "" if own == dtype or "float" not in own + dtype else "float64"

            def edge(k: Term) -> Term:
                return formula(f"{cast}(e)", e=Read(edges, [k]))

            last = edge(formula("n", n=count))
        k = Term("0")
        inside = formula("first <= x <= last", first=edge(k), x=value, last=last)
        while count > 1:
            middle = formula("k + n", k=k, n=count // 2)
            k = formula("where(e <= x, m, k)", e=edge(middle), x=value, m=middle, k=k)
            count -= count // 2
        space = replace(self.space, mask=both(self.space.mask, inside))
        yield space, [("term", Adjoint((self._at(seed, k),)))]

    def _chosen(self, fold: str, seed: Array) -> tuple[Space, Seeds]:
        """For min and max, whose only items are those chosen. The axis t is keep, or the vector."""
        width = self.roots["term"].width
        extents = {axis: n for axis, n in self.space.extents.items() if axis != "j"}
        if self.call.keep or width:
            extents["t"] = self.call.keep or width
        at = [AXES[axis] for axis in extents if axis != "b"]
        j = self._at(self._result(f"arg{fold}", self._constant), *at)
        own = formula("c == t", c=counting(width), t=AXES["t"]) if width else None
        space = replace(
            self.space, extents=extents, fixed={"j": j}, mask=formula("j >= 0", j=j), offsets=()
        )
        return space, [("term", Adjoint((self._at(seed, *at),), own))]

    def _softmax_weights(self) -> tuple[list[Term], Term]:
        """The largest score and the total stay apart, as a large logsumexp would lose the total."""
        score, axes = self.roots["score"], ("i",) * ("i" in self.space.extents)
        top = self._constant(formula=self.call.softmax, softmax="", fold=("max",))
        weight, mask = self._share(score, top, "i"), _has_share(score)
        total = self.space.total(masked(weight, mask), axes, bool(self.call.batch))
        return [weight, formula("1 / z", z=self._read(total, "i"))], mask

    def _at(self, array: Array, *subscripts: Term) -> Read:
        return Read(array, subscripts, bool(self.call.batch))

    def _read(self, array: Array, axes: str) -> Read:
        return self._at(array, *(AXES[axis] for axis in axes if axis in self.space.extents))

    def _share(self, term: Term, totals: Array, axes: str) -> Term:
        """exp(term - totals), which is 0 where both are minus infinity."""
        lowest = f"-{LARGEST[dtype_name(totals.dtype)]}"
        return formula(f"exp(f - max(y, {lowest}))", f=term, y=self._read(totals, axes))

    def _count(self) -> Term:
        if not self.call.where and not self.guides:
            return formula("n", n=self.space.extents["j"])
        return self._read(self._constant(formula="1", fold=("sum",), dtype=""), "i")

    def _result(self, fold: str, compute: Callable[..., Array]) -> Array:
        folds = self.call.fold
        return self.results[folds.index(fold)] if fold in folds else compute(fold=(fold,))

    def _again(self, arrays: Sequence[Array] | None = None, **changes: Any) -> Array:
        """The same call, over the same items, but for the changes."""
        rows, columns = map(self.outline.extents.get, "ij")
        job = self.job.but(rows=rows, columns=columns, is_derived=True, **changes)
        return self.run(job, arrays or self.arrays)[0]

    def _constant(self, **changes: Any) -> Array:
        return self._again([self.detached(array) for array in self.arrays], **changes)
