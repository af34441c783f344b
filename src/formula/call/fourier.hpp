// A checked call of `fourier`, and its jobs for the library's own Fourier sums.
#pragma once

#include <tilefold/nufft/arrays.hpp>

#include "typed_call.hpp"

namespace tilefold::detail::engine {

/// The times or the frequencies: even axes, or else points of the shape (count) or (count, axes).
struct fourier_side {
  std::vector<even_axis> even;
  std::optional<named_array> given = {};

  /// Of an array with an element for each point. A grid's later axes are one.
  std::vector<index_t> shape() const {
    if (even.size() < 2) return {rows()};
    return {rows(), even[1].count * (even.size() > 2 ? even[2].count : 1)};
  }
  /// Along the first axis, where a call may be cut.
  index_t rows() const { return given ? given->shape[0] : even[0].count; }
  index_t count() const { return given || even.size() < 2 ? rows() : rows() * shape()[1]; }
};

/// The values and the output have the shapes of their sides, with evenly spaced elements. Any array
/// may have a `batch`.
struct fourier_call {
  named_array values;
  fourier_side times, frequencies;
  named_array output;
  int axes = 1;
  fourier_options options = {};
  /// If not, its axes are taken as they are, and never for a DFT's.
  bool may_be_dft = true;
  /// If so, and no grid serves, it gives an empty plan and no results.
  bool needs_grid = false;
  /// For that grid and what goes with it.
  std::optional<index_t> most_bytes = {};

  index_t batches() const { return values.batch ? values.batch->extent : 1; }
  bool is_single() const { return facts_of(values.dtype).computes_in == kind::float32; }

  /// Calls `f(items, wanted)`, with the type that the input must have or first become.
  template <class F>
  void for_each_input(const F& f) {
    f(values, is_real(facts_of(values.dtype).computes_in) ? widened(values.dtype) : type::float64);
    for (fourier_side* side : {&times, &frequencies}) {
      if (auto& given = side->given)
        f(*given, given->bytes() == bytes_of<double> ? given->dtype : type::float64);
    }
  }

  /// Returns `run(fourier_arrays)`. They can be read once every input has its type.
  template <class Run>
  auto with_arrays(const Run& run) const {
    const auto with_axes = [&]<class T>(T) {
      return axes == 1   ? run(as_arrays<T, 1>())
             : axes == 2 ? run(as_arrays<T, 2>())
                         : run(as_arrays<T, 3>());
    };
    return is_single() ? with_axes(float{}) : with_axes(double{});
  }

  bool is_fft() const {
    return with_arrays([&](const auto& sum) { return sum.dft[axes - 1].length > 0; });
  }

 private:
  template <class T>
  static signals<T> signals_in(const named_array& items) {
    const index_t parts = is_complex(items.dtype) ? 2 : 1;
    const auto moving = std::ranges::find_if(items.shape.rbegin(), items.shape.rend(),
                                             [](index_t extent) { return extent > 1; });
    const index_t stride =
        moving == items.shape.rend() ? 1 : items.strides[items.shape.rend() - moving - 1];
    return {items.first<T>(), stride * parts, items.batch_stride() * parts, parts == 2};
  }

  template <int Axes>
  static point_set<Axes> points_in(const fourier_side& side) {
    point_set<Axes> points{side.count(), !side.given};
    std::ranges::copy(side.even, &points.even.axes[0]);
    if (!side.given) return points;
    const named_array& items = *side.given;
    using enum stored_axis::type;
    points.given = {
        {items.first<const double>(), points.count, points.count > 1 ? items.strides[0] : 1},
        items.dtype == type::int64    ? int64
        : items.dtype == type::uint64 ? uint64
                                      : float64};
    points.axis_stride = items.strides.back();
    points.batch_stride = items.batch_stride();
    return points;
  }

  template <real T, int Axes>
  fourier_arrays<T, Axes> as_arrays() const {
    fourier_arrays<T, Axes> sum{signals_in<const T>(values),
                                points_in<Axes>(times),
                                points_in<Axes>(frequencies),
                                signals_in<T>(output),
                                batches(),
                                options};
    if (most_bytes) {  // on either device, no cell and no point takes over 64 bytes
      const index_t items = *most_bytes / 64 / greater<index_t>(batches(), 1);
      sum.most_cells = static_cast<double>(items - sum.times.count - sum.frequencies.count);
    }
    if (may_be_dft && options.method == fourier_method::fastest) snap_to_dft(sum);
    if (Axes == 1 && !sum.dft[0].suits_fft(sum.frequencies.count)) sum.dft = {};
    return sum;
  }
};

/// Returns `run(job)` for the first batch of a sum with one axis.
template <real T, class Run>
plan with_job(const fourier_arrays<T, 1>& sum, const Run& run) {
  const auto with_axis = [](const point_set<1>& side, const auto& f) {
    return side.is_even ? f(side.even.axes[0]) : f(side.given);
  };
  const auto with_samples = [&]<class Sample>(Sample) {
    const view values(reinterpret_cast<const Sample*>(sum.values.first), sum.times.count,
                      sum.values.stride / components_of<Sample>);
    const view results(reinterpret_cast<complex<T>*>(sum.output.first), sum.frequencies.count,
                       sum.output.stride / 2);
    return with_axis(sum.times, [&]<class Times>(const Times& when) {
      return with_axis(sum.frequencies, [&]<class Frequencies>(const Frequencies& rates) {
        return run(fourier_job<view<const Sample>, Times, Frequencies, complex<T>>{
            {{results, false}, {}, {}}, values, when, rates, sum.dft[0]});
      });
    });
  };
  return sum.values.is_complex ? with_samples(complex<T>{}) : with_samples(T{});
}

/// Copies an array to `memory`, with no gaps and in another type. It keeps its `batch`.
inline named_array dense_copy(const formula::executor& on, const named_array& items, type dtype,
                              void* memory) {
  named_array from = items.whole();
  named_array copy(items.name, imagined(dtype, from.shape));
  copy.data = memory;
  array to = copy;
  if (dtype == type::uint64) from.dtype = to.dtype = type::int64;
  if (const std::optional<named_array> flat = from.viewed({from.size()})) {
    from = *flat;
    to.shape = from.shape;
    to.strides.clear();
  }
  const int batch_axes = static_cast<int>(from.shape.size()) - 2;
  formula::tabulate_options options{.dtype = to.dtype};
  if (batch_axes > 0) options.batch = {{"x", batch_axes}};
  formula::tabulate(on, batch_axes < 0 ? "x[j]" : "x[i, j]", {{"x", array(from)}}, to, options);
  if (items.batch) copy.take_batch();
  return copy;
}

}  // namespace tilefold::detail::engine
