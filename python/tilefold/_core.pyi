from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy.typing as npt

# A DLPack capsule, which serves once.
_Capsule: TypeAlias = object
# Each value is an int, a float or a capsule.
_Data: TypeAlias = Mapping[str, object]
_Shape: TypeAlias = tuple[int | None, int | None]

version: str

class FormulaError(ValueError): ...

class Call:
    """Each method gives the explanation if the call `explains`. An empty formula is none."""

    def __init__(
        self,
        stream: int | None,  # None for the CPU
        device: int | None,  # None for the current one
        waits: bool,
        explains: bool,
        outputs: list[_Capsule],
        allocate: Callable[[list[int], str], _Capsule],  # where there are no outputs
        watch: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def reduce(
        self,
        formula: str,
        data: _Data,
        fold: Sequence[str],
        where: str,
        keep: int | None,
        offsets: _Capsule | None,
        dtype: str | None,
        shape: _Shape,
        /,
    ) -> str: ...
    def scan(
        self,
        formula: str,
        data: _Data,
        fold: str,
        decay: str,
        reverse: bool,
        exclusive: bool,
        offsets: _Capsule | None,
        dtype: str | None,
        shape: _Shape,
        /,
    ) -> str: ...
    def tabulate(self, formula: str, data: _Data, dtype: str | None, shape: _Shape, /) -> str: ...
    def scatter(
        self,
        formula: str,
        data: _Data,
        start: str,
        width: int,
        bins: int,
        where: str,
        accumulate: bool,
        dtype: str | None,
        shape: _Shape,
        /,
    ) -> str: ...
    def histogram(
        self,
        formula: str,
        data: _Data,
        bins: int | None,
        range: Sequence[float],
        edges: _Capsule | None,
        weight: str,
        where: str,
        accumulate: bool,
        dtype: str | None,
        shape: _Shape,
        /,
    ) -> str: ...
    def fourier(
        self,
        values: _Capsule,
        times: _Capsule | tuple[float, float, int] | None,
        frequencies: _Capsule | tuple[float, float, int] | None,
        transform: Callable[[npt.NDArray[Any], npt.NDArray[Any]], None],
        /,
    ) -> str: ...

# The name, architecture and bytes of each.
def list_gpus() -> list[tuple[str, int, int]]: ...
def cuda_version() -> int: ...
def nvrtc_version() -> str: ...
def load_cufft() -> None: ...
def cache_folder() -> Path | None: ...
