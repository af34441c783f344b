// A warp sorts a row of indices where it lies, by a bitonic network in which every comparison puts
// the lesser first. Places past the row's end then never move, so any length will do.
#pragma once

#include "simt.hpp"

namespace tilefold::detail {

/// Two to a lane.
inline constexpr int sorted_in_registers = 2 * warp_lanes;

/// Each lane meets the one whose number differs by `mask`, of which `top` is the highest bit.
TILEFOLD_DEVICE TILEFOLD_INLINE void exchange_lanes(vec<unsigned, 2>& own, int mask, int top) {
  const bool is_later = (lane_in_warp() & top) != 0;
  repeat<2>([&](int k) {
    const unsigned other = from_lane(own[k], lane_in_warp() ^ mask);
    own[k] = is_later ? greater(own[k], other) : lesser(own[k], other);
  });
}
TILEFOLD_DEVICE TILEFOLD_INLINE void merge_lanes(vec<unsigned, 2>& own, int length) {
  TILEFOLD_UNROLL
  for (int distance = length / 2; distance > 0; distance /= 2)
    exchange_lanes(own, distance, distance);
}

/// Sorts up to 64 indices, which may be known to be bitonic. They may also move.
template <bool IsBitonic, class Index>
TILEFOLD_DEVICE TILEFOLD_INLINE void sort_run(const Index* from, index_t* run, index_t count) {
  const auto place = [](int k) { return k * warp_lanes + lane_in_warp(); };
  vec<unsigned, 2> own;
  repeat<2>(
      [&](int k) { own[k] = place(k) < count ? static_cast<unsigned>(from[place(k)]) : ~0U; });
  if constexpr (!IsBitonic) {
    TILEFOLD_UNROLL
    for (int length = 2; length <= warp_lanes; length *= 2) {
      exchange_lanes(own, length - 1, length / 2);
      merge_lanes(own, length / 2);
    }
    own[1] = from_lane(own[1], lane_in_warp() ^ (warp_lanes - 1));
  }
  own = {lesser(own[0], own[1]), greater(own[0], own[1])};
  merge_lanes(own, warp_lanes);
  repeat<2>([&](int k) {
    if (place(k) < count) run[place(k)] = own[k];
  });
}

/// Sorts a row whose runs of 64 are sorted. The indices are below 2^32 - 1. The whole warp must
/// call this.
TILEFOLD_DEVICE TILEFOLD_INLINE void merge_runs(index_t* row, index_t count) {
  constexpr index_t run = sorted_in_registers;
  for (index_t length = 2 * run; length / 2 < count; length *= 2) {
    for (index_t distance = length / 2; distance >= run; distance /= 2) {
      const index_t mask = 2 * distance == length ? length - 1 : distance;
      __syncwarp();
      for (index_t pair = lane_in_warp(); pair < count; pair += warp_lanes) {
        const index_t k = 2 * pair - (pair & (distance - 1));
        if (k >= count) break;
        if ((k ^ mask) >= count || row[k] < row[k ^ mask]) continue;
        const index_t later = row[k];
        row[k] = row[k ^ mask];
        row[k ^ mask] = later;
      }
    }
    __syncwarp();
    for (index_t first = 0; first < count; first += run)
      sort_run<true>(row + first, row + first, count - first);
  }
}

}  // namespace tilefold::detail
