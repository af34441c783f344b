// Which way the interpreter's lanes run, and what its tiles hold.
#include <tilefold/cpu/tile.hpp>

#include "plan.hpp"

namespace tilefold::detail::engine {
namespace {

/// Columns below which a row takes longer to start and end than to turn.
constexpr index_t narrow_row = 32;
/// Rows below which lanes run down only where memory does.
constexpr index_t few_rows = 32;

/// Lanes follow the memory of the call's matrices, unless that axis is short. A row is short below
/// `narrow` columns; with 0, lanes never run down.
lane_order lane_order_for(const typed_call& job, index_t narrow) {
  if (job.offsets) return {};
  index_t lie_down = 0;  // bytes at [i, j] that are closer down a column than along a row
  index_t lie_along = 0;
  const auto count = [&](index_t down, index_t along, index_t bytes) {
    if (down != 0 && along != 0) (std::abs(down) < std::abs(along) ? lie_down : lie_along) += bytes;
  };
  for (const id n : job.nodes.needed_by(job.roots())) {
    const node& read = job.nodes[n];
    if (!read.is(op::element)) continue;
    count(job.nodes.stride_of(n, index_i), job.nodes.stride_of(n, index_j),
          job.nodes.arrays[read.source].bytes() * read.components());
  }
  if (job.operation == call_kind::scan || job.operation == call_kind::tabulate) {
    const result& out = job.results[0];
    count(out.row_stride, out.column_stride, out.to.bytes() * job.components(out));
  }

  constexpr index_t few_sources = 513;  // half a tile: with no matrix, a turn costs nothing
  if (narrow > 0 && lie_down + lie_along == 0) narrow = few_sources;
  const bool runs_down =
      narrow > 0 &&
      (lie_down > lie_along ? job.rows >= simd_step
                            : job.rows >= few_rows && job.columns < lesser(narrow, job.rows));
  const bool crosses = (runs_down ? lie_along : lie_down) > 0;
  const index_t strips = runs_down ? job.columns : job.rows;
  if (!crosses) return {runs_down};
  // A tile that holds every strip reads one stretch of memory.
  if (strips > 16 && strips <= 32) return {runs_down, static_cast<int>(strips), 32};
  if (runs_down && strips > 32 && strips <= 64) return {true, 64, 16};
  return {runs_down, static_cast<int>(clamp<index_t>(strips, 1, 16))};
}

index_t narrow_for(const typed_call& job) {
  const auto are_plain = [&](bool takes_prod) {
    return std::ranges::all_of(job.results, [&](const result& out) {
      return !has(out.fold, needs_reals) && !has(out.fold, gives_index) &&
             (takes_prod || out.fold != fold_kind::prod);
    });
  };
  switch (job.operation) {
    case call_kind::reduce:
      // A reduction turns only its input, so that still pays at the limit itself. A row of any but
      // the plain folds takes long to end, which doubles the limit.
      if (job.keep > 0 || job.score != no_node || !job.segments.empty()) return 0;
      return are_plain(!is_real(job.term_kind())) ? narrow_row + 1 : 2 * narrow_row + 1;
    case call_kind::scan:  // other folds must turn a row into lanes, which pays only for a long one
      return are_plain(false) ? narrow_row : 8 * narrow_row;
    case call_kind::tabulate:
      return narrow_row;
    default:
      return 0;
  }
}

/// The contractions that a walker has a matrix product for.
std::vector<contraction> panel_contractions(const typed_call& job) {
  constexpr index_t few_rows_or_columns = 4;  // which share too little
  if (job.method == method_kind::direct || job.offsets || job.operation == call_kind::scan ||
      (lesser(job.rows, job.columns) < few_rows_or_columns && job.method != method_kind::products))
    return {};
  std::vector<contraction> all = contractions_in(job.nodes, job.roots());
  std::erase_if(all, [](const contraction& own) { return own.shape == contraction::form::other; });
  return all;
}

/// A matrix product has narrow tiles, which slows any vectors that its factor is made from. So its
/// own vectors must far outnumber their components.
void try_matrix_product(const typed_call& job, cpu_schedule& chosen) {
  const graph& nodes = job.nodes;
  const bool is_softmax = job.score != no_node;
  if (job.results.size() > 1 || (job.results[0].fold != fold_kind::sum && !is_softmax) ||
      job.rows < few_rows || job.offsets || !job.segments.empty() ||
      job.method == method_kind::direct)
    return;
  const auto vectors = as_weighted_vectors(nodes, job.term, is_softmax);
  if (!vectors) return;
  const id factor = is_softmax ? job.score : vectors->factor;
  constexpr int few_weights = 10, more_per_component = 2;  // where the two ways take as long
  const subgraph rest = around(nodes, std::array{factor, job.where}, chosen.way.contractions);
  for (const auto& part : {rest.computed, rest.given}) {
    for (const id n : part) {
      if (nodes[n].width > 0 &&
          job.components() < few_weights + more_per_component * nodes[n].width)
        return;
    }
  }
  chosen.way = {true, weighted_columns, simd_step, std::move(chosen.way.contractions)};
  chosen.value = factor;
  chosen.partner = no_node;
  chosen.vectors = vectors;
}

/// A sum of products multiplies as it adds, which spares a tile for each component.
void split_product(const typed_call& job, cpu_schedule& chosen) {
  const node& term = job.nodes[job.term];
  const auto is_along = [&](id n) { return (job.nodes[n].depends & on_j) != 0; };
  if (job.where != no_node || job.results.size() > 1 || job.results[0].fold != fold_kind::sum ||
      !is_real(term.type) || !term.is(op::multiply) || (term.depends & on_i) == 0 ||
      chosen.way.runs_down || !std::ranges::all_of(term.operands, is_along))
    return;
  chosen.value = term.operands[0];
  chosen.partner = term.operands[1];
}

}  // namespace

cpu_schedule cpu_schedule_for(const typed_call& job,
                              const std::optional<scaled_distance>& distance) {
  cpu_schedule chosen{lane_order_for(job, narrow_for(job)), job.term,
                      job.weight != no_node ? job.weight : job.score};
  chosen.ignores_rows = job.offsets.has_value();
  for (const id n : job.nodes.needed_by(job.roots())) {
    chosen.shares_columns |= n != index_j && job.nodes[n].indices() == on_j;
    chosen.ignores_rows &= (job.nodes[n].depends & on_i) == 0;
  }
  chosen.way.contractions = panel_contractions(job);
  if (job.operation == call_kind::reduce) {
    try_matrix_product(job, chosen);
    split_product(job, chosen);
  }
  chosen.screens = distance && chosen.way.contractions.empty() && distance->rank != job.term &&
                   job.keep == 0 && !chosen.way.runs_down && !job.offsets && job.segments.empty() &&
                   std::isnormal(scale_of(job.nodes, *distance));
  if (chosen.screens) chosen.value = distance->rank;
  return chosen;
}

}  // namespace tilefold::detail::engine
