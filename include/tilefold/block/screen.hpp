// Most sources that are near a leaf's box are still beyond the reach of any one target. A screen
// finds each target's own with a few multiply-adds a pair, so that a costly term is computed for
// few others. Lanes then take different sources at the same time.
#pragma once

#include "tree_search.hpp"

namespace tilefold::detail {

/// Each warp needs one, in shared memory.
template <int Axes>
struct screen_storage {
  /// Lanes have about as many pairs as each other only over a whole neighbourhood.
  static constexpr int tiles = 16;
  aligned<vec<float, Axes + 1>> offsets[warp_lanes];  // and minus their square
  unsigned positions[tiles * warp_lanes];
  unsigned hits[tiles][warp_lanes];  // for each lane, a bit for each source
};

template <class Space>
class screen {
  using area = neighbourhood<Space>;

 public:
  using storage = screen_storage<area::axes>;

  /// Whether it is right for this leaf, and pays for a term of so many instructions.
  TILEFOLD_DEVICE TILEFOLD_INLINE static bool suits(const Space& space,
                                                    const tree_search<Space>& search, int cost) {
    constexpr float screening_cost = 8, hit_cost = 16;
    const area& around = search.around;
    bool holds = around.reach > 0x1p-50F && around.reach + area::square_of(around.half) < 0x1p51F;
    float share = 1;  // of the pairs that pass
    repeat<area::axes>([&](int c) {
      share *= around.reach / (around.reach + around.half[c]);
      // The image that is nearest to the centre must be so to each target too.
      if constexpr (Space::is_periodic)
        holds &= (around.reach + around.half[c]) * space.axis(search.shared, c).inverse < 0.49F;
    });
    return holds && screening_cost + share * (static_cast<float>(cost) + hit_cost) <
                        static_cast<float>(cost);
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE screen(const Space& space, tree_search<Space>& search,
                                         storage& own)
      : search_(search), storage_(*kept_in_register(&own)) {
    const area& around = search.around;
    const auto target = around.offsets_of(space, search.shared, search.own_place);
    twice_target_ = 2 * target;
    // The expanded square cancels.
    const float error = 0x1p-17F * (area::square_of(around.half) + around.square_reach);
    room_ = around.square_reach + error - area::square_of(target);
  }

  /// Screens the next tiles of the search. False if there were none.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool fill() {
    const int lane = lane_in_warp();
    int tile = 0;
    for (int count = 0; tile < storage::tiles && (count = search_.next_tile()) > 0; ++tile) {
      const unsigned position = search_.position(lane);
      const auto source = search_.offsets_at(position);
      aligned<vec<float, area::axes + 1>> own;
      repeat<area::axes>([&](int c) { own.value[c] = source[c]; });
      own.value[area::axes] = -area::square_of(source);
      storage_.offsets[lane] = own;
      storage_.positions[tile * warp_lanes + lane] = position;
      __syncwarp();
      unsigned misses = 0;
      repeat<warp_lanes>([&](int step) {
        const auto other = storage_.offsets[warp_lanes - 1 - step];
        float left = room_ + other.value[area::axes];
        repeat<area::axes>([&](int c) { left += twice_target_[c] * other.value[c]; });
        misses = misses << 1U | bit_cast<unsigned>(left) >> 31U;
      });
      const unsigned hits = ~misses & whole_warp >> (warp_lanes - count);
      storage_.hits[tile][lane] = hits;
      tiles_ |= (hits != 0 ? 1U : 0) << tile;
    }
    return tile > 0;
  }

  /// Whether this lane has a source left, and the position of its next.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool has_more() const { return (hits_ | tiles_) != 0; }
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned next() {
    if (hits_ == 0) {
      tile_ = highest_bit(tiles_);
      tiles_ ^= 1U << tile_;
      hits_ = storage_.hits[tile_][lane_in_warp()];
    }
    const int k = highest_bit(hits_);
    hits_ ^= 1U << k;
    return storage_.positions[tile_ * warp_lanes + k];
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE static int highest_bit(unsigned bits) {
    return 31 - __clz(static_cast<int>(bits));
  }

  tree_search<Space>& search_;
  storage& storage_;
  typename area::offsets twice_target_;
  float room_;
  unsigned tiles_ = 0, hits_ = 0;  // that are left: a bit for each tile, and each source of `tile_`
  int tile_ = 0;
};

}  // namespace tilefold::detail
