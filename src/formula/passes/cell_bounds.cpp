// Bounds on the shortest image of a difference in a skewed cell.
#include "bounds.hpp"

namespace tilefold::detail::engine {

/// The formula's own image of another difference. `no_node` if the cell depends on an index.
id box_bounds::image_at(const node& image, id apart) {
  const id own = image.operands[1];
  const subgraph part = nodes.split(std::span(image.operands).first(1),
                                    [&](id n) { return n == own || nodes[n].indices() == 0; });
  std::map<id, id> moved;
  for (const id n : part.given) moved[n] = n == own ? apart : n;
  for (const id n : part.computed) {
    node copy = nodes[n];
    if (n <= index_k) return no_node;
    for (id& operand : copy.operands) operand = moved.at(operand);
    moved[n] = nodes.add(std::move(copy));
  }
  return moved.at(image.operands[0]);
}

/// No image is longer than the difference itself.
interval box_bounds::in_cell(const node& image, int c) {
  const id zero = nodes.constant(image.type, 0);
  const id of_zero = image_at(image, nodes.pack(std::vector(image.width, zero)));
  if (of_zero == no_node) return anything(image.type);
  id size = zero;
  id may_be_nan = make(op::isnan, nodes.component(of_zero, nodes.integer(c)));
  for (int k = 0; k < image.width; ++k) {
    const interval own = of(image.operands[1], k);
    size = make(op::add, size, scaled(own.most, 2));
    may_be_nan = either(may_be_nan, own.may_be_nan);
  }
  const id is_far = negated(make(op::less, size, real(size, 0x1p60)));
  const id most = select(is_far, real(size, HUGE_VAL), size);
  return {make(op::negate, most), most, zero, most, either(may_be_nan, is_far)};
}

/// The distance to a lattice changes no faster than the difference does. So it is at least that of
/// the boxes' middles, less half of their diagonal. The boxes are of the points' own images.
id box_bounds::length_in_cell(id image) {
  const node step = nodes[image];
  const node apart = nodes[step.operands[1]];
  if (!apart.is(op::subtract)) return no_node;
  const auto is_whole = [&](id n) { return nodes[n].width == step.width; };
  if (!std::ranges::all_of(apart.operands, is_whole) ||
      !separation_of(scalar_of(apart.operands[0], 0), scalar_of(apart.operands[1], 0)))
    return no_node;
  std::array<id, 2> images{};
  id sizes = nodes.constant(step.type, 0);
  for (const id side : apart.operands) {
    const id own = images[nodes[side].indices() == on_i ? index_i : index_j] = image_at(step, side);
    if (own == no_node) return no_node;
    sizes = make(op::add, sizes, of(side).most);
  }
  std::vector<id> middles, halves;
  std::vector<separation> found;
  for (int c = 0; c < step.width; ++c) {
    const std::array places{nodes.slice(images[index_i], c, 0), nodes.slice(images[index_j], c, 0)};
    const interval own =
        applied(op::subtract, step.type, step.type,
                std::array{box_of(places[0], truth(false)), box_of(places[1], truth(false))});
    halves.push_back(scaled(make(op::subtract, own.high, own.low), 0.5));
    middles.push_back(make(op::add, own.low, halves.back()));
    found.push_back({.places = places, .witness = greatest(places[index_j])});
  }
  const auto length_of = [&](id vector) {
    return make(op::sqrt_quickly, make(op::dot, vector, vector));
  };
  const id slack = scaled(sizes, 16 * rounding_of(step.type));
  const id gap = make(op::subtract, length_of(image_at(step, nodes.pack(middles))),
                      make(op::add, length_of(nodes.pack(halves)), slack));
  // Beyond this, squares could overflow.
  const id least = select(make(op::less, sizes, real(gap, 0x1p60)),
                          make(op::max, gap, real(gap, 0)), real(gap, 0));
  for (separation& own : found) {
    own.least = least;
    separations.push_back(own);
  }
  return least;
}

}  // namespace tilefold::detail::engine
