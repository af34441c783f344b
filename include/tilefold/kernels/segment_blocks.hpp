// Shares out *blocks* of pairs, in which a segment of targets meets a segment of sources.
//
// A unit is one warp's targets, which lie in one segment. A set of blocks has
//   units(most)                    how many units there are, of at most so many targets each
//   unit_at(number, most)          one of them. Some have no targets.
//   for_each_run(unit, within, f)  calls `f(sources)` for each range that the unit meets `within` a
//                                  range, in rising order. The whole warp must call this.
#pragma once

#include "segments.hpp"

namespace tilefold::detail {

struct block_unit {
  range targets;
  index_t segment;
};

/// Every target meets every source.
struct single_block {
  static constexpr const char* header = "segment_blocks.hpp";
  index_t targets;

  TILEFOLD_HOST_DEVICE index_t units(int most) const { return ceil_div(targets, most); }
  TILEFOLD_DEVICE TILEFOLD_INLINE block_unit unit_at(index_t number, int most) const {
    return {{number * most, lesser((number + 1) * most, targets)}, 0};
  }
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_run(const block_unit&, range within, F f) const {
    if (within.begin < within.end) f(within);
  }
};

/// A segment of targets meets the segments of sources that its row of the mask names. With no mask,
/// it meets the one of its own number.
struct segment_blocks {
  static constexpr const char* header = "segment_blocks.hpp";
  segment_list segments;  // whose `count` is that of the targets'
  struct {
    const unsigned char* data;
    index_t columns, row_stride, column_stride;
  } mask = {};
  bool has_mask = false;

  TILEFOLD_HOST_DEVICE index_t units(int most) const {
    return segments.count + 2 + segments.targets.extent / most;
  }
  /// The targets before the first segment count as segment -1, and those after the last as one
  /// more.
  TILEFOLD_DEVICE TILEFOLD_INLINE block_unit unit_at(index_t number, int most) const {
    const auto first_unit = [&](index_t s) { return s + 1 + first_target(s) / most; };
    const index_t s = last_that_holds(index_t{-1}, segments.count + 2,
                                      [&](index_t k) { return first_unit(k) <= number; });
    const index_t top = first_target(s) + (number - first_unit(s)) * most;
    return {{top, lesser(top + most, first_target(s + 1))}, s};
  }

  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_run(const block_unit& unit, range within,
                                                    F f) const {
    const index_t s = unit.segment;
    if (s < 0 || s >= segments.count) return;
    const segment_offsets& sources = segments.sources;
    const index_t end = has_mask ? mask.columns : s + 1;
    index_t first = s;
    if (has_mask)
      first =
          last_that_holds(index_t{0}, end, [&](index_t t) { return sources[t] <= within.begin; });
    TILEFOLD_ROLLED
    for (; first < end && sources[first] < within.end; first += warp_lanes) {
      const index_t t = first + lane_in_warp();
      unsigned left = lanes_where(t < end && meets(s, t));
      TILEFOLD_ROLLED
      while (left != 0) {
        const int low = lowest_lane(left);
        const unsigned later = left & (left + (1U << low));  // the carry clears its neighbours too
        const range run{greater(sources[first + low], within.begin),
                        lesser(sources[first + low + __popc(left ^ later)], within.end)};
        left = later;
        if (run.begin < run.end) f(run);
      }
    }
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE index_t first_target(index_t s) const {
    return s < 0 ? 0 : s > segments.count ? segments.targets.extent : segments.targets[s];
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE bool meets(index_t s, index_t t) const {
    return !has_mask || mask.data[s * mask.row_stride + t * mask.column_stride] != 0;
  }
};

}  // namespace tilefold::detail
