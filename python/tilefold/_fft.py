"""The CPU's FFT. It is NumPy's, since FFTW's licence would bind the wheel."""

from typing import Any

import numpy as np
import numpy.typing as npt


def _suits_float32(length: int) -> bool:
    """A short FFT is as fast in float64. A large prime factor makes long chains of roundings."""
    return length >= 1 << 14 and pow(2 * 3 * 5 * 7 * 11, length.bit_length(), length) == 0


@np.errstate(all="ignore")
def transform(signal: npt.NDArray[Any], spectrum: npt.NDArray[Any]) -> None:
    fft = np.fft.fft if np.iscomplexobj(signal) else np.fft.rfft
    if spectrum.dtype == np.complex64 and _suits_float32(len(signal)):
        # NumPy goes by way of float64 unless it scales. Of its scales, this underflows least.
        fft(signal, norm="ortho", out=spectrum)
        spectrum.view(np.float32)[:] *= len(signal) ** 0.5
    else:
        fft(signal, out=spectrum)
