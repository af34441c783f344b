"""Runs a call on its arrays. They settle where it runs, and what kind its results are.

A small call's time is mostly spent here, so nothing is made for an error until it happens.
"""

import functools
import importlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _core, _machine, _options, _setting
from ._job import Call, Job
from ._kinds import (
    BY_LIBRARY,
    BY_TYPE,
    HALF_FLOATS,
    NUMPY,
    Array,
    Kind,
    dtype_name,
    kind_of,
    release_caches,
)

# Its name in the data, or its place among the extras, or None for an output. Then its kind, the
# array, and its GPU if it is on one.
Key: TypeAlias = str | int | None
Operand: TypeAlias = tuple[Key, Kind, Array, int | None]

_WHOLE = (int, np.integer, np.bool_)
_NUMBERS = (*_WHOLE, float, np.floating, complex, np.complexfloating)
_NO_LEAD: Operand = (None, NUMPY, None, None)
_NO_CALL = Call("")
_ACCUMULATES = ("accumulate", ("1",))


def execute(
    call: Call, data: Mapping[str, Any], extras: list[Any], out: Any = None, is_plain: bool = False
) -> Sequence[Any]:
    """Gives a result for each fold, or else the explanation.

    `extras` are the arrays of the call's options, and then those that its derivatives take. Unless
    the call `is_plain`, arrays that a framework is tracing send it through that framework.
    """
    setting = _setting.current.get()
    torch: Any = BY_LIBRARY.get("torch")
    is_usual = out is None and setting is None and type(data) is dict and call.device is None
    # A short way, for PyTorch 2.10 and later. It saves a third of a tiny call's time.
    if is_usual and torch and torch.exchange and (is_plain or not torch.traces_all()):
        try:
            if done := _core.run_on_tensors(
                call,
                data,
                extras,
                is_plain,
                torch.exchange,
                torch.plain,
                torch.empty,
                _machine.require_gpu,
            ):
                return done
        except (RuntimeError, MemoryError):  # such as no room, which the long way handles
            pass
    if out is None and _ACCUMULATES in call.options:
        raise ValueError("accumulate adds to out, but out is missing")
    if not is_plain and (type(data) is not dict or not call.needed.issuperset(data)):
        data = _options.data(data, call, setting.split if setting else ())
    try:
        return _on_any(call, data, extras, out, is_plain, setting)
    except MemoryError as error:
        if "GPU" not in str(error):
            raise
    release_caches()
    return _on_any(call, data, extras, out, is_plain, setting)


def _on_any(
    call: Call,
    data: Mapping[str, Any],
    extras: list[Any],
    out: Any,
    is_plain: bool,
    setting: _setting.Setting | None,
) -> Sequence[Any]:
    explains = setting is not None and setting.explains
    lent: dict[str, object] = {}
    operands: list[Operand] = []
    given: Iterable[tuple[Any, Any]] = data.items()
    if extras or out is not None:
        outs = () if out is None else out if isinstance(out, tuple) and out else (out,)
        given = [*((None, array) for array in outs), *given, *enumerate(extras)]
    for key, value in given:
        kind = BY_TYPE.get(type(value))
        if kind is None or kind is NUMPY:
            if type(key) is not int and key is not None and isinstance(value, _NUMBERS):
                lent[key] = as_datum(key, value)
                continue
            if value is None and type(key) is str and (is_plain or key not in call.needed):
                lent[key] = None
                continue
            kind = kind_of(value)
        if not is_plain and kind.is_traced(value) and not explains:
            return _traced(call, data, extras, out, kind, key, value)
        try:
            array, gpu = kind.as_output(value) if key is None else kind.as_input(value)
        except (ValueError, TypeError, RuntimeError) as error:
            raise _named(call, key, error) from None
        operands.append((key, kind, array, gpu))

    (_, own, like, gpu), waits = _lead(call, operands)
    device = call.device
    by_host = device == "cpu" and gpu is not None
    stream = on = None
    if device == "gpu" or (device is None and gpu is not None):
        if not explains or _machine.has_gpu():
            _machine.require_gpu()
        if call.operation == "fourier" and not explains:
            _machine.require_cufft()
        on = (
            _machine.gpu_for(setting.ranks.local_rank)
            if gpu is None and setting and setting.ranks
            else gpu
        )
        stream = own.stream_on(on)

    lent_extras: list[object] = []
    outputs: list[object] = []
    results, copies = [], []
    for key, kind, array, home in operands:
        if key is None:
            results.append(array)
            if not explains:
                kind.will_change(array)
        try:
            if by_host and home is not None:
                copy = kind.to_host(array)
                copies.append((key, array, copy))
                capsule = NUMPY.lend(copy)
            else:
                capsule = kind.lend(array)
        except (BufferError, RuntimeError) as error:
            raise TypeError(f"{_label(call, key)}: {error}") from None
        if isinstance(key, str):
            lent[key] = capsule
        else:
            (outputs if key is None else lent_extras).append(capsule)

    made: list[tuple[Array, list[int]]] = []
    maker = NUMPY if by_host else own

    def allocate(shape: list[int], dtype: str, is_temporary: bool) -> object:
        try:
            if setting is not None and setting.zeros and maker is NUMPY:
                result = setting.zeros(shape, dtype)
            else:
                result = maker.empty(shape, dtype, like)
            if not is_temporary:
                made.append((result, shape))
            return maker.lend(result)
        except RuntimeError as error:
            if "memory" not in str(error).lower():
                raise
            place = "" if gpu is None else "on the GPU "
            raise MemoryError(
                f"no room {place}for a {dtype} result of shape {tuple(shape)}"
            ) from error

    said = _core.run(call, lent, lent_extras, outputs, stream, on, waits, allocate, setting)
    if explains:
        return [said.rstrip()]
    for key, array, copy in copies:
        if key is None:
            array[...] = own.from_host(copy, array)
    for result, shape in made:
        results.append(own.finished(own.from_host(result, like) if by_host else result, shape))
    return results


