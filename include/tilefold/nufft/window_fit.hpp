// The shapes of a non-uniform FFT's window: how far each errs, and the polynomials of its taps.
#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "../core/nufft_window.hpp"
#include "plan_cache.hpp"

namespace tilefold::detail {

struct window_shape {
  int width = 0;
  double upsampling = 1;  // the grid's cells for each mode
  bool operator==(const window_shape&) const = default;

  /// The transform's main lobe ends just short of the first alias, as Beatty et al. (2005) advise.
  window_transform transform() const {
    const double band = 0.5 / upsampling;
    const double alias = width * (1 - band);
    return {std::numbers::pi * std::sqrt(alias * alias - 0.8), width, band};
  }
};

/// Along one axis. The formulas are fits to computed errors, for widths of 3 to 16.
struct window_errors {
  double largest_correction;
  double worst;       // of any mode, relative to its size
  double mean;        // the root of its mean square over all modes
  double noise_gain;  // by which white noise on the grid grows, against the result of random values

  window_errors() = default;
  explicit window_errors(const window_shape& shape)
      : largest_correction(shape.transform().correction(1)),
        worst(0.46 * shape.transform().beta * std::exp(-shape.transform().beta) *
              largest_correction),
        mean(worst * (1.15 * shape.upsampling + 0.45) / shape.width),
        noise_gain(greater(0.6 + 0.11 * largest_correction, 1.0)) {}
};

/// Interpolates each tap at Chebyshev's points, with as few terms as keep the window's accuracy.
template <real T>
struct fitted_window : nufft_window<T> {
  using exact = long double;
  static constexpr int nodes = nufft_window<T>::most_terms;
  using series = vec<exact, nodes>;

  explicit fitted_window(const window_shape& shape) : nufft_window<T>{{}, shape.width, 1} {
    const window_errors errors(shape);
    const exact negligible =
        greater(errors.mean / 16 / errors.largest_correction, same<T, float> ? 0x1p-30 : 0x1p-59);
    series of_taps[most_taps];
    for (int m = 0; m < shape.width; ++m) {
      of_taps[m] = chebyshev_series(shape, m);
      for (int n = this->terms; n < nodes; ++n) {
        if (std::abs(of_taps[m][n]) > negligible) this->terms = n + 1;
      }
    }
    for (int m = 0; m < shape.width; ++m) {
      const series powers = as_powers(of_taps[m]);
      for (int n = 0; n < this->terms; ++n)
        this->coefficients[this->terms - 1 - n][m] = static_cast<T>(powers[n]);
    }
  }

 private:
  /// In twice the offset.
  static series chebyshev_series(const window_shape& shape, int tap) {
    const exact beta = shape.transform().beta;
    series sums{};
    for (int k = 0; k < nodes; ++k) {
      const exact angle = std::numbers::pi_v<exact> * (k + 0.5L) / nodes;
      const exact z = (2 * tap - (shape.width - 1) - std::cos(angle)) / shape.width;
      const exact value =
          bessel_i0(beta * beta * (1 - z * z)) * beta / (shape.width * std::sinh(beta));
      for (int n = 0; n < nodes; ++n)
        sums[n] += value * std::cos(n * angle) * (n == 0 ? 1 : 2) / nodes;
    }
    return sums;
  }

  static exact bessel_i0(exact square) {
    exact sum = 1;
    exact term = 1;
    for (int k = 1; term > sum * 0x1p-70L; ++k) sum += term *= square / (4 * k * k);
    return sum;
  }

  /// Of the offset itself.
  series as_powers(const series& chebyshev) const {
    series powers{};
    series polynomial{1};
    series before{0, 2};  // the polynomials of the degrees 1 and -1 are the same
    for (int n = 0; n < this->terms; ++n) {
      series next{};
      for (int k = 0; k < nodes; ++k) {
        powers[k] += chebyshev[n] * polynomial[k];
        next[k] = (k > 0 ? 4 * polynomial[k - 1] : 0) - before[k];
      }
      before = std::exchange(polynomial, next);
    }
    return powers;
  }
};

template <real T>
nufft_window<T> window_of(const window_shape& shape) {
  return *cached_plan<fitted_window<T>>(shape);
}

}  // namespace tilefold::detail
