#include "lowering.hpp"

#include <cfloat>
#include <cmath>
#include <tilefold/core/scalar_math.hpp>

namespace tilefold::detail::engine {
namespace {

/// Each method adds the lowered form of an operation on lowered operands.
class lowering {
 public:
  lowering(graph& into, bool is_exact) : made_(into), exact_(is_exact) {}

  id any(node step) {
    const std::vector<id>& on = step.operands;
    switch (step.code) {
      case op::fault:
        return on[0];
      case op::multiply:
        return times(on[0], on[1]);
      case op::where:
        return chosen(std::move(step));
      case op::dot:
        return dot(on[0], on[1]);
      case op::divide:
        return over(on[0], on[1]);
      case op::modulo:
      case op::floor_divide: {
        if (!is_real(step.type)) return made_.add(std::move(step));
        const id size = made_.apply(op::abs, {on[1]});
        const id inverse = made_.apply(op::divide_quickly, {made_.constant(step.type, 1), size});
        return made_.apply(step.is(op::modulo) ? op::modulo_by : op::floor_divide_by,
                           {on[0], on[1], inverse});
      }
      case op::wrap:
        return wrapped(made_, on[0], on[1]);
      case op::sqrt:
        return root(on[0]);
      case op::distance:
        return length(on[0], on[1]);
      case op::hypot:
      case op::cbrt:
      case op::log10:
        return exact_ ? whole_where_due(std::move(step)) : made_.add(std::move(step));
      case op::power:
        return made_[on[1]].is(op::constant) ? power(on[0], on[1]) : made_.add(std::move(step));
      case op::exp:
        return step.type == kind::float32 && !exact_ ? exponential(on[0])
                                                     : made_.add(std::move(step));
      default:
        return made_.add(std::move(step));
    }
  }

 private:
  id times(id x, id y) {
    return made_.apply(exact_ && is_real(made_[x].type) ? op::multiply_unfused : op::multiply,
                       {x, y});
  }
  /// The mask of a distance's gradient takes the interpreter one step.
  id chosen(node step) {
    const std::vector<id>& on = step.operands;
    const id tested = made_[on[0]].is(op::is_bounded) ? made_[on[0]].operands[0] : no_node;
    if (tested != no_node && made_[tested].type == step.type && made_.is_constant(on[2], 0))
      return made_.apply(op::if_bounded, {tested, on[1]});
    return made_.add(std::move(step));
  }
  /// A short vector that each pair would build is not built.
  id dot(id x, id y) {
    constexpr int most_width = 4;
    const auto is_built = [&](id n) {
      return made_[n].is(op::pack) && made_[n].indices() > on_j && made_[n].width <= most_width;
    };
    if (exact_ || !(is_built(x) || is_built(y))) return made_.apply(op::dot, {x, y});
    id sum = no_node;
    for (int c = 0; c < greater(made_[x].width, made_[y].width); ++c) {
      const id at = made_.integer(c);
      const id term = times(made_.component(x, at), made_.component(y, at));
      sum = c == 0 ? term : made_.apply(op::add, {sum, term});
    }
    return sum;
  }
  id root(id x) { return made_.apply(exact_ ? op::sqrt : op::sqrt_quickly, {x}); }
  id length(id a, id b) {
    return made_.apply(exact_ ? op::length : op::length_quickly,
                       {made_.apply(op::sqdist, {a, b}), a, b});
  }
  /// Forms in which hypot(3, 4), cbrt(27) and log10(1000) are whole. The usual ones may miss by an
  /// ulp.
  id whole_where_due(node step) {
    std::vector<id>& on = step.operands;
    if (step.is(op::cbrt)) {
      const id near = made_.apply(op::cbrt, on);
      const id whole = made_.apply(op::round, {near});
      const id is_cube = made_.apply(op::equal, {times(whole, times(whole, whole)), on[0]});
      return made_.apply(op::where, {is_cube, whole, near});
    }
    if (step.is(op::hypot) && step.width == 0 && step.depends != 0)
      return length(made_.pack(on), made_.constant(step.type, 0));
    for (id& operand : on) operand = made_.cast(operand, kind::float64);
    return made_.cast(made_.apply(step.code, on), step.type);
  }
  id over(id x, id y) {
    if (made_[y].is(op::constant)) {
      int exponent = 0;
      const double divisor = made_.value_of(y);
      if (std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 100) {
        return times(x, made_.constant(made_[y].type, 1 / divisor));
      }
    }
    if (exact_) return made_.apply(op::divide, {x, y});
    const op inverted = made_[y].is(op::sqrt_quickly)     ? op::rsqrt
                        : made_[y].is(op::length_quickly) ? op::inverse_length
                        : made_[y].is(op::hypot)          ? op::inverse_hypot
                                                          : op::divide_quickly;
    if (inverted == op::divide_quickly) return made_.apply(inverted, {x, y});
    const id inverse = made_.apply(inverted, made_[y].operands);
    return made_.is_constant(x, 1) ? inverse : times(x, inverse);
  }

