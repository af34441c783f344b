// Each call on the CPU. `offsets` are the call's, which have been checked, or empty.
#pragma once

#include <tilefold/cpu/threads.hpp>

#include "../call/caller.hpp"
#include "walker.hpp"

namespace tilefold::detail::engine {

plan reduce_on_cpu(const typed_call& job, const execution_plan& chosen,
                   std::span<const index_t> offsets, const cpu_options& options);
/// For these rows and columns alone. Nothing if a survey finds that the data defeats the tree.
std::optional<plan> reduce_near_on_cpu(const typed_call& job, const execution_plan& chosen,
                                       range rows, range columns, const cpu_options& options);
/// The same for a list of pairs.
std::optional<plan> list_near_on_cpu(const typed_call& job, const execution_plan& chosen,
                                     range rows, range columns, const cpu_options& options);
plan scan_on_cpu(const typed_call& job, const cpu_schedule& schedule,
                 std::span<const index_t> offsets, const cpu_options& options);
plan tabulate_on_cpu(const typed_call& job, const lane_order& way, const cpu_options& options);
plan pairs_on_cpu(const typed_call& job, const execution_plan& chosen, const cpu_options& options);
plan scatter_on_cpu(const typed_call& job, const execution_plan& chosen,
                    const cpu_options& options);
plan fourier_on_cpu(fourier_call& sum, bool is_piece, const cpu_options& options,
                    const caller* from);

// For a call in pieces: the sizes of a row's states, and a step on every row's totals.
state_sizes reduction_sizes(const typed_call& job);
void advance_reduction(const typed_call& job, const carry& step, const cpu_options& options);
state_sizes scan_sizes(const typed_call& job);
void advance_scan(const typed_call& job, const carry& step, const cpu_options& options);

/// The threads that a call of so many terms may use.
inline int threads_for_terms(index_t rows, index_t columns, const cpu_options& options) {
  const double terms = static_cast<double>(rows) * static_cast<double>(columns + 1);
  return threads_for(terms < task_terms / 4.0 ? 1 : enough_tasks, options.threads);
}

}  // namespace tilefold::detail::engine
