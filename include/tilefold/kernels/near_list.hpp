// The kernel that lists near pairs through a tree of boxes, for a `pair_list_job`. Each lane fills
// its target's row, and the warp then sorts the rows while the cache still has them.
#pragma once

#include "../block/sort_row.hpp"
#include "near_pairs.hpp"
#include "pair_list.hpp"

namespace tilefold::detail {

template <class Space>
struct near_list_kernel {
  static constexpr const char* header = "near_list.hpp";
  static constexpr const char* name = "near list";
  static constexpr int most_threads = near_threads;
  Space space;
  gpu_tree tree;

  /// Where the data has changed since the count, a row is cut short or ends in -1.
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const unsigned leaf = warp_in_grid();
    if (leaf >= tree.target_leaves()) return;
    __shared__ shared_array<storage, near_threads / warp_lanes> of_warps;
    storage& own = of_warps.data()[thread_in_block() / warp_lanes];
    typename tree_search<Space>::stack ranks;
    tree_search<Space> search(space, tree, own.queue, ranks);
    search.start(leaf);
    const typename Job::target_type target = job.targets[search.target_index];
    const range room = search.has_target() ? job.row(search.target_index) : range{0, 0};
    index_t* const row = job.listed + room.begin;
    const auto length = static_cast<unsigned>(room.size());
    unsigned filled = 0;
    for_each_source(search, own, [&](unsigned position) {
      const source_cell<Space> source = fetched(tree.cell<Space>(position));
      if (job.passes(target, space.restored(source.value, source.index)) &&
          search.meets(source.index) && filled < length)
        row[filled++] = source.index;
    });
    for (unsigned place = filled; place < length; ++place) row[place] = -1;
    __syncwarp();
    TILEFOLD_ROLLED
    for (int lane = 0; lane < warp_lanes; ++lane)
      sort_row(job.listed + from_lane(room.begin, lane), from_lane(filled, lane));
  }

 private:
  struct storage {
    source_queue queue;
    choose<(Space::metric_axes > 0), typename screen<Space>::storage, char> screened;
  };

  template <class Take>
  TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_source(tree_search<Space>& search, storage& own,
                                                       Take take) const {
    if constexpr (Space::metric_axes > 0) {
      constexpr int store_cost = 16;
      if (screen<Space>::suits(space, search, Space::cost + store_cost)) {
        for (screen<Space> hits(space, search, own.screened); hits.fill();) {
          TILEFOLD_ROLLED
          while (hits.has_more()) take(hits.next());
        }
        return;
      }
    }
    while (const int count = search.next_tile()) {
      TILEFOLD_TWICE
      for (int k = 0; k < count; ++k) take(search.positions()[k]);
    }
  }
};

}  // namespace tilefold::detail
