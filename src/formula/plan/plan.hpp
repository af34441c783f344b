// How a lowered call will run on a device: its algorithm, its schedule and the reason. A plan
// depends on shapes, strides and formulas, never on addresses or on the values of arrays.
#pragma once

#include <memory>
#include <ostream>

#include "../call/fourier.hpp"
#include "../passes/contractions.hpp"
#include "../passes/distances.hpp"
#include "../passes/hoisting.hpp"
#include "products.hpp"
#include "pruning.hpp"

namespace tilefold::detail::engine {

enum class algorithm : unsigned char {
  direct,    // a visit to every item of the domain
  tree,      // of boxes, which skips the pairs that cannot matter
  products,  // of matrices, for the long vectors in a formula
};

/// The items of a call.
enum class domain : unsigned char { all_pairs, segments, ragged_rows, masked_segments };

/// Which way the lanes of the interpreter's tiles run.
struct lane_order {
  /// Whether lanes take neighbouring values of i, and not of j.
  bool runs_down = false;
  /// Strips that a tile should hold. Where lanes cross an array's memory, several share its cache
  /// lines.
  int abreast = 1;
  /// The fewest lanes in a strip, where tiles are too short for all those.
  int least_window = 64;
  /// What the walker computes as matrix products, for panels of many strips.
  std::vector<contraction> contractions = {};
};

/// Columns whose products are summed in registers, before they join a lane's chain of roundings.
inline constexpr int weighted_columns = 16;

struct cpu_schedule {
  lane_order way = {};
  /// The nodes that a reduction's tiles hold. A sum multiplies the value by its partner as it adds.
  id value = no_node, partner = no_node;
  /// If a sum or a softmax is a matrix product, `value` is its factor or its score.
  std::optional<weighted_vectors> vectors = {};
  /// Whether anything depends on j alone, so that rows gain by going through the columns together.
  bool shares_columns = false;
  /// Whether ragged rows' terms do not depend on i, so that they can be computed as one row.
  bool ignores_rows = false;
  /// Whether `value` is a distance's rank, of which only the least become terms.
  bool screens = false;
};

/// The header library's planners then choose the kernel and its grid, from the job's sizes.
struct gpu_schedule {
  enum class form : unsigned char { pairs, rows, items } job = form::rows;
  /// What is computed for each item, and what is held for each i and j.
  std::vector<id> roots = {};
  hoisted held = {};
  /// Whether a pass before the rows stores what is held for each j.
  bool stores_j = false;
  /// The held nodes that lengths are taken between. A tile in which they are all of an ordinary
  /// size tests no pair for overflow. It may also compare a `rank`, which the term rises with.
  std::vector<id> points = {};
  id rank = no_node;
  /// In a tree's plain tiles, these wraps and lengths take a shorter way, if the held nodes in
  /// `plain_points` allow it.
  std::vector<id> plain = {}, plain_points = {};
  bool reads_matrix = false, is_transposed = false;
};

/// Whether the GPU keeps the best in lists that a block holds, and not in a fold's state.
inline bool has_block_lists(const typed_call& job) {
  constexpr int most_in_rows = 16;  // on an H100, lists were 8 to 40 times as fast at 64
  return job.keep > (job.has_long_rows ? most_in_rows : most_in_state) ||
         (job.keep > 0 && job.nodes[job.term].width > 0);
}

struct generated;

struct execution_plan {
  algorithm method = algorithm::direct;
  domain items = domain::all_pairs;
  const char* reason = "";
  /// The term of `min` and `argmin`, if that rises with a distance.
  std::optional<scaled_distance> distance = {};
  std::variant<cpu_schedule, gpu_schedule> schedule = {};
  /// For a tree. The schedule is then that of the visit to all pairs, which it may fall back on.
  std::shared_ptr<pruning> near = {};
  /// For matrix products on the GPU.
  std::shared_ptr<product_plan> products = {};
  /// Or else, if it has any nodes, the call runs only as pieces.
  product_tables tables = {};
  /// The GPU's source, from the plan's first run on.
  mutable std::shared_ptr<generated> source = {};

  /// The call's own graph, or the copy to which the algorithm has added.
  const graph& nodes_of(const typed_call& job) const {
    return near ? near->nodes : products ? products->nodes : job.nodes;
  }
};

execution_plan make_plan(const typed_call& job, bool on_gpu);
cpu_schedule cpu_schedule_for(const typed_call& job,
                              const std::optional<scaled_distance>& distance);
gpu_schedule gpu_schedule_for(const typed_call& job,
                              const std::optional<scaled_distance>& distance);

/// What makes a tree no use to a call on that device, or null. `near` is null until the call's
/// shape has passed, so that small calls are spared their bounds.
const char* cpu_obstacle_to_tree(const typed_call& job, const pruning* near);
const char* gpu_obstacle_to_tree(const typed_call& job, const gpu_schedule& schedule,
                                 const pruning* near);

// For a tree on the CPU.
/// Whether a block of the call has enough pairs for a tree of its own.
bool takes_tree(const typed_call& job, const execution_plan& chosen, range rows, range columns);
/// What it keeps of each source for the formula.
index_t source_bytes(const typed_call& job);
/// From a survey among so many `columns`: the `share` of the pairs that it computes, and the
/// instructions that its search takes for each pair of the call.
bool is_direct_faster(const typed_call& job, const execution_plan& chosen, double columns,
                      double share, double search_cost);

/// Prints the loops and what each computes, and then the algorithm with its reason.
void explain(std::ostream& report, const typed_call& job, const execution_plan& chosen);

/// A call can be cancelled only between its pieces, so a long one is cut. This is the share of a
/// piece's time that one item takes, or 0 for a call that can stop by itself.
double share_of_gpu_piece(const typed_call& job, const product_plan* products);
double share_of_piece(const fourier_call& sum, bool on_gpu);
/// With two uneven sides, that also depends on their spans.
bool may_take_grid(const fourier_call& sum, bool on_gpu);

}  // namespace tilefold::detail::engine
