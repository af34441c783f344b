// What the tests of windows and histograms share.
#pragma once

#include <tilefold/scatter.hpp>

#include "harness.hpp"

/// More bins than shared memory holds: the emulator's, or any device's.
inline constexpr index_t many_bins = emulated ? 17001 : 70001;

/// Reals uniform in [low, high).
template <class T>
array<T> random_between(index_t count, double low, double high, unsigned seed) {
  array<T> values = random_array<T>(count, seed);
  for (T& x : values) x = static_cast<T>(low + (high - low) * (x + 1) / 2);
  return values;
}

template <class T, class Items, class... Rest>
std::vector<T> windows_of(const Items& items, index_t bins, const Rest&... rest) {
  return results_of<T>(bins,
                       [&](auto on, auto& out) { tf::scatter_windows(on, items, out, rest...); });
}
template <class T, class Items, class... Rest>
tf::plan check_windows(const Items& items, index_t bins, const Rest&... rest) {
  return expect_as_reference<T>(
      bins, [&](auto on, auto& out) { return tf::scatter_windows(on, items, out, rest...); });
}
template <class T = index_t, class Items, class... Rest>
std::vector<T> histogram_of(const Items& items, index_t bins, const Rest&... rest) {
  return results_of<T>(bins, [&](auto on, auto& out) { tf::histogram(on, items, out, rest...); });
}
template <class T = index_t, class Items, class... Rest>
tf::plan check_histogram(const Items& items, index_t bins, const Rest&... rest) {
  return expect_as_reference<T>(
      bins, [&](auto on, auto& out) { return tf::histogram(on, items, out, rest...); });
}

struct itself {
  template <class T>
  TILEFOLD_HOST_DEVICE T operator()(T x) const {
    return x;
  }
};
struct difference {
  TILEFOLD_HOST_DEVICE float operator()(float a, float b) const { return a - b; }
};

/// Positive, and another value for each item and bin, so that a term in the wrong place shows. It
/// is NaN for a bin that its item must never be asked about.
struct ramp {
  index_t bins, width;
  TILEFOLD_HOST_DEVICE float operator()(float x, index_t bin) const {
    const double offset = static_cast<double>(bin) - tf::floor(x);
    const bool allowed = bin >= 0 && bin < bins && offset >= 0 && offset < double(width);
    return allowed ? 1 + (x - tf::floor(x)) + static_cast<float>(bin % 7) : not_a_number;
  }
  TILEFOLD_HOST_DEVICE float operator()(float a, float b, index_t bin) const {
    return (*this)(a - b, bin) + tf::abs(a - tf::floor(a));
  }
};

/// Windows from `x[k]` on, of the pulse above.
inline tf::plan check_ramps(const array<float>& x, index_t bins, index_t width) {
  SCOPED_TRACE(testing::Message() << x.size() << " items, " << bins << " bins, width " << width);
  return check_windows<float>(x, bins, itself{}, width, ramp{bins, width});
}
inline tf::plan check_ramps(index_t count, index_t bins, index_t width) {
  const auto reach = static_cast<double>(width);
  return check_ramps(random_between<float>(count, -reach - 2, double(bins) + 2, 1), bins, width);
}
