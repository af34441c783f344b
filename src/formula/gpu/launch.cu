// Makes a call's job from the parts of device/parts.hpp, and runs the library's launch sequence on
// it.
#include "launch.hpp"

#include <tilefold/execute.hpp>
#include <tilefold/gpu/best_many.hpp>
#include <tilefold/gpu/near.hpp>
#include <tilefold/gpu/pair_list.hpp>
#include <tilefold/gpu/products.hpp>
#include <tilefold/gpu/scan.hpp>
#include <tilefold/gpu/scatter.hpp>
#include <tilefold/gpu/segments.hpp>
#include <tilefold/gpu/table.hpp>

#include "device/crossed.hpp"
#include "device/products_of.hpp"
#include "device/several_tables.hpp"
#include "device/space.hpp"
#include "launcher.hpp"

namespace tilefold::detail::engine {
namespace {

using code = formula_code;
using value = result_code::value;
template <class T>
using batch_sink = sink<T, batch_view<T>>;

outputs<result_code> outputs_of(const typed_call& job) {
  static_assert(outputs<result_code>::most == most_results);
  outputs<result_code> to{};
  for (std::size_t k = 0; k < job.results.size(); ++k) {
    to.data[k] = job.results[k].to.first<void>();
    to.strides[k] = job.results[k].row_stride;
    to.batch_strides[k] = job.results[k].to.batch_stride() / job.scalars(job.results[k]);
  }
  return to;
}

list_output results_of(const kept_lists& wanted) {
  const auto first = [](const result& out) {
    return batch_ptr<void>{out.to.first<void>(), out.to.batch_stride() * out.to.bytes()};
  };
  list_output to;
  if (const result* const out = wanted.values) {
    to.values = first(*out);
    to.value_stride = out->row_stride * wanted.shape.row_places();
  }
  if (const result* const out = wanted.indices) {
    to.indices = first(*out).as<index_t>();
    to.index_stride = out->row_stride * wanted.shape.row_places();
  }
  return to;
}

/// Calls `f(lists, first, row_stride)`, with their places among a row's states.
template <class F>
void for_each_order(const typed_call& job, const F& f) {
  const std::vector<kept_lists> all = job.lists();
  const index_t places = all[0].shape.row_places();
  for (index_t k = 0; k < std::ssize(all); ++k) f(all[k], k * places, std::ssize(all) * places);
}

/// Tiles are a warp high, unless that would leave them small.
template <class Job>
plan run_crossed(formula_launcher& launcher, const Job& job) {
  using kernel = crossed_table_kernel;
  const job_sizes sizes = launcher.sizes(job);
  const int area = kernel::area(sizes.value_bytes);
  const auto side = [](index_t extent, int element_bytes, int most) {
    return power_of_two_above(extent, lesser(kernel::side(element_bytes), most));
  };
  const int columns = side(job.columns.size(), sizes.inner_bytes,
                           area / side(job.rows.size(), sizes.outer_bytes, warp_lanes));
  const int rows = side(job.rows.size(), sizes.outer_bytes, area / columns);
  const kernel tiles{std::countr_zero(static_cast<unsigned>(rows)),
                     std::countr_zero(static_cast<unsigned>(columns)),
                     checked_grid(ceil_div(job.rows.size(), rows)),
                     checked_grid(ceil_div(job.columns.size(), columns))};
  plan chosen{.tile = rows + columns,
              .split = tiles.column_tiles,
              .grid = index_t{tiles.row_tiles} * tiles.column_tiles,
              .threads = kernel::most_threads};
  launcher.describe(chosen, tiles, job);
  launcher.run(tiles, job, chosen.grid, chosen.threads);
  return chosen;
}

/// Each block computes its columns' elements anew, so it takes as many rows as leave enough blocks.
template <class Job>
plan run_tables(formula_launcher& launcher, const Job& job) {
  constexpr int threads = tables_kernel::most_threads;
  constexpr index_t enough_blocks = 8192;
  constexpr int most_thread_rows = 32;  // on an H100, 128 took 6% longer and 8 took 2% longer
  const int lanes = power_of_two_above(job.columns.size(), threads);
  const index_t column_tiles = ceil_div(job.columns.size(), lanes);
  const index_t rows = clamp<index_t>(job.rows.size() * column_tiles / enough_blocks, 1,
                                      lesser(most_thread_rows * (threads / lanes), threads));
  const tables_kernel tiles{lanes, static_cast<int>(round_up(rows, threads / lanes)),
                            checked_grid(column_tiles)};
  plan chosen{.lanes = lanes,
              .tile = tiles.tile_rows,
              .split = column_tiles,
              .grid = ceil_div(job.rows.size(), tiles.tile_rows) * column_tiles,
              .threads = threads};
  launcher.describe(chosen, tiles, job);
  launcher.run(tiles, job, chosen.grid, chosen.threads);
  return chosen;
}

bins_plan bins_of(const typed_call& job, const job_sizes& sizes, const device_facts& device) {
  return plan_bins(sizes, job.rows * job.columns, job.bins, clamp<index_t>(job.width, 1, job.bins),
                   device);
}

class job_maker {
 public:
  job_maker(const typed_call& job, const execution_plan& chosen, const arguments& given,
            std::optional<double> tentative_share)
      : job_(job),
        chosen_(chosen),
        schedule_(std::get<gpu_schedule>(chosen.schedule)),
        given_(given),
        out_(job.results[0]),
        tentative_share_(tentative_share) {}

