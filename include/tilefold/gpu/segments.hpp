// The planner and launch sequence of a reduction over pairs in segments.
#pragma once

#include "../kernels/masked_segments.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

/// There are slots for partial states as far as they can fill the card four times, and fit.
inline segment_domain plan_segments(const segment_list& segments, const job_sizes& sizes,
                                    const device_facts& device) {
  const index_t targets = segments.targets.extent;
  const index_t sources = segments.sources.extent;
  const int unit_targets = warp_lanes * pair_shape(sizes).per_thread;
  const index_t filling = 2 * device.resident_threads() / warp_lanes * unit_targets;
  const index_t useful = sources >= 2 * segment_domain::fewest_sources ? filling : 0;
  const index_t slots = lesser(useful, most_partial_states(sizes, targets, sources, device));
  return {segments, std::countr_zero(static_cast<unsigned>(unit_targets)),
          (slots << segment_domain::density_bits) / (targets + sources)};
}

/// The job has at least one target, and sources that fit in shared memory.
template <class Launcher, class Job>
plan run_segments(Launcher& launcher, const Job& job, const segment_list& segments) {
  const job_sizes sizes = launcher.sizes(job);
  const index_t targets = job.targets.size();
  const index_t sources = job.sources.size();
  segment_domain domain = plan_segments(segments, sizes, launcher.device());
  domain.partials = take_states(launcher, job, domain.slots_before(targets, sources));
  plan chosen{.rows_per_thread = pair_shape(sizes).per_thread,
              .tile = segments_kernel::tile(sizes),
              .grid = domain.count == 0 ? 0 : domain.units_before(domain.count, targets, sources),
              .threads = segments_kernel::most_threads};
  launcher.describe(chosen, segments_kernel{}, job);
  if (chosen.grid > 0) launcher.run(segments_kernel{domain}, job, chosen.grid, chosen.threads);
  constexpr int threads = segment_ends_kernel::most_threads;
  launcher.run(segment_ends_kernel{domain}, merge_job(job, domain.partials, targets, 1),
               ceil_div(targets, threads), threads);
  return chosen;
}

/// The same for blocks that a mask names. Where the targets cannot fill the card, the sources are
/// cut into parts.
template <class Launcher, class Job>
plan run_masked_segments(Launcher& launcher, const Job& job, const segment_blocks& blocks) {
  const job_sizes sizes = launcher.sizes(job);
  const index_t targets = job.targets.size();
  const index_t sources = job.sources.size();
  const int per_thread = pair_shape(sizes).per_thread;
  const index_t units = blocks.units(per_thread * warp_lanes);
  const index_t filling = launcher.device().resident_threads() / warp_lanes / units;
  const auto parts = static_cast<int>(clamp<index_t>(
      lesser(filling, sources / segment_domain::fewest_sources), 1, most_parts_of(launcher, job)));
  const masked_segments_kernel kernel{blocks, checked_grid(units), ceil_div(sources, parts),
                                      take_destination(launcher, job, targets, parts)};
  return run_and_merge(launcher, kernel, job, targets, kernel.to,
                       {.rows_per_thread = per_thread,
                        .tile = segments_kernel::tile(sizes),
                        .grid = units * parts,
                        .threads = masked_segments_kernel::most_threads});
}

}  // namespace tilefold::detail
