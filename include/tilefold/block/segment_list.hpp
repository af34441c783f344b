// The offsets of segments, as kernels read them.
#pragma once

#include "../core/binning.hpp"
#include "../core/tables.hpp"

namespace tilefold::detail {

/// Offsets that fall can lead anywhere, so each is kept within its index's extent.
struct segment_offsets {
  const void* data;
  index_t stride, extent;
  bool is_wide;

  TILEFOLD_DEVICE TILEFOLD_INLINE index_t operator[](index_t s) const {
    const index_t offset = is_wide ? static_cast<const index_t*>(data)[s * stride]
                                   : static_cast<const int*>(data)[s * stride];
    return clamp<index_t>(offset, 0, extent);
  }
};

/// Segment s of the targets meets segment s of the sources. Each side has `count + 1` offsets.
struct segment_list {
  segment_offsets targets, sources;
  index_t count;

  /// Whether target i is in any segment, as `segment_of` needs.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool holds(index_t i) const {
    return i >= targets[0] && i < targets[count];
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE index_t segment_of(index_t i) const {
    return last_that_holds(index_t{0}, count, [&](index_t s) { return targets[s] <= i; });
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE range sources_of(index_t i) const {
    if (!holds(i)) return {0, 0};
    const index_t s = segment_of(i);
    return {sources[s], sources[s + 1]};
  }
};

}  // namespace tilefold::detail
