// Sorts points into the leaves of a tree. A leaf is a SIMD step of points, and a node has as many
// children, so the order alone says what lies under each node.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "../core/tables.hpp"
#include "masks.hpp"
#include "threads.hpp"

namespace tilefold::detail {

inline constexpr int leaf_points = simd_step;

/// Each range of points is halved across its widest axis, as in a k-d tree. That needs no scale, so
/// clumps and outliers do no harm.
template <real T>
class sorted_points {
 public:
  static index_t bytes_for(index_t count, int axes) {
    return count * ((axes + 1) * bytes_of<T> + 2 * bytes_of<int>);
  }

  /// For 1 to 2^31 points. The caller fills in their places, and then sorts.
  sorted_points(index_t count, int axes)
      : count_(count),
        axes_(axes),
        pitch_((leaves() | 1) * leaf_points),  // which keeps the axes apart in the cache
        places_(axes * pitch_),
        order_(pitch_) {
    for (int axis = 0; axis < axes; ++axis) std::fill(places(axis) + count, places(axis + 1), T{0});
    std::iota(order_.data(), &order_[count], 0);
    std::fill(&order_[count], order_.data() + pitch_, 0);
  }

  index_t count() const { return count_; }
  index_t leaves() const { return ceil_div(count_, leaf_points); }
  T* places(int axis) const { return places_.data() + axis * pitch_; }
  index_t pitch() const { return pitch_; }
  /// Where each point was before the sort. The last leaf is filled up with its last point.
  const int* order() const { return order_.data(); }
  /// The leaves from here on hold every point that is not finite. Their places mean nothing.
  index_t finite_leaves() const { return ceil_div(finite_, leaf_points); }

  /// An abandoned sort leaves the points in some order.
  void sort(const cpu_options& options) {
    constexpr index_t task_points = 1 << 14;
    const workspace room(pitch_);
    with_masks([&](auto masks) { set_aside(masks, room); });
    for (std::vector level{range{0, finite_}}; !level.empty();) {
      run_tasks(std::ssize(level), threads_for(std::ssize(level), options.threads), [&](index_t k) {
        if (options.is_abandoned()) return;
        level[k].size() > task_points ? halve(level[k], room) : sort_all(level[k], room);
      });
      for (const range all : std::exchange(level, {})) {
        if (all.size() > task_points)
          level.insert(level.end(), {{all.begin, middle_of(all)}, {middle_of(all), all.end}});
      }
    }
    const index_t rest = leaves() * leaf_points - count_;
    std::fill_n(order_.data() + count_, rest, order_[count_ - 1]);
    for (int axis = 0; axis < axes_; ++axis)
      std::fill_n(places(axis) + count_, rest, places(axis)[count_ - 1]);
  }

 private:
  /// A range of points uses only its own part.
  struct workspace {
    explicit workspace(index_t count)
        : places(count + simd_step), order(count + simd_step), goes_first(count / simd_step) {}
    step_array<T> places;
    step_array<int> order;
    step_array<lane_mask> goes_first;  // for each leaf
  };

  /// Between two children of the lowest node that has all of the points.
  static index_t middle_of(range all) {
    index_t child = leaf_points;
    while (child * simd_step < all.size()) child *= simd_step;
    return all.begin + ceil_div(all.size(), child) / 2 * child;
  }

  /// Points that are not finite in the same way stay together, which leaves their boxes some use.
  template <class Masks>
  void set_aside(Masks masks, const workspace& room) {
    const auto keep_those = [&](const T* values, const auto& are_finite) {
      index_t count = 0;
      for (index_t first = 0; first < finite_; first += leaf_points) {
        const lane_mask mask = are_finite(values + first) & first_lanes(finite_ - first);
        room.goes_first[first / leaf_points] = mask;
        count += std::popcount(mask);
      }
      if (count == finite_) return;
      partition(masks, {0, finite_}, room);
      finite_ = count - count % leaf_points;
    };
    for (int axis = 0; axis < axes_; ++axis) {
      keep_those(places(axis), [](const T* step) { return Masks::below(step, highest<T>()); });
      keep_those(places(axis), [](const T* step) { return ~Masks::at_most(step, lowest<T>()); });
    }
    for (int axis = 0; axis < axes_; ++axis)
      std::fill(places(axis) + finite_, places(axis) + count_, T{0});
  }

