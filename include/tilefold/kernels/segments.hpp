// The pair domain of segments, whose sizes the host never sees, and its kernels.
//
// A unit is one warp's work: a block of one segment's targets, and a part of its sources. Units and
// the slots for partial states are shared out in proportion to a segment's points. So the first of
// each follows from its two offsets alone, and a block finds its segment by a search.
#pragma once

#include "../block/segment_list.hpp"
#include "pairs.hpp"

namespace tilefold::detail {

struct segment_domain : segment_list {
  static constexpr int density_bits = 10;
  static constexpr index_t fewest_sources = 512;  // in a part
  static constexpr index_t most_parts = 2048;
  int target_bits;  // of the targets in a unit
  index_t density;  // slots for each point, in fixed point
  batch_ptr<void> partials = {};

  struct segment {
    range rows, columns;
    index_t blocks, parts, first_slot;

    TILEFOLD_DEVICE index_t slot(index_t i, index_t part) const {
      return first_slot + part * (rows.end - rows.begin) + (i - rows.begin);
    }
  };

  /// What comes before the segment that starts at these offsets.
  TILEFOLD_HOST_DEVICE index_t slots_before(index_t i, index_t j) const {
    return (i + j) * density >> density_bits;
  }
  TILEFOLD_HOST_DEVICE index_t units_before(index_t s, index_t i, index_t j) const {
    return s + (i >> target_bits) + (slots_before(i, j) >> target_bits);
  }
  TILEFOLD_DEVICE index_t first_unit(index_t s) const {
    return units_before(s, targets[s], sources[s]);
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE segment operator[](index_t s) const {
    segment own{{targets[s], targets[s + 1]}, {sources[s], sources[s + 1]}, 0, 1, 0};
    const index_t rows = own.rows.end - own.rows.begin;
    const index_t columns = own.columns.end - own.columns.begin;
    if (rows <= 0) return own;
    own.blocks = ((rows - 1) >> target_bits) + 1;
    if (columns < 2 * fewest_sources) return own;
    own.first_slot = slots_before(own.rows.begin, own.columns.begin);
    const index_t slots = slots_before(own.rows.end, own.columns.end) - own.first_slot;
    const index_t room = lesser(slots / rows, (first_unit(s + 1) - first_unit(s)) / own.blocks);
    own.parts = clamp<index_t>(lesser(room, columns / fewest_sources), 1, most_parts);
    return own;
  }

  struct share : pair_rectangle {
    void* partials;
    bool is_whole;       // whether its sources are all of the segment's
    index_t slot_shift;  // from a target's index to its slot, if not

    template <class Job>
    TILEFOLD_DEVICE TILEFOLD_INLINE void deliver(const Job& job, index_t place,
                                                 const job_state<Job>& state) const {
      const index_t i = targets.begin + place;
      if (is_whole) {
        job.finish(i, state);
      } else {
        static_cast<partial<fold_of<Job>>*>(partials)[i + slot_shift] = {state};
      }
    }
  };

  /// This block's unit. A segment may get more units than it needs, and those have no targets.
  TILEFOLD_DEVICE TILEFOLD_INLINE share share_of_block() const {
    const index_t unit = blockIdx.x;
    const index_t s =
        last_that_holds(index_t{0}, count, [&](index_t k) { return first_unit(k) <= unit; });
    const segment own = (*this)[s];
    const index_t number = unit - first_unit(s);
    const bool is_spare = number < 0 || number >= own.blocks * own.parts;

    const index_t part = own.parts == 1 || is_spare ? 0 : number / own.blocks;
    const index_t top = own.rows.begin + ((number - part * own.blocks) << target_bits);
    range columns = own.columns;
    if (own.parts > 1) {
      const index_t each = round_up(ceil_div(columns.size(), own.parts), warp_lanes);
      columns.begin += part * each;
      columns.end = lesser(columns.begin + each, columns.end);
    }
    const range rows{top, is_spare ? top : lesser(top + (index_t{1} << target_bits), own.rows.end)};
    return {{rows, columns}, partials, own.parts == 1, own.slot(0, part)};
  }
};

/// Blocks are single warps, so that small segments leave little idle. Each chooses how many targets
/// a thread takes from the size of its own share.
struct segments_kernel {
  static constexpr const char* header = "segments.hpp";
  static constexpr const char* name = "segments";
  static constexpr int most_threads = warp_lanes;
  segment_domain domain;

