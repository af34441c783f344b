// Reductions on the CPU.
#pragma once

#include <memory>

#include "../core/layout.hpp"
#include "columns.hpp"
#include "row_tasks.hpp"

namespace tilefold::detail {

/// Rows whose accumulators a task keeps on its stack.
template <class Job>
inline constexpr int most_task_rows = task_rows_for(bytes_of<totals_of<Job>>);

/// Where a task's states go: to the output, or to one part of each row.
template <class Job>
struct task_results {
  const Job* job;
  job_state<Job>* partials = nullptr;
  index_t first_row = 0;

  void operator()(index_t i, const job_state<Job>& state) const {
    if (partials == nullptr) {
      job->finish(i, state);
    } else {
      partials[i - first_row] = state;
    }
  }
};

/// Folds one task, and calls `deliver(i, state)` for each of its rows.
template <class Window, class Job>
void run_task(const Job& job, range rows, range columns, index_t window,
              const task_results<Job>& deliver) {
  const auto work = [&] {
    totals_of<Job> totals[most_task_rows<Job>];
    for (index_t i = rows.begin; i < rows.end; ++i) totals[i - rows.begin].start(job.fold);
    for (index_t first = columns.begin; first < columns.end; first += window) {
      Window::add(job, rows, {first, lesser(first + window, columns.end)}, totals);
    }
    for (index_t i = rows.begin; i < rows.end; ++i) {
      deliver(i, totals[i - rows.begin].result(job.fold));
    }
  };
  if constexpr (requires { typename Job::library_job; }) {
    widely_vectorised(work);
  } else {
    vectorised(work);
  }
}

template <class Window, class Job>
plan run_blocks(const Job& job, const task_shape& shape, const cpu_options& options) {
  const block_tasks tasks(shape, most_task_rows<Job>, Window::length);
  const plan chosen =
      tasks.describe(Window::name, Window::length, bytes_of<job_state<Job>>, options);
  if (options.dry) return chosen;

  const index_t rows = shape.rows.end - shape.rows.begin;
  const auto partials =
      tasks.parts > 1 ? std::make_unique<job_state<Job>[]>(rows * tasks.parts) : nullptr;
  run_tasks(chosen.grid, chosen.threads, [&](index_t task) {
    run_task<Window>(
        job, tasks.rows_of(task), tasks.columns_of(task), shape.window,
        task_results<Job>{&job, partials ? &partials[task % tasks.parts * rows] : nullptr,
                          shape.rows.begin});
  });
  merge_parts(job.fold, partials.get(), rows, tasks.parts);
  for (index_t i = 0; partials && i < rows; ++i) job.finish(shape.rows.begin + i, partials[i]);
  return chosen;
}

template <class Job>
plan run_ragged_on_cpu(const Job& job, const cpu_options& options) {
  using window = row_window<Job>;
  const index_t values = job.input.columns();
  return run_ragged_tasks(
      job.input, most_task_rows<Job>, window::length, options,
      [&](range rows, int) {
        run_task<window>(job, rows, {0, values}, values, task_results<Job>{&job});
      },
      [&](const task_shape& row) { return run_blocks<window>(job, row, options); });
}

template <class Table, class Output, class F, class Fold>
plan run_on_cpu(const rows_job<Table, Output, F, Fold>& job, const cpu_options& options) {
  using window = row_window<rows_job<Table, Output, F, Fold>>;
  if constexpr (is_ragged<Table>) {
    return run_ragged_on_cpu(job, options);
  } else {
    const index_t columns = job.input.columns();
    task_shape shape{{0, job.input.rows()}, {0, columns}, task_terms / (columns + 1), columns};
    if (is_transposed(job.input)) {  // rows share cache lines, so they advance together
      shape.task_rows = greater<index_t>(shape.task_rows, 64);
      shape.window = 64;
    }
    return run_blocks<window>(job, shape, options);
  }
}

template <class Targets, class Sources, class Output, class F, class Fold>
plan run_on_cpu(const pairs_job<Targets, Sources, Output, F, Fold>& job,
                const cpu_options& options) {
  using window = pair_window<pairs_job<Targets, Sources, Output, F, Fold>>;
  const index_t sources = job.sources.size();
  if (sources < simd_step) return run_on_cpu(job.as_rows(), options);
  constexpr index_t staging_targets = 64;  // among which the cost of staging a tile is small
  return run_blocks<window>(job,
                            {{0, job.targets.size()},
                             {0, sources},
                             greater(task_terms / sources, staging_targets),
                             window::length},
                            options);
}

}  // namespace tilefold::detail
