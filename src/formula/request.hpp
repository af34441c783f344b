// A call whose formulas are typed and whose arrays are checked, ready for an executor.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <ostream>
#include <tilefold/core/carry.hpp>
#include <tilefold/edges.hpp>

#include "graph.hpp"

namespace tilefold::detail::engine {

enum class call_kind : unsigned char { reduce, scan, tabulate, scatter, histogram };

enum class fold_kind : unsigned char { sum, prod, min, max, logsumexp, mean, var, argmin, argmax };
inline constexpr std::string_view fold_names[] = {"sum",  "prod", "min",    "max",   "logsumexp",
                                                  "mean", "var",  "argmin", "argmax"};
inline constexpr int most_kept = 64;

constexpr bool gives_index(fold_kind fold) { return fold >= fold_kind::argmin; }
constexpr bool needs_reals(fold_kind fold) {
  return fold >= fold_kind::logsumexp && fold <= fold_kind::var;
}

/// An output. The scalars of one result are neighbours, and the strides count whole results. Bins,
/// like the results of a reduction, are rows.
struct result {
  named_array to;
  index_t row_stride = 0, column_stride = 1;
  fold_kind fold = fold_kind::sum;
};

struct generated;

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

struct request {
  call_kind does;
  graph nodes = {};
  id term = no_node;  // none for a histogram's counts
  id where = no_node;
  id decay = no_node;
  id key = no_node;    // a window's start, or a histogram's value
  id score = no_node;  // of a softmax, whose fold is `mean`

  bool has_i = false;
  index_t rows = 1, columns = 1;  // the extents of i and j
  std::optional<named_array> offsets = {};
  std::vector<named_array> segments = {};  // none, or the offsets of i and of j
  index_t batches = 1;
  /// 1 where `where` implies i <= j, and -1 where it implies i >= j.
  int order = 0;

  std::vector<result> results = {};
  int keep = 0;
  tilefold::scan_options direction = {};
  index_t bins = 0, width = 1;
  even_rule even = {};
  std::optional<named_array> edges = {};
  bool accumulates = false;
  /// For a piece: what a fold adds to each index that it sees.
  std::optional<index_t> first_column = {};
  std::optional<carried_states> carried = {};
  /// From its first run on a GPU.
  std::shared_ptr<generated> source = {};
  progress* watched = nullptr;

  bool stops() const {
    return watched != nullptr && watched->abandoned.load(std::memory_order_relaxed);
  }
  /// In one batch. Segments must be in host memory.
  double items() const;
  /// Roughly, in instructions.
  double item_cost() const;
  std::array<id, 5> roots() const { return {term, where, decay, key, score}; }
  /// What the fold takes beside each term.
  id beside_term() const { return decay != no_node ? decay : score; }
  /// Makes a copy of `all` stand for some of its batches.
  void take_batches(const request& all, range own);
  bool is_idle() const { return results[0].to.size() == 0 || (offsets && rows == 0); }
  bool is_scatter() const { return does >= call_kind::scatter; }
  /// Whether windows are counted, not filled.
  bool is_box() const {
    return term == no_node || (does == call_kind::scatter && nodes[term].indices() == 0);
  }
  kind term_kind() const { return term == no_node ? kind::int64 : nodes[term].type; }
  int components() const { return term == no_node ? 1 : nodes[term].components(); }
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

/// Calls `f` with each array that a call has beside its data and its results.
template <class Request, class F>
void for_each_guide(Request& job, const F& f) {
  if (job.offsets) f(*job.offsets);
  if (job.edges) f(*job.edges);
  for (auto& offsets : job.segments) f(offsets);
}

/// Chooses among the forms of the operations, and drops what nothing needs. With `i_as_j`, a call
/// that has only i runs as one that has only j. With `ranks`, its terms are compared.
void rewrite(request& job, bool i_as_j, bool ranks);

/// Prints the loops and what each computes. With `hoists_j`, one of them is over j alone.
void print_loops(std::ostream& report, const request& job, bool hoists_j);

plan run_on_cpu(const request& job, const formula::executor& on);
plan run_on_gpu(request& job, const formula::executor& on);

template <class Request>
plan run_on(Request& job, const formula::executor& on) {
  const plan chosen =
      std::holds_alternative<cpu>(on.on) ? run_on_cpu(job, on) : run_on_gpu(job, on);
  if (on.report != nullptr) *on.report << "plan: " << chosen << '\n';
  return chosen;
}

}  // namespace tilefold::detail::engine
