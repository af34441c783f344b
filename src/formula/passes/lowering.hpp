// Chooses between the correctly rounded and the quick form of each operation.
#pragma once

#include "../ir/graph.hpp"

namespace tilefold::detail::engine {

/// For a canonical graph. `compared` are the roots that are compared or binned: these, and whatever
/// a function that `jumps` takes, are correctly rounded. With `i_as_j`, the index i becomes j.
/// `roots` move to the new graph.
graph lowered(const graph& nodes, std::span<id> roots, std::vector<id> compared, bool i_as_j);

/// Both are 0 along an open axis.
struct wrapping_axis {
  id period, inverse;
};
wrapping_axis axis_of(graph& nodes, id box);
/// The lowered form of `wrap(x, box)`. Its other operands are those of the box's axis.
id wrapped(graph& nodes, id x, id box);

}  // namespace tilefold::detail::engine
