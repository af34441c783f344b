// The folds of `weight`. An item of weight 0 adds nothing, whatever its value.
//
// Each also adds a *batch* of scalars at once, such as a thread's terms or the interpreter's lanes.
// A batch has `fold(monoid, f)`, which folds `f(weight, value)` over its items.
//   survey(batch)                     what the fold needs of the weights, for every component
//   add_batch(state, batch, survey)
//   adds_quickly(state, batch)        a shorter way for a thread's terms, or false
#pragma once

#include "tilefold/core/folds.hpp"

namespace tilefold::detail::engine {

template <class T>
struct weighted_term {
  scalar_of<T> weight;
  T value;
};

/// The form with weights of one of the library's folds.
template <class Fold>
struct weighted;

template <class Fold>
inline constexpr bool is_weighted = false;
template <class Fold>
inline constexpr bool is_weighted<weighted<Fold>> = true;

/// One component of an array of terms.
template <class Term, int N>
struct batch_of_terms {
  static constexpr bool may_lack_terms = is_maybe<Term>;
  const Term (&terms)[N];
  int c;

  template <class Monoid, class F>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto fold(Monoid monoid, F f) const {
    const auto at = [&](int k) {
      const auto& [weight, value] = value_in(terms[k]);
      return f(scalar::zero_unless(is_present(terms[k]), weight), component(value, c));
    };
    auto total = at(0);
    repeat<N - 1>([&](int k) { total = monoid.merge(total, at(k + 1)); });
    return total;
  }
  template <class Fold>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto added_to(Fold fold, state_of<Fold> state) const {
    if (fold.adds_quickly(state, *this)) return state;
    return fold.add_batch(state, *this, fold.survey(*this));
  }
};

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T nan_if_negative(T weight) {
  return weight < 0 ? highest<T>() * 0 : weight;
}
template <class T, class Batch>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T total_weight(const Batch& items) {
  return items.fold(sum<T>{}, [](T weight, T) { return nan_if_negative(weight); });
}

template <class T>
struct weighted<mean<T>> {
  using scalar_type = scalar_of<T>;
  using value_type = weighted_term<T>;
  struct state_type {
    scalar_type weight;
    T total;
  };

  TILEFOLD_HOST_DEVICE state_type identity() const { return {}; }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add(const state_type& state,
                                                      const value_type& next, index_t) const {
    const T part = each([&](scalar_type value) { return product(next.weight, value); }, next.value);
    return merge(state, {nan_if_negative(next.weight), part});
  }
  /// Targets that share their weights then share the sum of those too.
  template <class Term, int N>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_all(state_type state, const Term (&terms)[N],
                                                          index_t) const {
    state.weight += total_weight<scalar_type>(batch_of_terms<Term, N>{terms, 0});
    repeat<N>([&](int k) {
      const auto& [weight, value] = value_in(terms[k]);
      if (is_present(terms[k]) && weight != 0) state.total += value * weight;
    });
    return state;
  }
  template <class Batch>
  T survey(const Batch& items) const {
    return total_weight<T>(items);
  }
  template <class Batch>
  state_type add_batch(const state_type& state, const Batch& items, T weight) const {
    return merge(state, {weight, items.fold(sum<T>{}, [](T w, T x) { return product(w, x); })});
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type merge(const state_type& left,
                                                        const state_type& right) const {
    return {left.weight + right.weight, left.total + right.total};
  }
  /// NaN too where the sum of the weights has overflowed.
  TILEFOLD_HOST_DEVICE T finish(const state_type& state) const {
    return state.total / (state.weight + state.weight * 0);
  }

 private:
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static scalar_type product(scalar_type weight,
                                                                  scalar_type value) {
    return weight * scalar::zero_unless(weight != 0, value);
  }
};

/// As in `var`, values are taken from an origin. But the first value may be far off and count for
/// nearly nothing, so the origin follows the mean. Its functions have no branch for each item.
template <a_spread Fold>
  requires real<value_of<Fold>>
struct weighted<Fold> {
  using T = value_of<Fold>;
  using value_type = weighted_term<T>;
  struct state_type {
    T weight, origin, mean, squares, large_squares;
  };
  struct weights {
    T total, heaviest;
  };

