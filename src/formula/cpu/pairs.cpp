// Lists the pairs that pass a condition, once each row's have been counted.
#include "../call/blocks.hpp"
#include "fold_along.hpp"
#include "near_pairs.hpp"

namespace tilefold::detail::engine {
namespace {

/// The rows in a task, among which the cost of what depends on j alone is small.
constexpr index_t listed_rows = 64;

/// Writes the j of each lane that passes, as far as its row has room. It lies `offset(lane)` past
/// the strip's first.
template <class Offset>
void list_lanes(const flag* passes, const strip& run, range& room, index_t* listed,
                const Offset& offset) {
  if (fold_of_lanes(sum<flag>{}, run.count, [&](int k) { return passes[k]; }) == 0) return;
  for (int first = 0; first < run.count; first += screened_lanes) {
    screen_lanes(
        run.count - first, [&](int k) { return passes[first + k]; },
        [&](int k) {
          if (room.begin < room.end) listed[room.begin++] = run.first + offset(first + k);
        });
  }
}

/// Most rows are short, and each j of those counts out its place, with no branch on a value.
void sort_row(std::span<index_t> row) {
  constexpr int most_counted = 512;  // beyond which a plain sort is faster
  if (row.size() > most_counted) return std::sort(row.begin(), row.end());
  const auto count = static_cast<int>(row.size());
  int all[most_counted];
  std::ranges::copy(row, all);
  std::fill(all + count, all + round_up(count, 2 * simd_step), 0);
  widely_vectorised([&] {
    for (int first = 0; first < count; first += 2 * simd_step) {
      int places[2 * simd_step] = {};
      for (int n = 0; n < count; ++n)
        simd_each<2 * simd_step>(
            [&, own = all[n]](int k) { places[k] += int{own < all[first + k]}; });
      for (int n = first; n < lesser(first + 2 * simd_step, count); ++n)
        row[places[n - first]] = all[n];
    }
  });
}

/// Nothing if the block takes no tree, or if its data defeats one.
std::optional<plan> list_near(const typed_call& job, const execution_plan& chosen, range rows,
                              range columns, const cpu_options& options) {
  if (!takes_tree(job, chosen, rows, columns)) return {};
  const plan tasks = describe_near(job, chosen, rows, columns, walk_groups, options);
  if (options.dry) return tasks;
  std::vector<walker> walkers = walkers_for(job, {job.where}, {}, {}, tasks.threads);
  const auto near = near_pairs_for(job, chosen, rows, columns, walkers, options);
  if (!near->survey()) return {};
  const auto* const starts = job.starts.value().first<const index_t>() + rows.begin;
  auto* const listed = job.results[0].to.first<index_t>();

  run_tasks(tasks.grid, tasks.threads, [&](index_t task) {
    if (job.stops()) return;
    const int thread = thread_number(tasks.threads);
    const range groups{task * walk_groups, lesser((task + 1) * walk_groups, near->groups())};
    const std::span<const int> targets = near->targets(groups);
    range room[walk_targets];
    std::ranges::transform(targets, room, [&](int i) { return range{starts[i], starts[i + 1]}; });
    const auto take = [&](strips layout, int) {
      const flag* passes = walkers[thread](job.where).of<flag>();
      const int* sources = near->sources(thread);
      widely_vectorised([&] {
        for (const strip& run : layout) {
          list_lanes(passes, run, room[run.outer], listed, [&](int k) { return sources[k]; });
          passes += run.count;
          sources += run.count;
        }
      });
    };
    near->walk(groups, thread, {std::ref(take)});
    for (const range* left = room; const int i : targets) {
      sort_row({listed + starts[i], listed + left->begin});
      std::fill(listed + left->begin, listed + left->end, -1);
      ++left;
    }
  });
  return tasks;
}

}  // namespace

/// Where the data has changed since the count, a row is cut short or ends in -1.
plan pairs_on_cpu(const typed_call& job, const execution_plan& chosen, const cpu_options& options) {
  const lane_order way = std::get<cpu_schedule>(chosen.schedule).way;
  const visited_blocks blocks(job);
  const int most_threads = threads_for_terms(job.rows, job.columns, options);
  const index_t each = clamp<index_t>(job.rows / most_threads, 1, listed_rows);
  std::vector<std::pair<range, range>> tasks;
  std::optional<plan> by_tree;
  for (index_t s = 0; s < blocks.count(); ++s) {
    const range rows = blocks.rows(s);
    if (const std::optional<plan> own = list_near(job, chosen, rows, blocks.places(s), options)) {
      by_tree = own;
      continue;
    }
    for (index_t top = rows.begin; top < rows.end; top += each)
      tasks.push_back({{top, lesser(top + each, rows.end)}, blocks.places(s)});
  }
  const int threads = threads_for(std::ssize(tasks), most_threads);
  std::vector<walker> walkers = walkers_for(job, {job.where}, {}, way, threads);
  const auto* const starts = job.starts.value().first<const index_t>();
  auto* const listed = job.results[0].to.first<index_t>();

  run_tasks(options.dry ? 0 : std::ssize(tasks), threads, [&](index_t task) {
    walker& tiles = walkers[thread_number(threads)];
    const range rows = tasks[task].first;
    range room[listed_rows];
    for (index_t i = rows.begin; i < rows.end; ++i)
      room[i - rows.begin] = {starts[i], starts[i + 1]};
    const auto take = [&](strips layout, int) {
      const flag* passes = tiles(job.where).of<flag>();
      widely_vectorised([&] {
        for (const strip& run : layout) {
          list_lanes(passes, run, room[run.outer - rows.begin], listed, std::identity{});
          passes += run.count;
        }
      });
    };
    blocks.for_each_run(rows.begin, tasks[task].second,
                        [&](range columns) { tiles.walk(rows, columns, std::ref(take)); });
    for (const range left : std::span(room, rows.size()))
      std::fill(listed + left.begin, listed + left.end, -1);
  });
  return by_tree.value_or(plan{
      .executor = "cpu", .kernel = "pair list", .grid = std::ssize(tasks), .threads = threads});
}

}  // namespace tilefold::detail::engine
