// Where a tree pays on the CPU. Costs are in the instructions of `typed_call::item_cost`.
#include <tilefold/cpu/tree_costs.hpp>

#include "plan.hpp"

namespace tilefold::detail::engine {
namespace {

/// The loop over pairs, and what it is given.
subgraph pair_loop(const typed_call& job) {
  return job.nodes.split(
      job.roots(), [&](id n) { return job.nodes[n].indices() <= on_j; },
      [&](id n) { return job.nodes[n].is(op::element); });
}

/// Without what is computed outside that loop.
double pair_cost(const typed_call& job) {
  const index_t outside = job.nodes.cost_of(job.nodes.needed_by(pair_loop(job).given));
  const index_t bins = job.is_box() ? 1 : lesser(job.width, job.bins + 1);  // of a window
  return job.item_cost() - static_cast<double>(outside) * static_cast<double>(bins);
}

/// For each pair. A row that keeps several takes long to fill its list, however short it is.
double direct_cost(const typed_call& job, double columns) {
  const double of_list = job.keep > 1 ? (1200 + 50 * job.keep) * simd_step / columns : 0;
  return pair_cost(job) / (job.order == 0 ? 1 : 2) + of_list;
}

bool repays_tree(const typed_call& job, double rows, double columns, int axes) {
  constexpr double few_pairs = 4096;  // which spares a tiny call the count of its costs
  if (rows * columns <= (job.method == method_kind::tree ? 0 : few_pairs)) return false;
  return job.method == method_kind::tree ||
         repays_cpu_tree(rows, columns, axes, pair_cost(job), direct_cost(job, columns));
}

}  // namespace

const char* cpu_obstacle_to_tree(const typed_call& job, const pruning* near) {
  const auto segments = static_cast<double>(
      job.segments.empty() ? 1 : greater<index_t>(job.segments[0].shape[0] - 1, 1));
  if (!repays_tree(job, static_cast<double>(job.rows) / segments,
                   static_cast<double>(job.columns) / segments, near == nullptr ? 1 : near->axes()))
    return "there are too few pairs to repay a tree";
  if (std::ranges::any_of(pair_loop(job).computed, [&](id n) {
        return job.nodes[n].is(op::element) && job.nodes[n].indices() == (on_i | on_j);
      }))
    return "the formula reads an element for each pair";
  return source_bytes(job) > most_cpu_tree_bytes ? "a source has too many values for a tree"
                                                 : nullptr;
}

bool takes_tree(const typed_call& job, const execution_plan& chosen, range rows, range columns) {
  return chosen.near && repays_tree(job, static_cast<double>(rows.size()),
                                    static_cast<double>(columns.size()), chosen.near->axes());
}

index_t source_bytes(const typed_call& job) {
  index_t bytes = 0;
  for (const id n : pair_loop(job).given) {
    const node& held = job.nodes[n];
    bytes += held.indices() == on_j ? lane_bytes(held.type) * held.components() : 0;
  }
  return bytes;
}

bool is_direct_faster(const typed_call& job, const execution_plan& chosen, double columns,
                      double share, double search_cost) {
  // A direct visit has shorter ways to multiply and to take roots.
  const auto& schedule = std::get<cpu_schedule>(chosen.schedule);
  const double slowdown = schedule.value != job.term ? 3 : 1.5;
  return search_cost + share * pair_cost(job) * slowdown > direct_cost(job, columns);
}

}  // namespace tilefold::detail::engine
