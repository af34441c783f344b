"""Lists of pairs and masks of blocks, beside other ways to the same result."""

from typing import Any

import numpy as np
import torch
from contest import contest

import tilefold as tf

GAUSSIAN = "exp(-sqdist(p[i], p[j]))"


def race(place: str, count: int) -> None:
    def run(name: str, ways: dict[str, Any]) -> None:
        wait = torch.cuda.synchronize if place == "cuda" else lambda: None
        contest(f"{place}: {name}", ways, wait, lambda x: x.numpy(force=True))

    random = np.random.default_rng(0)
    p = torch.tensor(random.random((count, 3), np.float32), device=place)
    data = {"p": p, "r": (12 / count) ** (1 / 3)}  # about 50 neighbours
    near = "dist(p[i], p[j]) < r"
    offsets, j = listed = tf.pairs(near, data)
    i = torch.repeat_interleave(offsets.diff())
    run(
        f"list {len(j):,} pairs of {count:,} points",
        {
            "pairs": lambda: tf.pairs(near, data)[0].diff(),
            "count alone": lambda: tf.reduce("1", data, where=near),
        },
    )
    run(
        "a Gaussian sum over them",
        {
            "pairs=": lambda: tf.reduce(GAUSSIAN, data, pairs=listed),
            "PyTorch": lambda: p.new_zeros(count).index_add_(
                0, i, (-((p[i] - p[j]) ** 2).sum(1)).exp()
            ),
        },
    )
    for size in (20, 100, 500):
        ends = torch.arange(0, count + 1, size, device=place)
        mask = torch.tensor(random.random((count // size,) * 2) < 0.05, device=place)
        blocks, masked = (ends, ends, mask), data | {"mask": mask, "n": size}
        run(
            f"5% of the blocks of {size} points",
            {
                "segments=": lambda blocks=blocks: tf.reduce(GAUSSIAN, data, segments=blocks),
                "where=": lambda own=masked: tf.reduce(GAUSSIAN, own, where="mask[i // n, j // n]"),
            },
        )


def main() -> None:
    race("cpu", 10_000)
    if tf.has_gpu():
        race("cuda", 100_000)
