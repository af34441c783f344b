from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ._job import Call
from ._setting import Setting

# A DLPack capsule, which serves once.
_Capsule: TypeAlias = object
# An array's dtype and shape.
_Form: TypeAlias = tuple[str, Sequence[int]]

version: str
dtypes: list[str]
# The fields of _options.Option.
options: list[tuple[str, str, str, str, str]]

class FormulaError(ValueError): ...

# Gives the explanation if the setting `explains`.
def run(
    call: Call,
    data: Mapping[str, complex | _Capsule | None],
    extras: list[_Capsule],  # the arrays of options, and those that derivatives take
    outputs: list[_Capsule],
    stream: int | None,  # None for the CPU
    device: int | None,  # None for the current one
    waits: bool,
    allocate: Callable[[list[int], str, bool], _Capsule],  # a result, or else a temporary array
    setting: Setting | None,
    /,
) -> str: ...
def run_on_tensors(
    call: Call,
    data: Mapping[str, Any],
    extras: list[Any],
    is_recorded: bool,
    exchange: _Capsule,  # DLPack's table of C functions
    plain_types: tuple[type, ...],
    empty: Callable[[list[int], str, Any], Any],
    require_gpu: Callable[[], None],
    /,
) -> list[Any] | None: ...

# The fields of _job.Description.
def describe(
    call: Call, data: Mapping[str, complex | _Form | None], extras: list[_Form], /
) -> tuple[list[Any], list[Any], bool, int]: ...

# Those of the data, and the indices.
def needed_names(words: list[str], /) -> tuple[list[str], str]: ...
def xla_handler(on_gpu: bool, /) -> object: ...
def end_xla_callbacks() -> None: ...
def scratch_peak() -> int: ...

# The name, architecture and bytes of each.
def list_gpus() -> list[tuple[str, int, int]]: ...
def cuda_version() -> int: ...
def nvrtc_version() -> str: ...
def load_cufft() -> None: ...
def cache_folder() -> Path | None: ...
