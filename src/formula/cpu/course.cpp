#include "course.hpp"

namespace tilefold::detail::engine {

course course_for(const request& job, index_t narrow) {
  if (job.offsets) return {};
  index_t lie_down = 0;  // bytes at [i, j] that are closer down a column than along a row
  index_t lie_along = 0;
  const auto count = [&](index_t down, index_t along, index_t bytes) {
    if (down != 0 && along != 0) (std::abs(down) < std::abs(along) ? lie_down : lie_along) += bytes;
  };
  for (const id n : job.nodes.needed_by(job.roots())) {
    const node& read = job.nodes[n];
    if (read.does != operation::element) continue;
    count(job.nodes.stride_of(n, index_i), job.nodes.stride_of(n, index_j),
          job.nodes.arrays[read.source].bytes() * read.components());
  }
  if (job.does == call_kind::scan || job.does == call_kind::tabulate) {
    const result& out = job.results[0];
    count(out.row_stride, out.column_stride, out.to.bytes() * job.components());
  }

  constexpr index_t few_sources = most_lanes / 2 + 1;  // with no matrix, a turn costs nothing
  if (narrow > 0 && lie_down + lie_along == 0) narrow = few_sources;
  const bool runs_down =
      narrow > 0 &&
      (lie_down > lie_along ? job.rows >= simd_step
                            : job.rows >= few_rows && job.columns < lesser(narrow, job.rows));
  const bool crosses = (runs_down ? lie_along : lie_down) > 0;
  const index_t segments = runs_down ? job.columns : job.rows;
  if (!crosses) return {runs_down};
  // A tile that holds every segment reads one stretch of memory.
  if (segments > 16 && segments <= 32) return {runs_down, static_cast<int>(segments), 32};
  if (runs_down && segments > 32 && segments <= 64) return {true, 64, 16};
  return {runs_down, static_cast<int>(clamp<index_t>(segments, 1, 16))};
}

bool shares_columns(const request& job) {
  return std::ranges::any_of(job.nodes.needed_by(job.roots()),
                             [&](id n) { return n != index_j && job.nodes[n].indices() == on_j; });
}

bool ignores_rows(const request& job) {
  return job.offsets && std::ranges::none_of(job.nodes.needed_by(job.roots()), [&](id n) {
           return (job.nodes[n].depends & on_i) != 0;
         });
}

}  // namespace tilefold::detail::engine
