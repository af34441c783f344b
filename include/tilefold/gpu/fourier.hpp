// Chooses the path of a Fourier sum on the GPU.
#pragma once

#include "../nufft/arrays.hpp"
#include "fourier_direct.hpp"
#include "nufft.hpp"

namespace tilefold::detail {

/// Sequences that are computed go to scratch.
template <class Launcher, class Job>
auto arrays_on_gpu(Launcher& launcher, const Job& job) {
  return arrays_of(job, [&]<class Items>(const Items& items) {
    auto* const copy = take_scratch<element_of<Items>>(launcher, items.size()).first();
    run_each(launcher, store_elements<Items>{items, copy}, items.size());
    return copy;
  });
}

/// Whether the grid of two uneven sides would gain from their spans.
template <real T, int Axes>
bool wants_cycles(const fourier_arrays<T, Axes>& sum) {
  return !sum.has_known_grid() && grid_planner(sum, gpu_fourier_costs<T>).could_pay();
}

/// A call with a tolerance may wait for those spans.
template <class Launcher, class Values, class Times, class Frequencies, class Out>
  requires(!fourier_job<Values, Times, Frequencies, Out>::has_even_side)
auto with_look_ahead(Launcher& launcher, fourier_job<Values, Times, Frequencies, Out> job) {
  if (job.options.tol > 0 && wants_cycles(arrays_of(job, no_copies{})))
    launcher.look_ahead([&] { job.cycles = read_cycles(launcher, arrays_on_gpu(launcher, job)); });
  return job;
}

template <class Launcher, class Job>
plan run_on_gpu(Launcher& launcher, const dft_job<Job>& job) {
  return run_without_window<Launcher, Job>(launcher, job);
}

template <class Launcher, class Values, class Times, class Frequencies, class Out>
plan run_on_gpu(Launcher& launcher, const fourier_job<Values, Times, Frequencies, Out>& job) {
  const auto direct = [&] { return run_without_window(launcher, job); };
  if (job.is_fft()) return direct();
  const auto planned = arrays_of(job, no_copies{});
  const bool copies =
      grid_planner(planned, gpu_fourier_costs<scalar_of<Out>>).plans().first.has_value();
  return run_on_grid(launcher, copies ? arrays_on_gpu(launcher, job) : planned, direct);
}

}  // namespace tilefold::detail
