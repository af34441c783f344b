"""A formula's data, from NAME=SOURCE arguments."""

import argparse
import contextlib
import re

import numpy as np

from .sources import Sources
from .spill import Array

FORMULA_FLAGS = ("where", "decay", "start", "weight")


def formulas_of(arguments: argparse.Namespace) -> list[str]:
    return [arguments.formula, *(getattr(arguments, flag, None) or "" for flag in FORMULA_FLAGS)]


def subscript_names(formula: str) -> set[str]:
    """The names that stand in a subscript, and in no function call within it."""
    names = set()
    in_subscript = [False]
    for name, bracket in re.findall(r"(\w*)\s*([][()]?)", formula):
        if name and bracket != "(" and in_subscript[-1]:
            names.add(name)
        if bracket == "[":
            in_subscript.append(True)
        elif bracket == "(":
            in_subscript.append(in_subscript[-1] and not name)
        elif bracket and len(in_subscript) > 1:
            in_subscript.pop()
    return names


def bind(
    arguments: argparse.Namespace, sources: Sources
) -> tuple[dict[str, Array | int | float], dict[str, str]]:
    """The data, and the type to read each of its arrays as."""
    integers = {name for formula in formulas_of(arguments) for name in subscript_names(formula)}
    data: dict[str, Array | int | float] = {}
    types = {}
    for binding in arguments.bindings:
        name, _, source = binding.partition("=")
        if not name.isidentifier() or not source:
            raise ValueError(
                f"{binding!r} is not NAME=SOURCE, such as x=table.csv:2 or a=2.5. "
                "If it is part of a formula, put the formula in quotes."
            )
        if name in data:
            raise ValueError(f"{name} is given twice")
        if name in integers:
            # Reals may be right here too, as in x[j * (t[j] > 0.5)]; the formula's check knows.
            with contextlib.suppress(ValueError):
                data[name], types[name] = sources.value(source, "int64"), "int64"
        if name not in data:
            types[name] = arguments.dtype or "float64"
            data[name] = sources.value(source, types[name])
    return data, {name: types[name] for name in data if isinstance(data[name], np.ndarray)}
