// Each call on the CPU. `offsets` are the call's, which have been checked, or empty.
#pragma once

#include <tilefold/cpu/threads.hpp>

#include "walker.hpp"

namespace tilefold::detail::engine {

plan reduce_on_cpu(const request& job, std::span<const index_t> offsets,
                   const cpu_options& options);
/// Runs a reduction that a tree does faster, and no other.
std::optional<plan> nearest_on_cpu(const request& job, const cpu_options& options);
plan scan_on_cpu(const request& job, std::span<const index_t> offsets, const cpu_options& options);
plan tabulate_on_cpu(const request& job, const cpu_options& options);
plan scatter_on_cpu(const request& job, const cpu_options& options);

// For a call in pieces: the sizes of a row's states, and a step on every row's totals.
state_sizes reduction_sizes(const request& job);
void advance_reduction(const request& job, const carry& step, const cpu_options& options);
state_sizes scan_sizes(const request& job);
void advance_scan(const request& job, const carry& step, const cpu_options& options);

inline cpu_options options_of(const formula::executor& on) {
  check_extent("cpu: threads", std::get<cpu>(on.on).threads);
  return {std::get<cpu>(on.on).threads, on.plans_only};
}

/// The threads that a call of so many terms may use.
inline int threads_for_terms(index_t rows, index_t columns, const cpu_options& options) {
  const double terms = static_cast<double>(rows) * static_cast<double>(columns + 1);
  return threads_for(terms < task_terms / 4.0 ? 1 : enough_tasks, options.threads);
}

}  // namespace tilefold::detail::engine
