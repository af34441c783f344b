"""The derivatives of a job, as more jobs. It knows no framework: `run` is that of one."""

import functools
from collections.abc import Sequence

from ._fourier_rules import FourierSum
from ._job import Call, Derivative, Description, Job, Run
from ._kinds import Array


def check_differentiable(job: Job, facts: Description, wanted: Sequence[int]) -> None:
    """Raises unless the results have derivatives by the arrays in these places."""
    for place in () if job.call.derivatives else wanted:
        if cause := facts.inputs[place].why_constant:
            raise ValueError(
                f"{job.label(place)} requires gradients, but {cause}. "
                "Detach it, with .detach() or jax.lax.stop_gradient"
            )


def gradients(
    run: Run,
    job: Job,
    arrays: Sequence[Array],
    results: Sequence[Array],
    seeds: Sequence[Array | None],
    wanted: tuple[int, ...],
) -> list[Array | None]:
    """Reverse mode: from the results' gradients, those of the arrays in the `wanted` places.

    None is 0. `results` may be empty. A complex gradient is that by the real part, plus
    1j times that by the imaginary part, as PyTorch has it.
    """
    found: list[Array | None] = [None] * len(arrays)
    seeded = tuple([place for place, seed in enumerate(seeds) if seed is not None])
    if job.call.operation == "fourier" and seeds[0] is not None:
        return FourierSum(run, job, arrays).gradients(seeds[0], wanted)
    if seeded and wanted:
        call = _derived(job.call, False, bool(results), wanted, seeded)
        given = [*arrays, *results, *[seeds[place] for place in seeded]]
        for place, gradient in zip(
            wanted, run(Job(call, job.numbers, job.names), given), strict=True
        ):
            found[place] = gradient
    return found


def tangents(
    run: Run,
    job: Job,
    arrays: Sequence[Array],
    results: Sequence[Array],
    changes: Sequence[Array | None],
    facts: Description,
) -> list[Array | None]:
    """Forward mode: from the arrays' tangents, those of the results. Integers have None."""
    varying = tuple(place for place, change in enumerate(changes) if change is not None)
    check_differentiable(job, facts, varying)
    if job.call.operation == "fourier":
        return [FourierSum(run, job, arrays).tangent(changes, results[0] if results else None)]
    reals = tuple(place for place, output in enumerate(facts.outputs) if output.dtype != "int64")
    kept = results if facts.reuses_results else []
    call = _derived(job.call, True, bool(kept), varying, reals)
    found = iter(
        run(job._replace(call=call), [*arrays, *kept, *(changes[place] for place in varying)])
    )
    return [next(found) if place in reals else None for place in range(len(facts.outputs))]


@functools.lru_cache(maxsize=256)
def _derived(
    call: Call,
    is_forward: bool,
    has_results: bool,
    inputs: tuple[int, ...],
    outputs: tuple[int, ...],
) -> Call:
    return call._replace(
        derivatives=(*call.derivatives, Derivative(is_forward, has_results, inputs, outputs))
    )
