// Phases, counted in turns. A phase is the exact product of a frequency and a time, less a whole
// number; only what is left is rounded or narrowed. That holds up to 2^69 turns. Past there, a
// phase that has lost its digits is NaN.
#pragma once

#include "twofold.hpp"
#include "vec.hpp"

namespace tilefold::detail {

/// The real part, then the imaginary one.
template <class T>
using complex = vec<T, 2>;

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

/// Every point of a grid with these axes. The last changes fastest.
template <int Axes>
struct even_points {
  using value_type = vec<twofold, Axes>;
  static constexpr int bytes = 0;
  static constexpr int pack = 1;
  vec<even_axis, Axes> axes;

  TILEFOLD_HOST_DEVICE index_t size() const {
    index_t count = 1;
    repeat<Axes>([&](int a) { count *= axes[a].count; });
    return count;
  }
  TILEFOLD_HOST_DEVICE value_type operator[](index_t k) const {
    value_type point;
    for (int a = Axes - 1; a > 0; k /= axes[a--].count) point[a] = axes[a][k % axes[a].count];
    point[0] = axes[0][k];
    return point;
  }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor&) const {}
};

/// `rest(a, b)` is the product of two doubles less a whole number. This extends it to twofolds.
template <class A, class B, class Rest>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double with_low_parts(const A& a, const B& b, Rest rest) {
  if constexpr (same<A, twofold> && same<B, twofold>) {
    return scalar::fma(a.low, b.high + b.low, with_low_parts(a.high, b, rest));
  } else if constexpr (same<A, twofold>) {
    return with_low_parts(b, a, rest);
  } else if constexpr (same<B, twofold>) {
    return scalar::fma(a, b.low, rest(a, b.high));
  } else {
    return rest(a, b);
  }
}

/// The phase of two doubles or twofolds, for results of type `T`. For float32 it is fixed-point:
/// 1.5 * 2^20 is added, which leaves the fraction in the low word, as a wrapping integer.
template <real T, class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double turns(const A& a, const B& b) {
  return with_low_parts(a, b, [](double x, double y) {
    if constexpr (same<T, float>) {
      constexpr double rounder = 0x1.8p69;  // to a multiple of 2^17
      return scalar::fma(x, y, (rounder + 0x1.8p20) - scalar::fma(x, y, rounder));
    } else {
      return scalar::fma(x, y, -scalar::round(x * y));
    }
  });
}

/// The same for points with several axes.
template <real T, class A, class B, int Axes>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double turns(const vec<A, Axes>& a, const vec<B, Axes>& b) {
  double phase = turns<T>(a[0], b[0]);
  repeat<Axes - 1>(
      [&](int k) { phase += turns<T>(a[k + 1], b[k + 1]) - (same<T, float> ? 0x1.8p20 : 0); });
  return phase;
}

/// The low word of a fixed-point phase, in which a turn is 2^32.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE unsigned fraction_of(double fixed) {
  return static_cast<unsigned>(bit_cast<unsigned long long>(fixed));
}
/// `unit`, or NaN where the phase is NaN or has outgrown its fixed point.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float checked_unit(double fixed, float unit) {
  const auto high_word = static_cast<unsigned>(bit_cast<unsigned long long>(fixed) >> 32U);
  constexpr unsigned exponent = (1023U + 20) << 20U, mask = 0xfff00000U;
#ifdef __CUDA_ARCH__
  unsigned stray;  // written out, since the compiler takes two instructions to compare
  asm("lop3.b32 %0, %1, %2, %3, 0x28;" : "=r"(stray) : "r"(high_word), "n"(exponent), "n"(mask));
#else
  const unsigned stray = (high_word ^ exponent) & mask;
#endif
  return stray == 0 ? unit : bit_cast<float>(~0U);
}

/// The angle -2 pi phase, as quarter turns and a rest of up to pi/4.
template <real T>
struct quartered {
  unsigned_like<T> quadrant;  // in its top two bits
  T radians;
};

/// The angle of a b.
template <real T, class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE quartered<T> angle_of(const A& a, const B& b) {
  const double phase = turns<T>(a, b);
  if constexpr (same<T, float>) {
    return {(1U << 29U) - 1 - fraction_of(phase),
            static_cast<float>(static_cast<int>(fraction_of(phase) << 2U)) *
                checked_unit(phase, static_cast<float>(-scalar::pi * 0x1p-33))};
  } else {
    constexpr double rounder = 0x1.8p52;
    // -4 times the phase, by a way that overflows where 2^18 whole turns are left in it.
    const double quarters = phase * 0x1p1006 * -0x1p-1004;
    const double nearest = quarters + rounder;
    return {bit_cast<unsigned long long>(nearest) << 62U,
            (quarters - (nearest - rounder)) * (scalar::pi / 2)};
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

/// exp(i angle). It has no branch, and is exact at quarter turns.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> phasor_of(const quartered<T>& angle) {
  using bits = unsigned_like<T>;
  constexpr bits sign = bits{1} << (8 * sizeof(T) - 1), quarter = sign / 2;
  constexpr int terms = same<T, float> ? 5 : 9;  // enough up to pi/4
  const T x = angle.radians;
  const T cosine = taylor<0, terms>(x * x);
  const T sine = x * taylor<1, terms>(x * x);
  const bits quadrant = angle.quadrant;
  const bool odd = (quadrant & quarter) != 0;
  return {bit_cast<T>(bit_cast<bits>(odd ? sine : cosine) ^ ((quadrant + quarter) & sign)),
          bit_cast<T>(bit_cast<bits>(odd ? cosine : sine) ^ (quadrant & sign))};
}

/// exp(-2 pi i a b).
template <real T, class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> phasor(const A& a, const B& b) {
  return phasor_of(angle_of<T>(a, b));
}

/// The same, but within 7e-7 in float32 on a GPU, whose special-function units take it.
template <real T, class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> quick_phasor(const A& a, const B& b) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    const double fixed = turns<float>(a, b);
    const float angle = static_cast<float>(static_cast<int>(fraction_of(fixed))) *
                        checked_unit(fixed, static_cast<float>(-scalar::pi * 0x1p-31));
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
