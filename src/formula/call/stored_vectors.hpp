// Gives what a point computes from its own long vectors a statement of its own, such as `a[i] / l`
// or `norm(a[i])`. Pairs then meet through plain arrays, whose gradients are matrix products, and
// the chain rule runs once for each point and not for each pair.
#pragma once

#include <set>

#include "program.hpp"

namespace tilefold::detail::engine {

/// Returns the slots of the new arrays.
std::set<int> store_long_vectors(program& made);

}  // namespace tilefold::detail::engine
