"""Turns a call under vmap into one with batches."""

from collections.abc import Callable, Sequence
from typing import Any

from ._fourier_rules import FourierSum
from ._job import Form, Job, Run
from ._kinds import Array


def can_batch(job: Job, is_mapped: Sequence[bool]) -> bool:
    """If not, the call must run once for each value."""
    call, axes = job.call, job.call.option("axes")
    if call.operation == "fourier":
        return True
    counts = zip(axes[::3], axes[1::3], strict=True)
    lacks_range = call.operation == "histogram" and (
        any(bins and not low for bins, low in counts)
        or not (axes or call.option("range") or "edges" in call.option_arrays)
    )
    return not lacks_range and not any(job.extras(is_mapped)[: len(call.option_arrays)])


def run_mapped(
    run: Run,
    library: Any,
    form_of: Callable[[Array], Form],
    job: Job,
    arrays: Sequence[Array],
    is_mapped: Sequence[bool],
    size: int,
) -> list[Array]:
    """The mapped axis comes first, in the results too. It is one more axis of batches."""
    if job.call.operation == "fourier":
        return [FourierSum(run, job, arrays, is_mapped).mapped(is_mapped[0], size)]
    shapes = [x.shape[flag:] for x, flag in zip(arrays, is_mapped, strict=True)]
    forms = zip(map(form_of, arrays), is_mapped, strict=True)
    facts = job.describe_forms(tuple((dtype, shape[flag:]) for (dtype, shape), flag in forms))
    words = job.call.option("batch")
    batch = dict(zip(words[::2], words[1::2], strict=True))
    depth = max(map(int, batch.values()), default=0)
    # Each value has a derivative of its own, even by an array that all share.
    varying = {place for step in job.call.derivatives for place in step.inputs}
    first_extra = len(job.names) + len(job.call.option_arrays)
    spread = list(arrays)
    for place, array in enumerate(arrays):
        if is_mapped[place] or place in varying or place >= first_extra:
            rest = (*[1] * (depth - facts.inputs[place].batch_axes), *shapes[place])
            own = array.reshape((size if is_mapped[place] else 1, *rest))
            spread[place] = library.broadcast_to(own, (size, *rest))
            batch |= dict.fromkeys(job.names[place : place + 1], str(depth + 1))
    call = job.call.but(batch=tuple(word for item in batch.items() for word in item))
    results = zip(run(job._replace(call=call), spread), facts.outputs, strict=True)
    return [x.reshape((size, *output.shape)) if depth else x for x, output in results]
