// Chooses between a direct Fourier sum and a grid, and picks the grid's window and lengths.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "../core/nufft_steps.hpp"
#include "window_fit.hpp"

namespace tilefold::detail {

/// Nanoseconds on one device, in one precision.
struct fourier_costs {
  double even_pair, uneven_pair;  // of a direct sum along one axis, with an even side and without
  double vector_pair;             // with several axes
  double call;                    // through a grid
  double point;                   // along each axis, but for its taps
  double tap;                     // each cell of a point's window
  int taps_together;              // along the last axis, so that fewer take as long
  double cell;                    // of the grid, for each doubling of their count
};

/// One core of an AMD EPYC (Zen 5), with SciPy's FFT.
template <real T>
inline constexpr fourier_costs cpu_fourier_costs =
    same<T, float> ? fourier_costs{0.08, 0.45, 1.7, 40000, 12, 0.2, 8, 0.6}
                   : fourier_costs{0.2, 1.15, 2.9, 40000, 13, 0.25, 4, 1.1};
/// An H100. Those of direct sums are measured, and the others estimated from its bandwidths.
template <real T>
inline constexpr fourier_costs gpu_fourier_costs =
    same<T, float> ? fourier_costs{1.5e-4, 6e-4, 1.2e-3, 60000, 0.06, 6e-4, 4, 1.5e-3}
                   : fourier_costs{3e-4, 3e-3, 4e-3, 60000, 0.06, 6e-4, 4, 2.5e-3};

template <int Axes>
struct grid_plan {
  window_shape window;  // of no width for a DFT
  vec<int, Axes> lengths = {};
  index_t cells = 1;
  /// The error that it may have, as a share of the norm of the results. Within the type's own
  /// accuracy, it is 0.
  double tolerance = 0;
  double error = 0;  // as a share of the norm that random values would give
  double time = 0;
  vec<double, Axes> cycles = {};  // that it holds, of two uneven sides

  /// See `may_have_cancelled`.
  double least_ratio(index_t frequencies, bool are_complex) const {
    return std::pow(error / tolerance, 2) * static_cast<double>(frequencies) /
           (are_complex ? 1 : 2);
  }
  /// The most terms that a cell may add in a row, even if all round the same way.
  template <real T>
  int longest_chain() const {
    return static_cast<int>(clamp(tolerance / (same<T, float> ? 0x1p-24 : 0x1p-53), 256.0, 0x1p14));
  }
};

/// The least length from `least` on that has no prime factor above 5, and an even one.
inline index_t smooth_length(index_t least) {
  index_t best = highest<index_t>();
  for (index_t fives = 2; fives < best; fives *= 5) {
    for (index_t length = fives; length < best; length *= 3) {
      index_t own = length;
      while (own < least) own *= 2;
      best = lesser(best, own);
    }
  }
  return best;
}

inline constexpr int fewest_taps = 3;

struct window_family {
  double upsampling;
  window_errors of_width[most_taps + 1];
};

/// The windows that a plan may take.
inline const auto& window_families() {
  static const auto all = [] {
    std::array<window_family, 7> families{};
    auto* next = families.data();
    for (const double upsampling : {1.25, 1.4, 1.6, 2.0, 2.5, 3.0, 4.0}) {
      next->upsampling = upsampling;
      for (int width = fewest_taps; width <= most_taps; ++width)
        next->of_width[width] = window_errors({width, upsampling});
      ++next;
    }
    return families;
  }();
  return all;
}

template <real T, int Axes>
class grid_planner {
  using found_plan = std::optional<grid_plan<Axes>>;
  static constexpr double epsilon = same<T, float> ? 0x1p-23 : 0x1p-52;
  /// Half of the error that the manual allows a sum with no tolerance.
  static constexpr double own_accuracy = same<T, float> ? 5e-7 : 2e-15;
  static constexpr double longest = 0x1.cp30;  // of an axis, so that its cells are `int`s

 public:
  grid_planner(const fourier_arrays<T, Axes>& sum, const fourier_costs& costs)
      : sum_(sum),
        costs_(costs),
        samples_(static_cast<double>(sum.times.count)),
        results_(static_cast<double>(sum.frequencies.count)),
        batches_(static_cast<double>(sum.batches)) {}

  bool could_pay() const {
    return sum_.options.method != fourier_method::direct && samples_ * results_ > 0 &&
           sum_.most_cells > 0 && direct_time() > costs_.call;
  }

