// Makes a call's job from the parts of device/parts.hpp, and runs the library's launch sequence on
// it.
#include <ostream>
#include <tilefold/execute.hpp>
#include <tilefold/gpu/cub.hpp>
#include <tilefold/gpu/scan.hpp>
#include <tilefold/gpu/scatter.hpp>
#include <tilefold/gpu/table.hpp>

#include "../slices.hpp"
#include "kernels.hpp"
#include "mirror.hpp"

namespace tilefold {
namespace detail::engine {
namespace {

using formula_launcher = basic_launcher<formula_kernels>;
using code = formula_code;
using value = result_code::value;

class job_maker {
 public:
  /// The job is a slice, which starts at this i, or in a scatter with no i, at this j.
  job_maker(const request& job, const generated& source, const arguments& given, index_t first)
      : job_(job), source_(source), given_(given), first_(first), out_(job.results[0]) {}

  plan run(formula_launcher& launcher) const {
    if (job_.is_scatter()) {
      return source_.pairs
                 ? scatter(launcher, paired<along_i<code>, along_j<code>>{rows(), columns()})
                 : scatter(launcher, streamed_along_j<code>{{given_, job_.columns}, first_});
    }
    if (job_.does == call_kind::tabulate) {
      return detail::run_on_gpu(launcher,
                                table_job<along_i<code>, along_j<code>, value, term_of<code>>{
                                    rows(), columns(), matrix(), {given_}});
    }
    if (source_.pairs) {
      return run_tiles(
          launcher,
          pairs_job<along_i<code>, along_j<code>, outputs<result_code>, term_of<code>, fold>{
              folding(), rows(), columns()});
    }
    const dense_rows<code> table{
        {given_, job_.rows}, job_.columns, source_.transposed, source_.flat};
    return job_.offsets ? along_rows(launcher, offset_rows<code>{table, view_of(*job_.offsets)})
                        : along_rows(launcher, table);
  }

 private:
  using fold = fold_from<result_code>;

  along_i<code> rows() const { return {{given_, job_.rows}, first_}; }
  along_j<code> columns() const { return {{given_, job_.columns}}; }
  static view<const code::given> view_of(const named_array& items) {
    return {items.first<code::given>(), items.shape[0], items.strides[0]};
  }
  matrix_view<value> matrix() const {
    return {out_.to.first<value>(), job_.offsets ? 1 : job_.rows, job_.columns, out_.row_stride,
            out_.column_stride};
  }
  reduction<outputs<result_code>, term_of<code>, fold> folding() const {
    outputs<result_code> to{};
    for (std::size_t k = 0; k < job_.results.size(); ++k) {
      to.data[k] = job_.results[k].to.first<void>();
      to.strides[k] = job_.results[k].row_stride;
    }
    return {to, {given_}, {}};
  }

  template <class Table>
  plan along_rows(formula_launcher& launcher, const Table& table) const {
    if (job_.does == call_kind::reduce) {
      return detail::run_on_gpu(
          launcher, rows_job<Table, outputs<result_code>, term_of<code>, fold>{folding(), table});
    }
    return detail::run_on_gpu(launcher, scan_job<Table, matrix_view<value>, term_of<code>, fold>{
                                            {{matrix(), {given_}, {}}, table}, job_.direction});
  }

  template <class T, class Items, class Rule, class Pulse>
  plan fill(formula_launcher& launcher, const Items& items, const Rule& rule,
            const Pulse& pulse) const {
    const sink<T> bins{{out_.to.first<T>(), job_.bins, out_.row_stride}, job_.accumulates};
    return detail::run_on_gpu(launcher, scatter_job<Items, key_of<code>, Rule, Pulse, T>{
                                            items, {given_}, rule, pulse, bins});
  }
  template <class Items, class Rule>
  plan histogram(formula_launcher& launcher, const Items& items, const Rule& rule) const {
    return job_.is_box() ? fill<index_t>(launcher, items, rule, box<index_t>{1})
                         : fill<value>(launcher, items, rule, weight<term_of<code>>{{given_}});
  }
  template <class Items>
  plan scatter(formula_launcher& launcher, const Items& items) const {
    if (job_.edges)
      return histogram(launcher, items,
                       edges_rule<view<const code::given>>{job_.bins, view_of(*job_.edges)});
    if (job_.does == call_kind::histogram) return histogram(launcher, items, job_.even);
    const window_rule rule{job_.bins, job_.width};
    return job_.is_box() ? fill<value>(launcher, items, rule, box_of<code>{given_})
                         : fill<value>(launcher, items, rule, term_of<code>{given_});
  }

