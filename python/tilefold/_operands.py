"""A call's arrays. They settle where it runs, and what kind its results are.

A small call's time is mostly spent here, so nothing is made for an error until it happens.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _core, _machine, _options, _watch
from ._kinds import NUMPY, PER_THREAD_STREAM, Array, Kind, kind_of

# Where its capsule goes, under what name; its kind, the array, and its GPU if it is on one.
Operand: TypeAlias = tuple[dict[str, object], str, Kind, Array, int | None]

_WHOLE = (int, np.integer, np.bool_)
_NUMBERS = (*_WHOLE, float, np.floating)


class Operands:
    """`arrays` are the arguments that are arrays or None. Then `data` and `arrays` hold capsules.

    The call must run on `start()`, once, and `finish` gives what it returns to the user.
    """

    def __init__(
        self, data: Mapping[str, Any], out: Any, device: str | None, **arrays: object
    ) -> None:
        self.data: dict[str, object] = {}
        self.arrays: dict[str, object] = {}
        self._results: list[tuple[Array, list[int]]] = []
        inputs = []
        for name, value in data.items():
            if type(name) is not str or not name.isascii():
                _options.text("each name in data", name)
            if not isinstance(value, _NUMBERS):
                inputs.append(self._take(self.data, name, value))
            elif isinstance(value, _WHOLE):
                self.data[name] = _options.integer(f"data[{name!r}]", int(value))
            else:
                self.data[name] = float(value)
        for name, value in arrays.items():
            if value is not None:
                inputs.append(self._take(self.arrays, name, value))
        self._outs: list[Operand] = []
        if out is not None:
            for value in out if isinstance(out, tuple) and out else (out,):
                self._outs.append(self._take({}, "out", value, is_output=True))
        self._place(self._outs + inputs, device)

        for into, name, kind, array, gpu in inputs:
            try:
                by_host = self._goes_by_host and gpu is not None
                into[name] = NUMPY.lend(kind.to_host(array)) if by_host else kind.lend(array)
            except (BufferError, RuntimeError) as error:
                raise TypeError(f"{self._label(into, name)}: {error}") from None

    def _label(self, into: dict[str, object], name: str) -> str:
        return f"data[{name!r}]" if into is self.data else name

    def _take(
        self, into: dict[str, object], name: str, value: object, is_output: bool = False
    ) -> Operand:
        kind = kind_of(value)
        try:
            array, gpu = kind.as_output(value) if is_output else kind.as_input(value)
        except ValueError as error:
            raise ValueError(f"{self._label(into, name)}: {error}") from None
        except (TypeError, RuntimeError) as error:
            raise TypeError(f"{self._label(into, name)}: {error}") from None
        return into, name, kind, array, gpu

    def _place(self, operands: list[Operand], device: str | None) -> None:
        """Finds the array that results are like: a framework's, and if any is, one on a GPU."""
        lead: Operand = ({}, "", NUMPY, None, None)
        on_host = False
        for operand in operands:
            _, _, kind, _, gpu = operand
            if gpu is None:
                on_host = True
            if kind is NUMPY or (kind is lead[2] and gpu in (None, lead[4])):
                continue
            if lead[2] is not NUMPY and (kind is not lead[2] or lead[4] is not None):
                raise self._mismatch(lead, operand)
            lead = operand
        _, _, self._kind, self._like, self._gpu = lead
        if device not in (None, "cpu", "gpu"):
            raise ValueError(f"device must be 'cpu' or 'gpu', but is {device!r}")
        self._goes_by_host = device == "cpu" and self._gpu is not None
        self.on_gpu = device == "gpu" or (device is None and self._gpu is not None)
        # A kernel reads pinned host memory in place, so the call must outlast it.
        self._waits = on_host or not self._kind.has_stream

    def _mismatch(self, one: Operand, other: Operand) -> Exception:
        first, second = self._label(*one[:2]), self._label(*other[:2])
        if one[2] is other[2]:
            return ValueError(f"{first} is on GPU {one[4]}, but {second} is on GPU {other[4]}")
        return TypeError(
            f"{first} is {one[2].name}'s, but {second} is {other[2].name}'s. "
            "Convert one with from_dlpack"
        )

    def start(self) -> _core.Call:
        self.explains = _watch.explaining.get()
        stream = gpu = None
        if self.on_gpu:
            if not self.explains or _machine.has_gpu():
                _machine.require_gpu()
            gpu = self._gpu
            stream = PER_THREAD_STREAM if gpu is None else self._kind.stream_on(gpu)
        outputs = []
        self._copies: list[tuple[Array, Array]] = []
        for _, _, kind, array, on in self._outs:
            if not self.explains:
                kind.will_change(array)
            if self._goes_by_host and on is not None:
                self._copies.append((array, kind.to_host(array)))
                outputs.append(NUMPY.lend(self._copies[-1][1]))
            else:
                outputs.append(kind.lend(array))
        watcher = _watch.watcher.get()
        return _core.Call(stream, gpu, self._waits, self.explains, outputs, self._allocate, watcher)

    def _allocate(self, shape: list[int], dtype: str) -> object:
        kind = NUMPY if self._goes_by_host else self._kind
        try:
            result = kind.empty(shape, dtype, self._like)
            self._results.append((result, shape))
            return kind.lend(result)
        except RuntimeError as error:
            if "memory" not in str(error).lower():
                raise
            raise MemoryError(f"no room for a {dtype} result of shape {tuple(shape)}") from error

    def finish(self, explanation: str, several: bool = False) -> Any:
        if self.explains:
            return explanation.rstrip()
        for out, copy in self._copies:
            out[...] = self._kind.from_host(copy, out)
        results = []
        for _, _, _, out, _ in self._outs:
            results.append(out)
        for result, shape in self._results:
            if self._goes_by_host:
                result = self._kind.from_host(result, self._like)
            results.append(self._kind.finished(result, shape))
        return tuple(results) if several else results[0]
