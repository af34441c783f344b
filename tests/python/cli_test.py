"""Each command against NumPy, through `main`."""

import io
import os
import shlex
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tilefold as tf
from tilefold.cli import main
from tilefold.cli.sources import parse_range

ATOMS = np.random.default_rng(1).normal(size=(40, 4))
POINTS, CHARGES = ATOMS[:, :3], ATOMS[:, 3]
DISTANCES = np.linalg.norm(POINTS[:, None] - POINTS, axis=-1)
TO_OTHERS = DISTANCES + np.diag([np.inf] * len(ATOMS))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("atoms.csv", ATOMS, delimiter=",", header="x,y,z,charge", comments="")
    return tmp_path


@pytest.fixture
def printed(capsys):
    def run(line):
        status = main(shlex.split(line))
        output, errors = capsys.readouterr()
        assert (status, errors) == (0, "")
        return output

    return run


@pytest.fixture
def table(printed):
    def run(line):
        header, _, rows = printed(line).partition("\n")
        return header, np.loadtxt(io.StringIO(rows), delimiter=",")

    return run


@pytest.fixture
def refused(capsys):
    def run(line):
        status = main(shlex.split(line))
        output, errors = capsys.readouterr()
        assert status in (1, 2) and not output and errors.count("tilefold:") == 1
        return errors

    return run


def test_reduce(table):
    header, potential = table(
        "reduce 'q[j] / dist(p[i], p[j])' p=atoms.csv:x,y,z --where 'i != j' q=atoms.csv:charge"
    )
    assert header == "sum"
    np.testing.assert_allclose(potential, (CHARGES / TO_OTHERS).sum(axis=1))


def test_several_folds_that_keep_several(table):
    header, best = table(
        "reduce 'dist(p[i], p[j])' p=atoms.csv:1-3 --where 'i != j' --fold min,argmin --keep 2"
    )
    assert header == "min_0,min_1,argmin_0,argmin_1"
    np.testing.assert_allclose(best[:, :2], np.sort(TO_OTHERS)[:, :2])
    np.testing.assert_equal(best[:, 2:], np.argsort(TO_OTHERS)[:, :2])


def test_scan(table):
    expected = [0]
    for charge in CHARGES:
        expected.append(0.9 * expected[-1] + 0.1 * charge)
    _, smooth = table("scan '0.1 * x[j]' x=atoms.csv:CHARGE --decay 0.9")
    np.testing.assert_allclose(smooth, expected[1:])


def test_histogram(table):
    counts, edges = np.histogram(DISTANCES[np.triu_indices(len(ATOMS), 1)], 6, (-1, 2))
    header, bins = table(
        "histogram 'dist(p[i], p[j])' p=atoms.csv:x,y,z --where 'i < j' --bins 6 --range -1e0 2"
    )
    assert header == "low,high,count"
    np.testing.assert_equal(bins.T, [edges[:-1], edges[1:], counts])


@pytest.mark.parametrize(
    ("flags", "times", "frequencies"),
    [
        ("", np.arange(40), np.arange(40) / 40),
        ("--times atoms.csv:x --frequencies -2:2:0.1", ATOMS[:, 0], np.arange(-20, 20) / 10),
        ("--times 5:25:0.5 --frequencies 0.3,-1", np.arange(5, 25, 0.5), np.array([0.3, -1])),
    ],
)
def test_fourier(table, flags, times, frequencies):
    sums = np.exp(-2j * np.pi * np.outer(frequencies, times)) @ (CHARGES - CHARGES.mean())
    header, spectrum = table(f"fourier atoms.csv:charge --demean {flags}")
    assert header == "frequency,real,imag,magnitude"
    np.testing.assert_allclose(
        spectrum.T, [frequencies, sums.real, sums.imag, abs(sums)], atol=1e-10
    )


def test_fourier_with_two_axes(table, printed):
    line = "fourier atoms.csv:charge --times atoms.csv:x,y --frequencies -1:1:1 --frequencies 0:3:1"
    header, spectrum = table(f"{line} --plot image.png")
    assert header.startswith("frequency_0,frequency_1,")
    sums = np.exp(-2j * np.pi * spectrum[:, :2] @ POINTS[:, :2].T) @ CHARGES
    assert spectrum[:, :2].tolist() == [[a, b] for a in (-1, 0) for b in (0, 1, 2)]
    np.testing.assert_allclose(spectrum[:, 2] + 1j * spectrum[:, 3], sums, atol=1e-12)
    _, spectrum = table("fourier atoms.csv --times 0:40:1 --times 0:4:1")
    np.testing.assert_allclose(spectrum[:, 2], np.fft.fft2(ATOMS).real.ravel(), atol=1e-12)


