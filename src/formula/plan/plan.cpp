// Chooses the algorithm.
#include "plan.hpp"

#include <bit>

namespace tilefold::detail::engine {
namespace {

bool takes_least(const typed_call& job) {
  return job.operation == call_kind::reduce &&
         std::ranges::all_of(job.results,
                             [](const result& out) { return has(out.fold, picks_least); });
}

/// What rules out a tree, or null.
const char* obstacle_to_tree(const typed_call& job, const execution_plan& chosen, bool on_gpu) {
  const graph& nodes = job.nodes;
  if (job.method == method_kind::direct) return "method is direct";
  if (!takes_least(job)) return "only min and argmin can skip items";
  if (!chosen.distance && std::ranges::any_of(nodes.arrays, [](const named_array& items) {
        return items.dtype < type::float32;
      }))
    return "the formula is no multiple of a distance between points of reals";
  if (!chosen.distance)
    return "the formula is no positive multiple of a distance from i to j, or of its square";
  if (on_gpu) return "the GPU has no tree";
  if (chosen.items != domain::all_pairs || job.first_column)
    return "a tree takes no offsets, segments, budget or ranks";
  if (job.where != no_node && !(nodes[job.where].is(op::not_equal) &&
                                nodes[job.where].operands == std::vector{index_i, index_j}))
    return "a tree takes no where but i != j";
  const int dimensions = nodes[chosen.distance->source].components();
  if (dimensions > most_tree_dimensions) return "a tree skips too little in so many dimensions";
  // Enough targets to repay the building of each level, and enough sources that a search skips
  // most. Points that fill a cube suit a tree least, and break even a little below these counts.
  const auto levels =
      static_cast<index_t>(std::bit_width(static_cast<unsigned>(job.columns / leaf_points)));
  if (job.columns > highest<int>()) return "a tree holds at most 2^31 sources";
  if (job.columns < greater(2048, 8 << dimensions) || job.rows < (job.keep > 0 ? 64 : 128) * levels)
    return "there are too few points to repay a tree";
  // The tree's search moves half of a list for each source that enters it.
  if (job.keep > most_in_state && job.columns < index_t{job.keep} * job.keep)
    return "there are too few points to repay a tree that keeps so many";
  return std::isnormal(scale_of(nodes, *chosen.distance))
             ? nullptr
             : "the distance is scaled too far for a tree";
}

const char* reason_to_prune(goal aim) {
  return aim == goal::fixed                            ? "far pairs add nothing"
         : aim == goal::least || aim == goal::greatest ? "most pairs cannot beat the kept ones"
                                                       : "far pairs add too little to matter";
}

/// Sets the plan's `near`, or returns why not.
const char* try_tree(const typed_call& job, execution_plan& chosen) {
  if (job.method == method_kind::direct) return "method is direct";
  if (!job.has_i || (job.operation != call_kind::reduce && !job.is_scatter()))
    return "only folds and bins over pairs can skip items";
  if (chosen.items != domain::all_pairs) return "a tree takes no offsets or segments";
  if (greater(job.rows, job.columns) > highest<int>()) return "a tree holds at most 2^31 points";
  const auto obstacle = [&](const pruning* near) {
    return gpu_obstacle_to_tree(job, std::get<gpu_schedule>(chosen.schedule), near);
  };
  if (const char* const by_shape = obstacle(nullptr)) return by_shape;
  std::variant<pruning, const char*> found = pruning_of(job);
  if (auto* const why_not = std::get_if<const char*>(&found)) return *why_not;
  if (const char* const by_formula = obstacle(&std::get<pruning>(found))) return by_formula;
  chosen.near = std::make_shared<pruning>(std::get<pruning>(std::move(found)));
  return nullptr;
}

/// The instructions in a piece: 70 ms of an H100, and about a second of the slowest cards.
constexpr double gpu_piece_cost = 0x1p41;
/// How many times as long float64 is taken to be, between the 2 of an H100 and the 64 of others.
constexpr int float64_cost = 8;

}  // namespace

execution_plan make_plan(const typed_call& job, bool on_gpu) {
  execution_plan chosen{.items = job.offsets            ? domain::ragged_rows
                                 : job.mask             ? domain::masked_segments
                                 : job.segments.empty() ? domain::all_pairs
                                                        : domain::segments};
  if (takes_least(job)) chosen.distance = as_scaled_distance(job.nodes, job.term);
  const char* const obstacle = obstacle_to_tree(job, chosen, on_gpu);
  chosen.method = obstacle == nullptr ? algorithm::kd_tree : algorithm::direct;
  chosen.reason = obstacle == nullptr ? "a tree skips far sources" : obstacle;
  if (on_gpu) {
    chosen.schedule = gpu_schedule_for(job, chosen.distance);
    const char* const why_not = try_tree(job, chosen);
    chosen.method = why_not == nullptr ? algorithm::tree : algorithm::direct;
    chosen.reason = why_not == nullptr ? reason_to_prune(chosen.near->aim) : why_not;
  } else {
    chosen.schedule = cpu_schedule_for(job, chosen.distance);
  }
  return chosen;
}

double share_of_piece(const typed_call& job, bool on_gpu) {
  if (!on_gpu) return 0;
  const bool is_wide = std::ranges::any_of(job.nodes.needed_by(job.roots()), [&](id n) {
    return job.nodes[n].type == kind::float64 && job.nodes[n].indices() != 0;
  });
  return job.item_cost() * (is_wide ? float64_cost / 2 : 1) / gpu_piece_cost;
}

double share_of_piece(const fourier_call& sum, bool on_gpu) {
  constexpr double cpu_piece_terms = 0x1p26;  // half a second of one thread, on the slowest path
  if (sum.is_fft()) return 0;
  return on_gpu ? (sum.output.dtype == type::complex64 ? 32 : 32 * float64_cost) / gpu_piece_cost
                : 1 / cpu_piece_terms;
}

}  // namespace tilefold::detail::engine
