// Fourier sums, and all of tilefold.hpp. These have a header of their own, and the CMake target
// tilefold::fourier, because they need FFT libraries.
#pragma once

#include "cpu/fourier.hpp"
#include "even.hpp"  // IWYU pragma: export
#include "reference/fourier.hpp"
#include "tilefold.hpp"  // IWYU pragma: export
#ifdef TILEFOLD_KERNELS
#include "gpu/cub.hpp"
#include "gpu/fourier.hpp"
#endif

namespace tilefold {
namespace detail {

/// `items` as `T`s, converted where they are not.
template <class T, class Sequence>
auto as_type(const Sequence& items) {
  if constexpr (is_view<Sequence> && same<element_of<Sequence>, T>) {
    return view<const T>(items);
  } else if constexpr (same<element_of<Sequence>, T>) {
    return items;
  } else if constexpr (converts<element_of<Sequence>, T>) {
    return mapped<T, Sequence, unchanged>{items, {}};
  } else {
    static_assert(same<element_of<Sequence>, T>,
                  "tilefold: values are real or complex numbers, and only an axis can be a "
                  "tf::even. An axis holds real numbers");
    return view<const T>();
  }
}

/// Points of one axis, or vecs of two or three, in a type that rounds none.
template <class Sequence>
auto as_axis(const Sequence& items) {
  using point = element_of<Sequence>;
  constexpr int axes = components_of<point>;
  static_assert(axes <= 3 && (axes > 1 || !vector<point>),
                "tilefold: a time or a frequency is a number, or a vec of two or three");
  if constexpr (one_of<Sequence, even_axis, even_points<axes>, stored_axis>) {
    return items;
  } else if constexpr (long_integer<point> && is_view<Sequence>) {
    return stored_axis::of(view<const point>(items));
  } else if constexpr (long_integer<scalar_of<point>>) {
    return mapped<choose<axes == 1, twofold, vec<twofold, axes>>, Sequence, as_twofold>{items, {}};
  } else {
    return as_type<choose<axes == 1, double, vec<double, axes>>>(items);
  }
}

template <class Values, class Times, class Frequencies, class Out>
auto check_host_code(const fourier_job<Values, Times, Frequencies, Out>& job) {
  job.visit(side_check<on_host>{});
}
template <class Job>
auto check_host_code(const dft_job<Job>& job) {
  job.visit(side_check<on_host>{});
}

template <class Values, class Times, class Frequencies, class Output>
auto fourier_job_for(Values&& values, Times&& times, Frequencies&& frequencies, Output&& output,
                     const fourier_options& options) {
  const auto results = as_sink(std::forward<Output>(output));
  using result = element_of<decltype(results)>;
  using real_type = scalar_of<result>;
  static_assert(real<real_type> && one_of<result, real_type, complex<real_type>>,
                "tilefold: a Fourier sum's output holds float, double, or complex numbers of them");

  const auto given = with_complex_as_vec(as_sequence("values", values));
  using sample =
      choose<vector<as_numeric<element_of<decltype(given)>>>, complex<real_type>, real_type>;
  auto samples = as_type<sample>(given);
  auto when = as_axis(as_sequence("times", times));
  auto rates = as_axis(as_sequence("frequencies", frequencies));
  static_assert(
      components_of<element_of<decltype(when)>> == components_of<element_of<decltype(rates)>>,
      "tilefold: times and frequencies must have the same number of axes");
  if (options.tol < 0 || !(options.tol < 1))
    refuse("fourier_sum: tol must be at least 0 and below 1, but is ", options.tol);
  if (when.size() != samples.size()) {
    refuse("fourier_sum: times has ", when.size(), " elements, but values has ", samples.size());
  }
  if (rates.size() != results.size()) {
    refuse("fourier_sum: output has ", results.size(), " elements, but frequencies has ",
           rates.size());
  }
  fourier_job<decltype(samples), decltype(when), decltype(rates), result> job{
      {results, {}, {}}, samples, when, rates, {}, options};
  if constexpr (job.even_times && job.even_frequencies) {
    if (options.method == fourier_method::fastest)
      job.dft = snap_to_dft(job.times, job.frequencies);
  }
  return job;
}

inline namespace TILEFOLD_MODE {

template <class Executor, class Job>
auto run_fourier(const Executor& executor, const Job& job) {
  return check_and_execute(executor, "fourier_sum", job, named{"values", job.values},
                           named{"times", job.times}, named{"frequencies", job.frequencies});
}

}  // namespace TILEFOLD_MODE
}  // namespace detail

inline namespace TILEFOLD_MODE {

/// `output[k]` becomes the sum over j of `values[j] * exp(-2 pi i frequencies[k] * times[j])`, or
/// its real part if the output is real. Either axis may be a `tf::even`. With two or three axes,
/// each side is a sequence of vecs or a `tf::even_grid`, and the product is a dot product.
template <detail::of_one_rank Executor, class Values, class Times, class Frequencies, class Output>
auto fourier_sum(const Executor& executor, Values&& values, Times&& times,
                 Frequencies&& frequencies, Output&& output, const fourier_options& options = {}) {
  detail::check_executor<Executor, Values, Times, Frequencies, Output>();
  const detail::default_float_mode mode;
  return detail::run_fourier(
      executor,
      detail::fourier_job_for(values, times, frequencies, std::forward<Output>(output), options));
}

/// The DFT of n values: the times are 0 to n - 1, and frequency k is k / n. `output` holds all n
/// results, or the first n / 2 + 1.
template <detail::of_one_rank Executor, class Values, class Output>
auto fourier_sum(const Executor& executor, Values&& values, Output&& output) {
  detail::check_executor<Executor, Values, Output>();
  const detail::default_float_mode mode;
  const index_t count = detail::as_sequence("values", values).size();
  const index_t wanted = detail::as_sink(output).size();
  if (wanted != count && (count == 0 || wanted != count / 2 + 1)) {
    detail::refuse("fourier_sum: output has ", wanted, " elements, but the DFT of ", count,
                   " values has ", count, ", or ", detail::lesser(count / 2 + 1, count),
                   " up to the middle. For other frequencies, name them");
  }
  const double step = 1 / static_cast<double>(detail::greater<index_t>(count, 1));
  const auto job = detail::fourier_job_for(values, even(0, 1, count), even(0, step, wanted),
                                           std::forward<Output>(output), {});
  return detail::run_fourier(executor, detail::dft_job<detail::plain<decltype(job)>>{job});
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold
