// Sorts uneven points by the tile of a grid in which their windows start. A *patch* is a tile with
// the cells that those windows reach past it, and stays in the cache while they are worked on.
#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "../core/nufft_steps.hpp"
#include "fourier_tiles.hpp"
#include "step_array.hpp"

namespace tilefold::detail {

template <int Axes>
struct grid_tiling {
  vec<int, Axes> lengths;
  int width;
  int padded_width;  // along the last axis, for SIMD
  vec<int, Axes> tiles{}, extents{};
  index_t tile_count = 1, patch_cells = 1;

  /// A tile's side, as a power of two.
  static constexpr int bits_along(int axis) {
    return Axes == 1 ? 10 : Axes == 2 ? 5 : axis == 2 ? 4 : 3;
  }

  /// A register holds `together` cells.
  grid_tiling(const vec<int, Axes>& given, int taps, int together)
      : lengths(given),
        width(taps),
        padded_width(greater(static_cast<int>(round_up(taps, together)), 8)) {
    for (int a = 0; a < Axes; ++a) {
      tiles[a] = static_cast<int>(ceil_div(lengths[a], 1 << bits_along(a)));
      extents[a] =
          lesser(1 << bits_along(a), lengths[a]) + (a == Axes - 1 ? padded_width : width - 1);
      tile_count *= tiles[a];
      patch_cells *= extents[a];
    }
  }

  /// Calls `f(in the patch, in the grid, count)` for each run of a patch's cells that does not
  /// wrap.
  template <class F>
  void for_each_run(index_t tile, const F& f) const {
    vec<int, Axes> corner;
    for (int a = Axes; a-- > 0; tile /= tiles[a])
      corner[a] = static_cast<int>(tile % tiles[a]) << bits_along(a);
    add_runs<0>(corner, 0, 0, f);
  }

 private:
  template <int Axis, class F>
  void add_runs(const vec<int, Axes>& corner, index_t in_patch, index_t in_grid, const F& f) const {
    in_patch *= extents[Axis];
    in_grid *= lengths[Axis];
    for (int done = 0, cell = corner[Axis]; done < extents[Axis]; cell = 0) {
      const int count = lesser(extents[Axis] - done, lengths[Axis] - cell);
      if constexpr (Axis == Axes - 1) {
        f(in_patch + done, in_grid + cell, count);
      } else {
        for (int k = 0; k < count; ++k)
          add_runs<Axis + 1>(corner, in_patch + done + k, in_grid + cell + k, f);
      }
      done += count;
    }
  }
};

/// The points of one batch, as they meet its grid.
template <int Axes>
struct points_on_grid {
  const point_set<Axes>& all;
  index_t batch;
  const placement<Axes>& placed;
  const grid_tiling<Axes>& tiling;
};

/// A few of them, with their windows' places.
template <int Axes>
struct point_block {
  static constexpr int length = 128;
  tile<vec<twofold, Axes>, length> points;
  tile<vec<double, Axes>, length> offsets;
  tile<index_t, length> tiles;
  tile<int, length> in_patch;

  /// `numbers` are those of `count` points.
  __attribute__((noinline)) void fill(const points_on_grid<Axes>& from, const index_t* numbers,
                                      int count) {
    const point_set<Axes> all = from.all;
    if (!all.is_even && all.given.holds == stored_axis::type::float64) {
      for (int k = 0; k < count; ++k) {
        const double* const words = all.words(from.batch, numbers[k]);
        repeat<Axes>(
            [&](int a) { points.components[a].write(k, {words[a * all.axis_stride], 0}); });
      }
    } else {
      for (int k = 0; k < count; ++k) points.write(k, all.at(from.batch, numbers[k]));
    }
    pad(points, count);
    widely_vectorised([this, count, placed = from.placed, tiling = from.tiling] {
      simd_for(count, [&](int k) { place(k, placed, tiling); });
    });
  }

 private:
  void place(int k, const placement<Axes>& placed, const grid_tiling<Axes>& tiling) {
    const vec<twofold, Axes> centred = placed.centred(points.read(k));
    index_t tile = 0;
    int cell = 0;
    repeat<Axes>([&](int a) {
      const window_place own =
          place_window(centred[a], placed.step[a], tiling.lengths[a], tiling.width);
      const int bits = tiling.bits_along(a);
      offsets.components[a].write(k, own.offset);
      tile = tile * tiling.tiles[a] + (own.first >> bits);
      cell = cell * tiling.extents[a] + (own.first & ((1 << bits) - 1));
    });
    tiles.write(k, tile);
    in_patch.write(k, cell);
  }
};

/// Fills `order` with the points' numbers, tile after tile and rising in each. Returns where each
/// tile starts there, and the last ends.
template <int Axes>
std::vector<index_t> sort_into_tiles(const points_on_grid<Axes>& points, index_t* order,
                                     int wanted_threads) {
  using block = point_block<Axes>;
  const index_t count = points.all.count;
  const index_t tiles = points.tiling.tile_count;
  const int parts = threads_for(count / greater(task_terms, tiles) + 1, wanted_threads);
  const index_t share = ceil_div(count, parts);
  std::vector<index_t> next(tiles * parts);
  const step_array<unsigned> keys(count);
  run_tasks(parts, parts, [&](index_t part) {
    const index_t end = lesser((part + 1) * share, count);
    index_t* const counts = &next[part * tiles];
    block staged;
    index_t numbers[block::length];
    for (index_t first = part * share; first < end; first += block::length) {
      const int own = static_cast<int>(lesser<index_t>(end - first, block::length));
      std::iota(numbers, numbers + own, first);
      staged.fill(points, numbers, own);
      for (int k = 0; k < own; ++k)
        ++counts[keys[first + k] = static_cast<unsigned>(staged.tiles.read(k))];
    }
  });
  std::vector<index_t> starts(tiles + 1);
  for (index_t tile = 0, total = 0; tile < tiles; starts[++tile] = total) {
    for (int part = 0; part < parts; ++part)
      total += std::exchange(next[part * tiles + tile], total);
  }
  run_tasks(parts, parts, [&](index_t part) {
    index_t* const places = &next[part * tiles];
    for (index_t k = part * share, end = lesser(k + share, count); k < end; ++k)
      order[places[keys[k]]++] = k;
  });
  return starts;
}

}  // namespace tilefold::detail
