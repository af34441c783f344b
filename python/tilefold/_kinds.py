"""The kinds of array: how each library lends its memory, and makes a result.

Only a library that the program has imported can have made an array, so none is imported here.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from . import _core

Array: TypeAlias = Any
Placed: TypeAlias = tuple[Array, int | None]  # with its GPU, if it is on one

PER_THREAD_STREAM = 2  # cudaStreamPerThread
DLPACK_CUDA = 2
DTYPES = set(_core.dtypes)
HALF_FLOATS = ("float16", "bfloat16")
_NO_BFLOAT16 = "NumPy cannot take a bfloat16 result. Ask for float16 or float32"


def dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _check_plain(value: Any) -> None:
    """Refuses a value that means more than its numbers, which are all that NumPy would keep."""
    if isinstance(value, (list, tuple)):
        if not _PLAIN_ITEMS.issuperset(map(type, value)):
            for item in value:
                _check_plain(item)
        return
    own = type(value)
    if hasattr(own, "mask") and not callable(own.mask) and np.any(value.mask):
        raise TypeError("it has masked values. Pass its .filled(), and its .mask for `where`")
    for name in ("unit", "units"):
        is_own = hasattr(own, name) or name in getattr(value, "__dict__", ())
        if is_own and (unit := getattr(value, name)) is not None and str(unit) not in _NO_UNITS:
            raise TypeError(
                f"it has the unit {unit}. Convert all data to one system, and pass plain numbers"
            )


_PLAIN_ITEMS = {bool, int, float, complex, np.ndarray, np.float32, np.float64, np.int32, np.int64}
_NO_UNITS = ("", "dimensionless")


class Kind:
    """NumPy's arrays, and whatever converts to one. Errors here get the argument's name later."""

    name = "NumPy"
    has_stream = False  # if not, a call on the GPU must wait for its kernels
    tracer = ""  # the module that takes calls on traced arrays

    def __init__(self, library: Any) -> None:
        self.library = library
        self._dtypes: set[object] = set()

    def check_dtype(self, dtype: object) -> None:
        if dtype in self._dtypes:
            return
        if dtype_name(dtype) not in DTYPES:
            raise TypeError(
                f"its dtype is {dtype}; formulas take reals up to float64, integers, bool, complex"
            )
        self._dtypes.add(dtype)

    def is_traced(self, value: Any) -> bool:
        """Whether its library is recording, mapping or compiling what is done with it."""
        return False

    def detached(self, value: Any) -> Any:
        """The same numbers, with no gradient."""
        return value

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype, copy=False)

    def as_input(self, value: Any) -> Placed:
        if type(value) is not np.ndarray:
            _check_plain(value)
        array = np.asarray(value)
        if not self.is_lendable(array):
            array = array.astype(array.dtype.newbyteorder("="))
        self.check_dtype(array.dtype)
        # ml_dtypes adds bfloat16, which NumPy cannot lend.
        return array.astype(np.float32) if array.dtype.kind == "V" else array, None

    def as_output(self, value: Any) -> Placed:
        if not isinstance(value, np.ndarray) or np.ma.isMaskedArray(value):
            raise TypeError(
                f"it is a {type(value).__name__}, not a plain array that can be written"
            )
        _check_plain(value)
        if not value.flags.writeable:
            raise ValueError("it is read-only")
        if not self.is_lendable(value):
            raise ValueError("its elements must be aligned, and in this machine's byte order")
        self.check_dtype(value.dtype)
        if value.dtype.kind == "V":
            raise TypeError(_NO_BFLOAT16)
        return value, None

    @staticmethod
    def is_lendable(array: Array) -> bool:
        """DLPack counts strides in elements, which a field of a record may not allow."""
        flags, size = array.flags, array.itemsize or 1
        whole_steps = flags.c_contiguous or all(step % size == 0 for step in array.strides)
        return bool(array.dtype.isnative and flags.aligned and whole_steps)

    def will_change(self, out: Array) -> None:
        pass

    def stream_on(self, gpu: int | None) -> int:
        """On the current GPU, for None."""
        return PER_THREAD_STREAM

    def release_cache(self) -> None:
        """Gives back the GPU's memory that its library holds, but does not use."""

    def lend(self, array: Array) -> object:
        return array.__dlpack__(max_version=(1, 0))

    def empty(self, shape: list[int], dtype: str, like: Array) -> Array:
        if dtype == "bfloat16":
            raise TypeError(_NO_BFLOAT16)
        return np.empty(shape, dtype)

    def finished(self, result: Array, shape: list[int]) -> Array:
        return result if shape else result[()]

    def to_host(self, array: Array) -> Array:
        """It is float32 if the array is bfloat16."""
        return NUMPY.as_input(np.asarray(array))[0]

    def from_host(self, array: Array, like: Array) -> Array:
        return array


