"""Draws the README's chart from the GPU's table under "Python" in docs/benchmarks.md.

python bench/chart.py
"""

import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text()
    table = page[page.index("| Workload | Tilefold | KeOps | torch.compile |") :].split("\n\n")[0]
    cells = io.StringIO(re.sub(r"(?m)[*†]|^\| | \|$", "", table))
    times = pd.read_csv(
        cells, sep=r" \| ", engine="python", index_col=0, skiprows=[1], na_values="-"
    )
    ratios = times.drop(columns="Tilefold").div(times["Tilefold"], axis=0)

    figure, panel = plt.subplots(figsize=(9, 3.8), layout="constrained")
    for (peer, column), marker in zip(ratios.items(), "osD^", strict=True):
        panel.plot(column, column.index, marker, label=peer)
    panel.axvline(1, color="black", linewidth=1)
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}×")
    panel.set_xlabel("time on an H200, where Tilefold's is 1")
    panel.invert_yaxis()
    panel.grid(axis="y", color="0.9")
    figure.legend(ncols=4, loc="outside upper right", frameon=False)
    figure.savefig(DOCS / "plots" / "peers.png", dpi=100)


if __name__ == "__main__":
    main()
