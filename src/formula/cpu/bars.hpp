// The bar that a row's fold has come to, as core/goals.hpp defines it. Infinity is open.
#pragma once

#include <cmath>
#include <tilefold/core/goals.hpp>
#include <tilefold/core/ranking.hpp>

namespace tilefold::detail::engine {

/// The bar of a fold that keeps values, from the worst of them. Only another NaN can tie with NaN.
template <class Order, class T>
double bar_of_worst(T worst) {
  const auto own = static_cast<double>(worst);
  return scalar::isnan(own) ? -HUGE_VAL : same<Order, ascending<T>> ? own : -own;
}

/// A sum may lose `share` of its size to each term.
template <class Fold>
double bar_of(Fold fold, const accumulator<Fold>& total, double share) {
  using state = state_of<Fold>;
  if constexpr (picking_fold<Fold> && number<state>) {
    return bar_of_worst<decltype(Fold::picking_order())>(total.result(fold));
  } else if constexpr (picking_fold<Fold>) {
    return bar_of_worst<decltype(Fold::picking_order())>(total.result(fold).value);
  } else if constexpr (real<state> && same<Fold, sum<value_of<Fold>>>) {
    return bar_of_sum(total.result(fold), static_cast<state>(share));
  } else if constexpr (requires { state::shift; }) {
    return bar_of_exponentials(total.result(fold),
                               static_cast<decltype(state::shift)>(std::log(share)));
  } else {
    return HUGE_VAL;
  }
}

}  // namespace tilefold::detail::engine
