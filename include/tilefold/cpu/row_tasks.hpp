// Cuts a reduction into tasks. The shape alone fixes the tasks and the order in which their states
// merge, so the bits do not depend on the number of threads.
#pragma once

#include <vector>

#include "../core/accumulate.hpp"
#include "../core/binning.hpp"
#include "../core/plan.hpp"
#include "../core/tables.hpp"
#include "threads.hpp"

namespace tilefold::detail {

/// The most rows in a task, whose states stay in the cache.
constexpr int task_rows_for(index_t state_bytes) {
  return power_of_two_below(65536 / state_bytes, 512);
}

struct task_shape {
  range rows, columns;
  index_t task_rows;
  index_t window;  // columns that all of a task's rows take before any takes more
};

/// Task t takes part `t % parts` of a block of rows.
struct block_tasks {
  range rows, columns;
  index_t task_rows, blocks, part_columns, parts;

  block_tasks(const task_shape& shape, int most_rows, int tile)
      : rows(shape.rows), columns(shape.columns) {
    const index_t width = greater<index_t>(columns.end - columns.begin, 1);
    task_rows =
        clamp<index_t>(shape.task_rows, 1, lesser<index_t>(rows.end - rows.begin, most_rows));
    blocks = ceil_div(rows.end - rows.begin, task_rows);
    part_columns = round_up(
        greater(ceil_div(width, ceil_div(enough_tasks, blocks)), task_terms / task_rows), tile);
    parts = ceil_div(width, part_columns);
  }

  range rows_of(index_t task) const {
    const index_t top = rows.begin + task / parts * task_rows;
    return {top, lesser(top + task_rows, rows.end)};
  }
  range columns_of(index_t task) const {
    const index_t left = columns.begin + task % parts * part_columns;
    return {left, lesser(left + part_columns, columns.end)};
  }
  plan describe(const char* name, int tile, index_t state_bytes, const cpu_options& options) const {
    return {.executor = "cpu",
            .kernel = name,
            .rows_per_thread = static_cast<int>(task_rows),
            .tile = tile,
            .split = parts,
            .grid = blocks * parts,
            .threads = threads_for(blocks * parts, options.threads),
            .scratch_bytes = parts > 1 ? (rows.end - rows.begin) * parts * state_bytes : 0};
  }
};

/// Merges the parts of some rows, in a tree, into the first part. A part has a state for each row.
template <class Fold>
void merge_parts(const Fold& fold, state_of<Fold>* states, index_t rows, index_t parts) {
  for (index_t gap = 1; gap < parts; gap *= 2) {
    for (index_t part = 0; part + gap < parts; part += 2 * gap) {
      state_of<Fold>* const left = states + part * rows;
      for (index_t i = 0; i < rows; ++i) left[i] = fold.merge(left[i], left[gap * rows + i]);
    }
  }
}

/// Short ragged rows are gathered into tasks of even size, for `run_short(rows, thread)`. A long
/// one goes to `run_long(shape)`, to be split like a matrix of one row.
template <class Table, class RunShort, class RunLong>
plan run_ragged_tasks(const Table& input, int most_rows, int tile, const cpu_options& options,
                      const RunShort& run_short, const RunLong& run_long) {
  std::vector<range> tasks;
  std::vector<index_t> long_rows;
  for (index_t top = 0; top < input.rows();) {
    const index_t start = row_begin(input, top);
    const index_t most = lesser<index_t>(most_rows, input.rows() - top);
    const auto fits = [&](index_t i) { return row_begin(input, i) - start <= task_terms; };
    const index_t bottom = fits(top + most) ? top + most : last_that_holds(top + 1, most, fits);
    if (row_begin(input, bottom) - start > 8 * task_terms) {
      long_rows.push_back(top);
    } else {
      tasks.push_back({top, bottom});
    }
    top = bottom;
  }

  plan chosen{.executor = "cpu", .kernel = "ragged", .tile = tile, .grid = std::ssize(tasks)};
  if (!options.dry) {
    const int threads = threads_for(chosen.grid, options.threads);
    run_tasks(chosen.grid, threads,
              [&](index_t task) { run_short(tasks[task], thread_number(threads)); });
  }
  for (const index_t i : long_rows) {
    const plan row = run_long(task_shape{{i, i + 1}, columns_of(input, i), 1, input.columns()});
    chosen.grid += row.grid;
    chosen.split = greater(chosen.split, row.split);
    chosen.scratch_bytes = greater(chosen.scratch_bytes, row.scratch_bytes);
  }
  chosen.threads = threads_for(chosen.grid, options.threads);
  return chosen;
}

}  // namespace tilefold::detail
