// Interval arithmetic whose ends are nodes of a lowered graph, so that they compile like any other.
//
// The ends bound what the formula *computes*. Correctly rounded operations are monotone, so the
// same operation on the ends is enough. Any other result is widened by more than its error.
#pragma once

#include <cmath>

#include "../ir/graph.hpp"

namespace tilefold::detail::engine {

/// What one scalar can be. A bound holds unless the value is NaN, and one that is itself NaN says
/// nothing. An integer's bounds are float64. A condition has only ends: it must be true if `low`
/// is, and can be only if `high` is.
struct interval {
  id low, high;
  id least = no_node, most = no_node;  // of its size
  id may_be_nan = no_node;
  bool is_point = false, is_not_negative = false;
};

/// The rules, each from its operands' intervals to its result's.
class interval_arithmetic {
 public:
  explicit interval_arithmetic(graph& into) : nodes(into) {}

  /// The share of a value by which a few roundings can move it.
  static double rounding_of(kind type) { return type == kind::float32 ? 0x1p-20 : 0x1p-49; }

  /// Of a scalar that depends on neither index.
  interval point(id value);
  interval anything(kind type);
  interval between(id low, id high, id may_be_nan);
  interval widened(interval x, double share);
  /// Of a product that a sum may take into a multiply-add.
  interval unrounded(interval x);
  /// The interval of an integer, from that of its true value.
  interval wrapping(const interval& x);
  /// Of an elementwise function whose result has the type `type`. Its operands' is `from`.
  interval applied(op code, kind type, kind from, std::span<const interval> operands);

  interval sum(const interval& x, const interval& y);
  interval squared(const interval& x);
  /// Of the root of `squares`, which holds where those overflow or underflow.
  interval length(const interval& squares);
  interval quotient(op code, const interval& x, const interval& y);
  /// The least distance from x to a multiple of `period`, less `slack`.
  id distance_to_multiples(const interval& x, id period, id slack);

  // Short ways to add nodes. The conditions fold their constants.
  id real(id like, double value) { return nodes.constant(nodes[like].type, value); }
  id truth(bool value) { return nodes.constant(kind::boolean, value ? 1 : 0); }
  id make(op code, id x) { return nodes.apply(code, {x}); }
  id make(op code, id x, id y);
  id select(id condition, id yes, id no);
  id scaled(id x, double factor) { return make(op::multiply, x, real(x, factor)); }
  id either(id one, id other);
  id both(id one, id other);
  id negated(id condition) { return make(op::logical_not, condition); }
  id is_unbounded(id size) { return negated(make(op::less, size, real(size, HUGE_VAL))); }

  graph& nodes;

 private:
  interval of_reals(op code, kind type, std::span<const interval> operands);
  interval condition(op code, const interval& x, const interval& y);
  interval converted(const interval& x, kind from, kind to);
  interval of_size(id least, id most, id may_be_nan);
  interval opposite(const interval& x);
  interval product(const interval& x, const interval& y);
  interval extreme(op code, const interval& x, const interval& y);
  interval chosen(const interval& condition, const interval& x, const interval& y);
  interval monotone(op code, const interval& x);
  interval wave(op code, const interval& x);
  interval power(const interval& x, const interval& y);
  interval exponential(const interval& base, const interval& y);
  interval through_corners(op code, const interval& x, const interval& y, id least, id most);
};

}  // namespace tilefold::detail::engine
