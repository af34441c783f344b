// The instructions of compute capability 8.0 that a matrix product takes.
#pragma once

#include "simt.hpp"

namespace tilefold::detail {

/// Eight float16 numbers.
struct alignas(16) eight_halves {
  unsigned pairs[4];
};

/// Starts a copy to shared memory. `end_copies` closes a group of those.
TILEFOLD_DEVICE TILEFOLD_INLINE void start_copy(eight_halves* to, const eight_halves* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
               : "memory");
#elif defined(TILEFOLD_EMULATOR)
  emulator::own_copies().start(to, from);
#else
  __trap();
#endif
}
TILEFOLD_DEVICE TILEFOLD_INLINE void end_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#elif defined(TILEFOLD_EMULATOR)
  emulator::own_copies().end_group();
#endif
}
/// Waits for all but the last few of this thread's groups.
template <int Pending>
TILEFOLD_DEVICE TILEFOLD_INLINE void wait_for_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#elif defined(TILEFOLD_EMULATOR)
  emulator::own_copies().wait(Pending);
#endif
}

/// Adds the inner products of 16 rows and 8 columns, over 16 components. The whole warp must call
/// this. Lane 4g + t gives four components of rows g and g + 8 and of column g, which are the same
/// four in all lanes with that t: its `half` of each eight. It gets the sums of those two rows with
/// columns 2t and 2t + 1.
TILEFOLD_DEVICE TILEFOLD_INLINE void multiply_add(float* upper_sums, float* lower_sums,
                                                  const eight_halves& upper,
                                                  const eight_halves& lower,
                                                  const eight_halves& column, int half) {
  const int first = 2 * half;
  [[maybe_unused]] const unsigned a[] = {upper.pairs[first], lower.pairs[first],
                                         upper.pairs[first + 1], lower.pairs[first + 1]};
  [[maybe_unused]] const unsigned b[] = {column.pairs[first], column.pairs[first + 1]};
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(upper_sums[0]), "+f"(upper_sums[1]), "+f"(lower_sums[0]), "+f"(lower_sums[1])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif defined(TILEFOLD_EMULATOR)
  emulator::mma_m16n8k16(upper_sums, lower_sums, a, b);
#else
  __trap();
#endif
}

}  // namespace tilefold::detail
