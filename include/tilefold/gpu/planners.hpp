// From a shape and the device's facts to a schedule. A planner sees no address and no value, which
// is why the same shape gives the same bits.
#pragma once

#include <bit>
#include <optional>
#include <utility>

#include "../core/sizes.hpp"
#include "../refuse.hpp"

namespace tilefold::detail {

struct device_facts {
  int multiprocessors;
  int threads_per_multiprocessor;
  int shared_bytes_per_block;
  index_t batches = 1;  // that share the device, each with its own copy of every grid
  index_t most_partial_bytes = highest<index_t>();  // lower under a budget of memory

  bool operator==(const device_facts&) const = default;
  /// For each batch.
  index_t resident_threads() const {
    return ceil_div(index_t{multiprocessors} * threads_per_multiprocessor, batches);
  }
};

inline unsigned checked_grid(index_t blocks) {
  constexpr index_t most = 0x7fffffff;
  if (blocks > most) refuse("this call needs ", blocks, " blocks, but a GPU's grid holds ", most);
  return static_cast<unsigned>(blocks);
}

struct rows_shape {
  index_t rows, columns;
  int batch;       // elements that a thread loads at a time
  int most_lanes;  // that can share a row
  int state_bytes = 0;
};

/// A second kernel takes about as long as this many batches do, one after another.
inline constexpr int batches_worth_a_merge = 4;

struct rows_plan {
  int lanes_per_row;
  int blocks_per_row;  // above 1 only when there are too few rows to fill the card
};

inline constexpr int line_lanes = 8;  // whose 16-byte loads cover a cache line

/// The lanes that read a row fastest. Idle lanes cost as much as busy ones: on an H100, rows of 33
/// took 1.2 times as long with 4 lanes as with 2.
inline index_t useful_lanes(const rows_shape& shape) {
  const index_t one_pass = power_of_two_above(ceil_div(shape.columns, shape.batch), 2 * line_lanes);
  if (one_pass <= line_lanes && 16 * shape.columns >= 13 * one_pass * shape.batch) return one_pass;
  const index_t batches = shape.columns / shape.batch;
  return greater(lesser<index_t>(batches, line_lanes / 2), batches / 2);
}

inline rows_plan plan_along(const rows_shape& shape, const device_facts& device) {
  // Fewer threads of a large state fit on the card, and each takes long to pass its state on.
  const index_t resident = ceil_div(device.resident_threads(), greater(shape.state_bytes / 24, 1));
  // Threads a row that fill the card four times over, so that its last wave is a small share.
  const index_t filling = ceil_div(4 * resident, shape.rows);
  const int lanes = power_of_two_below(
      lesser(useful_lanes(shape), greater<index_t>(2 * filling, line_lanes)), shape.most_lanes);
  const index_t passes = ceil_div(shape.columns, index_t{lanes} * shape.batch);
  const bool fills = shape.rows * lanes >= 2 * resident;
  if (fills || passes <= batches_worth_a_merge) return {lanes, 1};
  const index_t part_passes = greater<index_t>(passes / ceil_div(filling, lanes), 2);
  return {lanes, static_cast<int>(ceil_div(passes, part_passes))};
}

// The kernels below run fastest as exactly one wave of `wave` threads: as many as can be resident.

/// Into how many parts to split rows that get a thread each.
inline int plan_across(const rows_shape& shape, index_t wave) {
  const index_t batches = ceil_div(shape.columns, shape.batch);
  if (batches <= batches_worth_a_merge) return 1;
  return static_cast<int>(clamp<index_t>(wave / shape.rows, 1, batches));
}

struct ragged_plan {
  int rounds;  // of 32 pieces, for each warp
  index_t warps;
};

inline ragged_plan plan_ragged(const rows_shape& shape, index_t wave) {
  constexpr int most_rounds = 64;  // a row's state passes from round to round in one chain
  const index_t pieces = shape.rows + shape.columns / shape.batch;
  const index_t waves = ceil_div(pieces, most_rounds * wave);
  const index_t rounds = ceil_div(pieces, waves * wave);
  return {static_cast<int>(rounds), ceil_div(pieces, rounds * 32)};
}

struct pairs_shape {
  index_t targets, sources;
  int per_thread = 1;  // targets
  int most_threads;
  int batch = 1;            // of sources
  int selecting_bytes = 0;  // of the state, if the fold soon ignores most terms; else 0
  int setup = 0;            // what a part costs before its first source, in sources
  int most_blocks = 64;     // for each multiprocessor: on an H100, 3% faster than 32
  index_t most_parts = highest<index_t>();
  int most_lanes = 32;  // that can share a target
  int staging = 3;      // what it costs to put a source in shared memory, in pairs
  int most_sliced_threads = most_threads;  // where lanes share targets

