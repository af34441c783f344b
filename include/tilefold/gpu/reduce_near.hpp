// The launch sequence of `reduce_near`.
#pragma once

#include "../block/point_space.hpp"
#include "../core/near_job.hpp"
#include "near.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

/// For a job that `as_pairs` made.
template <int Nearest, class Job>
auto space_of(const Job& job) {
  constexpr goal aim = Nearest == 0 ? goal::fixed : goal::least;
  const auto targets = positions_in(job.targets);
  return point_space<decltype(job.f.metric), plain<decltype(targets)>, decltype(job.sources), aim,
                     !ignores_indices<fold_of<Job>>>{job.f.metric, targets, job.sources};
}

template <class Space, class Job>
near_shape near_shape_of(const Space&, const Job& job) {
  near_shape shape{.targets = job.targets.size(),
                   .sources = job.sources.size(),
                   .scalar_bytes = bytes_of<typename Space::scalar>,
                   .axes = Space::metric_axes,
                   .measures = Space::source_box::size(),
                   .cell_bytes = bytes_of<source_cell<Space>>,
                   .has_metric = true,
                   .has_bars = Space::aim != goal::fixed,
                   .shares_points = shares_points(job)};
  // The tree then merges a whole state for each pair.
  if (Space::aim == goal::fixed && Space::records_indices)
    shape.most_share /= 2 + bytes_of<job_state<Job>> / 8.0;
  return shape;
}

template <class Launcher, class Pairs, int Nearest>
plan run_on_gpu(Launcher& launcher, const near_job<Pairs, Nearest>& given) {
  const auto job = as_pairs<on_device>(given);
  using Job = plain<decltype(job)>;
  const auto direct = [&] { return run_on_gpu(launcher, job); };
  if constexpr (greater(bytes_of<typename Job::target_type>, bytes_of<typename Job::source_type>) >
                most_gpu_tree_bytes) {
    return because("a point has too many values for a tree on the GPU", direct());
  } else {
    const auto targets = static_cast<double>(job.targets.size());
    const auto sources = static_cast<double>(job.sources.size());
    if (!repays_gpu_tree(targets * sources * job.f.metric.least_cost, greater(targets, sources),
                         launcher.device().multiprocessors))
      return because("there are too few pairs to repay a tree", direct());
    if (targets + sources > highest<int>())
      return because("a tree on the GPU sorts from 1 to 2^31 points", direct());
    const auto space = space_of<Nearest>(job);
    return because("unless a survey on the GPU finds that the data defeats a tree",
                   run_near(launcher, space, near_shape_of(space, job), job, direct));
  }
}

}  // namespace tilefold::detail
