#include "../fourier.hpp"

#include <list>
#include <tilefold/cpu/fft.hpp>
#include <tilefold/cpu/fourier.hpp>

#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

template <class T>
array signal_at(T* first, index_t length) {
  array items(first, {length});
  if constexpr (vector<plain<T>>) {
    items.shape.pop_back();
    items.dtype = detail::type_of<std::complex<scalar_of<plain<T>>>>();
  }
  return items;
}

template <class Job>
plan run_job(const Job& job, const cpu_options& options, const caller* from) {
  if constexpr (Job::even_times && Job::even_frequencies) {
    const auto [path, reason] = choose_path(job, true, fewest_even);
    if (from != nullptr && path == fourier_path::fft) {
      plan chosen = run_fft(job, options, "FFT", [&](const auto* signal, auto* spectrum) {
        from->transform(signal_at(signal, job.dft.length), signal_at(spectrum, spectrum_size(job)));
      });
      chosen.reason = reason;
      return chosen;
    }
  }
  constexpr double slice_terms = 0x1p26;  // half a second of one thread, on the slowest path
  return run_in_slices(job, options.dry ? nullptr : from, slice_terms, 16,
                       [&](const Job& slice) { return detail::run_on_cpu(slice, options); });
}

}  // namespace

plan run_on_cpu(fourier_request& sum, const formula::executor& on) {
  const cpu_options options = options_of(on);
  if (sum.output.size() == 0) return {.executor = "cpu"};
  std::list<std::vector<double>> copies;
  sum.for_each_input([&](named_array& items, bool converts) {
    if (converts)
      items = {items.name, copies.emplace_back(options.dry ? std::vector<double>(items.size())
                                                           : copy_as<double>(items))};
  });
  return sum.with_job([&](const auto& job) { return run_job(job, options, on.caller); });
}

}  // namespace tilefold::detail::engine