  TILEFOLD_HOST_DEVICE state_type identity() const { return {}; }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add(const state_type& state,
                                                      const value_type& next, index_t) const {
    return merge(state, {nan_if_negative(next.weight), next.value, 0, 0, 0});
  }
  template <class Term, int N>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_all(const state_type& state,
                                                          const Term (&terms)[N], index_t) const {
    return batch_of_terms<Term, N>{terms, 0}.added_to(*this, state);
  }
  /// One pass, from the state's mean, if that is safe. The items then weigh at most twice as much
  /// as the state, so moving the mean cancels at most two thirds of their squares.
  template <class Batch>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool adds_quickly(state_type& state,
                                                         const Batch& items) const {
    const T added = total_weight<T>(items);
    const auto apart = [&](T x) { return (x - state.origin) - state.mean; };
    const T steps = items.fold(sum<T>{}, [&](T w, T x) { return w * apart(x); });
    const T squares = items.fold(sum<T>{}, [&](T w, T x) { return (w * apart(x)) * apart(x); });
    if (!((added / 2 < state.weight) & (squares <= largest_summand<T>))) return false;
    const T weight = state.weight + added;
    const T move = steps / weight;
    const T mean = state.mean + move;
    const T origin = state.origin + mean;
    state = {weight, origin, mean - (origin - state.origin),
             state.squares + (squares - steps * move), state.large_squares};
    return true;
  }
  template <class Batch>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE weights survey(const Batch& items) const {
    return {total_weight<T>(items), items.fold(max<T>{}, [](T weight, T) { return weight; })};
  }
  /// In two passes, from the value of the heaviest item.
  template <class Batch>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_batch(const state_type& state,
                                                            const Batch& items, weights all) const {
    if (all.total == 0) return state;
    const T origin =
        items.fold(max<T>{}, [&](T w, T x) { return w == all.heaviest ? x : lowest<T>(); });
    const auto apart = [&](T w, T x) { return scalar::zero_unless(w != 0, x - origin); };
    const T scale = lesser(1 / all.total, largest_finite<T>());  // so that the sum cannot overflow
    const T mean = items.fold(sum<T>{}, [&](T w, T x) { return w * scale * apart(w, x); }) /
                   (all.total * scale);
    const auto squares_in = [&](T inverse_unit) {
      return items.fold(sum<T>{}, [&](T w, T x) {
        const T step = (apart(w, x) - mean) * inverse_unit;
        return step * (step * w);
      });
    };
    state_type own{all.total, origin, mean, squares_in(1), 0};
    if (own.squares > largest_summand<T>)
      own = {all.total, origin, mean, 0, squares_in(1 / root_unit<T>)};
    return merge(state, own);
  }
  /// Moves the mean of the heavier side.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type merge(const state_type& left,
                                                        const state_type& right) const {
    const bool rises = right.weight > left.weight;
    const auto of_heavier = [&](T one, T other) { return rises ? other : one; };
    const T weight = left.weight + right.weight;
    const T lighter = of_heavier(right.weight, left.weight);
    const T share = lighter / (weight == 0 ? 1 : weight);
    const T step =
        scalar::zero_unless(lighter != 0, (right.origin - left.origin) + (right.mean - left.mean));
    const T before = of_heavier(left.origin, right.origin);
    const T mean = of_heavier(left.mean, right.mean) + of_heavier(step, -step) * share;
    const T origin = before + mean;
    const T factor = lighter * (1 - share);
    const T part = step * (step * factor);
    const bool is_large = part > largest_summand<T>;
    const T large = scalar::zero_unless(is_large, step) * (1 / root_unit<T>);
    return {weight, origin, mean - (origin - before),
            left.squares + right.squares + scalar::zero_unless(!is_large, part),
            left.large_squares + right.large_squares + large * (large * factor)};
  }
  TILEFOLD_HOST_DEVICE T finish(const state_type& state) const {
    return spread_from<Fold::takes_root>(state.weight + state.weight * 0, state.mean, state.squares,
                                         state.large_squares);
  }
};

/// The log of the sum of `weight * exp(value)`, in which a weight may be negative.
template <real T>
struct weighted<logsumexp<T>> {
  using value_type = weighted_term<T>;
  using state_type = state_of<logsumexp<T>>;

