// Reads uneven points from a grid. Each thread finds the taps of one point. Its group of `Lanes`
// then takes its points in turn, with a lane for each cell of a window's row.
#pragma once

#include "../block/group_reduce.hpp"
#include "nufft_passes.hpp"

namespace tilefold::detail {

template <real T, int Axes>
struct interpolation_job {
  tiled_points<Axes> frequencies;
  fourier_grids<T, Axes> grids;
  signals<T> output;
  nufft_window<T> window;
  window_transform transform;
  bool were_spread;  // see `off_carrier`
};

template <int Lanes>
struct interpolation_kernel {
  static constexpr const char* header = "nufft_interpolate.hpp";
  static constexpr const char* name = "interpolate";
  static constexpr int most_threads = 64;

  template <real T, int Axes>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const interpolation_job<T, Axes>& job) const {
    __shared__ shared_array<staged_point<T, Axes>, most_threads> memory;
    const tiled_points<Axes>& points = job.frequencies;
    const index_t number = points.number(lesser(block::thread_in_grid(), points.count - 1));
    const vec<twofold, Axes> frequency = points.all.at(batch_number(), number);
    const vec<window_place, Axes> places = points.windows(frequency);
    staged_point<T, Axes>& own = memory.data()[thread_in_block()];
    repeat<Axes>([&](int a) {
      own.first[a] = places[a].first;
      own.taps[a] = job.window.template taps<Lanes>(static_cast<T>(places[a].offset));
    });
    __syncwarp();

    const int lane = thread_in_block() % Lanes;
    complex<T> result{};
    TILEFOLD_ROLLED
    for (int turn = 0; turn < Lanes; ++turn) {
      const complex<T> share = share_of(job, memory.data()[thread_in_block() - lane + turn], lane);
      const complex<T> total = reduce_in_warp(Lanes, share, sum<complex<T>>{});
      if (turn == lane) result = total;
    }

    if (block::thread_in_grid() >= points.count) return;
    const vec<twofold, Axes> centred = points.placed().centred(frequency);
    const complex<T> turn = job.were_spread
                                ? off_carrier<T, true>(centred, points.placed(), job.transform)
                                : off_carrier<T, false>(centred, points.placed(), job.transform);
    job.output.put(batch_number(), number, turned<complex<T>>(result, turn));
  }

 private:
  template <real T, int Axes>
  struct staged_point {
    vec<vec<T, Lanes>, Axes> taps;
    int first[3];  // an odd number of words, which puts neighbours in different banks
  };

  /// The sum over the cells of a window that lie `lane` along its last axis.
  template <real T, int Axes>
  TILEFOLD_DEVICE TILEFOLD_INLINE static complex<T> share_of(const interpolation_job<T, Axes>& job,
                                                             const staged_point<T, Axes>& point,
                                                             int lane) {
    struct alignas(2 * sizeof(T)) cell {
      complex<T> value;
    };
    const int width = job.window.width;
    if (lane >= width) return {};
    const vec<int, Axes>& lengths = job.grids.lengths;
    const auto along = [&](int axis, int tap) -> index_t {
      const int place = point.first[axis] + tap;
      return place < lengths[axis] ? place : place - lengths[axis];
    };
    const cell* const column =
        reinterpret_cast<const cell*>(job.grids.of(batch_number())) + along(Axes - 1, lane);
    const auto over_rows = [&](const cell* plane) {
      constexpr int axis = greater(Axes - 2, 0);
      complex<T> total{};
      repeat<Lanes>([&](int y) {
        if (y >= width) return;
        const cell read = plane[along(axis, y) * lengths[Axes - 1]];
        total += read.value * point.taps[axis][y];
      });
      return total;
    };
    complex<T> total{};
    if constexpr (Axes == 1) {
      const cell read = *column;
      total = read.value;
    } else if constexpr (Axes == 2) {
      total = over_rows(column);
    } else {
      TILEFOLD_ROLLED
      for (int z = 0; z < width; ++z)
        total += over_rows(column + along(0, z) * lengths[1] * lengths[2]) * point.taps[0][z];
    }
    return total * point.taps[Axes - 1][lane];
  }
};

}  // namespace tilefold::detail
