// The kernel that folds the blocks of segments which a mask names.
#pragma once

#include "segment_blocks.hpp"

namespace tilefold::detail {

/// Blocks are single warps, as in `segments_kernel`. Each takes one unit of targets, and what that
/// meets in one part of the sources.
struct masked_segments_kernel {
  static constexpr const char* header = "masked_segments.hpp";
  static constexpr const char* name = "masked segments";
  static constexpr int most_threads = warp_lanes;
  segment_blocks blocks;
  unsigned units;
  index_t part_sources;
  destination to;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    constexpr int most_targets = pair_shape(sizes_of<Job>()).per_thread;
    const unsigned part = blockIdx.x / units;
    const block_unit unit = blocks.unit_at(blockIdx.x - part * units, most_targets * warp_lanes);
    const index_t begin = part * part_sources;
    // A fold that picks reads its best batch again, which must not reach into the next block.
    share<!picking_fold<fold_of<Job>>> left{
        {unit.targets, {begin, lesser(begin + part_sources, job.sources.size())}},
        *this,
        unit.segment,
        static_cast<int>(part)};
    if constexpr (most_targets > 1) {
      if (2 * left.target_count() > index_t{most_targets} * warp_lanes)
        return segments_kernel::fold_first<most_targets>(job, left);
    }
    TILEFOLD_ROLLED
    for (; left.has_target(0); left.targets.begin += warp_lanes)
      segments_kernel::fold_first<1>(job, left);
  }

 private:
  template <bool Consecutive>
  struct share : pair_rectangle {
    static constexpr bool consecutive = Consecutive;
    const masked_segments_kernel& kernel;
    index_t segment;
    int part;

    template <int Tile, int BytesInFlight = 0, class Sources, class F>
    TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_tile(const Sources& items, F f) const {
      kernel.blocks.for_each_run({targets, segment}, sources, [&](range run) {
        pair_rectangle{targets, run}.for_each_tile<Tile, BytesInFlight>(items, f);
      });
    }
    template <class Job>
    TILEFOLD_DEVICE TILEFOLD_INLINE void deliver(const Job& job, index_t place,
                                                 const job_state<Job>& state) const {
      kernel.to.deliver(job, targets.begin + place, part, state);
    }
  };
};

}  // namespace tilefold::detail
