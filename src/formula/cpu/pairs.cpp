// Lists the pairs that pass a condition, once each row's have been counted.
#include "../call/blocks.hpp"
#include "calls.hpp"
#include "fold_along.hpp"

namespace tilefold::detail::engine {
namespace {

/// The rows in a task, among which the cost of what depends on j alone is small.
constexpr index_t listed_rows = 64;

/// Writes the j of each lane that passes, as far as its row has room.
void list_lanes(const flag* passes, const strip& run, range& room, index_t* listed) {
  if (fold_of_lanes(sum<flag>{}, run.count, [&](int k) { return passes[k]; }) == 0) return;
  for (int first = 0; first < run.count; first += screened_lanes) {
    screen_lanes(
        run.count - first, [&](int k) { return passes[first + k]; },
        [&](int k) {
          if (room.begin < room.end) listed[room.begin++] = run.first + first + k;
        });
  }
}

}  // namespace

/// Where the data has changed since the count, a row is cut short or ends in -1.
plan pairs_on_cpu(const typed_call& job, const execution_plan& chosen, const cpu_options& options) {
  const lane_order& way = std::get<cpu_schedule>(chosen.schedule).way;
  const visited_blocks blocks(job);
  const int most_threads = threads_for_terms(job.rows, job.columns, options);
  const index_t each = clamp<index_t>(job.rows / most_threads, 1, listed_rows);
  std::vector<std::pair<range, range>> tasks;
  std::optional<plan> by_tree;
  for (index_t s = 0; s < blocks.count(); ++s) {
    const range rows = blocks.rows(s);
    if (const std::optional<plan> own =
            list_near_on_cpu(job, chosen, rows, blocks.places(s), options)) {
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
          list_lanes(passes, run, room[run.outer - rows.begin], listed);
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
