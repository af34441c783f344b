// A tree of boxes. Sources are sorted along a Hilbert curve into leaves of 32, and each node above
// has 32 children. Targets are sorted likewise, and a warp takes a leaf of them.
//
// A *space* tells the tree what it needs of a call. It has the types
//   scalar                    a real
//   place_type                a vec of coordinates, by which points are sorted
//   target_box, source_box    vecs of *measures*. A box holds the greatest of each, NaN left out
//   stored_type               what the tree keeps of a source
// the constants
//   aim                       see core/goals.hpp
//   metric_axes               the first axes, whose distance `rank_beyond` knows; it may be 0
//   order                     1 or -1 to take only the sources from a target's leaf on, or up to
//   it.
//                             The indices that a job sees are then places in the sorted order
//   has_segments              whether the tree's `segments` count
//   has_plain_pairs           see plain_tiles.hpp
// and the functions
//   place_of_target(i), place_of_source(j), box_of_target(i), box_of_source(j)
//   stored(j), restored(stored, j)   the second gives the job's source back
//   shared()                  what the following need, which a thread works out once
//   axis(shared, c)           a `periodic_axis`; only if the space `is_periodic`
//   rank(shared, targets, sources)   below the rank of every pair between two boxes
//   rank_beyond(shared, targets, sources, distance)  the same of those at least so far apart
#pragma once

#include "../core/goals.hpp"
#include "../core/periodic.hpp"
#include "batches.hpp"
#include "segment_list.hpp"
#include "simt.hpp"

namespace tilefold::detail {

inline constexpr int leaf_bits = 5;
static_assert(1 << leaf_bits == warp_lanes);

/// Loads take these 16 bytes at a time.
template <class T>
struct alignas(16) aligned {
  T value;
};
template <class Space>
struct alignas(16) source_cell {
  typename Space::stored_type value;
  unsigned index;
};

struct gpu_tree {
  static constexpr int most_levels = 7;  // of 2^31 sources
  unsigned sources, targets;
  /// The sorted keys of the sources, and then of any other targets. Each ends in its point's index.
  batch_ptr<const sort_key> keys;
  unsigned first_target_key, index_mask;
  /// Of the sources, in order. The last leaf is filled up with its last source.
  batch_ptr<void> cells, places;
  /// The levels follow one another, from the leaves to the root.
  batch_ptr<void> boxes;
  int levels;
  unsigned level_starts[most_levels + 1];
  /// For each leaf of targets, the leaf of sources in its place. Null where they are the same.
  batch_ptr<unsigned> homes;
  /// Points are sorted within these, so a segment's sources keep their range.
  segment_list segments;
  /// Both start at 0. The first takes a survey's votes, and the second hands out leaves.
  batch_ptr<unsigned> counters;

  TILEFOLD_HOST_DEVICE unsigned nodes_in(int level) const {
    return level_starts[level + 1] - level_starts[level];
  }
  TILEFOLD_HOST_DEVICE unsigned target_leaves() const {
    return (targets + warp_lanes - 1) >> leaf_bits;
  }
  /// Past the last, these give the last.
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned source_at(unsigned position) const {
    return static_cast<unsigned>(keys[lesser(position, sources - 1)]) & index_mask;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned target_at(unsigned position) const {
    return static_cast<unsigned>(keys[first_target_key + lesser(position, targets - 1)]) &
           index_mask;
  }
  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto& cell(unsigned position) const {
    return cells.as<source_cell<Space>>()[position];
  }
  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto& place(unsigned position) const {
    return places.as<aligned<typename Space::place_type>>()[position];
  }
  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto& box(int level, unsigned node) const {
    return boxes.as<aligned<typename Space::source_box>>()[level_starts[level] + node];
  }
};

/// A copy, by wide loads that the kernel's own stores need not wait for.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T fetched(const T& stored) {
#ifdef __CUDA_ARCH__
  vec<uint4, bytes_of<T> / 16> words;
  repeat<words.size()>(
      [&](int w) { words[w] = __ldg(reinterpret_cast<const uint4*>(&stored) + w); });
  return detail::bit_cast<T>(words);
#else
  return stored;
#endif
}

/// Writes the padding too, since a store that leaves a gap in a sector makes the cache read it.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE void store_aligned(T& stored, const T& value) {
#ifdef __CUDA_ARCH__
  using words = aligned<vec<uint4, bytes_of<T> / 16>>;
  reinterpret_cast<words&>(stored) = detail::bit_cast<words>(value);
#else
  stored = value;
#endif
}

/// Of this thread's warp in the grid. The shuffle shows the compiler that all lanes have the same,
/// which spares every loop over it the code for lanes that part.
TILEFOLD_DEVICE TILEFOLD_INLINE unsigned warp_in_grid() {
  return from_lane(static_cast<unsigned>(block::thread_in_grid() >> leaf_bits), 0);
}

/// The greatest that any lane has, NaN left out. The whole warp must call this.
template <number T>
TILEFOLD_DEVICE TILEFOLD_INLINE T greatest_of_lanes(T value) {
  value = scalar::isnan(value) ? lowest<T>() : value;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (same<T, float>) {
    const auto in_order = [](int bits) { return bits ^ (bits >> 31 & highest<int>()); };
    return bit_cast<float>(in_order(__reduce_max_sync(whole_warp, in_order(bit_cast<int>(value)))));
  } else
#endif
  {
    for (int distance = 1; distance < warp_lanes; distance *= 2)
      value = greater(value, from_lane(value, lane_in_warp() ^ distance));
    return from_lane(value, 0);
  }
}
/// The box around those of the lanes.
template <real T, int N>
TILEFOLD_DEVICE TILEFOLD_INLINE vec<T, N> greatest_of_lanes(const vec<T, N>& box) {
  return each([](T measure) { return greatest_of_lanes(measure); }, box);
}

}  // namespace tilefold::detail
