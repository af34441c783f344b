// Finds the sorted points that lie near a target, by plain geometry.
//
// Distances are Euclidean, to the nearest image, and are given as their squares. One search gives a
// pair the same square every time, so shells of squares part the points exactly. Points that are
// not finite have no distance: `nearest` finds none of them, and `screen` all.
#pragma once

#include <array>
#include <cmath>
#include <span>

#include "box_tree.hpp"
#include "squares_from.hpp"

namespace tilefold::detail {

/// The share of a distance by which this file's rounding can move it. A periodic axis adds up to an
/// ulp of its period.
inline constexpr double distance_margin = 0x1p-18;

/// One thread's search. It allocates only when it is made.
template <real T>
class near_search {
 public:
  /// `periods` has one for each axis that `boxes` has, which is infinity where that is open. Along
  /// the others, all places lie within one period. `nearest` will look for `wanted` points.
  near_search(const sorted_points<T>& points, const box_tree<T>& boxes, std::vector<T> periods,
              int wanted)
      : points_(points),
        boxes_(boxes),
        periods_(std::move(periods)),
        wanted_(wanted),
        blocks_(boxes.blocks(0) + 1),
        parents_(boxes.blocks(0) + 1),
        leaves_(points.leaves() + 1),
        least_(wanted + (simd_step + 2) * leaf_points),
        spare_(least_.size()) {
    for (int axis = 0; const T period : periods_) {
      slack_ += period == highest<T>() ? 0 : period * T{0x1p-16};
      are_open_ &= period == highest<T>();
      ends_.push_back({-boxes.greatest(2 * axis, points.finite_leaves()),
                       boxes.greatest(2 * axis + 1, points.finite_leaves())});
      ++axis;
    }
  }

  /// How many SIMD steps of squares it has computed.
  index_t steps() const { return steps_; }

  /// The blocks of those of the `leaves` that may lie within `limit` of the box from `low` to
  /// `high`. At each level, `filter(level, blocks)` may clear more lanes.
  template <class Filter>
  std::span<masked_step> blocks_near(const T* low, const T* high, T limit, range leaves,
                                     const Filter& filter) {
    const range not_finite{points_.finite_leaves(), points_.leaves()};
    const auto is_empty = [](masked_step block) { return block.lanes == 0; };
    parents_[0] = {0, 1};
    for (int level = boxes_.levels() - 1, parents = 1;; --level) {
      int count = 0;
      with_masks([&]<class Masks>(Masks) {
        const squares_from<T, Masks> target(periods_, low, high);
        for_each_lane(std::span(parents_.data(), parents), [&](int number) {
          ++steps_;
          const lane_mask near =
              Masks::at_most(target.to_boxes(boxes_.block(level, number)).items, loose(limit));
          blocks_[count] = {number, (near | boxes_.nodes_over(not_finite, level, number)) &
                                        boxes_.nodes_over(leaves, level, number)};
          count += int{!is_empty(blocks_[count])};
        });
      });
      const std::span<masked_step> found(blocks_.data(), count);
      filter(level, found);
      parents = count - static_cast<int>(std::ranges::remove_if(found, is_empty).size());
      if (level == 0) return found.first(parents);
      std::swap(blocks_, parents_);
    }
  }

  /// The points in these blocks of leaves whose squares lie above `inner`, up to `outer`.
  std::span<const masked_step> screen(const T* target, std::span<const masked_step> blocks, T inner,
                                      T outer) {
    const range not_finite{points_.finite_leaves(), points_.leaves()};
    const bool is_open = are_open_ || (inner < 0 && is_inside(target, outer));
    int count = 0;
    with_squares(target, is_open, [&]<class Masks>(Masks, const auto& from) {
      int* next = numbers_.data();
      for (const auto [number, lanes] : blocks) {
        lane_mask near = Masks::at_most(from.to_boxes(boxes_.block(0, number)).items, loose(outer));
        if (not_finite.size() > 0) near |= boxes_.nodes_over(not_finite, 0, number);
        int all[simd_step];
        simd_each<simd_step>([&, first = number * simd_step](int k) { all[k] = first + k; });
        Masks::compress(near & lanes, all, next);
        next += std::popcount(near & lanes);
      }
      count = static_cast<int>(next - numbers_.data());
    });
    steps_ += std::ssize(blocks);
    return in_shell(target, is_open, count, inner, outer);
  }

  /// All points up to the square `within`, which it sets to hold the `wanted` nearest. It reaches a
  /// little beyond those, so that a caller can see past rounding that no other point ties.
  std::span<const masked_step> nearest(const T* target, T& within) {
    int count = 0;
    with_squares(target, are_open_,
                 [&](auto masks, const auto& from) { count = descend(masks, from, within); });
    return in_shell(target, are_open_, count, -1, within);
  }

 private:
  using step = tile<T, simd_step>;

  /// For a test whose squares may be rounded in another way than `in_shell` rounds them.
  static T loose(T square) { return square * static_cast<T>(1 + distance_margin); }
  T beyond(T square) const {
    const T distance = std::sqrt(square) * T{1 + 0x1p-15} + slack_ +
                       static_cast<T>(same<T, float> ? 0x1p-48 : 0x1p-478);
    return distance * distance;
  }

  /// Whether no point lies within `square` of the target by way of a face of the cell.
  bool is_inside(const T* target, T square) const {
    bool is_far = true;
    for (std::size_t axis = 0; axis < periods_.size(); ++axis) {
      const T way_round =
          periods_[axis] - greater(target[axis] - ends_[axis][0], ends_[axis][1] - target[axis]);
      is_far &= way_round > 0 && way_round * way_round > loose(square);
    }
    return is_far;
  }

