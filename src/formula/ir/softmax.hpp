// The fold of `softmax`.
#pragma once

#include "tilefold/core/folds.hpp"

namespace tilefold::detail::engine {

/// The mean of values with the weights exp(score); NaN of none. As in `logsumexp`, the weights are
/// kept divided by exp(shift), and the shift follows the largest score but stays finite.
template <class T>
struct softmax_mean {
  using scalar = scalar_of<T>;
  struct step {
    scalar score;
    T value;
  };
  using value_type = step;
  struct state_type {
    scalar shift, weight;
    T total;
  };

  TILEFOLD_HOST_DEVICE state_type identity() const { return {-largest_finite<scalar>(), 0, {}}; }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add(state_type state, const step& next,
                                                      index_t) const {
    if (next.score > state.shift) state = shifted(state, next.score);
    return weighed(state, next);
  }
  /// Moves the shift once for all the terms.
  template <class Term, int N>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_all(state_type state, const Term (&terms)[N],
                                                          index_t) const {
    scalar top = state.shift;
    repeat<N>([&](int k) {
      if (is_present(terms[k])) top = detail::scalar::maximum(top, value_in(terms[k]).score);
    });
    if (top > state.shift) state = shifted(state, top);
    repeat<N>([&](int k) {
      if (is_present(terms[k])) state = weighed(state, value_in(terms[k]));
    });
    return state;
  }
  TILEFOLD_HOST_DEVICE state_type merge(const state_type& left, const state_type& right) const {
    const scalar shift = greater(left.shift, right.shift);
    const auto moved = [&](const state_type& own) {
      return own.shift == shift || own.weight == 0 ? own : shifted(own, shift);
    };
    const state_type one = moved(left);
    const state_type other = moved(right);
    return {shift, one.weight + other.weight, one.total + other.total};
  }
  TILEFOLD_HOST_DEVICE T finish(const state_type& state) const {
    return state.total / state.weight;
  }

 private:
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static state_type shifted(const state_type& state,
                                                                 scalar top) {
    const scalar shift = lesser(top, largest_finite<scalar>());
    const scalar ratio = tilefold::exp(state.shift - shift);
    return {shift, state.weight * ratio, state.total * ratio};
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static state_type weighed(const state_type& state,
                                                                 const step& next) {
    const scalar weight = tilefold::exp(next.score - state.shift);
    return {state.shift, state.weight + weight, state.total + next.value * weight};
  }
};

}  // namespace tilefold::detail::engine
