// The bar that a row's fold has come to, as core/goals.hpp defines it. Infinity is open.
#pragma once

#include <cmath>
#include <span>
#include <tilefold/core/goals.hpp>
#include <tilefold/core/ranking.hpp>

namespace tilefold::detail::engine {

/// The bar of a fold that keeps values in that order.
template <class Order, class T>
double bar_in_order(T worst) {
  return bar_of_worst(static_cast<double>(worst), same<Order, ascending<T>>);
}

/// A sum may lose `share` of its size to each term.
template <class Fold>
double bar_of(Fold fold, const accumulator<Fold>& total, double share) {
  using state = state_of<Fold>;
  if constexpr (picking_fold<Fold> && number<state>) {
    return bar_in_order<decltype(Fold::picking_order())>(total.result(fold));
  } else if constexpr (picking_fold<Fold>) {
    return bar_in_order<decltype(Fold::picking_order())>(total.result(fold).value);
  } else if constexpr (real<state> && same<Fold, sum<value_of<Fold>>>) {
    return bar_of_sum(total.result(fold), static_cast<state>(share));
  } else if constexpr (requires { state::shift; }) {
    return bar_of_exponentials(total.result(fold),
                               static_cast<decltype(state::shift)>(std::log(share)));
  } else {
    return HUGE_VAL;
  }
}

/// Whether one component of some rows is within `tolerance` of its norm, even if each row skipped
/// so many `terms` at its bar.
template <class StateOf>
bool keeps_tolerance(double tolerance, std::span<const double> bars, double terms,
                     const StateOf& state_of_row) {
  const auto loss_of = [&](std::size_t row) {
    return loss_in(state_of_row(row), 0, bars[row], terms);
  };
  double unit = 0;
  for (std::size_t row = 0; row < bars.size(); ++row) unit = greater(unit, loss_of(row).loss);
  double spare = 0;
  for (std::size_t row = 0; row < bars.size(); ++row) spare += loss_of(row).spare(tolerance, unit);
  return spare >= 0 || unit == 0;
}

}  // namespace tilefold::detail::engine
