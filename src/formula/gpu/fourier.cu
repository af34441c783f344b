#include <tilefold/gpu/fourier.hpp>

#include "../ir/fourier_pairs.hpp"
#include "launch.hpp"
#include "launcher.hpp"

namespace tilefold::detail::engine {
namespace {

/// A direct sum, or one signal's DFT along one axis.
template <real T, int Axes>
plan run_without_window(plain_launcher& launcher, const fourier_arrays<T, Axes>& sum) {
  if constexpr (Axes == 1) {
    if (sum.batches == 1)
      return with_job(sum,
                      [&](const auto& job) { return detail::run_without_window(launcher, job); });
  }
  return as_direct_sum(run_on_gpu(launcher, as_pairs<true>(sum)));
}

template <real T, int Axes>
plan run_arrays(plain_launcher& launcher, fourier_arrays<T, Axes> sum, bool needs_grid) {
  if ((sum.options.tol > 0 || needs_grid) && wants_cycles(sum))
    launcher.look_ahead([&] { sum.cycles = read_cycles(launcher, sum); });
  if (needs_grid && !grid_planner(sum, gpu_fourier_costs<T>).plans().first) return {};
  const auto direct = [&] { return run_without_window(launcher, sum); };
  return launcher.run_sequence([&] {
    const bool is_one_dft = Axes == 1 && sum.batches == 1 && sum.dft[0].length > 0;
    return is_one_dft ? direct() : run_on_grid(launcher, sum, direct);
  });
}

}  // namespace

plan launch(const fourier_call& sum, const launch_options& options) {
  std::vector<std::future<void>> compiling;
  const plain_kernels kernels{sum.batches() > 1, options.dry ? nullptr : &compiling};
  plain_launcher launcher(options.stream, options.scratch, options.dry, kernels, sum.batches());
  launcher.limit_partials(options.most_partial_bytes);
  return sum.with_arrays(
      [&](const auto& arrays) { return run_arrays(launcher, arrays, sum.needs_grid); });
}

}  // namespace tilefold::detail::engine