  plan run(formula_launcher& launcher) const {
    if (chosen_.products) return multiply(launcher, *chosen_.products);
    if (job_.is_scatter()) {
      return schedule_.job == gpu_schedule::form::pairs
                 ? scatter_pairs(launcher)
                 : scatter(launcher, streamed_along_j<code>{{given_, job_.columns}});
    }
    if (job_.operation == call_kind::tabulate) return tabulate(launcher);
    if (job_.operation == call_kind::pairs) return list_pairs(launcher);
    if (schedule_.job == gpu_schedule::form::pairs) {
      const all_pairs pairs{folding(), rows(), columns()};
      if (job_.carried) return fold_pairs(launcher, pairs_to_states{states(), rows(), columns()});
      if (chosen_.items == domain::all_pairs) return fold_pairs(launcher, pairs);
      if (job_.mask) return run_masked_segments(launcher, pairs, blocks());
      const auto direct = [&] { return run_segments(launcher, pairs, segments()); };
      return chosen_.near ? run_near(launcher, space(), tree_shape(), pairs, direct) : direct();
    }
    const dense_rows<code> table{
        {given_, job_.rows}, job_.columns, schedule_.is_transposed, chosen_.source->flat};
    if (job_.carried && !has_block_lists(job_)) return carry_rows(launcher, table);
    return job_.offsets ? along_rows(launcher, offset_rows<code>{table, view_of(*job_.offsets)})
                        : along_rows(launcher, table);
  }

 private:
  using fold = fold_from<result_code>;
  using pairs_to_states =
      pairs_job<along_i<code>, along_j<code>, view<partial<fold>>, term_of<code>, unfinished<fold>>;
  using all_pairs =
      pairs_job<along_i<code>, along_j<code>, outputs<result_code>, term_of<code>, fold>;

  along_i<code> rows() const { return {{given_, job_.rows}}; }
  along_j<code> columns() const { return {{given_, job_.columns}}; }
  static view<const code::given> view_of(const named_array& items) {
    return {items.first<code::given>(), items.shape[0], items.strides[0]};
  }
  template <class T>
  batch_ptr<T> output() const {
    return {out_.to.first<T>(), out_.to.batch_stride() * out_.to.bytes()};
  }
  batch_matrix<value> matrix() const {
    return {output<value>(), job_.offsets ? 1 : job_.rows, job_.columns, out_.row_stride,
            out_.column_stride};
  }
  table_job<along_i<code>, along_j<code>, value, term_of<code>, false, batch_matrix<value>>
  one_table() const {
    return {rows(), columns(), matrix(), {given_}};
  }
  pair_list_job<along_i<code>, along_j<code>, term_of<code>> pair_list() const {
    return {rows(),
            columns(),
            {given_},
            job_.starts.value().first<const index_t>(),
            out_.to.first<index_t>()};
  }
  fold own_fold() const { return {job_.first_column.value_or(0)}; }
  reduction<outputs<result_code>, term_of<code>, fold> folding() const {
    return {outputs_of(job_), {given_}, own_fold()};
  }
  reduction<view<partial<fold>>, term_of<code>, unfinished<fold>> states() const {
    return to_states(folding(), job_.carried.value().states, job_.rows, 0);
  }
  template <class Table>
  scan_job<Table, batch_matrix<value>, term_of<code>, fold> scan_of(const Table& table) const {
    return {{{matrix(), {given_}, {}}, table}, job_.direction};
  }

  space_of<code> space() const { return {{}, given_}; }
  near_shape tree_shape() const {
    const pruning& near = *chosen_.near;
    return {.targets = job_.rows,
            .sources = job_.columns,
            .scalar_bytes = lane_bytes(near.type),
            .axes = near.axes(),
            .measures = greater(static_cast<int>(near.boxes[index_j].size()), 1),
            .cell_bytes = chosen_.source->cell_bytes,
            .has_metric = near.metric_axes > 0,
            .has_bars = near.aim != goal::fixed,
            .shares_points = near.shares_points && job_.segments.empty(),
            .tolerance = job_.carried ? 0 : job_.tolerance,  // as pieces may cancel
            .is_forced = job_.method == method_kind::tree,
            .segments = job_.segments.empty() ? segment_list{} : segments(),
            .most_share = lesser(tentative_share_.value_or(1), near_shape{}.most_share),
            .is_tentative = tentative_share_.has_value()};
  }
  template <class Job>
  plan fold_pairs(formula_launcher& launcher, const Job& pairs) const {
    const auto direct = [&] { return run_tiles(launcher, pairs); };
    return chosen_.near ? run_near(launcher, space(), tree_shape(), pairs, direct) : direct();
  }
  plan scatter_pairs(formula_launcher& launcher) const {
    const paired<along_i<code>, along_j<code>> all{rows(), columns()};
    const auto direct = [&] { return scatter(launcher, all); };
    if (!chosen_.near) return direct();
    // A sort takes a key for every pair, and long windows take all of shared memory.
    const auto [privately, exactly] = bins_of(job_, chosen_.source->sizes, launcher.device());
    if (!job_.is_box() && (privately ? privately->way == lanes_apart::by_rotation : !exactly)) {
      if (tentative_share_) return {};
      plan chosen = direct();
      chosen.reason = "a tree takes neither so many bins of sums nor so wide a window";
      return chosen;
    }
    const auto near = [&](const gpu_tree& tree) {
      return scatter(launcher, near_items<along_i<code>, along_j<code>, space_of<code>>{
                                   all, {space(), tree, job_.is_box()}});
    };
    return with_tree(launcher, space(), tree_shape(), unchanged{}, near, direct);
  }

  plan multiply(formula_launcher& launcher, const product_plan& planned) const {
    const products_of<code> products{{}, given_};
    product_shape shape = planned.shape;
    if (current_architecture() < 80) shape.tensors = tensor_use::none;
    if (planned.vectors) {
      const bool is_softmax = job_.score != no_node;
      vector_output to{output<void>(), out_.row_stride * shape.vector_width, false};
      if (job_.carried) {
        const int state_bytes = chosen_.source->sizes.state_bytes;
        to = {{job_.carried->states, job_.rows * state_bytes},
              state_bytes / shape.scalar_bytes,
              true};
      }
      return weigh_vectors(launcher, products, shape,
                           pair_sides<along_i<code>, along_j<code>>{rows(), columns()}, to,
                           is_softmax);
    }
    if (job_.operation == call_kind::tabulate)
      return tabulate_products(launcher, products, shape, one_table());
    if (job_.operation == call_kind::pairs)
      return list_products(launcher, products, shape, pair_list());
    if (job_.carried)
      return fold_products(launcher, products, shape, pairs_to_states{states(), rows(), columns()});
    return fold_products(launcher, products, shape, all_pairs{folding(), rows(), columns()});
  }

  plan tabulate(formula_launcher& launcher) const {
    if (out_.part) {
      table_outputs<result_code> to{outputs_of(job_), {}};
      std::ranges::transform(job_.results, to.column_strides, &result::column_stride);
      return run_tables(launcher,
                        table_job<along_i<code>, along_j<code>, value, term_of<code>, false,
                                  table_outputs<result_code>>{rows(), columns(), to, {given_}});
    }
    const auto table = one_table();
    if (!schedule_.reads_matrix || schedule_.is_transposed == is_transposed(table.output) ||
        lesser(job_.rows, job_.columns) < crossed_table_kernel::fewest ||
        has_vectors(launcher.sizes(table)))
      return detail::run_on_gpu(launcher, table);
    return schedule_.is_transposed ? run_crossed(launcher, table)
                                   : run_crossed(launcher, table.transposed());
  }