def test_a_periodic_mesh(table):
    _, mesh = table("scatter 1 p=atoms.csv:x,y --start p[j] --width 1 --bins 3,2 --periodic")
    counts = np.histogram2d(*(POINTS[:, :2] % (3, 2)).T, bins=(range(4), range(3)))[0]
    np.testing.assert_array_equal(mesh, counts)


def test_float32_leaves_the_times_exact(table):
    _, spectrum = table("fourier 1,1 --times 1e8,100000000.5 --frequencies 1 --dtype float32")
    assert spectrum[3] < 1e-5


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("reduce x[j] x=1,2,4 --fold sum,argmax", "sum,argmax 7,2"),
        ("reduce x[j] x=1,2,4 --offsets 0,1,3", "sum 1 6"),
        ("reduce -h[j]*a h=1,2 a=-2.5", "sum 7.5"),
        ("reduce j --shape _ 4 --where -j<-1", "sum 5"),
        ("reduce j --shape _ 9 --where 'j<2 or j>4' --where -j>-8 --where j!=6", "sum 13"),
        ("reduce x[j] x=9007199254740992,1 --dtype int64", "sum 9007199254740993"),
        ("scan x[j] x=1:4:1 --reverse --exclusive --fold prod", "prod 6 3 1"),
        ("tabulate n*i+j n=3 --shape 2 2", "value_0,value_1 0,1 3,4"),
        ("tabulate x[i] x=0.1,1e-30 --dtype float32", "value 0.1 1e-30"),
        ("tabulate x[i] x=1.00000005960464477539062501,2 --dtype float32", "value 1.0000001 2.0"),
        ("tabulate x[(at[i]+1)] x=5,6,7 at=1.0,-1", "value 7 5"),
        ("tabulate x[int64(t[i])]*t[i] x=5,6 t=1.5,0.5", "value 9.0 2.5"),
        ("scatter x[j] x=1,10 --start j --width 2 --bins 3", "sum 1 11 10"),
        ("histogram x[j] x=1,2 --edges 0,inf --weight x[j]", "low,high,weight 0.0,inf,3"),
    ],
)
def test_flags_and_their_output(printed, line, expected):
    assert printed(line).split() == expected.split()


def test_digits_read_back(table):
    np.testing.assert_equal(table("tabulate p[i] p=atoms.csv")[1], ATOMS)


@pytest.mark.parametrize(
    "source",
    [
        "all.npy:1-3",
        "points.NPY",
        "fields.npy:x,y,z",
        "arrays.npz:X,y,z",
        "arrays.npz:all:1-3",
        "atoms.parquet:x,2-3",
        "nested.parquet:x,y,4",
        "12:30.csv:x,y,z",
    ],
)
def test_kinds_of_file(table, folder, source):
    columns = dict(zip(["x", "y", "z", "charge"], ATOMS.T, strict=True))
    np.save("all.npy", ATOMS)
    np.save("points.npy", POINTS.astype(">f8"))
    (folder / "points.npy").rename("points.NPY")
    np.save("fields.npy", np.rec.fromarrays(ATOMS.T, names=list(columns)))
    np.savez("arrays.npz", all=ATOMS, **columns)
    pq.write_table(pa.table(columns | {"name": ["a"] * len(ATOMS)}), "atoms.parquet", 7)
    pq.write_table(pa.table({"pair": [{"x": 1, "y": 2}] * len(ATOMS)} | columns), "nested.parquet")
    (folder / "atoms.csv").rename("12:30.csv")
    np.testing.assert_equal(table(f"tabulate p[i] p={source}")[1], POINTS)


def test_what_is_left_out_is_said_once(capsys, folder):
    (folder / "a.csv").write_text("n,x\na,5\n# 5,6\nb,7\nSum,12\n")
    assert main(["reduce", "x[j] * y[j]", "x=a.csv:x", "y=./a.csv:2"]) == 0
    notes = (
        "tilefold: a.csv: left out line 3, '# 5,6'\ntilefold: a.csv: left out line 5, 'Sum,12'\n"
    )
    assert capsys.readouterr() == ("sum\n74\n", notes)


def test_a_pipe_serves_several_sources(printed):
    source, sink = os.pipe()
    os.write(sink, b"x,y\n1,0.5\n2,4\n")
    os.close(sink)
    with open(source):
        line = f"reduce x[j]*y[j] x=/dev/fd/{source}:x y=/dev/fd/{source}:y"
        assert printed(line) == "sum\n8.5\n"


