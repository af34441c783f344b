// A checked call of `fourier`, and its job for the library's own Fourier sums.
#pragma once

#include <tilefold/core/fourier_job.hpp>

#include "typed_call.hpp"

namespace tilefold::detail::engine {

struct fourier_call {
  using axis = std::variant<even_axis, named_array>;
  named_array values;
  axis times, frequencies;
  named_array output;
  /// Its axes are then taken as they are, and never for a DFT's.
  bool is_direct = false;

  bool is_fft() const {
    const auto* const when = std::get_if<even_axis>(&times);
    const auto* const rates = std::get_if<even_axis>(&frequencies);
    if (is_direct || when == nullptr || rates == nullptr) return false;
    even_axis snapped = *rates;
    return snap_to_dft(*when, snapped).suits_fft(rates->count);
  }

  /// Calls `f(items, wanted)`, with the type that the input must have or first become.
  template <class F>
  void for_each_input(const F& f) {
    f(values, is_real(facts_of(values.dtype).computes_in) ? widened(values.dtype) : type::float64);
    for (axis* one : {&times, &frequencies}) {
      if (auto* const given = std::get_if<named_array>(one))
        f(*given, given->bytes() == bytes_of<double> ? given->dtype : type::float64);
    }
  }

  /// Returns `run(job)`, once every input has its type.
  template <class Run>
  plan with_job(const Run& run) const {
    switch (values.dtype) {
      case type::float32:
        return with_samples<float>(run);
      case type::complex64:
        return with_samples<complex<float>>(run);
      case type::complex128:
        return with_samples<complex<double>>(run);
      default:
        return with_samples<double>(run);
    }
  }

 private:
  template <class T>
  static view<T> view_of(const named_array& items) {
    return {items.first<T>(), items.shape[0], items.shape[0] > 1 ? items.strides[0] : 1};
  }
  static even_axis as_axis(const even_axis& even) { return even; }
  static stored_axis as_axis(const named_array& given) {
    return given.dtype == type::int64    ? stored_axis::of(view_of<const index_t>(given))
           : given.dtype == type::uint64 ? stored_axis::of(view_of<const unsigned long>(given))
                                         : stored_axis::of(view_of<const double>(given));
  }

  template <class Sample, class Run>
  plan with_samples(const Run& run) const {
    using result = complex<scalar_of<Sample>>;
    return std::visit(
        [&](const auto& when, const auto& rates) {
          fourier_job<view<const Sample>, decltype(as_axis(when)), decltype(as_axis(rates)), result>
              job{{{view_of<result>(output), false}, {}, {}},
                  view_of<const Sample>(values),
                  as_axis(when),
                  as_axis(rates),
                  {}};
          if constexpr (job.even_times && job.even_frequencies) {
            if (!is_direct) job.dft = snap_to_dft(job.times, job.frequencies);
          }
          return run(job);
        },
        times, frequencies);
  }
};

inline index_t length_of(const fourier_call::axis& axis) {
  return std::visit([](const auto& points) { return points.size(); }, axis);
}

}  // namespace tilefold::detail::engine
