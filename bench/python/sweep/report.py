"""python -m sweep.report DEVICE FILE.csv FOLDER, from bench/python.

Plots each operation's sweeps into the folder, and prints the tables of docs/sweep.md.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from .limits import LEAST_US, STEP

SERIES = ["operation", "axis", "series"]
SIZES = ["elements", "items", "side"]


def read(file: Path, device: str) -> pd.DataFrame:
    cases = pd.read_csv(file)
    return cases.assign(
        share=100 * cases.ceiling_us / cases.us,
        fills=cases.ceiling_us >= LEAST_US[device],
    )


def summary(cases: pd.DataFrame) -> pd.DataFrame:
    of = cases[cases.fills].groupby("operation", sort=False)
    return pd.DataFrame(
        {
            "Cases": of.size(),
            "Median, %": of.share.median(),
            "Below half": of.share.agg(lambda shares: (shares < 50).sum()),
            "Neighbours": of.step.count(),
            f"Steps above {STEP}": of.step.agg(lambda ratios: (ratios > STEP).sum()),
        }
    )


def worst(cases: pd.DataFrame, count: int) -> pd.DataFrame:
    """The worst case of each of the worst series."""
    found = cases[cases.fills].sort_values("share").drop_duplicates(SERIES).head(count)
    return found[[*SERIES, "point", "us", "share"]]


def growth(cases: pd.DataFrame) -> Iterator[dict[str, object]]:
    """From the largest case with at most a tenth of the work, to the largest of all."""
    for (operation, _, name), series in cases[cases.axis.isin(SIZES)].groupby(SERIES, sort=False):
        last = series.iloc[-1]
        smaller = series[series.ceiling_us <= last.ceiling_us / 10]
        if smaller.empty:
            continue
        first = smaller.iloc[-1]
        yield {
            "Series": f"{operation}: {name}",
            "Work": last.ceiling_us / first.ceiling_us,
            "Time": last.us / first.us,
            "Arrays": last.bytes / first.bytes,
            "Arrays and scratch": (last.bytes + last.scratch) / (first.bytes + first.scratch),
        }


def plot(cases: pd.DataFrame, device: str, file: Path) -> None:
    """A panel for each axis."""
    axes = cases.groupby("axis", sort=False)
    figure, panels = plt.subplots(
        1, len(axes), figsize=(4 * len(axes), 4.2), sharey=True, layout="constrained"
    )
    label = "CPU" if device == "cpu" else "GPU"
    panels[0].set(ylabel=f"{label}: % of the ceiling", ylim=(0, 125))
    for panel, (axis, own) in zip(panels, axes, strict=True):
        for k, (name, series) in enumerate(own.groupby("series", sort=False)):
            colour = plt.colormaps["tab20"](2 * k % 20 + k // 10)
            panel.plot(series.point, series.share, ":", color=colour, linewidth=1)
            filling = series.share.where(series.fills)
            panel.plot(series.point, filling, ".-", color=colour, linewidth=1, label=name)
        panel.axhline(50, color="black", linewidth=0.5)
        panel.set_xscale("log", base=2)
        panel.set_xlabel(axis)
        panel.legend(fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    figure.savefig(file, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("device", choices=LEAST_US)
    parser.add_argument("file", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    cases = read(given.file, given.device)
    given.folder.mkdir(parents=True, exist_ok=True)
    for operation, own in cases.groupby("operation"):
        plot(own, given.device, given.folder / f"{operation}-{given.device}.png")
    print(summary(cases).to_string(float_format="%.0f"), end="\n\n")
    print(worst(cases, 10).to_string(index=False, float_format="%.0f"), end="\n\n")
    print(pd.DataFrame(growth(cases)).to_string(index=False, float_format="%.1f"))


if __name__ == "__main__":
    main()
