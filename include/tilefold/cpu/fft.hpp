// A Fourier sum by some library's FFT.
#pragma once

#include <memory>

#include "../core/fft_steps.hpp"
#include "../core/plan.hpp"
#include "threads.hpp"

namespace tilefold::detail {

/// What FFTW's SIMD code needs, and `new` gives.
inline constexpr int fft_alignment = 16;

/// `transform(signal, spectrum)` is the FFT of the job's length, out of place.
template <class Job, class Transform>
plan run_fft(const Job& job, const cpu_options& options, const char* name,
             const Transform& transform) {
  using sample = typename Job::sample_type;
  using number = complex<typename Job::real_type>;
  const sample* signal = as_signal(job, fft_alignment);
  number* spectrum = as_spectrum(job, fft_alignment);
  const index_t done = spectrum == nullptr ? 0 : spectrum_size(job);
  const index_t copied = signal == nullptr ? job.dft.length : 0;
  const plan chosen{
      .executor = "cpu",
      .kernel = name,
      .scratch_bytes = copied * bytes_of<sample> + (spectrum_size(job) - done) * bytes_of<number>};
  if (options.dry) return chosen;

  const auto own_signal = std::make_unique_for_overwrite<sample[]>(copied);
  const auto own_spectrum = std::make_unique_for_overwrite<number[]>(spectrum_size(job) - done);
  if (spectrum == nullptr) spectrum = own_spectrum.get();
  run_each(options, fill_signal<Job>{job, own_signal.get()}, copied);
  transform(signal == nullptr ? own_signal.get() : signal, spectrum);
  run_each(options, read_spectrum<Job>{job, spectrum, done}, job.output.size() - done);
  return chosen;
}

}  // namespace tilefold::detail
