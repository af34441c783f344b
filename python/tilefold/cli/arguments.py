"""The commands, their flags and their help."""

import argparse
import functools
import os
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import tilefold as tf

from .._options import TABLE
from .dialect import FLAGS
from .mpi import ALONE_FLAG

SOURCES = """\
a SOURCE is one of:
  2.5                  a number; 3 is an integer
  1,1.25,2             a list
  0:2:0.1              a range start:end:step, which leaves out its end
  table.csv            all of a text table, or of a .npy, .npz or .parquet file
  table.csv:x,y,6-8    columns by name, number or range, counted from 1"""

EXAMPLES = """\
examples:
  tilefold reduce 'q[j] / dist(p[i], p[j])' p=atoms.csv:x,y,z q=atoms.csv:charge --where 'i != j'
  tilefold scan '0.1 * x[j]' x=series.csv:value --decay 0.9 -o smooth.csv
  tilefold fourier star.csv:mag --times star.csv:t --frequencies 1:21:5e-5 --demean --plot star.png

`tilefold COMMAND --help` lists a command's flags."""

KEEP_LINES = argparse.RawDescriptionHelpFormatter


class Once(argparse.Action):
    """Stores a flag's value, or True if it takes none. argparse would let a repeat win."""

    is_given = False

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if self.is_given:
            parser.error(f"{flag} is given twice")
        self.is_given = bool(flag)
        setattr(namespace, self.dest, True if self.nargs == 0 else value)


class OncePerFile(argparse.Action):
    """Gathers VALUE and FILE=VALUE as {real path: value}, with "" for all files."""

    def __call__(self, parser: Any, namespace: Any, text: Any, flag: str | None = None) -> None:
        file, _, value = text.rpartition("=")
        path = file and os.path.realpath(os.path.expanduser(str(unshield(file))))
        given = getattr(namespace, self.dest)
        if path in given:
            parser.error(f"{flag} is given twice{file and f' for {file}'}")
        setattr(namespace, self.dest, given | {path: value if file else unshield(text)})


class Joined(argparse.Action):
    """Joins the texts of a repeated flag, in the form that is its `const`."""

    def __call__(self, parser: Any, namespace: Any, text: Any, flag: str | None = None) -> None:
        earlier, own = getattr(namespace, self.dest), unshield(text)
        setattr(namespace, self.dest, own if earlier is None else self.const.format(earlier, own))


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, Once)
        self.register("action", "store_true", functools.partial(Once, nargs=0, default=False))

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tilefold: {message}. See `{self.prog} --help`.\n")


def extent(text: str) -> int | None:
    return None if text == "_" else int(text)


def counts(text: str) -> int | tuple[int, ...]:
    return tuple(map(int, text.split(","))) if "," in text else int(text)


def number(text: str) -> float:
    """An integer keeps all its digits."""
    is_whole = re.fullmatch(r" ?[-+]?[0-9]+", text) and abs(int(text)) < 2**63
    return int(text) if is_whole else float(text)


# The calls' options that have a flag. --dtype is every command's, as it also types the data.
OPTIONS = [
    row
    for name, row in TABLE.items()
    if name not in ("accumulate", "axes", "batch", "dtype", "pairs", "segments")
]
FORMS: dict[str, dict[str, Any]] = {
    "integer": {"type": int},
    "counts": {"type": counts},
    "axis": {"action": "append"},
    "real": {"type": float},
    "flag": {"action": "store_true"},
    "extents": {"nargs": 2, "type": extent, "metavar": ("I", "J")},
    "ends": {"nargs": 2, "type": number, "metavar": ("LOW", "HIGH")},
}
JOINED = {"where": "({}) and ({})", "let": "{}; {}"}
BY_AXIS = ("bins", "range", "edges")


def add_formula(parser: Parser) -> None:
    parser.add_argument(
        "formula",
        metavar="FORMULA",
        help="such as 'q[j] / dist(p[i], p[j])', or several: 'mass = m[j]; moment = m[j] * p[j]'",
    )
    parser.add_argument(
        "bindings", metavar="NAME=SOURCE", nargs="*", default=[], help="the formula's data"
    )


def add_options(parser: Parser, call: str) -> None:
    for option in OPTIONS:
        if call not in option.calls.split():
            continue
        how: dict[str, Any] = {"metavar": option.placeholder} | FORMS.get(option.form, {})
        if option.name in JOINED:
            how |= {"action": Joined, "const": JOINED[option.name]}
        elif call == "histogram" and option.name in BY_AXIS:
            how |= {"action": "append"} | ({"type": int} if option.name == "bins" else {})
        elif option.name == "fold":
            how["default"] = "sum"
        elif call == "scatter" and option.name in ("start", "width", "bins"):
            how["required"] = True
        parser.add_argument(f"--{option.name}", help=option.help, **how)