def as_datum(name: str, value: Any) -> Any:
    """A number as Python's own, or else an array. None stays."""
    if value is None or isinstance(value, (complex, np.complexfloating)):
        return value if value is None else complex(value)
    if isinstance(value, _WHOLE) and not isinstance(value, np.timedelta64):
        return _options.integer(f"data[{name!r}]", int(value))
    if isinstance(value, (float, np.floating)):
        return float(value)
    return _as_array(_NO_CALL, name, value)


def _as_array(call: Call, key: Key, value: Any) -> Array:
    kind = kind_of(value)
    try:
        if kind is NUMPY:
            return kind.as_input(value)[0]
        kind.check_dtype(value.dtype)
        return value
    except (ValueError, TypeError) as error:
        raise _named(call, key, error) from None


def _traced(
    call: Call,
    data: Mapping[str, Any],
    extras: list[Any],
    out: Any,
    kind: Kind,
    key: Key,
    like: Array,
) -> Sequence[Any]:
    if call.operation == "pairs":
        if kind.is_traced(kind.detached(like)):
            raise ValueError(
                f"pairs cannot be used while {kind.name} maps, transforms or compiles, since the "
                "data decides the size of its result. List the pairs first, and pass them in"
            )
        constants = {name: kind_of(x).detached(x) for name, x in data.items()}
        return execute(call, constants, [kind_of(x).detached(x) for x in extras])
    if out is not None:
        raise ValueError(
            f"out cannot be used while {kind.name} records gradients, maps or compiles"
        )
    if (setting := _setting.current.get()) and (setting.memory or setting.ranks):
        raise ValueError(
            f"a call with {'comm' if setting.ranks else 'memory'}= has no gradients, and cannot be "
            f"used while {kind.name} records them, maps or compiles. Detach its arrays"
        )
    if (asked := "".join(call.option("dtype"))) in HALF_FLOATS:
        # The framework rounds, so that derivatives start from the float32 results.
        whole = _traced(call.but(dtype=("float32",)), data, extras, out, kind, key, like)
        return [kind.cast(x, asked) if dtype_name(x.dtype) == "float32" else x for x in whole]
    tracer = tracer_named(kind.tracer)
    own = type(like)
    _as_array(call, key, like)
    job, arrays = Job.of(
        call,
        {
            name: x if type(x) is own and x.dtype is like.dtype else as_datum(name, tracer.known(x))
            for name, x in data.items()
        },
        [_as_array(call, place, tracer.known(x)) for place, x in enumerate(extras)],
    )
    facts = job.describe(arrays, tracer.form_of)
    for place, array in enumerate(arrays):
        if type(array) is not own:
            if kind_of(array) not in (NUMPY, kind):
                raise TypeError(
                    f"{job.label(place)} is {kind_of(array).name}'s, but {kind.name} is tracing"
                )
            arrays[place] = tracer.converted(array, like)
    results: Sequence[Any] = tracer.run(job, arrays, facts)
    return results


@functools.cache
def tracer_named(module: str) -> Any:
    return importlib.import_module(module, __package__)


def _lead(call: Call, operands: list[Operand]) -> tuple[Operand, bool]:
    """The array that results are like: a framework's, and if any is, one on a GPU.

    Also whether a call on the GPU must wait, as it must for pinned memory, which is read in place.
    """
    lead, on_host = _NO_LEAD, False
    for operand in operands:
        _, kind, _, gpu = operand
        if gpu is None:
            on_host = True
        if kind is NUMPY or (kind is lead[1] and (gpu is None or gpu == lead[3])):
            continue
        if lead[1] is not NUMPY and (kind is not lead[1] or lead[3] is not None):
            raise _mismatch(call, lead, operand)
        lead = operand
    return lead, on_host or not lead[1].has_stream


def _label(call: Call, key: Key) -> str:
    return "out" if key is None else call.label(key) if isinstance(key, int) else f"data[{key!r}]"


def _named(call: Call, key: Key, error: Exception) -> Exception:
    return (ValueError if isinstance(error, ValueError) else TypeError)(
        f"{_label(call, key)}: {error}"
    )


def _mismatch(call: Call, one: Operand, other: Operand) -> Exception:
    first, second = _label(call, one[0]), _label(call, other[0])
    if one[1] is other[1]:
        return ValueError(f"{first} is on GPU {one[3]}, but {second} is on GPU {other[3]}")
    return TypeError(
        f"{first} is {one[1].name}'s, but {second} is {other[1].name}'s. "
        "Convert one with from_dlpack"
    )
