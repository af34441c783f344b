// The kernel for all pairs. A thread keeps its targets in registers while the block walks the
// sources through shared memory, where each one is read once for all of a thread's targets.
#pragma once

#include "../block/for_each_tile.hpp"
#include "../core/sizes.hpp"
#include "partials.hpp"

namespace tilefold::detail {

/// 256 were 7% slower on an H100: more warps wait at each barrier.
inline constexpr int pair_threads = 128;

struct pair_shape {
  /// Sources in shared memory; 0 where not even one fits.
  int tile;
  /// Terms that reach the fold together, so that it can look at them all before touching its state.
  /// With 16, the 10 nearest took 1.5 times as long on an H100.
  int batch;
  /// On an H100, argmin took 6% longer with 2 targets a thread than with 4, and 13% longer with 8.
  int most_targets;

  TILEFOLD_HOST_DEVICE constexpr explicit pair_shape(const job_sizes& sizes)
      : tile(sizes.inner_bytes <= most_tile_bytes
                 ? power_of_two_below(most_tile_bytes / sizes.inner_bytes, 512)
                 : 0),
        batch(power_of_two_below(lesser(512 / sizes.inner_bytes, 64 / sizes.value_bytes), 8)),
        most_targets(power_of_two_below(
            lesser(512 / sizes.outer_bytes, 256 / sizes.accumulator_bytes), 4)) {}
};

template <int Count, int Targets, class Job>
TILEFOLD_DEVICE TILEFOLD_INLINE void add_sources(
    const Job& job, const typename Job::target_type (&targets)[Targets],
    accumulator<fold_of<Job>> (&totals)[Targets], const typename Job::source_type* sources,
    index_t first) {
  decltype(job.template term<on_device>(targets[0], sources[0])) terms[Targets][Count];
  repeat<Count>([&](int k) {
    using source_type = typename Job::source_type;
    const choose<sizeof(source_type) <= 32, source_type, const source_type&> source = sources[k];
    repeat<Targets>([&](int t) { terms[t][k] = job.template term<on_device>(targets[t], source); });
  });
  repeat<Targets>([&](int t) { add_terms(job.fold, totals[t].run, terms[t], first); });
}

/// Folds `columns` for the first of `rows`, `Targets` a thread, and calls `deliver(i, state)` for
/// each. The whole block must call this.
template <int Targets, int Tile, class Job, class Deliver>
TILEFOLD_DEVICE TILEFOLD_INLINE void fold_pairs(const Job& job, range rows, range columns,
                                                Deliver deliver) {
  const index_t first_target = rows.begin + thread_in_block();
  const index_t last_target = rows.end - 1;
  const auto target_index = [&](int t) { return first_target + index_t{t} * block_threads(); };

  typename Job::target_type targets[Targets];
  accumulator<fold_of<Job>> totals[Targets];
  repeat<Targets>([&](int t) {
    targets[t] = job.targets[lesser(target_index(t), last_target)];  // a real one, never padding
    totals[t].start(job.fold);
  });

  const range own =
      partners(job.targets, {rows.begin, rows.begin + index_t{Targets} * block_threads()}, columns);
  block::for_each_tile<Tile>(job.sources, own.begin, own.end, [&](const auto& tile, index_t first) {
    constexpr int batch = pair_shape(sizes_of<Job>()).batch;
    const int count = static_cast<int>(tile.size());
    int k = 0;
    TILEFOLD_ROLLED
    for (; k + batch <= count; k += batch) {
      add_sources<batch>(job, targets, totals, &tile[k], first + k);
    }
    if constexpr (batch > 1) {
      TILEFOLD_ROLLED
      for (; k < count; ++k) add_sources<1>(job, targets, totals, &tile[k], first + k);
    }
    repeat<Targets>([&](int t) { totals[t].end_run(job.fold); });
  });

  repeat<Targets>([&](int t) {
    if (target_index(t) <= last_target) deliver(target_index(t), totals[t].result(job.fold));
  });
}

/// Block (part, targets) folds `part_sources` sources for `Targets` targets a thread.
template <int Targets>
struct pairs_kernel {
  static constexpr const char* name = "tiles";
  static constexpr int most_threads = pair_threads;
  unsigned target_blocks;
  index_t part_sources;
  destination to;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const unsigned part = blockIdx.x / target_blocks;
    const index_t top = index_t{blockIdx.x - part * target_blocks} * block_threads() * Targets;
    const index_t begin = part * part_sources;
    fold_pairs<Targets, pair_shape(sizes_of<Job>()).tile>(
        job, {top, job.targets.size()}, {begin, lesser(begin + part_sources, job.sources.size())},
        [&](index_t i, const job_state<Job>& state) {
          to.deliver(job, i, static_cast<int>(part), state);
        });
  }
};

}  // namespace tilefold::detail
