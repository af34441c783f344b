// The even axes of a Fourier sum, and how two of them are found to be a DFT's.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "core/fourier_job.hpp"
#include "exact_number.hpp"
#include "inputs.hpp"

namespace tilefold {

/// The axis `start + k * step` for k below `count`, with no rounding. It is faster than an array.
inline detail::even_axis even(detail::exact_number start, detail::exact_number step,
                              index_t count) {
  const detail::default_float_mode mode;
  detail::check_extent("even: count", count);
  const detail::even_axis axis{start.value, step.value, count};
  if (!std::isfinite(axis.start.high + axis.step.high * static_cast<double>(count))) {
    detail::refuse("even: the axis must be finite, but start is ", axis.start.high, " and step is ",
                   axis.step.high);
  }
  return axis;
}

/// The points of a grid with two or three even axes. The last axis changes fastest.
template <std::same_as<detail::even_axis>... Rest>
  requires(sizeof...(Rest) == 1 || sizeof...(Rest) == 2)
auto even_grid(const detail::even_axis& first, const Rest&... rest) {
  index_t count = first.count;
  ((count = detail::checked_product("even_grid", count, rest.count)), ...);
  return detail::even_points<1 + sizeof...(Rest)>{{first, rest...}};
}

namespace detail {

/// The whole number that `x` is, but for the rounding of a few operations; else none.
inline maybe<index_t> as_whole(double x) {
  const double nearest = std::rint(x);
  const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(nearest);
  if (std::abs(nearest) < 0x1p46 && std::abs(x - nearest) <= rounding)
    return static_cast<index_t>(nearest);
  return none;
}

/// Finds whether `frequencies` are bins of a DFT over `times`, and if so makes them exactly those.
inline dft_bins snap_to_dft(const even_axis& times, even_axis& frequencies) {
  constexpr index_t most_padding = 16;  // which keeps memory in step with inputs and outputs
  const double turns_a_step = times.step.high * frequencies.step.high;
  const index_t length = value_or(as_whole(1 / std::abs(turns_a_step)), index_t{0});
  const maybe<index_t> first = as_whole(frequencies.start.high / frequencies.step.high);
  if (!first.present || times.count == 0 || length < 2) return {};
  if (frequencies.start.low != 0 || frequencies.step.low != 0) return {};  // integers, not rounded
  if (length / most_padding > greater(times.count, frequencies.count)) return {};
  // Values past the length wrap around, and one thread adds those that meet.
  if (times.count / length > greater<index_t>(16, length / 16)) return {};
  const int direction = turns_a_step > 0 ? 1 : -1;
  frequencies.step = reciprocal(scaled(static_cast<double>(direction * length), times.step));
  frequencies.start = scaled(static_cast<double>(first.value), frequencies.step);
  return {length, first.value, direction};
}

}  // namespace detail
}  // namespace tilefold
