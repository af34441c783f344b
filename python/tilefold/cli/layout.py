"""Telling a table's title, its header and its first row of data apart.

A line is left out as a title only if it cannot be a damaged row of data. Any other stays in the
table, where reading it fails with its line number.
"""

import dataclasses
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from .columns import find_name
from .dialect import Dialect
from .rows import Row, is_number, is_word, trimmed_rows
from .separator import find_separator

# The layout is judged from the top of the file; every row is then held to it.
SAMPLE_CHARACTERS = 1 << 16
SAMPLE_ROWS = 8

COMMENT = re.compile(r"\s*(#+(\s|$)|$)")


@dataclasses.dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # one for each column, and "" where it has none
    skip: int  # the lines above the data
    sample: list[Row]  # the first rows of the data
    first_sound_line: int  # the first row with all its numbers
    filled: int  # the columns that may hold something; separators at the rows' ends make the rest


def find_layout(lines: Sequence[str], dialect: Dialect, wanted: Sequence[str]) -> Layout:
    """`wanted` are the columns asked for: a row that holds their names is the header."""
    comments = list(itertools.takewhile(COMMENT.match, lines[dialect.skip :]))
    skip = dialect.skip + len(comments)
    top = lines[: sample_end(lines, skip)]
    separator = dialect.separator or find_separator([*comments[-1:], *top[skip:]], dialect)
    rows = trimmed_rows(top, separator, skip)
    if not rows:
        raise ValueError(f"it has no rows after line {skip}" if skip else "it has no rows")
    width, numeric = shape_of(rows)
    sound = next((row for row in rows if is_sound(row, width, numeric)), rows[-1])
    above = [row for row in rows if row.line < sound.line]

    filled = max(filled_cells(row) for row in rows if row.line >= sound.line)
    padded = [pad_names(row, filled, width) for row in above]
    header = None if dialect.header is False else find_header(padded, width, numeric, wanted)
    if header not in padded or header in above:
        filled = width
    if dialect.header and not header:
        header = next(row for row in rows if not is_title(row, separator, numeric))
    if header:
        data = [row for row in rows if row.line > header.line]
        names = [header.cells[0].lstrip("#"), *header.cells[1:]]
    else:
        titles = itertools.takewhile(lambda row: is_title(row, separator, numeric), above)
        data = rows if dialect.header is False else rows[len(list(titles)) :]
        if dialect.header is None:
            refuse_half_header(data[0], width, numeric)
        names = commented_names(comments, separator, width)
    if not data:
        raise ValueError("it has a header, but no rows")
    return Layout(separator, names, data[0].line - 1, data, sound.line, filled)


def sample_end(lines: Sequence[str], start: int) -> int:
    characters = rows = 0
    for end in range(start, len(lines)):
        if characters > SAMPLE_CHARACTERS and rows > SAMPLE_ROWS:
            return end
        if any(map(str.isalnum, lines[end])):
            characters += len(lines[end])
            rows += 1
    return len(lines)


def shape_of(rows: Sequence[Row]) -> tuple[int, list[int]]:
    """The usual count of cells, and the columns that usually hold numbers."""
    numbered = [row.cells for row in rows if any(map(is_number, row.cells))]
    votes: defaultdict[int, float] = defaultdict(float)
    for cells in numbered:
        votes[len(cells)] += sum(map(is_number, cells)) / len(cells)  # prose counts for little
    ties = Counter(len(row.cells) for row in rows)
    width = max(reversed(ties), key=lambda width: (votes[width], ties[width]))
    full = [cells for cells in numbered if len(cells) == width]
    numbers = Counter(place for cells in full for place in range(width) if is_number(cells[place]))
    return width, sorted(place for place, count in numbers.items() if 2 * count >= len(full))


def filled_cells(row: Row) -> int:
    return max((place + 1 for place, cell in enumerate(row.cells) if cell), default=0)


def pad_names(row: Row, filled: int, width: int) -> Row:
    """A header may lack the separators that end the rows below it, or have more."""
    if len(row.cells) == width or filled_cells(row) != filled or filled > width:
        return row
    return Row(row.line, row.cells[:filled] + [""] * (width - filled))


def is_sound(row: Row, width: int, numeric: Sequence[int]) -> bool:
    if len(row.cells) != width or not numeric:
        return False
    return all(is_number(row.cells[place]) for place in numeric)


def find_header(
    above: Sequence[Row], width: int, numeric: Sequence[int], wanted: Sequence[str]
) -> Row | None:
    full = [row for row in above if len(row.cells) == width]
    names = [name for name in wanted if name and not re.fullmatch(r"[0-9-]+", name)]
    for row in reversed(full):
        if names and all(find_name(name, row.cells) for name in names):
            return row
    for row in full:
        cells = [row.cells[place] for place in numeric]
        padded_title = any(numeric) and not any(row.cells[1:])
        if any(map(is_word, cells)) and not any(map(is_number, cells)) and not padded_title:
            return row
    return None


def is_title(row: Row, separator: str, numeric: Sequence[int]) -> bool:
    """With no header below it, a title must start with a word where rows start with a number."""
    if 0 not in numeric or not is_word(row.cells[0]):
        return False
    return not any(map(is_number, row.cells)) if separator == " " else not any(row.cells[1:])


def refuse_half_header(row: Row, width: int, numeric: Sequence[int]) -> None:
    if len(row.cells) != width:
        return
    for place in numeric:
        if not is_number(row.cells[place]):
            raise ValueError(
                f"line {row.line} may be a header, or a row whose cell {row.cells[place]!r} in "
                f"column {place + 1} is not a number. Say which with --header yes or --header no, "
                f"or leave it out with --skip {row.line}."
            )


def commented_names(comments: Sequence[str], separator: str, width: int) -> list[str]:
    """The names in `# x y`, which is how numpy.savetxt writes a header."""
    rows = trimmed_rows([line.lstrip("# ") for line in comments], separator)
    return rows[-1].cells if rows and len(rows[-1].cells) == width else [""] * width
