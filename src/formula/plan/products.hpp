// What the GPU's matrix products need of a call. passes/contractions.hpp has the terms.
#pragma once

#include <tilefold/core/product_shape.hpp>

#include "../call/typed_call.hpp"
#include "../passes/contractions.hpp"
#include "../passes/hoisting.hpp"

namespace tilefold::detail::engine {

struct product_plan {
  /// The call's own graph, under the same numbers, and then the nodes below.
  graph nodes;
  std::vector<contraction> contractions;
  std::optional<weighted_vectors> vectors;
  /// Of the vectors: each pair's factor or score.
  id weight = no_node;
  /// Long vectors are never held, but read where they are used.
  hoisted held = {};
  product_shape shape = {};

  /// For tensor cores: the `given` ends of the contraction, and what follows from those. See
  /// tilefold/block/product_tiles.hpp and kernels/product_search.hpp.
  id low = no_node, high = no_node;
  id is_doubtful = no_node;
  id ranks = no_node;
};

/// Whether generated code computes a node's components only where they are used.
inline bool is_lazy(const node& step) {
  return step.width >= long_width && step.depends != 0 && (step.is_function() || step.is_read());
}

/// For a call that no kernel of products runs as a whole, such as a histogram. Each of its pieces
/// first writes these nodes as tables, which the rest of the formula then reads.
struct product_tables {
  /// The most pairs of a piece, which then takes 256 MiB for a table of float32.
  static constexpr double most_items = 0x1p26;
  std::vector<id> nodes;
};

/// Or else, what rules them out. That is null if the formula has no long vectors to speak of.
using gpu_products = std::variant<product_plan, product_tables, const char*>;
gpu_products gpu_products_of(const typed_call& job);

}  // namespace tilefold::detail::engine