  /// Small tiles let many blocks be resident.
  TILEFOLD_HOST_DEVICE static constexpr int tile(const job_sizes& sizes) {
    return power_of_two_below(2048 / sizes.inner_bytes, 128);
  }

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    constexpr int most_targets = pair_shape(sizes_of<Job>()).per_thread;
    constexpr index_t few_targets = 8;
    constexpr index_t few_sources = index_t{2} * warp_lanes;
    segment_domain::share left = domain.share_of_block();
    if (!left.has_target(0)) return;
    if constexpr (most_targets > 1) {
      if (2 * left.target_count() > index_t{most_targets} * warp_lanes)
        return fold_first<most_targets>(job, left);
    }
    const bool is_flat = left.target_count() <= few_targets && left.sources.size() > few_sources;
    TILEFOLD_ROLLED
    for (; left.has_target(0); left.targets.begin += is_flat ? 1 : warp_lanes) {
      if (is_flat) {
        const job_state<Job> state = fold_along(job, left.targets.begin, left.sources);
        if (lane_in_warp() == 0) left.deliver(job, 0, state);
      } else {
        fold_first<1>(job, left);
      }
    }
  }

  /// Folds as many of the share's targets as the warp holds with `Targets` a thread.
  template <int Targets, class Job, class Share>
  TILEFOLD_DEVICE TILEFOLD_INLINE static void fold_first(const Job& job, Share own) {
    own.clip_to_triangle(job, index_t{Targets} * warp_lanes);
    fold_pairs<Targets, tile(sizes_of<Job>())>(job, own);
  }

 private:
  /// The lanes share one target's sources.
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE static job_state<Job> fold_along(const Job& job, index_t i,
                                                                   range columns) {
    constexpr index_t run = index_t{64} * warp_lanes;
    const typename Job::target_type target = job.targets[i];
    accumulator<fold_of<Job>> total;
    total.start(job.fold);
    TILEFOLD_ROLLED
    for (index_t first = columns.begin; first < columns.end; first += run) {
      TILEFOLD_ROLLED
      for (index_t j = first + lane_in_warp(); j < lesser(first + run, columns.end);
           j += warp_lanes)
        add_term(job.fold, total.run, job.template term<on_device>(target, job.sources[j]), j);
      total.end_run(job.fold);
    }
    return reduce_in_warp(warp_lanes, total.result(job.fold), job.fold);
  }
};

/// A thread for each target merges its parts, or finishes it if it is in no segment. Its job is a
/// merge, with a row for each target.
struct segment_ends_kernel {
  static constexpr const char* header = "segments.hpp";
  static constexpr const char* name = "segment ends";
  static constexpr int most_threads = 256;
  segment_domain domain;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const index_t i = block::thread_in_grid();
    if (i >= job.input.rows()) return;
    if (!domain.holds(i)) return job.finish(i, job.fold.identity());
    if (domain.density == 0) return;
    const segment_domain::segment own = domain[domain.segment_of(i)];
    if (own.parts == 1 || i < own.rows.begin || i >= own.rows.end) return;
    constexpr int run = 32;
    accumulator<fold_of<Job>> total;
    total.start(job.fold);
    for (index_t first = 0; first < own.parts; first += run) {
      for (index_t part = first; part < lesser(first + run, own.parts); ++part)
        total.run = job.fold.add(total.run, job.input.data()[own.slot(i, part)], part);
      total.end_run(job.fold);
    }
    job.finish(i, total.result(job.fold));
  }
};

}  // namespace tilefold::detail
