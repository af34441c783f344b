// Finds the items at which a formula is an error, such as a stored subscript that misses. That
// takes calls of their own, so that the loops of the call itself test nothing.
#include <cmath>

#include "program.hpp"

namespace tilefold::detail::engine {
namespace {

/// A call over the same items, whose folds take `term` where `condition` holds. Only a scatter has
/// the bin k, and it can only count.
typed_call probe_of(typed_call job, id condition, id term, std::vector<result> folds) {
  job.decay = job.score = job.weight = no_node;
  job.keep = 0;
  job.accumulates = false;
  job.edges.reset();
  job.direction = {};
  if ((job.nodes[condition].depends & on_k) != 0) {
    job.term = job.nodes.cast(condition, kind::int64);
    job.where = no_node;
    job.results = {{fold_kind::sum}};
    return job;
  }
  job.operation = call_kind::reduce;
  job.key = no_node;
  job.term = term;
  job.where = condition;
  job.results = std::move(folds);
  fold_over_j(job);
  return job;
}

fault_check check_for(typed_call job, id fault, id of_item) {
  graph& nodes = job.nodes;
  const node own = nodes[fault];
  fault_check check{static_cast<fault_kind>(own.bits), nodes.messages[own.source], {}};
  const auto add = [&](const typed_call& over, id condition) {
    settle(check.probes.emplace_back(
        probe_of(over, condition, own.operands[1], {{fold_kind::max}, {fold_kind::argmax}})));
  };
  // First over only the index that the fault has, whatever `where` skips.
  if (own.indices() <= on_j) {
    typed_call alone = job;
    alone.offsets.reset();
    alone.segments.clear();
    alone.mask.reset();
    alone.has_i = own.indices() == on_i;
    alone.has_j = own.indices() == on_j;
    if (!alone.has_i) alone.rows = 1;
    if (!alone.has_j) alone.columns = 1;
    add(alone, fault);
  }
  const id where_needed = nodes.both(fault, of_item);
  if (own.depends != 0) add(job, where_needed);
  return check;
}

id spoilt(graph& nodes, id condition, id value) {
  const kind type = nodes[value].type;
  return nodes.apply(
      op::where,
      {condition, is_real(type) ? nodes.constant(type, NAN) : nodes.integer(lowest<index_t>()),
       value});
}

/// A call of the same extents as the form, which takes its elements from `from` to where they are.
typed_call spoiling(const result& out, named_array from, const named_array& any_fault) {
  const output_form& form = out.form;
  if (form.has_batch) from.take_batch();
  typed_call job{.operation = call_kind::tabulate,
                 .has_i = form.has_rows,
                 .has_j = form.has_columns,
                 .has_batch = form.has_batch};
  std::vector<id> subscripts;
  if (job.has_i) subscripts.push_back(index_i);
  if (job.has_j) subscripts.push_back(index_j);
  job.batches = form.has_batch ? form.shape[0] : 1;
  job.rows = job.has_i ? from.shape[0] : 1;
  job.columns = job.has_j ? from.shape[subscripts.size() - 1] : 1;
  const int width = subscripts.size() < from.shape.size() ? static_cast<int>(from.shape.back()) : 0;
  graph& nodes = job.nodes;
  nodes.arrays = {from, any_fault};
  const id own = nodes.add({op::element, facts_of(from.dtype).computes_in, width, subscripts, 0});
  const id flag = nodes.add({op::element, kind::int64, 0, {}, 1});
  job.term = spoilt(nodes, nodes.apply(op::greater, {flag, nodes.integer(0)}), own);
  job.results = {out};
  return job;
}

/// Statements whose last result is above 0 if any item has a fault.
std::vector<typed_call> search_for(program& made, typed_call job, id of_item) {
  const id one = job.nodes.integer(1);
  const typed_call rows = made.with_slots(probe_of(job, of_item, one, {{fold_kind::max}}));
  const named_array& of_rows = rows.results[0].to;
  typed_call any{.operation = call_kind::reduce,
                 .has_j = true,
                 .columns = of_rows.size(),
                 .results = {{fold_kind::max}}};
  any.nodes.arrays = {of_rows.reshaped({any.columns})};
  any.term = any.nodes.add({op::element, kind::int64, 0, {index_j}});
  return {rows, made.with_slots(any)};
}

/// A NaN passes through a fold of reals by itself. Any other call finds out afterwards whether it
/// had a fault, and then spoils all of its results.
void add_poisoned(program& made, typed_call job, const item_faults& faults, id of_item) {
  const bool passes =
      job.operation == call_kind::tabulate ||
      (is_real(job.term_kind()) && !job.gives_indices() && faults.of_key == no_node &&
       (!job.is_scatter() || faults.of_where == no_node));
  const auto add = [&](const typed_call& statement) {
    return made.poisoned.emplace_back(made.with_slots(statement));
  };
  if (passes) {
    job.order = made.with_slots(job).order;
    id& carrier = job.weight != no_node ? job.weight : job.term;  // a weight of 0 hides its term
    carrier = spoilt(job.nodes, job.nodes.either(faults.of_where, faults.of_term), carrier);
    if (faults.of_where != no_node)
      job.where = job.nodes.apply(op::logical_or, {job.where, faults.of_where});
    add(job);
    return;
  }
  add(job);
  std::ranges::move(search_for(made, job, of_item), std::back_inserter(made.poisoned));
  const named_array any_fault = made.poisoned.back().results[0].to;
  for (const result& out : job.results)
    add(spoiling(out, made.slots[out.to.slot].items, any_fault));
}

}  // namespace

void fold_over_j(typed_call& job) {
  if (job.has_i && !job.has_j) {
    job.rewrite([&](std::span<id> roots) {
      return rewritten(job.nodes, roots, [](graph& made, node step, id n) {
        return n == index_i ? index_j : made.add(std::move(step));
      });
    });
    job.has_i = false;
    std::swap(job.rows, job.columns);
  }
  job.has_j = true;
}

void poison_outputs(program& made) {
  if (made.fault_search.empty()) return;
  made.poisoned = made.statements;
  std::ranges::copy(made.fault_search, std::back_inserter(made.poisoned));
  for (const int slot : made.outputs) {
    const named_array flat = made.slots[slot].items.reshaped({made.slots[slot].items.size()});
    const result out{.form = {.has_columns = true}, .to = flat};
    made.poisoned.push_back(
        made.with_slots(spoiling(out, flat, made.fault_search.back().results[0].to)));
  }
}

void add_checks(program& made, std::span<const typed_call> jobs, const item_faults& faults,
                bool is_differentiated) {
  for (const typed_call& given : jobs) {
    typed_call job = given;
    graph& nodes = job.nodes;
    const id inside = nodes.either(faults.of_key, faults.of_term);
    const id of_item =
        nodes.either(faults.of_where, inside == no_node ? inside : nodes.both(job.where, inside));
    bool reads_memory = false;
    for (const id n : nodes.needed_by(of_item)) {
      if (!nodes[n].is(op::fault)) continue;
      if (&given == jobs.data()) made.checks.push_back(check_for(job, n, of_item));
      reads_memory |= nodes[n].depends != 0;
    }
    if (!reads_memory) return;
    if (is_differentiated) {
      made.fault_search = search_for(made, job, of_item);
      return;
    }
    add_poisoned(made, job, faults, of_item);
  }
}

}  // namespace tilefold::detail::engine
