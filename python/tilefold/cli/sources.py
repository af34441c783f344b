"""What an argument stands for: a number, a list, a range, or part of a file."""

import argparse
import functools
import math
import os
import re
from fractions import Fraction
from pathlib import Path

import numpy as np

import tilefold as tf
from tilefold._kinds import DTYPES, NUMPY

from . import spill
from .binary import READERS
from .casting import checked, converted
from .columns import split_list
from .dialect import dialect_of
from .spill import Array
from .text import read_lines, read_table

INTEGER = r"[-+]?[0-9]+"
REAL = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf|nan)"
# A step such as 0.3333333333333333 is meant to reach the end, not to stop just short of it.
STEP_ROUNDING = Fraction(1, 10**15)


def parse_number(text: str) -> int | float | None:
    if re.fullmatch(INTEGER, text):
        return int(text)
    return float(text) if re.fullmatch(REAL, text) else None


def parse_range(text: str) -> tf.even | None:
    if not re.fullmatch(f"{REAL}(:{REAL})+", text):
        return None
    numbers = [float(part) for part in text.split(":")]
    if len(numbers) != 3 or not all(map(math.isfinite, numbers)) or numbers[2] == 0:
        raise ValueError(f"{text}: a range is start:end:step, all finite, and its step is not 0")
    start, end, step = (Fraction(str(number)) for number in numbers)
    length = math.ceil((end - start) / step * (1 - STEP_ROUNDING))
    if not 0 < length < 2**53:
        raise ValueError(f"{text}: the range is {'empty' if length <= 0 else 'too long'}")
    return tf.even(float(start), float(step), length)


def split_path(text: str) -> tuple[Path, str]:
    """The longest part before a colon that names a file, and the rest."""
    ends = [colon.start() for colon in re.finditer(":", text)] + [len(text)]
    for end in reversed(ends):
        if os.path.exists(path := os.path.expanduser(text[:end])):
            return Path(path), text[end + 1 :]
    name = text.rpartition(":")[0] or text
    raise ValueError(f"there is no file {name!r}, and {text!r} is not a number, a list or a range")


class Sources:
    """Reads the sources of one command, and remembers which files they were."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.files: set[Path] = set()
        self.lines_of = functools.cache(read_lines)  # a pipe can be read only once

    def value(self, text: str, dtype: str) -> Array | int | float:
        """An array keeps its own type if a call can read that as `dtype`."""
        number = parse_number(text)
        if number is not None:
            return number
        array = self.array(text, dtype)
        if not (array.ndim and array.dtype.name in DTYPES and NUMPY.is_lendable(array)):
            array = converted(array, dtype)
        return array if array.ndim else array.item()

    def column(self, text: str, dtype: str, purpose: str) -> Array:
        array = self.array(text, dtype)
        if array.ndim != 1:
            raise ValueError(
                f"{purpose} must be one column, but {text!r} has the shape {array.shape}. "
                "Choose one, as in FILE:1."
            )
        return converted(array, dtype)

    def array(self, text: str, dtype: str) -> Array:
        if span := parse_range(text):
            listed = spill.steps(span.start, span.step, span.count)
        elif None not in (numbers := [parse_number(part.strip()) for part in text.split(",")]):
            listed = np.array(numbers)
        else:
            return self.read(*split_path(text), dtype)
        try:
            return checked(listed, dtype)
        except ValueError as error:
            raise ValueError(f"{text}: {error}") from None

    def read(self, path: Path, selection: str, dtype: str) -> Array:
        self.files.add(path)
        dialect = dialect_of(path, self.arguments)
        try:
            if reader := READERS.get(path.suffix.lower()):
                return reader(path, selection, dtype)
            table = read_table(self.lines_of(path), split_list(selection), dtype, dialect)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        return table[:, 0] if table.shape[1] == 1 else table
