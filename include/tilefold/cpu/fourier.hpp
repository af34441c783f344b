// Chooses the path of a Fourier sum on the CPU.
#pragma once

#include <list>

#include "../nufft/arrays.hpp"
#include "fourier_direct.hpp"
#include "nufft.hpp"

namespace tilefold::detail {

/// Empty where the build has no FFT library.
template <real T>
line_fft<T> library_line_fft() {
  if constexpr (has_library_fft) {
    return line_by_line<T>([](const complex<T>* signal, complex<T>* spectrum, index_t length) {
      library_fft(signal, spectrum, length);
    });
  }
  return {};
}

template <class Job>
plan run_on_cpu(const dft_job<Job>& job, const cpu_options& options) {
  return run_without_window<Job>(job, options);
}

template <class Values, class Times, class Frequencies, class Out>
plan run_on_cpu(const fourier_job<Values, Times, Frequencies, Out>& job,
                const cpu_options& options) {
  using real_type = scalar_of<Out>;
  const auto direct = [&] { return run_without_window(job, options); };
  if (job.is_fft() ||
      !grid_planner(arrays_of(job, no_copies{}), cpu_fourier_costs<real_type>).may_take())
    return direct();
  std::list<step_array<char>> copies;
  index_t copied_bytes = 0;
  const auto store = [&]<class Items>(const Items& items) -> element_of<Items>* {
    const index_t bytes = items.size() * bytes_of<element_of<Items>>;
    copied_bytes += bytes;
    if (options.dry) return nullptr;
    auto* const copy = reinterpret_cast<element_of<Items>*>(copies.emplace_back(bytes).data());
    run_each(options, store_elements<Items>{items, copy}, items.size());
    return copy;
  };
  plan chosen = grid_sum(arrays_of(job, store), options)
                    .run(library_line_fft<real_type>(), library_fft_name, direct);
  chosen.scratch_bytes += copied_bytes;
  return chosen;
}

}  // namespace tilefold::detail
