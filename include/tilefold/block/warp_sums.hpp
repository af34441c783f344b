// A warp's share of a tile of sums: 32 rows of 256 bytes, first in registers and then in shared
// memory. General cores and tensor cores both leave their sums so.
#pragma once

#include "simt.hpp"

namespace tilefold::detail {

/// Neighbours that one load or store can move.
template <class T, int Count>
struct alignas(16) neighbours {
  T at[Count];
};

/// In shared memory.
template <class T>
struct alignas(16) row_of_sums {
  T at[256 / sizeof(T)];
  // A kernel may note here what it must tell other lanes about the row.
  unsigned long long present;
  double ratio;
};

/// Lane 4g + t has rows 4g to 4g + 3. Of each quarter of a row, it has the t-th 16 bytes.
template <class T>
struct warp_sums {
  static constexpr int pack = 16 / sizeof(T);
  neighbours<T, pack> own[4][4];

  TILEFOLD_DEVICE TILEFOLD_INLINE static int row(int r) { return (lane_in_warp() & ~3) + r; }
  TILEFOLD_DEVICE TILEFOLD_INLINE static int column(int quarter) {
    return (4 * quarter + (lane_in_warp() & 3)) * pack;
  }

  /// Calls `f(sum, r, quarter, k)`.
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void for_each(F f) {
    repeat<4>([&](int r) {
      repeat<4>([&](int quarter) {
        repeat<pack>([&](int k) { f(own[r][quarter].at[k], r, quarter, k); });
      });
    });
  }
  /// To minus 0, which changes no term.
  TILEFOLD_DEVICE TILEFOLD_INLINE void clear() {
    for_each([](T& sum, int, int, int) { sum = -T{}; });
  }
  /// Each lane reads only what it has stored itself, so this needs no barrier.
  TILEFOLD_DEVICE TILEFOLD_INLINE void add(const row_of_sums<T>* rows) {
    for_each([&](T& sum, int r, int quarter, int k) {
      sum = reinterpret_cast<const neighbours<T, pack>&>(rows[row(r)].at[column(quarter)]).at[k] +
            sum;
    });
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void store(row_of_sums<T>* rows) const {
    repeat<4>([&](int r) {
      repeat<4>([&](int quarter) {
        reinterpret_cast<neighbours<T, pack>&>(rows[row(r)].at[column(quarter)]) = own[r][quarter];
      });
    });
  }
};

}  // namespace tilefold::detail
