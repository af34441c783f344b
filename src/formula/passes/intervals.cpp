#include "intervals.hpp"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "lowering.hpp"

namespace tilefold::detail::engine {
namespace {

/// More than twice the error of any function of the table.
double error_of_functions(kind type) { return 64 * interval_arithmetic::rounding_of(type); }

}  // namespace

id interval_arithmetic::make(op code, id x, id y) {
  return x == y && (code == op::min || code == op::max) ? x : nodes.apply(code, {x, y});
}
id interval_arithmetic::select(id condition, id yes, id no) {
  if (nodes[condition].is(op::constant)) return nodes.is_constant(condition, 0) ? no : yes;
  return yes == no ? yes : nodes.apply(op::where, {condition, yes, no});
}
id interval_arithmetic::either(id one, id other) {
  if (nodes.is_constant(one, 1) || nodes.is_constant(other, 0)) return one;
  return nodes.is_constant(other, 1) ? other : nodes.either(one, other);
}
id interval_arithmetic::both(id one, id other) {
  if (nodes.is_constant(one, 0) || nodes.is_constant(other, 1)) return one;
  return nodes.is_constant(other, 0) ? other : nodes.both(one, other);
}

interval interval_arithmetic::point(id value) {
  const node own = nodes[value];
  if (own.type == kind::boolean) return {value, value};
  const bool is_plain = own.is(op::constant) || own.is(op::number);
  const bool is_not_negative = is_plain && own.least != sign::unknown;
  const id at = is_real(own.type) ? value : nodes.cast(value, kind::float64);
  const id size = is_not_negative ? at : make(op::abs, at);
  const id is_nan = is_not_negative || at != value ? truth(false) : make(op::isnan, at);
  const interval exact{at, at, size, size, is_nan, true, is_not_negative};
  return at == value ? exact : widened(exact, rounding_of(kind::float64));
}

interval interval_arithmetic::anything(kind type) {
  if (type == kind::boolean) return {truth(false), truth(true)};
  const double most = is_real(type) ? HUGE_VAL : 0x1p63;
  const kind ends = is_real(type) ? type : kind::float64;
  return between(nodes.constant(ends, -most), nodes.constant(ends, most), truth(is_real(type)));
}

interval interval_arithmetic::between(id low, id high, id may_be_nan) {
  const id least = make(op::max, make(op::max, low, make(op::negate, high)), real(low, 0));
  return {low, high, least, make(op::max, high, make(op::negate, low)), may_be_nan};
}

interval interval_arithmetic::of_size(id least, id most, id may_be_nan) {
  return {least, most, least, most, may_be_nan, false, true};
}

/// By products, which leave 0 and infinity as they are.
interval interval_arithmetic::widened(interval x, double share) {
  x.least = scaled(x.least, 1 - share);
  x.most = scaled(x.most, 1 + share);
  if (x.is_not_negative) return of_size(x.least, x.most, x.may_be_nan);
  x.low = make(op::min, scaled(x.low, 1 - share), scaled(x.low, 1 + share));
  x.high = make(op::max, scaled(x.high, 1 - share), scaled(x.high, 1 + share));
  x.is_point = false;
  return x;
}

/// Such a product may also pass the largest finite value, and be brought back by the sum.
interval interval_arithmetic::unrounded(interval x) {
  const kind type = nodes[x.low].type;
  const double largest = type == kind::float32 ? FLT_MAX : DBL_MAX;
  x.least = make(op::min, x.least, real(x.low, largest));
  x.low = make(op::min, x.low, real(x.low, largest));
  x.high = make(op::max, x.high, real(x.low, -largest));
  return widened(x, rounding_of(type));
}

interval interval_arithmetic::applied(op code, kind type, kind from,
                                      std::span<const interval> operands) {
  if (facts_of(code).arguments == takes::any) return converted(operands[0], from, type);
  if (code == op::is_between) {
    return condition(op::logical_and, condition(op::less_equal, operands[1], operands[0]),
                     condition(op::less_equal, operands[0], operands[2]));
  }
  if (type == kind::boolean) return condition(code, operands.front(), operands.back());
  if (is_real(type)) return of_reals(code, type, operands);
  return facts_of(code).has(wraps) && code != op::power
             ? wrapping(of_reals(code, kind::float64, operands))
             : anything(type);
}

interval interval_arithmetic::wrapping(const interval& x) {
  const interval wide = widened(x, rounding_of(kind::float64));
  const id fits = both(make(op::less, wide.most, real(x.low, 0x1p63)), negated(x.may_be_nan));
  interval own = chosen({fits, fits}, wide, anything(kind::int64));
  own.may_be_nan = truth(false);
  return own;
}

interval interval_arithmetic::of_reals(op code, kind type, std::span<const interval> operands) {
  const interval& x = operands.front();
  const interval& y = operands[operands.size() / 2];
  const id is_either_nan = code == op::where ? no_node : either(x.may_be_nan, y.may_be_nan);
  const double rounding = rounding_of(type);
  switch (code) {
    case op::add:
      return sum(x, y);
    case op::subtract:
      return sum(x, opposite(y));
    case op::negate:
      return opposite(x);
    case op::abs:
      return of_size(x.least, x.most, x.may_be_nan);
    case op::multiply_unfused:
      return product(x, y);
    case op::multiply:
      return unrounded(product(x, y));
    case op::divide:
      return quotient(code, x, y);
    case op::divide_quickly:
      return widened(quotient(code, x, y), rounding);
    case op::rsqrt: {
      const id most = make(code, make(op::abs, x.least));
      const id least = make(code, make(op::abs, x.most));
      const id is_positive = make(op::greater, x.low, real(most, FLT_MIN));
      return widened({select(is_positive, least, make(op::negate, most)), most, least, most,
                      either(x.may_be_nan, negated(is_positive))},
                     rounding);
    }
    case op::min:
    case op::max:
      return extreme(code, x, y);
    case op::clip:
      return extreme(op::min, extreme(op::max, x, y), operands[2]);
    case op::where:
      return chosen(x, y, operands[2]);
    case op::if_bounded:
      return chosen({negated(is_unbounded(x.high)), truth(true)}, y, point(real(x.low, 0)));
    case op::scaled_exp2:
      return converted(monotone(op::exp2, converted(product(x, y), type, kind::float32)),
                       kind::float32, type);
    case op::sin:
    case op::cos:
    case op::sinpi:
    case op::cospi:
      return wave(code, x);
    case op::power:
      if (!x.is_point && !y.is_point) return anything(type);
      return widened(y.is_point ? power(x, y) : exponential(x, y), error_of_functions(type));
    case op::hypot:
      return widened(
          of_size(make(code, x.least, y.least), make(code, x.most, y.most), is_either_nan),
          error_of_functions(type));
    case op::atan2: {
      const id above_axis = scaled(make(code, x.least, y.most), 1 - error_of_functions(type));
      const id is_above = make(op::greater, x.low, real(x.low, 0));
      return between(select(is_above, above_axis, real(x.low, -4)), real(x.low, 4), is_either_nan);
    }
    case op::modulo_by: {
      const id is_defined = both(y.is_point ? make(op::is_normal, y.low) : truth(false),
                                 negated(is_unbounded(x.most)));
      return between(make(op::min, y.low, real(x.low, 0)), make(op::max, y.high, real(x.low, 0)),
                     either(is_either_nan, negated(is_defined)));
    }
    default:
      return facts_of(code).has(rises) || facts_of(code).has(falls) ? monotone(code, x)
                                                                    : anything(type);
  }
}

interval interval_arithmetic::condition(op code, const interval& x, const interval& y) {
  const auto below = [&](const interval& one, const interval& other, bool is_strict) -> interval {
    const id holds = make(is_strict ? op::less : op::less_equal, one.high, other.low);
    const id fails = make(is_strict ? op::greater_equal : op::greater, one.low, other.high);
    return {both(holds, negated(either(one.may_be_nan, other.may_be_nan))), negated(fails)};
  };
  const auto are_apart = [&] {
    return either(make(op::less, x.high, y.low), make(op::less, y.high, x.low));
  };
  switch (code) {
    case op::logical_and:
      return {both(x.low, y.low), both(x.high, y.high)};
    case op::logical_or:
      return {either(x.low, y.low), either(x.high, y.high)};
    case op::logical_not:
      return {negated(x.high), negated(x.low)};
    case op::less:
    case op::less_equal:
      return below(x, y, code == op::less);
    case op::greater:
    case op::greater_equal:
      return below(y, x, code == op::greater);
    case op::equal:
      return {truth(false), negated(are_apart())};
    case op::not_equal:
      for (const auto& [one, other] : {std::pair(x, y), {y, x}}) {
        if (nodes.is_constant(other.most, 0))
          return converted(one, nodes[one.low].type, kind::boolean);
      }
      return {are_apart(), truth(true)};
    default:
      return anything(kind::boolean);
  }
}

interval interval_arithmetic::converted(const interval& x, kind from, kind to) {
  if (from == to) return x;
  const auto cast = [&](id end) { return nodes.cast(end, is_real(to) ? to : kind::float64); };
  if (from == kind::boolean) return of_size(cast(x.low), cast(x.high), truth(false));
  if (to == kind::boolean) {
    const id is_zero = make(op::less_equal, x.most, real(x.low, 0));
    return {make(op::greater, x.least, real(x.low, 0)), either(negated(is_zero), x.may_be_nan)};
  }
  if (to == kind::int64)
    return wrapping(
        between(cast(make(op::floor, x.low)), cast(make(op::ceil, x.high)), x.may_be_nan));
  return {cast(x.low),  cast(x.high), cast(x.least),    cast(x.most),
          x.may_be_nan, x.is_point,   x.is_not_negative};
}

interval interval_arithmetic::opposite(const interval& x) {
  return {
      make(op::negate, x.high), make(op::negate, x.low), x.least, x.most, x.may_be_nan, x.is_point};
}

interval interval_arithmetic::sum(const interval& x, const interval& y) {
  const id low = make(op::add, x.low, y.low);
  const id high = make(op::add, x.high, y.high);
  const id is_either_nan = either(x.may_be_nan, y.may_be_nan);
  if (x.is_not_negative && y.is_not_negative) return of_size(low, high, is_either_nan);
  return between(low, high,
                 either(is_either_nan, both(is_unbounded(x.most), is_unbounded(y.most))));
}

interval interval_arithmetic::squared(const interval& x) {
  return of_size(make(op::multiply_unfused, x.least, x.least),
                 make(op::multiply_unfused, x.most, x.most), x.may_be_nan);
}

/// A product or a quotient, which is NaN only where its size is unbounded.
interval interval_arithmetic::through_corners(op code, const interval& x, const interval& y,
                                              id least, id most) {
  id may_fail = is_unbounded(most);
  for (const interval* side : {&x, &y}) {
    if (side->is_point) may_fail = both(may_fail, negated(make(op::is_normal, side->low)));
  }
  const id may_be_nan = either(either(x.may_be_nan, y.may_be_nan), may_fail);
  if (x.is_not_negative && y.is_not_negative) return of_size(least, most, may_be_nan);
  const auto over = [&](op extreme) {
    const auto with = [&](id end) {
      return make(extreme, make(code, end, y.low), make(code, end, y.high));
    };
    // An end of x that is unknown then spoils only one of the result's.
    if (y.is_not_negative) return with(extreme == op::min ? x.low : x.high);
    return make(extreme, with(x.low), with(x.high));
  };
  return {over(op::min), over(op::max), least, most, may_be_nan};
}

interval interval_arithmetic::product(const interval& x, const interval& y) {
  constexpr op times = op::multiply_unfused;
  if (x.is_not_negative && !y.is_not_negative) return product(y, x);
  return through_corners(times, x, y, make(times, x.least, y.least), make(times, x.most, y.most));
}

interval interval_arithmetic::quotient(op code, const interval& x, const interval& y) {
  interval own = through_corners(code, x, y, make(code, x.least, make(op::abs, y.most)),
                                 make(code, x.most, make(op::abs, y.least)));
  const id zero = real(x.low, 0);
  const id has_one_sign = either(make(op::greater, y.low, zero), make(op::less, y.high, zero));
  own.low = select(has_one_sign, own.low, make(op::negate, own.most));
  own.high = select(has_one_sign, own.high, own.most);
  own.is_not_negative = false;  // as a divisor may be minus 0
  return own;
}

interval interval_arithmetic::extreme(op code, const interval& x, const interval& y) {
  const id low = make(code, x.low, y.low);
  const id high = make(code, x.high, y.high);
  const id may_be_nan = either(x.may_be_nan, y.may_be_nan);
  const bool is_not_negative = code == op::max ? x.is_not_negative || y.is_not_negative
                                               : x.is_not_negative && y.is_not_negative;
  return is_not_negative ? of_size(low, high, may_be_nan) : between(low, high, may_be_nan);
}

interval interval_arithmetic::chosen(const interval& condition, const interval& x,
                                     const interval& y) {
  const auto part = [&](id interval::* which, op of_both) {
    const id either_one =
        condition.low == condition.high ? y.*which : make(of_both, x.*which, y.*which);
    return select(condition.low, x.*which, select(condition.high, either_one, y.*which));
  };
  return {part(&interval::low, op::min),
          part(&interval::high, op::max),
          part(&interval::least, op::min),
          part(&interval::most, op::max),
          either(both(condition.high, x.may_be_nan), both(negated(condition.low), y.may_be_nan)),
          false,
          x.is_not_negative && y.is_not_negative};
}

interval interval_arithmetic::monotone(op code, const interval& x) {
  const op_facts& row = facts_of(code);
  const id low = make(code, row.has(rises) ? x.low : x.high);
  const id high = make(code, row.has(rises) ? x.high : x.low);
  const bool takes_all = row.has(vanishes) || row.has(overflows) || row.has(jumps);
  const id leaves_domain =
      takes_all ? truth(false) : either(make(op::isnan, low), make(op::isnan, high));
  const id may_be_nan = either(x.may_be_nan, leaves_domain);
  const interval own =
      row.has(never_negative) ? of_size(low, high, may_be_nan) : between(low, high, may_be_nan);
  return row.has(jumps) ? own : widened(own, error_of_functions(nodes[low].type));
}

/// A sine or a cosine moves no faster than its angle.
interval interval_arithmetic::wave(op code, const interval& x) {
  const double error = error_of_functions(nodes[x.low].type);
  const id middle = make(op::add, scaled(x.low, 0.5), scaled(x.high, 0.5));
  const id half =
      make(op::max, make(op::subtract, x.high, middle), make(op::subtract, middle, x.low));
  const id there = make(code, middle);
  const double slope = code == op::sinpi || code == op::cospi ? std::numbers::pi : 1;
  // The error of a subnormal number is no share of it.
  const id rounding = make(op::add, scaled(make(op::abs, there), error), real(there, FLT_MIN));
  const id apart = make(op::add, scaled(half, slope * (1 + error)), rounding);
  return between(make(op::max, make(op::subtract, there, apart), real(there, -1 - error)),
                 make(op::min, make(op::add, there, apart), real(there, 1 + error)),
                 either(x.may_be_nan, is_unbounded(x.most)));
}

interval interval_arithmetic::power(const interval& x, const interval& y) {
  const id of_least = make(op::power, make(op::abs, x.least), y.low);
  const id of_most = make(op::power, make(op::abs, x.most), y.low);
  const id least = make(op::min, of_least, of_most);
  const id most = make(op::max, of_least, of_most);
  const id zero = real(most, 0);
  const id may_be_negative =
      x.is_not_negative ? truth(false) : negated(make(op::greater_equal, x.low, zero));
  return {select(make(op::greater, x.low, zero), least, make(op::negate, most)), most, least, most,
          either(either(x.may_be_nan, y.may_be_nan), may_be_negative)};
}

interval interval_arithmetic::exponential(const interval& base, const interval& y) {
  const id of_low = make(op::power, base.low, y.low);
  const id of_high = make(op::power, base.low, y.high);
  const id is_positive = make(op::greater, base.low, real(base.low, 0));
  return chosen(
      {is_positive, is_positive},
      of_size(make(op::min, of_low, of_high), make(op::max, of_low, of_high), y.may_be_nan),
      anything(nodes[base.low].type));
}

interval interval_arithmetic::length(const interval& squares) {
  const kind type = nodes[squares.low].type;
  const id largest = real(squares.low, type == kind::float32 ? FLT_MAX : DBL_MAX);
  const id smallest = real(squares.low, type == kind::float32 ? FLT_MIN : DBL_MIN);
  const id least = make(op::sqrt_quickly, make(op::min, squares.least, largest));
  const id most = make(op::sqrt_quickly, make(op::add, squares.most, smallest));
  return widened(of_size(least, most, squares.may_be_nan), 2 * rounding_of(type));
}

id interval_arithmetic::distance_to_multiples(const interval& x, id period, id slack) {
  const id half = scaled(make(op::subtract, x.high, x.low), 0.5);
  const id middle = make(op::add, x.low, half);
  // An image is infinite where the number of its turns overflows.
  const id size = make(op::abs, wrapped(nodes, middle, period));
  // Half of a subnormal width is rounded by more than a share of it.
  const id tiny = real(half, nodes[half].type == kind::float32 ? FLT_MIN : DBL_MIN);
  const id gap = make(op::subtract, select(is_unbounded(size), real(size, 0), size),
                      make(op::add, half, make(op::add, slack, tiny)));
  // The box of points that are NaN is empty. So is that of points too far out to be wrapped, but
  // their slack is large.
  const id turns = make(op::multiply, slack, axis_of(nodes, period).inverse);
  const id is_empty =
      both(make(op::less, half, real(half, 0)), make(op::less, turns, real(half, 1)));
  return select(is_empty, real(half, HUGE_VAL), make(op::max, gap, real(half, 0)));
}

}  // namespace tilefold::detail::engine
