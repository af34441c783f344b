"""Reading .npy, .npz and Parquet files. The arrays are `checked`, but may keep their own type."""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from . import spill
from .casting import checked, type_for
from .columns import listing, select, split_list
from .spill import Array


def checked_column(
    names: Sequence[str], place: int, column: Callable[[int], Array], dtype: str
) -> Array:
    try:
        return checked(column(place), dtype)
    except ValueError as error:
        raise ValueError(f"column {names[place] or place + 1!r}: {error}") from None


def gather(
    names: Sequence[str], wanted: Sequence[str], column: Callable[[int], Array], dtype: str
) -> Array:
    """One column as it is, or several side by side."""
    places = select(wanted, names) if wanted else range(len(names))
    columns = [checked_column(names, place, column, dtype) for place in places]
    if len({values.shape for values in columns}) != 1:
        raise ValueError(f"the columns differ in shape: {[values.shape for values in columns]}")
    if len(columns) == 1:
        return columns[0]
    return spill.stacked(columns, np.result_type(*(type_for(one, dtype) for one in columns)))


def choose(array: Array, selection: str, dtype: str) -> Array:
    """An array's columns are its fields, or else its last axis."""
    wanted = split_list(selection)
    if fields := array.dtype.names:
        return gather(fields, wanted, lambda place: array[fields[place]], dtype)
    if not wanted:
        return checked(array, dtype)
    table = array if array.ndim > 1 else array.reshape(-1, 1)
    names = [""] * table.shape[-1]
    column = np.moveaxis(table, -1, 0).__getitem__
    places = select(wanted, names)
    if len(places) == 1 or places != list(range(places[0], places[-1] + 1)):
        return gather(names, wanted, column, dtype)
    for place in places:  # neighbours need no copy
        checked_column(names, place, column, dtype)
    return table[..., places[0] : places[-1] + 1]


def read_npy(path: Path, selection: str, dtype: str) -> Array:
    """The file is mapped, not loaded."""
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise ValueError(f"it is not a whole .npy file of numbers ({error})") from None
    return choose(array, selection, dtype)


def read_npz(path: Path, selection: str, dtype: str) -> Array:
    """`selection` is ARRAYS or ARRAY:COLUMNS."""
    arrays, _, columns = selection.partition(":")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            names = archive.files
            if not arrays and len(names) != 1:
                raise ValueError(f"name one of its arrays, as in FILE:NAME: {listing(names)}")
            return gather(
                names,
                split_list(arrays),
                lambda place: choose(np.asarray(archive[names[place]]), columns, dtype),
                dtype,
            )
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"it is not a sound .npz file ({error})") from None


def read_parquet(path: Path, selection: str, dtype: str) -> Array:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(place: int) -> Array:
        values = file.read([names[place]]).column(0)
        if values.null_count:
            raise ValueError(f"value {np.argmax(values.is_null()) + 1} is empty")
        if pa.types.is_decimal(values.type):
            values = values.cast(pa.string()).cast(pa.float64())  # the direct cast misrounds
        elif not pa.types.is_primitive(values.type):
            raise ValueError(f"it holds {values.type}, not numbers")
        return np.asarray(values)

    with pq.ParquetFile(path) as file:
        # pandas stores a frame's index as a column.
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        return gather(names, split_list(selection), column, dtype)


READERS = {".npy": read_npy, ".npz": read_npz, ".parquet": read_parquet, ".pq": read_parquet}
