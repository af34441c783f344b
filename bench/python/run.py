"""Times Tilefold from Python, beside other libraries, in one run.

    python bench/python/run.py [PART ...]

Most parts need PyTorch. `cpu` also needs SciPy and Numba, and `functions` SciPy. `fitting` and
`solving` need pykeops, and `gpu` that, JAX and CuPy. `ring` needs mpirun and mpi4py, and on a GPU
CuPy. `near-cpu` needs SciPy, vesin, Corrfunc and pykdtree, and `long-cpu` Faiss. `fourier` needs
cuFINUFFT, and `fourier-cpu` FINUFFT, ducc0 and nifty-ls.
"""

import argparse
import importlib
import sys

import tilefold as tf

ANYWHERE = (
    "cpu",
    "folds",
    "functions",
    "language",
    "lists",
    "spellings",
    "ring",
    "near-cpu",
    "long-cpu",
    "fourier-cpu",
)
ON_A_GPU = ("gpu", "fitting", "solving", "near", "long", "fourier", "calls", "streaming")
PARTS = {name: name for name in ANYWHERE + ON_A_GPU} | {
    "cpu": "on_cpu",
    "gpu": "on_gpu",
    "near-cpu": "near_on_cpu",
    "long": "long_vectors",
    "long-cpu": "long_vectors_on_cpu",
    "fourier": "uneven_fourier",
    "fourier-cpu": "uneven_fourier_on_cpu",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    for part in parser.parse_args().parts or PARTS:
        if part not in PARTS:
            parser.error(f"there is no part {part!r}")
        if part in ANYWHERE or tf.has_gpu():
            importlib.import_module(PARTS[part]).main()
        else:
            print(f"{part} skipped: this machine has no GPU", file=sys.stderr)


if __name__ == "__main__":
    main()
