// The Hilbert curve, along which any run of points lies close together.
#pragma once

#include "vec.hpp"

namespace tilefold::detail {

/// How far along the curve a cell lies, in a grid of 2^bits cells a side. Skilling's method turns
/// each level's cube in place, and then interleaves the coordinates' bits.
template <int Axes>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE unsigned long long hilbert_key(vec<unsigned, Axes> cell,
                                                                    int bits) {
  if constexpr (Axes == 1) return cell[0];
  unsigned long long gray = 0;
  for (int level = bits - 1; level >= 0; --level) {
    const unsigned below = (1U << level) - 1;
    unsigned corner = 0;
    repeat<Axes>([&](int c) {
      const unsigned is_high = cell[c] >> level & 1U;
      const unsigned differing = is_high != 0 ? 0 : (cell[0] ^ cell[c]) & below;
      cell[0] ^= is_high != 0 ? below : differing;
      cell[c] ^= differing;
      corner = 2 * corner + is_high;
    });
    gray = gray << Axes | corner;
  }
  for (int shift = 1; shift < 64; shift *= 2) gray ^= gray >> shift;
  return gray;
}

}  // namespace tilefold::detail
