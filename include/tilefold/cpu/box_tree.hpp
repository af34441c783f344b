// The boxes of a tree over sorted points. A box holds the greatest value that each of some
// *measures* has under its node. The children of a node are a *block*, with one lane each.
#pragma once

#include "sorted_points.hpp"

namespace tilefold::detail {

/// Some lanes of a block of nodes, or of a leaf of points.
struct masked_step {
  int number;
  lane_mask lanes;
};

template <real T>
class box_tree {
 public:
  /// Enough for 2^31 points.
  static constexpr int most_levels = 7;

  static index_t bytes_for(index_t leaves, index_t measures) {
    return (leaves + leaves / 8 + simd_step) * measures * bytes_of<T>;
  }

  /// The caller sets each leaf's measures, and then joins them.
  box_tree(index_t leaves, int measures) : measures_(measures) {
    index_t blocks = 0;
    for (index_t nodes = leaves; levels_ == 0 || nodes > 1; ++levels_) {
      first_blocks_[levels_] = blocks;
      blocks += nodes = ceil_div(nodes, simd_step);
    }
    first_blocks_[levels_] = blocks;
    steps_.resize(blocks * measures, empty());
  }

  /// Level 0 has the leaves, and the highest has one block.
  int levels() const { return levels_; }
  index_t blocks(int level) const { return first_blocks_[level + 1] - first_blocks_[level]; }
  /// A step for each measure. A lane that has no node is minus infinity.
  const T* block(int level, index_t number, int measure = 0) const {
    // Not by subscript, since a tree may have no measures.
    return reinterpret_cast<const T*>(steps_.data() + place_of(level, number, measure));
  }
  /// The nodes of a block that have any of these leaves under them.
  static lane_mask nodes_over(range leaves, int level, index_t number) {
    const int shift = level * std::countr_zero(unsigned{simd_step});
    return leaves.begin >= leaves.end
               ? 0
               : first_lanes(((leaves.end - 1) >> shift) + 1 - number * simd_step) &
                     ~first_lanes((leaves.begin >> shift) - number * simd_step);
  }

  /// To the greatest of `value(k)` over a step. None may be NaN.
  template <class Value>
  void set(index_t node, int measure, const Value& value, int level = 0) {
    steps_[place_of(level, node / simd_step, measure)].items[node % simd_step] =
        -least_of_step([&](int k) { return -value(k); });
  }
  void join() {
    for (int level = 1; level < levels_; ++level) {
      for (index_t node = 0; node < blocks(level - 1); ++node) {
        for (int measure = 0; measure < measures_; ++measure) {
          const T* const children = block(level - 1, node, measure);
          set(node, measure, [&](int k) { return children[k]; }, level);
        }
      }
    }
  }
  /// Over so many leaves, from the first.
  T greatest(int measure, index_t leaves) const {
    T most = lowest<T>();
    for (int level = 0; leaves > 0; ++level) {
      const index_t whole = level + 1 < levels_ ? leaves / simd_step : 0;
      for (index_t k = 0; k < leaves - whole * simd_step; ++k)
        most = greater(most, block(level, whole, measure)[k]);
      leaves = whole;
    }
    return most;
  }

 private:
  static tile<T, simd_step> empty() {
    tile<T, simd_step> step;
    std::ranges::fill(step.items, lowest<T>());
    return step;
  }
  index_t place_of(int level, index_t number, int measure) const {
    return (first_blocks_[level] + number) * measures_ + measure;
  }

  int measures_;
  int levels_ = 0;
  index_t first_blocks_[most_levels + 1] = {};
  std::vector<tile<T, simd_step>> steps_;
};

/// The boxes of the places along the first `axes`. Each has two measures: minus the place, and the
/// place.
template <real T>
box_tree<T> boxes_around(const sorted_points<T>& points, int axes, const cpu_options& options) {
  constexpr index_t task_leaves = task_terms / leaf_points;
  box_tree<T> boxes(points.leaves(), 2 * axes);
  const index_t tasks = ceil_div(points.finite_leaves(), task_leaves);
  run_tasks(tasks, threads_for(tasks, options.threads), [&](index_t task) {
    widely_vectorised([&] {
      const index_t end = lesser((task + 1) * task_leaves, points.finite_leaves());
      for (index_t leaf = task * task_leaves; leaf < end; ++leaf) {
        for (int axis = 0; axis < axes; ++axis) {
          const T* const places = points.places(axis) + leaf * leaf_points;
          boxes.set(leaf, 2 * axis, [&](int k) { return -places[k]; });
          boxes.set(leaf, 2 * axis + 1, [&](int k) { return places[k]; });
        }
      }
    });
  });
  boxes.join();
  return boxes;
}

}  // namespace tilefold::detail
