#include "distances.hpp"

#include <cmath>

namespace tilefold::detail::engine {

std::optional<scaled_distance> as_scaled_distance(const graph& nodes, id term) {
  const auto is_scale = [&](id n) {
    return nodes[n].depends == 0 && nodes[n].least == sign::positive;
  };
  const auto multiplies = [&](id n) {
    return nodes[n].is(op::multiply) || nodes[n].is(op::multiply_unfused);
  };
  if (!is_real(nodes[term].type) || nodes[term].width > 0) return {};
  std::vector<id> chain{term};
  for (;;) {
    const node& step = nodes[chain[0]];
    const bool divides = step.is(op::divide) || step.is(op::divide_quickly);
    if ((multiplies(chain[0]) || divides) && is_scale(step.operands[1])) {
      chain.insert(chain.begin(), step.operands[0]);
    } else if (multiplies(chain[0]) && is_scale(step.operands[0])) {
      chain.insert(chain.begin(), step.operands[1]);
    } else {
      break;
    }
  }

  const node& core = nodes[chain[0]];
  const bool takes_root = core.is(op::length) || core.is(op::length_quickly) || core.is(op::abs);
  const bool is_square = multiplies(chain[0]) && core.operands[0] == core.operands[1];
  const node& ends = takes_root || is_square ? nodes[core.operands[0]] : core;
  if (!ends.is(core.is(op::abs) || is_square ? op::subtract : op::sqdist)) return {};
  id target = ends.operands[0];
  id source = ends.operands[1];
  if (nodes[target].indices() == on_j) std::swap(target, source);
  if (nodes[target].indices() != on_i || nodes[source].indices() != on_j ||
      nodes[target].width != nodes[source].width)
    return {};
  const id rank = core.has(rescales) ? core.operands[0] : chain[0];
  return scaled_distance{target, source, std::move(chain), rank};
}

double scale_of(const graph& nodes, const scaled_distance& term) {
  double scale = 1;
  for (const id step : std::span(term.chain).subspan(1)) {
    const double own = as_double(nodes[step].type, nodes.evaluate(scale_in(nodes, step))[0]);
    scale = nodes[step].has(commutes) ? scale * own : scale / own;
    if (!std::isnormal(scale) || scale <= 0x1p-40 || scale >= 0x1p40) return 0;
  }
  return scale;
}

}  // namespace tilefold::detail::engine
