"""Drawing a result."""

import textwrap
import warnings
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .results import Histogram, Result, Series, Spectrum, as_rows, column_names, in_parts
from .spill import Array

MOST_LINES = 10  # the colours of Matplotlib's cycle; more columns make an image
MOST_MARKERS = 100
LABEL_WIDTH = 80
STYLE = {
    "text.parse_math": False,  # labels hold the user's text
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "agg.path.chunksize": 10_000,  # Agg refuses a longer jagged line in one piece
    "lines.linewidth": 1,
    "savefig.dpi": 150,
}


def draw(result: Result, subject: str, path: Path) -> None:
    """`subject` is the formula, or the source of a Fourier sum's values."""
    if any(values.size == 0 for values in result.columns().values()):
        raise ValueError("--plot: the result is empty")
    printable = "".join(letter if letter.isprintable() else " " for letter in subject)
    subject = textwrap.fill(printable, LABEL_WIDTH, max_lines=2, placeholder=" ...")
    with matplotlib.style.context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        match result:
            case Histogram():
                draw_histogram(figure.subplots(), result, subject)
            case Spectrum():
                draw_spectrum(figure.subplots(), result, subject)
            case Series():
                draw_series(figure, result, subject)
        figure.savefig(path)


def draw_line(axes: Axes, across: Array, up: Array, name: str = "") -> None:
    axes.plot(across, up, marker="." if len(across) <= MOST_MARKERS else "", label=name)


def draw_histogram(axes: Axes, histogram: Histogram, subject: str) -> None:
    if len(histogram.edges) > 1:
        raise ValueError("--plot draws a histogram of one axis only")
    (edges,), parts = histogram.edges, in_parts(histogram.values())
    heights = np.hstack([as_rows(part) for part in parts.values()])
    names = [each for name, part in parts.items() for each in column_names(name, part)]
    # A bin that reaches to infinity has no width to draw.
    finite = np.isfinite(edges)
    if np.count_nonzero(finite) < 2:
        raise ValueError("--plot: no bin has two finite edges")
    for name, column in zip(names, heights[finite[:-1] & finite[1:]].T, strict=True):
        axes.stairs(column, edges[finite], fill=len(names) == 1, label=name)
    if 1 < len(names) <= MOST_LINES:
        axes.legend(loc="upper right")
    axes.set(xlabel=subject, ylabel=histogram.name)


def draw_spectrum(axes: Axes, spectrum: Spectrum, subject: str) -> None:
    label = f"frequency (cycles per {spectrum.time_unit})"
    first, *others = spectrum.frequencies
    if not others:
        order = np.argsort(first)
        draw_line(axes, first[order], np.abs(spectrum.sums)[order])
        axes.set(title=subject, xlabel=label, ylabel="magnitude")
    elif spectrum.sums.ndim == 2:
        image = axes.pcolormesh(others[0], first, np.abs(spectrum.sums), rasterized=True)
        axes.figure.colorbar(image, label="magnitude")
        axes.set(title=subject, xlabel=f"second {label}", ylabel=f"first {label}")
    else:
        raise ValueError("--plot draws frequencies along one axis, or a grid of two ranges")


def draw_series(figure: Figure, series: Series, subject: str) -> None:
    """A panel for each fold, since a minimum and its index share no scale."""
    figure.suptitle(subject)
    arrays, is_grid = series.columns(), series.axes == "ij"
    panels = figure.subplots(len(arrays), squeeze=False)[:, 0]
    for axes, (name, array) in zip(panels, arrays.items(), strict=True):
        rows = as_rows(array)
        if is_grid or rows.shape[1] > MOST_LINES:
            figure.colorbar(axes.imshow(rows, aspect="auto"), label=name)
            across = "j" if is_grid and array.ndim == 2 else "column"
            axes.set(xlabel=across, ylabel=series.index)
            continue
        for label, column in zip(column_names(name, array), rows.T, strict=True):
            draw_line(axes, np.arange(len(column)), column, label)
        if rows.shape[1] > 1:
            axes.legend(loc="upper right")
        axes.set(xlabel=series.index, ylabel=name)
