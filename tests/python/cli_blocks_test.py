"""A long text table is read in blocks, whose ends change no number and no message."""

from argparse import Namespace

import numpy as np
import pytest
from cli_tables_test import read, read_noting

from tilefold.cli import text as reader
from tilefold.cli.columns import Selection
from tilefold.cli.dialect import FLAGS, dialect_of


@pytest.fixture
def small_blocks(monkeypatch):
    """Whether pyarrow took each block."""
    sizes = {"MOST_SAMPLE_ROWS": 8, "BLOCK_CHARACTERS": 40, "FOOTER_LINES": 3}
    for name, size in {**sizes, "LEAST_CHARACTERS_A_COLUMN": 1}.items():
        monkeypatch.setattr(reader, name, size)
    taken, add_block = [], reader.Table.add_block

    def noting(table, text):
        count = add_block(table, text)
        taken.extend([count > 0] if text else [])
        return count

    monkeypatch.setattr(reader.Table, "add_block", noting)
    return taken


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("n,x,y", "é #1,{},{}.5"),
        ("n,x,y", "a,{},{}.5,"),
        ("n, x, y", "a, {}, {}.5\r"),
        ("n;x;y", "a;+{};{},5\n"),
        ("n,x,y", '"a, ""b""","{}","{}.5"'),
        ("n x y", "  a \t {}   {}.5 "),
    ],
)
def test_pyarrow_reads_all_but_the_last_rows(small_blocks, header, row):
    text = "\n".join([header, *(row.format(k, k) for k in range(50))])
    assert read(text, "x,y").tolist() == [[k, k + 0.5] for k in range(50)]
    assert len(small_blocks) > 5 and all(small_blocks)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",,", "is empty"),
        ("1,a", "has 2 cells"),
        ("1,1e999,a", "too large"),
        ("1,0x10,a", "not a number"),
        ("1,1-2,a", "not a number"),
        ('1,2,"a', "quote"),
    ],
)
def test_a_fault_in_any_block_is_given_its_line(small_blocks, row, message):
    for place in range(10, 30, 3):
        rows = ['1,2,"b\nc"'] * 5 + ['1,2,"b"'] * 25
        rows[place] = row
        with pytest.raises(ValueError, match=f"line {place + 7}\\b.*{message}"):
            read("\n".join(["x,y,n", *rows]), "y")


def test_comments_cells_of_many_lines_and_totals_may_lie_across_blocks(small_blocks):
    rows = [f'{k},"' + "1,a\n" * (k % 17) + '"' + "\n# 5,6" * (k % 9 == 0) for k in range(40)]
    table, left_out = read_noting("\n".join(["x,n", *rows, "40,a", "820,Total", *[","] * 99]), "x")
    assert (table[:, 0].tolist(), len(left_out)) == ([*range(41)], 6)


def test_selections_that_share_a_column_keep_their_own_types(small_blocks, tmp_path):
    (path := tmp_path / "a.csv").write_text("n,x\n" + "".join(f"{k},{k}.1\n" for k in range(60)))
    selections = [Selection(["x"], None), Selection(["n"], None), Selection([], "float32")]
    dialect = dialect_of(path, Namespace(**dict.fromkeys(FLAGS, {})))
    (x, n, both), _ = reader.read_table(path, selections, dialect)
    np.testing.assert_array_equal(x, [float(f"{k}.1") for k in range(60)], strict=True)
    np.testing.assert_array_equal(n, np.arange(60), strict=True)
    np.testing.assert_array_equal(both, np.c_[n, x].astype(np.float32), strict=True)


def test_a_late_block_may_make_a_column_real(small_blocks):
    assert read("x;n\n" + "1;a\n" * 50 + "2,5;b\n", "x").sum() == 52.5
    with pytest.raises(ValueError, match=f"{2**53 + 1} would lose digits"):
        read(f"{2**53 + 1}\n" + "1\n" * 50 + "2.5\n")
    for real, whole in ((2.5, 2**53 + 1), (2.5e30, -(2**70) - 1)):
        with pytest.raises(ValueError, match="line 51.*would lose digits"):
            read(f"{real}\n" * 50 + f"{whole}\n" + f"{real}\n" * 50)
