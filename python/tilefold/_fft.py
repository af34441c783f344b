"""The CPU's FFT, which is SciPy's. The engine calls these functions."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import numpy.typing as npt


@lru_cache
def _has_long_chains(length: int) -> bool:
    """SciPy adds p terms in a row for a prime factor p, unless p is most of a long signal."""
    rest = length
    for factor in range(2, 64):
        while rest % factor == 0:
            rest //= factor
    is_most = rest > max(2048, math.isqrt(length))
    return rest > 1 and not (is_most and all(rest % k for k in range(64, math.isqrt(rest) + 1)))


@np.errstate(all="ignore")
def transform(signal: npt.NDArray[Any], spectrum: npt.NDArray[Any]) -> None:
    from scipy import fft  # which takes longer to import than all of Tilefold

    if spectrum.dtype == np.complex64 and _has_long_chains(len(signal)):
        signal = signal.astype(np.promote_types(signal.dtype, np.float64))
    elif np.iscomplexobj(signal):
        spectrum[:] = signal
        signal = spectrum
    spectrum[:] = (
        fft.fft(signal, overwrite_x=True, workers=1)
        if np.iscomplexobj(signal)
        else fft.rfft(signal, workers=1)
    )


@np.errstate(all="ignore")
def transform_lines(lines: npt.NDArray[Any], threads: int) -> None:
    """In place, along the middle of three axes."""
    from scipy import fft

    own = lines.astype(np.complex128, copy=False) if _has_long_chains(lines.shape[1]) else lines
    spectra = fft.fft(own, axis=1, overwrite_x=True, workers=threads)
    if not np.may_share_memory(spectra, lines):
        lines[...] = spectra
