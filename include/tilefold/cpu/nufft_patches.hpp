// The CPU's inner loops of a non-uniform FFT: they add a block of points to a patch, or read them
// from one. SIMD lanes take the cells of a window's row, whose complex parts alternate.
#pragma once

#include "nufft_tiles.hpp"

namespace tilefold::detail {

template <real T, int Axes>
class patch_worker {
  using block = point_block<Axes>;

 public:
  using numbers = tile<complex<T>, block::length>;

  patch_worker(const nufft_window<T>& window, const grid_tiling<Axes>& tiling)
      : window_(window), tiling_(tiling) {}

  void spread(const block& points, int count, const numbers& values, complex<T>* patch) const {
    for_each_point(points, count, [&]<int Taps>(int k, const taps_of<Taps>& taps) {
      const complex<T> value = values.read(k);
      alignas(64) T row[2 * Taps];
      simd_each<Taps>([&](int m) {
        row[2 * m] = taps[Axes - 1][m] * value[0];
        row[2 * m + 1] = taps[Axes - 1][m] * value[1];
      });
      for_each_row(taps, &patch[points.in_patch.read(k)][0], [&](T* cells, T weight) {
        simd_each<2 * Taps>([&](int m) { cells[m] += weight * row[m]; });
      });
    });
  }

  void interpolate(const block& points, int count, numbers& results, complex<T>* patch) const {
    for_each_point(points, count, [&]<int Taps>(int k, const taps_of<Taps>& taps) {
      alignas(64) T row[2 * Taps] = {};
      for_each_row(taps, &patch[points.in_patch.read(k)][0], [&](const T* cells, T weight) {
        simd_each<2 * Taps>([&](int m) { row[m] += weight * cells[m]; });
      });
      simd_each<Taps>([&](int m) {
        row[2 * m] *= taps[Axes - 1][m];
        row[2 * m + 1] *= taps[Axes - 1][m];
      });
      repeat<Taps / 4 - 1>(
          [&](int part) { simd_each<8>([&](int m) { row[m] += row[8 * part + 8 + m]; }); });
      results.write(k, {(row[0] + row[4]) + (row[2] + row[6]), (row[1] + row[5]) + (row[3] + row[7])});
    });
  }

 private:
  template <int Taps>
  using taps_of = vec<vec<T, Taps>, Axes>;

  /// Calls `f(k, taps)`. The taps of several points are found together, which hides the latency of
  /// their polynomials.
  template <class F>
  void for_each_point(const block& points, int count, const F& f) const {
    const auto with_taps = [&]<int Taps>() {
      widely_vectorised([&] {
        constexpr int together = Axes == 1 ? 4 : 2;
        for (int first = 0; first < count; first += together) {
          alignas(64) taps_of<Taps> taps[together];
          find_taps<Taps, together>(points, first, taps);
          for (int k = 0; k < lesser(together, count - first); ++k)
            f.template operator()<Taps>(first + k, taps[k]);
        }
      });
    };
    if (tiling_.padded_width == 8) return with_taps.template operator()<8>();
    if (tiling_.padded_width == 12) return with_taps.template operator()<12>();
    with_taps.template operator()<most_taps>();
  }

  template <int Taps, int Count>
  void find_taps(const block& points, int first, taps_of<Taps>* found) const {
    constexpr int lanes = Taps == 12 ? most_taps : Taps;
    T offsets[Count * Axes];
    alignas(64) T sums[Count * Axes][lanes] = {};
    repeat<Count * Axes>(
        [&](int k) { offsets[k] = static_cast<T>(points.offsets.read(first + k / Axes)[k % Axes]); });
    for (int n = 0; n < window_.terms; ++n) {
      repeat<Count * Axes>([&](int k) {
        simd_each<lanes>(
            [&](int m) { sums[k][m] = sums[k][m] * offsets[k] + window_.coefficients[n][m]; });
      });
    }
    repeat<Count * Axes>(
        [&](int k) { simd_each<Taps>([&](int m) { found[k / Axes][k % Axes][m] = sums[k][m]; }); });
  }

  /// Calls `f(cells, weight)` for each row of a window that starts at `corner`.
  template <class Taps, class F>
  void for_each_row(const Taps& taps, T* corner, const F& f) const {
    const int width = tiling_.width;
    const index_t pitch = 2 * tiling_.extents[Axes - 1];
    if constexpr (Axes == 1) {
      f(corner, T{1});
    } else if constexpr (Axes == 2) {
      for (int y = 0; y < width; ++y) f(corner + y * pitch, taps[0][y]);
    } else {
      const index_t plane = pitch * tiling_.extents[1];
      for (int z = 0; z < width; ++z, corner += plane) {
        const T weight = taps[0][z];
        for (int y = 0; y < width; ++y) f(corner + y * pitch, weight * taps[1][y]);
      }
    }
  }

  nufft_window<T> window_;
  grid_tiling<Axes> tiling_;
};

}  // namespace tilefold::detail