  /// Whether `plans` may give one, once the spans are known.
  bool may_take() const { return sum_.has_known_grid() ? plans().first.has_value() : could_pay(); }

  /// The plan, which is none where a direct sum is as fast. If it uses a tolerance, the second is
  /// the plan for results that cancel. Results that are added to cannot be tested for that.
  std::pair<found_plan, found_plan> plans() const {
    if (sum_.options.method == fourier_method::fastest) {
      if (const found_plan dft = as_dft()) return {dft, {}};
    }
    if (!could_pay()) return {};
    const found_plan chosen = best(sum_.output.adds ? 0 : sum_.options.tol, direct_time());
    if (!chosen || chosen->tolerance == 0) return {chosen, {}};
    const found_plan strict = best_within(0, chosen->cycles, highest<double>(), highest<double>());
    if (!strict) return {};
    return {chosen, strict};
  }

 private:
  /// Until the spans of two uneven sides are known, the grid is one that most data of their size
  /// fits, and that is little to lose if this does not.
  found_plan best(double tolerance, double most_time) const {
    const double points = samples_ + results_;
    if (sum_.has_even_side()) return best_within(tolerance, {}, most_time, highest<double>());
    if (sum_.has_known_grid())
      return best_within(tolerance, sum_.cycles, most_time,
                         greater(32 * points, 0x1p24 / batches_));
    const double spare = sum_.options.method == fourier_method::nufft ? 0x1p14 : 0x1p22;
    const auto most =
        static_cast<index_t>(clamp(spare / batches_, lesser(4 * points, 0x1p50), 0x1p50));
    for (index_t cells = most; cells > 64; cells /= 2) {
      const double cycles = greater(std::pow(cells, 1.0 / Axes) / 4 - most_taps / 2.0, 1.0);
      if (const found_plan guess = best_within(tolerance, filled<vec<double, Axes>>(cycles),
                                               most_time / 4, highest<double>()))
        return guess;
    }
    return {};
  }

  double direct_time() const {
    if (sum_.options.method == fourier_method::nufft) return highest<double>();
    const double pair = Axes > 1               ? costs_.vector_pair
                        : sum_.has_even_side() ? costs_.even_pair
                                               : costs_.uneven_pair;
    return batches_ * samples_ * results_ * pair;
  }

  found_plan as_dft() const {
    grid_plan<Axes> chosen{};
    for (int a = 0; a < Axes; ++a) {
      const index_t length = sum_.dft[a].length;
      if (length == 0 || length > highest<int>() || sum_.times.even.axes[a].count > length)
        return {};
      chosen.lengths[a] = static_cast<int>(length);
      if (static_cast<double>(chosen.cells) * chosen.lengths[a] > 32 * (samples_ + results_))
        return {};
      chosen.cells *= length;
    }
    return chosen;
  }

  found_plan best_within(double tolerance, const vec<double, Axes>& cycles, double most_time,
                         double most_cells) const {
    found_plan best;
    for (const window_family& family : window_families()) {
      const found_plan own = from_family(family, tolerance, cycles);
      if (!own || own->time >= most_time || static_cast<double>(own->cells) > most_cells) continue;
      best = own;
      most_time = own->time;
    }
    return best;
  }

  /// With its narrowest window that is exact enough.
  found_plan from_family(const window_family& family, double tolerance,
                         const vec<double, Axes>& cycles) const {
    const double upsampling = family.upsampling;
    grid_plan<Axes> chosen{{fewest_taps, upsampling}};
    for (; mean_error(family.of_width[chosen.window.width]) > own_accuracy; ++chosen.window.width) {
      // Random results then pass the test of `may_have_cancelled` by a wide margin.
      if (const double error = worst_error(family.of_width[chosen.window.width], cycles);
          error < 0.7 * tolerance) {
        chosen.tolerance = tolerance;
        chosen.error = error;
        break;
      }
      if (chosen.window.width == most_taps) return {};
    }
    const int width = chosen.window.width;
    chosen.cycles = cycles;
    double cells = 1;
    for (int a = 0; a < Axes; ++a) {
      const double least = sum_.has_even_side() ? upsampling * modes_along(a, cycles)
                                                : cells_for(cycles[a], chosen.window.transform());
      if (!(least < longest)) return {};
      chosen.lengths[a] =
          static_cast<int>(smooth_length(greater<index_t>(std::ceil(least), width)));
      cells *= chosen.lengths[a];
    }
    if (cells > sum_.most_cells) return {};
    chosen.cells = static_cast<index_t>(cells);
    const double points = sum_.times.is_even         ? results_
                          : sum_.frequencies.is_even ? samples_
                                                     : samples_ + results_;
    const double taps =
        over_axes(width) / width * static_cast<double>(round_up(width, costs_.taps_together));
    chosen.time = costs_.call + batches_ * (points * (Axes * costs_.point + taps * costs_.tap) +
                                            cells * std::log2(cells) * costs_.cell);
    return chosen;
  }

