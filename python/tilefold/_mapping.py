"""Turns a call under vmap into one with batches."""

from collections.abc import Sequence
from typing import Any

from ._job import Job
from ._kinds import Array
from ._spaces import Run


def can_batch(job: Job, is_mapped: Sequence[bool]) -> bool:
    """If not, the call must run once for each value."""
    return not any(is_mapped[len(job.names) :])


def run_mapped(
    run: Run, library: Any, job: Job, arrays: Sequence[Array], is_mapped: Sequence[bool], size: int
) -> list[Array]:
    """The mapped axis comes first, in the results too."""
    own = job.call.batch
    mapped = [name for name, flag in zip(job.names, is_mapped, strict=False) if flag]
    if not own:
        return list(run(job.but(batch=tuple(mapped)), arrays))

    first = job.names.index(own[0])
    count, merged = arrays[first].shape[int(is_mapped[first])], list(arrays)
    for place, name in enumerate(job.names):
        if name in own or name in mapped:
            array = arrays[place] if name in mapped else arrays[place][None]
            array = array if name in own else array[:, None]
            rest = array.shape[2:]
            merged[place] = library.broadcast_to(array, (size, count, *rest)).reshape(
                (size * count, *rest)
            )
    results = run(job.but(batch=tuple(dict.fromkeys([*own, *mapped]))), merged)
    return [result.reshape((size, count, *result.shape[1:])) for result in results]
