// The definition of a Fourier sum: a direct sum in long double, with phases from exact products.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>

#include "../core/fourier_job.hpp"

namespace tilefold::detail {
namespace defined {

/// a b, less a whole number.
inline long double fraction(double a, double b) {
  const double product = std::fma(a, b, 0.0);
  const double rest = std::fma(a, b, -product);
  return static_cast<long double>(product - std::rint(product)) + (rest - std::rint(rest));
}
inline long double fraction(double a, const twofold& b) {
  return fraction(a, b.high) + fraction(a, b.low);
}
template <class Point>
long double fraction(const twofold& a, const Point& b) {
  return fraction(a.high, b) + fraction(a.low, b);
}

template <class A, class B, int Axes>
long double fraction(const vec<A, Axes>& a, const vec<B, Axes>& b) {
  long double total = 0;
  for (int k = 0; k < Axes; ++k) total += fraction(a[k], b[k]);
  return total;
}

}  // namespace defined

template <class Values, class Times, class Frequencies, class Out>
void run_reference(const fourier_job<Values, Times, Frequencies, Out>& job) {
  for (index_t k = 0; k < job.frequencies.size(); ++k) {
    const auto frequency = job.frequencies[k];
    std::complex<long double> total;
    for (index_t j = 0; j < job.values.size(); ++j) {
      const element_of<Values> value = job.values[j];
      const long double angle =
          -2 * std::numbers::pi_v<long double> * defined::fraction(frequency, job.times[j]);
      const std::complex<long double> turn(std::cos(angle), std::sin(angle));
      total += static_cast<long double>(component(value, 0)) * turn;
      if constexpr (vector<element_of<Values>>) {
        total += static_cast<long double>(value[1]) * std::complex(-turn.imag(), turn.real());
      }
    }
    job.output.put(k, 0, static_cast<double>(total.real()));
    if constexpr (vector<Out>) job.output.put(k, 1, static_cast<double>(total.imag()));
  }
}

}  // namespace tilefold::detail
