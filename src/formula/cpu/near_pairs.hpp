// Hands the interpreter only the pairs that a tree cannot rule out.
//
// Targets are sorted too, and a leaf of them is a *group*. The data alone settles which pairs a
// walk gives and in what order, so the bits do not depend on the number of threads.
#pragma once

#include <tilefold/cpu/tile.hpp>

#include "calls.hpp"

namespace tilefold::detail::engine {

/// The most groups in one walk, and their targets.
inline constexpr int walk_groups = 16, walk_targets = walk_groups * simd_step;

/// Whether a call needs to know each lane's j.
inline bool needs_indices(const typed_call& job) {
  return job.keep > 0 || job.gives_indices() || job.operation == call_kind::pairs;
}

/// A fold's side of a walk. Rows are the walk's targets, from 0.
struct near_fold {
  /// A strip's `outer` is its row, and its `first` is what the lanes' `sources` count from.
  walker::taker take;
  /// Unless the goal is fixed: brings some rows' `bars` up to date.
  std::function<void(range rows, double* bars)> lower_bars = {};
};

class near_pairs {
 public:
  using walk_some = std::function<void(range groups, int thread)>;

  virtual ~near_pairs() = default;
  virtual index_t groups() const = 0;
  /// Their i, from the first of the rows.
  virtual std::span<const int> targets(range groups) const = 0;
  /// Of the lanes of a thread's tile, if the call `needs_indices`.
  virtual const int* sources(int thread) const = 0;
  /// Returns the bars that the rows ended with.
  virtual std::span<const double> walk(range groups, int thread, const near_fold& fold) = 0;
  /// Has `some` walk a sample of the groups. Returns about how many pairs a walk of all would give,
  /// or nothing if a visit to all pairs would be faster.
  virtual std::optional<double> survey(const walk_some& some) = 0;

  /// The same where the goal is fixed, and so no fold is needed.
  std::optional<double> survey() {
    return survey([&](range some, int thread) { walk(some, thread, {[](strips, int) {}}); });
  }
};

/// Sorts the points. `tiles` has a walker for each thread, whose lanes run along j.
std::unique_ptr<near_pairs> near_pairs_for(const typed_call& job, const execution_plan& chosen,
                                           range rows, range columns,
                                           const std::vector<walker*>& tiles,
                                           const cpu_options& options);
std::unique_ptr<near_pairs> near_pairs_for(const typed_call& job, const execution_plan& chosen,
                                           range rows, range columns, std::vector<walker>& tiles,
                                           const cpu_options& options);

/// With a task for each `task_groups`. Its scratch is the tree's.
plan describe_near(const typed_call& job, const execution_plan& chosen, range rows, range columns,
                   int task_groups, const cpu_options& options);

}  // namespace tilefold::detail::engine
