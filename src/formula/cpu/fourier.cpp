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
    const auto [path, reason] = choose_path(job, true);
    if (from != nullptr && from->transform && path == fourier_path::fft) {
      plan chosen = run_fft(job, options, "FFT", [&](const auto* signal, auto* spectrum) {
        from->transform(signal_at(signal, job.dft.length), signal_at(spectrum, spectrum_size(job)));
      });
      chosen.reason = reason;
      return chosen;
    }
  }
  return detail::run_on_cpu(job, options);
}

}  // namespace

plan fourier_on_cpu(fourier_call& sum, const cpu_options& options, const caller* from) {
  std::list<std::vector<double>> copies;
  std::vector<float> singles;  // only the values can become those
  index_t copied_bytes = 0;
  sum.for_each_input([&](named_array& items, type wanted) {
    if (items.dtype == wanted) return;
    copied_bytes += items.size() * facts_of(wanted).bytes;
    if (options.dry) return;
    items = {items.name, wanted == type::float32
                             ? array(singles = copy_as<float>(items))
                             : array(copies.emplace_back(copy_as<double>(items)))};
  });
  plan chosen = sum.with_job([&](const auto& job) { return run_job(job, options, from); });
  chosen.scratch_bytes += copied_bytes;
  return chosen;
}

}  // namespace tilefold::detail::engine
