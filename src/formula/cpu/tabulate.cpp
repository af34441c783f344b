// Writes the interpreter's tiles to a matrix for each result.
#include <tilefold/cpu/row_tasks.hpp>

#include "calls.hpp"

namespace tilefold::detail::engine {

plan tabulate_on_cpu(const typed_call& job, const lane_order& way, const cpu_options& wanted) {
  const cpu_options options{threads_for_terms(job.rows, job.columns, wanted), wanted.dry};
  std::vector<walker> walkers = walkers_for(job, {job.term}, {}, way, options.threads);
  const int length = walkers[0].length();
  // The tasks' rows are the walker's outer index.
  const range outer{0, way.runs_down ? job.columns : job.rows};
  const range own{0, way.runs_down ? job.rows : job.columns};
  const block_tasks tasks({outer, own, greater<index_t>(task_terms / own.end, 64), 0}, 64 * length,
                          length);
  const plan chosen = tasks.describe(way.runs_down ? "table across" : "table", length, 0, options);

  std::array<bool, most_results> streams{};
  for (walker& tiles : walkers) {
    std::ranges::transform(job.results, streams.begin(), [&](const result& out) {
      return tiles.will_write(out, lesser<index_t>(own.end, tiles.window()));
    });
  }
  run_tasks(options.dry ? 0 : chosen.grid, chosen.threads, [&](index_t task) {
    walker& tiles = walkers[thread_number(chosen.threads)];
    range rows = tasks.rows_of(task);
    range columns = tasks.columns_of(task);
    if (way.runs_down) std::swap(rows, columns);
    tiles.walk(rows, columns, [&](strips layout, int) {
      with_number(job.term_kind(), [&]<class T>(T) {
        for (const result& out : job.results) {
          const int components = job.components(out);
          store_tile(layout, tiles(job.term).from<T>(job.part_of(out).first), components,
                     out.to.first<T>(), tile_strides::of(way, out, components), 0, tiles.ahead(),
                     streams[&out - job.results.data()]);
        }
      });
    });
    if (std::ranges::count(streams, true) > 0) end_streaming();
  });
  return chosen;
}

}  // namespace tilefold::detail::engine
