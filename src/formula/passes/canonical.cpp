#include "canonical.hpp"

#include <cmath>

namespace tilefold::detail::engine {
namespace {

/// Each method adds the canonical form of an operation on canonical operands.
class canonicaliser {
 public:
  explicit canonicaliser(graph& made) : made_(made) {}

  id any(node step) {
    const id x = step.operands.empty() ? no_node : step.operands.front();
    const id y = step.operands.empty() ? no_node : step.operands.back();
    switch (step.code) {
      case op::multiply:
        return product(x, y);
      case op::power:
        return power(x, y);
      case op::sum:
        return made_[x].is(op::multiply) ? dot(operand(x, 0), operand(x, 1))
               : made_[x].width == 0     ? x
                                         : made_.add(std::move(step));
      case op::dot:
        return dot(x, y);
      case op::sqdist:
        return squared_length(made_.apply(op::subtract, {x, y}));
      case op::subtract:
        return made_[y].is(op::constant) && made_[y].bits == 0 ? x : made_.add(std::move(step));
      case op::sqrt:
        return root(x);
      case op::exp:
        return made_.apply(op::exp, {with_sign_outside(x)});
      case op::rsqrt:
        return made_[x].is(op::sqdist) ? inverse(root(x)) : made_.add(std::move(step));
      case op::component:
        return component(x, y);
      default:
        return made_.add(std::move(step));
    }
  }

 private:
  id operand(id n, int k) const { return made_[n].operands[k]; }
  id inverse(id x) { return made_.apply(op::divide, {made_.constant(made_[x].type, 1), x}); }

  id product(id x, id y) {
    if (made_.is_constant(x, 1) || made_.is_constant(y, 1)) return made_.is_constant(x, 1) ? y : x;
    for (const auto& [one, other] : {std::pair(x, y), {y, x}}) {  // -r * r is (-r) * r
      if (made_[one].is(op::negate) && operand(one, 0) == other && made_[other].is(op::distance))
        return made_.apply(op::negate, {made_.apply(op::sqdist, made_[other].operands)});
    }
    if (x == y && made_[x].is(op::distance)) return made_.apply(op::sqdist, made_[x].operands);
    if (x == y && (made_[x].is(op::abs) || made_[x].is(op::negate))) x = y = operand(x, 0);
    return made_.apply(op::multiply, {x, y});
  }

  id dot(id x, id y) {
    if (x == y) return squared_length(x);
    return made_[x].width + made_[y].width == 0 ? product(x, y) : made_.apply(op::dot, {x, y});
  }

  /// `-d @ v` is `-(d @ v)`, but for the sign of a 0.
  id with_sign_outside(id x) {
    for (int side = 0; made_[x].is(op::dot) && side < 2; ++side) {
      if (made_[operand(x, side)].is(op::negate))
        return made_.apply(op::negate, {dot(operand(operand(x, side), 0), operand(x, 1 - side))});
    }
    return x;
  }

  id squared_length(id x) {
    if (made_[x].is(op::abs) || made_[x].is(op::negate)) x = operand(x, 0);
    if (made_[x].width == 0) return product(x, x);
    if (made_[x].is(op::subtract)) return made_.apply(op::sqdist, made_[x].operands);
    return made_.apply(op::sqdist, {x, made_.constant(made_[x].type, 0)});
  }

  id root(id x) {
    const node square = made_[x];
    if (square.is(op::sqdist)) return made_.add({op::distance, square.type, 0, square.operands});
    if (square.is(op::multiply) && square.operands[0] == square.operands[1])
      return made_.apply(op::abs, {square.operands[0]});
    return made_.apply(op::sqrt, {x});
  }

  id power(id base, id exponent) {
    if (!made_[exponent].is(op::constant)) return made_.apply(op::power, {base, exponent});
    const double n = made_.value_of(exponent);
    if (n == 1) return base;
    if (n == 2) return product(base, base);
    if (n == -1 && is_real(made_[base].type)) return inverse(base);
    if (std::abs(n) == 0.5) return n > 0 ? root(base) : inverse(root(base));
    if (made_[base].is(op::sqdist) && std::abs(std::fmod(n, 1)) == 0.5)
      return power(root(base), made_.constant(made_[base].type, 2 * n));
    if (made_[base].is(op::distance) && n != 0 && std::fmod(n, 2) == 0)
      return power(product(base, base), made_.constant(made_[base].type, n / 2));
    return made_.apply(op::power, {base, exponent});
  }

  id component(id vector, id place) {
    if (!made_[vector].is(op::look_up)) return made_.component(vector, place);
    node read = made_[vector];
    read.width = 0;
    read.operands.push_back(place);
    return made_.add(std::move(read));
  }

  graph& made_;
};

}  // namespace

graph canonical(const graph& nodes, std::span<id> roots) {
  return rewritten(nodes, roots, [](graph& made, node step, id) {
    return canonicaliser(made).any(std::move(step));
  });
}

}  // namespace tilefold::detail::engine
