// Chooses the algorithm.
#include "plan.hpp"

#include <tilefold/nufft/planner.hpp>

namespace tilefold::detail::engine {
namespace {

bool takes_least(const typed_call& job) {
  return job.operation == call_kind::reduce &&
         std::ranges::all_of(job.results,
                             [](const result& out) { return has(out.fold, picks_least); });
}

const char* reason_to_prune(goal aim) {
  return aim == goal::fixed                            ? "far pairs add nothing"
         : aim == goal::least || aim == goal::greatest ? "most pairs cannot beat the kept ones"
                                                       : "far pairs add too little to matter";
}

/// Takes matrix products if the call suits them. If it has long vectors that it cannot take so, the
/// reason then says why.
void try_products(const typed_call& job, execution_plan& chosen) {
  bool has_contractions = false;
  if (const auto* const on_cpu = std::get_if<cpu_schedule>(&chosen.schedule)) {
    has_contractions = !on_cpu->way.contractions.empty();
    if (!has_contractions && !on_cpu->vectors) return;
  } else {
    gpu_products found = gpu_products_of(job);
    if (const char* const* const why_not = std::get_if<const char*>(&found)) {
      if (*why_not != nullptr) chosen.reason = *why_not;
      return;
    }
    if (auto* const fused = std::get_if<product_plan>(&found)) {
      chosen.schedule = gpu_schedule{.job = gpu_schedule::form::pairs, .held = fused->held};
      chosen.products = std::make_shared<product_plan>(std::move(*fused));
    } else {
      chosen.tables = std::get<product_tables>(found);
    }
    has_contractions = !chosen.products || !chosen.products->contractions.empty();
  }
  chosen.method = algorithm::products;
  chosen.reason = has_contractions ? "i and j meet through long vectors"
                                   : "each term is a number times a long vector";
}

/// Sets the plan's `near`, or returns why not.
const char* try_tree(const typed_call& job, execution_plan& chosen) {
  if (job.method == method_kind::direct) return "method is direct";
  if (job.method == method_kind::products) return "matrix products take nothing in this call";
  const auto* const on_gpu = std::get_if<gpu_schedule>(&chosen.schedule);
  if (!job.has_i || job.operation == call_kind::scan || job.operation == call_kind::tabulate)
    return "only folds and bins over pairs can skip items";
  if (job.offsets || job.mask) return "the call names its items by a list, offsets or a mask";
  if (greater(job.rows, job.columns) > highest<int>()) return "a tree holds at most 2^31 points";
  const auto obstacle = [&](const pruning* near) {
    return on_gpu != nullptr ? gpu_obstacle_to_tree(job, *on_gpu, near)
                             : cpu_obstacle_to_tree(job, near);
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
/// A piece for tensor cores is so many times as large. On data that defeats them it is that slow.
constexpr int tensor_gain = 4;

}  // namespace

execution_plan make_plan(const typed_call& job, bool on_gpu) {
  execution_plan chosen{.items = job.offsets            ? domain::ragged_rows
                                 : job.mask             ? domain::masked_segments
                                 : job.segments.empty() ? domain::all_pairs
                                                        : domain::segments};
  if (takes_least(job)) chosen.distance = as_scaled_distance(job.nodes, job.term);
  if (on_gpu) {
    chosen.schedule = gpu_schedule_for(job, chosen.distance);
  } else {
    chosen.schedule = cpu_schedule_for(job, chosen.distance);
  }
  const char* const why_not = try_tree(job, chosen);
  chosen.method = why_not == nullptr ? algorithm::tree : algorithm::direct;
  chosen.reason = why_not == nullptr ? reason_to_prune(chosen.near->aim) : why_not;
  if (why_not != nullptr) try_products(job, chosen);
  return chosen;
}

double share_of_gpu_piece(const typed_call& job, const product_plan* products) {
  if (products != nullptr && products->shape.tensors != tensor_use::none)
    return job.item_cost() / tensor_gain / gpu_piece_cost;
  const bool is_wide = std::ranges::any_of(job.nodes.needed_by(job.roots()), [&](id n) {
    return job.nodes[n].type == kind::float64 && job.nodes[n].indices() != 0;
  });
  return job.item_cost() * (is_wide ? float64_cost / 2 : 1) / gpu_piece_cost;
}

bool may_take_grid(const fourier_call& sum, bool on_gpu) {
  return sum.with_arrays([&]<class T, int Axes>(const fourier_arrays<T, Axes>& arrays) {
    return grid_planner(arrays, on_gpu ? gpu_fourier_costs<T> : cpu_fourier_costs<T>).may_take();
  });
}

double share_of_piece(const fourier_call& sum, bool on_gpu) {
  constexpr double cpu_piece_terms = 0x1p26;  // half a second of one thread, on the slowest path
  const bool has_even_side = !sum.times.given || !sum.frequencies.given;
  if (sum.is_fft() || (has_even_side && may_take_grid(sum, on_gpu))) return 0;
  const auto row_length = [](const fourier_side& side) {
    return static_cast<double>(side.count()) /
           static_cast<double>(greater<index_t>(side.rows(), 1));
  };
  return row_length(sum.times) * row_length(sum.frequencies) *
         (on_gpu ? (sum.is_single() ? 32 : 32 * float64_cost) / gpu_piece_cost
                 : 1 / cpu_piece_terms);
}

}  // namespace tilefold::detail::engine
