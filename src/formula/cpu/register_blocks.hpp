// The inner loop of a matrix product: a block of sums that stays in registers for many steps.
#pragma once

#include <cstring>

#include "wide.hpp"

namespace tilefold::detail::engine {

template <class T, int Bytes>
struct register_blocks {
  using values [[gnu::vector_size(Bytes)]] = T;
  static constexpr int width = Bytes / sizeof(T);
  /// In a block's row. Six rows then leave room for the operands, among 32 registers or 16.
  static constexpr int abreast = Bytes == 64 ? 4 : 2;

  /// A register's lanes. They are wrapped, since a function may not return a bare register that is
  /// wider than the build's own.
  struct loaded {
    values all;
  };
  static loaded at(const T* first) {
    loaded own;
    std::memcpy(&own.all, first, Bytes);
    return own;
  }
  static void store(T* first, const values& own) { std::memcpy(first, &own, Bytes); }

  /// Has a sum for each row, and each register of lanes. It starts as minus 0, which changes no
  /// term. `add(sum, step, row, lane)` is called for each step in order, and then
  /// `take(sum, row, lane)`.
  template <int Rows, class Add, class Take>
  static void sum(int rows, int lanes, int steps, const Add& add, const Take& take) {
    const auto column = [&]<int Registers>(int lane) {
      int row = 0;
      for (; row + Rows <= rows; row += Rows) block<Rows, Registers>(row, lane, steps, add, take);
      for (; row + 2 <= rows; row += 2) block<2, Registers>(row, lane, steps, add, take);
      if (row < rows) block<1, Registers>(row, lane, steps, add, take);
    };
    int lane = 0;
    for (; lane + (abreast - 1) * width < lanes; lane += abreast * width)
      column.template operator()<abreast>(lane);
    for (; lane < lanes; lane += width) column.template operator()<1>(lane);
  }

 private:
  template <int Rows, int Registers, class Add, class Take>
  static void block(index_t top, index_t left, int steps, const Add& add, const Take& take) {
    values sums[Rows][Registers];
    const auto each = [&](const auto& f) {
      repeat<Rows>([&](int row) {
        repeat<Registers>([&](int r) { f(sums[row][r], top + row, left + index_t{r} * width); });
      });
    };
    each([](values& own, index_t, index_t) { own = -values{}; });
    for (index_t step = 0; step < steps; ++step)
      each([&](values& own, index_t row, index_t lane) { add(own, step, row, lane); });
    each(take);
  }
};

}  // namespace tilefold::detail::engine
