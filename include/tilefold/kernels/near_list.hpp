// The kernel that lists near pairs through a tree of boxes, for a `pair_list_job`. Each lane
// gathers its target's row in shared memory, and the warp sorts and stores one row at a time.
#pragma once

#include "../block/sort_row.hpp"
#include "near_pairs.hpp"
#include "pair_list.hpp"

namespace tilefold::detail {

template <class Space>
struct near_list_kernel {
  static constexpr const char* header = "near_list.hpp";
  static constexpr const char* name = "near list";
  static constexpr int most_threads = 2 * warp_lanes;
  Space space;
  gpu_tree tree;

  /// Where the data has changed since the count, a row is cut short or ends in -1.
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const unsigned leaf = warp_in_grid();
    if (leaf >= tree.target_leaves()) return;
    __shared__ shared_array<storage, most_threads / warp_lanes> of_warps;
    storage& own = of_warps.data()[thread_in_block() / warp_lanes];
    typename tree_search<Space>::stack ranks;
    tree_search<Space> search(space, tree, own.queue, ranks);
    search.start(leaf);
    const typename Job::target_type target = job.targets[search.target_index];
    const range room = search.has_target() ? job.row(search.target_index) : range{0, 0};
    // Of this lane's row: how much is stored, and how much more waits.
    index_t stored = 0;
    int waiting = 0;
    unsigned* const staged = kept_in_register(own.rows[0]);
    const auto store_rows = [&](unsigned lanes) {
      const int count = static_cast<int>(lesser<index_t>(waiting, room.size() - stored));
      __syncwarp();
      TILEFOLD_ROLLED
      for (unsigned left = lanes; left != 0; left &= left - 1) {
        const int lane = lowest_lane(left);
        sort_run<false>(own.rows[lane], job.listed + from_lane(room.begin + stored, lane),
                        from_lane(count, lane));
      }
      __syncwarp();
      if ((lanes >> lane_in_warp() & 1U) == 0) return;
      stored += count;
      waiting = 0;
    };
    for_each_source(search, own, [&](bool has_source, unsigned position) {
      const source_cell<Space> source = fetched(tree.cell<Space>(position));
      if (job.passes(target, space.restored(source.value, source.index)) && has_source &&
          search.meets(source.index))
        staged[lane_in_warp() * pitch + waiting++] = source.index;
      if (const unsigned full = lanes_where(waiting == sorted_in_registers); full != 0)
        store_rows(full);
    });
    store_rows(lanes_where(waiting > 0));
    for (unsigned left = lanes_where(stored > sorted_in_registers); left != 0; left &= left - 1)
      merge_runs(job.listed + from_lane(room.begin, lowest_lane(left)),
                 from_lane(stored, lowest_lane(left)));
    for (index_t place = room.begin + stored; place < room.end; ++place) job.listed[place] = -1;
  }

 private:
  static constexpr int pitch = sorted_in_registers + 1;  // so that rows start in different banks
  struct storage {
    unsigned rows[warp_lanes][pitch];
    source_queue queue;
    choose<(Space::metric_axes > 0), typename screen<Space>::storage, char> screened;
  };

  /// All lanes call `take(has_source, position)` together.
  template <class Take>
  TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_source(tree_search<Space>& search, storage& own,
                                                       Take take) const {
    if constexpr (Space::metric_axes > 0) {
      constexpr int store_cost = 16;
      if (screen<Space>::suits(space, search, Space::cost + store_cost)) {
        for (screen<Space> hits(space, search, own.screened); hits.fill();) {
          TILEFOLD_ROLLED
          while (any_lane(hits.has_more())) {
            const bool has_source = hits.has_more();
            take(has_source, has_source ? hits.next() : 0);
          }
        }
        return;
      }
    }
    while (const int count = search.next_tile()) {
      TILEFOLD_ROLLED
      for (int k = 0; k < count; ++k) take(true, search.positions()[k]);
    }
  }
};

}  // namespace tilefold::detail
