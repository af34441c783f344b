// Where a thread is, and how the lanes of a warp talk. Blocks and grids have one dimension, and a
// block is a whole number of warps.
#pragma once

#include "../core/vec.hpp"

namespace tilefold {
namespace detail {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;

TILEFOLD_DEVICE TILEFOLD_INLINE int thread_in_block() { return static_cast<int>(threadIdx.x); }
TILEFOLD_DEVICE TILEFOLD_INLINE int block_threads() { return static_cast<int>(blockDim.x); }
TILEFOLD_DEVICE TILEFOLD_INLINE int lane_in_warp() { return thread_in_block() & (warp_lanes - 1); }

/// Passes each 32-bit word of `value` through `move`.
template <class T, class Move>
TILEFOLD_DEVICE TILEFOLD_INLINE T by_words(T value, Move move) {
  constexpr int count = (bytes_of<T> + 3) / 4;
  unsigned words[count] = {};
  memcpy(words, &value, sizeof value);
  repeat<count>([&](int w) { words[w] = move(words[w]); });
  memcpy(static_cast<void*>(&value), words, sizeof value);
  return value;
}

// The whole warp must call each of these. A lane with no such neighbour keeps its own value.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T from_lane(const T& value, int lane) {
  return by_words(value, [=](unsigned word) { return __shfl_sync(whole_warp, word, lane); });
}
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T from_lane_above(const T& value, int distance) {
  return by_words(value,
                  [=](unsigned word) { return __shfl_down_sync(whole_warp, word, distance); });
}
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T from_lane_below(const T& value, int distance) {
  return by_words(value, [=](unsigned word) { return __shfl_up_sync(whole_warp, word, distance); });
}
TILEFOLD_DEVICE TILEFOLD_INLINE unsigned lanes_where(bool vote) {
  return __ballot_sync(whole_warp, static_cast<int>(vote));
}
TILEFOLD_DEVICE TILEFOLD_INLINE int count_lanes(bool vote) { return __popc(lanes_where(vote)); }
TILEFOLD_DEVICE TILEFOLD_INLINE bool any_lane(bool vote) {
  return __any_sync(whole_warp, static_cast<int>(vote)) != 0;
}
/// The same among the lanes that happen to run together, for choices that change no result.
TILEFOLD_DEVICE TILEFOLD_INLINE bool any_running_lane(bool vote) {
#ifdef __CUDA_ARCH__
  return __any_sync(__activemask(), static_cast<int>(vote)) != 0;
#else
  return vote;
#endif
}
/// The lowest of a set of lanes, or -1.
TILEFOLD_DEVICE TILEFOLD_INLINE int lowest_lane(unsigned lanes) {
  return __ffs(static_cast<int>(lanes)) - 1;
}
/// The lanes that take part with this lane's key, which is below `keys`; none if it takes no part.
/// `__match_any_sync` takes a turn for each distinct key, so it only suits a crowd.
TILEFOLD_DEVICE TILEFOLD_INLINE unsigned lanes_sharing(int key, bool takes_part, int keys) {
#ifdef __CUDA_ARCH__
  constexpr int crowd = 12;
  if (keys > 16 && count_lanes(key == from_lane(key, 0)) >= crowd) {
    const unsigned same_key = __match_any_sync(whole_warp, takes_part ? key : -1);
    return takes_part ? same_key : 0;
  }
#endif
  unsigned lanes = lanes_where(takes_part);
  for (int bit = 1; bit < keys; bit *= 16) {
    repeat<4>([&](int b) {
      const bool set = (key & bit << b) != 0;
      const unsigned votes = lanes_where(set);
      lanes &= set ? votes : ~votes;
    });
  }
  return takes_part ? lanes : 0;
}
TILEFOLD_DEVICE TILEFOLD_INLINE unsigned or_of_lanes(unsigned bits) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_or_sync(whole_warp, bits);
#else
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    bits |= from_lane(bits, lane_in_warp() ^ distance);
  }
  return bits;
#endif
}

/// Room for `Count` elements in shared memory, which runs no constructors.
template <class T, int Count>
struct alignas(greater<unsigned long>(alignof(T), 16)) shared_array {
  unsigned char bytes[sizeof(T) * Count];
  TILEFOLD_DEVICE T* data() { return reinterpret_cast<T*>(bytes); }
};

/// Shares `f(0)` to `f(count - 1)` among the whole block, with a barrier before and after.
template <class F>
TILEFOLD_DEVICE TILEFOLD_INLINE void for_each_cell(int count, F f) {
  __syncthreads();
  for (int k = thread_in_block(); k < count; k += block_threads()) f(k);
  __syncthreads();
}

#ifndef TILEFOLD_EMULATOR
TILEFOLD_DEVICE TILEFOLD_INLINE unsigned shared_address(const void* shared) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared));
}
#endif

/// The address in shared memory that `lane` gives, which must be this lane's too. The compiler
/// would work out a plain one anew at each use, and turn a guarded store to it into a branch.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T* kept_in_register(T* shared, [[maybe_unused]] int lane = 0) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__cvta_shared_to_generic(from_lane(shared_address(shared), lane)));
#else
  return shared;
#endif
}

/// The shared memory that the launch asked for.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T* dynamic_shared() {
#ifdef TILEFOLD_EMULATOR
  return static_cast<T*>(emulator::dynamic_shared);
#else
  extern __shared__ uint4 launched_words[];
  return reinterpret_cast<T*>(launched_words);
#endif
}

}  // namespace detail

namespace block {

/// This thread's place in the grid, in 64 bits.
TILEFOLD_DEVICE TILEFOLD_INLINE index_t thread_in_grid() {
  return static_cast<index_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

}  // namespace block
}  // namespace tilefold
