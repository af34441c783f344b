// A scatter with several axes, or a periodic one. Its formulas are typed with k as a cell of the
// mesh. Then each cell of each window becomes an item of its own, which adds to one flat bin.
#pragma once

#include "program.hpp"

namespace tilefold::detail::engine {

/// The value of k for so many axes.
value cell_of_mesh(builder& build, int axes, bool is_periodic);

/// `typed.job.key` is the windows' start, and `typed.rows` has the mesh's shape.
void lower_mesh(typed_formulas& typed, std::span<const index_t> widths, bool is_periodic);

}  // namespace tilefold::detail::engine
