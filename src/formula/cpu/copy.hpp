// Moves values between tiles and arrays of any layout.
#pragma once

#include <array>

#include "../plan/plan.hpp"
#include "stage.hpp"

namespace tilefold::detail::engine {

/// One axis of a block: its extent, and its strides where it is and where it goes.
struct copied_axis {
  index_t count, from, to;
};
using copied_axes = std::array<copied_axis, 3>;

/// For a copy the other way.
inline copied_axes turned_round(copied_axes axes) {
  for (copied_axis& axis : axes) std::swap(axis.from, axis.to);
  return axes;
}

/// For float, double and index_t. `ahead` hears of its work. With `streams`, runs pass the cache
/// by, and so need not read what they overwrite.
template <class T>
void copy_block(const T* from, T* to, copied_axes axes, prefetcher* ahead = nullptr,
                bool streams = false);

/// Call it before another thread reads what this one streamed.
void end_streaming();

/// An array's strides along a strip's two indices and its components, in scalars.
struct tile_strides {
  index_t outer, own, component;

  /// Of what lies `down` apart along i and `along` apart along j.
  static tile_strides of(const lane_order& way, index_t down, index_t along, index_t component) {
    return way.runs_down ? tile_strides{along, down, component}
                         : tile_strides{down, along, component};
  }
  static tile_strides of(const lane_order& way, const result& out, int components) {
    return of(way, out.row_stride * components, out.column_stride * components, 1);
  }
  index_t offset_of(const strip& run) const { return run.outer * outer + run.first * own; }
};

/// Calls `copy(offset, lane, axes)` for the few blocks that make up a tile. The axes lead from the
/// array to the tile.
template <class Copy>
void for_each_block(strips layout, const lanes& tile, int components, const tile_strides& array,
                    const Copy& copy) {
  int lane = 0;
  for (auto next = layout.begin(); next != layout.end();) {
    const strip run = *next++;
    const index_t offset = array.offset_of(run);
    int times = 1;
    int count = run.count;
    for (; next != layout.end() && next->outer == run.outer + times && next->first == run.first &&
           next->count == count;
         ++next) {
      ++times;
    }
    while (times == 1 && next != layout.end() &&
           array.offset_of(*next) == offset + count * array.own) {
      count += next++->count;
    }
    copy(offset, lane,
         copied_axes{{{count, array.own, 1},
                      {times, array.outer, count},
                      {components, array.component, tile.plane}}});
    lane += times * count;
  }
}

/// Element `origin` of the array is at `to`.
template <class T>
void store_tile(strips layout, const lanes& tile, int components, T* to, const tile_strides& array,
                index_t origin, prefetcher* ahead, bool streams = false) {
  for_each_block(layout, tile, components, array, [&](index_t offset, int lane, copied_axes axes) {
    copy_block(tile.of<T>() + lane, to + (offset - origin), turned_round(axes), ahead, streams);
  });
}

}  // namespace tilefold::detail::engine
