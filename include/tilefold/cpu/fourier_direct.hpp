// Direct Fourier sums on the CPU: a reduction with a row for each frequency and a column for each
// sample. core/twiddles.hpp explains the arithmetic of an even axis.
#pragma once

#include "fourier_even_frequencies.hpp"
#include "fourier_few_frequencies.hpp"
#include "fourier_few_samples.hpp"
#include "library_fft.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

/// SIMD lanes take neighbouring frequencies.
template <class Job>
class even_times_window {
  using axis = even_times<Job>;
  using real_type = typename Job::real_type;
  using number = complex<real_type>;
  using sample = typename Job::sample_type;
  using result = typename Job::result_type;
  static constexpr int lanes = 4 * simd_step;

 public:
  static constexpr const char* name = "even times";
  static constexpr int length = 32 * axis::stretch;

  static void add(const Job& given, range rows, range window, totals_of<Job>* totals) {
    const Job job = given;  // a copy, which no store to a tile can change
    const int stretches = static_cast<int>(ceil_div(window.end - window.begin, axis::stretch));
    mirrored<sample> pairs[length / 2];
    for (int s = 0; s < stretches; ++s) {
      mirror(job, window.begin + s * axis::stretch, &pairs[s * axis::stretch / 2]);
    }
    for (index_t first = rows.begin; first < rows.end; first += lanes) {
      const int count = static_cast<int>(lesser<index_t>(rows.end - first, lanes));
      tile<plain<decltype(job.frequencies[0])>, lanes> frequencies;
      stage(frequencies, job.frequencies, first, count);
      tile<number, lanes> twiddles[axis::half];
      tile<number, lanes> strides;
      for (int m = 0; m < axis::half; ++m) {
        simd_for(count, [&](int k) {
          twiddles[m].write(k, twiddle<real_type>(job.times, m, frequencies.read(k)));
        });
      }
      simd_for(count, [&](int k) { strides.write(k, axis::stride(job, frequencies.read(k))); });

      tile<result, lanes> subtotals{};
      for (int s = 0; s < stretches; ++s) {
        tile<number, lanes> sums{};
        for (int group = axis::groups - 1; group >= 0; --group) {
          const auto* own = &pairs[(s * axis::groups + group) * axis::half];
          simd_for(count, [&](int k) {
            auto sum = turned<number>(sums.read(k), strides.read(k));
            repeat<axis::half>([&](int m) { axis::add(sum, own[m], twiddles[m].read(k)); });
            sums.write(k, sum);
          });
        }
        twofold time = centre_of<axis::half>(job.times, window.begin + s * axis::stretch);
        simd_for(count, [&](int k) {
          auto turn = phasor<real_type>(frequencies.read(k), time);
          subtotals.write(k, subtotals.read(k) + turned<result>(sums.read(k), turn));
        });
      }
      for (int k = 0; k < count; ++k) {
        totals[first - rows.begin + k].add_run(job.fold, subtotals.read(k));
      }
    }
  }

 private:
  /// One stretch of `axis::pairs`, in loops that vectorise.
  static void mirror(const Job& job, index_t first, mirrored<sample>* pairs) {
    const int count = static_cast<int>(lesser<index_t>(job.values.size() - first, axis::stretch));
    tile<sample, axis::stretch> samples;
    stage_with_zeros(samples, job.values, first, count, axis::stretch);
    for (int group = 0; group < axis::groups; ++group) {
      const int middle = (2 * group + 1) * axis::half;
      simd_each<axis::half>([&](int m) {
        pairs[group * axis::half + m] =
            mirror_of(samples.read(middle + m), samples.read(middle - 1 - m));
      });
    }
  }
};

/// A sine and a cosine for each pair. SIMD lanes take neighbouring samples.
template <class Job>
class given_times_window {
  using result = typename Job::result_type;
  static constexpr int batch = 2;  // samples of each lane for each store of its sum

 public:
  static constexpr const char* name = "phases";
  static constexpr int length = 32 * simd_step;

  static void add(const Job& given, range rows, range window, totals_of<Job>* totals) {
    const Job job = given;  // a copy, which no store to a tile can change
    const sample_tiles<Job, length, batch * simd_step> samples(job, window);
    for (index_t i = rows.begin; i < rows.end; ++i) {
      const phasors<typename Job::real_type, length> turn(job, job.frequencies[i], samples.times,
                                                          samples.padded);
      tile<result, simd_step> sums{};
      for (int j = 0; j < samples.padded; j += batch * simd_step) {
        simd_each<simd_step>([&](int k) {
          result sum = sums.read(k);
          repeat<batch>([&](int n) {
            const int at = j + n * simd_step + k;
            sum += turned<result>(samples.values.read(at), turn.read(at));
          });
          sums.write(k, sum);
        });
      }
      totals[i - rows.begin].add_run(job.fold, sum_of_lanes(sums));
    }
  }
};

/// Even frequencies, among which the cost of all of a sample's twiddles is small.
inline constexpr index_t many_frequencies = 256;

template <class Window, class Job>
plan run_windows(const Job& job, const cpu_options& options) {
  const task_shape shape{
      {0, job.frequencies.size()}, {0, job.values.size()}, most_task_rows<Job>, Window::length};
  return run_blocks<Window>(job, shape, options);
}

template <class Job>
plan run_path(const cpu_options& options, const Job& job, fourier_path path) {
  if constexpr (has_library_fft && Job::even_times && Job::even_frequencies) {
    if (path == fourier_path::fft) {
      return run_fft(job, options, library_fft_name, [&](const auto* signal, auto* spectrum) {
        library_fft(signal, spectrum, job.dft.length);
      });
    }
  }
  const index_t samples = job.values.size();
  const index_t frequencies = job.frequencies.size();  // its limits are where two loops tie
  if constexpr (Job::even_times) {
    if (path == fourier_path::even_times) {
      if (samples <= few_even_times<Job>::most_samples)
        return run_few_samples<few_even_times<Job>>(job, options);
      return frequencies < 32 ? run_windows<boxed_times_window<Job>>(job, options)
                              : run_windows<even_times_window<Job>>(job, options);
    }
  } else if constexpr (Job::even_frequencies) {
    if (path == fourier_path::even_frequencies) {
      if (frequencies < many_frequencies)
        return run_windows<few_even_frequencies_window<Job>>(job, options);
      using window = even_frequencies_window<Job>;
      return samples <= window::length ? run_few_samples<window>(job, options)
                                       : run_windows<window>(job, options);
    }
  }
  if (samples <= few_given_times<Job>::most_samples)
    return run_few_samples<few_given_times<Job>>(job, options);
  return run_windows<given_times_window<Job>>(job, options);
}

/// A direct sum, or along one axis a DFT.
template <class Job>
plan run_without_window(const Job& job, const cpu_options& options) {
  if constexpr (Job::axes > 1) {
    return as_direct_sum(run_on_cpu(job.as_pairs(), options));
  } else {
    fewest_for_twiddles fewest;
    if (!Job::even_times && job.frequencies.size() >= many_frequencies) fewest.given_times = 2;
    const auto [path, reason] = choose_path(job, has_library_fft, fewest);
    plan chosen = run_path(options, job, path);
    chosen.reason = reason;
    return chosen;
  }
}

}  // namespace tilefold::detail
