// From a shape and the device's facts to a schedule. A planner sees no address and no value, which
// is why the same shape gives the same bits.
#pragma once

#include <stdexcept>
#include <string>

#include "../core/traits.hpp"

namespace tilefold::detail {

#ifndef TF_KNOB
#define TF_KNOB(name, value) value
#endif

struct device_facts {
  int multiprocessors;
  int threads_per_multiprocessor;

  index_t resident_threads() const { return index_t{multiprocessors} * threads_per_multiprocessor; }
};

inline unsigned checked_grid(index_t blocks) {
  constexpr index_t most = 0x7fffffff;
  if (blocks > most) {
    throw std::invalid_argument("tilefold: this call needs " + std::to_string(blocks) +
                                " blocks, but a GPU's grid holds " + std::to_string(most));
  }
  return static_cast<unsigned>(blocks);
}

struct rows_shape {
  index_t rows, columns;
  int batch;       // elements that a thread loads at a time
  int most_lanes;  // that can share a row
};

struct rows_plan {
  int lanes_per_row;
  int blocks_per_row;  // above 1 only when there are too few rows to fill the card
};

inline rows_plan plan_along(const rows_shape& shape, const device_facts& device) {
  // Threads a row that fill the card several times over, so that its last wave is a small share.
  const index_t filling = ceil_div(TF_KNOB(waves, 4) * device.resident_threads(), shape.rows);
  // A lane with less than a batch spends more on shuffles than on elements: on an H100, rows of 33
  // took 54 µs with 2 lanes and 66 with 4. Past 4 lanes, two batches each are faster still.
  const index_t batches = shape.columns / shape.batch;
  const index_t useful = greater(lesser<index_t>(batches, TF_KNOB(small, 8)), batches / TF_KNOB(per, 2));
  const int lanes =
      power_of_two_below(lesser(useful, greater<index_t>(2 * filling, 8)), shape.most_lanes);
  // A second kernel costs as much as about 4 more batches a thread.
  const index_t passes = ceil_div(shape.columns, index_t{lanes} * shape.batch);
  if (passes <= 4 || shape.rows * lanes >= TF_KNOB(enough, 2) * device.resident_threads()) return {lanes, 1};
  const index_t part_passes = greater<index_t>(passes / ceil_div(filling, lanes), TF_KNOB(passes, 2));
  return {lanes, static_cast<int>(ceil_div(passes, part_passes))};
}

// The kernels below run fastest as exactly one wave of `wave` threads: as many as can be resident.

/// Into how many parts to split rows that get a thread each.
inline int plan_across(const rows_shape& shape, index_t wave) {
  const index_t batches = ceil_div(shape.columns, shape.batch);
  if (batches <= 4) return 1;
  return static_cast<int>(clamp<index_t>(wave / shape.rows, 1, batches));
}

struct ragged_plan {
  int rounds;  // of 32 pieces, for each warp
  index_t warps;
};

inline ragged_plan plan_ragged(const rows_shape& shape, index_t wave) {
  constexpr int most_rounds = 64;  // a row's state passes from round to round in one chain
  const index_t pieces = shape.rows + shape.columns / shape.batch;
  const index_t waves = TF_KNOB(ragged, 1) * ceil_div(pieces, most_rounds * wave);
  const index_t rounds = ceil_div(pieces, waves * wave);
  return {static_cast<int>(rounds), ceil_div(pieces, rounds * 32)};
}

struct pairs_shape {
  index_t targets, sources;
  int most_targets;  // that fit in a thread's registers
  int most_threads;
  int batch;          // of sources
  index_t restart_cost;   // of one more part, counted in sources
};

struct pairs_plan {
  int targets_per_thread;
  int threads;
  index_t target_blocks;
  int parts;
  index_t part_sources;
};

/// With this many targets or fewer, most lanes of a tile's warp would idle: they run as rows.
inline constexpr index_t few_targets = 8;

/// The cheapest schedule with this many targets a thread, and its cost in sources for one target.
inline pairs_plan plan_parts(const pairs_shape& shape, const device_facts& device, int per_thread,
                             index_t& best_cost) {
  const int busy_warps = TF_KNOB(busy, 16);  // a multiprocessor with fewer waits on latency
  const index_t all_warps = ceil_div(shape.targets, index_t{32} * per_thread);
  const index_t target_blocks = ceil_div(all_warps, shape.most_threads / 32);
  const index_t warps = ceil_div(all_warps, target_blocks);
  pairs_plan best{per_thread, static_cast<int>(warps * 32), target_blocks, 0, 0};
  // The busiest multiprocessor sets the time, so try each number of blocks that it might get.
  for (index_t blocks = 0; blocks <= TF_KNOB(blocks, 64); ++blocks) {
    const index_t wanted = greater<index_t>(blocks * device.multiprocessors / target_blocks, 1);
    const index_t sources = round_up(greater<index_t>(ceil_div(shape.sources, wanted), 1), shape.batch);
    const index_t parts = greater<index_t>(ceil_div(shape.sources, sources), 1);
    const index_t busiest = ceil_div(target_blocks * parts, device.multiprocessors) * warps;
    const index_t cost = (greater<index_t>(busiest, busy_warps) + TF_KNOB(drain, 4)) * per_thread *
                         (sources + (parts > 1 ? shape.restart_cost : 0));
    if (best.parts == 0 || cost < best_cost) {
      best.parts = static_cast<int>(parts);
      best.part_sources = sources;
      best_cost = cost;
    }
  }
  return best;
}

inline pairs_plan plan_pairs(const pairs_shape& shape, const device_facts& device) {
  index_t one_cost = 0;
  index_t many_cost = 0;
  const pairs_plan one = plan_parts(shape, device, 1, one_cost);
  const pairs_plan many = plan_parts(shape, device, shape.most_targets, many_cost);
  // A thread with one target spends about a quarter more on each pair, reading shared memory.
  return one_cost + one_cost / 4 < many_cost ? one : many;
}

}  // namespace tilefold::detail
