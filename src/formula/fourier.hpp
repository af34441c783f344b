// A checked call of `fourier`, and its job for the library's own Fourier sums.
#pragma once

#include <tilefold/core/fourier_job.hpp>

#include "request.hpp"
#include "slices.hpp"

namespace tilefold::detail::engine {

struct fourier_request {
  using axis = std::variant<even_axis, named_array>;
  named_array values;
  axis times, frequencies;
  named_array output;
  /// Its axes are then taken as they are, and never for a DFT's.
  bool is_piece = false;

  /// The share of a GPU slice's budget that one term takes.
  double budgets_of_term() const {
    return (output.dtype == type::complex64 ? 32 : 32 * float64_cost) / gpu_slice_cost;
  }

  /// Calls `f(items, converts)`, where `converts` says that the input must first become float64.
  template <class F>
  void for_each_input(const F& f) {
    f(values, !is_real(facts_of(values.dtype).computes_in));
    for (axis* one : {&times, &frequencies}) {
      if (auto* const given = std::get_if<named_array>(one))
        f(*given, given->dtype != type::float64);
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
  static view<const double> as_axis(const named_array& given) {
    return view_of<const double>(given);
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
            if (!is_piece) job.dft = snap_to_dft(job.times, job.frequencies);
          }
          return run(job);
        },
        times, frequencies);
  }
};

inline index_t length_of(const fourier_request::axis& axis) {
  return std::visit([](const auto& points) { return points.size(); }, axis);
}

template <class T>
view<T> slice_of(const view<T>& items, range own) {
  return {&items[own.begin], own.end - own.begin, items.stride()};
}
inline even_axis slice_of(const even_axis& axis, range own) {
  return {axis[own.begin], axis.step, own.end - own.begin};
}

/// Returns `run(job)`, or runs it on multiples of `unit` frequencies, with about `terms` in each.
template <class Job, class Run>
plan run_in_slices(const Job& job, const caller* from, double terms, index_t unit, const Run& run) {
  const slices all(from, job.frequencies.size(), static_cast<double>(job.values.size()) / terms,
                   unit);
  if (job.dft.length > 0 || !all.are_several()) return run(job);
  return all.for_each(*from, [&](range own) {
    Job slice = job;
    slice.output.values = slice_of(job.output.values, own);
    slice.frequencies = slice_of(job.frequencies, own);
    return run(slice);
  });
}

plan run_on_cpu(fourier_request& sum, const formula::executor& on);
plan run_on_gpu(fourier_request& sum, const formula::executor& on);

}  // namespace tilefold::detail::engine
