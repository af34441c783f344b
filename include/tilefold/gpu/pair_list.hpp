// The launch sequence that lists pairs by a visit to all of them.
#pragma once

#include "../kernels/pair_list.hpp"
#include "steps.hpp"

namespace tilefold::detail {

/// The job has at least one target.
template <class Launcher, class Job, class Blocks>
plan run_pair_list(Launcher& launcher, const Job& job, const Blocks& blocks) {
  using kernel = pair_list_kernel<Blocks>;
  plan chosen{
      .lanes = warp_lanes,
      .rows_per_thread = kernel::unit_targets,
      .grid = ceil_div(blocks.units(kernel::unit_targets), kernel::most_threads / warp_lanes),
      .threads = kernel::most_threads};
  launcher.describe(chosen, kernel{blocks}, job);
  launcher.run(kernel{blocks}, job, chosen.grid, chosen.threads);
  return chosen;
}

}  // namespace tilefold::detail
