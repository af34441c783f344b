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
  /// Whether any order gives the same result, so that a free warp may take the next leaf.
  bool is_exact;

  template <class Pairs, class F, class End>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Pairs& pairs, int run, F f,
                                                  End end_run) const {
    __shared__ shared_array<source_queue, most_warps> queues;
    typename tree_search<Space>::stack ranks;
    tree_search<Space> search(space, tree, queues.data()[thread_in_block() / warp_lanes], ranks);
    typename Pairs::outer_type target;
    plain_tiles<Space, typename Pairs::outer_type> plain;
    unsigned leaf = warp_in_grid();
    bool has_started = false;
    for (;; end_run()) {
      for (int taken = 0; taken < run && leaf < tree.target_leaves(); taken += warp_lanes) {
        if (!has_started) {
          search.start(leaf);
          target = pairs.outer[search.target_index];
        }
        const int count = search.next_tile();
        const auto take_whole = [&](const auto& own) { take_whole_tile<Pairs>(search, own, f); };
        bool is_taken = count == warp_lanes && (leaf + 1) * warp_lanes <= tree.targets;
        if constexpr (Space::order != 0) {
          is_taken = is_taken && !any_lane(search.positions()[lane_in_warp()] >> leaf_bits == leaf);
        }
        if constexpr (Space::has_plain_pairs) {
          const auto source = source_at(count > 0 ? search.position(lane_in_warp()) : 0);
          if (!has_started) plain.start(space, target, source);
          is_taken = is_taken && plain.take(space, beyond_sources(target), source, take_whole);
        } else if (is_taken) {
          take_whole(beyond_sources(target));
        }
        TILEFOLD_ROLLED
        for (int k = 0; k < count && !is_taken; ++k) {
          const element_of<Pairs> pair[] = {
              {{numbered(target, search.target_position)}, {source_at(search.positions()[k])}}};
          f(pair, [&](int) { return search.has_target(); });
        }
        has_started = count == warp_lanes;
        if (!has_started) leaf = leaf_after(leaf);
      }
      if (__syncthreads_and(leaf >= tree.target_leaves()) != 0) return;
    }
  }

 private:
  template <class Target>
  TILEFOLD_DEVICE TILEFOLD_INLINE Target numbered(const Target& target, index_t position) const {
    if constexpr (Space::order != 0) return space.renumbered(target, position);
    return target;
  }
  /// For the sources of other leaves, which are all in order with it. The compiler then sees that.
  template <class Target>
  TILEFOLD_DEVICE TILEFOLD_INLINE Target beyond_sources(const Target& target) const {
    return numbered(target, Space::order > 0 ? -1 : index_t{1} << 32);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE auto source_at(unsigned position) const {
    const source_cell<Space> own = fetched(tree.cell<Space>(position));
    return space.restored(own.value, own.index);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned leaf_after(unsigned leaf) const {
    const unsigned warps = gridDim.x * (blockDim.x >> leaf_bits);
    if (!is_exact) return leaf + warps;
    return warps + from_lane(lane_in_warp() == 0 ? atomicAdd(tree.counters + 1, 1U) : 0, 0);
  }

  template <class Pairs, class Target, class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void take_whole_tile(const tree_search<Space>& search,
                                                       const Target& target, F f) const {
    constexpr int slots = tiled_walk::slots(sizes_of_items<Pairs>());
    struct alignas(slots * sizeof(unsigned)) several {
      unsigned positions[slots];
    };
    tuple<Target, typename Pairs::inner_type> batch[slots];
    TILEFOLD_ROLLED
    for (int k = 0; k < warp_lanes; k += slots) {
      const several next = *reinterpret_cast<const several*>(search.positions() + k);
      repeat<slots>([&](int slot) { batch[slot] = {{target}, {source_at(next.positions[slot])}}; });
      f(batch, every_slot{});
    }
  }
};

/// All pairs, of which a scatter takes only the near ones.
template <class Outer, class Inner, class Space>
struct near_items : paired<Outer, Inner> {
  near_walk<Space> walk;
};

}  // namespace tilefold::detail
