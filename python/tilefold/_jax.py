"""Calls on arrays that JAX is tracing. They become calls of xla.cpp in its program."""

import atexit
import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _core, _derivatives, _machine, _mapping
from ._job import Description, Form, Job
from ._kinds import Array, kind_of

library = jax.numpy
TARGET = "tilefold"
jax.ffi.register_ffi_target(TARGET, _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(TARGET, _core.xla_handler(True), platform="CUDA")
atexit.register(_core.end_xla_callbacks)


def form_of(array: Array) -> Form:
    own = array if hasattr(array, "shape") else jax.typeof(array)
    return own.dtype, tuple(map(int, own.shape))


def known(value: Any) -> Any:
    return value


def converted(value: Any, like: Array) -> Array:
    """NumPy's arrays keep their 64 bits, as they do outside a trace."""
    return value if isinstance(value, jax.Array) else kind_of(like).from_host(value, None)


def run(job: Job, arrays: Sequence[Array], _: Description) -> Sequence[Array]:
    if job.call.device is not None:
        raise ValueError("device: JAX is tracing this call, and so chooses where it runs")
    call = job.call
    if call.option_arrays == ("values",) and not any(words for _, words in call.options):
        return [jax.numpy.fft.fft(arrays[0])]
    if jax.default_backend() == "gpu":
        _machine.require_gpu()
    return _bind(job, arrays, narrows=not jax.config.jax_enable_x64)


def _bind(job: Job, arrays: Sequence[Array], narrows: bool) -> list[Array]:
    """Under shard_map, the results vary over every axis of the mesh over which an array does."""
    with jax.enable_x64(True):
        if len({_on_mesh(jax.typeof(x), (), np.bool_) for x in arrays}) > 1:
            arrays = jax.lax.optimization_barrier(list(arrays))  # which makes them all vary alike
        return list(_call.bind(*arrays, job=job, narrows=narrows))


def _on_mesh(like: Any, shape: Sequence[int], dtype: Any) -> Any:
    """The type of an array that lies on the mesh as `like` does."""
    whole = like.sharding.update(spec=jax.sharding.PartitionSpec())
    return like.update(shape=tuple(shape), dtype=np.dtype(dtype), weak_type=False, sharding=whole)


def _types(*arrays: Any, job: Job, narrows: bool) -> list[Any]:
    """64-bit results are narrowed, unless JAX is told to keep them."""
    outputs = job.describe(arrays, form_of).outputs
    return [
        _on_mesh(arrays[0], x.shape, _NARROWED.get(x.dtype, x.dtype) if narrows else x.dtype)
        for x in outputs
    ]


def _foreign(*arrays: Array, job: Job, narrows: bool) -> list[Array]:
    numbers = [word for name, x in job.numbers if x is not None for word in (name, _spelt(x))]
    listed = dict(
        call=job.call.words(),
        option_arrays=job.call.option_arrays,
        arrays=job.names,
        numbers=numbers,
    )
    attributes = {
        name: "".join(f"{len(word.encode())}:{word}" for word in words)
        for name, words in listed.items()
    }
    with jax.enable_x64(True):
        forms = [
            jax.ShapeDtypeStruct(x.shape, x.dtype) for x in job.describe(arrays, form_of).outputs
        ]
        results = jax.ffi.ffi_call(TARGET, forms)(*arrays, **attributes)
        return [_narrowed(x) for x in results] if narrows else list(results)


def _spelt(number: complex) -> str:
    return f"{number.real!r},{number.imag!r}" if isinstance(number, complex) else repr(number)


def _narrowed(result: Array) -> Array:
    """Integers saturate, so that a `min` of nothing is the largest."""
    dtype = _NARROWED.get(result.dtype.name, result.dtype)
    return (result.clip(-(2**31), 2**31 - 1) if dtype == "int32" else result).astype(dtype)


@functools.lru_cache(maxsize=256)
def _compiled(job: Job, narrows: bool) -> Any:
    return jax.jit(functools.partial(_call.bind, job=job, narrows=narrows))


def _at_once(*arrays: Array, job: Job, narrows: bool) -> Any:
    with jax.enable_x64(True), jax.disable_jit(False):
        return _compiled(job, narrows)(*arrays)


def _mapped(
    arrays: Sequence[Array], axes: Sequence[int | None], job: Job, narrows: bool
) -> tuple[Any, Any]:
    is_mapped, run = [axis is not None for axis in axes], functools.partial(_bind, narrows=narrows)
    with jax.enable_x64(True):
        moved = [
            jax.numpy.asarray(x) if axis is None else jax.numpy.moveaxis(x, axis, 0)
            for x, axis in zip(arrays, axes, strict=True)
        ]
        size = moved[is_mapped.index(True)].shape[0]
        if _mapping.can_batch(job, is_mapped):
            results = _mapping.run_mapped(run, jax.numpy, form_of, job, moved, is_mapped, size)
        else:
            each = list(zip(moved, is_mapped, strict=True))
            results = jax.lax.map(
                lambda k: run(job, [x[k] if flag else x for x, flag in each]), np.arange(size)
            )
    return results, [0] * len(results)


def _jvp(
    arrays: Sequence[Array], changes: Sequence[Any], job: Job, narrows: bool
) -> tuple[Any, Any]:
    run = functools.partial(_bind, narrows=narrows)
    results = run(job, arrays)
    given = [None if isinstance(x, ad.Zero) or x.dtype == jax.dtypes.float0 else x for x in changes]
    with jax.enable_x64(True):
        facts, own = job.describe(arrays, form_of), list(map(jax.numpy.asarray, arrays))
        found = _derivatives.tangents(run, job, own, results, given, facts)
    zeros = [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results]
    return results, [zero if x is None else x for x, zero in zip(found, zeros, strict=True)]


def _transposed(seeds: Sequence[Any], *arrays: Any, job: Job, narrows: bool) -> list[Array | None]:
    """JAX finds a gradient by transposing a job of forward mode, which is that of reverse mode.

    Its complex gradients are the conjugates of the engine's.
    """
    given = [None if isinstance(x, ad.Zero) else x.conj() for x in seeds]
    unknown = tuple(place for place, x in enumerate(arrays) if ad.is_undefined_primal(x))
    steps, gradients = (
        job.call.derivatives,
        functools.partial(_derivatives.gradients, functools.partial(_bind, narrows=narrows)),
    )
    first = len(arrays) - len(steps[-1].inputs) if steps and steps[-1].is_forward else len(arrays)
    if unknown[0] < first:  # any other job that JAX is told is linear
        filled = [
            ad.instantiate_zeros(ad.Zero(x.aval)) if place in unknown else x
            for place, x in enumerate(arrays)
        ]
        found = gradients(job, filled, [], given, unknown)
    else:
        last, primal = steps[-1], job._replace(call=job.call._replace(derivatives=steps[:-1]))
        count = len(job.names) + len(job.call.option_arrays) if last.has_results else first
        by_output = dict(zip(last.outputs, given, strict=True))
        own = [by_output.get(place) for place in range(max(last.outputs) + 1)]
        shares = gradients(
            primal,
            arrays[:count],
            arrays[count:first],
            own,
            tuple(last.inputs[place - first] for place in unknown),
        )
        found = [None] * first + [shares[place] for place in last.inputs]
    return [
        x if x is None else x.conj().astype(array.aval.dtype)
        for x, array in zip(found, arrays, strict=True)
    ]


_NARROWED = {"int64": "int32", "float64": "float32", "complex128": "complex64"}
_call = Primitive("tilefold")
_call.multiple_results = True
_call.def_impl(_at_once)
_call.def_abstract_eval(_types)
mlir.register_lowering(_call, mlir.lower_fun(_foreign))
batching.primitive_batchers[_call] = _mapped
ad.primitive_jvps[_call] = _jvp
ad.primitive_transposes[_call] = _transposed
