// Scans sums, minima and maxima a SIMD register at a time, by doubling a distance. Short rows share
// a register, so they cost no branch.
#pragma once

#include <cstring>
#include <span>
#include <utility>

#include "fold_along.hpp"

namespace tilefold::detail::engine {

template <class Fold>
concept register_fold = same<state_of<Fold>, value_of<Fold>> && !same<Fold, prod<value_of<Fold>>>;

/// As wide as a lane of `T`: all ones where a row starts, and else 0.
template <class T>
using row_start = std::make_signed_t<unsigned_like<T>>;

/// For a `register_fold`. With `Reverse`, it runs from the last lane to the first.
template <class Fold, bool Reverse, int Bytes = 32>
class register_scan {
  using T = value_of<Fold>;
  using scalar = choose<picking_fold<Fold>, T, wrapping<T>>;
  using values [[gnu::vector_size(Bytes)]] = scalar;
  using marks [[gnu::vector_size(Bytes)]] = row_start<T>;

 public:
  static constexpr int width = Bytes / sizeof(T);

  /// Every result goes on from `earlier`.
  explicit register_scan(T earlier = Fold{}.identity()) {
    spread(Fold{}.identity(), none_);
    spread(earlier, earlier_);
    open_ = picking_fold<Fold> ? earlier_ : none_;
  }

  /// The state of the open row, without `earlier` where that would count twice.
  T total() const { return static_cast<T>(open_[0]); }

  /// Scans the next register of one row, in place.
  void advance(T* terms) {
    values own;
    std::memcpy(&own, terms, sizeof own);
    for_each_distance([&](auto distance) {
      values behind = own;
      shift(distance, behind, picking_fold<Fold> ? own : none_);  // which needs no blend
      merge(behind, own);
    });
    values last = own;
    spread_last(last);
    merge(open_, own);
    merge(open_, last);
    open_ = last;
    if constexpr (!picking_fold<Fold>) merge(earlier_, own);
    std::memcpy(terms, &own, sizeof own);
  }

  /// The same for rows that lie end to end, which go on from nothing.
  void advance(const T* terms, const row_start<T>* starts, T* results) {
    values own;
    marks started;
    std::memcpy(&own, terms, sizeof own);
    std::memcpy(&started, starts, sizeof started);
    if constexpr (!picking_fold<Fold>) own += none_;  // no sum is -0
    for_each_distance([&](auto distance) {
      values behind = own;
      marks started_behind = started;
      shift(distance, behind, none_);
      shift(distance, started_behind, marks{});
      merge_unless(started, behind, own);
      started |= started_behind;
    });
    values last = own;
    marks last_started = started;
    spread_last(last);
    spread_last(last_started);
    merge_unless(started, open_, own);
    std::memcpy(results, &own, sizeof own);
    merge_unless(last_started, open_, last);  // so that the next register waits for no shuffle
    open_ = last;
  }

 private:
  // Registers go by reference, since their calling convention depends on the instruction set.
  static constexpr auto each_lane = std::make_integer_sequence<int, width>{};

