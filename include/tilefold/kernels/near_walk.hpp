// The pairs that a tree of boxes cannot rule out, as the items of a scatter.
#pragma once

#include "../block/tree_search.hpp"
#include "../block/walks.hpp"

namespace tilefold::detail {

/// A walk, as block/walks.hpp defines one. Warps take the leaves of targets in turn. Where the
/// space has an order, `renumbered(target, position)` gives a target that index.
template <class Space>
struct near_walk {
  static constexpr const char* header = "near_walk.hpp";
  static constexpr int most_warps = tiled_walk::tile_bytes / bytes_of<source_queue>;
  Space space;
  box_tree tree;

  template <class Pairs, class F, class End>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Pairs& pairs, int run, F f,
                                                  End end_run) const {
    constexpr int slots = tiled_walk::slots(sizes_of_items<Pairs>());
    __shared__ shared_array<source_queue, most_warps> queues;
    typename tree_search<Space>::stack ranks;
    tree_search<Space> search(space, tree, queues.data()[thread_in_block() / warp_lanes], ranks);
    element_of<Pairs> batch[slots];
    const auto take = [&](int slot, unsigned position) {
      const source_cell<Space> own = fetched(tree.cell<Space>(position));
      get<1>(batch[slot]) = space.restored(own.value, own.index);
    };
    auto leaf = static_cast<unsigned>(block::thread_in_grid() >> leaf_bits);
    bool has_started = false;
    for (;; end_run()) {
      for (int taken = 0; taken < run && leaf < tree.target_leaves(); taken += warp_lanes) {
        if (!has_started) {
          search.start(leaf);
          auto target = pairs.outer[search.target_index];
          if constexpr (Space::order != 0)
            target = space.renumbered(target, search.target_position);
          repeat<slots>([&](int slot) { get<0>(batch[slot]) = target; });
        }
        const int count = search.next_tile();
        if (count == warp_lanes && (leaf + 1) * warp_lanes <= tree.targets) {
          TILEFOLD_ROLLED
          for (int k = 0; k < warp_lanes; k += slots) {
            const auto positions = *reinterpret_cast<const run_of<slots>*>(search.positions() + k);
            repeat<slots>([&](int slot) { take(slot, positions.each[slot]); });
            f(batch, every_slot{});
          }
        } else {
          TILEFOLD_ROLLED
          for (int k = 0; k < count; k += slots) {
            repeat<slots>([&](int slot) { take(slot, search.position(k + slot)); });
            f(batch, [&](int slot) { return k + slot < count && search.has_target(); });
          }
        }
        has_started = count == warp_lanes;
        if (!has_started) leaf += gridDim.x * (blockDim.x >> leaf_bits);
      }
      if (__syncthreads_and(leaf >= tree.target_leaves()) != 0) return;
    }
  }

 private:
  template <int Count>
  struct alignas(Count * sizeof(unsigned)) run_of {
    unsigned each[Count];
  };
};

/// All pairs, of which a scatter takes only the near ones.
template <class Outer, class Inner, class Space>
struct near_items : paired<Outer, Inner> {
  near_walk<Space> walk;
};

}  // namespace tilefold::detail
