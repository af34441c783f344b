"""Lines of text, split into rows of cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# A number in any notation. It tells numbers from text before the decimal mark is known.
NUMBER = re.compile(
    r"[-+\u2212]?((\d+([.,]\d+|['\u2019 \u00a0\u202f]\d{3})*\.?|[.,]\d+)"
    r"(e[-+]?\d+)?|nan|inf(inity)?)",
    re.IGNORECASE,
)
# What stands where a number was meant to: a mistyped one, or a sign for a missing one.
FAILED_NUMBER = re.compile(r"[-+.,$€£]*\d.*|n/?a|null|none|[-?.]|#.*[!?]|#n/a|", re.IGNORECASE)


class Row(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: list[str]


def split(
    lines: Sequence[str], separator: str, skip: int = 0, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty, after the first `skip` lines.

    A space as the separator stands for any run of spaces and tabs.
    """
    rest = iter(lines[skip:])
    if separator == " ":
        rest = (line.replace("\t", " ").strip() for line in rest)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=strict)
    line = skip + 1
    try:
        for cells in reader:
            # A lone "" is how a table of one column spells an empty cell.
            if "".join(cells).strip() or lines[line - 1].strip() == '""':
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: a quote is out of place or left open ({error})") from None


def trimmed_rows(lines: Sequence[str], separator: str, skip: int = 0) -> list[Row]:
    rows = split(lines, separator, skip)
    return [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_number(cell) and not FAILED_NUMBER.fullmatch(cell)
