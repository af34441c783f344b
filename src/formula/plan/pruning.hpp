// What a tree of boxes needs of a call, on either device: where its points lie, what its boxes
// hold, and the bounds that let it skip pairs. passes/bounds.hpp has the terms.
#pragma once

#include <tilefold/core/goals.hpp>

#include "../call/typed_call.hpp"
#include "../passes/bounds.hpp"

namespace tilefold::detail::engine {

/// What the pairs between two boxes can do. Both nodes read the boxes through `given` nodes.
struct pair_bounds {
  id may_matter = no_node;  // a condition
  id rank = no_node;        // below that of each pair, and never NaN: see core/goals.hpp
};

struct pruning {
  /// The call's own graph, under the same numbers, and then the nodes below.
  graph nodes;
  goal aim = goal::fixed;
  /// Of places, periods, boxes and ranks: the widest real among them.
  kind type = kind::float32;

  /// For i and for j: a point's coordinate along each axis, by which points are sorted.
  std::array<std::vector<id>, 2> places = {};
  /// For each axis. Both are `no_node`, or have the value 0, where it is open.
  std::vector<id> periods = {}, inverse_periods = {};
  /// For i and for j: the `given` nodes of a box.
  std::array<std::vector<id>, 2> boxes = {};
  pair_bounds bounds = {};

  /// The same bounds, for only the pairs whose places lie at least `distance` apart along the first
  /// `metric_axes`, by the nearest image. A search for the least distance that rules all pairs out
  /// gives a *reach*, beyond which plain geometry skips them. With 0 axes there is none.
  int metric_axes = 0;
  id distance = no_node;  // a `given` node, of i
  pair_bounds bounds_beyond = {};

  /// Whether i and j have the same places, so that one order serves both.
  bool shares_points = false;
  /// Whether, besides, a scatter takes each pair in one order and would get the same from the
  /// other. It may then take the places in any order of the points for i and j.
  bool is_symmetric = false;

  int axes() const { return static_cast<int>(periods.size()); }
  /// Takes the addresses and numbers of another run of the call.
  void update(const typed_call& job);
};

/// Or else, what in the formulas lets no pair be skipped. The call has both i and j.
std::variant<pruning, const char*> pruning_of(const typed_call& job);

}  // namespace tilefold::detail::engine
