#include "bounds.hpp"

#include <cfloat>

#include "lowering.hpp"

namespace tilefold::detail::engine {
namespace {

/// Past this, a sum over components is taken in another order.
constexpr int most_scalars = 64;
/// Of a table, that each point reads for its box: a row for all the chemical elements.
constexpr int most_entries = 128;

bool is_whole(const node& step) { return step.has(keeps_integers) || step.is(op::floor_divide_by); }

}  // namespace

const box_bounds::scalar& box_bounds::scalar_of(id n, int c) {
  const std::pair key(n, nodes[n].width > 0 ? c : 0);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  scalar own = computed(n, key.second);
  if (assumed_ && key == std::pair(assumed_->by.at, assumed_->by.component)) assume_apart(own);
  if (own.separation >= 0) {
    metrics.push_back({n, key.second, {own.separation}, own.range.least});
  } else if (own.squares.size() > 1) {
    metrics.push_back({n, key.second, own.squares, own.range.least});
  }
  return known_[key] = std::move(own);
}

box_bounds::scalar box_bounds::computed(id n, int c) {
  const node step = nodes[n];
  const std::vector<id>& on = step.operands;
  if (step.indices() == 0) return {point(nodes.component(n, nodes.integer(c)))};
  if (step.indices() == on_i || step.indices() == on_j) return of_one_index(n, c);
  if (step.is(op::pack)) return scalar_of(on[c], 0);
  if (step.is(op::component) && nodes[on[1]].is(op::constant) && nodes[on[1]].bits >= 0 &&
      nodes[on[1]].bits < nodes[on[0]].width)
    return scalar_of(on[0], static_cast<int>(nodes[on[1]].bits));
  if (step.is(op::look_up)) return {of_table(step)};
  if (step.is(op::shortest_image)) return {in_cell(step)};
  if (step.has(summed)) return over_components(step);
  if (step.has(rescales)) {
    const interval root = length(of(on[0]));
    if (!step.is(op::inverse_length)) return {root};
    return {widened(quotient(op::divide, point(real(n, 1)), root), rounding_of(step.type))};
  }
  return step.is_function() ? elementwise(step, c) : scalar{anything(step.type)};
}

id box_bounds::greatest(id measure) {
  return nodes.add({op::given, nodes[measure].type, 0, {measure}});
}

interval box_bounds::box_of(id value, id may_be_nan) {
  return between(make(op::negate, greatest(make(op::negate, value))), greatest(value), may_be_nan);
}

/// The components of a vector share the measures of their size, and of NaN.
box_bounds::scalar box_bounds::of_one_index(id n, int c) {
  const node step = nodes[n];
  const auto is_ever = [&](id condition) {
    const id flag = greatest(nodes.cast(condition, kind::float32));
    return make(op::greater, flag, real(flag, 0));
  };
  if (step.type == kind::boolean) {
    const id own = nodes.component(n, nodes.integer(c));
    return {{negated(is_ever(negated(own))), is_ever(own)}};
  }
  const id whole = is_real(step.type) ? n : nodes.cast(n, kind::float64);
  const id sizes = make(op::abs, whole);
  const id size = step.width > 0 ? make(op::sum, sizes) : sizes;
  const id may_be_nan = whole == n ? is_ever(make(op::isnan, size)) : truth(false);
  // A vector with a NaN has no size, but its other components still have theirs.
  const id most = greatest(
      step.width > 0 ? make(op::sum, select(make(op::isnan, sizes), real(size, 0), sizes)) : size);
  scalar own{between(make(op::negate, most), most, may_be_nan)};
  if (step.width <= most_axes) {
    own.held = nodes.component(whole, nodes.integer(c));
    own.range = box_of(own.held, may_be_nan);
    sizes_[own.held] = most;
  }
  own.range.most = most;
  if (whole != n) own.range = widened(own.range, rounding_of(kind::float64));
  return own;
}

/// Any entry that a target's own subscripts lead to, or the 0 outside the table.
interval box_bounds::of_table(const node& read) {
  std::vector<index_t> open = nodes.arrays[read.source].shape;
  const auto is_kept = [&](std::size_t axis) {
    return axis < read.operands.size() && nodes[read.operands[axis]].indices() <= on_i;
  };
  for (std::size_t axis = 0; axis < open.size(); ++axis) {
    if (is_kept(axis)) open[axis] = 1;
  }
  if (size_of_shape(open) > most_entries || read.type == kind::boolean) return anything(read.type);
  id least = nodes.constant(read.type, 0);
  id most = least;
  for (index_t entry = 0; entry < size_of_shape(open); ++entry) {
    node one{op::look_up, read.type, 0, std::vector<id>(open.size()), read.source};
    index_t rest = entry;
    for (std::size_t axis = 0; axis < open.size(); rest /= open[axis++])
      one.operands[axis] = is_kept(axis) ? read.operands[axis] : nodes.integer(rest % open[axis]);
    const id own = nodes.add(std::move(one));
    least = make(op::min, least, own);
    most = make(op::max, most, own);
  }
  // A NaN spoils both extremes, and a box would leave them out.
  const auto end = [&](id extreme, double otherwise) {
    return of(is_real(read.type) ? select(make(op::isnan, most), real(most, otherwise), extreme)
                                 : extreme);
  };
  const interval high = end(most, HUGE_VAL);
  return between(end(least, -HUGE_VAL).low, high.high,
                 is_real(read.type) ? is_unbounded(high.high) : truth(false));
}

std::optional<separation> box_bounds::separation_of(const scalar& x, const scalar& y) const {
  if (x.held == no_node || y.held == no_node || nodes[x.held].indices() == nodes[y.held].indices())
    return {};
  const bool is_i_first = nodes[x.held].indices() == on_i;
  return separation{.places = {is_i_first ? x.held : y.held, is_i_first ? y.held : x.held},
                    .witness = no_node};
}

box_bounds::scalar box_bounds::difference(const scalar& x, const scalar& y, kind type) {
  if (y.range.is_point && nodes.is_constant(y.range.low, 0)) return x;
  if (x.range.is_point && nodes.is_constant(x.range.low, 0)) return difference(y, x, type);
  scalar own{applied(op::subtract, type, type, std::array{x.range, y.range})};
  std::optional<separation> found = separation_of(x, y);
  if (!found) return own;
  found->least = own.range.least;
  found->witness = greatest(found->places[index_j]);
  if (!is_real(type))
    found->slack = scaled(make(op::add, x.range.most, y.range.most), rounding_of(kind::float64));
  own.separation = static_cast<int>(separations.size());
  separations.push_back(*found);
  return own;
}

box_bounds::scalar box_bounds::square(const scalar& x) {
  scalar own{squared(x.range)};
  if (x.separation >= 0) own.squares = {x.separation};
  return own;
}

box_bounds::scalar box_bounds::total(const scalar& x, const scalar& y) {
  scalar own{sum(x.range, y.range)};
  if (x.squares.empty() || y.squares.empty()) return own;
  own.squares = x.squares;
  own.squares.insert(own.squares.end(), y.squares.begin(), y.squares.end());
  return own;
}

box_bounds::scalar box_bounds::over_components(const node& step) {
  const id x = step.operands.front();
  const id y = step.operands.back();
  const int width = greater(nodes[x].components(), nodes[y].components());
  if (width > most_scalars || (!is_real(step.type) && !step.is(op::sqdist)))
    return {anything(step.type)};
  // The canonical form of a length takes in the last step of a nearest image.
  const auto apart = [&](int c) {
    const id whole = nodes.apply(op::subtract, {x, y});
    return as_image(nodes[whole]) ? scalar_of(whole, c)
                                  : difference(scalar_of(x, c), scalar_of(y, c), step.type);
  };
  std::optional<scalar> all;
  for (int c = 0; c < width; ++c) {
    const scalar own =
        step.is(op::sqdist) ? square(apart(c))
        : step.is(op::sum)
            ? scalar{of(x, c)}
            : scalar{applied(op::multiply, step.type, step.type, std::array{of(x, c), of(y, c)})};
    all = all ? total(*all, own) : own;
  }
  scalar whole = all.value();
  if (!step.is(op::sqdist)) return whole;
  if (!is_real(step.type))
    return {wrapping(widened(whole.range, width * rounding_of(step.type))), no_node, -1,
            whole.squares};
  // The compiler fuses these products as it likes, and small ones underflow.
  interval& range = whole.range = widened(whole.range, (1 + width / 4.0) * rounding_of(step.type));
  const id tiny = real(range.low, step.type == kind::float32 ? FLT_MIN : DBL_MIN);
  range.low = range.least = make(op::max, make(op::subtract, range.low, tiny), real(tiny, 0));
  range.high = range.most = make(op::add, range.high, tiny);
  for (const auto& [image, origin] : {std::pair(x, y), {y, x}}) {
    if (!nodes[image].is(op::shortest_image) || !nodes.is_constant(origin, 0)) continue;
    if (const std::optional<scalar> below = squares_in_cell(image)) {
      range.low = range.least =
          make(op::subtract, scaled(below->range.least, 1 - 4 * rounding_of(step.type)), tiny);
      range.low = range.least = make(op::max, range.low, real(tiny, 0));
      whole.squares = below->squares;
    }
  }
  return whole;
}

box_bounds::scalar box_bounds::elementwise(const node& step, int c) {
  const std::vector<id>& on = step.operands;
  // Indices follow no order in space.
  if (step.type == kind::boolean && on.front() <= index_k && on.back() <= index_k)
    return {anything(step.type)};
  const scalar x = scalar_of(on.front(), c);
  const scalar y = scalar_of(on[on.size() / 2], c);
  if (step.is(op::wrap_by) && y.range.is_point) {
    const id turns = make(op::multiply, x.range.most, of(on[2], c).most);
    const id may_be_nan = either(x.range.may_be_nan, is_unbounded(turns));
    const id is_open = make(op::equal, y.range.low, real(turns, 0));
    // The error is a share of the turns, which may overflow.
    const id in_turns = make(op::add, scaled(turns, rounding_of(step.type)),
                             real(turns, 0.5 + rounding_of(step.type)));
    const id most = select(is_open, x.range.most, make(op::multiply, y.range.low, in_turns));
    return periodic(x, y.range.low, between(make(op::negate, most), most, may_be_nan));
  }
  if (is_real(step.type) && step.is_product() && on[0] == on[1]) {
    scalar own = square(x);
    if (step.is(op::multiply)) own.range = unrounded(own.range);
    return own;
  }
  if (is_real(step.type) && step.is(op::add) && !x.squares.empty()) return total(x, y);
  if (step.is(op::subtract) && separation_of(x, y)) return difference(x, y, step.type);
  if (std::optional<separation> compared = separation_of(x, y);
      compared && step.type == kind::boolean && !step.is(op::not_equal)) {
    compared->witness = greatest(compared->places[index_j]);
    separations.push_back(*compared);
  }
  std::vector<interval> operands;
  operands.reserve(on.size());
  for (const id operand : on) operands.push_back(of(operand, c));
  const interval range = applied(step.code, step.type, nodes[on.back()].type, operands);
  if (const std::optional<image> own = as_image(step)) {
    const id period = own->period == no_node ? real(range.low, 1) : of(own->period, c).low;
    return periodic(scalar_of(own->of, c), period, range,
                    own->offset == no_node ? no_node : of(own->offset, c).most);
  }
  return {range, no_node, step.is(op::negate) ? x.separation : -1};
}

/// Matches `d - L * round(d / L)`, with any rounding, and `(d + h) % L - h`, but for the sign.
std::optional<box_bounds::image> box_bounds::as_image(const node& step) const {
  if (!is_real(step.type) || !(step.is(op::subtract) || step.is(op::add))) return {};
  const auto is_shared = [&](id n) { return nodes[n].indices() == 0; };
  for (const int side : {0, 1}) {
    const id moved = step.operands[side];
    const node& shift = nodes[step.operands[1 - side]];
    if (is_whole(shift)) return image{moved};
    for (int k = 0; shift.is_product() && k < 2; ++k) {
      if (is_whole(nodes[shift.operands[k]]) && is_shared(shift.operands[1 - k]))
        return image{moved, shift.operands[1 - k]};
    }
    const node& rest = nodes[moved];
    const id offset = step.operands[1 - side];
    if (!step.is(op::subtract) || !rest.is(op::modulo_by) || !is_shared(rest.operands[1])) continue;
    const node& shifted = nodes[rest.operands[0]];
    for (int k = 0; is_shared(offset) && shifted.is(op::add) && k < 2; ++k) {
      if (shifted.operands[k] == offset)
        return image{shifted.operands[1 - k], rest.operands[1], offset};
    }
  }
  return {};
}

/// Narrows the `range` of a value that differs from x by whole periods. A separation is taken
/// between wrapped places, so that points outside the cell do not stretch its boxes.
box_bounds::scalar box_bounds::periodic(const scalar& x, id period, interval range, id offset) {
  const double rounding = rounding_of(nodes[period].type);
  const auto wrap = [&](id place) { return wrapped(nodes, place, period); };
  const id turn = axis_of(nodes, period).period;
  const id added = offset == no_node ? turn : make(op::add, turn, offset);
  if (x.separation < 0 || separations[x.separation].period != no_node) {
    const id slack = scaled(make(op::add, x.range.most, added), rounding);
    range.least = distance_to_multiples(x.range, period, slack);
    return {range};
  }
  const auto [of_i, of_j] = separations[x.separation].places;
  const id slack =
      scaled(make(op::add, make(op::add, sizes_[of_i], added), sizes_[of_j]), rounding);
  const std::array boxes{box_of(wrap(of_i), truth(false)), box_of(wrap(of_j), truth(false))};
  const kind type = nodes[period].type;
  range.least = distance_to_multiples(applied(op::subtract, type, type, boxes), period, slack);
  separations.push_back({{wrap(of_i), wrap(of_j)}, turn, slack, range.least, greatest(wrap(of_j))});
  return {range, no_node, static_cast<int>(separations.size()) - 1};
}

void box_bounds::assume_apart(scalar& own) {
  interval& range = own.range;
  const kind type = nodes[range.least].type;
  const std::vector<int> along = own.separation >= 0 ? std::vector{own.separation} : own.squares;
  id apart = nodes.cast(assumed_.value().distance, type);
  for (const int number : along) {
    if (const id slack = separations[number].slack; slack != no_node)
      apart = make(op::subtract, apart, slack);
  }
  // Below this, squares could underflow.
  const id least = real(apart, type == kind::float32 ? 0x1p-50 : 0x1p-480);
  apart = select(make(op::greater, apart, least), scaled(apart, 1 - 4 * rounding_of(type)),
                 real(apart, 0));
  range.least =
      make(op::max, range.least, own.separation >= 0 ? apart : make(op::multiply, apart, apart));
  if (range.is_not_negative) range.low = range.least;
}

}  // namespace tilefold::detail::engine
