// Writes the statements of a derivative. Each sums a term over some axes of a call's items, with
// the same five operations, and never makes an array of pairs.
#pragma once

#include "../passes/derivatives.hpp"
#include "program.hpp"

namespace tilefold::detail::engine {

using axes = std::vector<id>;

/// One graph for the terms of all the statements that come from one call. Beside i, j and k it has
/// the indices `t`, for a place in a window or among the k best, and `b`, for the batch.
class statement_builder : public builder {
 public:
  statement_builder(program& into, graph first);

  /// Of an array with its batches as its first axis, if it `has_batch`.
  id read(named_array items, bool has_batch, std::vector<id> subscripts);
  named_array array_of(id read) const { return nodes.arrays[nodes[read].source].whole(); }

  /// Adds a call whose roots are in this graph, and returns its first result. Its i runs through
  /// the axes `rows` and its j through `columns`. Any other axis stays as it is.
  named_array emit(typed_call job, const std::map<id, index_t>& extents, const axes& rows,
                   const axes& columns, bool is_constant = false);
  /// With the nodes in `meanings` replaced.
  id substituted(id root, const std::map<id, id>& meanings);

  id t, b;

 private:
  program& made_;
};

/// A read of an array, and what each item adds to the gradient of the element that it reads.
struct read_adjoint {
  id read, term;
};

/// The items of a call: every value of its axes for which the mask holds.
struct item_space {
  statement_builder* build;
  index_t room;                   // the elements that a temporary array may have
  std::map<id, index_t> extents;  // of the free axes, and of b if the call has batches
  std::map<id, id> fixed = {};    // axes that follow from the free ones
  id mask = no_node;
  std::vector<named_array> offsets =
      {};  // that tie j to i: a ragged call's, or both of the segments'
  std::optional<named_array> blocks = {};  // the segments' mask

  bool has(id axis) const { return extents.contains(axis); }
  bool has_batch() const { return has(build->b); }
  axes free() const;

  /// The sum over the other axes, in the shape (b if `by_batch`, kept..., vector).
  named_array total(id term, const axes& kept, bool by_batch) const;
  /// Calls `take(read, share)` with shares of each array's gradient, which have its shape.
  using taker = std::function<void(id read, const named_array& share)>;
  void gradients(const std::vector<read_adjoint>& reads, const taker& take) const;

 private:
  named_array emit(typed_call job, const axes& rows, const axes& columns, bool by_batch) const;
  std::vector<named_array> totals(std::span<const id> terms, const axes& kept, bool by_batch) const;
  named_array summed(const named_array& items, int axis) const;
  named_array placed(id read, const named_array& totals, const axes& kept) const;
  named_array scattered(id read, id term) const;
  void by_entry(const read_adjoint& own, const taker& take) const;
  item_space untied() const;
  item_space over(std::map<id, index_t> others) const {
    return {build, room, std::move(others), fixed};
  }

  index_t size_of(const axes& some) const;
  bool is_batched(id read) const;
  bool differs_by_batch(id read) const;
  int depends_of_subscripts(id read) const;
  bool is_element(id read) const;
  bool is_small_table(id read) const;
  axes kept_for(id read) const;
  /// The place of these subscripts in a dense array, and the mask narrowed to where they lie in it.
  std::pair<id, id> flattened(const std::vector<id>& subscripts,
                              const std::vector<index_t>& shape) const;
};

}  // namespace tilefold::detail::engine