class Torch(Kind):
    name = "PyTorch"
    has_stream = True
    tracer = "._torch"

    def __init__(self, library: Any) -> None:
        super().__init__(library)
        self._forward = library.autograd.forward_ad
        self._is_transforming = library._C._are_functorch_transforms_active
        self._count_modes = library._C._len_torch_dispatch_stack
        self._count_function_modes = library._C._len_torch_function_stack
        self._is_jit_tracing = library._C._is_tracing
        self.plain = library.Tensor, library.nn.Parameter
        self.exchange = getattr(library.Tensor, "__dlpack_c_exchange_api__", None)
        self._by_name = {name: getattr(library, name) for name in DTYPES}
        self.lend = library.to_dlpack  # type: ignore[method-assign]

    def is_watched(self) -> bool:
        """Whether something records PyTorch's operators, and so must see a call as one."""
        if self._is_jit_tracing():
            raise ValueError(
                "torch.jit.trace cannot record a call. Use torch.compile or torch.export"
            )
        return bool(
            self._count_modes()
            or (
                self._count_function_modes()
                and self.library._ops._len_torch_dispatch_stack_pre_dispatch()
            )
        )

    def traces_all(self) -> bool:
        if self._is_transforming() or self._forward._current_level >= 0:
            return True
        may_watch = self._is_jit_tracing() or self._count_modes() or self._count_function_modes()
        return bool(may_watch and self.is_watched())

    def is_traced(self, value: Any) -> bool:
        return bool(
            (value.requires_grad and self.library.is_grad_enabled())
            or self.traces_all()
            or (
                type(value) not in self.plain
                and self.library._subclasses.fake_tensor.is_fake(value)
            )
        )

    def detached(self, value: Any) -> Any:
        return value.detach()

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(self._by_name[dtype])

    def as_input(self, value: Any) -> Placed:
        if value.dtype not in self._dtypes:
            self.check_dtype(value.dtype)
        if value.is_conj() or value.is_neg():  # which DLPack cannot say
            value = value.resolve_conj().resolve_neg()
        if value._is_zerotensor():  # a gradient with no memory
            value = self.library.zeros(value.shape, dtype=value.dtype, device=value.device)
        if value.layout is self.library.strided and value.numel():
            last = sum((n - 1) * step for n, step in zip(value.shape, value.stride(), strict=True))
            if (value.storage_offset() + last) * value.itemsize >= value.untyped_storage().nbytes():
                raise ValueError("its storage has been freed or made smaller")
        if value.is_cuda:
            return value, value.get_device()
        if not value.is_cpu:
            raise ValueError(f"it is on the device {value.device}, not a CPU or a CUDA GPU")
        return value, None

    def as_output(self, value: Any) -> Placed:
        placed = self.as_input(value)
        if placed[0] is not value:
            raise ValueError("it is a conjugated or negated view")
        return placed

    def will_change(self, out: Array) -> None:
        self.library.autograd.graph.increment_version(out)  # so that autograd sees it

    def release_cache(self) -> None:
        self.library.cuda.empty_cache()

    def stream_on(self, gpu: int | None) -> int:
        if gpu is None:  # but pinned memory may be being filled
            if not self.library.cuda.is_initialized():
                return PER_THREAD_STREAM
            gpu = self.library.cuda.current_device()
        # As Triton does: the public way makes an object, which takes several microseconds.
        return int(self.library._C._cuda_getCurrentRawStream(gpu))

    def empty(self, shape: list[int], dtype: str, like: Array) -> Array:
        wanted = self._by_name[dtype]
        if shape and like.dtype is wanted:  # a list or a dtype takes PyTorch a microsecond to read
            return like.new_empty(*shape)
        return like.new_empty(shape, dtype=wanted)

    def finished(self, result: Array, shape: list[int]) -> Array:
        return result

    def to_host(self, array: Array) -> Array:
        return (array.float() if array.dtype is self.library.bfloat16 else array).numpy(force=True)

    def from_host(self, array: Array, like: Array) -> Array:
        return self.library.as_tensor(array, device=like.device)


