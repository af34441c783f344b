// The folds that pick values: argmin, argmax and the k best. NaN ranks first, a tie goes to the
// lowest index, and a place that no value reached has the index -1.
#pragma once

#include "folds.hpp"
#include "tuple.hpp"

namespace tilefold {
namespace detail {

template <class T, class Order>
struct ranked {
  T value;
  index_t index;

  TILEFOLD_HOST_DEVICE static ranked vacant() { return {Order::unit(), -1}; }
  /// Whether a value with a later index takes this place.
  TILEFOLD_HOST_DEVICE bool yields_to(T later) const {
    const bool beats = !Order::level_or_behind(later, value);
    const bool beatable = !scalar::isnan(value);
    return (index < 0) | (beats & beatable);
  }
  TILEFOLD_HOST_DEVICE bool yields_to(const ranked& other) const {
    using position = unsigned_like<index_t>;  // puts the -1 of a vacant place last
    const bool earlier = position(other.index) < position(index);
    if (scalar::isnan(value)) return scalar::isnan(other.value) && earlier;
    return other.value == value ? earlier : !Order::behind(other.value, value);
  }
};

template <class T, class Order>
struct best_index {
  static_assert(number<T>, "tilefold: this fold takes numbers, or vecs of them");
  using value_type = T;
  using state_type = ranked<T, Order>;
  static constexpr bool exact = true;

  static Order picking_order();
  TILEFOLD_HOST_DEVICE state_type identity() const { return state_type::vacant(); }
  TILEFOLD_HOST_DEVICE bool ignores(const state_type& state, T value) const {
    return Order::behind(value, state.value);
  }
  TILEFOLD_HOST_DEVICE state_type add(const state_type& state, T value, index_t index) const {
    const bool wins = state.yields_to(value);
    return {wins ? value : state.value, wins ? index : state.index};
  }
  /// Finds the best of the terms first, so that only one 64-bit index is formed.
  template <class Term, int N>
  TILEFOLD_HOST_DEVICE state_type add_all(const state_type& state, const Term (&terms)[N],
                                          index_t first) const {
    T best = Order::unit();
    repeat<N>([&](int k) {
      if (is_present(terms[k])) best = Order::apply(best, value_in(terms[k]));
    });
    int place = N;
    repeat<N>([&](int step) {
      const Term& term = terms[N - 1 - step];
      const bool is_best = value_in(term) == best || scalar::isnan(value_in(term));
      place = is_best && is_present(term) ? N - 1 - step : place;
    });
    return place < N ? add(state, best, first + place) : state;
  }
  TILEFOLD_HOST_DEVICE state_type merge(const state_type& left, const state_type& right) const {
    const bool wins = left.yields_to(right);
    return {wins ? right.value : left.value, wins ? right.index : left.index};
  }
  TILEFOLD_HOST_DEVICE index_t finish(const state_type& state) const { return state.index; }
};

template <class T, int K, class Order>
struct best_few {
  static_assert(number<T>, "tilefold: the k best are of scalars");
  static_assert(K >= 1 && K <= 64, "tilefold: keep between 1 and 64 of the best");
  using value_type = T;
  using place = ranked<T, Order>;
  /// In order, the best first.
  struct state_type {
    vec<T, K> values;
    vec<index_t, K> indices;
    TILEFOLD_HOST_DEVICE place operator[](int k) const { return {values[k], indices[k]}; }
  };
  static constexpr bool exact = true;

  static Order picking_order()
    requires(K == 1);
  static Order keeping_order();
  TILEFOLD_HOST_DEVICE state_type identity() const {
    return {filled<vec<T, K>>(Order::unit()), filled<vec<index_t, K>>(-1)};
  }
  TILEFOLD_HOST_DEVICE bool ignores(const state_type& state, T value) const {
    return Order::behind(value, state.values[K - 1]);
  }
  TILEFOLD_HOST_DEVICE state_type add(state_type state, T value, index_t index) const {
    insert(state, {value, index}, value);
    return state;
  }
  TILEFOLD_HOST_DEVICE state_type merge(state_type left, state_type right) const {
    TILEFOLD_ROLLED
    for (int k = 0; k < K && left[K - 1].yields_to(right[k]); ++k) insert(left, right[k], right[k]);
    return left;
  }
  TILEFOLD_HOST_DEVICE tuple<vec<T, K>, vec<index_t, K>> finish(const state_type& state) const {
    return {{state.values}, {state.indices}};
  }

 private:
#ifdef __CUDA_ARCH__
  static constexpr bool in_registers = sizeof(state_type) <= 768;
#else
  static constexpr bool in_registers = K <= 16;
#endif

  /// Moves down every place that yields to `rank`, and puts `entry` in the gap.
  template <class Rank>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static void insert(state_type& state, place entry,
                                                          Rank rank) {
    bool moves = state[K - 1].yields_to(rank);
    const auto fill = [&](int k) {
      const place above = state[greater(k - 1, 0)];
      const bool above_moves = k > 0 && above.yields_to(rank);
      state.values[k] = above_moves ? above.value : moves ? entry.value : state.values[k];
      state.indices[k] = above_moves ? above.index : moves ? entry.index : state.indices[k];
      moves = above_moves;
    };
    if constexpr (in_registers) {  // which only constant subscripts reach
      repeat<K>([&](int step) { fill(K - 1 - step); });
    } else {
      TILEFOLD_ROLLED
      for (int k = K - 1; k >= 0 && moves; --k) fill(k);
    }
  }
};

}  // namespace detail

/// The index of the smallest value; for vectors, a vector of indices.
template <class T>
struct argmin final : detail::best_index<T, detail::ascending<T>> {};
template <class T, int N>
struct argmin<vec<T, N>> final : detail::componentwise<argmin<T>, N> {};

template <class T>
struct argmax final : detail::best_index<T, detail::descending<T>> {};
template <class T, int N>
struct argmax<vec<T, N>> final : detail::componentwise<argmax<T>, N> {};

/// The `K` smallest values in order, and their indices. Its output is a zip of two: one of
/// `vec<T, K>` and one of `vec<index_t, K>`.
template <class T, int K>
struct smallest final : detail::best_few<T, K, detail::ascending<T>> {};
template <class T, int K>
struct largest final : detail::best_few<T, K, detail::descending<T>> {};

}  // namespace tilefold
