"""Long vectors beside Faiss and NumPy's matrix product, for OMP_NUM_THREADS=1."""

from typing import Any

import faiss
import numpy as np
from contest import contest

import tilefold as tf

BLOCK_ROWS = 500


def compare(rows: int, columns: int, d: int) -> None:
    random = np.random.default_rng(0)
    a, b = (random.standard_normal((count, d), np.float32) for count in (rows, columns))
    w = random.random(columns, np.float32)
    data = {"a": a, "b": b, "w": w, "d": d}
    blocks = np.split(a, rows // BLOCK_ROWS)

    def gaussians(some: Any, of_b: Any) -> Any:
        exponents = (some * (2 / d)) @ b.T
        exponents -= of_b
        return np.exp(exponents, out=exponents) @ w * np.exp(-(some * some).sum(1) / d)

    def attention(some: Any) -> Any:
        scores = (some / d**0.5) @ b.T
        scores -= scores.max(1, keepdims=True)
        return np.exp(scores, out=scores) @ b / scores.sum(1, keepdims=True)

    def all_gaussians() -> Any:
        of_b = np.einsum("jc,jc->j", b, b) / d
        return np.concatenate([gaussians(some, of_b) for some in blocks])

    shape = f"{rows} x {columns}, d = {d}"
    contest(
        f"nearest 10, {shape}",
        {
            "Tilefold": lambda: tf.reduce("sqdist(a[i], b[j])", data, fold="argmin", keep=10),
            "Faiss": lambda: faiss.knn(a, b, 10)[1],
        },
    )
    contest(
        f"Gaussian sum, {shape}",
        {
            "Tilefold": lambda: tf.reduce("w[j] * exp(-sqdist(a[i], b[j]) / d)", data),
            "NumPy": all_gaussians,
        },
    )
    contest(
        f"attention, {shape}",
        {
            "Tilefold": lambda: tf.reduce("b[j]", data, softmax="dot(a[i], b[j]) / sqrt(d)"),
            "NumPy": lambda: np.concatenate([attention(some) for some in blocks]),
        },
    )


def main() -> None:
    compare(4000, 50_000, 32)
    compare(2000, 100_000, 128)
    compare(1000, 30_000, 768)
