// The steps of a Fourier sum through a periodic grid, for the GPU and the CPU alike. Values go onto
// the grid, an FFT transforms it, and the results are read from it. An even side is the grid's own
// *modes*. An uneven one reaches it through a window, whose effect each mode then undoes.
#pragma once

#include "fourier_arrays.hpp"
#include "nufft_window.hpp"

namespace tilefold::detail {

/// One for each batch, each right after the last.
template <real T, int Axes>
struct fourier_grids {
  vec<int, Axes> lengths;
  index_t cells;
  complex<T>* first = nullptr;

  TILEFOLD_HOST_DEVICE complex<T>* of(index_t batch) const { return first + batch * cells; }
};

/// How uneven points meet the grid: a point lies `(point - origin) * step` periods into it. The
/// grid holds only what the other side adds to its middle, which is the `carrier`.
template <int Axes>
struct placement {
  vec<double, Axes> origin;
  vec<twofold, Axes> step, carrier;
  bool operator==(const placement&) const = default;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE vec<twofold, Axes> centred(vec<twofold, Axes> point) const {
    repeat<Axes>([&](int a) { point[a] = point[a] + twofold{-origin[a], 0}; });
    return point;
  }
};

template <int Axes>
struct placements {
  placement<Axes> of_times, of_frequencies;
};

/// For a sum with an even side, whose middle point is mode 0.
template <real T, int Axes>
placements<Axes> place_beside_modes(const fourier_arrays<T, Axes>& sum) {
  const even_points<Axes>& modes = sum.times.is_even ? sum.times.even : sum.frequencies.even;
  placement<Axes> own{};
  for (int a = 0; a < Axes; ++a) {
    own.step[a] = modes.axes[a].step;
    own.carrier[a] = modes.axes[a][modes.axes[a].count / 2];
  }
  return {own, own};
}

/// A point's coordinates and then their negatives, so that the `max` of these is a box around some
/// points. It leaves out those that are not finite.
template <int Axes>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE vec<double, 2 * Axes> as_box(const vec<twofold, Axes>& point) {
  vec<double, 2 * Axes> box;
  repeat<Axes>([&](int a) {
    const bool counts = scalar::isfinite(point[a].high);
    box[a] = counts ? point[a].high : lowest<double>();
    box[Axes + a] = counts ? -point[a].high : lowest<double>();
  });
  return box;
}

/// The middle of a box and its span, with room for the low parts of its points.
template <int Axes>
struct point_spans {
  vec<double, Axes> middle{}, span{};

  TILEFOLD_HOST_DEVICE explicit point_spans(const vec<double, 2 * Axes>& box) {
    for (int a = 0; a < Axes; ++a) {
      const double high = box[a];
      const double low = -box[Axes + a];
      if (high < low) continue;
      middle[a] = high / 2 + low / 2;
      span[a] = (high - low) + 0x1p-50 * greater(high, -low);
    }
  }
};

/// For each axis, the product of the two spans. It is infinite where a step could leave the range
/// of a double.
template <int Axes>
TILEFOLD_HOST_DEVICE vec<double, Axes> cycles_of(const point_spans<Axes>& times,
                                                 const point_spans<Axes>& frequencies) {
  const auto product = [](double of_times, double span) {
    const bool is_in_range = of_times < 0x1p900 && span < 0x1p900 && (span == 0 || span > 0x1p-900);
    return is_in_range ? of_times * span : highest<double>();
  };
  return each(product, times.span, frequencies.span);
}

/// The cells along an axis that two uneven sides need.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double cells_for(double cycles,
                                                      const window_transform& window) {
  return (cycles / (2 * window.band) + window.width + 2) / (2 * window.band);
}

/// For two uneven sides. The times are spread over the grid's middle modes, as finely as the span
/// of the frequencies needs. Those modes are then even times.
template <int Axes>
TILEFOLD_HOST_DEVICE placements<Axes> place_both(const point_spans<Axes>& times,
                                                 const point_spans<Axes>& frequencies,
                                                 const vec<int, Axes>& lengths,
                                                 const window_transform& window) {
  placements<Axes> both{{times.middle, {}, {}}, {frequencies.middle, {}, {}}};
  for (int a = 0; a < Axes; ++a) {
    const double step = frequencies.span[a] / (2 * window.band) / lengths[a];
    both.of_times.step[a] = {step, 0};
    both.of_times.carrier[a] = {frequencies.middle[a], 0};
    if (step > 0) both.of_frequencies.step[a] = reciprocal(scaled(lengths[a], {step, 0}));
    both.of_frequencies.carrier[a] = {times.middle[a], 0};
  }
  return both;
}

