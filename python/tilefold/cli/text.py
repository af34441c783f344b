"""Reading columns of numbers from a text table."""

from collections.abc import Sequence
from pathlib import Path

from .casting import BadValue
from .columns import find_name, select
from .dialect import Dialect
from .layout import Layout, find_layout
from .rows import is_word, split
from .spill import Array


def read_lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readlines()
    except UnicodeDecodeError:
        raise ValueError(
            "it is not UTF-8 text. Save it as CSV in UTF-8, or as .npy, .npz or .parquet."
        ) from None


def read_table(lines: Sequence[str], wanted: Sequence[str], dtype: str, dialect: Dialect) -> Array:
    """The wanted columns, or all if there are none, as (rows, columns)."""
    from .numerals import parse_numbers  # pyarrow is slow to import

    layout = find_layout(lines, dialect, wanted)
    places = named_columns(wanted, layout) if wanted else used_columns(lines, layout)
    cells: list[str] = []
    row_lines: list[int] = []
    for line, row in split(lines, layout.separator, layout.skip, strict=True):
        if len(row) != len(layout.names):
            raise ValueError(wrong_length(line, len(row), layout))
        if "".join(row[layout.filled :]).strip():
            raise ValueError(f"line {line} has a cell beyond the header's {layout.filled}")
        cells += [row[place] for place in places]
        row_lines.append(line)

    if len(layout.names) == 1 and not dialect.blank:
        refuse_gaps(lines, row_lines)

    others = [cell for row in layout.sample for cell in row.cells]
    try:
        numbers = parse_numbers(cells, dtype, dialect, others, layout.separator)
    except BadValue as bad:
        line, place = row_lines[bad.place // len(places)], places[bad.place % len(places)]
        column = f"{place + 1} {layout.names[place]!r}" if layout.names[place] else place + 1
        cell = cells[bad.place].strip()
        subject = repr(cell[:40]) if cell else "the cell"
        advice = skip_advice(line, layout)
        if not advice and not wanted and len(places) > 1 and line == row_lines[0]:
            advice = ". To leave a column out, list the others, as in FILE:2,3"
        raise ValueError(
            f"line {line}, column {column}: {subject} {bad.complaint}{advice}"
        ) from None
    return numbers.reshape(len(row_lines), len(places))


def refuse_gaps(lines: Sequence[str], row_lines: Sequence[int]) -> None:
    """In a table of one column, a spreadsheet saves an empty cell as an empty line."""
    for line in row_lines[:-1]:
        if not lines[line].strip():
            raise ValueError(
                f"line {line + 1} is empty, and may be a missing value. "
                "If it is not, say --blank skip"
            )


def named_columns(wanted: Sequence[str], layout: Layout) -> list[int]:
    try:
        return select(wanted, layout.names)
    except ValueError as error:
        for line, cells in layout.sample:
            if line > 1 and any(find_name(name, cells) for name in wanted if is_word(name)):
                advice = f"If line {line} is the header, say --skip {line - 1}."
                raise ValueError(f"{error} {advice}") from None
        raise


def used_columns(lines: Sequence[str], layout: Layout) -> list[int]:
    """All but those with no name and no content, which separators at a line's ends make."""
    unused = {place for place, name in enumerate(layout.names) if not name}
    for _, row in split(lines, layout.separator, layout.skip):
        unused -= {place for place in unused if place < len(row) and row[place].strip()}
        if not unused:
            break
    return [place for place in range(len(layout.names)) if place not in unused] or [0]


def wrong_length(line: int, length: int, layout: Layout) -> str:
    width = len(layout.names)
    message = f"line {line} has {length} cell{'s' * (length != 1)}, but the table has {width} a row"
    if layout.separator == "\t":
        message += ". If any run of spaces and tabs separates cells, say --separator space"
    if advice := skip_advice(line, layout):
        return message + advice
    if layout.separator == "," and width == 1:
        return f"{message}. If its comma is part of a number, say --decimal , or --thousands ,"
    return message


def skip_advice(line: int, layout: Layout) -> str:
    if line >= layout.first_sound_line:
        return ""
    return (
        f". If it is not data, --skip N leaves out N lines; "
        f"the numbers start after line {layout.first_sound_line - 1}"
    )
