// The launch sequences of the reductions.
#pragma once

#include "../core/layout.hpp"
#include "../kernels/all_pairs.hpp"
#include "../kernels/best_few.hpp"
#include "../kernels/pairs.hpp"
#include "../kernels/ragged.hpp"
#include "steps.hpp"

namespace tilefold::detail {

template <class Launcher, class Job>
rows_shape shape_of_rows(const Launcher& launcher, const Job& job) {
  const job_sizes sizes = launcher.sizes(job);
  return {job.input.rows(), job.input.columns(), batch_elements(sizes),
          lesser(row_threads, widest_group_for(sizes.state_bytes)), sizes.state_bytes};
}

/// Where the states of so many rows go, with scratch for them if the rows are split.
template <class Launcher, class Job>
destination take_destination(Launcher& launcher, const Job& job, index_t rows, int parts,
                             bool transposed = false) {
  return {parts, take_states(launcher, job, parts > 1 ? rows * parts : 0), transposed ? rows : 0};
}

template <class Launcher, class Job>
along_kernel along_kernel_for(Launcher& launcher, const Job& job) {
  const rows_shape shape = shape_of_rows(launcher, job);
  const auto [lanes, parts] = plan_along(shape, launcher.device());
  return {lanes, checked_grid(ceil_div(shape.rows * lanes, row_threads)),
          take_destination(launcher, job, shape.rows, parts)};
}

/// Runs a kernel whose states go `to` there. While the rows are in parts, another pass merges them.
template <class Launcher, class Kernel, class Job>
plan run_and_merge(Launcher& launcher, const Kernel& kernel, const Job& job, index_t rows,
                   destination to, plan chosen) {
  chosen.split = to.parts;
  const int shared_bytes = chosen.shared_bytes;
  launcher.describe(chosen, kernel, job);
  launcher.run(kernel, job, chosen.grid, chosen.threads, shared_bytes);
  while (to.parts > 1) {
    const auto merge = merge_job(job, to.partials, rows, to.parts, to.transposed_rows > 0);
    const along_kernel pass = along_kernel_for(launcher, merge);
    to = pass.to;
    launcher.run(pass, merge, index_t{pass.row_blocks} * to.parts, row_threads);
  }
  return chosen;
}

template <class Launcher, class Job>
plan run_along(Launcher& launcher, const Job& job) {
  const along_kernel kernel = along_kernel_for(launcher, job);
  return run_and_merge(launcher, kernel, job, job.input.rows(), kernel.to,
                       {.lanes = kernel.lanes,
                        .grid = index_t{kernel.row_blocks} * kernel.to.parts,
                        .threads = row_threads});
}

template <class Launcher, class Job>
plan run_across(Launcher& launcher, const Job& job) {
  const int parts = plan_across(shape_of_rows(launcher, job),
                                wave_of(launcher, across_kernel{}, job, {.threads = row_threads}));
  const index_t rows = job.input.rows();
  const destination to = take_destination(launcher, job, rows, parts);
  return run_and_merge(launcher, across_kernel{to}, job, rows, to,
                       {.grid = ceil_div(rows * parts, row_threads), .threads = row_threads});
}

constexpr bool loads_four_packs(const job_sizes& sizes) {
  return batch_elements(sizes) >= 4 * sizes.pack;
}

template <int Packs, class Launcher, class Job>
plan run_narrow(Launcher& launcher, const Job& job) {
  const int rows = narrow_kernel<Packs>::rows_per_thread(launcher.sizes(job));
  plan chosen{.rows_per_thread = rows,
              .grid = ceil_div(job.input.rows(), index_t{rows} * row_threads),
              .threads = row_threads};
  launcher.describe(chosen, narrow_kernel<Packs>{}, job);
  launcher.run(narrow_kernel<Packs>{}, job, chosen.grid, chosen.threads);
  return chosen;
}

template <class Launcher, class Job>
plan run_ragged(Launcher& launcher, const Job& job) {
  const auto [rounds, warps] =
      plan_ragged(shape_of_rows(launcher, job),
                  wave_of(launcher, ragged_kernel{}, job, {.threads = row_threads}));
  plan chosen{.lanes = warp_lanes,
              .split = warps,
              .grid = ceil_div(warps * warp_lanes, row_threads),
              .threads = row_threads};
  launcher.describe(chosen, ragged_kernel{}, job);
  const index_t joins = warps > 1 ? warps : 0;
  const ragged_seams seams{warps, take_scratch<open_row>(launcher, joins),
                           take_states(launcher, job, joins), take_states(launcher, job, joins)};
  launcher.run(ragged_kernel{rounds, seams}, job, chosen.grid, chosen.threads);
  if (warps > 1)
    launcher.run(seams_kernel{seams}, merge_job(job, seams.heads, 1, warps), chosen.grid,
                 row_threads);
  return chosen;
}

template <class Launcher, class Table, class Output, class F, class Fold>
plan run_on_gpu(Launcher& launcher, const rows_job<Table, Output, F, Fold>& job) {
  if constexpr (is_ragged<Table>) {
    return run_ragged(launcher, job);
  } else {
    const index_t pack = launcher.sizes(job).pack;
    if (job.input.columns() <= pack) return run_narrow<1>(launcher, job);
    if (job.input.columns() <= 2 * pack) return run_narrow<2>(launcher, job);
    if constexpr (Launcher::sizes_vary || loads_four_packs(sizes_of<plain<decltype(job)>>())) {
      if (job.input.columns() <= 4 * pack && loads_four_packs(launcher.sizes(job)))
        return run_narrow<4>(launcher, job);
    }
    return is_transposed(job.input) ? run_across(launcher, job) : run_along(launcher, job);
  }
}

/// Where each thread has targets of its own, their partial states are stored transposed.
template <class Launcher, class Job>
destination take_destination(Launcher& launcher, const Job& job, index_t targets,
                             const pairs_plan& chosen) {
  return take_destination(launcher, job, targets, chosen.parts, chosen.lanes == 1);
}

template <class Launcher, class Job>
all_pairs_domain all_pairs_of(Launcher& launcher, const Job& job, const pairs_plan& chosen) {
  return {checked_grid(chosen.target_blocks), chosen.part_sources,
          take_destination(launcher, job, job.targets.size(), chosen)};
}

template <class Launcher, class Job>
index_t most_parts_of(const Launcher& launcher, const Job& job) {
  const index_t targets = job.targets.size();
  const index_t states =
      most_partial_states(launcher.sizes(job), targets, job.sources.size(), launcher.device());
  return greater<index_t>(states / targets, 1);
}

template <class Launcher, class Job>
plan run_best_few(Launcher& launcher, const Job& job) {
  using kernel = best_few_kernel<all_pairs_domain>;
  const job_sizes sizes = launcher.sizes(job);
  const pairs_plan chosen = plan_parts({.targets = job.targets.size(),
                                        .sources = job.sources.size(),
                                        .per_thread = kernel::targets_per_warp,
                                        .most_threads = kernel::most_threads,
                                        .batch = kernel::per_lane,
                                        .setup = 40 * sizes.kept,
                                        .most_parts = most_parts_of(launcher, job)},
                                       launcher.device(), warp_lanes);
  const all_pairs_domain domain = all_pairs_of(launcher, job, chosen);
  return run_and_merge(launcher, kernel{domain}, job, job.targets.size(), domain.to,
                       {.lanes = warp_lanes,
                        .rows_per_thread = kernel::targets_per_warp,
                        .tile = kernel::tile(sizes),
                        .grid = chosen.target_blocks * chosen.parts,
                        .threads = chosen.threads});
}

template <class Launcher, class Job>
plan run_tiles(Launcher& launcher, const Job& job) {
  const job_sizes sizes = launcher.sizes(job);
  if constexpr (Launcher::sizes_vary || suits_best_few(sizes_of<Job>())) {
    if (suits_best_few(sizes) && job.sources.size() < highest<unsigned>() &&
        lists_across_lanes(sizes.kept, job.targets.size() * launcher.device().batches,
                           job.sources.size()))
      return run_best_few(launcher, job);
  }
  const pair_shape shape(sizes);
  const index_t targets = job.targets.size();
  const pairs_plan chosen =
      plan_pairs({.targets = targets,
                  .sources = job.sources.size(),
                  .per_thread = shape.per_thread,
                  .most_threads = pair_threads,
                  .batch = shape.batch,
                  .selecting_bytes = sizes.screens ? sizes.state_bytes : 0,
                  .most_parts = most_parts_of(launcher, job),
                  .most_sliced_threads = targets < 64 ? sliced_pair_threads : pair_threads},
                 launcher.device());
  const all_pairs_domain domain = all_pairs_of(launcher, job, chosen);
  const auto start = [&]<int Targets, bool Sliced>() {
    const pairs_kernel<all_pairs_domain, Targets, Sliced> kernel{domain, chosen.lanes};
    return run_and_merge(launcher, kernel, job, targets, domain.to,
                         {.lanes = chosen.lanes,
                          .rows_per_thread = Targets,
                          .tile = pair_shape(sizes, Sliced).tile,
                          .grid = chosen.target_blocks * chosen.parts,
                          .threads = chosen.threads});
  };
  return with_count<pair_shape(sizes_of<Job>()).per_thread>(
      launcher, shape.per_thread, [&]<int Targets>() {
        return chosen.lanes > 1 ? start.template operator()<Targets, true>()
                                : start.template operator()<Targets, false>();
      });
}

template <class Launcher, class Targets, class Sources, class Output, class F, class Fold>
plan run_on_gpu(Launcher& launcher, const pairs_job<Targets, Sources, Output, F, Fold>& job) {
  if constexpr (pair_shape(sizes_of<plain<decltype(job)>>()).tile > 0) {
    if (job.targets.size() > few_targets) return run_tiles(launcher, job);
  }
  return run_along(launcher, job.as_rows());
}

}  // namespace tilefold::detail
