// The pairs that a tree of boxes cannot rule out, as the items of a scatter.
#pragma once

#include "../block/plain_tiles.hpp"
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
  gpu_tree tree;
  bool
      is_exact;  // whether any order gives the same result, so that a free warp takes the next leaf

  template <class Pairs, class F, class End>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Pairs& pairs, int run, F f,
                                                  End end_run) const {
    __shared__ shared_array<source_queue, most_warps> queues;
    typename tree_search<Space>::stack ranks;
    tree_search<Space> search(space, tree, queues.data()[thread_in_block() / warp_lanes], ranks);
    typename Pairs::outer_type target;
    unsigned leaf = warp_in_grid();
    bool has_started = false;
    for (;; end_run()) {
      for (int taken = 0; taken < run && leaf < tree.target_leaves(); taken += warp_lanes) {
        if (!has_started) {
          search.start(leaf);
          target = pairs.outer[search.target_index];
          if constexpr (Space::order != 0)
            target = space.renumbered(target, search.target_position);
        }
        const int count = search.next_tile();
        const bool is_full = count == warp_lanes && (leaf + 1) * warp_lanes <= tree.targets;
        if (!is_full || !take_whole_tile<Pairs>(search, target, f)) {
          TILEFOLD_ROLLED
          for (int k = 0; k < count; k += slots<Pairs>) {
            element_of<Pairs> batch[slots<Pairs>];
            repeat<slots<Pairs>>([&](int slot) {
              batch[slot] = {{target}, {source_at(search.position(k + slot))}};
            });
            f(batch, [&](int slot) { return k + slot < count && search.has_target(); });
          }
        }
        has_started = count == warp_lanes;
        if (!has_started) leaf = leaf_after(leaf);
      }
      if (__syncthreads_and(leaf >= tree.target_leaves()) != 0) return;
    }
  }

 private:
  template <class Pairs>
  static constexpr int slots = tiled_walk::slots(sizes_of_items<Pairs>());

  TILEFOLD_DEVICE TILEFOLD_INLINE auto source_at(unsigned position) const {
    const source_cell<Space> own = fetched(tree.cell<Space>(position));
    return space.restored(own.value, own.index);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned leaf_after(unsigned leaf) const {
    const unsigned warps = gridDim.x * (blockDim.x >> leaf_bits);
    if (!is_exact) return leaf + warps;
    return warps + from_lane(lane_in_warp() == 0 ? atomicAdd(tree.counters + 1, 1U) : 0, 0);
  }

  /// False if the tile needs more care.
  template <class Pairs, class Target, class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE bool take_whole_tile(const tree_search<Space>& search,
                                                       const Target& target, F f) const {
    constexpr int count = slots<Pairs>;
    struct alignas(count * sizeof(unsigned)) several {
      unsigned positions[count];
    };
    if constexpr (Space::has_plain_pairs) {
      if (!is_plain_tile(space, target, source_at(search.positions()[lane_in_warp()])))
        return false;
    }
    using held = typename Space::plain_target;
    tuple<held, typename Pairs::inner_type> batch[count];
    TILEFOLD_ROLLED
    for (int k = 0; k < warp_lanes; k += count) {
      const several next = *reinterpret_cast<const several*>(search.positions() + k);
      repeat<count>(
          [&](int slot) { batch[slot] = {{held{target}}, {source_at(next.positions[slot])}}; });
      f(batch, every_slot{});
    }
    return true;
  }
};

/// All pairs, of which a scatter takes only the near ones.
template <class Outer, class Inner, class Space>
struct near_items : paired<Outer, Inner> {
  near_walk<Space> walk;
};

}  // namespace tilefold::detail
