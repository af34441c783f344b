// Bounds on the shortest image of a difference in a skewed cell.
#include "../ir/lattice.hpp"
#include "bounds.hpp"

namespace tilefold::detail::engine {

/// The image's `reduced_cell`, or `no_node` if that depends on an index.
id box_bounds::cell_of(const node& image) const {
  const subgraph part = nodes.split(std::span(image.operands).first(1), [&](id n) {
    return n == image.operands[1] || nodes[n].is(op::reduced_cell);
  });
  for (const id n : part.given) {
    if (nodes[n].is(op::reduced_cell) && nodes[n].indices() == 0) return n;
  }
  return no_node;
}

/// No image is longer than the difference itself, but for rounding.
interval box_bounds::in_cell(const node& image) {
  const id cell = cell_of(image);
  if (cell == no_node) return anything(image.type);
  const id zero = nodes.constant(image.type, 0);
  id size = zero;
  id may_be_nan = truth(false);
  for (int k = 0; k < image.width; ++k) {
    const interval own = of(image.operands[1], k);
    size = make(op::add, size, scaled(own.most, 2));
    may_be_nan = either(may_be_nan, own.may_be_nan);
  }
  const cell_layout parts{image.width};
  size = make(op::multiply, size, nodes.slice(cell, parts.condition(), 0));
  const id duals = make(op::abs, nodes.slice(cell, parts.dual(0), image.width * image.width));
  const id turns = make(op::multiply, size, make(op::sum, duals));
  const id is_far = negated(make(op::less, make(op::max, size, turns), real(size, 0x1p60)));
  const id most = select(is_far, real(size, HUGE_VAL), size);
  return {make(op::negate, most), most, zero, most, either(may_be_nan, is_far)};
}

/// A sum of squares that the image's is not below: those of the separations along the cell's axes.
std::optional<box_bounds::scalar> box_bounds::squares_in_cell(id image) {
  const node step = nodes[image];
  const node apart = nodes[step.operands[1]];
  const id cell = cell_of(step);
  const auto is_whole = [&](id n) { return nodes[n].width == step.width; };
  if (cell == no_node || !apart.is(op::subtract) ||
      !std::ranges::all_of(apart.operands, is_whole) ||
      !separation_of(scalar_of(apart.operands[0], 0), scalar_of(apart.operands[1], 0)))
    return {};
  const cell_layout parts{step.width};
  const id condition = nodes.slice(cell, parts.condition(), 0);
  std::optional<scalar> all;
  for (int r = 0; r < step.width; ++r) {
    const auto along = [&](id point) {
      const scalar own =
          scalar_of(make(op::dot, point, nodes.slice(cell, parts.axis(r), step.width)), 0);
      sizes_[own.held] = make(op::multiply, of(point).most, condition);
      return own;
    };
    const scalar own =
        square(periodic(difference(along(apart.operands[0]), along(apart.operands[1]), step.type),
                        nodes.slice(cell, parts.period(r), 0), anything(step.type)));
    all = all ? total(*all, own) : own;
  }
  return all;
}

}  // namespace tilefold::detail::engine
