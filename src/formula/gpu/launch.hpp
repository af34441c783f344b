// Launches the kernels of a call whose arrays are on the GPU, and whose source is generated.
#pragma once

#include "../caller.hpp"
#include "source.hpp"

namespace tilefold::detail::engine {

struct launch_options {
  bool dry = false;
  /// The job is a slice, which starts at this i, or in a scatter with no i, at this j.
  index_t first = 0;
  /// Segments make their own slices, for this caller, of so many budgets in all.
  const caller* from = nullptr;
  double budgets = 0;
};

plan launch(const request& job, const gpu& on, const launch_options& options = {});

}  // namespace tilefold::detail::engine
