// Bounds on a lowered formula for one pair, one of whose contractions is only estimated.
#pragma once

#include "intervals.hpp"

namespace tilefold::detail::engine {

class estimate_bounds : public interval_arithmetic {
 public:
  /// It adds `low` and `high`.
  estimate_bounds(graph& into, id estimated);

  /// Of a scalar.
  interval of(id n);
  /// Whether the estimate may put anything that `roots` need on the wrong side of a jump.
  id is_doubtful(std::span<const id> roots);

  /// The `given` ends of the contraction. Both are NaN where nothing is known of it.
  const id low, high;

 private:
  interval computed(id n);

  id estimated_;
  std::vector<bool> varies_;  // with the estimate
  std::map<id, interval> known_;
};

}  // namespace tilefold::detail::engine
