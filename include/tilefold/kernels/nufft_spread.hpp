// Spreads sorted points over a grid. A block takes a run of them, and holds a *patch* in its
// registers: a tile of the grid, with the cells that windows reach past it. It adds each patch to
// the grid as integers, so any order gives the same bits, and crowded tiles need nothing more.
#pragma once

#include "nufft_passes.hpp"

namespace tilefold::detail {

/// A grid of 64-bit fixed-point numbers. The sizes of all values add up to less than 2^62 units.
struct fixed_point_grid {
  static constexpr double fine_units = 0x1p31;
  index_t cells;
  /// A second digit holds what the first rounds away, in `fine_units` to its one.
  int digits;
  /// A plane for each digit of each complex part, and a last word that is set by NaN and infinity.
  batch_ptr<index_t> words;
  batch_ptr<const vec<double, 2>> of_values;  // see `magnitudes`

  TILEFOLD_HOST_DEVICE index_t word_count() const { return 2 * cells * digits + 1; }
  /// A power of two: the units in 1. It is NaN where the values have no bound.
  TILEFOLD_DEVICE TILEFOLD_INLINE double scale() const {
    const double bound = (*of_values)[0];
    const index_t exponent =
        lesser<index_t>(2 * 1023 + 60 - (bit_cast<index_t>(bound) >> 52), 2045);
    return bit_cast<double>(scalar::isfinite(bound) ? exponent << 52 : index_t{-1});
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void add(index_t cell, int part, double units) const {
    const auto word = [&](index_t k) { return reinterpret_cast<unsigned long long*>(&words[k]); };
    const auto add_to = [&](int digit, double whole) {
      atomicAdd(word((2 * digit + part) * cells + cell),
                static_cast<unsigned long long>(static_cast<long long>(whole)));
    };
    if (!scalar::isfinite(units)) {
      atomicOr(word(word_count() - 1), 1ULL);
      return;
    }
    const double whole = scalar::round(units);
    add_to(0, whole);
    if (digits > 1) add_to(1, scalar::round((units - whole) * fine_units));
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE double at(index_t cell, int part) const {
    const auto digit = [&](int n) {
      return static_cast<double>(words[(2 * n + part) * cells + cell]);
    };
    const double units = digits > 1 ? digit(0) + digit(1) * (1 / fine_units) : digit(0);
    return words[word_count() - 1] != 0 ? bit_cast<double>(~0ULL) : units * (1 / scale());
  }
};

template <real T>
struct round_grid {
  static constexpr const char* header = "nufft_spread.hpp";
  fixed_point_grid sums;
  complex<T>* grids;

  TILEFOLD_DEVICE void operator()(index_t cell) const {
    grids[batch_number() * sums.cells + cell] = {static_cast<T>(sums.at(cell, 0)),
                                                 static_cast<T>(sums.at(cell, 1))};
  }
};

template <real T, int Axes>
struct spread_job {
  tiled_points<Axes> times;
  signals<const T> values;
  nufft_window<T> window;
};

/// For windows of up to `Taps` cells. With several axes, a thread holds a *column* of the patch
/// along the first. Threads lie along the other axes, or along the only one.
template <int Axes, int Taps>
struct spread_kernel {
  static constexpr const char* header = "nufft_spread.hpp";
  static constexpr const char* name = "spread";
  static constexpr int side = greater(Taps + 4, 16);
  static constexpr int column = Axes > 1 ? side : 1;
  static constexpr int row = Axes == 3 ? side : warp_lanes;
  static constexpr int rows = Axes == 3 ? side : 1;
  static constexpr int most_threads = static_cast<int>(round_up(index_t{rows} * row, warp_lanes));
  static constexpr int staged = Axes == 3 ? 64 : 32;  // points whose taps are found together
  int run;
  fixed_point_grid sums;

  /// A patch's cells.
  TILEFOLD_HOST_DEVICE static constexpr int extent(int axis) {
    return axis == Axes - 1 ? row : side;
  }

  template <real T>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const spread_job<T, Axes>& job) const {
    __shared__ shared_array<staged_point<T>, staged> memory;
    staged_point<T>* const points = memory.data();
    const index_t begin = index_t{blockIdx.x} * run;
    const index_t end = lesser(begin + run, job.times.count);
    const int x = thread_in_block() % row;
    const int y = thread_in_block() / row;
    vec<complex<T>, column> held{};
    vec<int, Axes> corner{};
    for (index_t first = begin; first < end; first += staged) {
      const int count = static_cast<int>(lesser<index_t>(end - first, staged));
      for_each_cell(count, [&](int k) { stage(job, job.times.number(first + k), points[k]); });
      TILEFOLD_ROLLED
      for (int k = 0; k < count && y < rows; ++k) {
        const staged_point<T>& point = points[k];
        bool moves = false;
        repeat<Axes>([&](int a) { moves |= point.corner[a] != corner[a]; });
        if (moves) {
          flush(held, corner, job.times.lengths);
          corner = point.corner;
        }
        T weight = point.taps[Axes - 1][x];
        if constexpr (Axes == 3) weight *= point.taps[1][y];
        if (weight == 0) continue;  // which spares half of a block's warps
        const complex<T> term = point.value * weight;
        repeat<column>([&](int z) { held[z] += Axes > 1 ? term * point.taps[0][z] : term; });
      }
    }
    flush(held, corner, job.times.lengths);
  }

 private:
  /// Its taps have their places in the patch, with zeros around them.
  template <real T>
  struct alignas(16) staged_point {
    T taps[Axes][greater(side, row)];
    complex<T> value;
    vec<int, Axes> corner;
  };

  template <real T>
  TILEFOLD_DEVICE TILEFOLD_INLINE static void stage(const spread_job<T, Axes>& job, index_t number,
                                                    staged_point<T>& point) {
    const vec<twofold, Axes> time = job.times.all.at(batch_number(), number);
    point.value = on_carrier(job.values.at(batch_number(), number), time, job.times.placed());
    const vec<window_place, Axes> places = job.times.windows(time);
    const int width = job.window.width;
    repeat<Axes>([&](int a) {
      const int shift = places[a].first % (extent(a) - width + 1);
      point.corner[a] = places[a].first - shift;
      const auto taps = job.window.template taps<Taps>(static_cast<T>(places[a].offset));
      repeat<greater(side, row)>([&](int m) { point.taps[a][m] = 0; });
      repeat<Taps>([&](int m) {
        if (m < width) point.taps[a][shift + m] = taps[m];
      });
    });
  }

  template <real T>
  TILEFOLD_DEVICE TILEFOLD_INLINE void flush(vec<complex<T>, column>& held,
                                             const vec<int, Axes>& corner,
                                             const vec<int, Axes>& lengths) const {
    index_t across = (corner[Axes - 1] + thread_in_block() % row) % lengths[Axes - 1];
    if constexpr (Axes == 3)
      across += index_t{(corner[1] + thread_in_block() / row) % lengths[1]} * lengths[2];
    const index_t pitch = index_t{lengths[Axes - 1]} * (Axes == 3 ? lengths[Axes / 2] : 1);
    const double scale = sums.scale();
    int along = Axes > 1 ? corner[0] : 0;
    repeat<column>([&](int z) {
      repeat<2>([&](int part) {
        if (held[z][part] != 0) sums.add(along * pitch + across, part, held[z][part] * scale);
      });
      along = along + 1 == lengths[0] ? 0 : along + 1;
    });
    held = {};
  }
};

}  // namespace tilefold::detail
