"""Finding what separates a table's cells, or saying why that cannot be known."""

import re
from collections.abc import Sequence

from .dialect import Dialect
from .rows import Row, is_number, is_word, trimmed_rows

MARKS = "\t;|,"  # the earlier wins a tie, since the later is likelier to stand inside a cell
GROUPED_BY_SPACES = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,]\d+)?")


def find_separator(lines: Sequence[str], dialect: Dialect) -> str:
    """The mark that puts the most digits of `lines` into cells that are numbers."""
    data = data_lines(lines)
    digits = {mark: digits_in_numbers(trimmed_rows(data, mark)) for mark in MARKS + " "}
    marks = [mark for mark in MARKS if digits[mark]]
    if not marks:
        return spaces_or_one_column(lines, data, dialect) if digits[" "] else one_column(dialect)
    best = max(marks, key=lambda mark: digits[mark])
    if best == "," and commas_fit_inside_numbers(data):
        return settle_commas(lines, data, dialect)
    rivals = [mark for mark in marks if has_header(lines, data, mark)]
    if rivals and best not in rivals:
        raise ValueError(
            f"the header seems to be separated by {rivals[0]!r}, but the rows by {best!r}. "
            "Say which with --separator."
        )
    return best


def data_lines(lines: Sequence[str]) -> list[str]:
    """Lines that can hardly be a title: those with digits, and either no letter or a late place."""
    numbered = [line.strip() for line in lines if re.search(r"\d", line)]
    half = len(numbered) // 2
    return [line for line in numbered[:half] if not any(map(str.isalpha, line))] + numbered[half:]


def digits_in_numbers(rows: Sequence[Row]) -> int:
    """0 unless at least half of the rows were split."""
    divided = [row.cells for row in rows if len(row.cells) > 1]
    if 2 * len(divided) < len(rows):
        return 0
    numbers = "".join(cell for cells in divided for cell in cells if is_number(cell))
    return sum(map(str.isdigit, numbers))


def words_above(lines: Sequence[str], mark: str) -> list[str]:
    """The cells of the last row that holds no number, which is the header if there is one."""
    rows = trimmed_rows([line.lstrip("# ") for line in lines], mark)
    return next((row.cells for row in reversed(rows) if is_wording(row)), [])


def is_wording(row: Row) -> bool:
    return any(map(is_word, row.cells)) and not any(map(is_number, row.cells))


def has_header(lines: Sequence[str], data: Sequence[str], mark: str) -> bool:
    width = len(words_above(lines, mark))
    return width > 1 and any(len(row.cells) == width for row in trimmed_rows(data, mark))


def commas_fit_inside_numbers(data: Sequence[str]) -> bool:
    words = (word for line in data for word in line.split() if "," in word)
    # 1,5 or 1,234.5 or 1.234,5; or the end of 1 234,5
    inside = r"[-+]?(\d+,\d+([eE][-+]?\d+)?|[1-9]\d{0,2}((,\d{3})+(\.\d+)?|(\.\d{3})+,\d+))"
    return all(re.fullmatch(inside, word) for word in words)


def settle_commas(lines: Sequence[str], data: Sequence[str], dialect: Dialect) -> str:
    """Every comma could be a separator, or a mark inside a number."""
    spaced = any(len(line.split()) > 1 for line in data)
    if "," in (dialect.decimal, dialect.thousands):
        return spaces_or_one_column(lines, data, dialect) if spaced else one_column(dialect)
    # "Length, mm" may well be one name, but "x,y" is two.
    names = ",".join(words_above(lines, ","))
    tight = any(line.replace('"', "").strip("# \n") == names for line in lines)
    if dialect.decimal or (tight and has_header(lines, data, ",")):
        return ","
    only_numbers = all(is_number(word) for line in data for word in line.split())
    if spaced and (only_numbers or has_header(lines, data, " ")):
        return spaces_or_one_column(lines, data, dialect)
    example = next(line for line in data if "," in line)
    raise ValueError(
        f"a comma in {example[:40]!r} may separate columns or be part of a number. "
        "Say which with --separator , or --decimal , or --thousands ,"
    )


def spaces_or_one_column(lines: Sequence[str], data: Sequence[str], dialect: Dialect) -> str:
    if not all(GROUPED_BY_SPACES.fullmatch(line) for line in data):
        return " "
    if dialect.thousands == " ":
        return ";"
    if len(words_above(lines, " ")) == 1:
        example = next(line for line in data if " " in line)
        raise ValueError(
            f"a space in {example[:40]!r} may separate columns or thousands. "
            "Say which with --separator space or --thousands space."
        )
    return " "


def one_column(dialect: Dialect) -> str:
    """A comma, unless a flag explains it, so that a stray `3,5` is reported as a long row."""
    return ";" if "," in (dialect.decimal, dialect.thousands) else ","
