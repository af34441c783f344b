// Folds a run of neighbouring lanes. Each fold is spelled as a few plain reductions, which take a
// whole SIMD step at a time.
#pragma once

#include <bit>
#include <tilefold/core/ranking.hpp>

#include "../ir/arithmetic.hpp"
#include "lanes.hpp"
#include "prefetcher.hpp"
#include "wide.hpp"

namespace tilefold::detail::engine {

/// `fold.merge`, in a form that vectorises wherever it stands.
template <class Fold>
state_of<Fold> merge_lanes(Fold fold, const state_of<Fold>& left, const state_of<Fold>& right) {
  using T = state_of<Fold>;
  if constexpr (picking_fold<Fold> && real<T>) {
    const T best = decltype(Fold::picking_order())::behind(left, right) ? right : left;
    using bits = unsigned_like<T>;
    return bit_cast<T>(bit_cast<bits>(best) |
                       (scalar::isnan(right) ? ~bits{0} >> 1 : 0));  // or NaN
  } else {
    return fold.merge(left, right);
  }
}

/// Halves the states until one is left.
template <int Count, class Fold>
state_of<Fold> merge_all(Fold fold, const state_of<Fold> (&states)[Count]) {
  if constexpr (Count == 1) {
    return states[0];
  } else {
    state_of<Fold> half[Count / 2];
    simd_each<Count / 2>(
        [&](int k) { half[k] = merge_lanes(fold, states[k], states[k + Count / 2]); });
    return merge_all(fold, half);
  }
}

/// For a fold whose state is a number: that of `term(k)` for k below `count`, which is not 0. It
/// reads on to the end of a SIMD step.
template <class Fold, class Term>
state_of<Fold> fold_of_lanes(Fold fold, int count, const Term& term, prefetcher* ahead = nullptr) {
  const bool paces = ahead != nullptr && ahead->has_lines();
  using T = state_of<Fold>;
  const auto merge = [&](T left, T right) { return merge_lanes(fold, left, right); };
  const int last = (count - 1) & -simd_step;
  if (paces) ahead->keep_up(count - (last & -(4 * simd_step)));
  T own[simd_step];
  simd_for(simd_step, [&](int k) {
    const T value = term(last + k);
    own[k] = k < count - last ? value : fold.identity();
  });
  int first = 0;
  for (; first + 4 * simd_step <= last; first += 4 * simd_step) {  // so that few merges wait
    if (paces) ahead->keep_up(index_t{4} * simd_step);
    simd_for(simd_step, [&](int k) {
      const auto at = [&](int step) -> T { return term(first + step * simd_step + k); };
      own[k] = merge(own[k], merge(merge(at(0), at(1)), merge(at(2), at(3))));
    });
  }
  for (; first < last; first += simd_step)
    simd_for(simd_step, [&](int k) { own[k] = merge(own[k], term(first + k)); });
  return merge_all(fold, own);
}

/// The most lanes that are screened together: the bits of a mask.
inline constexpr int screened_lanes = 32;

/// Calls `take(k)` for each k whose `passes(k)` is 1, of the first `count` or `screened_lanes`. All
/// are tested before any is taken, in SIMD steps.
template <class Passes, class Take>
void screen_lanes(int count, const Passes& passes, const Take& take) {
  unsigned mask = fold_of_lanes(sum<unsigned>{}, lesser(count, screened_lanes),
                                [&](int k) { return static_cast<unsigned>(passes(k)) << k; });
  for (; mask != 0; mask &= mask - 1) take(std::countr_zero(mask));
}

/// One component of some lanes, which can be read to the end of a SIMD step.
template <class T>
struct lane_terms {
  const T* values;      // `stand_in` where there is no term
  const flag* present;  // never null
  prefetcher* ahead;

