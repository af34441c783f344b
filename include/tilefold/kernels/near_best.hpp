// The kernel that fills the lists of a `best_many_job` through a tree of boxes. A block is one
// warp, and takes one component of one target. Its lanes each take a source.
#pragma once

#include "best_many.hpp"
#include "near_survey.hpp"

namespace tilefold::detail {

template <class Space>
struct near_best_kernel {
  static constexpr const char* header = "near_best.hpp";
  static constexpr const char* name = "near best";
  static constexpr int most_threads = warp_lanes;
  Space space;
  gpu_tree tree;
  list_output to;
  survey poll;  // if it has warps, the kernel only votes

  template <class Table, class F, class Value>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const best_many_job<Table, F, Value>& job) const {
    using T = scalar_of<Value>;
    const bool votes = poll.warps > 0;
    const auto c = static_cast<int>(blockIdx.x % components_of<Value>);
    const unsigned position =
        votes ? poll.leaf_of(blockIdx.x, tree) * warp_lanes : blockIdx.x / components_of<Value>;
    __shared__ source_queue queue;
    typename tree_search<Space>::stack ranks;
    tree_search<Space> search(space, tree, queue, ranks);
    search.start(position / warp_lanes, position % warp_lanes);
    const auto row = job.input.row(search.target_index);
    block_list<T> best(job.shape);
    const unsigned surveyed_tiles =
        Space::aim == goal::fixed ? 0 : survey::most_tiles(tree) + 2 * job.shape.keep / warp_lanes;
    for (unsigned tiles = 0; const int count = search.next_tile(); ++tiles) {
      if (votes && (tiles == surveyed_tiles || best.is_full()))
        return poll.vote(blockIdx.x, tree, search);
      const unsigned j = tree.source_at(search.position(lane_in_warp()));
      const auto term = call<Value, on_device>(job.f, row[j]);
      const T values[] = {chosen_component(value_in(term), c)};
      const bool counts = lane_in_warp() < count && search.meets(j) && is_present(term);
      best.offer(values, counts ? 1 : 0, [&](int) { return j; });
      if (Space::aim != goal::fixed && best.is_full()) {
        search.lower_bar(bar_of_worst(static_cast<typename Space::scalar>(best.worst()),
                                      Space::aim == goal::least));
      }
    }
    if (votes) return;
    best.finish(job.first_index, [&](int place, const listed<T>& found) {
      to.put(job.shape, search.target_index, c, place, found);
    });
  }
};

}  // namespace tilefold::detail