  segment_offsets segments_of(id index, index_t extent) const {
    const named_array& given = job_.segments[index];
    return {given.data, given.strides[0], extent, given.dtype == type::int64};
  }

  segment_list segments() const {
    return {segments_of(index_i, job_.rows), segments_of(index_j, job_.columns),
            job_.segments[0].shape[0] - 1};
  }

  segment_blocks blocks() const {
    if (!job_.mask) return {segments()};
    const named_array& mask = *job_.mask;
    return {segments(),
            {mask.first<const unsigned char>(), mask.shape[1], mask.strides[0], mask.strides[1]},
            true};
  }

  plan list_pairs(formula_launcher& launcher) const {
    const auto list = pair_list();
    const auto direct = [&] {
      return job_.segments.empty() ? run_pair_list(launcher, list, single_block{job_.rows})
                                   : run_pair_list(launcher, list, blocks());
    };
    return chosen_.near ? run_near_list(launcher, space(), tree_shape(), list, direct) : direct();
  }

  template <class Table>
  plan keep_lists(formula_launcher& launcher, const Table& table) const {
    plan chosen;
    for_each_order(job_, [&](const kept_lists& wanted, index_t first, index_t row_stride) {
      const scratch_scope scope(launcher.arena());
      best_many_job<Table, term_of<code>, value> best{table, {given_}, wanted.shape};
      if (!job_.segments.empty()) best.segments = segments();
      best.first_index = job_.first_column.value_or(0);
      list_output to = results_of(wanted);
      if (job_.carried)
        to = {static_cast<char*>(job_.carried->states) + first * listed_bytes, row_stride};
      const int bytes = lane_bytes(job_.term_kind());
      const auto direct = [&] { return run_best_many(launcher, best, bytes, to); };
      if constexpr (!is_ragged<Table>) {
        if (chosen_.near) {
          chosen = run_near_best(launcher, space(), tree_shape(), best, bytes, to, direct);
          return;
        }
      }
      chosen = direct();
    });
    return chosen;
  }

  template <class Table>
  plan along_rows(formula_launcher& launcher, const Table& table) const {
    if (has_block_lists(job_)) return keep_lists(launcher, table);
    if (job_.operation == call_kind::reduce) {
      return detail::run_on_gpu(
          launcher, rows_job<Table, outputs<result_code>, term_of<code>, fold>{folding(), table});
    }
    return detail::run_on_gpu(launcher, scan_of(table));
  }
  plan carry_rows(formula_launcher& launcher, const dense_rows<code>& table) const {
    if (job_.operation == call_kind::reduce) {
      return detail::run_on_gpu(
          launcher,
          rows_job<dense_rows<code>, view<partial<fold>>, term_of<code>, unfinished<fold>>{states(),
                                                                                           table});
    }
    const auto [carried, pass] = job_.carried.value();
    return detail::run_on_gpu(launcher, piece_of(scan_of(table), pass, carried, 1, 0));
  }

