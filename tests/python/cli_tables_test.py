"""Text tables give the clean file's numbers, or a message: never other numbers."""

import csv
import io
import re
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tilefold.cli import text as reader
from tilefold.cli.columns import Selection, split_list
from tilefold.cli.dialect import FLAGS, dialect_of

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)
CLEAN = [[1.5, -2], [30, 4.25]]


def read_noting(text, columns="", dtype=None, encoding="utf-8", **flags):
    """The table as (rows, columns), and the lines that were left out."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(text.encode(encoding))
        given = Namespace(
            **{name: {} for name in FLAGS} | {k: {"": str(x)} for k, x in flags.items()}
        )
        selection = Selection(split_list(columns), dtype)
        (table,), left_out = reader.read_table(
            Path(file.name), [selection], dialect_of(Path(), given)
        )
    return table.reshape(len(table), -1), [row.line for row in left_out]


def read(*arguments, **options):
    return read_noting(*arguments, **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,-2\n30,4.25\n",
        "1.5,-2\n30,4.25",
        "x, y\n1.5, -2\n30, 4.25\n",
        "x;y\r\n1,5;-2\r\n30;4,25\r\n",
        "1,5;-2\r30;4,25\r",
        "x\ty\n1,5\t-2\n30\t4,25\n",
        "x|y\n1.5|-2\n30|4.25\n",
        "   x     y\n 1.5    -2\n  30   4.25 \t\n",
        "1,5 -2,0\n3e1 4,25e0\n",
        "1,5 -2\n30 4,25\n",
        '"x","y"\n"1,5","-2"\n"30","4,25"\n',
        "\n\nx,y\n\n1.5,-2\n\n  \n30,4.25\n,\n\n",
        "Results of run 5\nx,y\n1.5,-2\n30,4.25\n",
        "Results,\n,\nx,y\n1.5,-2\n30,4.25\n",
        "Results, 2020\n\nx;y\n1,5;-2\n30;4,25\n",
        "Results of 3 runs, 2020\nx y\n1.5 -2\n30 4.25\n",
        "Results\n1.5,-2\n30,4.25\n",
        "sep=;\nx;y\n1,5;-2\n30;4,25\n",
        "# made 2020\n# 1 2\n1.5 -2\n30 4.25\n",
        "x,y,,\n1.5,-2,,\n30,4.25,,\n",
        ";x;y\n;1,5;-2\n;30;4,25\n",
        "x (m)  y (m)\n1.5 -2\n30 4.25\n",
        '"two\nlines",y\n+1.5,\u22122\n3E1,425e-2\n',
        "1.5,-2\t\n30,4.25\t\n",
    ],
)
def test_a_saved_table_gives_the_clean_numbers(text):
    assert read(text).tolist() == CLEAN


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("X,Y\n1.5,-2\n30,4.25\n", "x,y"),
        ("X,y,x\n0,-2,1.5\n0,4.25,30\n", "x,y"),
        ("x,name,y\n1.5,10115 Berlin Mitte,-2\n30,,4.25\n", "x,3"),
        ('name,x,y\n"a, b\nc",1.5,-2\nd;e,30,4.25\n', "2-"),
        ("ATOM 1 H5' 1.5 -2 9\nATOM 2 N 30 4.25 9\n", "4-5"),
        ("Results\n2020-01-01,1.5,-2\n2020-01-02,30,4.25\n", "2,3"),
        ("1 Jan 2020,1.5,-2\n2 Jan 2020,30,4.25\n", "2,3"),
        ("Sunspots, monthly\nx,y\n1.5,-2\n30,4.25\n", "x,y"),
        ("# x y\n1.5 -2\n30 4.25\n", "x,y"),
        ("#x,y\n1.5,-2\n30,4.25\n", "x,y"),
        (",x,y\n0,1.5,-2\n1,30,4.25\n", "x,y"),
        ("x,400\n1.5,-2\n30,4.25\n", "x,2"),
        ('"a, b",y-z\n1.5,-2\n30,4.25\n', '"a, b",y-z'),
    ],
)
def test_columns_by_name_number_and_range(text, columns):
    assert read(text, columns).tolist() == CLEAN


@pytest.mark.parametrize(
    ("text", "columns", "flag", "flags", "expected"),
    [
        ("1,5\n2,25\n", "", "--decimal ,", {"decimal": ","}, [[1.5], [2.25]]),
        ("1,5\n2,25\n", "", "--separator ,", {"separator": ","}, [[1, 5], [2, 25]]),
        ("x\n1,5\n2,25\n", "x", "--decimal ,", {"decimal": ","}, [[1.5], [2.25]]),
        ("Length, mm\n1,5\n", "1", "--decimal ,", {"decimal": ","}, [[1.5]]),
        ("1\n2\n3\n4,5\n", "", "--decimal ,", {"decimal": ","}, [[1], [2], [3], [4.5]]),
        ("1,234.5\n", "", "--thousands ,", {"thousands": ",", "decimal": "."}, [[1234.5]]),
        ('a,b\n"1,234",5\n', "a", "--thousands ,", {"thousands": ",", "decimal": "."}, [[1234]]),
        ("a;b\n1,234;5\n", "a", "--decimal ,", {"decimal": ","}, [[1.234]]),
        ("a;b\n1.234;5\n", "a", "--decimal .", {"decimal": "."}, [[1.234]]),
        ("a;b\n1.234;5,5\n", "a", "--thousands .", {"thousands": ".", "decimal": ","}, [[1234]]),
        ("a;b\n1\u00a0234,5;6\n", "a", "--thousands space", {"thousands": " "}, [[1234.5]]),
        ("x\n1 234\n2 345\n", "", "--thousands space", {"thousands": " "}, [[1234], [2345]]),
        ("nm,400,500\n1,2,3\n4,5,6\n", "2", "--header yes", {"header": "yes"}, [[2], [5]]),
        ("NA,400,500\n1,2,3\n4,5,6\n", "2", "--header no", {"header": "no"}, [[400], [2], [5]]),
        ("Title\nx\n1\n2\n", "", "--skip", {"skip": 1}, [[1], [2]]),
        ("Run,5\nname,x\na,1\n", "x", "--skip 1", {"skip": 1}, [[1]]),
        ("x y\n1 2\n3\t4\n", "1", "--separator space", {"separator": " "}, [[1], [3]]),
        ("1 234\n2 345\n", "", "--separator space", {"separator": " "}, [[1, 234], [2, 345]]),
        ("x,tags\n1,2;3\n", "1", "--separator", {"separator": ","}, [[1]]),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(text, columns, flag, flags, expected):
    with pytest.raises(ValueError, match=re.escape(flag)):
        read(text, columns)
    assert read(text, columns, **flags).tolist() == expected


def test_other_columns_settle_the_decimal_mark():
    assert read("a;b\n1,234;0,5\n", "a").tolist() == [[1.234]]
    assert read("a;b\n1.234;0.5\n", "a").tolist() == [[1.234]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n\n3,\n", "line 4, column 2 'y': the cell is empty"),
        ('x\n1\n""\n2\n', "line 3, column 1 'x': the cell is empty"),
        ("x,y\nNA,NA\n1,2\n", "line 2, column 1 'x': 'NA' is not a number"),
        ("x\nabc\n1\n", "line 2, column 1 'x': 'abc' is not a number"),
        ("N/A\n1\n2\n", "line 1 may be a header"),
        ("1.5,\n2.5,3\n4.5,5\n", "line 1 may be a header"),
        ("Berlin,\nParis,2\nRome,3\n", "line 1 may be a header"),
        ("x,y\n1,2\n3,1_0\n", "line 3, column 2 'y': '1_0' is not a number"),
        ("x;y\n1,5;2,5\n3.5;4\n", "line 3, column 1 'x': '3.5' is not a number where"),
        ("x,y\n1,2\n3,1e999\n", "line 3, column 2 'y': '1e999' is too large"),
        ("x,y\n1\n2,3\n4,5\n", "line 2 has 1 cell,"),
        ("1.5\n2.5,3\n4.5,5\n", "line 1 has 1 cell,"),
        ("x,y\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 cells"),
        ("x y\n1 2\n3 4\nthe end is here\n", "line 4 has 4 cells"),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3: a quote"),
        ("", "no rows"),
        ("x,y\n", "line 1"),
    ],
)
def test_damage_is_reported_with_its_line(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(text)


@pytest.mark.parametrize(
    ("columns", "message"),
    [("z", "1 'x', 2 'y'"), ("0", "from 1 to 3"), ("2-4", "no column 2-4"), ("y", "2 and 3")],
)
def test_a_wrong_column_is_explained(columns, message):
    with pytest.raises(ValueError, match=message):
        read("x,y,y\n1,2,3\n", columns)


def test_damage_far_below_the_top_is_found():
    with pytest.raises(ValueError, match="line 20002 has 1 cell"):
        read("x,y\n" + "1.5,2.5\n" * 20_000 + "3\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_text_is_read_in_the_encodings_that_spreadsheets_save(encoding):
    text = "Größe;Name;°C\r\n1,5;José;-2\r\n30;Zoë €;4,25\r\n"
    assert read(text, "größe,°C", encoding=encoding).tolist() == CLEAN


def test_an_accent_far_below_the_top_is_no_obstacle():
    text = "name,x\n" + "Smith,1\n" * 9000 + "José,2\n"
    assert read(text, "x", encoding="cp1252").sum() == 9002


def test_a_name_matches_however_its_accents_are_stored():
    assert read("e\u0301,y\n1,2\n", "\u00e9").tolist() == [[1]]


def test_a_workbook_is_not_taken_for_text():
    with pytest.raises(ValueError, match="not plain text"):
        read("PK\x03\x04\x14\0\0\0\x08\0" + "\0\x01" * 20)


def test_each_type_is_rounded_once():
    # Through float64 this lands on the tie between two float32s, and then on the wrong one.
    assert read("1.00000005960464477539062501\n", dtype="float32").item() == 1 + 2**-23
    assert read("9007199254740993\n+7\n", dtype="int64").tolist() == [[2**53 + 1], [7]]
    assert read("3.0\n1e3\n", dtype="int64").tolist() == [[3], [1000]]
    with pytest.raises(ValueError, match="line 2.*not an int64"):
        read("3\n2.5\n", dtype="int64")


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.17g}", "{:f}"])
def test_large_reals_read_back(form):
    reals = (10 ** np.random.default_rng(1).uniform(15, 25, 200)).tolist()
    assert read("\n".join(map(form.format, reals)))[:, 0].tolist() == reals


def test_nan_and_infinity_are_numbers():
    np.testing.assert_equal(read("x\nNaN\n-inf\n1\n")[:, 0], [np.nan, -np.inf, 1])


numbers = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-2000, 2000),
    st.integers(0, 99_999).map(lambda thousandths: thousandths / 1000),
)


@st.composite
def saved_tables(draw):
    """Numbers, their cells, the lines above them, and the flags that describe the file."""
    width = draw(st.integers(1, 4))
    table = draw(st.lists(st.lists(numbers, min_size=width, max_size=width), min_size=1))
    separator, decimal = draw(st.sampled_from(",;\t ")), draw(st.sampled_from(".,"))
    title = draw(st.sampled_from([[], ["Results"], ["Run 5 of 7, in 2020", ""]]))
    header = draw(st.booleans())
    top = title + [separator.join("abcd"[:width])] * header
    cells = [[repr(number).replace(".", decimal) for number in row] for row in table]
    flags = {"separator": separator, "decimal": decimal, "skip": len(title)}
    flags["header"] = "yes" if header else "no"
    return table, cells, top, flags


def text_of(top, cells, separator):
    body = io.StringIO()
    csv.writer(body, delimiter=separator).writerows(cells)
    return "".join(line + "\n" for line in top) + body.getvalue()


@seeded
@given(saved_tables())
def test_any_saved_table_gives_its_numbers_or_names_a_flag(saved):
    table, cells, top, flags = saved
    text = text_of(top, cells, flags["separator"])
    assert read(text, **flags).tolist() == table
    try:
        assert read(text).tolist() == table
    except ValueError as error:
        assert re.search("--(separator|decimal|thousands|header|skip|blank)", str(error))


@seeded
@given(saved_tables(), st.sampled_from(["NA", "?", "1.2.3", "12a", "#DIV/0!"]), st.data())
def test_a_damaged_cell_never_passes(saved, damage, data):
    _, cells, top, flags = saved
    row = data.draw(st.integers(0, len(cells) - 1))
    cells[row][data.draw(st.integers(0, len(cells[0]) - 1))] = damage
    text = text_of(top, cells, flags["separator"])
    with pytest.raises(ValueError):
        read(text)
    with pytest.raises(ValueError, match=f"line {len(top) + row + 1},"):
        read(text, **flags)


@pytest.mark.parametrize("text", ["x,y\n1.5,-2,\n30,4.25,\n", "x;y;;\n1,5;-2\n30;4,25\n"])
def test_separators_may_end_only_the_header_or_only_the_rows(text):
    assert read(text).tolist() == read(text, "x,y").tolist() == CLEAN


def test_a_cell_beyond_the_header_is_never_ignored():
    text = "x,y\n" + "1.5,-2,\n" * 20_000 + "1,5,-2\n"
    with pytest.raises(ValueError, match="line 20002 has a cell beyond"):
        read(text, "y")


def test_an_empty_line_in_one_column_may_be_a_missing_value():
    with pytest.raises(ValueError, match="line 3 is empty.*--blank skip"):
        read("x\n1\n\n3\n")
    assert read("x\n1\n\n3\n", blank="skip").tolist() == [[1], [3]]
    assert read("\nx\n1\n3\n\n\n").tolist() == [[1], [3]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("x,y\n1.5,-2\n,\n30,4.25\n", 3),
        ("x,y\n,\n1.5,-2\n30,4.25\n", 2),
        ('1.5,-2\n"",""\n30,4.25\n', 2),
        ("x\ty\n1.5\t-2\n\t\n30\t4.25\n", 3),
        ("x;y\n1,5;-2\n ; \n30;4,25\n", 3),
    ],
)
def test_a_row_of_missing_values_never_shifts_the_rows_below(text, line):
    with pytest.raises(ValueError, match=f"line {line} is empty.*--blank skip"):
        read(text)
    assert read(text, blank="skip").tolist() == CLEAN


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("region,2021,2022\nN,4.5,6\nS,7,8\n", "2"),
        ("region,2021,2022\nN,4.5,6\nS,7,8\n", "2021"),
        ("Sales\nregion;2020;2010;2000\nN;4,5;6;1\nS;7;8;2\n", "2"),
        (",1999,2000\nN,4.5,6\nS,7,8\n", "2"),
        ("2021\t2022\n4.5\t6\n7\t8\n", "1"),
    ],
)
def test_years_are_a_header(text, columns):
    assert read(text, columns).tolist() == [[4.5], [7]]


@pytest.mark.parametrize(
    "text",
    [
        "region,2021\nN,4.5\nS,7\n",
        "sample,400,500\na,4.5,0.5\nb,7.0,0.25\n",
        "day,1,2,3\nN,4.5,6,1\nS,7,8,2\n",
        ",0,1\n0,4.5,1.5\n1,7.0,2.5\n",
        "0,1,2\n3,4.5,5\n6,7,1\n",
    ],
)
def test_other_numbers_that_may_be_a_header_are_asked_about(text):
    with pytest.raises(ValueError, match="line 1 may be a header"):
        read(text, "2-2")
    assert read(text, "2-2", header="yes").tolist() == [[4.5], [7]]


@pytest.mark.parametrize(
    "text", ["a,2001,2005\nb,1990,1999\n", "a,1,2\nb,3,4\n", "a,0,0\nb,.1,.2\n"]
)
def test_a_first_row_like_the_others_is_data(text):
    assert len(read(text, "2")) == 2


def test_digits_that_name_another_column_are_asked_about():
    with pytest.raises(ValueError, match="1-1 or 2-2"):
        read("0,1,2\n5,6,7\n", "1", header="yes")
    assert read("0,1,2\n5,6,7\n", "0,2-2", header="yes").tolist() == [[5, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "Tag;Menge\n03.2025;2.450\n04.2025;310\n",
        "Zeit;Menge\n17.45;2.450\n18.15;0\n",
        "Tag\tMenge\n03.2025\t2.450\n04.2025\t310\n",
        "Nr,Menge\n1.1,2.450\n1.2,310\n",
        'Ids,Menge\n"1,2","2,450"\n"3,4",310\n',
    ],
)
@pytest.mark.parametrize("columns", ["Menge", "2,1"])
def test_dates_times_and_lists_do_not_settle_the_decimal_mark(text, columns):
    with pytest.raises(ValueError, match="line 2, column 2.*two readings"):
        read(text, columns)
    assert read(text, "Menge", thousands="," if '"' in text else ".")[0] == 2450


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("n,x\na,5\nb,7\nSum,12\n", [4]),
        ("n,x\n2020,5\n2021,7\n,\nTOTAL:,12\n,\n\n", [5]),
        ("n;x\nAnna;5\nMax;7\nSumme;12,0\nMittelwert;6\nMax;7\n", [4, 5, 6]),
        ("n,x\na,5\nb,7\nAverage,6\n# end\n", [4, 5]),
        ("n,x,y\na,5,1\nb,7,2\nTotal,,3\n", [4]),
        (",n,x\n0,a,5\n1,b,7\n2,Total,12\n", [4]),
        ("n,x\nTotal,5\nTotal Recall,7\n", []),
        ("n,x\nmean,5\nstd,7\n", []),
        ("n,x\n1,5\n# 5,6\n2,7\n", [3]),
        ('n,x\n1,5\n#5,6\n  # a 5" disk,"\n2,7\n#end', [3, 4, 6]),
        ("n x\n1 5\n# 5 6\n2 7\n", [3]),
        ("x\n5\n# 6\n7\n# end\n", [3, 5]),
        ("n,x\n1,5\n####,7\n", []),
        ("n,x\n#1,5\n#2,7\n", []),
        ("n,x\n1,5\n#N/A,7\n", []),
        ('n,x\n"a\n# b",5\n"# c",7\n', []),
    ],
)
def test_totals_and_comments_are_left_out(text, left_out):
    table, lines = read_noting(text, "x")
    assert (table.tolist(), lines) == ([[5], [7]], left_out)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,x\nBP,5\nShell,7\nTotal,9\n", "line 4, 'Total,9', may sum up"),
        ("n,x\na,5\nSubtotal,5\nb,7\nTotal,12\n", "line 5, 'Total,12', may sum up"),
        ("n,x\na,5\nb,7\n,12\n", "line 4, ',12', may sum up"),
        ("n,x\na,5\nb,7\nTotal sales,12\n", "line 4, 'Total sales,12', may sum up"),
        ("n,x\n2020,5\n2021,7\nYhteensä,12\n", "line 4, 'Yhteensä,12', may sum up"),
        ("n,x\nTotal,12\na,5\nb,7\n", "line 2, 'Total,12', may sum up"),
        ("n,x\na,5\n#b,6\nc,7\n", "line 3 may be a comment"),
        ("x,y\na,1,2\nb,3,4\n", "line 1 has one name fewer than the rows' 3 cells"),
        ('"x" "y"\n"1" 1.5 2\n"2" 3 4\n', "line 1 has one name fewer than the rows' 3 cells"),
        ("x\na;1\nb;3\n", "line 1 has one name fewer"),
        ("n,x\na,5%\nb,7%\n", "line 2, column 2 'x': '5%' is not a number. Save"),
        ("n;x\na;5,5 %\nb;7 %\n", "line 2, column 2 'x': '5,5 %' is not a number. Save"),
        ("x\n$5\n$7\n", "line 2, column 1 'x': '$5' is not a number. Save"),
        ("n;x\na;5 kg\nb;7 kg\n", "line 2, column 2 'x': '5 kg' is not a number"),
        ("n,x\n1,a\n2,b\n", "'a' is not a number. Choose columns of numbers"),
        ("n,x\n", "line 1 is a header, and no rows follow"),
        ("x\n1\n9007199254740993.0\n", "line 3, column 1 'x': '9007199254740993.0' would lose"),
        ("x\n1.700000000000000001e18\n", "line 2, column 1 'x': '1.700000000000000001e18' would"),
        ("x\n1\n0x1F\n", "line 3, column 1 'x': '0x1F' is not a number"),
    ],
)
def test_a_message_gives_the_line_and_the_cause(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(text, "x")


def test_a_row_may_be_of_any_length():
    assert read((",".join(["1.0000005"] * 20_000) + "\n") * 2).shape == (2, 20_000)