  bool operator==(const pairs_shape&) const = default;
  /// What a thread's start on so many sources costs, in sources. A fold that selects still takes
  /// most terms then.
  index_t restart_cost(index_t own_sources) const {
    const index_t bytes = selecting_bytes;
    const index_t warming = bytes <= 16 ? 2 * bytes : 40 * bytes + bytes * bytes / 10;
    return setup + lesser(warming, own_sources * bytes / 10);
  }
};

struct pairs_plan {
  int lanes;  // that share a target
  int threads;
  index_t target_blocks;
  int parts;
  index_t part_sources;
  index_t cost;  // the time of the busiest multiprocessor, in pairs for each lane
};

/// The partial states that a reduction of pairs may keep. 4 MB are free, and so is one for each of
/// the card's threads, without which long sums cannot fill it. Above that they stay below 1.5 times
/// the data, so that a call's peak is within 3 times its arrays.
inline index_t most_partial_states(const job_sizes& sizes, index_t targets, index_t sources,
                                   const device_facts& device) {
  const index_t data =
      targets * (sizes.outer_bytes + sizes.value_bytes) + sources * sizes.inner_bytes;
  const index_t filling = sizes.screens ? 0 : device.resident_threads() * sizes.state_bytes;
  const index_t bytes = greater(greater((4 << 20) / device.batches, filling), data + data / 2);
  return lesser(bytes, device.most_partial_bytes / device.batches) / sizes.state_bytes;
}

/// With this many targets or fewer, a source is used too little to stage it: they run as rows.
inline constexpr index_t few_targets = 4;

/// Whether the k best should lie across a warp's lanes. A list for each thread takes new terms more
/// cheaply, unless it is long, or so few targets must split the sources into many parts. These are
/// the ties on an H200.
constexpr bool lists_across_lanes(int kept, index_t targets, index_t sources) {
  return kept > 32 || (sources >= 32768 && targets < index_t{16384} * kept);
}

/// The cheapest schedule in which so many lanes share a target.
inline pairs_plan plan_parts(const pairs_shape& shape, const device_facts& device, int lanes = 1) {
  constexpr int busy_warps = 8;   // a multiprocessor with fewer waits on latency
  constexpr int drain_warps = 2;  // the time lost as its last blocks end one by one
  constexpr int merge_cost = 16;  // of one partial state, in sources
  const index_t all_warps = ceil_div(shape.targets * lanes, index_t{32} * shape.per_thread);
  const index_t target_blocks =
      ceil_div(all_warps, (lanes == 1 ? shape.most_threads : shape.most_sliced_threads) / 32);
  const index_t warps = ceil_div(all_warps, target_blocks);
  const index_t all_sources = greater<index_t>(shape.sources, 1);
  const index_t part_blocks = target_blocks * device.batches;
  const index_t shuffles = index_t{2} * std::countr_zero(static_cast<unsigned>(lanes));
  pairs_plan best{};
  for (index_t blocks = 0; blocks <= shape.most_blocks; blocks += blocks < 16 ? 1 : 8) {
    const index_t wanted =
        clamp<index_t>(blocks * device.multiprocessors / part_blocks, 1, shape.most_parts);
    const index_t sources = round_up(ceil_div(all_sources, wanted), shape.batch);
    const index_t parts = ceil_div(all_sources, sources);
    const index_t busiest = ceil_div(part_blocks * parts, device.multiprocessors) * warps;
    // Lanes that share a target spend a quarter more on each pair, reading shared memory.
    const index_t own =
        lanes == 1 ? sources : round_up(ceil_div(sources, lanes), shape.batch) * 5 / 4 + shuffles;
    const index_t of_warp =
        shape.per_thread * (own + shape.restart_cost(own) + (parts > 1 ? merge_cost : 0)) +
        shape.staging * sources / (32 * warps);
    const index_t cost = (greater<index_t>(busiest, busy_warps) + drain_warps) * of_warp;
    if (blocks == 0 || cost < best.cost) {
      best = {lanes, static_cast<int>(warps * 32), target_blocks, static_cast<int>(parts), sources,
              cost};
    }
    if (sources == shape.batch || wanted == shape.most_parts) break;  // parts get no shorter
  }
  return best;
}

/// The search takes about a microsecond, and a call asks twice, so the last answer is kept.
inline pairs_plan plan_pairs(const pairs_shape& shape, const device_facts& device) {
  thread_local std::optional<std::pair<pairs_shape, device_facts>> asked;
  thread_local pairs_plan best{};
  if (asked == std::pair(shape, device)) return best;
  asked.emplace(shape, device);
  best = plan_parts(shape, device);
  for (int lanes = 2; lanes <= shape.most_lanes && lanes <= shape.sources; lanes *= 2) {
    const pairs_plan sliced = plan_parts(shape, device, lanes);
    if (sliced.cost < best.cost) best = sliced;
  }
  return best;
}

/// Of a target or a source in a tree, whose warps each keep 32 sources in shared memory.
inline constexpr int most_gpu_tree_bytes = 256;

/// Data may defeat a tree, so building it must take no more than a quarter of a direct visit, which
/// takes `direct_cost` instructions. One batch has a share of the device's `multiprocessors`.
inline bool repays_gpu_tree(double direct_cost, double points, double multiprocessors) {
  // On an H100, building takes as long as so many instructions: on each multiprocessor for its
  // launches, and for each point.
  constexpr double launches_cost = 0x1p25, point_cost = 4096;
  return direct_cost >= 4 * (launches_cost * multiprocessors + points * point_cost);
}

}  // namespace tilefold::detail
