// The kernel for all pairs. A thread keeps its targets in registers while the block walks the
// sources through shared memory, where each one is read once for all of a thread's targets.
#pragma once

#include "../block/for_each_tile.hpp"
#include "partials.hpp"

namespace tilefold::detail {

#ifndef TF_T
#define TF_T 4
#endif
#ifndef TF_B
#define TF_B 8
#endif
#ifndef TF_PT
#define TF_PT 128
#endif
#ifndef TF_SB
#define TF_SB 256
#endif
#ifndef TF_BB
#define TF_BB 512
#endif
inline constexpr int pair_threads = TF_PT;

template <class Job>
struct pair_shape {
  static constexpr int source_bytes = bytes_of<typename Job::source_type>;
  static constexpr int state_bytes = bytes_of<accumulator<fold_of<Job>>>;
  /// Whether a tile can hold a source at all.
  static constexpr bool tiles = source_bytes <= 16384;
  static constexpr int tile = power_of_two_below(16384 / source_bytes, 512);
  /// Terms that reach the fold together, so that it can look at them all before touching its state.
  static constexpr int batch = power_of_two_below(
      lesser(TF_BB / source_bytes, 128 / bytes_of<value_of<fold_of<Job>>>), TF_B);
  static constexpr int most_targets = power_of_two_below(
      lesser(512 / bytes_of<typename Job::target_type>, TF_SB / state_bytes), TF_T);
};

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
    const index_t first_target =
        index_t{blockIdx.x - part * target_blocks} * block_threads() * Targets + thread_in_block();
    const index_t last_target = job.targets.size() - 1;
    const auto target_index = [&](int t) { return first_target + index_t{t} * block_threads(); };

    typename Job::target_type targets[Targets];
    accumulator<fold_of<Job>> totals[Targets];
    repeat<Targets>([&](int t) {
      targets[t] = job.targets[lesser(target_index(t), last_target)];  // a real one, never padding
      totals[t].start(job.fold);
    });

    const index_t begin = part * part_sources;
    block::for_each_tile<pair_shape<Job>::tile>(
        job.sources, begin, lesser(begin + part_sources, job.sources.size()),
        [&](const auto& tile, index_t first) {
          constexpr int batch = pair_shape<Job>::batch;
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
      if (target_index(t) > last_target) return;
      to.deliver(job, target_index(t), static_cast<int>(part), totals[t].result(job.fold));
    });
  }

 private:
  template <int Count, class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE static void add_sources(
      const Job& job, const typename Job::target_type (&targets)[Targets],
      accumulator<fold_of<Job>> (&totals)[Targets], const typename Job::source_type* sources,
      index_t first) {
    decltype(job.template term<on_device>(targets[0], sources[0])) terms[Targets][Count];
    repeat<Count>([&](int k) {
      using source_type = typename Job::source_type;
      const choose<sizeof(source_type) <= 32, source_type, const source_type&> source = sources[k];
      repeat<Targets>([&](int t) { terms[t][k] = job.template term<on_device>(targets[t], source); });
    });
#ifndef TF_NOALL
    bool ignored = true;  // one branch for all the targets
    repeat<Targets>([&](int t) { ignored &= ignores_all(job.fold, totals[t].run, terms[t]); });
    if (ignored) return;
#endif
    repeat<Targets>([&](int t) { add_terms(job.fold, totals[t].run, terms[t], first); });
  }
};

}  // namespace tilefold::detail
