from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy.typing as npt

from ._job import Call
from ._setting import Setting

# A DLPack capsule, which serves once.
_Capsule: TypeAlias = object
# An array's dtype and shape.
_Form: TypeAlias = tuple[str, Sequence[int]]

version: str

class FormulaError(ValueError): ...

# Gives the explanation if the setting `explains`.
def run(
    call: Call,
    data: Mapping[str, int | float | _Capsule],
    guides: list[_Capsule],
    outputs: list[_Capsule],
    stream: int | None,  # None for the CPU
    device: int | None,  # None for the current one
    waits: bool,
    allocate: Callable[[list[int], str], _Capsule],  # where there are no outputs
    setting: Setting | None,
    transform: Callable[[npt.NDArray[Any], npt.NDArray[Any]], None],  # the CPU's FFT
    /,
) -> str: ...
def run_on_tensors(
    call: Call,
    data: Mapping[str, Any],
    exchange: _Capsule,  # DLPack's table of C functions
    plain_types: tuple[type, ...],
    empty: Callable[[list[int], str, Any], Any],
    require_gpu: Callable[[], None],
    /,
) -> list[Any] | None: ...

# The fields of _job.Outline.
def outline(
    call: Call, data: Mapping[str, int | float | _Form], guides: list[_Form], /
) -> tuple[list[Any], list[int], list[int | None], list[_Form]]: ...
def xla_handler(on_gpu: bool, /) -> object: ...
def scratch_peak() -> int: ...

# The name, architecture and bytes of each.
def list_gpus() -> list[tuple[str, int, int]]: ...
def cuda_version() -> int: ...
def nvrtc_version() -> str: ...
def load_cufft() -> None: ...
def cache_folder() -> Path | None: ...
