// A checked call of `fourier_sum`, and the choice among its paths.
#pragma once

#include "folds.hpp"
#include "jobs.hpp"
#include "phase.hpp"
#include "plan.hpp"
#include "sink.hpp"

namespace tilefold {

enum class fourier_method : unsigned char { fastest, direct, nufft };

struct fourier_options {
  /// Allows ‖result - exact‖ up to this share of ‖exact‖, where that is faster.
  double tol = 0;
  /// `direct` visits every pair, and `nufft` takes the non-uniform FFT however small the sum is.
  fourier_method method = fourier_method::fastest;
};

}  // namespace tilefold

namespace tilefold::detail {

/// An axis in memory whose type is known only as the program runs, so that one sum serves all
/// three.
struct stored_axis {
  using value_type = twofold;
  static constexpr int bytes = bytes_of<twofold>;
  static constexpr int pack = 1;
  enum class type : unsigned char { float64, int64, uint64 };
  view<const double> words;  // which for integers hold their bits
  type holds;

  template <class T>
    requires(long_integer<T> || same<T, double>)
  TILEFOLD_HOST_DEVICE static stored_axis of(const view<const T>& items) {
    return {{reinterpret_cast<const double*>(items.data()), items.size(), items.stride()},
            real<T>        ? type::float64
            : T(-1) < T(0) ? type::int64
                           : type::uint64};
  }

  TILEFOLD_HOST_DEVICE index_t size() const { return words.size(); }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold operator[](index_t k) const {
    return number_in(words[k]);
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold number_in(double word) const {
    const twofold whole = unrounded(bit_cast<unsigned long long>(word), holds == type::int64);
    return {holds == type::float64 ? word : whole.high, holds == type::float64 ? 0 : whole.low};
  }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    words.visit(visitor);
  }
};

/// Frequency k is bin `direction * (first + k)` of a DFT of `length` points; a length of 0 says
/// that the axes are no DFT's.
struct dft_bins {
  index_t length = 0, first = 0;
  int direction = 1;

  /// Whether there are too many frequencies to be faster without an FFT.
  TILEFOLD_HOST_DEVICE bool suits_fft(index_t frequencies) const {
    return length > 0 && (frequencies > 32 || 64 * frequencies > length);
  }
};

template <class Out>
struct fourier_term {
  template <class Frequency, class Time, class Value>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE Out operator()(const Frequency& frequency, const Time& time,
                                                      const Value& value) const {
    return turned<Out>(value, quick_phasor<scalar_of<Out>>(frequency, time));
  }
};

/// Values have the output's precision. Times and frequencies are sequences of doubles or twofolds,
/// or of vecs of them.
template <class Values, class Times, class Frequencies, class Out>
struct fourier_job : reduction<sink<Out>, fourier_term<Out>, sum<Out>> {
  using library_job = void;  // no user's code, so the CPU compiles it for AVX-512 too
  using real_type = scalar_of<Out>;
  using sample_type = element_of<Values>;
  using result_type = Out;
  static constexpr int axes = components_of<element_of<Times>>;
  static constexpr bool even_times = same<Times, even_axis>;
  static constexpr bool even_frequencies = same<Frequencies, even_axis>;
  static constexpr bool has_even_side =
      one_of<even_axis, Times, Frequencies> || one_of<even_points<axes>, Times, Frequencies>;
  static constexpr bool stores_axes = same<Times, stored_axis> && same<Frequencies, stored_axis>;
  Values values;
  Times times;
  Frequencies frequencies;
  dft_bins dft = {};
  fourier_options options = {};
  vec<double, components_of<element_of<Times>>> cycles = {-1};  // see `fourier_arrays`

  TILEFOLD_HOST_DEVICE auto samples() const { return zipped<Times, Values>{{{times}, {values}}}; }
  TILEFOLD_HOST_DEVICE auto as_pairs() const {
    return pairs_job<Frequencies, zipped<Times, Values>, sink<Out>, fourier_term<Out>, sum<Out>>{
        *this, frequencies, samples()};
  }
  /// Whether it has one axis, and an FFT alone gives its results.
  bool is_fft() const {
    return options.method == fourier_method::fastest && dft.suits_fft(frequencies.size());
  }
  /// Whether both axes are `stored_axis`es of float64, whose phases need no low parts.
  TILEFOLD_HOST_DEVICE bool stores_doubles() const {
    if constexpr (stores_axes) {
      return times.holds == stored_axis::type::float64 &&
             frequencies.holds == stored_axis::type::float64;
    }
    return false;
  }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    samples().visit(visitor);
    frequencies.visit(visitor);
  }
};

/// A plain DFT, whose file need not compile the non-uniform FFT.
template <class Job>
struct dft_job : Job {};

inline plan as_direct_sum(plan of_pairs) {
  of_pairs.kernel = "phases";
  of_pairs.reason = "the sum is too small for a grid, or was asked to be direct";
  return of_pairs;
}

enum class fourier_path : unsigned char { fft, even_times, even_frequencies, phases };

struct fourier_choice {
  fourier_path path;
  const char* reason;
};

/// Below these sizes, making the twiddles takes longer than using them saves. With two even axes,
/// both paths start at as many samples, so those need only the loops of even times.
struct fewest_for_twiddles {
  index_t even_times = 6, given_frequencies = 1;
  index_t even_frequencies = 5, given_times = 6;
};

template <class Job>
TILEFOLD_HOST_DEVICE fourier_choice choose_path(const Job& job, bool has_fft,
                                                const fewest_for_twiddles& fewest = {}) {
  const index_t samples = job.values.size();
  const index_t frequencies = job.frequencies.size();
  const bool is_dft = job.dft.length > 0;
  const bool few = !job.dft.suits_fft(frequencies);
  if (has_fft && !few) return {fourier_path::fft, "the times are even, at DFT frequencies"};
  const char* const no_fft = few ? "so few DFT frequencies are faster without an FFT"
                                 : "this is a DFT, but the build has no FFT library";
  if (Job::even_times && samples >= fewest.even_times && frequencies >= fewest.given_frequencies) {
    return {fourier_path::even_times, is_dft ? no_fft
                                      : Job::even_frequencies
                                          ? "the times are even, but no FFT of a like length fits"
                                          : "the times are even, and the frequencies given"};
  }
  if (Job::even_frequencies && frequencies >= fewest.even_frequencies &&
      samples >= fewest.given_times) {
    return {fourier_path::even_frequencies, "the frequencies are even, and the times given"};
  }
  return {fourier_path::phases, is_dft ? no_fft
                                : Job::even_times || Job::even_frequencies
                                    ? "an axis is even, but the sum is too small for twiddles"
                                    : "both axes are given"};
}

}  // namespace tilefold::detail
