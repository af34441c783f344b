#include <tilefold/cpu/fourier.hpp>

#include "../ir/fourier_pairs.hpp"
#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

template <class T>
array array_at(T* first, std::vector<index_t> shape) {
  array items = imagined(detail::type_of<scalar_of<plain<T>>>(), std::move(shape));
  if constexpr (vector<plain<T>>)
    items.dtype = detail::type_of<std::complex<scalar_of<plain<T>>>>();
  items.data = first;
  return items;
}

bool has_own_fft(const caller* from) { return from != nullptr && from->transform; }

template <class Job>
plan run_job(const Job& job, const cpu_options& options, const caller* from) {
  if constexpr (Job::even_times && Job::even_frequencies) {
    const auto [path, reason] = choose_path(job, true);
    if (has_own_fft(from) && path == fourier_path::fft) {
      plan chosen = run_fft(job, options, "FFT", [&](const auto* signal, auto* spectrum) {
        from->transform(array_at(signal, {job.dft.length}),
                        array_at(spectrum, {spectrum_size(job)}));
      });
      chosen.reason = reason;
      return chosen;
    }
  }
  return run_without_window(job, options);
}

/// Threads take whole batches where those are many, unless each may call the caller's FFT.
template <real T, int Axes>
plan run_batches(const fourier_arrays<T, Axes>& sum, const cpu_options& options,
                 const caller* from) {
  const auto run = [&](index_t batch, const cpu_options& own) {
    if constexpr (Axes == 1) {
      return with_job(sum.some(batch, 1), [&](const auto& job) { return run_job(job, own, from); });
    } else {
      return as_direct_sum(run_on_cpu(as_pairs<false>(sum.some(batch, 1)), own));
    }
  };
  plan chosen = run(0, options);
  const index_t each =
      greater<index_t>(task_terms / (sum.times.count + 1) / sum.frequencies.count, 1);
  const index_t tasks = options.dry ? 0 : ceil_div(sum.batches - 1, each);
  const int threads =
      chosen.threads > 1 || sum.dft[0].length > 0 ? 1 : threads_for(tasks, options.threads);
  first_error failure;
  run_tasks(tasks, threads, [&](index_t task) {
    failure.guard([&] {
      for (index_t batch = task * each + 1; batch <= lesser((task + 1) * each, sum.batches - 1);
           ++batch)
        run(batch, {threads > 1 ? 1 : options.threads, false});
    });
  });
  failure.rethrow();
  chosen.grid *= sum.batches;
  return chosen;
}

template <real T, int Axes>
plan run_arrays(const fourier_arrays<T, Axes>& sum, const fourier_call& call, bool is_piece,
                const cpu_options& options, const caller* from) {
  const auto direct = [&] { return call.needs_grid ? plan{} : run_batches(sum, options, from); };
  if (Axes == 1 && sum.dft[0].length > 0 &&
      (sum.batches == 1 || sum.times.count > sum.dft[0].length))
    return direct();
  const grid_sum gridded(sum, options, is_piece);
  if (!has_own_fft(from)) return gridded.run(library_line_fft<T>(), library_fft_name, direct);
  const auto fft = [from](const grid_lines<T>& lines, int threads) {
    from->transform_lines(array_at(lines.first, {lines.outer, lines.length, lines.inner}), threads);
  };
  return gridded.run(fft, "FFT", direct);
}

}  // namespace

plan fourier_on_cpu(fourier_call& sum, bool is_piece, const cpu_options& options,
                    const caller* from) {
  std::list<step_array<char>> copies;
  index_t copied_bytes = 0;
  sum.for_each_input([&](named_array& items, type wanted) {
    if (items.dtype == wanted) return;
    const index_t bytes = items.size() * facts_of(wanted).bytes;
    copied_bytes += bytes;
    if (!options.dry)
      items = dense_copy(cpu{options.threads}, items, wanted, copies.emplace_back(bytes).data());
  });
  plan chosen = sum.with_arrays(
      [&](const auto& arrays) { return run_arrays(arrays, sum, is_piece, options, from); });
  chosen.scratch_bytes += copied_bytes;
  return chosen;
}

}  // namespace tilefold::detail::engine
