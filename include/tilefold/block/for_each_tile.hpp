// Walks a sequence through shared memory.
#pragma once

#include "../core/sequences.hpp"
#include "simt.hpp"

namespace tilefold {
namespace detail {

template <class S>
inline constexpr bool is_view_of_long_vecs = false;
template <vector T>
inline constexpr bool is_view_of_long_vecs<view<T>> = sizeof(T) > 32;
template <vector T>
inline constexpr bool is_view_of_long_vecs<view<const T>> = sizeof(T) > 32;

template <class Sequence>
TILEFOLD_DEVICE TILEFOLD_INLINE void stage(const Sequence& items, index_t first, int count,
                                           element_of<Sequence>* tile) {
  if constexpr (is_view_of_long_vecs<Sequence>) {  // a thread a component, so that loads coalesce
    constexpr int n = element_of<Sequence>::size();
    for (int k = thread_in_block(); k < count * n; k += block_threads()) {
      tile[k / n][k % n] = items[first + k / n][k % n];
    }
  } else {
    for (int k = thread_in_block(); k < count; k += block_threads()) tile[k] = items[first + k];
  }
}

}  // namespace detail

namespace block {

/// Copies `items[begin]` to `items[end - 1]` into shared memory, `Tile` at a time, and calls
/// `f(tile, first)` on every thread: `tile` is a view, and `tile[k]` is `items[first + k]`. The
/// last tile may be short. The whole block must call this, with the same items and range.
template <int Tile, class Sequence, class F>
TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_tile(const Sequence& items, index_t begin,
                                                   index_t end, F f) {
  using element = detail::element_of<Sequence>;
  static_assert(Tile > 0 && sizeof(element) * Tile <= 48 * 1024UL,
                "tilefold: a tile holds at least one element, and at most 48 KB");
  items.visit(detail::side_check<detail::on_device>{});
  __shared__ detail::shared_array<element, Tile> tile;
  for (index_t first = begin; first < end; first += Tile) {
    const int count = static_cast<int>(detail::lesser<index_t>(Tile, end - first));
    detail::stage(items, first, count, tile.data());
    __syncthreads();
    f(view<const element>(tile.data(), count), first);
    __syncthreads();
  }
}

/// The same for all of `items`.
template <int Tile, class Sequence, class F>
TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_tile(const Sequence& items, F f) {
  for_each_tile<Tile>(items, 0, items.size(), f);
}

}  // namespace block
}  // namespace tilefold