  template <class F>
  static void for_each_distance(const F& f) {
    f(std::integral_constant<int, 1>{});
    f(std::integral_constant<int, 2>{});
    if constexpr (width > 4) f(std::integral_constant<int, 4>{});
    if constexpr (width > 8) f(std::integral_constant<int, 8>{});
  }
  /// The lane, in the scan's order, whose state lane k follows at a distance; or -1. Shuffles
  /// between groups of 16 bytes are slow, so those take only a group's last lane.
  static constexpr int followed(int k, int distance) {
    constexpr int group = 16 / sizeof(T);
    if (distance < group) return k % group >= distance ? k - distance : -1;
    return (k & distance) != 0 ? (k & -distance) - 1 : -1;
  }
  template <int Distance, class Register>
  static void shift(std::integral_constant<int, Distance>, Register& lanes, const Register& fill) {
    constexpr auto source = [](int k) {
      constexpr int flip = Reverse ? width - 1 : 0;
      const int from = followed(k ^ flip, Distance);
      return from >= 0 ? from ^ flip : width + k;
    };
    [&]<int... K>(std::integer_sequence<int, K...>) {
      lanes = __builtin_shufflevector(lanes, fill, source(K)...);
    }(each_lane);
  }
  static void spread(T value, values& lanes) {
    T all[width];
    std::ranges::fill(all, value);
    std::memcpy(&lanes, all, sizeof lanes);
  }
  template <class Register>
  static void spread_last(Register& lanes) {
    [&]<int... K>(std::integer_sequence<int, K...>) {
      lanes = __builtin_shufflevector(lanes, lanes, (0 * K + (Reverse ? 0 : width - 1))...);
    }(each_lane);
  }

  /// Leaves the state of both in `right`.
  static void merge(const values& left, values& right) {
    if constexpr (!picking_fold<Fold>) {
      right += left;
    } else {
      const values best =
          same<Fold, min<T>> ? (right < left ? right : left) : (right > left ? right : left);
      right = right != right ? right : best;  // NOLINT(misc-redundant-expression): NaN
    }
  }
  static void merge_unless(const marks& started, const values& left, values& right) {
    values both = right;
    merge(left, both);
    right = started < 0 ? right : both;
  }

  values none_, open_, earlier_;
};

/// Scans the terms from index `first` on, which are at most `most_lanes`. A new row begins at each
/// of `cuts`.
template <class Fold, bool Reverse, class T>
void scan_short_rows(const T* terms, index_t first, int count, std::span<const index_t> cuts,
                     T* results) {
  row_start<T> padded[most_lanes + 2];
  row_start<T>* const starts = padded + 1;
  std::fill_n(starts, count, 0);
  volatile row_start<T>* const marked = starts - Reverse;  // or GCC uses slow SIMD scatters
  for (const index_t cut : cuts) marked[cut - first] = -1;
  register_scan<Fold, Reverse> scan;
  int done = 0;
  for (; done + scan.width <= count; done += scan.width) {
    const int at = Reverse ? count - scan.width - done : done;
    scan.advance(terms + at, starts + at, results + at);
  }
  for (T own = scan.total(); done < count; ++done) {
    const int at = Reverse ? count - 1 - done : done;
    results[at] = own = Fold{}.merge(starts[at] < 0 ? Fold{}.identity() : own, terms[at]);
  }
}

/// Adds the terms of the rows between `cuts` to their totals, which lie `stride` apart.
template <class Fold, class T>
void fold_cut_lanes(accumulator<Fold>* total, index_t stride, const T* terms, index_t first,
                    int count, std::span<const index_t> cuts, prefetcher* ahead) {
  const auto add_each = [=](const auto& state_between) {
    accumulator<Fold>* next = total;
    int begin = 0;
    for (std::size_t r = 0; r <= cuts.size(); ++r, next += stride) {
      const int end = r < cuts.size() ? static_cast<int>(cuts[r] - first) : count;
      next->add_run(Fold{}, state_between(std::exchange(begin, end), end));
    }
  };
  widely_vectorised([=] {
    constexpr int long_row = 48;
    if (std::ssize(cuts) * long_row < count) {
      return add_each([&](int begin, int end) {
        if (begin == end) return Fold{}.identity();
        return fold_of_lanes(Fold{}, end - begin, [&](int k) { return terms[begin + k]; }, ahead);
      });
    }
    ahead->keep_up(count);
    T up_to[most_lanes + 1];
    up_to[0] = Fold{}.identity();
    scan_short_rows<Fold, false>(terms, first, count, cuts, up_to + 1);
    add_each([&](int begin, int end) { return up_to[end & -int{begin < end}]; });
  });
}

}  // namespace tilefold::detail::engine
