// A call whose formulas are typed and whose arrays are checked, ready to be planned.
#pragma once

#include <atomic>
#include <optional>
#include <tilefold/core/ranked_lists.hpp>
#include <tilefold/edges.hpp>

#include "../ir/folds.hpp"
#include "outputs.hpp"

namespace tilefold::detail::engine {

/// The most results of one typed call.
inline constexpr int most_results = 16;

/// An output. The scalars of one result are neighbours, and the strides count whole results. Bins,
/// like the results of a reduction, are rows.
struct result {
  fold_kind fold = fold_kind::sum;
  /// Where several formulas share a pass, its own components of their packed term.
  struct components {
    int first, width;  // a scalar's width is 0
  };
  std::optional<components> part = {};
  output_form form = {};
  named_array to{"output", imagined(type::int64, {})};
  index_t row_stride = 0, column_stride = 1;

  /// Checks that an array has the form, and takes it.
  void bind(named_array given);
};

/// The lists of the least terms or of the greatest, and the results that take them, if any.
struct kept_lists {
  list_shape shape;
  const result *values = nullptr, *indices = nullptr;
};

/// How far a watched call on the CPU has come.
struct progress {
  std::atomic<index_t> items = 0;
  std::atomic<bool> abandoned = false;
};

/// In bytes: a state, and the accumulator of several.
struct state_sizes {
  index_t state = 0, total = 0;
};

/// What a fold does for a piece of a call, in place of giving results.
struct carried_states {
  /// A state for each row. A reduction leaves its own there, and a scan does as `piece_of` says.
  void* states = nullptr;
  scan_pass pass = scan_pass::totals;
};

struct typed_call {
  call_kind operation;
  graph nodes = {};
  id term = no_node;  // none for a histogram's counts
  id where = no_node;
  id decay = no_node;
  id key = no_node;     // a window's start, or a histogram's value
  id score = no_node;   // of a softmax, whose fold is `mean`
  id weight = no_node;  // of a reduction's items

  bool has_i = false, has_j = false, has_batch = false;
  index_t rows = 1, columns = 1;  // the extents of i and j
  std::optional<named_array> offsets = {};
  std::vector<named_array> segments = {};  // none, or the offsets of i and of j
  /// Which segments of j each segment of i meets. With none, it meets the one of its own number.
  std::optional<named_array> mask = {};
  /// For `pairs`, which writes each j that passes `where`: where each row starts in the result.
  std::optional<named_array> starts = {};
  index_t batches = 1;
  /// 1 where `where` implies i <= j, and -1 where it implies i >= j.
  int order = 0;

  std::vector<result> results = {};
  int keep = 0;
  /// Whether the whole call has long rows that share no sources. Its pieces keep this.
  bool has_long_rows = false;
  tilefold::scan_options direction = {};
  index_t bins = 0, width = 1;
  even_rule even = {};
  std::optional<named_array> edges = {};
  bool accumulates = false;
  method_kind method = method_kind::fastest;
  double tolerance = 0;
  /// Whether a table must be rounded as a condition is, with no quick forms and no estimates.
  bool is_exact = false;
  /// For a piece: what a fold adds to each index that it sees.
  std::optional<index_t> first_column = {};
  std::optional<carried_states> carried = {};
  progress* watched = nullptr;

  bool stops() const {
    return watched != nullptr && watched->abandoned.load(std::memory_order_relaxed);
  }
  /// In one batch. Segments must be in host memory.
  double items() const;
  /// Roughly, in instructions.
  double item_cost() const;
  std::array<id, 6> roots() const { return {term, where, decay, key, score, weight}; }
  /// Calls `pass(roots)`, which moves them to the graph that it returns.
  template <class Pass>
  void rewrite(const Pass& pass) {
    std::array moved = roots();
    nodes = pass(std::span<id>(moved));
    std::tie(term, where, decay, key, score, weight) = std::tuple_cat(moved);
  }
  /// What the fold takes beside each term.
  id beside_term() const { return decay != no_node ? decay : score != no_node ? score : weight; }
  /// For `keep`: one for each order that the folds have.
  std::vector<kept_lists> lists() const;
  /// Makes a copy of `all` stand for some of its batches.
  void take_batches(const typed_call& all, range own);
  bool is_idle() const { return results[0].to.size() == 0 || (offsets && rows == 0); }
  bool gives_indices() const {
    return std::ranges::any_of(results,
                               [](const result& out) { return has(out.fold, gives_index); });
  }
  bool is_ragged_scan() const { return operation == call_kind::scan && offsets; }
  /// Whether a smaller region of its items can run by itself.
  bool can_be_cut() const { return !mask && !starts; }
  bool is_scatter() const { return operation >= call_kind::scatter; }
  /// Whether windows are counted, not filled.
  bool is_box() const {
    return term == no_node || (operation == call_kind::scatter && nodes[term].indices() == 0);
  }
  kind term_kind() const { return term == no_node ? kind::int64 : nodes[term].type; }
  int components() const { return term == no_node ? 1 : nodes[term].components(); }
  result::components part_of(const result& out) const {
    return out.part.value_or(result::components{0, term == no_node ? 0 : nodes[term].width});
  }
  int components(const result& out) const { return greater(part_of(out).width, 1); }
  /// In one result, where they lie along one axis. Each kept place has all the components.
  int scalars(const result& out) const { return greater(keep, 1) * components(out); }
  /// Whether more of the bytes at [i, j] lie together down a column than along a row.
  bool is_transposed() const;
  /// For a call with offsets in host memory: a checked copy.
  std::vector<index_t> host_offsets() const;
  /// The same for one side of the segments.
  std::vector<index_t> host_segments(id index) const;
  /// The same for edges.
  template <class Edge>
  std::vector<Edge> host_edges() const {
    std::vector<Edge> copy = copy_as<Edge>(edges.value());
    check_edges(edges_rule<view<const Edge>>{bins, copy});
    return copy;
  }
  kind edge_kind() const { return greater(facts_of(edges.value().dtype).computes_in, kind::int64); }
};

/// Calls `f` with each array that a call reads.
template <class Call, class F>
void for_each_input(Call& job, const F& f) {
  for (auto& items : job.nodes.arrays) f(items);
  if (job.offsets) f(*job.offsets);
  if (job.edges) f(*job.edges);
  for (auto& offsets : job.segments) f(offsets);
  if (job.mask) f(*job.mask);
  if (job.starts) f(*job.starts);
}

/// Makes the graph canonical, and finds the results' forms and what `where` says of the order.
void settle(typed_call& job);

/// The form that back ends run: lowered, with nothing that it does not need. If it has only i, it
/// becomes a call that has only j.
typed_call lowered(typed_call job);

/// Throws if an output overlaps an input, but for a scan in place.
void check_overlaps(const typed_call& job);

}  // namespace tilefold::detail::engine
