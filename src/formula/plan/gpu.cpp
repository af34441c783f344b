// The form of a call's job on the GPU, and what it hoists.
#include <tilefold/gpu/planners.hpp>

#include "plan.hpp"

namespace tilefold::detail::engine {
namespace {

/// For a reduction of pairs.
void find_points(const typed_call& job, const std::optional<scaled_distance>& distance,
                 gpu_schedule& chosen) {
  const graph& nodes = job.nodes;
  const auto is_held = [&](id n) {
    return nodes.is_constant(n, 0) ||
           std::ranges::count(chosen.held.of_i, n) + std::ranges::count(chosen.held.of_j, n) > 0;
  };
  const auto add = [&](id one, id other) {
    if (!is_held(one) || !is_held(other)) return false;
    for (const id n : {one, other}) {
      if (std::ranges::count(chosen.points, n) == 0) chosen.points.push_back(n);
    }
    return true;
  };
  for (const id n : nodes.split(chosen.roots, is_held).computed) {
    if (nodes[n].has(rescales)) add(nodes[n].operands[1], nodes[n].operands[2]);
  }
  // Several folds with no `keep` have one state, which cannot tell what it would ignore.
  const bool screens = job.results.size() == 1 || job.keep > 0;
  if (distance && screens && distance->rank != job.term && add(distance->target, distance->source))
    chosen.rank = distance->rank;
}

/// For pairs. A second copy of a long term would gain little, and take long to compile.
void find_plain_nodes(const graph& nodes, gpu_schedule& chosen) {
  constexpr int most_cost = 128, most_bytes = 32;
  const auto& [of_i, of_j] = chosen.held;
  const auto is_held = [&](id n) {
    return nodes[n].indices() == on_i || nodes[n].indices() == on_j;
  };
  const std::vector<id> in_loop =
      nodes.split(chosen.roots, [&](id n) { return nodes[n].indices() <= on_j; }).computed;
  if (nodes.cost_of(in_loop) > most_cost ||
      greater(struct_bytes(nodes, of_i), struct_bytes(nodes, of_j)) > most_bytes)
    return;
  const auto add = [&](id n, id one, id other) {
    if (!is_held(one) || !is_held(other)) return;
    chosen.plain.push_back(n);
    chosen.plain_points.insert(chosen.plain_points.end(), {one, other});
  };
  for (const id n : in_loop) {
    const std::vector<id>& on = nodes[n].operands;
    if (nodes[n].is(op::wrap_by) && nodes[on[1]].indices() == 0 && nodes[on[0]].is(op::subtract) &&
        nodes[on[0]].width == nodes[n].width)
      add(n, nodes[on[0]].operands[0], nodes[on[0]].operands[1]);
    if (!nodes[n].has(rescales)) continue;
    add(n, on[1], on[2]);
    for (const int side : {1, 2}) {
      if (nodes.is_constant(on[side], 0) && std::ranges::count(chosen.plain, on[3 - side]) > 0)
        chosen.plain.push_back(n);
    }
  }
}

}  // namespace

const char* gpu_obstacle_to_tree(const typed_call& job, const gpu_schedule& schedule,
                                 const pruning* near) {
  constexpr double multiprocessors = 128;  // about an H100's, as a plan knows no device
  const auto points = static_cast<double>(greater(job.rows, job.columns));
  const auto batches = static_cast<double>(job.batches);
  const index_t segments = job.segments.empty() ? 1 : job.segments[0].shape[0] - 1;
  const double pairs = static_cast<double>(job.rows) * static_cast<double>(job.columns) /
                       static_cast<double>(greater<index_t>(segments, 1));
  if (!repays_gpu_tree(pairs * job.item_cost(), points, multiprocessors / batches) &&
      job.method != method_kind::tree)
    return "there are too few pairs to repay a tree";
  if ((job.rows + job.columns + segments) * job.batches > highest<int>() || pairs * batches == 0 ||
      segments == 0)
    return "a tree on the GPU sorts from 1 to 2^31 points";
  if (schedule.reads_matrix) return "the formula reads an element for each pair";
  if ((schedule.job != gpu_schedule::form::pairs && !has_block_lists(job)) ||
      greater(struct_bytes(job.nodes, schedule.held.of_i),
              struct_bytes(job.nodes, schedule.held.of_j)) > most_gpu_tree_bytes)
    return "a point has too many values for a tree on the GPU";
  constexpr std::size_t most_measures = 64;
  if (near != nullptr && near->boxes[index_j].size() > most_measures)
    return "the bounds depend on too many values";
  return nullptr;
}

gpu_schedule gpu_schedule_for(const typed_call& job,
                              const std::optional<scaled_distance>& distance) {
  using form = gpu_schedule::form;
  const graph& nodes = job.nodes;
  if (job.mask && has_block_lists(job))
    refuse("on the GPU, segments with a mask keep at most ", most_in_state,
           " values, and no vectors");
  gpu_schedule chosen{
      .roots = {job.is_box() ? no_node : job.term, job.where, job.beside_term(), job.key}};
  auto& [of_i, of_j] = chosen.held = hoist(nodes, chosen.roots);
  chosen.is_transposed = job.is_transposed();
  chosen.reads_matrix = std::ranges::any_of(nodes.needed_by(job.roots()), [&](id n) {
    const auto has_subscript = [&](id index) {
      return std::ranges::count(nodes[n].operands, index) > 0;
    };
    return nodes[n].is_read() && has_subscript(index_i) && has_subscript(index_j);
  });
  const bool fits_tile = struct_bytes(nodes, of_j) <= most_tile_bytes;
  if (!job.segments.empty() && !fits_tile) of_j = {index_j};
  const bool reduces_pairs =
      !job.segments.empty() || (job.operation == call_kind::reduce && !job.offsets &&
                                job.rows > few_targets && fits_tile && !chosen.reads_matrix);
  if (job.operation == call_kind::tabulate || job.operation == call_kind::pairs ||
      (job.is_scatter() && job.has_i) || (reduces_pairs && !has_block_lists(job))) {
    chosen.job = form::pairs;
    if (job.operation == call_kind::reduce) find_points(job, distance, chosen);
    if (job.operation != call_kind::pairs) find_plain_nodes(nodes, chosen);
    return chosen;
  }
  if (job.is_scatter()) {
    chosen.job = form::items;
    return chosen;
  }

  // What depends on j alone is computed by an earlier kernel, unless it costs less than reading it.
  constexpr index_t least_stored_cost = 8;
  const std::vector<id> for_j =
      nodes.split(of_j, [&](id n) { return nodes[n].indices() == 0; }).computed;
  chosen.stores_j =
      !job.offsets && job.rows > 1 && nodes.cost_of(for_j) >= least_stored_cost &&
      std::ranges::none_of(of_j, [&](id n) { return (nodes[n].depends & on_b) != 0; });
  if (!chosen.stores_j)
    chosen.held = {
        frontier(nodes, chosen.roots, [&](id n) { return (nodes[n].indices() & on_j) == 0; }), {}};
  return chosen;
}

}  // namespace tilefold::detail::engine
