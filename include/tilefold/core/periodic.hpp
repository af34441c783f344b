// Differences in a periodic box.
#pragma once

#include "scalar_math.hpp"

namespace tilefold::detail {

/// x less the nearest multiple of `period`, with one rounding. Along an open axis, the period and
/// its inverse are both 0. However large x is, -x has the opposite image.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T wrap_by(T x, T period, T inverse) {
  return scalar::fma(-scalar::round(x * inverse), period, x);
}

/// One axis of a box. A side of 0 or infinity leaves it open.
template <real T>
struct periodic_axis {
  T period = 0, inverse = 0;

  periodic_axis() = default;
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE explicit periodic_axis(T side) {
    const T size = scalar::abs(side);
    if (size == 0 || size == highest<T>()) return;
    period = size;
    inverse = 1 / size;
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T wrap(T x) const { return wrap_by(x, period, inverse); }
};

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T wrap(T x, T side) {
  return periodic_axis<T>(side).wrap(x);
}

}  // namespace tilefold::detail
