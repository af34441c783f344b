// The kernels that build a tree of boxes: a sample of the points lays out a grid, each point gets
// the key of its cell, and after a sort the leaves and the levels above them get their boxes.
#pragma once

#include "../block/gpu_tree.hpp"
#include "../block/group_reduce.hpp"
#include "../block/scan.hpp"
#include "../core/binning.hpp"
#include "../core/hilbert.hpp"

namespace tilefold::detail {

/// The sources are side 0, and targets that differ from them side 1.
struct tree_sides {
  unsigned counts[2];

  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE static auto place(const Space& space, int side, unsigned index) {
    return side == 0 ? space.place_of_source(index) : space.place_of_target(index);
  }
};

/// Maps one coordinate onto [0, 1). It is linear between the sorted values of a sample. A grid over
/// the points' whole range would put all but an outlier into one cell, so long gaps are shortened.
/// Elsewhere all axes have one scale, which keeps cells square.
template <real T>
struct axis_map {
  static constexpr int samples = 256;
  T knots[samples], starts[samples], slopes[samples];
  T longest_gap;

  TILEFOLD_DEVICE TILEFOLD_INLINE T operator()(T x) const {
    int k = 0;
    TILEFOLD_UNROLL
    for (int step = samples / 2; step > 0; step /= 2) k += knots[k + step] <= x ? step : 0;
    const T past = x - knots[k];
    if (past >= 0 && slopes[k] > 0) return starts[k] + past * slopes[k];
    // Outside the sample, the rest of the line fits into a margin.
    const T share = 1 - longest_gap / (longest_gap + scalar::abs(past));
    return starts[k] + (past < 0 ? -share : share) * starts[0];
  }
};
inline constexpr int axis_map_scalars = bytes_of<axis_map<float>> / bytes_of<float>;

/// A block takes each side.
struct sample_kernel {
  static constexpr const char* header = "tree_building.hpp";
  static constexpr const char* name = "sample";
  static constexpr int most_threads = axis_map<float>::samples;
  tree_sides sides;
  batch_ptr<void> maps;          // for each side and axis
  batch_ptr<unsigned> counters;  // which it clears

  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Space& space) const {
    using T = typename Space::scalar;
    constexpr int axes = Space::place_type::size();
    alignas(16) __shared__ T values[most_threads];
    const int k = thread_in_block();
    const auto side = static_cast<int>(blockIdx.x);
    axis_map<T>* const own = maps.as<axis_map<T>>() + side * axes;
    if (k < 2 && side == 0) counters[k] = 0;
    // By the golden ratio, which falls in step with no lattice.
    const unsigned fraction = k * 0x9e3779b9U;
    const auto index = static_cast<unsigned>(sort_key{fraction} * sides.counts[side] >> 32U);
    const typename Space::place_type place = tree_sides::place(space, side, index);

    T gaps[axes], usual[axes];
    T longest = 0;
    TILEFOLD_ROLLED
    for (int c = 0; c < axes; ++c) {
      own[c].knots[k] = sorted(values, scalar::isfinite(place[c]) ? place[c] : highest<T>());
      const T gap = values[lesser(k + 1, most_threads - 1)] - values[k];
      const bool counts = gap > 0 && gap < highest<T>();
      gaps[c] = counts ? gap : 0;
      const vec<T, 2> logs = total(vec<T, 2>{counts ? scalar::log(gap) : 0, counts ? T{1} : 0});
      usual[c] = logs[1] > 0 ? scalar::exp(logs[0] / logs[1]) : 0;
      longest = greater(longest, 32 * usual[c]);
    }
    longest = longest > 0 ? longest : 1;

    T starts[axes], slopes[axes];
    T extent = 0;
    TILEFOLD_ROLLED
    for (int c = 0; c < axes; ++c) {
      // A least length gives a tight clump room too.
      const T length = gaps[c] > 0 ? clamp(gaps[c], usual[c] / 4, longest) / longest : 0;
      const auto lengths = block::scan(length, sum<T>{});
      starts[c] = 1 + lengths.exclusive;  // after a margin
      slopes[c] = gaps[c] > 0 ? length / gaps[c] : 0;
      extent = greater(extent, lengths.total + 2);
    }
    for (int c = 0; c < axes; ++c) {
      own[c].starts[k] = starts[c] / extent;
      own[c].slopes[k] = slopes[c] / extent;
      if (k == 0) own[c].longest_gap = longest;
    }
  }

 private:
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE static T total(const T& value) {
    return reduce_group<most_threads>(most_threads, value, sum<T>{});
  }
  /// Leaves the threads' values in order, and returns this thread's place among them.
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE static T sorted(T* values, T own) {
    const int k = thread_in_block();
    for_each_cell(most_threads, [&](int) { values[k] = own; });
    int rank = 0;
    TILEFOLD_COPIES(32)
    for (int other = 0; other < most_threads; ++other)
      rank += (other < k ? values[other] <= own : values[other] < own) ? 1 : 0;
    for_each_cell(most_threads, [&](int) { values[rank] = own; });
    return values[k];
  }
};