  lane_terms from(int first) const { return {values + first, present + first, ahead}; }
};

/// What stands for "no term" in `lane_terms`.
template <class Fold>
value_of<Fold> stand_in(Fold fold) {
  if constexpr (requires { fold.neutral(); }) {
    return fold.neutral();
  } else if constexpr (picking_fold<Fold>) {
    return fold.identity().value;
  } else {
    return 0;
  }
}

// Each `add_lanes` adds from 1 to `most_lanes` terms, whose indices start at `first`.

/// A term at a time, for a fold that has no form of its own below.
template <class Fold, class T>
void add_lanes(Fold fold, accumulator<Fold>& total, lane_terms<T> terms, int count, index_t first) {
  state_of<Fold> run = fold.identity();
  for (int k = 0; k < count; ++k) {
    if (terms.present == nullptr || terms.present[k] != 0)
      run = fold.add(run, terms.values[k], first + k);
  }
  total.add_run(fold, run);
}

template <class Fold, class T>
  requires number<state_of<Fold>>
void add_lanes(Fold fold, accumulator<Fold>& total, lane_terms<T> terms, int count, index_t) {
  total.add_run(fold,
                fold_of_lanes(fold, count, [&](int k) { return terms.values[k]; }, terms.ahead));
}

template <class T>
int count_present(lane_terms<T> terms, int count) {
  return fold_of_lanes(sum<flag>{}, count, [&](int k) { return terms.present[k]; });
}

template <real T>
void add_lanes(prod<T> fold, accumulator<prod<T>>& total, lane_terms<T> terms, int count, index_t) {
  terms.ahead->keep_up(count);
  double mantissas[simd_step];
  index_t exponents[simd_step];
  const auto set = [&](int k, const scaled_real& state) {
    mantissas[k] = state.mantissa;
    exponents[k] = state.exponent;
  };
  simd_for(simd_step, [&](int k) { set(k, fold.identity()); });
  int first = 0;
  for (; first + 4 * simd_step <= count; first += 4 * simd_step) {
    simd_for(simd_step, [&, at = terms.values + first](int k) {
      const T some[] = {at[k], at[k + simd_step], at[k + 2 * simd_step], at[k + 3 * simd_step]};
      set(k, fold.add_all({mantissas[k], exponents[k]}, some, 0));
    });
  }
  for (; first < count; first += simd_step) {
    simd_for(simd_step, [&](int k) {
      const T value = terms.values[first + k];
      set(k, fold.add({mantissas[k], exponents[k]}, k < count - first ? value : T{1}, 0));
    });
  }
  total.add_run(fold, normalised({merge_all(monoid<double, times<double>>{}, mantissas),
                                  merge_all(sum<index_t>{}, exponents)}));
}

/// The sum of `term(k, 1)` and 0; or if that is too large, 0 and the sum of `term(k, 1 / unit)`.
template <class T, class Term>
std::pair<T, T> split_sum(int count, T unit, const Term& term, prefetcher* ahead) {
  const T plain = fold_of_lanes(sum<T>{}, count, [&](int k) { return term(k, T{1}); }, ahead);
  if (scalar::abs(plain) <= largest_summand<T>) return {plain, 0};
  return {0, fold_of_lanes(sum<T>{}, count, [&](int k) { return term(k, 1 / unit); })};
}

template <class T>
void add_lanes(mean<T> fold, accumulator<mean<T>>& total, lane_terms<T> terms, int count, index_t) {
  const auto [plain, large] = split_sum(
      count, large_unit<T>, [&](int k, T scale) { return terms.values[k] * scale; }, terms.ahead);
  total.add_run(fold, {count_present(terms, count), plain, large});
}

/// Scales the terms of a mean, so that their sum overflows no sooner than they do.
template <class T>
inline constexpr T lane_share = T{1} / most_lanes;

template <a_spread Fold, class T>
void add_lanes(Fold fold, accumulator<Fold>& total, lane_terms<T> terms, int count, index_t) {
  const int present = count_present(terms, count);
  if (present == 0) return;
  const T origin = terms.values[std::find(terms.present, terms.present + count, 1) - terms.present];
  const auto apart = [&](int k, T mean) {
    return scalar::zero_unless(terms.present[k] != 0, (terms.values[k] - origin) - mean);
  };
  const T mean =
      fold_of_lanes(
          sum<T>{}, count, [&](int k) { return apart(k, 0) * lane_share<T>; }, terms.ahead) /
      (static_cast<T>(present) * lane_share<T>);
  const auto [plain, large] = split_sum(
      count, root_unit<T>, [&](int k, T scale) { return square(apart(k, mean) * scale); },
      terms.ahead);
  total.add_run(fold, {present, origin, mean, plain, large});
}

/// Sets `weights` to exp(scores - shift), and gives the shift and their sum.
template <class T>
state_of<logsumexp<T>> weigh(lane_terms<T> terms, int count, T* weights) {
  const T* const scores = terms.values;
  const T shift = clamp(fold_of_lanes(
                            max<T>{}, count, [&](int k) { return scores[k]; }, terms.ahead),
                        -largest_finite<T>(), largest_finite<T>());
  simd_for(count, [&](int k) { weights[k] = tilefold::exp(scores[k] - shift); });
  return {shift, fold_of_lanes(sum<T>{}, count, [&](int k) { return weights[k]; }, terms.ahead)};
}

template <class T>
void add_lanes(logsumexp<T> fold, accumulator<logsumexp<T>>& total, lane_terms<T> terms, int count,
               index_t) {
  T weights[most_lanes];
  total.add_run(fold, weigh(terms, count, weights));
}

/// Looks for the best term's place only if it wins.
template <picking_fold Fold, class T>
  requires(!number<state_of<Fold>>)
void add_lanes(Fold fold, accumulator<Fold>& total, lane_terms<T> terms, int count, index_t first) {
  using best_value = monoid<T, decltype(Fold::picking_order())>;
  const T best =
      fold_of_lanes(best_value{}, count, [&](int k) { return terms.values[k]; }, terms.ahead);
  if (!total.run.yields_to(best)) return;
  const int place = fold_of_lanes(min<int>{}, count, [&](int k) {
    const T value = terms.values[k];
    return (flag{value == best} | flag{scalar::isnan(value)}) & terms.present[k] ? k : count;
  });
  if (place < count) total.run = fold.add(total.run, terms.values[place], first + place);
}

/// The same for terms in any order, whose indices are `first + indices[k]`.
template <picking_fold Fold, class T>
void add_unordered_lanes(Fold fold, accumulator<Fold>& total, lane_terms<T> terms, int count,
                         const int* indices, index_t first) {
  using best_value = monoid<T, decltype(Fold::picking_order())>;
  const T best = fold_of_lanes(best_value{}, count, [&](int k) { return terms.values[k]; });
  const int index = fold_of_lanes(min<int>{}, count, [&](int k) {
    const T value = terms.values[k];
    const int own = indices[k];
    return (flag{value == best} | flag{scalar::isnan(value)}) & terms.present[k] ? own
                                                                                 : highest<int>();
  });
  if (index < highest<int>()) total.run = fold.merge(total.run, {best, first + index});
}

}  // namespace tilefold::detail::engine
