// The small passes of a non-uniform FFT on the GPU, and what its two large kernels share.
#pragma once

#include "../block/batches.hpp"
#include "../block/simt.hpp"
#include "../core/nufft_steps.hpp"

namespace tilefold::detail {

template <class Step>
struct in_own_batch {
  static constexpr const char* header = "nufft_passes.hpp";
  Step step;
  TILEFOLD_DEVICE void operator()(index_t k) const { step(batch_number(), k); }
};

template <real T>
struct magnitudes_of {
  static constexpr const char* header = "nufft_passes.hpp";
  signals<const T> numbers;
  TILEFOLD_DEVICE vec<double, 2> operator()(index_t k) const {
    return magnitudes(numbers.at(batch_number(), k));
  }
};

template <int Axes>
struct boxes_of {
  static constexpr const char* header = "nufft_passes.hpp";
  point_set<Axes> points;
  TILEFOLD_DEVICE vec<double, 2 * Axes> operator()(index_t k) const {
    return as_box(points.at(batch_number(), k));
  }
};

/// The boxes around two uneven sides. As a term, it gives the cycles of batch k.
template <int Axes>
struct both_boxes {
  static constexpr const char* header = "nufft_passes.hpp";
  batch_ptr<const vec<double, 2 * Axes>> of_times, of_frequencies;
  TILEFOLD_DEVICE vec<double, Axes> operator()(index_t k) const {
    return cycles_of(point_spans<Axes>(of_times.first()[k]),
                     point_spans<Axes>(of_frequencies.first()[k]));
  }
};

/// Places the two sides, and finds whether the grid holds them.
template <int Axes>
struct place_sides {
  static constexpr const char* header = "nufft_passes.hpp";
  placements<Axes> beside_modes;
  both_boxes<Axes> boxes;  // none where a side is even
  vec<int, Axes> lengths;
  window_transform window;
  batch_ptr<placements<Axes>> placed;
  batch_ptr<unsigned> misfits;

  TILEFOLD_DEVICE void operator()(index_t) const {
    *misfits = 0;
    *placed = beside_modes;
    if (!boxes.of_times) return;
    const point_spans<Axes> times(*boxes.of_times);
    const point_spans<Axes> frequencies(*boxes.of_frequencies);
    *placed = place_both(times, frequencies, lengths, window);
    const vec<double, Axes> cycles = cycles_of(times, frequencies);
    for (int a = 0; a < Axes; ++a) *misfits += cells_for(cycles[a], window) > lengths[a];
  }
};

struct test_cancellation {
  static constexpr const char* header = "nufft_passes.hpp";
  batch_ptr<const vec<double, 2>> of_values, of_results;
  double least_ratio;
  unsigned* has_cancelled;  // in any batch

  TILEFOLD_DEVICE void operator()(index_t) const {
    if (may_have_cancelled(*of_values, *of_results, least_ratio)) atomicOr(has_cancelled, 1U);
  }
};

/// Some of an uneven side's points, which may be sorted by the tile in which their windows start.
template <int Axes>
struct tiled_points {
  point_set<Axes> all;
  bool are_times;
  batch_ptr<const placements<Axes>> both;
  vec<int, Axes> lengths;
  int width;
  index_t first = 0, count = 0;
  /// A key is a tile above a point's number, counted from `first`.
  batch_keys keys = {};
  int number_bits = 0;

  TILEFOLD_DEVICE TILEFOLD_INLINE const placement<Axes>& placed() const {
    const placements<Axes>* const own = both;
    return are_times ? own->of_times : own->of_frequencies;
  }
  /// Among all points.
  TILEFOLD_DEVICE TILEFOLD_INLINE index_t number(index_t k) const {
    return first + (keys.words ? static_cast<index_t>(keys[k] & ((1ULL << number_bits) - 1)) : k);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE vec<window_place, Axes> windows(
      const vec<twofold, Axes>& point) const {
    const vec<twofold, Axes> centred = placed().centred(point);
    vec<window_place, Axes> places;
    repeat<Axes>(
        [&](int a) { places[a] = place_window(centred[a], placed().step[a], lengths[a], width); });
    return places;
  }
};

template <int Axes>
struct make_tile_keys {
  static constexpr const char* header = "nufft_passes.hpp";
  tiled_points<Axes> points;
  vec<int, Axes> sides, tiles;

  TILEFOLD_DEVICE void operator()(index_t k) const {
    const auto places = points.windows(points.all.at(batch_number(), points.first + k));
    sort_key tile = 0;
    repeat<Axes>([&](int a) { tile = tile * tiles[a] + places[a].first / sides[a]; });
    points.keys.set(k, tile << points.number_bits | k);
  }
};

}  // namespace tilefold::detail
