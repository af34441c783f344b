// The CPU's inner loops of a non-uniform FFT: they add a block of points to a patch, or read them
// from one. SIMD lanes take the cells of a window's row, whose complex parts alternate.
#pragma once

#include <cstring>

#include "nufft_tiles.hpp"

namespace tilefold::detail {

/// A row of so many complex cells, in registers of so many bytes.
template <real T, int Cells, int Bytes>
class row_registers {
 public:
  row_registers() = default;
  explicit row_registers(const T* from) {
    repeat<count>([&](int k) { std::memcpy(&parts_[k], from + k * width, Bytes); });
  }
  void store(T* to) const {
    repeat<count>([&](int k) { std::memcpy(to + k * width, &parts_[k], Bytes); });
  }
  void add(T weight, const row_registers& other) {
    repeat<count>([&](int k) { parts_[k] += weight * other.parts_[k]; });
  }

 private:
  static constexpr int width = Bytes / bytes_of<T>;
  static constexpr int count = 2 * Cells / width;
  using part [[gnu::vector_size(Bytes)]] = T;
  part parts_[count] = {};
};

template <real T, int Axes>
class patch_worker {
  using block = point_block<Axes>;

 public:
  using numbers = tile<complex<T>, block::length>;

  patch_worker(const nufft_window<T>& window, const grid_tiling<Axes>& tiling)
      : window_(window), tiling_(tiling) {}

  void spread(const block& points, int count, const numbers& values, complex<T>* patch) const {
    for_each_point(points, count, [&]<class Row, int Taps>(int k, const taps_of<Taps>& taps) {
      const complex<T> value = values.read(k);
      alignas(64) T terms[2 * Taps];
      simd_each<Taps>([&](int m) {
        terms[2 * m] = taps[Axes - 1][m] * value[0];
        terms[2 * m + 1] = taps[Axes - 1][m] * value[1];
      });
      const Row row(terms);
      add_window<0>(taps, &patch[points.in_patch.read(k)][0], 1, row, pitches());
    });
  }

  void interpolate(const block& points, int count, numbers& results, complex<T>* patch) const {
    for_each_point(points, count, [&]<class Row, int Taps>(int k, const taps_of<Taps>& taps) {
      const Row row = read_window<0, Row>(taps, &patch[points.in_patch.read(k)][0], pitches());
      alignas(64) T sums[2 * Taps];
      alignas(64) T doubled[2 * Taps];
      row.store(sums);
      simd_each<Taps>([&](int m) { doubled[2 * m] = doubled[2 * m + 1] = taps[Axes - 1][m]; });
      T four[8] = {};
      repeat<Taps / 4>([&](int part) {
        simd_each<8>([&](int m) { four[m] += sums[8 * part + m] * doubled[8 * part + m]; });
      });
      results.write(k, {(four[0] + four[4]) + (four[2] + four[6]),
                        (four[1] + four[5]) + (four[3] + four[7])});
    });
  }

 private:
  template <int Taps>
  using taps_of = vec<vec<T, Taps == 12 ? most_taps : Taps>, Axes>;

  /// Calls `f<Row, Taps>(k, taps)`. The taps of several points are found together, which hides the
  /// latency of their polynomials.
  template <class F>
  void for_each_point(const block& points, int count, const F& f) const {
    const auto with_taps = [&]<int Taps>() {
      const auto loop = [&]<int Bytes>() {
        constexpr int together = Axes == 1 ? 4 : 2;
        for (int first = 0; first < count; first += together) {
          alignas(64) taps_of<Taps> taps[together];
          find_taps(points, first, taps);
          for (int k = 0; k < lesser(together, count - first); ++k)
            f.template operator()<row_registers<T, Taps, Bytes>, Taps>(first + k, taps[k]);
        }
      };
      by_processor([&] { loop.template operator()<64>(); },
                   [&] { loop.template operator()<32>(); });
    };
    if (tiling_.padded_width == 8) return with_taps.template operator()<8>();
    if constexpr (same<T, double>) {
      if (tiling_.padded_width == 12) return with_taps.template operator()<12>();
    }
    with_taps.template operator()<most_taps>();
  }

  template <int Lanes, int Count>
  void find_taps(const block& points, int first, vec<vec<T, Lanes>, Axes> (&found)[Count]) const {
    const auto each_axis = [&](const auto& step) {
      repeat<Count * Axes>([&](int k) { simd_each<Lanes>([&](int m) { step(k, m); }); });
    };
    T offsets[Count * Axes];
    alignas(64) T sums[Count * Axes][Lanes];
    repeat<Count * Axes>([&](int k) {
      offsets[k] = static_cast<T>(points.offsets.read(first + k / Axes)[k % Axes]);
    });
    each_axis([&](int k, int m) { sums[k][m] = window_.coefficients[0][m]; });
    for (int n = 1; n < window_.terms; ++n)
      each_axis(
          [&](int k, int m) { sums[k][m] = sums[k][m] * offsets[k] + window_.coefficients[n][m]; });
    each_axis([&](int k, int m) { found[k / Axes][k % Axes][m] = sums[k][m]; });
  }

  /// In scalars, from one cell to the next along each axis.
  vec<index_t, Axes> pitches() const {
    vec<index_t, Axes> all = filled<vec<index_t, Axes>>(2);
    for (int a = Axes - 1; a > 0; --a) all[a - 1] = all[a] * tiling_.extents[a];
    return all;
  }

  template <int Axis, class Taps, class Row>
  void add_window(const Taps& taps, T* corner, T weight, const Row& row,
                  const vec<index_t, Axes>& pitch) const {
    if constexpr (Axis == Axes - 1) {
      Row sums(corner);
      sums.add(weight, row);
      sums.store(corner);
    } else {
      for (int m = 0, width = tiling_.width; m < width; ++m)
        add_window<Axis + 1>(taps, corner + m * pitch[Axis], weight * taps[Axis][m], row, pitch);
    }
  }

  /// The sum of a window's rows. Each plane has its own, so that its adds need not wait for the
  /// last.
  template <int Axis, class Row, class Taps>
  Row read_window(const Taps& taps, const T* corner, const vec<index_t, Axes>& pitch) const {
    if constexpr (Axis == Axes - 1) {
      return Row(corner);
    } else {
      Row sums;
      for (int m = 0; m < tiling_.width; ++m)
        sums.add(taps[Axis][m], read_window<Axis + 1, Row>(taps, corner + m * pitch[Axis], pitch));
      return sums;
    }
  }

  alignas(64) nufft_window<T> window_;
  grid_tiling<Axes> tiling_;
};

}  // namespace tilefold::detail