  /// A whole or half power n is a chain of products, which errs by max(4, 2|n|) ulp at most.
  id power(id base, id exponent) {
    constexpr double most = 64;
    const kind type = made_[base].type;
    const double n = made_.value_of(exponent);
    if (2 * n != std::floor(2 * n) || n == 0 || std::abs(n) > most || (!is_real(type) && n < 0))
      return made_.apply(op::power, {base, exponent});
    // Unlike a root, a half power is positive at minus infinity, and its inverse at minus 0.
    if (n != std::floor(n) && made_[base].least == sign::unknown) {
      base = made_.apply(op::half_base, {base});
      if (n < 0) base = made_.apply(op::add, {base, made_.constant(type, 0)});
    }
    id product = n != std::floor(n) ? root(base) : no_node;
    for (auto left = static_cast<int>(std::abs(n)); left > 0; left /= 2) {
      if (left % 2 != 0) product = product == no_node ? base : times(product, base);
      if (left > 1)
        base = made_[base].has(rescales) && !made_[base].is(op::inverse_length)
                   ? made_[base].operands[0]
                   : times(base, base);
    }
    if (n > 0) return product;
    // A product that is just subnormal has a finite inverse, which a quick division would lose.
    const id scale = made_.constant(type, type == kind::float32 && !exact_ ? 4 : 1);
    return over(scale, made_.is_constant(scale, 1) ? product : times(product, scale));
  }

  /// exp(a * x) is 2 ** (a * log2(e) * x), with one multiply in the loop. Only factors outside a
  /// sum or difference move, so coordinates are subtracted as given.
  id exponential(id argument) {
    double literal = scalar::log2_of_e;
    id factor = no_node;  // in float64
    for (bool peels = true; peels;) {
      const node step = made_[argument];
      peels = step.is(op::negate);
      if (peels) {
        literal = -literal;
        argument = step.operands[0];
      }
      const bool divides = step.is(op::divide_quickly);
      for (int side = divides ? 1 : 0; (divides || step.is(op::multiply)) && side < 2 && !peels;
           ++side) {
        const id scale = step.operands[side];
        if (made_[scale].indices() != 0 || made_[scale].width > 0) continue;
        const double value = made_[scale].is(op::constant) ? made_.value_of(scale) : 0;
        const double next = divides ? literal / value : literal * value;
        if (std::abs(next) > 0x1p-20 && std::abs(next) < 0x1p20) {
          literal = next;
        } else if (factor == no_node) {  // two could overflow together, but not one after the other
          factor = made_.cast(scale, kind::float64);
          if (divides) factor = made_.apply(op::divide, {made_.constant(kind::float64, 1), factor});
        } else {
          continue;
        }
        peels = true;
        argument = step.operands[1 - side];
      }
    }
    id scale = made_.constant(kind::float64, literal);
    if (factor != no_node) scale = kept_finite(made_.apply(op::multiply, {factor, scale}));
    return made_.apply(op::scaled_exp2, {made_.cast(scale, kind::float32), argument});
  }

  /// So that a finite float64 narrows to a finite float32, whose product with 0 is no NaN.
  id kept_finite(id x) {
    const auto real = [&](double value) { return made_.constant(kind::float64, value); };
    const id is_finite =
        made_.apply(op::less, {made_.apply(op::abs, {x}), real(highest<double>())});
    return made_.apply(op::where,
                       {is_finite, made_.apply(op::clip, {x, real(-FLT_MAX), real(FLT_MAX)}), x});
  }

  graph& made_;
  bool exact_;
};

}  // namespace

wrapping_axis axis_of(graph& nodes, id box) {
  const auto real = [&](double value) { return nodes.constant(nodes[box].type, value); };
  const id size = nodes.apply(op::abs, {box});
  const id is_open = nodes.apply(op::logical_or, {nodes.apply(op::equal, {size, real(0)}),
                                                  nodes.apply(op::equal, {size, real(HUGE_VAL)})});
  const auto unless_open = [&](id value) {
    return nodes.apply(op::where, {is_open, real(0), value});
  };
  return {unless_open(size), unless_open(nodes.apply(op::divide, {real(1), size}))};
}

id wrapped(graph& nodes, id x, id box) {
  const auto [period, inverse] = axis_of(nodes, box);
  return nodes.apply(op::wrap_by, {x, period, inverse});
}

graph lowered(const graph& nodes, std::span<id> roots, std::vector<id> compared, bool i_as_j) {
  for (const id n : nodes.needed_by(roots)) {
    if (nodes[n].has(jumps)) compared.push_back(n);
  }
  std::vector<bool> is_compared(nodes.size());
  for (const id n : nodes.needed_by(compared)) is_compared[n] = true;
  return rewritten(nodes, roots, [&](graph& made, node step, id n) {
    if (n == index_i && i_as_j) return index_j;
    // What the host computes once may as well be correctly rounded.
    return lowering(made, is_compared[n] || step.depends == 0).any(std::move(step));
  });
}

}  // namespace tilefold::detail::engine