class CuPy(Kind):
    name = "CuPy"
    has_stream = True

    def as_input(self, value: Any) -> Placed:
        self.check_dtype(value.dtype)
        return value, value.device.id

    as_output = as_input

    def release_cache(self) -> None:
        self.library.get_default_memory_pool().free_all_blocks()

    def stream_on(self, gpu: int | None) -> int:
        return int(self.library.cuda.get_current_stream(gpu).ptr)

    def lend(self, array: Array) -> object:
        return array.__dlpack__(stream=-1)  # no wait: the call goes to CuPy's own stream

    def empty(self, shape: list[int], dtype: str, like: Array) -> Array:
        with like.device:
            return self.library.empty(shape, dtype)

    def finished(self, result: Array, shape: list[int]) -> Array:
        return result

    def to_host(self, array: Array) -> Array:
        return array.get()

    def from_host(self, array: Array, like: Array) -> Array:
        with like.device:
            return self.library.asarray(array)


class Jax(Kind):
    """JAX shows no stream. Unless it is told to keep them, it narrows 64-bit results."""

    name = "JAX"
    tracer = "._jax"

    def is_traced(self, value: Any) -> bool:
        return isinstance(value, self.library.core.Tracer)

    def detached(self, value: Any) -> Any:
        return self.library.lax.stop_gradient(value) if self.is_traced(value) else value

    def as_input(self, value: Any) -> Placed:
        if len(value.devices()) > 1:
            raise ValueError("it is spread over several devices")
        self.check_dtype(value.dtype)
        device, number = value.__dlpack_device__()
        return value, number if device == DLPACK_CUDA else None

    @contextmanager
    def _at_once(self) -> Iterator[None]:
        """Makes real arrays of 64 bits, even inside a function that JAX is tracing."""
        with self.library.enable_x64(True), self.library.ensure_compile_time_eval():
            yield

    def as_output(self, value: Any) -> Placed:
        raise TypeError("JAX's arrays cannot be changed")

    def lend(self, array: Array) -> object:
        return array.block_until_ready().__dlpack__()

    def empty(self, shape: list[int], dtype: str, like: Array) -> Array:
        # With no axis, it could be a constant that JAX shares.
        with self._at_once():
            return self.library.numpy.zeros(shape or [1], dtype, device=like.device)

    def finished(self, result: Array, shape: list[int]) -> Array:
        with self._at_once():
            return result.reshape(shape)

    def from_host(self, array: Array, like: Array) -> Array:
        with self._at_once():
            return self.library.device_put(array, None if like is None else like.device)


NUMPY = Kind(np)
_LIBRARIES = (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax))
BY_LIBRARY: dict[str, Kind] = {}
BY_TYPE: dict[type, Kind] = {}


def kind_of(value: object) -> Kind:
    if kind := BY_TYPE.get(type(value)):
        return kind
    kind = NUMPY
    for name, array_type, make in _LIBRARIES:
        if isinstance(value, getattr(sys.modules.get(name), array_type, ())):
            kind = BY_LIBRARY.setdefault(name, make(sys.modules[name]))
    BY_TYPE[type(value)] = kind
    return kind


def release_caches() -> None:
    """Of every library that the program has imported, whether or not a call has had its arrays."""
    for name, _, make in _LIBRARIES:
        if library := sys.modules.get(name):
            BY_LIBRARY.setdefault(name, make(library)).release_cache()
