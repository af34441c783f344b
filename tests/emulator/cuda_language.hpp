// What nvcc adds to C++, as far as the kernels use it. It is included ahead of every file that the
// emulator runs.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "scheduler.hpp"
#include "tensor_cores.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names
#define TILEFOLD_EMULATOR
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static

struct uint4 {
  unsigned x, y, z, w;
};

inline uint4 __ldcs(const uint4* address) {
  if (reinterpret_cast<std::uintptr_t>(address) % 16 != 0) std::abort();  // as a GPU would
  uint4 words{};
  std::memcpy(&words, address, sizeof words);
  return words;
}

inline void __stcs(uint4* address, uint4 words) {
  if (reinterpret_cast<std::uintptr_t>(address) % 16 != 0) std::abort();
  std::memcpy(address, &words, sizeof words);
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline unsigned __brev(unsigned bits) {
  unsigned reversed = 0;
  for (unsigned b = 0; b < 32; ++b) reversed |= (bits >> b & 1U) << (31 - b);
  return reversed;
}
inline int __ffs(int bits) { return __builtin_ffs(bits); }
[[noreturn]] inline void __trap() { std::abort(); }
inline int __clz(int bits) { return std::countl_zero(static_cast<unsigned>(bits)); }

inline void __syncthreads() { emulator::block_barrier(); }
inline int __syncthreads_and(int vote) {
  static std::atomic<int> all;
  __syncthreads();
  all.store(1, std::memory_order_relaxed);
  __syncthreads();
  if (vote == 0) all.store(0, std::memory_order_relaxed);
  __syncthreads();
  return all.load(std::memory_order_relaxed);
}
inline void __syncwarp() { emulator::warp_barrier(); }
// Only a wait for another block sleeps, and none runs until this one ends.
inline void __nanosleep(unsigned) { emulator::wait_for_ever(); }

// Masks are taken to name the whole warp, so that a lane which stays away is a deadlock.
inline unsigned __shfl_sync(unsigned, unsigned word, unsigned lane) {
  return emulator::exchange(word)[lane % 32];
}
inline unsigned __shfl_down_sync(unsigned mask, unsigned word, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, word, lane + distance < 32 ? lane + distance : lane);
}
inline unsigned __shfl_up_sync(unsigned mask, unsigned word, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, word, lane >= distance ? lane - distance : lane);
}
inline float __shfl_up_sync(unsigned mask, float value, unsigned distance) {
  return std::bit_cast<float>(__shfl_up_sync(mask, std::bit_cast<unsigned>(value), distance));
}
inline unsigned __ballot_sync(unsigned, int vote) {
  unsigned votes = 0;
  for (const unsigned bit : emulator::exchange(vote != 0 ? 1U << threadIdx.x % 32 : 0))
    votes |= bit;
  return votes;
}
inline int __any_sync(unsigned mask, int vote) { return int{__ballot_sync(mask, vote) != 0}; }

// Like CUDA's, these order nothing else.
template <class T>
T atomicAdd(T* address, T value) {
  return std::atomic_ref(*address).fetch_add(value, std::memory_order_relaxed);
}
inline unsigned atomicExch(unsigned* address, unsigned value) {
  return std::atomic_ref(*address).exchange(value, std::memory_order_relaxed);
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> bits) {
  return std::atomic_ref(*address).fetch_or(bits, std::memory_order_relaxed);
}
template <class T>
T atomicCAS(T* address, T expected, T value) {
  std::atomic_ref(*address).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
}
// NOLINTEND(bugprone-reserved-identifier)