  template <class T, class Items, class Rule, class Pulse>
  plan fill(formula_launcher& launcher, const Items& items, const Rule& rule,
            const Pulse& pulse) const {
    const batch_sink<T> bins{{output<T>(), job_.bins, out_.row_stride}, job_.accumulates};
    return detail::run_on_gpu(launcher,
                              scatter_job<Items, key_of<code>, Rule, Pulse, T, batch_view<T>>{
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
    if (job_.operation == call_kind::histogram) return histogram(launcher, items, job_.even);
    const window_rule rule{job_.bins, job_.width};
    return job_.is_box() ? fill<value>(launcher, items, rule, box_of<code>{given_})
                         : fill<value>(launcher, items, rule, term_of<code>{given_});
  }

  const typed_call& job_;
  const execution_plan& chosen_;
  const gpu_schedule& schedule_;
  const arguments& given_;
  const result& out_;
  std::optional<double> tentative_share_;
};

arguments arguments_from(std::span<const index_t> words) {
  arguments some{};
  for (index_t k = 0; k < lesser<index_t>(std::ssize(words), arguments::capacity); ++k)
    some.words[k].integer = words[k];
  return some;
}

/// Starts on a kernel that the call is likely to have, but that a sequence names only after it has
/// waited for its main one.
void expect_second_kernel(const typed_call& job, const job_sizes& sizes,
                          const formula_launcher& launcher) {
  if (job.is_scatter() && !job.is_box() && bins_of(job, sizes, launcher.device()).privately)
    launcher.expect<collect_kernel, collect_job<batch_sink<value>, whole_slots<value>>>();
  if (job.operation == call_kind::scan && !job.offsets && !job.is_transposed() &&
      job.columns > scan_shape(sizes).capacity)
    launcher.expect<each_kernel, clear_words<flagged_word>>();
}

/// A sequence waits for each kernel that it plans with. So this compiles those of the visit to all
/// pairs, while another thread waits for the tree's.
void compile_direct(const typed_call& job, execution_plan chosen, const launch_options& options) {
  chosen.near = nullptr;
  formula_launcher launcher(options.stream, {}, true,
                            formula_kernels(*chosen.source, job.batches > 1), job.batches);
  launcher.limit_partials(options.most_partial_bytes);
  std::vector<std::future<void>> compiling;
  launcher.compile_ahead_in(&compiling);
  launcher.run_sequence([&] { return job_maker(job, chosen, {}, {}).run(launcher); });
}

/// Returns the job's arguments, after the passes that put in scratch what all batches read from
/// there: the arguments that a kernel's parameters cannot hold, and what is hoisted for each j.
arguments store_arguments(formula_launcher& launcher, const typed_call& job,
                          const generated& source) {
  constexpr int direct = arguments::capacity - 1;
  const std::span<const index_t> words = source.arguments.words;
  const auto column_bytes = static_cast<int>(source.column_bytes);
  arguments given = arguments_from(words);
  launcher.without_batches([&] {
    auto* const columns = take_scratch<code::of_j>(launcher, job.columns, column_bytes).first();
    if (column_bytes > 0) given.words[0].pointer = columns;
    if (const index_t count = std::ssize(words) - direct; count > 0) {
      word* const rest = take_scratch<word>(launcher, count).first();
      given.words[direct].pointer = rest;
      for (index_t k = 0; k < count; k += arguments::capacity) {
        run_each(launcher, store_words{arguments_from(words.subspan(direct + k)), rest + k},
                 lesser<index_t>(count - k, arguments::capacity));
      }
    }
    if (column_bytes > 0)
      run_each(launcher, store_along_j<code>{{{given, job.columns}}, columns}, job.columns);
  });
  return given;
}

}  // namespace

void launch(const typed_call& job, const carry& step, cudaStream_t stream) {
  generated source = generate_results(job);
  formula_launcher launcher(stream, {}, false, formula_kernels(source));
  using fold = fold_from<result_code>;
  if (job.operation == call_kind::scan) {
    run_each(launcher, carry_step<no_output, fold>{step, {}, {}}, job.rows);
  } else if (has_block_lists(job)) {
    for_each_order(job, [&](const kept_lists& wanted, index_t first, index_t row_stride) {
      run_each(launcher,
               carry_lists<result_code::value>{wanted.shape, step, first, row_stride,
                                               results_of(wanted)},
               job.rows * wanted.shape.components);
    });
  } else {
    run_each(launcher, carry_step<outputs<result_code>, fold>{step, outputs_of(job), {}}, job.rows);
  }
}

plan launch(const typed_call& job, const execution_plan& chosen, const launch_options& options) {
  generated& source = *chosen.source;
  if (chosen.near) chosen.near->update(job);
  if (chosen.products) chosen.products->nodes.follow(job.nodes);
  source.arguments.update(chosen.nodes_of(job));
  formula_launcher launcher(options.stream, options.scratch, options.dry,
                            formula_kernels(source, job.batches > 1), job.batches);
  launcher.limit_partials(options.most_partial_bytes);
  std::vector<std::future<void>> compiling;
  const bool is_first = (options.compiles || !options.dry) && !std::exchange(source.has_run, true);
  if (is_first && chosen.near && job.method != method_kind::tree)
    compiling.push_back(on_another_thread([&] { compile_direct(job, chosen, options); }));
  return launcher.run_sequence([&] {
    launcher.compile_ahead_in(is_first && launcher.dry() ? &compiling : nullptr);
    if (is_first) expect_second_kernel(job, source.sizes, launcher);
    const arguments given = store_arguments(launcher, job, source);
    return job_maker(job, chosen, given, options.tentative_share).run(launcher);
  });
}

}  // namespace tilefold::detail::engine