  void sort_all(range all, const workspace& room) {
    if (all.size() <= leaf_points) return;
    halve(all, room);
    sort_all({all.begin, middle_of(all)}, room);
    sort_all({middle_of(all), all.end}, room);
  }

  void halve(range all, const workspace& room) {
    with_masks([&]<class Masks>(Masks masks) {
      const T* const keys = places(widest_axis(all));
      const index_t wanted = middle_of(all) - all.begin;
      for (index_t first = all.begin; first < all.end; first += leaf_points)
        copy_step(keys + first, &room.places[first]);
      const T middle = value_at_place(masks, &room.places[all.begin], all.size(), wanted);
      index_t ties = wanted;  // that go first
      for (index_t first = all.begin; first < all.end; first += leaf_points) {
        const lane_mask mask = Masks::below(keys + first, middle) & first_lanes(all.end - first);
        room.goes_first[first / leaf_points] = mask;
        ties -= std::popcount(mask);
      }
      for (index_t first = all.begin; ties > 0; first += leaf_points) {
        lane_mask& mask = room.goes_first[first / leaf_points];
        for (lane_mask level = Masks::at_most(keys + first, middle) & ~mask; level != 0 && ties > 0;
             level &= level - 1, --ties)
          mask |= level & -level;
      }
      partition(masks, all, room);
    });
  }

  /// Among many points it goes by a sample, which seldom holds an outlier.
  int widest_axis(range all) const {
    constexpr int most_steps = 16, sampled_steps = 4;
    const bool samples = all.size() > index_t{most_steps} * simd_step;
    const index_t steps = samples ? sampled_steps : all.size() / simd_step;
    int widest = 0;
    T most = 0;
    for (int axis = 0; axis < axes_; ++axis) {
      const T* values = places(axis) + all.begin;
      T sample[sampled_steps * simd_step];
      if (samples) {
        for (unsigned k = 0; k < std::size(sample); ++k)
          sample[k] = values[sampled_place(all.size(), k)];
        values = sample;
      }
      T low[simd_step], high[simd_step];
      simd_each<simd_step>([&](int k) { low[k] = high[k] = values[k]; });
      for (index_t step = 1; step < steps; ++step) {
        simd_each<simd_step>([&, own = values + step * simd_step](int k) {
          low[k] = lesser(low[k], own[k]);
          high[k] = greater(high[k], own[k]);
        });
      }
      const T width = -least_of_step([&](int k) { return -high[k]; }) -
                      least_of_step([&](int k) { return low[k]; });
      widest = width > most ? axis : widest;
      most = greater(most, width);
    }
    return widest;
  }

  template <class Masks>
  void partition(Masks, range all, const workspace& room) {
    const auto part = [&]<class Value>(Value* values, Value* spare) {
      Value* next = values + all.begin;
      Value* later = spare;
      for (index_t first = all.begin; first < all.end; first += leaf_points) {
        const lane_mask mask = room.goes_first[first / leaf_points];
        Masks::compress(~mask & first_lanes(leaf_points), values + first, later);
        Masks::compress(mask, values + first, next);
        next += std::popcount(mask);
        later += leaf_points - std::popcount(mask);
      }
      const index_t rest = values + all.end - next;
      const index_t whole = rest - rest % simd_step;
      for (index_t k = 0; k < whole; k += simd_step) copy_step(spare + k, next + k);
      std::copy(spare + whole, spare + rest, next + whole);
    };
    for (int axis = 0; axis < axes_; ++axis) part(places(axis), &room.places[all.begin]);
    part(order_.data(), &room.order[all.begin]);
  }

  index_t count_;
  int axes_;
  index_t pitch_;
  index_t finite_ = count_;
  step_array<T> places_;
  step_array<int> order_;
};

}  // namespace tilefold::detail
