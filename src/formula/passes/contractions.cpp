#include "contractions.hpp"

namespace tilefold::detail::engine {
namespace {

bool is_of_pair(const node& step) { return step.indices() == (on_i | on_j); }

/// Whether these are a vector of i and one of j, in either order.
bool are_sides(const graph& nodes, std::span<const id> two) {
  const node& one = nodes[two.front()];
  const node& other = nodes[two.back()];
  return one.width > 0 && one.width == other.width &&
         std::minmax({one.indices(), other.indices()}) == std::pair<int, int>(on_i, on_j);
}
bool is_difference(const graph& nodes, id n) {
  return nodes[n].is(op::subtract) && are_sides(nodes, nodes[n].operands);
}

/// For a squared distance whose axes have their own scales.
std::optional<contraction> as_scaled_squares(const graph& nodes, id n, int width) {
  using enum contraction::form;
  const node& step = nodes[n];
  const auto with = [&](contraction::form shape, id apart, id z) -> std::optional<contraction> {
    if (!is_difference(nodes, apart) || is_of_pair(nodes[z])) return {};
    return contraction{n, shape, width, {nodes[apart].operands[0], nodes[apart].operands[1], z}};
  };
  const int side = is_of_pair(nodes[step.operands[0]]) ? 0 : 1;
  const node& inner = nodes[step.operands[side]];
  const std::vector<id>& on = inner.operands;
  const id beside = step.operands[1 - side];
  if (step.is(op::dot) && inner.is_product() && on[0] == on[1])
    return with(weighted_squares, on[0], beside);
  if (!step.is(op::sqdist) || !nodes.is_constant(beside, 0)) return {};
  if (inner.is(op::divide) || inner.is(op::divide_quickly))
    return with(divided_squares, on[0], on[1]);
  if (!inner.is_product()) return {};
  return is_of_pair(nodes[on[0]]) ? with(scaled_squares, on[0], on[1])
                                  : with(scaled_squares, on[1], on[0]);
}

std::optional<contraction> as_contraction(const graph& nodes, id n) {
  using enum contraction::form;
  const node& step = nodes[n];
  const std::vector<id>& on = step.operands;
  const int width = greater(nodes[on.front()].width, nodes[on.back()].width);
  if (width < long_width) return {};
  if (are_sides(nodes, on)) return contraction{n, step.is(op::dot) ? dot : squares, width, on};
  if (step.is(op::sum) && nodes[on[0]].is(op::abs) &&
      is_difference(nodes, nodes[on[0]].operands[0]))
    return contraction{n, magnitudes, width, nodes[nodes[on[0]].operands[0]].operands};
  for (int side = 0; step.is(op::dot) && side < 2; ++side) {
    const node& z = nodes[on[1 - side]];
    if (!is_difference(nodes, on[side]) || z.width == 0 ||
        (z.indices() != on_i && z.indices() != on_j))
      continue;
    const std::vector<id>& ends = nodes[on[side]].operands;
    return contraction{n, dot_of_difference, width, {ends[0], ends[1], on[1 - side]}};
  }
  if (auto scaled = on.size() == 2 ? as_scaled_squares(nodes, n, width) : std::nullopt)
    return scaled;
  const subgraph inside = nodes.split(on, [&](id m) { return !is_of_pair(nodes[m]); });
  const auto is_componentwise = [&](id m) { return nodes[m].is_function() && nodes[m].width > 0; };
  if (!std::ranges::all_of(inside.computed, is_componentwise)) return {};
  return contraction{n, other, width, inside.given};
}

}  // namespace

std::vector<id> contraction::parts_of(const graph& nodes, id index) const {
  std::vector<id> parts;
  for (const id n : operands) {
    const bool is_number = nodes[n].depends == 0 && nodes[n].width == 0;
    if ((nodes[n].indices() == on_j) == (index == index_j) && !is_number &&
        std::ranges::count(parts, n) == 0)
      parts.push_back(n);
  }
  return parts;
}

std::vector<contraction> contractions_in(const graph& nodes, std::span<const id> roots) {
  std::vector<contraction> all;
  for (const id n : nodes.needed_by(roots)) {
    if (!nodes[n].has(summed) || !is_of_pair(nodes[n]) || !is_real(nodes[n].type)) continue;
    if (std::optional<contraction> found = as_contraction(nodes, n)) all.push_back(*found);
  }
  return all;
}

std::optional<weighted_vectors> as_weighted_vectors(const graph& nodes, id term, bool is_softmax) {
  const node& whole = nodes[term];
  if (whole.width < long_width || !is_real(whole.type)) return {};
  if (is_softmax) {
    if (whole.indices() == on_j) return weighted_vectors{.of_j = term};
    if (!is_difference(nodes, term) || nodes[whole.operands[0]].indices() != on_j) return {};
    return weighted_vectors{.of_j = whole.operands[0], .of_i = whole.operands[1]};
  }
  for (int side = 0; whole.is_product() && side < 2; ++side) {
    const id factor = whole.operands[side];
    const id vector = whole.operands[1 - side];
    if (nodes[factor].width > 0 || (whole.depends & on_i) == 0) continue;
    if (nodes[vector].indices() == on_j) return weighted_vectors{factor, vector};
    if (!is_difference(nodes, vector)) continue;
    const std::vector<id>& ends = nodes[vector].operands;
    const bool negates = nodes[ends[0]].indices() == on_i;
    return weighted_vectors{factor, ends[negates ? 1 : 0], ends[negates ? 0 : 1], negates};
  }
  return {};
}

id regrouped_as_weighted(graph& nodes, id term, id where) {
  const kind type = nodes[term].type;
  if (nodes[term].width < long_width || !is_real(type) || as_weighted_vectors(nodes, term, false))
    return term;
  constexpr int most_steps = 32;  // since shared parts can make a product exponentially long
  std::vector<id> waiting{term}, divisors;
  id number = no_node, vector = no_node;
  const auto multiply = [&](id& product, id n) {
    product = product == no_node ? n : nodes.apply(op::multiply, {product, n});
  };
  for (int steps = 0; !waiting.empty(); ++steps) {
    if (steps == most_steps) return term;
    const id n = waiting.back();
    waiting.pop_back();
    const node step = nodes[n];
    if (step.width == 0) {
      multiply(number, n);
    } else if (is_of_pair(step) && step.is(op::multiply)) {
      waiting.insert(waiting.end(), step.operands.begin(), step.operands.end());
    } else if (is_of_pair(step) && step.is(op::negate)) {
      waiting.insert(waiting.end(), {step.operands[0], nodes.constant(type, -1)});
    } else if (is_of_pair(step) && step.is(op::divide) && nodes[step.operands[1]].width == 0) {
      waiting.push_back(step.operands[0]);
      divisors.push_back(step.operands[1]);
    } else {
      multiply(vector, n);
    }
  }
  const bool is_masked = where != no_node && is_of_pair(nodes[where]);
  if (number == no_node) number = is_masked ? nodes.cast(where, type) : nodes.constant(type, 1);
  for (const id divisor : divisors) number = nodes.apply(op::divide, {number, divisor});
  const id whole = nodes.apply(op::multiply, {number, vector});
  return as_weighted_vectors(nodes, whole, false) ? whole : term;
}

subgraph around(const graph& nodes, std::span<const id> roots, std::span<const contraction> known) {
  const auto is_known = [&](id n) { return std::ranges::count(known, n, &contraction::at) > 0; };
  return nodes.split(
      roots, [&](id n) { return !is_of_pair(nodes[n]) || is_known(n); },
      [&](id n) { return nodes[n].has(rescales) && is_known(nodes[n].operands[0]); });
}

}  // namespace tilefold::detail::engine