def add_values(parser: Parser) -> None:
    parser.add_argument("values", metavar="SOURCE", help="the n values")
    parser.add_argument("--demean", action="store_true", help="subtract the values' mean first")


def add_shared(parser: Parser) -> None:
    flag = parser.add_argument
    flag("--device", choices=["cpu", "gpu"], default="cpu", help="by default cpu")
    flag(
        "--dtype",
        choices=["float32", "float64", "int64"],
        help="the type of real data and of the terms; by default float64, and integers stay int64",
    )
    flag("--memory", metavar="SIZE", help="the budget for a call's work, such as 2GB")
    flag("--progress", action="store_true", help="show it even if standard error is no terminal")
    flag(ALONE_FLAG, action="store_true", help="under mpirun or srun, ignore the other ranks")
    flag("-o", "--output", metavar="FILE", help="write a .csv or .npy file, not standard output")
    flag("--plot", metavar="FILE", help="also draw the result, as .png, .svg or .pdf")
    tables = parser.add_argument_group(
        "text tables", "Needed only where a message asks. Write FILE=VALUE to set one file alone."
    )
    for name, (placeholder, _, meaning) in FLAGS.items():
        tables.add_argument(
            f"--{name}", action=OncePerFile, default={}, metavar=placeholder, help=meaning
        )


CALLS = {
    "reduce": "fold a formula over j, for each i",
    "scan": "a running fold along j",
    "tabulate": "a formula at each i and j",
    "scatter": "sum a formula into a window of bins k",
    "histogram": "count a formula's values over all i and j",
    "fourier": "the sum of values[j] * exp(-2 pi I f times[j]), for each f",
}


def add_calls(commands: "argparse._SubParsersAction[Parser]") -> None:
    for name, summary in CALLS.items():
        parser = commands.add_parser(
            name, help=summary, description=summary, epilog=SOURCES, formatter_class=KEEP_LINES
        )
        parser.set_defaults(call=name)
        (add_values if name == "fourier" else add_formula)(parser)
        add_options(parser, name)
        add_shared(parser)


def build_parser() -> Parser:
    parser = Parser(
        prog="tilefold",
        description="Run a formula over tables and arrays.",
        epilog=EXAMPLES,
        formatter_class=KEEP_LINES,
    )
    parser.add_argument("--version", action="version", version=f"tilefold {tf.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    add_calls(commands)
    explain = commands.add_parser("explain", help="show the plan of a command above; run nothing")
    add_calls(explain.add_subparsers(metavar="COMMAND", required=True))
    commands.add_parser("info", help="devices, NVRTC, the cache, and how to mend what is missing")
    return parser


def several(formula: str) -> list[str]:
    """The formulas that stand apart by semicolons."""
    return [one for one in formula.split(";") if one.strip()] or [formula]


def shield(word: str) -> str:
    """argparse takes `-x[j]` and `-2:2:0.1` for flags, but not with a space in front."""
    is_flag = re.fullmatch(r"-o|-h|--[a-z-]*(=.*)?", word, re.DOTALL)
    return f" {word}" if word.startswith("-") and not is_flag else word


def unshield(value: object) -> object:
    if isinstance(value, list):
        return [unshield(item) for item in value]
    return value[1:] if isinstance(value, str) and value.startswith(" -") else value


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = build_parser()
    parsed, rest = parser.parse_known_args([shield(word) for word in words])
    # Bindings that follow a flag are left over.
    unknown = [word for word in rest if word.startswith("-") or "bindings" not in parsed]
    if unknown:
        parser.prog += f" {parsed.command}"
        parser.error(f"unknown argument {unshield(unknown[0])!r}")
    axes = len(several(parsed.formula)) if getattr(parsed, "call", "") == "histogram" else 0
    for name in BY_AXIS if axes else ():
        if (count := len(getattr(parsed, name) or ())) > 1 and count != axes:
            given = "twice" if count == 2 else f"{count} times"
            parser.error(f"--{name} is given {given}, but the histogram's axes number {axes}")
    if rest:
        parsed.bindings = [*parsed.bindings, *rest]
    return argparse.Namespace(**{name: unshield(value) for name, value in vars(parsed).items()})
