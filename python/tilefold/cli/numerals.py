"""Cells of text as numbers, correctly rounded to their type."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .casting import BadValue, checked, converted
from .dialect import OTHER_MARK, Dialect
from .spill import Array

THOUSANDS_PATTERNS = {",": ",", ".": r"\.", "'": "['\u2019]", " ": "[ \u00a0\u202f]"}
# 1,234 and 1.234: the mark may be a decimal mark, or set off thousands.
TWO_READINGS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
GROUPS = "[0-9'\u2019 \u00a0\u202f]*"
VOTING_CELLS = 10_000


def matches(cells: pa.Array, pattern: str) -> Array:
    found = pc.match_substring_regex(cells, pattern, ignore_case=True)
    return np.asarray(found, dtype=bool)


def tidy(cells: Sequence[str]) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
    return pc.replace_substring(trimmed, "\u2212", "-")


def proven_decimal(cells: pa.Array) -> str | None:
    """The mark that more cells can use only as a decimal mark."""
    cells = cells.filter(matches(cells, "[.,]"))[:VOTING_CELLS]
    certain = ~matches(cells, TWO_READINGS)
    points, commas = (
        np.count_nonzero(certain & matches(cells, rf"^[-+]?{GROUPS}[{mark}]\d+(e[-+]?\d+)?$"))
        for mark in ".,"
    )
    return "," if commas > points else "." if points else None


def find_decimal(cells: pa.Array, others: Sequence[str], separator: str) -> str:
    """`others` are cells from any column of the same table."""
    if mark := proven_decimal(cells) or proven_decimal(tidy(others)):
        return mark
    # Where semicolons separate, a point is as likely to set off thousands as a comma is elsewhere.
    doubted = "[.,]" if separator == ";" else ","
    doubtful = matches(cells, TWO_READINGS) & matches(cells, doubted)
    if doubtful.any():
        place = int(doubtful.argmax())
        mark = cells[place].as_py()[-4]
        raise BadValue(place, f"has two readings. Say --decimal {mark} or --thousands {mark}")
    return "."


def number_pattern(decimal: str, thousands: str | None) -> str:
    whole = r"\d+"
    if thousands:
        whole = rf"(\d+|[1-9]\d{{0,2}}({THOUSANDS_PATTERNS[thousands]}\d{{3}})+)"
    return rf"^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|nan|inf|infinity)$"


def complaint(cell: str, decimal: str) -> str:
    if not cell:
        return "is empty"
    for mark, pattern in THOUSANDS_PATTERNS.items():
        grouped = number_pattern(OTHER_MARK.get(mark, ".,"), mark)
        if re.search(pattern, cell) and re.match(grouped, cell, re.ASCII):
            name = {" ": "space", "'": '"\'"'}.get(mark, mark)
            return f"is not a number. If its digits are grouped, say --thousands {name}"
    if re.match(number_pattern(OTHER_MARK[decimal], None), cell, re.ASCII):
        return f"is not a number where the decimal mark is {decimal!r}. --decimal sets that mark"
    return "is not a number"


def parse_numbers(
    texts: Sequence[str], dtype: str, dialect: Dialect, others: Sequence[str], separator: str
) -> Array:
    """Raises BadValue for the first cell that is not exactly a number of this type."""
    cells = tidy(texts)
    decimal = dialect.decimal or find_decimal(cells, others, separator)
    sound = matches(cells, number_pattern(decimal, dialect.thousands))
    if not sound.all():
        place = int(sound.argmin())
        raise BadValue(place, complaint(cells[place].as_py(), decimal))
    if dialect.thousands:
        cells = pc.replace_substring_regex(cells, THOUSANDS_PATTERNS[dialect.thousands], "")
    cells = pc.utf8_ltrim(pc.replace_substring(cells, decimal, "."), "+")
    if dtype == "int64":
        return parse_integers(cells)
    numbers = np.asarray(pc.cast(cells, dtype))
    for place in np.flatnonzero(np.isinf(numbers)).tolist():
        if "inf" not in texts[place].lower():
            raise BadValue(place, f"is too large for {dtype}")
    return numbers


def parse_integers(cells: pa.Array) -> Array:
    try:
        return np.asarray(pc.cast(cells, "int64"))
    except pa.ArrowInvalid:
        reals = np.asarray(pc.cast(cells, "float64"))  # as in 3.0 and 1e3
    inexact = np.abs(reals) >= 2**53
    if inexact.any():
        raise BadValue(int(inexact.argmax()), "cannot be read exactly as int64")
    return converted(checked(reals, "int64"), "int64")