  /// The same product with a weight of a moderate size. The shift follows the values alone, so an
  /// exponential that underflows must not matter, whatever its weight.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static value_type moderated(T weight, T value) {
    constexpr auto log_of_limit = static_cast<T>((same<T, float> ? 40 : 340) / scalar::log2_of_e);
    const bool is_large = scalar::abs(weight) > limit;
    const bool is_small = scalar::abs(weight) < 1 / limit;
    const T factor = is_large ? 1 / (limit * limit) : is_small ? limit * limit : 1;
    const T offset = is_large ? 2 * log_of_limit : is_small ? -2 * log_of_limit : 0;
    return masked(weight * factor, value + offset);
  }

  TILEFOLD_HOST_DEVICE state_type identity() const { return logsumexp<T>{}.identity(); }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add(const state_type& state,
                                                      const value_type& next, index_t) const {
    return add_moderate(state, moderated(next.weight, next.value));
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_moderate(const state_type& state,
                                                               const value_type& own) const {
    const state_type alone = logsumexp<T>::alone(own.value);
    return merge(state, {alone.shift, alone.scaled * own.weight});
  }
  template <class Term, int N>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_all(const state_type& state,
                                                          const Term (&terms)[N], index_t) const {
    return batch_of_terms<Term, N>{terms, 0}.added_to(*this, state);
  }
  /// Whether the weights are moderate as they are.
  template <class Batch>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool survey(const Batch& items) const {
    return items.fold(sum<T>{}, [](T weight, T) {
      const T size = scalar::abs(weight);
      return ((size < 1 / limit) & (size != 0)) ? 2 * limit : size;
    }) <= limit;
  }
  template <class Batch>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_batch(const state_type& state,
                                                            const Batch& items,
                                                            bool are_moderate) const {
    return are_moderate ? add_as(state, items, [](T w, T x) { return masked(w, x); })
                        : add_as(state, items, [](T w, T x) { return moderated(w, x); });
  }
  /// Moderate weights need no mask if none is 0. Under a `where`, a warp would take both ways.
  template <class Batch>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool adds_quickly(state_type& state,
                                                         const Batch& items) const {
    if (Batch::may_lack_terms) return false;
    const auto size = [](T weight, T) { return scalar::abs(weight); };
    if (!((items.fold(min<T>{}, size) >= 1 / limit) & (items.fold(sum<T>{}, size) <= limit)))
      return false;
    state = add_as(state, items, [](T w, T x) { return value_type{w, x}; });
    return true;
  }
  TILEFOLD_HOST_DEVICE state_type merge(const state_type& left, const state_type& right) const {
    return logsumexp<T>{}.merge(left, right);
  }
  TILEFOLD_HOST_DEVICE T finish(const state_type& state) const {
    return logsumexp<T>{}.finish(state);
  }

 private:
  static constexpr auto limit = static_cast<T>(same<T, float> ? 0x1p40 : 0x1p340);

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static value_type masked(T weight, T value) {
    return {weight, weight != 0 ? value : lowest<T>()};
  }
  /// Adds `form(weight, value)` of each item.
  template <class Batch, class Form>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static state_type add_as(const state_type& state,
                                                                const Batch& items, Form form) {
    const T top = items.fold(max<T>{}, [&](T w, T x) { return form(w, x).value; });
    const T shift = lesser(greater(state.shift, top), largest_finite<T>());
    const T own = items.fold(sum<T>{}, [&](T w, T x) {
      const value_type term = form(w, x);
      return term.weight * tilefold::exp(term.value - shift);
    });
    return {shift, state.scaled * tilefold::exp(state.shift - shift) + own};
  }
};

/// A mean's components share the sum of the weights. Any other fold's are apart.
template <template <class> class Fold, class T, int N>
  requires(!same<Fold<T>, mean<T>>)
struct weighted<Fold<vec<T, N>>> : componentwise<weighted<Fold<T>>, N> {
  using one = weighted<Fold<T>>;
  using value_type = weighted_term<vec<T, N>>;
  using state_type = vec<state_of<one>, N>;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add(state_type state, const value_type& next,
                                                      index_t index) const {
    repeat<N>([&](int c) { state[c] = one{}.add(state[c], {next.weight, next.value[c]}, index); });
    return state;
  }
  template <class Term, int Count>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_all(state_type state,
                                                          const Term (&terms)[Count],
                                                          index_t) const {
    repeat<N>(
        [&](int c) { state[c] = batch_of_terms<Term, Count>{terms, c}.added_to(one{}, state[c]); });
    return state;
  }
};

}  // namespace tilefold::detail::engine