/// A value as it goes onto the grid.
template <real T, int Axes>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> on_carrier(const complex<T>& value,
                                                           const vec<twofold, Axes>& time,
                                                           const placement<Axes>& placed) {
  return turned<complex<T>>(value, phasor<T>(placed.carrier, time));
}

/// What turns the grid's value at a frequency into its result. Where times were spread, that undoes
/// their window.
template <real T, bool WereSpread, int Axes>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> off_carrier(const vec<twofold, Axes>& centred,
                                                            const placement<Axes>& placed,
                                                            const window_transform& window) {
  double factor = 1;
  if constexpr (WereSpread) {
    repeat<Axes>([&](int a) {
      factor *= window.correction((centred[a].high + centred[a].low) * placed.step[a].high);
    });
  }
  return phasor<T>(placed.carrier, centred) * static_cast<T>(factor);
}

/// Along each axis, point k of an even side is the mode `direction * (first + k)`.
template <real T, int Axes>
struct mode_map {
  vec<index_t, Axes> counts, first;
  vec<int, Axes> direction;
  /// For each axis, by the size of a mode. They are null where there is no window.
  vec<T*, Axes> corrections = {};

  struct mode {
    index_t cell;
    T factor;
  };

  /// So many modes on either side of 0.
  static mode_map centred(const vec<index_t, Axes>& counts) {
    return {counts, -(counts / 2), filled<vec<int, Axes>>(1)};
  }
  index_t size() const {
    index_t count = 1;
    repeat<Axes>([&](int a) { count *= counts[a]; });
    return count;
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE mode find(index_t k, const vec<int, Axes>& lengths) const {
    mode found{0, 1};
    index_t pitch = 1;
    repeat<Axes>([&](int from_last) {
      const int a = Axes - 1 - from_last;
      const index_t rest = a == 0 ? 0 : k / counts[a];
      index_t own = direction[a] * (first[a] + (k - rest * counts[a]));
      if (corrections[a] != nullptr) found.factor *= corrections[a][scalar::abs(own)];
      if (own <= -lengths[a] || own >= lengths[a]) own %= lengths[a];
      found.cell += pitch * (own < 0 ? own + lengths[a] : own);
      pitch *= lengths[a];
      k = rest;
    });
    return found;
  }
};

template <real T>
struct find_corrections {
  static constexpr const char* header = "nufft_steps.hpp";
  window_transform window;
  double length;
  T* corrections;

  TILEFOLD_HOST_DEVICE void operator()(index_t mode) const {
    corrections[mode] = static_cast<T>(window.correction(static_cast<int>(mode) / length));
  }
};

enum class mode_step : unsigned char { put, correct, take };

/// Puts even times on a grid of zeros, corrects the modes that uneven times were spread over, or
/// takes the results of even frequencies.
template <real T, int Axes>
struct visit_modes {
  static constexpr const char* header = "nufft_steps.hpp";
  mode_step step;
  fourier_arrays<T, Axes> sum;
  fourier_grids<T, Axes> grids;
  mode_map<T, Axes> modes;
  /// The time of a DFT's mode 0, where that is not 0.
  maybe<vec<twofold, Axes>> first_time = none;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void operator()(index_t batch, index_t k) const {
    const auto [cell, factor] = modes.find(k, grids.lengths);
    complex<T>& held = grids.of(batch)[cell];
    complex<T> own = (step == mode_step::put ? sum.values.at(batch, k) : held) * factor;
    if (step != mode_step::take) {
      held = own;
      return;
    }
    if (first_time.present)
      own = turned<complex<T>>(own, phasor<T>(sum.frequencies.even[k], first_time.value));
    sum.output.put(batch, k, own);
  }
};

/// The sum of the sizes of some numbers' parts, which bounds every cell, and that of their squares.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE vec<double, 2> magnitudes(const complex<T>& number) {
  const double x = number[0];
  const double y = number[1];
  return {scalar::abs(x) + scalar::abs(y), x * x + y * y};
}

/// A window errs by a share of the values' norm. So results that cancel may miss their tolerance,
/// and are computed again. `least` is the ratio of the two sums of squares that rules that out.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool may_have_cancelled(const vec<double, 2>& of_values,
                                                             const vec<double, 2>& of_results,
                                                             double least) {
  const double needed = least * of_values[1];
  const bool is_in_range = needed > 0x1p-900 && needed < 0x1p900;
  return of_values[0] > 0 && (!is_in_range || of_results[1] < needed);
}

}  // namespace tilefold::detail
