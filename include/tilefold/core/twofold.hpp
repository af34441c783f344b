// Numbers with more bits than a double has, such as times in nanoseconds.
#pragma once

#include "scalar_math.hpp"

namespace tilefold::detail {

/// The sum of two doubles, not rounded to one.
struct twofold {
  double high, low;
  bool operator==(const twofold&) const = default;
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

/// For a finite `x` whose low part is the smaller by far.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold reciprocal(const twofold& x) {
  const double high = 1 / x.high;
  return {high, (scalar::fma(-high, x.high, 1) - high * x.low) * high};
}

/// A double holds every integer up to this size.
inline constexpr double largest_exact_integer = 0x1p53;

template <class T>
concept long_integer = integer<T> && sizeof(T) == 8;

/// The 64 `bits` of an integer in full. Each half is converted by putting it into the low bits of a
/// double, which vectorises, and spares a GPU its slow conversions.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold unrounded(unsigned long long bits, bool is_signed) {
  const unsigned long long bias = is_signed ? 1ULL << 31U : 0;
  const auto under = [](double power, unsigned long long half) {
    return bit_cast<double>(bit_cast<unsigned long long>(power) ^ half);
  };
  const double upper = under(0x1p84, bits >> 32U ^ bias) - under(0x1p84, bias);
  const double lower = under(0x1p52, bits & 0xffffffffU) - 0x1p52;
  const double high = upper + lower;
  return {high, (upper - high) + lower};
}

/// The double nearest to `x`, and the rest.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold unrounded(T x) {
  if constexpr (long_integer<T>) {
    return unrounded(static_cast<unsigned long long>(x), T(-1) < T(0));
  } else {
    return {static_cast<double>(x), 0};
  }
}

// These take the results of `unrounded`.

TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool operator<=(const twofold& a, const twofold& b) {
  return a.high < b.high || (a.high == b.high && a.low <= b.low);
}
/// a - b: exact where that is small, and else within two roundings.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double difference(const twofold& a, const twofold& b) {
  return (a.high - b.high) + (a.low - b.low);
}

}  // namespace tilefold::detail
