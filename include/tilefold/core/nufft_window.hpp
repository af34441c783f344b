// The window with which a non-uniform FFT spreads a point over a grid, or reads it from one. It is
// Kaiser and Bessel's, whose transform has a closed form, and its taps add up to about 1.
#pragma once

#include "phase.hpp"

namespace tilefold::detail {

inline constexpr int most_taps = 16;

/// What undoes the window's effect on a mode, along one axis.
struct window_transform {
  double beta;
  int width;
  double band;  // the highest mode that it serves, in cycles a cell

  /// 1 over the transform, but for a factor far closer to 1 than the window is exact.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double correction(double cycles_a_cell) const {
    const double x = scalar::pi * width * lesser(scalar::abs(cycles_a_cell), band);
    const double root = scalar::sqrt(beta * beta - x * x);
    return root / beta * scalar::exp(x * x / (beta + root));
  }
};

/// Each tap is a polynomial in the point's offset from the middle of the taps.
template <real T>
struct nufft_window {
  static constexpr int most_terms = same<T, float> ? 12 : 20;
  /// From the highest power down. Taps past the width are 0.
  T coefficients[most_terms][most_taps];
  int width, terms;

  /// The first `Taps` of them.
  template <int Taps>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE vec<T, Taps> taps(T offset) const {
    vec<T, Taps> all{};
    TILEFOLD_ROLLED
    for (int n = 0; n < terms; ++n)
      repeat<Taps>([&](int m) { all[m] = all[m] * offset + coefficients[n][m]; });
    return all;
  }
};

/// Where a window lies along one axis of a periodic grid.
struct window_place {
  int first;      // the cell of its first tap
  double offset;  // from -1/2 to 1/2, or NaN for a point that has no place
};

/// For the point `point * step` periods into a grid of `length` cells. As with a phase, the product
/// is exact, and only what is left of it is rounded.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE window_place place_window(const twofold& point,
                                                               const twofold& step, double length,
                                                               int width) {
  using scalar::fma, scalar::round;
  const double high = scalar::rounded_product(step.high, point.high);
  const double low = fma(step.low, point.high + point.low,
                         fma(step.high, point.low, fma(step.high, point.high, -high)));
  const double periods = high - round(high);
  const double cells = scalar::rounded_product(periods, length);
  const double rest = fma(low - round(low), length, fma(periods, length, -cells));
  const double reach = 0.5 * (width - 1);
  const double first = round(cells + rest - reach);
  const double wrapped = fma(-length, scalar::floor((first + 0.5) * (1 / length)), first);
  const bool has_digits = scalar::abs(high) * length < 0x1p73;
  const double offset = (cells - (first + reach)) + rest;
  return {static_cast<int>(scalar::zero_unless(has_digits, wrapped)),
          bit_cast<double>(bit_cast<unsigned long long>(offset) | (has_digits ? 0 : ~0ULL))};
}

}  // namespace tilefold::detail
