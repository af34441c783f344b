// Which pairs a fold can do without. A tree bounds the *rank* of each pair from below, and skips
// those whose rank lies above the target's *bar*. Bars only fall as a fold goes on.
#pragma once

#include "folds.hpp"

namespace tilefold::detail {

enum class goal : unsigned char {
  fixed,         // every pair that may matter, whatever the fold has seen. There is no rank
  least,         // the rank is the term, and the bar the worst kept one
  greatest,      // the same, negated
  sum,           // the rank is minus the size of the term's largest component
  exponentials,  // minus the exponent, and for a softmax also minus the log of its value's size
};

/// Whether `tol` lets it skip more.
TILEFOLD_HOST_DEVICE constexpr bool takes_tolerance(goal aim) { return aim >= goal::sum; }

/// A bar that every rank passes. Only pairs that cannot matter rank above it, as infinity.
template <real T>
inline constexpr T open_bar = largest_finite<T>();

/// All that a sum skips is at most this share of the sizes of its terms: a quarter of an ulp.
template <real T>
inline constexpr double rounding_share = same<T, float> ? 0x1p-26 : 0x1p-55;

/// The share of its size that a fold tries to lose at most. Its size may yet fall, so the loss is
/// then checked. If it was too large, the fold is done again at the `rounding_share`.
TILEFOLD_HOST_DEVICE constexpr double first_share(goal aim, double tolerance, double rounding) {
  return greater(aim == goal::sum       ? tolerance / 2
                 : takes_tolerance(aim) ? tolerance / 4
                                        : 0,
                 rounding);
}

/// The bar of a search, from the worst value that it keeps. Only another NaN can tie with NaN.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T bar_of_worst(T worst, bool takes_least) {
  return scalar::isnan(worst) ? -open_bar<T> : takes_least ? worst : -worst;
}

/// The least size among the components of a sum so far. NaN, and so 0, once any is not finite.
template <class Sum>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE scalar_of<Sum> least_size(const Sum& so_far) {
  using T = scalar_of<Sum>;
  T least = highest<T>();
  repeat<components_of<Sum>>(
      [&](int c) { least = scalar::minimum(least, scalar::abs(component(so_far, c))); });
  return scalar::isfinite(least) ? least : 0;
}

/// For a sum that may lose `share` of its size to each term. The bar is minus a power of two, or 0,
/// so that it seldom moves.
template <class Sum, real T = scalar_of<Sum>>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T bar_of_sum(const Sum& so_far, T share) {
  using bits = unsigned_like<T>;
  return -bit_cast<T>(bit_cast<bits>(least_size(so_far) * share) & bit_cast<bits>(highest<T>()));
}

/// The same for the state of `logsumexp` or a softmax. `log_share` is the log of that share.
template <class State, real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T bar_of_exponentials(const State& so_far, T log_share) {
  T bar = -log_share;
  if constexpr (requires { so_far.total; }) {
    constexpr T smallest = 0x1p-126;
    bar -= scalar::floor(scalar::log(clamp(least_size(so_far.total), smallest, T{1})));
  }
  // A rank is rounded too, which tells where the shift is large.
  bar += scalar::abs(so_far.shift) * static_cast<T>(64 * rounding_share<T>) - so_far.shift;
  return bar < open_bar<T> ? bar : open_bar<T>;
}

/// A component of a result, and the most that skipping has moved it.
struct lossy_result {
  double value, loss;

  /// Results keep a tolerance if these add up to 0 or more. `unit` keeps the squares in range.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double spare(double tolerance, double unit) const {
    const double allowed = value / unit * tolerance / (1 + tolerance);
    return allowed * allowed - loss / unit * (loss / unit);
  }
};

/// Of a sum, `logsumexp` or a softmax that may have skipped so many `terms` at the bar. A result
/// that is not finite counts for nothing.
template <class State>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE lossy_result loss_in(const State& state, int c, double bar,
                                                          double terms) {
  lossy_result own{};
  if constexpr (requires { state.total; }) {
    own.value = static_cast<double>(component(state.total, c)) / state.weight;
    own.loss =
        terms * scalar::exp(-bar - state.shift) / state.weight * (1 + scalar::abs(own.value));
  } else if constexpr (requires { state.shift; }) {
    own = {state.shift + scalar::log(static_cast<double>(state.scaled)),
           terms * scalar::exp(-bar - state.shift) / state.scaled};
  } else {
    own = {static_cast<double>(component(state, c)),
           bar > lowest<double>() ? terms * greater(-bar, 0.0) : 0};
  }
  return scalar::isfinite(own.value) ? own : lossy_result{};
}

}  // namespace tilefold::detail
