// The launch sequences of direct Fourier sums and of DFTs along one axis, which take no batches.
#pragma once

#include "../core/fft_steps.hpp"
#include "../kernels/fourier_short.hpp"
#include "cufft.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

template <class Launcher, class Job>
plan run_fft(Launcher& launcher, const Job& job) {
  using sample = typename Job::sample_type;
  using number = complex<typename Job::real_type>;
  const auto fft = fft_plan_for<sample>(launcher, {{job.dft.length}});
  const sample* signal = as_signal(job, bytes_of<number>);
  number* spectrum = as_spectrum(job, bytes_of<number>);
  const index_t done = spectrum == nullptr ? 0 : spectrum_size(job);

  if (signal == nullptr) {
    sample* const padded = take_scratch<sample>(launcher, job.dft.length).first();
    run_each(launcher, fill_signal<Job>{job, padded}, job.dft.length);
    signal = padded;
  }
  if (spectrum == nullptr) spectrum = take_scratch<number>(launcher, spectrum_size(job)).first();
  char* const work = take_scratch<char>(launcher, fft->work_bytes()).first();
  if (!launcher.dry()) fft->run(launcher, signal, spectrum, work);
  run_each(launcher, read_spectrum<Job>{job, spectrum, done}, job.output.size() - done);
  return {.executor = "gpu", .kernel = "cuFFT"};
}

template <class Launcher, class Job>
plan run_even_times(Launcher& launcher, const Job& job) {
  using kernel = even_times_kernel;
  constexpr int stretch = even_times<Job>::stretch;
  const index_t count = job.frequencies.size();
  const pairs_plan parts =
      plan_pairs({.targets = count,
                  .sources = job.values.size(),
                  .per_thread = kernel::per_thread,
                  .most_threads = fourier_threads,
                  .batch = stretch,
                  .setup = 3 * stretch,  // its twiddles take as long as that
                  .most_lanes = lesser(kernel::tile<Job> / stretch, int{warp_lanes}),
                  .staging = 12},
                 launcher.device());
  const destination to = take_destination(launcher, job, count, parts);
  return run_and_merge(
      launcher, kernel{checked_grid(parts.target_blocks), parts.part_sources, to, parts.lanes}, job,
      count, to,
      {.lanes = parts.lanes,
       .rows_per_thread = kernel::per_thread,
       .tile = kernel::tile<Job>,
       .grid = parts.target_blocks * parts.parts,
       .threads = parts.threads});
}

template <class Launcher, class Job>
plan run_few_times(Launcher& launcher, const Job& job) {
  using kernel = few_times_kernel;
  const index_t count = job.frequencies.size();
  constexpr index_t most_rounds = 16;
  // So many blocks that the last ones are a small share.
  const index_t blocks = index_t{12} * launcher.device().multiprocessors;
  const index_t all_rounds = ceil_div(count, kernel::per_round);
  const kernel few{static_cast<int>(clamp<index_t>(all_rounds / blocks, 1, most_rounds))};
  plan chosen{.rows_per_thread = kernel::per_thread * few.rounds,
              .tile = static_cast<int>(job.values.size()),
              .grid = ceil_div(all_rounds, few.rounds),
              .threads = kernel::most_threads};
  launcher.describe(chosen, few, job);
  launcher.run(few, job, chosen.grid, chosen.threads);
  return chosen;
}

template <int Groups, class Launcher, class Job>
plan run_even_frequencies(Launcher& launcher, const Job& job) {
  using kernel = even_frequencies_kernel<Groups>;
  constexpr int per_thread = kernel::template per_thread<Job>;
  const index_t count = job.frequencies.size();
  const pairs_plan parts = plan_parts({.targets = count,
                                       .sources = job.values.size(),
                                       .per_thread = per_thread,
                                       .most_threads = fourier_threads,
                                       .setup = 32,
                                       .most_blocks = 6,  // each leaves thousands of partial sums
                                       .staging = 330},
                                      launcher.device());
  const destination to = take_destination(launcher, job, count, parts);
  return run_and_merge(launcher, kernel{checked_grid(parts.target_blocks), parts.part_sources, to},
                       job, count, to,
                       {.rows_per_thread = per_thread,
                        .tile = kernel::run,
                        .grid = parts.target_blocks * parts.parts,
                        .threads = parts.threads});
}

template <class Launcher, class Job>
plan run_few_frequencies(Launcher& launcher, const Job& job) {
  using kernel = few_frequencies_kernel;
  constexpr int of_block = kernel::groups * kernel::span<Job>;
  constexpr index_t waves = 3;              // so that the last is a small share
  constexpr index_t fewest_samples = 2048;  // in a part, which outweigh its sum over the block
  const index_t count = job.frequencies.size();
  const index_t blocks = ceil_div(count, of_block);
  const index_t wave = index_t{kernel::fewest_blocks} * launcher.device().multiprocessors;
  const index_t samples = greater(
      ceil_div(job.values.size(), greater<index_t>(waves * wave / blocks, 1)), fewest_samples);
  const auto parts = static_cast<int>(ceil_div(job.values.size(), samples));
  const destination to = take_destination(launcher, job, count, parts, true);
  return run_and_merge(launcher, kernel{checked_grid(blocks), samples, to}, job, count, to,
                       {.lanes = fourier_threads,
                        .rows_per_thread = of_block,
                        .grid = blocks * parts,
                        .threads = fourier_threads});
}

template <class Launcher, class Job>
plan run_phases(Launcher& launcher, const Job& job) {
  if constexpr (Job::stores_axes) {
    using axis = view<const double>;
    const fourier_job<decltype(job.values), axis, axis, typename Job::result_type> of_doubles{
        job, job.values, job.times.words, job.frequencies.words, {}};
    if (job.stores_doubles()) return run_on_gpu(launcher, of_doubles.as_pairs());
  }
  return run_on_gpu(launcher, job.as_pairs());
}

template <class Launcher, class Job>
plan run_path(Launcher& launcher, const Job& job, fourier_path path) {
  const index_t samples = job.values.size();
  if constexpr (Job::even_times && Job::even_frequencies) {
    if (path == fourier_path::fft) return run_fft(launcher, job);
  }
  if constexpr (Job::even_times) {
    if (path == fourier_path::even_times) {
      return samples <= few_times_kernel::most_samples<Job> ? run_few_times(launcher, job)
                                                            : run_even_times(launcher, job);
    }
  } else if constexpr (Job::even_frequencies) {
    if (path == fourier_path::even_frequencies) {
      constexpr index_t two_blocks =
          index_t{2} * fourier_threads * even_frequencies_kernel<3>::per_thread<Job>;
      if (job.frequencies.size() < two_blocks) return run_few_frequencies(launcher, job);
      return samples < 64 ? run_even_frequencies<1>(launcher, job)
                          : run_even_frequencies<3>(launcher, job);
    }
  }
  plan chosen = run_phases(launcher, job);
  chosen.kernel = "phases";
  return chosen;
}

/// A direct sum, or along one axis a DFT.
template <class Launcher, class Job>
plan run_without_window(Launcher& launcher, const Job& job) {
  if constexpr (Job::axes > 1) {
    return as_direct_sum(run_on_gpu(launcher, job.as_pairs()));
  } else {
    constexpr fewest_for_twiddles fewest{
        .even_times = 4, .given_frequencies = 5, .even_frequencies = 5, .given_times = 4};
    const auto [path, reason] = choose_path(job, true, fewest);
    plan chosen = run_path(launcher, job, path);
    chosen.reason = reason;
    return chosen;
  }
}

}  // namespace tilefold::detail
