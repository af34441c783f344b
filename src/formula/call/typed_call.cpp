#include "typed_call.hpp"

#include "../passes/canonical.hpp"
#include "../passes/contractions.hpp"
#include "../passes/lowering.hpp"
#include "blocks.hpp"

namespace tilefold::detail::engine {
namespace {

int order_implied_by(const graph& nodes, id where) {
  const auto is_other = [&](id n) { return !nodes[n].is(op::logical_and); };
  for (const id n : nodes.split({&where, 1}, is_other).given) {
    const int rises = nodes[n].is(op::less) || nodes[n].is(op::less_equal)         ? 1
                      : nodes[n].is(op::greater) || nodes[n].is(op::greater_equal) ? -1
                                                                                   : 0;
    if (rises != 0 && nodes[n].operands == std::vector{index_i, index_j}) return rises;
    if (rises != 0 && nodes[n].operands == std::vector{index_j, index_i}) return -rises;
  }
  return 0;
}

output_form form_of(const typed_call& job, const result& out) {
  const bool keeps_j = job.operation == call_kind::scan || job.operation == call_kind::tabulate;
  output_form form{has(out.fold, gives_index) ? type::int64 : type_of(job.term_kind()),
                   {},
                   job.is_scatter() || (job.has_i && !job.is_ragged_scan()),
                   keeps_j && job.has_j,
                   job.has_batch};
  if (form.has_batch) form.shape.push_back(job.batches);
  if (form.has_rows) form.shape.push_back(job.is_scatter() ? job.bins : job.rows);
  if (form.has_columns) form.shape.push_back(job.columns);
  if (job.keep > 0 || job.part_of(out).width > 0) form.shape.push_back(job.scalars(out));
  return form;
}

/// Without the arrays that no root reads.
graph pruned(const graph& old, std::span<id> roots) {
  std::map<int, int> sources;
  std::vector<named_array> arrays;
  for (const id n : old.needed_by(roots)) {
    if (old[n].is_read() && sources.try_emplace(old[n].source, arrays.size()).second)
      arrays.push_back(old.arrays[old[n].source]);
  }
  return rewritten(
      old, roots,
      [&](graph& made, node step, id) {
        if (step.is_read()) step.source = sources.at(step.source);
        return made.add(std::move(step));
      },
      std::move(arrays));
}

/// A softmax's weight is a factor of exp(score), and a negative one has the log NaN.
void move_weight_to_score(typed_call& job) {
  graph& nodes = job.nodes;
  const id weight = std::exchange(job.weight, no_node);
  const id zero = nodes.constant(nodes[weight].type, 0);
  job.where = nodes.both(job.where, nodes.apply(op::not_equal, {weight, zero}));
  job.score = nodes.apply(op::add, {job.score, nodes.apply(op::log, {weight})});
}

/// The sum of `where(mask, x, 0)` is that of x under the mask, which leaves a long x bare for a
/// matrix product. Gradients have that form.
void prepare_sum_of_vectors(typed_call& job) {
  if (job.operation != call_kind::reduce || job.results.size() > 1 ||
      job.results[0].fold != fold_kind::sum)
    return;
  for (node term = job.nodes[job.term]; term.is(op::where) && term.width >= long_width;
       term = job.nodes[job.term]) {
    const std::vector<id>& on = term.operands;
    if (job.nodes[on[0]].width > 0 || job.nodes[on[1]].width == 0 ||
        !job.nodes.is_constant(on[2], 0))
      break;
    job.where = job.nodes.both(job.where, on[0]);
    job.term = on[1];
  }
  if (job.has_i && job.has_j && job.method != method_kind::direct)
    job.term = regrouped_as_weighted(job.nodes, job.term, job.where);
}

}  // namespace

void settle(typed_call& job) {
  job.rewrite([&](std::span<id> roots) { return canonical(job.nodes, roots); });
  if (job.order == 0 && !job.offsets) job.order = order_implied_by(job.nodes, job.where);
  const auto is_matrix = [&](id n) {
    return job.nodes[n].is(op::element) && job.nodes[n].indices() == (on_i | on_j);
  };
  job.has_long_rows = job.keep > 0 && job.segments.empty() &&
                      job.columns / (job.offsets ? job.rows + 1 : 1) >= 1024 &&
                      (job.rows == 1 || job.offsets ||
                       std::ranges::any_of(job.nodes.needed_by(job.term), is_matrix));
  for (result& out : job.results) {
    out.form = form_of(job, out);
    out.bind({"output", imagined(out.form.dtype, out.form.shape), out.to.slot});
  }
}

typed_call lowered(typed_call job) {
  const bool only_i = job.has_i && !job.has_j;
  if (only_i) {
    std::swap(job.has_i, job.has_j);
    std::swap(job.rows, job.columns);
    for (result& out : job.results) {
      if (job.is_scatter()) continue;
      std::swap(out.form.has_rows, out.form.has_columns);
      out.bind(out.to.whole());
    }
  }
  // Bins that get no items are only cleared, however long the other index is.
  if (job.is_scatter() && job.items() == 0) {
    job.rows = lesser<index_t>(job.rows, 1);
    job.columns = lesser<index_t>(job.columns, 1);
  }
  if (job.score != no_node && job.weight != no_node) move_weight_to_score(job);
  prepare_sum_of_vectors(job);
  const std::vector compared{job.where, job.key,
                             job.gives_indices() || job.is_exact ? job.term : no_node};
  job.rewrite([&](std::span<id> roots) {
    return pruned(lowered(job.nodes, roots, compared, only_i), roots);
  });
  return job;
}

std::vector<kept_lists> typed_call::lists() const {
  std::vector<kept_lists> all;
  for (const fold_trait order_of_list : {picks_least, picks_greatest}) {
    kept_lists own{{keep, components(), order_of_list == picks_greatest}};
    for (const result& out : results) {
      if (has(out.fold, order_of_list))
        (has(out.fold, gives_index) ? own.indices : own.values) = &out;
    }
    if (own.values != nullptr || own.indices != nullptr) all.push_back(own);
  }
  return all;
}

bool typed_call::is_transposed() const {
  index_t balance = 0;
  for (const id n : nodes.needed_by(roots())) {
    if (!nodes[n].is(op::element)) continue;
    const index_t down = std::abs(nodes.stride_of(n, index_i));
    const index_t along = std::abs(nodes.stride_of(n, index_j));
    const index_t bytes = nodes.arrays[nodes[n].source].bytes() * nodes[n].components();
    if (down != 0 && along != 0) balance += down < along ? bytes : -bytes;
  }
  return balance > 0;
}

double typed_call::items() const {
  if (segments.empty())
    return static_cast<double>(offsets ? 1 : rows) * static_cast<double>(columns);
  return visited_blocks(*this).pairs();
}

double typed_call::item_cost() const {
  index_t of_folds = is_scatter() ? 16 : operation == call_kind::scan ? 32 : 0;
  of_folds *= components();
  for (const result& out : results)
    of_folds += index_t{components(out)} * (has(out.fold, needs_reals) ? 16 : 4);
  const index_t cost = nodes.cost_of(nodes.needed_by(roots())) + of_folds;
  return static_cast<double>(cost) * static_cast<double>(is_box() ? 1 : lesser(width, bins + 1));
}

void typed_call::take_batches(const typed_call& all, range own) {
  batches = own.end - own.begin;
  nodes.first_batch = own.begin;
  const auto take = [&](named_array& some, const named_array& whole) {
    if (!some.batch || whole.size() == 0) return;
    some.batch->extent = batches;
    some.data = whole.first<char>() + own.begin * whole.batch_stride() * whole.bytes();
  };
  for (std::size_t k = 0; k < nodes.arrays.size(); ++k) take(nodes.arrays[k], all.nodes.arrays[k]);
  for (std::size_t k = 0; k < results.size(); ++k) take(results[k].to, all.results[k].to);
}

std::vector<index_t> typed_call::host_segments(id index) const {
  const named_array& given = segments[index];
  std::vector<index_t> copy = copy_as<index_t>(given);
  const index_t extent = index == index_i ? rows : columns;
  for (std::size_t s = 0; s < copy.size(); ++s) {
    if (copy[s] < 0 || copy[s] > extent)
      refuse(given.name, "[", s, "] is ", copy[s], ", but ", "ij"[index], " has ", extent,
             " values");
    if (s > 0 && copy[s] < copy[s - 1])
      refuse(given.name, " must not fall, but goes from ", copy[s - 1], " to ", copy[s]);
  }
  return copy;
}

std::vector<index_t> typed_call::host_offsets() const {
  std::vector<index_t> copy = copy_as<index_t>(offsets.value());
  if (copy.back() > columns)
    refuse("offsets ends at ", copy.back(), ", but j has only ", columns, " values");
  check_offsets(ragged(counting{columns}, copy));
  return copy;
}

}  // namespace tilefold::detail::engine
