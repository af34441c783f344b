// A k-d tree, which finds the leaves that may hold a point near a given one.
#pragma once

#include <algorithm>
#include <tilefold/core/binning.hpp>
#include <tilefold/cpu/threads.hpp>
#include <vector>

#include "../lanes.hpp"

namespace tilefold::detail::engine {

template <class T>
class kd_tree {
 public:
  /// Every leaf is full, but for the last.
  static constexpr int leaf_points = 64;

  struct entry {
    T key;  // while the tree is built
    int index;
  };
  struct leaf {
    lanes points;
    std::span<const entry> entries;
  };

  /// With the points that it is built from.
  static index_t bytes_for(index_t count, int dimensions) {
    return count * (bytes_of<entry> + 2 * dimensions * bytes_of<T>)+ceil_div(count, leaf_points) *
           2 * dimensions * bytes_of<interval>;
  }

  /// A point's coordinates are neighbours, and none is NaN.
  kd_tree(std::span<const T> points, int dimensions, const cpu_options& options)
      : dimensions_(dimensions),
        entries_(points.size() / dimensions),
        root_{0, {0, ceil_div(std::ssize(entries_), leaf_points)}},
        boxes_(2 * root_.leaves.end * dimensions),
        planes_(root_.leaves.end * dimensions * leaf_points) {
    for (int k = 0; k < std::ssize(entries_); ++k) entries_[k].index = k;
    for (std::vector level{root_}; !level.empty();) {
      run_tasks(std::ssize(level), threads_for(std::ssize(level), options.threads),
                [&](index_t k) { arrange(level[k], points.data()); });
      for (const branch& above : std::exchange(level, {})) {
        if (!above.is_leaf()) level.insert(level.end(), {above.left(), above.right()});
      }
    }
  }

  /// Calls `take(leaf)`, nearer leaves first, for all but those whose box lies at a square distance
  /// above `limit`. `take` may lower that.
  template <class Take>
  void search(const T* point, const T& limit, const Take& take) const {
    struct candidate {
      branch at;
      T square;
    };
    candidate waiting[32];  // one for each level
    waiting[0] = {root_, 0};
    for (int count = 1; count > 0;) {
      candidate next = waiting[--count];
      while (!(next.square > limit) && !next.at.is_leaf()) {
        const candidate halves[] = {{next.at.left(), square_to(next.at.left(), point)},
                                    {next.at.right(), square_to(next.at.right(), point)}};
        const int nearer = int{halves[1].square < halves[0].square};
        next = halves[nearer];
        waiting[count++] = halves[1 - nearer];
      }
      if (next.square > limit) continue;
      const auto* const first = &planes_[next.at.leaves.begin * dimensions_ * leaf_points];
      take(leaf{{bit_cast<std::byte*>(first), simd_step, leaf_points}, own(entries_, next.at)});
    }
  }

 private:
  /// Branches are numbered depth first.
  struct branch {
    index_t number;
    range leaves;

    bool is_leaf() const { return leaves.end - leaves.begin == 1; }
    index_t half() const { return (leaves.end - leaves.begin) >> 1; }
    branch left() const { return {number + 1, {leaves.begin, leaves.begin + half()}}; }
    branch right() const { return {number + 2 * half(), {leaves.begin + half(), leaves.end}}; }
  };
  struct interval {
    T low = highest<T>(), high = lowest<T>();
  };

  template <class Entries>
  static auto own(Entries& all, const branch& at) {
    return std::span(all.begin() + at.leaves.begin * leaf_points,
                     all.begin() + lesser(at.leaves.end * leaf_points, std::ssize(all)));
  }

  /// Finds the branch's box, and parts its entries across the longest side.
  void arrange(const branch& at, const T* points) {
    const std::span<entry> entries = own(entries_, at);
    const auto coordinate = [&](const entry& of, index_t c) {
      return points[index_t{of.index} * dimensions_ + c];
    };
    const std::span box(&boxes_[at.number * dimensions_], dimensions_);
    for (int c = 0; c < dimensions_; ++c) {
      interval side;
      for (const entry& each : entries)
        side = {lesser(side.low, coordinate(each, c)), greater(side.high, coordinate(each, c))};
      box[c] = side;
    }
    if (at.is_leaf()) {
      for (int c = 0; c < dimensions_; ++c) {
        std::ranges::transform(entries, &planes_[(at.leaves.begin * dimensions_ + c) * leaf_points],
                               [&](const entry& each) { return coordinate(each, c); });
      }
      return;
    }
    const auto length = [](interval side) { return side.high - side.low; };
    const index_t longest = std::ranges::max_element(box, {}, length) - box.begin();
    for (entry& each : entries) each.key = coordinate(each, longest);
    std::ranges::nth_element(entries, entries.begin() + at.half() * leaf_points, {}, &entry::key);
  }

  T square_to(const branch& at, const T* point) const {
    const interval* const box = &boxes_[at.number * dimensions_];
    T square = 0;
    for (int c = 0; c < dimensions_; ++c) {
      const T gap = point[c] - lesser(greater(point[c], box[c].low), box[c].high);
      square += gap * gap;
    }
    return square;
  }

  int dimensions_;
  std::vector<entry> entries_;
  branch root_;
  std::vector<interval> boxes_;
  std::vector<T> planes_;  // of each leaf's coordinates
};

}  // namespace tilefold::detail::engine