  /// Calls `work(masks, squares_from)`. With `is_open`, it may ignore the periods.
  template <class Work>
  void with_squares(const T* target, bool is_open, const Work& work) const {
    if (!is_open || periods_.size() != 3)
      return with_masks([&]<class Masks>(Masks masks) {
        work(masks, squares_from<T, Masks>(periods_, target, target));
      });
    with_masks([&]<class Masks>(Masks masks) {
      const T own[] = {target[0], target[1], target[2]};  // which no store can change
      work(masks, squares_from<T, Masks, true>({}, own, own));
    });
  }

  template <class F>
  static void for_each_lane(std::span<const masked_step> some, const F& f) {
    for (auto [number, lanes] : some) {
      for (; lanes != 0; lanes &= lanes - 1) f(number * simd_step + std::countr_zero(lanes));
    }
  }

  /// Screens the first `count` leaves in `numbers_`. It is compiled once, so it has one way to
  /// round.
  __attribute__((noinline)) std::span<const masked_step> in_shell(const T* target, bool is_open,
                                                                  int count, T inner, T outer) {
    std::span<const masked_step> found;
    with_squares(target, is_open, [&]<class Masks>(Masks, const auto& from) {
      const auto [places, pitch] = std::pair(points_.places(0), points_.pitch());
      const index_t whole = lesser(points_.finite_leaves(), points_.count() / leaf_points);
      masked_step* next = leaves_.data();
      for (const auto shell = std::pair(inner, outer);
           const int leaf : std::span(numbers_.data(), count)) {
        const step squares = from.to_points(places + index_t{leaf} * leaf_points, pitch);
        lane_mask lanes = Masks::at_most(squares.items, shell.second) &
                          ~Masks::at_most(squares.items, shell.first);
        if (leaf >= whole) lanes = (leaf < points_.finite_leaves() ? lanes : ~0U) & points_of(leaf);
        *next = {leaf, lanes};
        next += int{lanes != 0};
      }
      found = {leaves_.data(), next};
    });
    steps_ += count;
    return found;
  }
  lane_mask points_of(int leaf) const {
    return first_lanes(points_.count() - index_t{leaf} * leaf_points);
  }

  /// Visits nearer children first. It lists the leaves that matter in `numbers_`, and counts them.
  template <class Masks, class Squares>
  int descend(Masks masks, const Squares& from, T& within) {
    struct {
      step squares;
      masked_step left;
    } path[box_tree<T>::most_levels];
    const auto open = [&](int level, int number) {
      ++steps_;
      path[level] = {from.to_boxes(boxes_.block(level, number)),
                     {number, boxes_.nodes_over({0, points_.finite_leaves()}, level, number)}};
    };
    T bound = highest<T>();  // which the wanted lie within. `least_` holds the squares below it
    T limit = bound;
    index_t held = 0;
    int count = 0;
    within = bound;
    open(boxes_.levels() - 1, 0);
    for (int level = boxes_.levels() - 1; level < boxes_.levels();) {
      const T* const squares = path[level].squares.items;
      masked_step& left = path[level].left;
      masked_step taken{left.number, left.lanes &= Masks::at_most(squares, limit)};
      if (taken.lanes == 0) {
        ++level;
        continue;
      }
      if (level > 0 || bound == highest<T>()) {
        taken.lanes &= Masks::at_most(squares, least_of_step([&, lanes = taken.lanes](int k) {
                                        const T own = squares[k];
                                        return (lanes >> k & 1U) != 0 ? own : highest<T>();
                                      }));
        taken.lanes &= -taken.lanes;
      }
      left.lanes ^= taken.lanes;
      if (level > 0) {
        open(--level, taken.number * simd_step + std::countr_zero(taken.lanes));
        continue;
      }
      steps_ += std::popcount(taken.lanes);
      for_each_lane({&taken, 1}, [&](int leaf) {
        const step own =
            from.to_points(points_.places(0) + index_t{leaf} * leaf_points, points_.pitch());
        const lane_mask nearer = Masks::below(own.items, bound) & points_of(leaf);
        Masks::compress(nearer, own.items, &least_[held]);
        held += std::popcount(nearer);
        numbers_[count] = leaf;
        count += int{Masks::at_most(own.items, limit) != 0};
      });
      if (held < wanted_) continue;
      bound = last_wanted(masks, held);
      within = beyond(bound);
      limit = loose(within);
    }
    return count;
  }

  /// Among the `held` squares, of which it keeps only those below that.
  template <class Masks>
  T last_wanted(Masks masks, index_t& held) {
    if (wanted_ == 1 && held <= simd_step) {
      return least_of_step([&, count = static_cast<int>(std::exchange(held, 0))](int k) {
        const T own = least_[k];
        return k < count ? own : highest<T>();
      });
    }
    for (index_t first = 0; first < held; first += simd_step)
      copy_step(&least_[first], &spare_[first]);
    const T last = value_at_place(masks, spare_.data(), held, wanted_ - 1);
    held = keep_where(masks, least_.data(), held,
                      [&](const T* some) { return Masks::below(some, last); });
    return last;
  }

  const sorted_points<T>& points_;
  const box_tree<T>& boxes_;
  std::vector<T> periods_;
  bool are_open_ = true;
  std::vector<std::array<T, 2>> ends_;  // of the places along each axis
  int wanted_;
  T slack_ = 0;  // more than rounding can move a distance through the periods
  index_t steps_ = 0;
  step_array<masked_step> blocks_, parents_, leaves_;
  step_array<int> numbers_{points_.leaves() + simd_step};  // of leaves
  std::vector<T> least_, spare_;
};

}  // namespace tilefold::detail
