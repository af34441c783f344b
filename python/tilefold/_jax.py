"""Calls on arrays that JAX is tracing. They become calls of xla.cpp in its program."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_batching import custom_vmap
from jax.custom_derivatives import SymbolicZero

from . import _core, _gradients, _machine, _mapping
from ._job import Call, Job
from ._kinds import Array, kind_of

TARGET = "tilefold"
jax.ffi.register_ffi_target(TARGET, _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(TARGET, _core.xla_handler(True), platform="CUDA")

extent = int


def known(value: Any) -> Any:
    return value


def converted(value: Any, like: Array) -> Array:
    """NumPy's arrays keep their 64 bits, as they do outside a trace."""
    return value if isinstance(value, jax.Array) else kind_of(like).from_host(value, None)


def run(job: Job, arrays: Sequence[Array]) -> Sequence[Array]:
    if job.call.device is not None:
        raise ValueError("device: JAX is tracing this call, and so chooses where it runs")
    if job.call.guides == ("values",) and not job.call.times and not job.call.frequencies:
        return [jax.numpy.fft.fft(arrays[0])]  # as the wheel has no FFT of its own for the CPU
    if jax.default_backend() == "gpu":
        _machine.require_gpu()
    results: Sequence[Array] = _recorded(job, *arrays)
    return results


def _mappable(job: Job, *arrays: Array) -> list[Array]:
    def when_mapped(size: int, is_mapped: list[bool], *moved: Array) -> tuple[Any, Any]:
        def one(k: Array) -> list[Array]:
            return _mappable(
                job, *(x[k] if flag else x for x, flag in zip(moved, is_mapped, strict=True))
            )

        if _mapping.can_batch(job, is_mapped):
            results = _mapping.run_mapped(
                lambda batched, merged: _mappable(batched, *merged),
                jax.numpy,
                job,
                moved,
                is_mapped,
                size,
            )
        else:
            results = jax.lax.map(one, jax.numpy.arange(size))
        return results, [True] * len(results)

    function = custom_vmap(functools.partial(_foreign, job))
    function.def_vmap(when_mapped)
    return list(function(*arrays))


def _foreign(job: Job, *arrays: Array) -> list[Array]:
    """64-bit results are then narrowed, unless JAX is told to keep them."""
    outputs = job.outline(arrays).outputs
    narrowed = [jax.dtypes.canonicalize_dtype(dtype) for dtype, _ in outputs]
    with jax.enable_x64(True):
        forms = [jax.ShapeDtypeStruct(shape, dtype) for dtype, shape in outputs]
        cleared = [jax.numpy.zeros_like(forms[0])] if job.call.leaves_gaps() else []
        aliases = {len(arrays): 0} if cleared else {}
        foreign = jax.ffi.ffi_call(TARGET, forms, input_output_aliases=aliases)
        results = foreign(*arrays, *cleared, **_attributes(job))
        return [result.astype(dtype) for result, dtype in zip(results, narrowed, strict=True)]


def _attributes(job: Job) -> dict[str, Any]:
    stated = {name: x for name, x in job.call._asdict().items() if name in Call._fields[:-2]}
    stated.update(arrays=job.names, numbers=tuple(name for name, _ in job.numbers))
    for place, (_, x) in enumerate(job.numbers):
        stated.update({f"real_{place}": (x,)} if isinstance(x, float) else {f"whole_{place}": x})
    return {
        name: _attribute(x) for name, x in stated.items() if x is not None and x not in ("", ())
    }


def _attribute(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(value) if isinstance(value[0], str) else np.array(value, np.float64)
    return value if isinstance(value, (str, bool)) else np.int64(value)


def _forward(job: Job, *primals: Any) -> tuple[list[Array], Any]:
    arrays = [primal.value for primal in primals]
    arrays = [x if isinstance(x, jax.Array) else jax.numpy.asarray(x) for x in arrays]
    wanted = {place: None for place, primal in enumerate(primals) if primal.perturbed}
    _gradients.check_differentiable(job, job.outline(arrays), wanted)
    results = _recorded(job, *arrays)
    return results, (arrays, results if _gradients.needs_results(job) else [], wanted)


def _backward(job: Job, saved: Any, seeds: list[Any]) -> tuple[Array | None, ...]:
    arrays, results, wanted = saved
    given = [
        None if isinstance(x, SymbolicZero) or x.dtype == jax.dtypes.float0 else x for x in seeds
    ]
    found = _gradients.gradients(run, jax.lax.stop_gradient, job, arrays, results, given, wanted)
    # JAX needs None in the same places whatever is wanted.
    return tuple(
        (jax.numpy.zeros_like(array) if x is None else x.astype(array.dtype))
        if _may_vary(array)
        else None
        for x, array in zip(found, arrays, strict=True)
    )


def _may_vary(array: Array) -> bool:
    return array.dtype.kind in "fc" and array.dtype == jax.dtypes.canonicalize_dtype(array.dtype)


_recorded = jax.custom_vjp(_mappable, nondiff_argnums=(0,))
_recorded.defvjp(_forward, _backward, symbolic_zeros=True)