/// A key has a point's side, its segment if there are any, its place along the curve, and then its
/// index.
struct key_layout {
  batch_ptr<void> maps;
  int segment_bits, curve_bits, index_bits;

  /// The points before the first segment, and those after the last, count as two more.
  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE sort_key segment_of(const segment_list& all, int side,
                                                      index_t index) const {
    if constexpr (!Space::has_segments) return 0;
    const segment_offsets& starts = side == 0 ? all.sources : all.targets;
    const index_t number = last_that_holds(index_t{0}, all.count + 2,
                                           [&](index_t s) { return starts[s - 1] <= index; });
    return static_cast<sort_key>(number) << (curve_bits + index_bits);
  }
  /// Points with a NaN come last.
  template <class T, int Axes>
  TILEFOLD_DEVICE TILEFOLD_INLINE sort_key key_of(int side, const vec<T, Axes>& place) const {
    const int bits = (curve_bits + Axes - 1) / Axes;
    const auto cells = static_cast<T>(1U << bits);
    vec<unsigned, Axes> cell;
    bool has_nan = false;
    repeat<Axes>([&](int c) {
      const T along = maps.as<axis_map<T>>()[side * Axes + c](place[c]) * cells;
      cell[c] = along > 0 ? static_cast<unsigned>(lesser(along, cells - 1)) : 0;
      has_nan |= scalar::isnan(place[c]);
    });
    const sort_key along = has_nan ? (sort_key{1} << curve_bits) - 1
                                   : hilbert_key(cell, bits) >> (bits * Axes - curve_bits);
    return (static_cast<sort_key>(side) << (segment_bits + curve_bits) | along) << index_bits;
  }
};

template <class Space>
struct make_tree_keys {
  static constexpr const char* header = "tree_building.hpp";
  Space space;
  tree_sides sides;
  segment_list segments;
  key_layout layout;
  batch_keys keys;

  TILEFOLD_DEVICE void operator()(index_t k) const {
    const int side = k < sides.counts[0] ? 0 : 1;
    const auto index = static_cast<unsigned>(k - side * index_t{sides.counts[0]});
    keys.set(k, layout.key_of(side, tree_sides::place(space, side, index)) |
                    layout.segment_of<Space>(segments, side, index) | index);
  }
};

/// For whole warps, each of which fills a leaf.
template <class Space>
struct fill_leaves {
  static constexpr const char* header = "tree_building.hpp";
  Space space;
  gpu_tree tree;

  TILEFOLD_DEVICE void operator()(index_t k) const {
    const auto position = static_cast<unsigned>(k);
    const unsigned j = tree.source_at(position);
    // All loads come first, so that they are shared.
    const source_cell<Space> cell{space.stored(j), Space::order != 0 ? position : j};
    const auto place = space.place_of_source(j);
    const auto box = greatest_of_lanes(space.box_of_source(j));
    store_aligned(tree.cell<Space>(position), cell);
    if constexpr (Space::metric_axes > 0) store_aligned(tree.place<Space>(position), {place});
    if (lane_in_warp() == 0) tree.box<Space>(0, position >> leaf_bits) = {box};
  }
};

/// For whole warps, each of which joins the children of one node.
template <class Space>
struct fill_level {
  static constexpr const char* header = "tree_building.hpp";
  gpu_tree tree;
  int level;

  TILEFOLD_DEVICE void operator()(index_t k) const {
    const unsigned child = lesser(static_cast<unsigned>(k), tree.nodes_in(level - 1) - 1);
    const auto box = greatest_of_lanes(tree.box<Space>(level - 1, child).value);
    if (lane_in_warp() == 0) tree.box<Space>(level, child >> leaf_bits) = {box};
  }
};

/// For each leaf of targets: where its middle one would lie among the sources.
template <class Space>
struct find_homes {
  static constexpr const char* header = "tree_building.hpp";
  Space space;
  gpu_tree tree;
  key_layout layout;
  batch_keys keys;

  TILEFOLD_DEVICE void operator()(index_t leaf) const {
    const unsigned middle =
        tree.target_at(static_cast<unsigned>(leaf * warp_lanes + warp_lanes / 2));
    const sort_key key = layout.key_of(0, space.place_of_target(middle)) |
                         layout.segment_of<Space>(tree.segments, 1, middle);
    tree.homes[leaf] = last_that_holds(
        0U, tree.nodes_in(0), [&](unsigned own) { return keys[index_t{own} * warp_lanes] <= key; });
  }
};

}  // namespace tilefold::detail
