// Integer atomics on global memory, behind a small table in shared memory. The first place to ask
// for an entry gets it, and the rest go to global memory. A crowded place asks early, so its
// atomics, which would queue at one address, stay in the block.
#pragma once

#include "../core/view.hpp"
#include "simt.hpp"

namespace tilefold::detail {

/// The total wraps, so a negative amount is its two's complement.
TILEFOLD_DEVICE TILEFOLD_INLINE void add_count(index_t& total, unsigned long long amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), amount);
}

/// `Amount` has 32 or 64 bits. The whole block must call `start` and `flush`.
template <class Amount>
class count_cache {
  static constexpr int entry_bits = 11;
  static constexpr int entries = 1 << entry_bits;
  static constexpr int words = bytes_of<Amount> / 4;
  static constexpr unsigned long long nobody = ~0ULL;

 public:
  /// A thread's items between two flushes, since the crowd may move.
  static constexpr int run = 64;

  TILEFOLD_DEVICE TILEFOLD_INLINE void start() {
    for_each_cell(entries, [&](int k) { empty(k); });
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE void add(const view<index_t>& totals, unsigned long long place,
                                           Amount amount) {
    const unsigned entry = static_cast<unsigned>(place) * 0x9e3779b1U >> (32 - entry_bits);
    const unsigned long long owner = atomicCAS(&owners_[entry], nobody, place);
    if (owner != nobody && owner != place)
      return add_count(totals[static_cast<index_t>(place)], amount);
    // Shared memory adds only 32 bits at a time.
    const auto low = static_cast<unsigned>(amount);
    [[maybe_unused]] const unsigned before = atomicAdd(&sums_[0][entry], low);
    if constexpr (words > 1)
      atomicAdd(&sums_[1][entry], static_cast<unsigned>(amount >> 32U) + (before + low < low));
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE void flush(const view<index_t>& totals) {
    for_each_cell(entries, [&](int k) {
      unsigned long long sum = 0;
      repeat<words>([&](int w) { sum += static_cast<unsigned long long>(sums_[w][k]) << 32 * w; });
      if (sum != 0) add_count(totals[static_cast<index_t>(owners_[k])], sum);
      empty(k);
    });
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE void empty(int k) {
    owners_[k] = nobody;
    repeat<words>([&](int w) { sums_[w][k] = 0; });
  }

  unsigned long long owners_[entries];
  unsigned sums_[words][entries];
};

}  // namespace tilefold::detail