  const request& job_;
  const generated& source_;
  const arguments& given_;
  index_t first_;
  const result& out_;
};

arguments arguments_from(std::span<const index_t> words) {
  arguments some{};
  for (index_t k = 0; k < lesser<index_t>(std::ssize(words), arguments::capacity); ++k)
    some.words[k].integer = words[k];
  return some;
}

/// What must be in device memory before the job starts takes the front of the scratch.
plan launch(const request& job, generated& source, const gpu& on, bool dry, index_t first = 0) {
  view<char> lent = scratch_of(on);
  const formula_kernels kernels(source);
  formula_launcher ahead(on.stream, lent, dry, kernels);
  std::vector<index_t>& words = source.arguments.words;
  constexpr int direct = arguments::capacity - 1;
  scratch_layout layout;
  const auto columns = layout.add<code::of_j>(source.column_bytes > 0 ? job.columns : 0,
                                              static_cast<int>(source.column_bytes));
  const auto rest = layout.add<word>(greater<index_t>(std::ssize(words) - direct, 0));
  plan before;
  const bool runs = layout.take(ahead, before);
  if (runs && source.column_bytes > 0) words[0] = bit_cast<index_t>(layout[columns].data());
  arguments given = arguments_from(words);
  if (runs && before.scratch_bytes > 0) {
    given.words[direct].pointer = layout[rest].data();
    for (index_t k = 0; k < rest.count; k += arguments::capacity) {
      run_each(ahead,
               store_words{arguments_from(std::span(words).subspan(direct + k)), &layout[rest][k]},
               lesser<index_t>(rest.count - k, arguments::capacity));
    }
    run_each(ahead, store_along_j<code>{{{given, job.columns}}, layout[columns].data()},
             columns.count);
    if (lent.data() != nullptr)
      lent = {lent.data() + before.scratch_bytes, lent.size() - before.scratch_bytes};
  }
  formula_launcher launcher(on.stream, lent, dry, kernels);
  plan chosen = job_maker(job, source, given, first).run(launcher);
  chosen.scratch_bytes += before.scratch_bytes;
  return chosen;
}

/// Only pairs and pulses make a call much longer than it takes to read its input.
slices slices_of(const request& job, const caller* from) {
  const bool is_wide = std::ranges::any_of(job.nodes.needed_by(job.roots()), [&](id n) {
    return job.nodes[n].type == kind::float64 && job.nodes[n].indices() != 0;
  });
  const double budgets = job.item_cost() * (is_wide ? float64_cost / 2 : 1) / gpu_slice_cost;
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
    const plan chosen = launch(slice, *job.source, on, false, own.begin);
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
    const plan chosen = launch(slice, *job.source, on, false, own.begin);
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
  const plan chosen = !all.are_several() ? launch(job, *job.source, on, false)
                      : job.is_scatter() ? scatter_in_slices(job, all, on, from)
                                         : reduce_in_slices(job, all, on, from);
  wait_for(on.stream);
  return chosen;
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
  mirror copies(where.stream);
  if (!on.plans_only) {
    const named_array scratch = checked_scratch(where);
    if (job.offsets && is_on_host(*job.offsets)) job.host_offsets();
    if (job.edges && is_on_host(*job.edges)) {
      with_number(job.edge_kind(), [&]<class Edge>(Edge) { job.host_edges<Edge>(); });
    }
    const bool may_copy = on.caller == nullptr || on.caller->waits;
    const auto add_input = [&](named_array& items) {
      check_apart(scratch, items);
      if (may_copy) copies.add_input(items);
    };
    std::ranges::for_each(job.nodes.arrays, add_input);
    if (job.offsets) add_input(*job.offsets);
    if (job.edges) add_input(*job.edges);
    for (result& out : job.results) {
      check_apart(scratch, out.to);
      if (may_copy)
        copies.add_output(out.to, job.accumulates || (job.offsets && job.does == call_kind::scan));
    }
  }
  if (!job.source) job.source = std::make_shared<generated>(generate_source(job));
  job.source->arguments.update(job.nodes);
  const caller* const from = waiting_caller(on);
  const plan chosen = from != nullptr ? launch_and_wait(job, where, *from)
                                      : launch(job, *job.source, where, on.plans_only);
  copies.copy_back();
  return chosen;
}

}  // namespace detail::engine

bool formula::has_gpu() { return tilefold::has_gpu(); }

}  // namespace tilefold
