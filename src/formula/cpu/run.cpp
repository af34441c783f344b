// Hands a call to the CPU's code for it.
#include <future>

#include "../caller.hpp"
#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

plan run_kind(const request& job, std::span<const index_t> offsets, const cpu_options& options) {
  switch (job.does) {
    case call_kind::reduce:
      return reduce_on_cpu(job, offsets, options);
    case call_kind::scan:
      return scan_on_cpu(job, offsets, options);
    case call_kind::tabulate:
      return tabulate_on_cpu(job, job.term, job.results[0], job.rows, job.columns, {}, options);
    default:
      return scatter_on_cpu(job, options);
  }
}

/// The work goes to other threads, which leaves this one free to watch it.
plan run_watched(request job, std::span<const index_t> offsets, int threads, const caller& from) {
  progress watched;
  job.watched = &watched;
  const double patience_ms = 100 * from.patience;
  std::future<plan> running = std::async(std::launch::async, [&] {
    return run_kind(job, offsets, {threads, false, &watched.abandoned});
  });
  try {
    while (running.wait_for(std::chrono::duration<double, std::milli>(patience_ms)) !=
           std::future_status::ready) {
      from.watch(lesser(static_cast<double>(watched.items) / job.items(), 1.0));
    }
  } catch (...) {
    watched.abandoned = true;
    throw;  // the future waits for the threads as it ends
  }
  return running.get();
}

}  // namespace

plan run_on_cpu(const request& job, const formula::executor& on) {
  const cpu_options options = options_of(on);
  const std::vector<index_t> offsets = job.offsets ? job.host_offsets() : std::vector<index_t>{};
  if (on.report != nullptr) print_loops(*on.report, job, offsets.empty());
  if (job.is_idle()) return {.executor = "cpu"};
  if (on.caller != nullptr && !options.dry) {
    constexpr double long_cost = 0x1p29;  // for each thread: about a tenth of a second
    const int threads = threads_for(enough_tasks, options.threads);
    if (job.items() * job.item_cost() > long_cost * threads * on.caller->patience)
      return run_watched(job, offsets, threads, *on.caller);
  }
  return run_kind(job, offsets, options);
}

}  // namespace tilefold::detail::engine
