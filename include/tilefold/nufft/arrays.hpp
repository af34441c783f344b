// From a call's own sequences to the arrays that the paths through a grid take.
#pragma once

#include "../core/fourier_arrays.hpp"
#include "../even.hpp"

namespace tilefold::detail {

/// A 64-bit integer, such as a time in nanoseconds, in full.
struct as_twofold {
  template <class Point>
  TILEFOLD_HOST_DEVICE auto operator()(const Point& point) const {
    return each([](auto x) { return unrounded(x); }, point);
  }
};

template <class Items, class Store>
auto in_memory(const Items& items, const Store& store) {
  if constexpr (is_view<Items>) {
    return items;
  } else {
    return view<const element_of<Items>>(store(items), items.size());
  }
}

template <class Points, class Store>
auto point_set_of(const Points& points, const Store& store) {
  constexpr int axes = components_of<element_of<Points>>;
  using coordinate = scalar_of<element_of<Points>>;
  if constexpr (same<Points, even_axis>) {
    return point_set<1>{points.count, true, {{points}}};
  } else if constexpr (same<Points, even_points<axes>>) {
    return point_set<axes>{points.size(), true, points};
  } else if constexpr (same<Points, stored_axis>) {
    return point_set<1>{points.size(), false, {}, points};
  } else if constexpr (same<coordinate, twofold>) {
    return point_set_of(points.source, store);  // the integers themselves
  } else {
    const auto held = in_memory(points, store);
    const view words(reinterpret_cast<const coordinate*>(held.data()), held.size(),
                     held.stride() * axes);
    return point_set<axes>{held.size(), false, {}, stored_axis::of(words), 1};
  }
}

/// Finds the axes along which a sum is a DFT. If all are, its frequencies become exactly those.
template <real T, int Axes>
void snap_to_dft(fourier_arrays<T, Axes>& sum) {
  if (!sum.times.is_even || !sum.frequencies.is_even) return;
  even_points<Axes> snapped = sum.frequencies.even;
  for (int a = 0; a < Axes; ++a) {
    sum.dft[a] = snap_to_dft(sum.times.even.axes[a], snapped.axes[a]);
    if (sum.dft[a].length == 0) return;
  }
  sum.frequencies.even = snapped;
}

/// `store(sequence)` gives the address of a copy. A plan needs none, so it may give null.
template <class Job, class Store>
auto arrays_of(const Job& job, const Store& store) {
  using real_type = typename Job::real_type;
  fourier_arrays<real_type, Job::axes> sum{
      signals<const real_type>::of(in_memory(job.values, store)), point_set_of(job.times, store),
      point_set_of(job.frequencies, store), signals<real_type>::of(job.output.values)};
  sum.output.adds = job.output.adds;
  sum.options = job.options;
  sum.cycles = job.cycles;
  if constexpr (Job::axes > 1) snap_to_dft(sum);
  return sum;
}

struct no_copies {
  template <class Items>
  const element_of<Items>* operator()(const Items&) const {
    return nullptr;
  }
};

}  // namespace tilefold::detail
