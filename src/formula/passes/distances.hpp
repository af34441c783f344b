// Finds the terms of a lowered graph that rise with the distance from a target to a source.
#pragma once

#include <optional>

#include "../ir/graph.hpp"

namespace tilefold::detail::engine {

/// A distance or its square, which positive numbers then multiply or divide.
struct scaled_distance {
  id target, source;  // of i alone and of j alone, with one width
  /// The node that those numbers scale, and then each product or quotient up to the term.
  std::vector<id> chain;
  /// The first node that rises with the distance. It is the square, unless that needs no root.
  id rank;
};

std::optional<scaled_distance> as_scaled_distance(const graph& nodes, id term);

/// The term at a distance of 1, with the numbers as they are. It is 0 if a step of the chain is so
/// far from 1 that a distance could overflow there, or lose digits.
double scale_of(const graph& nodes, const scaled_distance& term);
/// The number by which a node of the chain scales the one before it.
inline id scale_in(const graph& nodes, id step) {
  return nodes[step].operands[nodes[nodes[step].operands[1]].depends == 0 ? 1 : 0];
}

}  // namespace tilefold::detail::engine
