// DFTs by KISS FFT. They are computed in float64, since its float32 twiddles are off by several
// ulp.
#pragma once

#include <kissfft/kissfft.hh>

#include "../core/math.hpp"
#include "../nufft/plan_cache.hpp"
#include "fft.hpp"

namespace tilefold::detail {

/// Its length must suit it.
struct kiss_plan : kissfft<double> {
  using numbers = std::vector<std::complex<double>>;

  explicit kiss_plan(index_t length) : kissfft(length, false) {}
  /// For a factor p above 5, KISS FFT takes p steps a point, and is not thread-safe.
  static bool suits(index_t length) {
    if (length < 2) return false;
    for (const index_t factor : {2, 3, 5}) {
      while (length % factor == 0) length /= factor;
    }
    return length == 1;
  }
  numbers operator()(const numbers& signal) const {
    numbers spectrum(signal.size());
    transform(signal.data(), spectrum.data());
    return spectrum;
  }
};

/// For any length. As Bluestein saw, a DFT is a convolution with a chirp, which may be padded.
class chirp_plan {
 public:
  using numbers = kiss_plan::numbers;

  explicit chirp_plan(index_t length) : fft_(padded(length)), chirp_(length) {
    const index_t size = padded(length);
    numbers filter(size);
    for (index_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
      const double turns = static_cast<double>(square) / static_cast<double>(length);
      chirp_[k] = {tilefold::cospi(turns), -tilefold::sinpi(turns)};
      filter[k] = filter[(size - k) % size] = std::conj(chirp_[k]) / static_cast<double>(size);
    }
    filter_ = fft_(filter);
  }

  numbers operator()(numbers signal) const {
    std::ranges::transform(signal, chirp_, signal.begin(), std::multiplies{});
    signal.resize(filter_.size());
    numbers product = fft_(signal);
    for (std::size_t k = 0; k < product.size(); ++k)
      product[k] = std::conj(product[k] * filter_[k]);
    fft_.transform(product.data(), signal.data());
    signal.resize(chirp_.size());
    for (std::size_t k = 0; k < signal.size(); ++k) signal[k] = std::conj(signal[k]) * chirp_[k];
    return signal;
  }

 private:
  static index_t padded(index_t length) {
    index_t size = 2 * length;
    while (!kiss_plan::suits(size)) ++size;
    return size;
  }

  kiss_plan fft_;
  numbers chirp_, filter_;
};

/// Of a real signal, it has at least the bins up to the middle.
template <class Sample>
kiss_plan::numbers kiss_spectrum(const Sample* signal, index_t length) {
  if constexpr (!vector<Sample>) {
    if (const index_t half = length / 2; length % 2 == 0 && kiss_plan::suits(half)) {
      kiss_plan::numbers spectrum(half + 1);
      const std::vector<double> wide(signal, signal + length);
      cached_plan<kiss_plan>(half)->transform_real(wide.data(), spectrum.data());
      spectrum[half] = spectrum[0].imag();
      spectrum[0].imag(0);
      return spectrum;
    }
  }
  kiss_plan::numbers wide(length);
  for (index_t j = 0; j < length; ++j)
    wide[j] = {component(signal[j], 0), vector<Sample> ? component(signal[j], 1) : 0};
  if (kiss_plan::suits(length)) return (*cached_plan<kiss_plan>(length))(wide);
  return (*cached_plan<chirp_plan>(length))(std::move(wide));
}

inline constexpr const char* library_fft_name = "KISS FFT";

template <class Sample, class T>
void library_fft(const Sample* signal, complex<T>* spectrum, index_t length) {
  const kiss_plan::numbers wide = kiss_spectrum(signal, length);
  for (index_t k = 0; k < (vector<Sample> ? length : length / 2 + 1); ++k)
    spectrum[k] = {static_cast<T>(wide[k].real()), static_cast<T>(wide[k].imag())};
}

}  // namespace tilefold::detail
