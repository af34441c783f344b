"""Each command as a call of the Python interface."""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tilefold as tf

from . import histograms, sources, spill
from .arguments import OPTIONS
from .bindings import bind, labelled, parse_bindings, used_indices
from .casting import as_reals, blaming, converted, type_for
from .mpi import World
from .results import Result, Series, Spectrum
from .sources import Source, parse_range
from .spill import Array

# Flags that the calls take as they are.
SHARED_FLAGS = ("device", "memory", "method")
PLAIN_FLAGS = [
    *SHARED_FLAGS,
    "dtype",
    *(option.name for option in OPTIONS if option.form not in ("arrays", "axis")),
]


@dataclasses.dataclass
class Job:
    call: Callable[..., Any]
    operands: tuple[Any, ...]
    options: dict[str, Any]
    present: Callable[[Any], Result]
    inputs: list[Path]
    read_as: dict[str, str] = dataclasses.field(default_factory=dict)
    found_ranges: list[tuple[float, float]] = dataclasses.field(default_factory=list)
    join: Callable[[Array], Array] | None = None  # makes the ranks' results one

    def run(self, **changes: Any) -> Any:
        answer = self.call(*self.operands, **self.options | changes)
        return answer if self.join is None else each(self.join, answer)


def each(change: Callable[[Array], Array], answer: Any) -> Any:
    if isinstance(answer, dict):
        return {name: each(change, own) for name, own in answer.items()}
    return tuple(map(change, answer)) if isinstance(answer, tuple) else change(answer)


def prepare(arguments: argparse.Namespace, world: World | None) -> Job:
    if arguments.call == "fourier":
        return fourier(arguments, world)
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    options = {name: flags[name] for name in PLAIN_FLAGS if name in flags}
    numbers, named = parse_bindings(arguments)
    guides = {"--offsets": Source(flags["offsets"], "int64")} if "offsets" in flags else {}
    for axis, text in enumerate(flags.get("edges", ())):
        guides["--edges" + " " * axis] = Source(text, axis_type(arguments))
    arrays, inputs = sources.read(named | guides, arguments)
    columns = [column(arrays.pop(flag), source, flag.strip()) for flag, source in guides.items()]
    formulas = labelled(arguments)
    formula: Any = formulas["value"] if list(formulas) == ["value"] else formulas
    found_ranges: list[tuple[float, float]] = []
    if arguments.call == "histogram":
        formula = tuple(formulas.values()) if len(formulas) > 1 else next(iter(formulas.values()))
        present = histograms.presenter(len(formulas), columns, options, found_ranges)
    else:
        options |= {"offsets": columns[0]} if columns else {}
        present = series(arguments, options)
    if arguments.call == "scan" and formula is formulas:
        raise ValueError("a scan takes one formula, with no name")
    data, read_as = bind(arrays, arguments)
    job = Job(
        getattr(tf, arguments.call),
        (formula, numbers | data),
        options,
        present,
        inputs,
        read_as,
        found_ranges,
    )
    if world:
        share_formula(job, arguments, world)
    return job


def axis_type(arguments: argparse.Namespace) -> str | None:
    """Times, frequencies and edges are never narrowed: float32 dates would lose the phase."""
    return "float64" if arguments.dtype == "float64" else None


def column(array: Array, source: Source, purpose: str) -> Array:
    if array.ndim != 1:
        raise ValueError(
            f"{purpose} must be one column, but {source.text!r} has the shape {array.shape}. "
            "Choose one, as in FILE:1."
        )
    return converted(array, type_for([array], source.dtype))


def share_formula(job: Job, arguments: argparse.Namespace, world: World) -> None:
    """Each rank takes an even share of i, or else of j."""
    used = "ij" if "offsets" in job.options else used_indices(arguments)
    if not used:
        return
    job.options |= {"comm": world.comm, "split": used[0]}
    if arguments.call == "scan" and "offsets" in job.options:
        job.join = world.overlaid
    elif arguments.call in ("scan", "tabulate") or (arguments.call, used) == ("reduce", "ij"):
        job.join = world.joined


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
        names = ["softmax"] if "softmax" in options else names

    used, ragged = used_indices(arguments), "offsets" in options
    axes = {
        "reduce": "i" if "i" in used or ragged else "",
        "scan": "j" if ragged else used,
        "tabulate": used,
        "scatter": "k",
    }[arguments.call]

    def present(answer: Any) -> Result:
        arrays = {}
        for label, own in answer.items() if isinstance(answer, dict) else [("", answer)]:
            for fold, array in zip(names, own if len(names) > 1 else [own], strict=True):
                name = f"{label}_{fold}" if label and len(names) > 1 else label or fold
                arrays[name] = np.asarray(array)
        return Series(axes[:1] or "place", arrays, axes)

    return present


def fourier(arguments: argparse.Namespace, world: World | None) -> Job:
    options = {name: getattr(arguments, name) for name in (*SHARED_FLAGS, "tol")}
    named = {"values": Source(arguments.values, arguments.dtype)}
    for axis in ("times", "frequencies"):
        texts = getattr(arguments, axis) or []
        spans = tuple(x for x in map(parse_range, texts) if x and float(x.start) == x.start)
        if texts and len(spans) == len(texts):
            options[axis] = spans if len(spans) > 1 else spans[0]
        elif len(texts) > 1:
            raise ValueError(f"--{axis} may be repeated only with ranges, one for each axis")
        elif texts:
            named[axis] = Source(texts[0], axis_type(arguments))
    arrays, inputs = sources.read(named, arguments)
    grids = [x for x in map(options.get, ("times", "frequencies")) if isinstance(x, tuple)]
    for name, source in named.items():
        array = arrays.pop(name)
        if name != "times":
            with blaming(source.text):
                array = as_reals(array, source.dtype)
        if name == "values" and ("times" in named or not grids):
            options[name] = column(array, source, "the values")
        else:
            options[name] = converted(array, type_for([array], source.dtype))

    values = options.pop("values")
    if arguments.demean and values.size:
        mean = values.mean(dtype=np.result_type(values, np.float64))
        # A Python number leaves float32 as it is.
        values = np.subtract(values, mean.item(), out=spill.zeros(values.shape, values.dtype))
    frequencies = options.get("frequencies")

    def present(sums: Array) -> Result:
        given = frequencies
        if given is None:
            given = tuple(tf.even(0, 1, count) for count in sums.shape)
        if isinstance(given, np.ndarray):
            axes = list(np.atleast_2d(given.T))
        else:
            spans = given if isinstance(given, tuple) else (given,)
            axes = [spill.steps(float(span.start), span.step, span.count) for span in spans]
        for axis in axes if frequencies is None else ():
            axis /= max(len(axis), 1)
        return Spectrum(axes, sums, "sample" if arguments.times is None else "unit of time")

    job = Job(tf.fourier, (values,), options, present, inputs)
    if world:
        share_fourier(job, world)
    return job


def share_fourier(job: Job, world: World) -> None:
    """Each rank takes an even share of the frequencies, or of the samples if they are more."""
    (values,) = job.operands
    may_be_fft = not any(isinstance(option, np.ndarray) for option in job.options.values())
    frequencies = job.options.get("frequencies", values)
    rows = len(frequencies[0] if isinstance(frequencies, tuple) else frequencies)
    by_samples = not may_be_fft and len(values) > rows
    axis = "times" if by_samples else "frequencies"
    job.options |= {"comm": world.comm, "split": axis}
    if isinstance(job.options.get(axis), np.ndarray):
        job.options[axis] = world.own(job.options[axis])
    if not by_samples:
        job.join = world.joined
