"""Each command as a call of the Python interface."""

import argparse
import dataclasses
import re
from collections.abc import Callable
from typing import Any

import numpy as np

import tilefold as tf

from .bindings import FORMULA_FLAGS, bind, formulas_of
from .casting import Array
from .results import Histogram, Result, Series, Spectrum
from .sources import Sources, parse_range

# Flags that the calls take as they are.
PLAIN_FLAGS = (*FORMULA_FLAGS, "keep", "reverse", "exclusive", "width", "bins", "dtype", "device")


@dataclasses.dataclass
class Job:
    call: Callable[..., Any]
    operands: tuple[Any, ...]
    options: dict[str, Any]
    present: Callable[[Any], Result]


def prepare(arguments: argparse.Namespace, sources: Sources) -> Job:
    if arguments.call == "fourier":
        return fourier(arguments, sources)
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    options = {name: flags[name] for name in PLAIN_FLAGS if name in flags}
    options |= {name: tuple(flags[name]) for name in ("shape", "range") if name in flags}
    if "offsets" in flags:
        options["offsets"] = sources.column(arguments.offsets, "int64", "--offsets")
    if arguments.call == "histogram":
        present = histogram(arguments, sources, options)
    else:
        present = series(arguments, options)
    operands = (arguments.formula, bind(arguments, sources))
    return Job(getattr(tf, arguments.call), operands, options, present)


def used_indices(arguments: argparse.Namespace) -> str:
    named = set(re.findall(r"\b[ij]\b(?!\s*\[)", " ".join(formulas_of(arguments))))
    extents = zip("ij", arguments.shape or (), strict=False)
    named |= {index for index, extent in extents if extent is not None}
    return "".join(sorted(named))


def series(arguments: argparse.Namespace, options: dict[str, Any]) -> Callable[[Any], Result]:
    """Adds the folds to `options`, and returns how to present the result."""
    names = ["sum" if arguments.call == "scatter" else "value"]
    if "fold" in arguments:
        names = [name.strip() for name in arguments.fold.split(",")]
        if len(set(names)) < len(names):
            raise ValueError(f"--fold {arguments.fold} names a fold twice")
        if len(names) > 1 and arguments.call == "scan":
            raise ValueError("a scan takes one --fold")
        options["fold"] = tuple(names) if len(names) > 1 else names[0]

    used, ragged = used_indices(arguments), "offsets" in options
    axes = {
        "reduce": "i" if "i" in used or ragged else "",
        "scan": "j" if ragged else used,
        "tabulate": used,
        "scatter": "k",
    }[arguments.call]

    def present(answer: Array | tuple[Array, ...]) -> Result:
        arrays = map(np.asarray, answer if isinstance(answer, tuple) else [answer])
        return Series(axes[:1] or "place", dict(zip(names, arrays, strict=True)), axes == "ij")

    return present


def histogram(
    arguments: argparse.Namespace, sources: Sources, options: dict[str, Any]
) -> Callable[[Any], Result]:
    """Adds the edges to `options`, and returns how to present the result."""
    given = [flag for flag in ("bins", "range", "edges") if getattr(arguments, flag) is not None]
    if given == ["edges"]:
        options["bins"] = sources.column(arguments.edges, "float64", "--edges")
    elif given != ["bins", "range"]:
        raise ValueError("a histogram needs either --bins N with --range LOW HIGH, or --edges")

    def present(heights: Array) -> Result:
        edges = options["bins"]
        if arguments.range:
            edges = np.linspace(arguments.range[0], arguments.range[1], arguments.bins + 1)
        return Histogram(edges, heights, "weight" if arguments.weight else "count")

    return present


def fourier(arguments: argparse.Namespace, sources: Sources) -> Job:
    values = sources.column(arguments.values, arguments.dtype or "float64", "the values")
    if arguments.demean and values.size:
        mean = values.mean(dtype=np.result_type(values, np.float64))
        values = values - mean.item()  # a Python number leaves float32 as it is

    options = {"device": arguments.device}
    axes = {"frequencies": np.arange(len(values)) / max(len(values), 1)}
    for axis in ("times", "frequencies"):
        if (source := getattr(arguments, axis)) is not None:
            # Axes are float64 whatever --dtype says: float32 dates would lose the phase.
            axes[axis] = sources.column(source, "float64", f"--{axis}")
            options[axis] = parse_range(source) or axes[axis]
    unit = "sample" if arguments.times is None else "unit of time"
    return Job(
        tf.fourier, (values,), options, lambda sums: Spectrum(axes["frequencies"], sums, unit)
    )