  double modes_along(int axis, const vec<double, Axes>& cycles) const {
    if (!sum_.has_even_side()) return cycles[axis] + 1;
    const point_set<Axes>& even = sum_.times.is_even ? sum_.times : sum_.frequencies;
    return static_cast<double>(even.even.axes[axis].count);
  }

  static double over_axes(double factor) {
    return factor * (Axes > 1 ? factor : 1) * (Axes > 2 ? factor : 1);
  }

  /// On random values. With two uneven sides, the second window's error is noise to the first.
  double mean_error(const window_errors& window) const {
    const double gain = over_axes(window.noise_gain);
    const double rounding = 2.5 * epsilon * gain;
    const double square = Axes * window.mean * window.mean + rounding * rounding;
    return std::sqrt(sum_.has_even_side() ? square : square * (1 + gain * gain));
  }

  /// On values that are one tone. Where that lies outside the modes, a few of them get its alias,
  /// which grows with the samples that each mode has.
  double worst_error(const window_errors& window, const vec<double, Axes>& cycles) const {
    double modes = 1;
    for (int a = 0; a < Axes; ++a) modes *= modes_along(a, cycles);
    const double rounding = 2 * epsilon * over_axes(window.largest_correction);
    // At points on a lattice the axes' errors add up, and each may be its worst offset's.
    const double of_reading = 1.5 * Axes * window.worst + rounding;
    if (sum_.times.is_even) return of_reading;
    const double of_modes = 1.5 * Axes * window.mean;
    const double of_spreading =
        std::sqrt(of_modes * of_modes + samples_ / modes * window.worst * window.worst);
    return of_spreading +
           (sum_.frequencies.is_even ? rounding : of_reading * over_axes(window.noise_gain));
  }

  const fourier_arrays<T, Axes>& sum_;
  fourier_costs costs_;
  double samples_, results_, batches_;
};

/// The modes of a plan's even side, or those that uneven times are spread over.
template <real T, int Axes>
mode_map<T, Axes> modes_of(const fourier_arrays<T, Axes>& sum, const grid_plan<Axes>& chosen) {
  const point_set<Axes>& even = sum.times.is_even ? sum.times : sum.frequencies;
  vec<index_t, Axes> counts;
  for (int a = 0; a < Axes; ++a) {
    counts[a] = even.is_even ? even.even.axes[a].count
                             : static_cast<index_t>(chosen.lengths[a] / chosen.window.upsampling);
  }
  return mode_map<T, Axes>::centred(counts);
}

/// The steps before and after a DFT's FFT.
template <real T, int Axes>
vec<visit_modes<T, Axes>, 2> steps_of_dft(const fourier_arrays<T, Axes>& sum,
                                          const fourier_grids<T, Axes>& grids) {
  visit_modes<T, Axes> put{mode_step::put, sum, grids, {}};
  visit_modes<T, Axes> take{mode_step::take, sum, grids, {}, {sum.times.even[0], false}};
  for (int a = 0; a < Axes; ++a) {
    put.modes.counts[a] = sum.times.even.axes[a].count;
    put.modes.direction[a] = 1;
    take.modes.counts[a] = sum.frequencies.even.axes[a].count;
    take.modes.first[a] = sum.dft[a].first;
    take.modes.direction[a] = sum.dft[a].direction;
    take.first_time.present |= take.first_time.value[a].high != 0;
  }
  return {put, take};
}

template <real T, int Axes>
const char* reason_for(const fourier_arrays<T, Axes>& sum, const grid_plan<Axes>& chosen) {
  if (chosen.window.width == 0) return "the times are even, at DFT frequencies";
  return sum.times.is_even         ? "the times are even, and the frequencies many"
         : sum.frequencies.is_even ? "the frequencies are even, and the times many"
         : !sum.has_known_grid()   ? "both axes are given; a direct sum if they span too much"
                                   : "both axes are given, and a grid holds their spans";
}

inline constexpr const char* nufft_name = "non-uniform FFT";
inline constexpr const char* spans_too_much =
    "both axes are given, and a grid for their spans would be slower or huge";

}  // namespace tilefold::detail
