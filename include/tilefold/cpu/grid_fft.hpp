// The FFTs of grids on the CPU, from a library's FFTs of their lines.
#pragma once

#include <cmath>
#include <functional>

#include "../core/nufft_steps.hpp"
#include "simd.hpp"
#include "step_array.hpp"
#include "threads.hpp"

namespace tilefold::detail {

/// A dense array with three axes.
template <real T>
struct grid_lines {
  complex<T>* first;
  index_t outer, length, inner;
};

/// Transforms lines in place along their middle axis, on so many threads.
template <real T>
using line_fft = std::function<void(const grid_lines<T>&, int threads)>;

/// Makes one from `transform(signal, spectrum, length)`, which is dense and out of place.
template <real T, class Transform>
line_fft<T> line_by_line(Transform transform) {
  return [transform](const grid_lines<T>& lines, int threads) {
    const index_t together = lesser<index_t>(lines.inner, 8);  // which share cache lines
    const index_t bundles = ceil_div(lines.inner, together);
    const index_t pitch = round_up(lines.length, simd_step);
    const step_array<complex<T>> copies((together + 1) * pitch * threads);
    first_error failure;
    run_tasks(lines.outer * bundles, threads, [&](index_t task) {
      const index_t left = task % bundles * together;
      const index_t count = lesser(together, lines.inner - left);
      complex<T>* const corner = lines.first + (task / bundles * lines.length * lines.inner + left);
      complex<T>* const own = &copies[(together + 1) * pitch * thread_number(threads)];
      for (index_t k = 0; k < lines.length; ++k) {
        for (index_t n = 0; n < count; ++n) own[(n + 1) * pitch + k] = corner[k * lines.inner + n];
      }
      for (index_t n = 0; n < count; ++n)
        failure.guard([&] { transform(own + (n + 1) * pitch, own + n * pitch, lines.length); });
      for (index_t k = 0; k < lines.length; ++k) {
        for (index_t n = 0; n < count; ++n) corner[k * lines.inner + n] = own[n * pitch + k];
      }
    });
    failure.rethrow();
  };
}

/// A line from this length on outgrows the cache, and is transformed as the rows and the columns of
/// a matrix. That takes a second grid.
inline constexpr index_t long_line = 1 << 16;

/// 1 for a grid that is transformed as it is.
template <int Axes>
index_t rows_of_long_line(const vec<int, Axes>& lengths) {
  if (Axes > 1 || lengths[0] < long_line) return 1;
  auto rows = static_cast<index_t>(std::sqrt(lengths[0]));
  while (lengths[0] % rows != 0) --rows;
  return rows >= 16 ? rows : 1;
}

/// Between the two, each element turns by its row times its column. The spectrum then runs down
/// the columns.
template <real T>
void transform_long_lines(const grid_lines<T>& matrices, complex<T>* spectra,
                          const line_fft<T>& fft, int threads) {
  const index_t rows = matrices.length;
  const index_t columns = matrices.inner;
  const twofold unit = reciprocal({static_cast<double>(rows * columns), 0});
  fft(matrices, threads);
  run_tasks(matrices.outer * rows, threads, [&](index_t row) {
    widely_vectorised([=, own = matrices.first + row * columns] {
      const twofold step = scaled(static_cast<double>(row % rows), unit);
      simd_up_to(static_cast<int>(columns), [&](int k) {
        own[k] = turned<complex<T>>(own[k], phasor<T>(static_cast<double>(k), step));
      });
    });
  });
  fft({matrices.first, matrices.outer * rows, columns, 1}, threads);
  constexpr index_t together = 16;
  const index_t strips = ceil_div(columns, together);
  run_tasks(matrices.outer * strips, threads, [&](index_t task) {
    const index_t first = task / strips * rows * columns;
    const index_t left = task % strips * together;
    for (index_t top = 0; top < rows; top += together) {
      for (index_t column = left; column < lesser(left + together, columns); ++column) {
        for (index_t row = top; row < lesser(top + together, rows); ++row)
          spectra[first + column * rows + row] = matrices.first[first + row * columns + column];
      }
    }
  });
}

/// Gives the spectra of `count` grids. They take the grids' place, or for long lines lie in
/// `spare`.
template <real T, int Axes>
complex<T>* transform_grids(const fourier_grids<T, Axes>& grids, index_t count, complex<T>* spare,
                            const line_fft<T>& fft, int wanted_threads) {
  const int threads = threads_for(count * grids.cells / task_terms + 1, wanted_threads);
  if (const index_t rows = rows_of_long_line(grids.lengths); rows > 1) {
    transform_long_lines<T>({grids.first, count, rows, grids.cells / rows}, spare, fft, threads);
    return spare;
  }
  index_t inner = grids.cells;
  for (int a = 0; a < Axes; count *= grids.lengths[a++])
    fft({grids.first, count, grids.lengths[a], inner /= grids.lengths[a]}, threads);
  return grids.first;
}

}  // namespace tilefold::detail
