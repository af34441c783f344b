// Cuts a reduction into tasks, which walk tiles into a reducer for each fold.
#include "../call/blocks.hpp"
#include "reducer_of.hpp"
#include "screened.hpp"

namespace tilefold::detail::engine {
namespace {

/// Up to here the best stay sorted in a fold's state. More are gathered, as keep_many.cpp does.
constexpr int few_kept = 16;

template <class T>
std::unique_ptr<reducer> reducer_for(const typed_call& job, const result& out) {
  const auto with = [&]<class Fold>(Fold) -> std::unique_ptr<reducer> {
    return std::make_unique<reducer_of<Fold>>(job, out);
  };
  if (job.keep > 0)
    return has(out.fold, picks_least) ? with(smallest<T, few_kept>{})
                                      : with(largest<T, few_kept>{});
  if constexpr (real<T>) {
    if (job.weight != no_node) return weighted_reducer_for(job, out);
    if (job.score != no_node) return with(softmax_mean<T>{});
  }
  return with_fold<T>(out.fold, with);
}

index_t rows_in_task(range columns) {
  constexpr index_t sharing_rows = 64;  // among which the cost of what depends on j alone is small
  return greater(task_terms / (columns.end - columns.begin + 1), sharing_rows);
}

/// As many as leave a few threads some work.
index_t product_task_rows(const typed_call& job) {
  constexpr index_t some_tasks = 16;
  const index_t windows = ceil_div(greater<index_t>(job.columns, 1), most_lanes);
  return round_up(ceil_div(job.rows, ceil_div(some_tasks, lesser(windows, some_tasks))), 64);
}

/// Blocks of a segment's rows are tasks. A segment with many sources is split like a call of its
/// own. A task's columns are places among its segment's.
template <class RunTask, class RunBlocks>
plan run_segments(const typed_call& job, const execution_plan& planned,
                  const visited_blocks& blocks, int most_rows, const cpu_options& options,
                  const RunTask& run_task, const RunBlocks& run_blocks) {
  std::vector<std::pair<range, range>> tasks;
  std::vector<task_shape> wide;
  plan by_trees;
  const auto add = [&](range rows, range columns) {
    if (const std::optional<plan> own = reduce_near_on_cpu(job, planned, rows, columns, options)) {
      by_trees = own->scratch_bytes > by_trees.scratch_bytes ? *own : by_trees;
      return;
    }
    if (rows.begin < rows.end && columns.end - columns.begin > task_terms / 4)
      return wide.push_back({rows, columns, rows_in_task(columns), 0});
    const index_t each = lesser<index_t>(rows_in_task(columns), most_rows);
    for (index_t top = rows.begin; top < rows.end; top += each)
      tasks.push_back({{top, lesser(top + each, rows.end)}, columns});
  };
  add({0, blocks.all_rows().begin}, {});
  for (index_t s = 0; s < blocks.count(); ++s) add(blocks.rows(s), blocks.places(s));
  add({blocks.all_rows().end, job.rows}, {});

  plan chosen{.executor = "cpu", .kernel = "segments", .grid = std::ssize(tasks)};
  const int threads = threads_for(chosen.grid, options.threads);
  run_tasks(options.dry ? 0 : chosen.grid, threads, [&](index_t task) {
    run_task(tasks[task].first, tasks[task].second, 0, thread_number(threads));
  });
  for (const task_shape& shape : wide) chosen.grid += run_blocks(shape).grid;
  chosen.threads = threads_for(chosen.grid, options.threads);
  return by_trees.grid > 0 ? by_trees : chosen;
}

/// The first offset that is at least `least`. A search by halves would miss the cache at each step.
const index_t* first_from(const index_t* next, const index_t* end, index_t least) {
  constexpr index_t line = 8;
  while (end - next > line && next[line - 1] < least) next += line;
  return next + std::count_if(next, next + lesser(end - next, line),
                              [&](index_t offset) { return offset < least; });
}

/// The columns that a part of a split row is a multiple of. Each part starts afresh, which costs a
/// fold that selects the most, so that has longer parts where rows are many.
index_t part_unit(const typed_call& job, int length, bool multiplies) {
  if (job.keep > few_kept) return round_up(index_t{256} * job.keep, length);
  const bool selects = job.keep > 0 || has(job.results[0].fold, gives_index);
  return selects && job.segments.empty() && !job.offsets
             ? length * clamp<index_t>(job.rows / (multiplies ? 32 : 512), 1, 16)
             : length;
}

}  // namespace

reducer_list reducers_for(const typed_call& job, bool keeps_lists) {
  reducer_list folds;
  if (job.keep > 0 && (job.keep > few_kept || keeps_lists)) {
    for (const kept_lists& wanted : job.lists()) folds.push_back(list_reducer_for(job, wanted));
  } else {
    for (const result& out : job.results) {
      folds.push_back(
          with_number(job.term_kind(), [&]<class T>(T) { return reducer_for<T>(job, out); }));
    }
  }
  state_sizes all{};
  for (const auto& fold : folds) {
    fold->place.before = all;
    all = {all.state + fold->row_sizes().state, all.total + fold->row_sizes().total};
  }
  for (const auto& fold : folds) fold->place.of_row = all;
  return folds;
}

state_sizes reduction_sizes(const typed_call& job) {
  return reducers_for(job, true)[0]->place.of_row;
}

void advance_reduction(const typed_call& job, const carry& step, const cpu_options& options) {
  const auto moved = []<class T>(T* first, index_t bytes) -> T* {
    return first == nullptr ? nullptr : const_cast<char*>(static_cast<const char*>(first)) + bytes;
  };
  for (const auto& fold : reducers_for(job, true)) {
    const auto advance_row = [&](index_t i) {
      fold->advance(i, {moved(step.totals, fold->place.total(i)), step.starts,
                        moved(step.states, fold->place.state(i)),
                        moved(step.so_far, fold->place.state(i)), step.finishes});
    };
    run_each(options, advance_row, job.rows);
  }
}

plan reduce_on_cpu(const typed_call& job, const execution_plan& planned,
                   std::span<const index_t> offsets, const cpu_options& wanted) {
  const cpu_options options{offsets.empty() ? threads_for_terms(job.rows, job.columns, wanted)
                                            : threads_for_terms(1, job.rows + job.columns, wanted),
                            wanted.dry, wanted.abandoned};
  if (planned.items == domain::all_pairs) {
    if (const auto by_tree =
            reduce_near_on_cpu(job, planned, {0, job.rows}, {0, job.columns}, options))
      return *by_tree;
  }
  const auto& [way, value, partner, vectors, shares_columns, ignores_rows, screens] =
      std::get<cpu_schedule>(planned.schedule);
  const bool multiplies = vectors || !way.contractions.empty();
  const auto reducers = reducers_for(job, job.carried.has_value() || multiplies);
  const bool is_flat = ignores_rows && std::ranges::all_of(reducers, &reducer::adds_rows);
  std::vector<walker> walkers = walkers_for(
      job, {value, job.where, partner}, is_flat ? offsets.first(0) : offsets, way, options.threads,
      vectors ? vectors->of_j : no_node, vectors ? vectors->of_i : no_node);
  const int length = walkers[0].length();
  // A matrix product sums a tile's columns before they join a lane's chain, so its runs are longer.
  const index_t run = vectors ? 2 * lane_run * weighted_columns : lane_run;
  index_t state_bytes = 0;
  for (const auto& fold : reducers) {
    state_bytes += fold->state_bytes();
    fold->runs_down = way.runs_down;
  }
  // A tile touches little of a long list, so more rows can share what depends on j alone.
  const index_t touched_bytes = job.keep > few_kept ? state_bytes / 16 : state_bytes;
  // Matrix products turn each column's vectors once for all the rows of a task.
  const int most_rows = multiplies ? (vectors ? 256 : 512)
                        : way.runs_down || is_flat
                            ? greater(power_of_two_below(262144 / state_bytes, 4096), simd_step)
                            : task_rows_for(touched_bytes);

  const auto screen = screens ? screen_for(job, planned.distance.value()) : nullptr;
  std::vector<double> limits(screens ? index_t{options.threads} * most_rows : 0);

  const visited_blocks blocks(job);

  const auto run_task = [&](range rows, range columns, index_t part, int thread) {
    walker& tiles = walkers[thread];
    double* const own_limits = limits.data() + (screens ? index_t{thread} * most_rows : 0);
    std::fill_n(own_limits, screens ? rows.size() : 0, HUGE_VAL);
    const auto add_terms = [&](strips layout, const tile_terms& terms) {
      for (const auto& fold : reducers) fold->add(thread, rows.begin, layout, terms);
    };
    const index_t* next_cut = is_flat ? &offsets[rows.begin + 1] : nullptr;
    const auto add = [&](strips layout, int count) {
      const flag* const present = job.where == no_node ? nullptr : tiles(job.where).of<flag>();
      if (vectors) {
        lanes of_j = tiles.outer()[vectors->of_j];
        of_j.data += index_t{layout[0].outer_lane} * lane_bytes(job.term_kind());
        return reducers[0]->add_product(
            thread, layout[0].first - rows.begin,
            {layout[0].count, static_cast<int>(layout.size()), job.components(), tiles(value),
             present, of_j, vectors->of_i == no_node ? lanes{} : tiles.own()[vectors->of_i],
             vectors->negates});
      }
      const bool weighs_column = way.runs_down && layout.size() == 1 && job.weight != no_node;
      const lanes partners = weighs_column        ? tiles.inner()[partner]
                             : partner != no_node ? tiles(partner)
                                                  : lanes{};
      const tile_terms terms{tiles(value), partners, present, count, tiles.ahead()};
      if (screens)
        return screen(tiles.inner(), terms, layout, rows.begin, own_limits, std::ref(add_terms));
      if (!is_flat) return add_terms(layout, terms);
      const index_t first = layout[0].first;
      const index_t* const from = first_from(next_cut, &offsets[rows.end], first + 1);
      next_cut = first_from(from, &offsets[rows.end], first + count);
      for (const auto& fold : reducers)
        fold->add_rows(thread, from - &offsets[rows.begin + 1], first, {from, next_cut}, terms);
    };
    if (is_flat)
      columns = {greater(columns.begin, offsets[rows.begin]),
                 lesser(columns.end, offsets[rows.end])};
    for (const auto& fold : reducers) fold->start(thread, rows);
    for (; way.runs_down && columns.end - columns.begin > run && !job.stops();
         columns.begin += run) {
      tiles.walk(rows, {columns.begin, columns.begin + run}, std::ref(add));
      for (const auto& fold : reducers) fold->end_run(thread, rows);
    }
    blocks.for_each_run(rows.begin, columns, [&](range some) {
      tiles.walk(is_flat ? range{0, 1} : rows, some, std::ref(add));
    });
    for (const auto& fold : reducers) fold->end(thread, rows, part);
  };
  const auto run_blocks = [&](const task_shape& shape) {
    index_t unit = way.runs_down ? run : part_unit(job, length, multiplies);
    if (vectors) {  // whose parts each leave a long state
      const index_t parts = ceil_div(enough_tasks / 4, ceil_div(job.rows, shape.task_rows));
      unit *= clamp<index_t>(job.columns / (parts * unit), 1, 1 << 16);
    }
    const block_tasks tasks(shape, most_rows, static_cast<int>(unit));
    const char* const name = way.runs_down              ? "across"
                             : job.columns > length / 2 ? "tiles"
                                                        : "packed";
    const plan chosen = tasks.describe(name, length, state_bytes, options);
    if (options.dry) return chosen;
    for (const auto& fold : reducers)
      fold->prepare(chosen.threads, tasks.task_rows, shape.rows, tasks.parts);
    run_tasks(chosen.grid, chosen.threads, [&](index_t task) {
      run_task(tasks.rows_of(task), tasks.columns_of(task), task % tasks.parts,
               thread_number(chosen.threads));
    });
    for (const auto& fold : reducers) fold->merge();
    return chosen;
  };

  const range columns{0, job.columns};
  if (planned.items == domain::all_pairs) {
    const bool are_apart = !way.runs_down && way.abreast == 1 && !shares_columns;
    const int unit = way.runs_down ? length : 1;
    const index_t task_rows = multiplies ? lesser<index_t>(product_task_rows(job), most_rows)
                              : are_apart
                                  ? ceil_div(task_terms, job.columns + 1)  // one stretch of memory
                                  : round_up(rows_in_task(columns), unit);
    return run_blocks({{0, job.rows}, columns, task_rows, 0});
  }
  for (const auto& fold : reducers) fold->prepare(options.threads, most_rows, {}, 1);
  if (!job.segments.empty())
    return run_segments(job, planned, blocks, most_rows, options, run_task, run_blocks);
  return run_ragged_tasks(
      ragged(counting{job.columns}, offsets), most_rows, length, options,
      [&](range rows, int thread) { run_task(rows, columns, 0, thread); }, run_blocks);
}

}  // namespace tilefold::detail::engine
