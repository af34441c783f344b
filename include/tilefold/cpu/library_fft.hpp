// The FFT library that the build names for the CPU, if any.
#pragma once

#include "fft.hpp"
#ifdef TILEFOLD_FFTW
#include "fftw.hpp"
#elif defined(TILEFOLD_KISS_FFT)
#include "kiss_fft.hpp"
#endif

namespace tilefold::detail {

#if defined(TILEFOLD_FFTW) || defined(TILEFOLD_KISS_FFT)
inline constexpr bool has_library_fft = true;
#else
inline constexpr bool has_library_fft = false;
inline constexpr const char* library_fft_name = "";
template <class Sample, class T>
void library_fft(const Sample* signal, complex<T>* spectrum, index_t length);
#endif

}  // namespace tilefold::detail
