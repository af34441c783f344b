// A tensor core's multiply-add, with PTX's layout of fragments, and the copies that feed it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "scheduler.hpp"

namespace emulator {

/// A thread's cp.async. Each spoils its 16 bytes at once, and fills them as late as it may.
class pending_copies {
 public:
  void start(void* to, const void* from) {
    std::memset(to, 0xff, bytes);
    copies_.push_back({to, from, groups_});
  }
  void end_group() { ++groups_; }
  void wait(int pending) {
    std::erase_if(copies_, [&](const copy& own) {
      const bool is_due = own.group + pending < groups_;
      if (is_due) std::memcpy(own.to, own.from, bytes);
      return is_due;
    });
  }

 private:
  static constexpr int bytes = 16;
  struct copy {
    void* to;
    const void* from;
    long group;
  };
  std::vector<copy> copies_;
  long groups_ = 0;
};

inline pending_copies& own_copies() {
  static pending_copies of_threads[1024];
  return of_threads[threadIdx.x];
}

/// It rounds as coarsely as any GPU is known to: eight products at a time join the sum, each addend
/// is cut to 24 bits of the largest, and their total is cut to 24 bits of its own.
inline float add_products(float sum, const float* row, const float* column) {
  const auto unit_of = [](double size) {
    return size == 0 ? 1 : std::ldexp(1, std::ilogb(size) - 23);
  };
  const auto cut = [](double x, double unit) {
    return static_cast<double>(static_cast<long>(x / unit)) * unit;
  };
  for (int first = 0; first < 16; first += 8) {
    double addends[9] = {sum};
    double largest = std::abs(sum);
    for (int k = 0; k < 8; ++k) {
      addends[k + 1] = double{row[first + k]} * column[first + k];
      largest = std::max(largest, std::abs(addends[k + 1]));
    }
    const double unit = unit_of(largest);
    double total = 0;
    for (const double own : addends) total += cut(own, unit);
    sum = static_cast<float>(cut(total, unit_of(total)));
  }
  return sum;
}

/// mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
inline void mma_m16n8k16(float* upper, float* lower, const unsigned (&a)[4],
                         const unsigned (&b)[2]) {
  const unsigned group = threadIdx.x % 32 / 4;
  const unsigned place = threadIdx.x % 4;
  // The four lanes of a group hold 8 neighbouring components in one of their registers.
  const auto unpack = [](const std::array<unsigned, 32>& words, unsigned of_group, float* to) {
    for (unsigned k = 0; k < 8; ++k)
      to[k] = std::bit_cast<_Float16>(
          static_cast<unsigned short>(words[4 * of_group + k / 2] >> k % 2 * 16));
  };
  float rows[2][16], columns[2][16];
  for (unsigned n = 0; n < 4; ++n) unpack(exchange(a[n]), group, &rows[n % 2][n / 2 * 8UL]);
  for (unsigned n = 0; n < 2; ++n) {
    const std::array words = exchange(b[n]);
    for (unsigned c = 0; c < 2; ++c) unpack(words, 2 * place + c, &columns[c][n * 8UL]);
  }
  for (int c = 0; c < 2; ++c) {
    upper[c] = add_products(upper[c], rows[0], columns[c]);
    lower[c] = add_products(lower[c], rows[1], columns[c]);
  }
}

}  // namespace emulator