def test_a_table_flag_can_name_its_file(printed, folder):
    (folder / "a.txt").write_text("7\n1,5\n")
    (folder / "b.txt").write_text("2,5\n")
    line = "reduce a[j]*b[j] a=a.txt b=b.txt --decimal , --skip a.txt=1 --skip 0"
    assert printed(line) == "sum\n3.75\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("reduce x[j] x=1,2 --nothing", "unknown argument '--nothing'"),
        ("reduce x[j] + 1 x=1,2", "in quotes"),
        ("reduce x[j] x=1,2 x=3,4", "twice"),
        ("reduce x[j] x=1,2 --fold sum --fo=max", "--fold is given twice"),
        ("reduce x[j] x=1,2 -o a.csv --output b.csv", "--output is given twice"),
        ("explain scan x[j] x=1,2 --reverse --reverse", "--reverse is given twice"),
        ("histogram x[j] x=1,2 --bins 2 --range 0 1 --range 0 2", "--range is given twice"),
        ("fourier atoms.csv:x --skip 0 --skip 1", "--skip is given twice"),
        ("fourier atoms.csv:x --skip atoms.csv=0 --skip ./atoms.csv=1", "twice for ./atoms.csv"),
        ("reduce 'sqr(x[j])' x=1,2", "sqrt"),
        ("reduce x[j] x=1,2 --fold =1+1", "fold"),
        ("reduce x[j] x=absent.csv:a", "no file 'absent.csv'"),
        ("reduce x[j] x=.", "directory"),
        ("reduce x[j] x=atoms.csv:w", "atoms.csv: there is no column 'w'"),
        ("reduce x[j] x=atoms.csv --skip many", "--skip cannot be 'many'"),
        ("reduce x[j] x=1:2", "start:end:step"),
        ("reduce x[j] x=2:1:1", "empty"),
        ("reduce x[j] x=1,2 --offsets 0,1.5", "value 2 is not an int64"),
        ("reduce x[j] x=1,1e999", "value 2 is too large"),
        ("histogram x[j] x=1,2 --range 0 3", "--bins"),
        ("fourier atoms.csv", "one column"),
        ("fourier objects.npy", "Python objects"),
        ("fourier objects.npz", "allow_pickle"),
        ("fourier holes.parquet:x", "column 1 'x': value 2 is empty"),
        ("fourier holes.parquet:name", "not numbers"),
        *[(f"fourier broken.{suffix}", "broken") for suffix in ("npy", "npz", "parquet")],
    ],
)
def test_a_mistake_gets_one_message(refused, folder, line, message):
    np.save("objects.npy", np.array([1, None]))
    np.savez("objects.npz", np.array([1, None]))
    pq.write_table(pa.table({"x": [1, None], "name": ["1", "2"]}), "holes.parquet")
    for suffix in ("npy", "npz", "parquet"):
        (folder / f"broken.{suffix}").write_text("1,2\n")
    assert message in refused(line)


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(-(10**9), 10**9), st.integers(-999, 999).filter(bool), st.integers(1, 10**6))
def test_a_range_leaves_out_its_end(start, step, count):
    end = start + step * count
    assert parse_range(f"{start}e-5:{end}e-5:{step}e-5").count == count
    assert parse_range(f"{start}e-5:{10 * end + np.sign(step)}e-6:{step}e-5").count == count + 1


def test_a_rounded_step_reaches_the_end():
    assert parse_range(f"0:1:{1 / 3}").count == 3


def test_explain_is_the_library_s_and_gets_even_ranges(printed):
    plan = tf.explain(tf.reduce, "x[j]", {"x": CHARGES})
    assert printed("explain reduce x[j] x=atoms.csv:4").strip() == plan.strip()
    plan = tf.explain(tf.fourier, CHARGES, times=ATOMS[:, 0], frequencies=tf.even(1, 5e-5, 400_000))
    line = "explain fourier atoms.csv:4 --times atoms.csv:1 --frequencies 1:21:5e-5"
    assert printed(line).strip() == plan.strip()


def test_info_help_and_version(printed):
    assert ("NVRTC" in printed("info")) == (tf._core.cuda_version() > 0)
    assert "--decay" in printed("explain scan --help")
    assert tf.__version__ in printed("--version")


def test_the_gpu_gives_the_same_or_says_what_is_missing(printed, refused):
    line = "reduce x[j] x=1,2 --device gpu"
    assert printed(line) == "sum\n3\n" if tf.has_gpu() else "GPU" in refused(line)


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "tilefold", "tabulate", "i", "--shape", "1000000", "_"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"value\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_npy_job_imports_no_slow_library():
    np.save("x.npy", CHARGES)
    program = (
        "import sys, tilefold.cli; tilefold.cli.main(['reduce', 'x[j]', 'x=x.npy']);"
        "print({'pandas', 'matplotlib', 'pyarrow', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split()[::2] == [
        b"sum",
        b"set()",
    ]
