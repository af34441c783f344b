// Brings a call's arrays to the GPU, and launches it whole or in slices.
#include <ostream>

#include "../slices.hpp"
#include "launch.hpp"
#include "mirror.hpp"

namespace tilefold {
namespace detail::engine {
namespace {

/// The share of a slice's budget that one item takes.
double budgets_of_item(const request& job) {
  const bool is_wide = std::ranges::any_of(job.nodes.needed_by(job.roots()), [&](id n) {
    return job.nodes[n].type == kind::float64 && job.nodes[n].indices() != 0;
  });
  return job.item_cost() * (is_wide ? float64_cost / 2 : 1) / gpu_slice_cost;
}

/// Only pairs and pulses make a call much longer than it takes to read its input.
slices slices_of(const request& job, const caller* from) {
  const double budgets = budgets_of_item(job);
  if (job.is_scatter() && !job.has_i) return {from, job.columns, budgets, 1024};
  const bool has_slices = job.source->pairs && job.does != call_kind::tabulate;
  return {has_slices ? from : nullptr, job.rows, budgets * static_cast<double>(job.columns),
          job.is_scatter() ? 1 : pair_threads};
}

plan reduce_in_slices(const request& job, const slices& all, const gpu& on, const caller& from) {
  request slice = job;
  return all.for_each(from, [&](range own) {
    slice.rows = own.end - own.begin;
    for (std::size_t k = 0; k < job.results.size(); ++k) {
      const named_array& whole = job.results[k].to;
      slice.results[k].to.data = whole.first<char>() + own.begin * whole.strides[0] * whole.bytes();
    }
    const plan chosen = launch(slice, on, {.first = own.begin});
    wait_for(on.stream);
    return chosen;
  });
}

/// The slices' bins meet in 64 bits, as those of a slice's blocks do.
plan scatter_in_slices(const request& job, const slices& all, const gpu& on, const caller& from) {
  const named_array& out = job.results[0].to;
  mirror memory(on.stream);
  const auto bins_of = [&](type dtype) {
    array bins(memory.allocate(out.size() * facts_of(dtype).bytes), out.shape);
    bins.dtype = dtype;
    return bins;
  };
  const type wide = out.dtype == type::int64 ? type::int64 : type::float64;
  array totals[2] = {bins_of(wide), bins_of(wide)};
  array so_far = out;
  request slice = job;
  slice.accumulates = false;
  slice.results[0] = {{"a slice's bins", bins_of(out.dtype)}, 1};
  int turn = 0;
  const plan first = all.for_each(from, [&](range own) {
    (job.has_i ? slice.rows : slice.columns) = own.end - own.begin;
    const plan chosen = launch(slice, on, {.first = own.begin});
    const bool starts = own.begin == 0 && !job.accumulates;
    formula::tabulate(on, starts ? "b[j]" : "a[j] + b[j]",
                      {{"a", so_far}, {"b", array(slice.results[0].to)}}, totals[turn]);
    so_far = totals[std::exchange(turn, 1 - turn)];
    wait_for(on.stream);
    return chosen;
  });
  formula::tabulate(on, "a[j]", {{"a", so_far}}, array(out));
  return first;
}

plan launch_and_wait(const request& job, const gpu& on, const caller& from) {
  const slices all = slices_of(job, &from);
  const plan chosen = !all.are_several() ? launch(job, on)
                      : job.is_scatter() ? scatter_in_slices(job, all, on, from)
                                         : reduce_in_slices(job, all, on, from);
  wait_for(on.stream);
  return chosen;
}

/// The caller, for a part of the call that is `own` of `count`.
caller within(const caller& from, range own, index_t count) {
  caller part = from;
  part.watch = [&from, own, count](double done) {
    from.watch((static_cast<double>(own.begin) + done) / static_cast<double>(count));
  };
  return part;
}

/// Slices of whole batches, or where one is long, slices of that.
plan launch_batches_and_wait(const request& job, const gpu& on, const caller& from) {
  const slices all(job.accumulates ? nullptr : &from, job.batches,
                   job.items() * budgets_of_item(job), 1);
  request some = job;
  return all.for_each(from, [&](range own) {
    some.take_batches(job, own);
    if (some.batches == 1) return launch_and_wait(some, on, within(from, own, job.batches));
    const plan chosen = launch(some, on);
    wait_for(on.stream);
    return chosen;
  });
}

void check_guides_on_host(const request& job) {
  if (job.offsets && is_on_host(*job.offsets)) job.host_offsets();
  for (id index = 0; index < std::ssize(job.segments); ++index) {
    if (is_on_host(job.segments[index])) job.host_segments(index);
  }
  if (job.edges && is_on_host(*job.edges))
    with_number(job.edge_kind(), [&]<class Edge>(Edge) { job.host_edges<Edge>(); });
}

}  // namespace

plan run_on_gpu(request& job, const formula::executor& on) {
  const gpu& where = std::get<gpu>(on.on);
  if (on.report != nullptr) {
    print_source(*on.report, job);
    if (!formula::has_gpu()) return {.executor = "gpu", .reason = "this machine has no GPU"};
  }
  current_device();
  if (job.is_idle()) return {.executor = "gpu"};
  const caller* const from = waiting_caller(on);
  double segment_budgets = 0;
  mirror copies(where.stream);
  if (!on.plans_only) {
    const named_array scratch = checked_scratch(where);
    check_guides_on_host(job);
    if (from != nullptr && !job.segments.empty() && std::ranges::all_of(job.segments, is_on_host))
      segment_budgets = job.items() * static_cast<double>(job.batches) * budgets_of_item(job);
    const bool may_copy = on.caller == nullptr || on.caller->waits;
    const auto add_input = [&](named_array& items) {
      check_apart(scratch, items);
      if (may_copy) copies.add_input(items);
    };
    std::ranges::for_each(job.nodes.arrays, add_input);
    for_each_guide(job, add_input);
    for (result& out : job.results) {
      check_apart(scratch, out.to);
      if (may_copy)
        copies.add_output(out.to, job.accumulates || (job.offsets && job.does == call_kind::scan));
    }
  }
  if (!job.source) job.source = std::make_shared<generated>(generate_source(job));
  plan chosen;
  if (from == nullptr || !job.segments.empty()) {
    chosen = launch(job, where, {.dry = on.plans_only, .from = from, .budgets = segment_budgets});
    if (from != nullptr) wait_for(where.stream);
  } else {
    chosen = job.batches > 1 ? launch_batches_and_wait(job, where, *from)
                             : launch_and_wait(job, where, *from);
  }
  copies.copy_back();
  return chosen;
}

}  // namespace detail::engine

bool formula::has_gpu() { return tilefold::has_gpu(); }

}  // namespace tilefold
