// Phases, counted in turns. A phase is the exact product of a frequency and a time, less the
// nearest whole number; only what is left is rounded or narrowed. That holds up to 2^51 turns.
#pragma once

#include "scalar_math.hpp"
#include "vec.hpp"

namespace tilefold::detail {

/// The real part, then the imaginary one.
template <class T>
using complex = vec<T, 2>;

/// The sum of two doubles, not rounded to one.
struct twofold {
  double high, low;
};

TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold scaled(double k, const twofold& x) {
  const double high = scalar::rounded_product(k, x.high);
  return {high, scalar::fma(k, x.high, -high) + k * x.low};
}
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold operator+(const twofold& a, const twofold& b) {
  const double high = a.high + b.high;
  const double of_b = high - a.high;
  return {high, ((a.high - (high - of_b)) + (b.high - of_b)) + (a.low + b.low)};
}

/// `start + k * step`, as exact numbers.
struct even_axis {
  using value_type = twofold;
  static constexpr int bytes = 0;
  static constexpr int pack = 1;
  twofold start, step;
  index_t count;

  TILEFOLD_HOST_DEVICE index_t size() const { return count; }
  TILEFOLD_HOST_DEVICE twofold at(double k) const { return start + scaled(k, step); }
  TILEFOLD_HOST_DEVICE twofold operator[](index_t k) const { return at(static_cast<double>(k)); }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor&) const {}
};

/// The phase of two doubles or twofolds, plus `offset`, a whole number.
template <class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double turns(const A& a, const B& b, double offset = 0) {
  if constexpr (same<A, twofold> && same<B, twofold>) {
    return scalar::fma(a.low, b.high, turns(a.high, b, offset));
  } else if constexpr (same<A, twofold>) {
    return turns(b, a, offset);
  } else if constexpr (same<B, twofold>) {
    return scalar::fma(a, b.low, turns(a, b.high, offset));
  } else {
    constexpr double rounder = 0x1.8p52;
    return scalar::fma(a, b, (rounder + offset) - scalar::fma(a, b, rounder));
  }
}

/// 1 - x²/((N + 1)(N + 2)) (1 - x²/((N + 3)(N + 4)) (...)): cos x for N = 0, and sin x / x for 1.
template <int N, int Terms, class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T taylor(T square, double coefficient = 1) {
  if constexpr (Terms == 1) {
    return static_cast<T>(coefficient);
  } else {
    const T rest = taylor<N + 2, Terms - 1>(square, -coefficient / ((N + 1) * (N + 2)));
    return rest * square + static_cast<T>(coefficient);
  }
}

/// exp(-2 pi i phase). It has no branch, and is exact at quarter turns.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> phasor_of(T phase) {
  using bits = unsigned_like<T>;
  constexpr int sign_bit = 8 * bytes_of<T> - 1;
  constexpr int terms = same<T, float> ? 5 : 9;  // enough up to pi/4
  constexpr auto rounder = static_cast<T>(same<T, float> ? 0x1.8p23 : 0x1.8p52);
  const T quarters = -4 * phase;
  const T nearest = quarters + rounder;
  const T x = (quarters - (nearest - rounder)) * static_cast<T>(scalar::pi / 2);
  const T cosine = taylor<0, terms>(x * x);
  const T sine = x * taylor<1, terms>(x * x);
  const auto quadrant = bit_cast<bits>(nearest);
  const bool odd = (quadrant & 1U) != 0;
  return {bit_cast<T>(bit_cast<bits>(odd ? sine : cosine) ^ (quadrant + 1) >> 1U << sign_bit),
          bit_cast<T>(bit_cast<bits>(odd ? cosine : sine) ^ quadrant >> 1U << sign_bit)};
}

/// exp(-2 pi i a b).
template <real T, class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> phasor(const A& a, const B& b) {
  return phasor_of(static_cast<T>(turns(a, b)));
}

/// The same, but within 7e-7 in float32 on a GPU, whose special-function units take it.
template <real T, class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> quick_phasor(const A& a, const B& b) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    // This offset leaves the phase in the low word, as a wrapping integer. The high word is a NaN,
    // as a float too, if the phase is.
    const double fixed = turns(a, b, 0x1.8p20);
    const float angle = static_cast<float>(__double2loint(fixed)) * float{-scalar::pi * 0x1p-31} +
                        0 * bit_cast<float>(__double2hiint(fixed));
    return {__cosf(angle), __sinf(angle)};
  } else
#endif
    return phasor<T>(a, b);
}

/// A real or complex `value` times `turn`, as an `Out`: complex, or the real part alone.
template <class Out, class Value, class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE Out turned(const Value& value, const complex<T>& turn) {
  complex<T> product = component(value, 0) * turn;
  if constexpr (vector<Value>) product += value[1] * complex<T>{-turn[1], turn[0]};
  if constexpr (vector<Out>) {
    return product;
  } else {
    return product[0];
  }
}

}  // namespace tilefold::detail
