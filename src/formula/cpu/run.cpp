// Hands a call to the CPU's code for it.
#include <future>

#include "../pieces/stream.hpp"
#include "calls.hpp"
#include "wide.hpp"

namespace tilefold::detail::engine {
namespace {

/// Offsets that are sound and lie as an array of int64 are read in place, and others go to `copy`.
std::span<const index_t> checked_offsets(const request& job, const cpu_options& options,
                                         std::vector<index_t>& copy) {
  if (!job.offsets) return {};
  if (job.offsets->dtype != type::int64 || job.offsets->strides[0] != 1)
    return copy = job.host_offsets();
  const std::span given(job.offsets->first<const index_t>(), job.offsets->shape[0]);
  std::atomic<bool> are_sound = given.front() >= 0 && given.back() <= job.columns;
  const index_t tasks = ceil_div(std::ssize(given) - 1, task_terms);
  run_tasks(tasks, threads_for(tasks, options.threads), [&](index_t task) {
    const auto rest = given.subspan(task * task_terms);
    const index_t count = lesser(std::ssize(rest) - 1, task_terms);
    widely_vectorised([&] {
      index_t falls = 0;
      for (index_t k = 0; k < count; ++k) falls += rest[k + 1] < rest[k] ? 1 : 0;
      if (falls > 0) are_sound = false;
    });
  });
  return are_sound ? given : copy = job.host_offsets();  // which names the fault
}

plan run_kind(const request& job, std::span<const index_t> offsets, const cpu_options& options) {
  switch (job.does) {
    case call_kind::reduce:
      if (const std::optional<plan> by_tree = nearest_on_cpu(job, options)) return *by_tree;
      return reduce_on_cpu(job, offsets, options);
    case call_kind::scan:
      return scan_on_cpu(job, offsets, options);
    case call_kind::tabulate:
      return tabulate_on_cpu(job, options);
    default:
      return scatter_on_cpu(job, options);
  }
}

/// Small batches run side by side, each on one thread. Large ones share the threads in turn.
plan run_batches(const request& job, std::span<const index_t> offsets, const cpu_options& options) {
  if (job.batches == 1) return run_kind(job, offsets, options);
  const int most = threads_for(enough_tasks, options.threads);
  const bool are_small = job.items() < static_cast<double>(most * task_terms);
  const int threads = are_small ? threads_for(job.batches - 1, options.threads) : 1;
  const cpu_options each{threads > 1 ? 1 : options.threads, options.dry, options.abandoned};
  std::vector<request> own(threads, job);
  const auto run = [&](index_t batch, int thread) {
    own[thread].take_batches(job, {batch, batch + 1});
    return run_kind(own[thread], offsets, each);
  };
  plan chosen = run(0, 0);  // which throws whatever all would, but for want of memory
  std::atomic<bool> lacks_memory = false;
  run_tasks(options.dry ? 0 : job.batches - 1, threads, [&](index_t task) {
    try {
      if (!job.stops()) run(task + 1, thread_number(threads));
    } catch (const std::bad_alloc&) {
      lacks_memory = true;
    }
  });
  if (lacks_memory) throw std::bad_alloc();
  chosen.grid *= job.batches;
  chosen.threads *= threads;
  return chosen;
}

/// The work goes to other threads, which leaves this one free to watch it.
plan run_watched(request job, std::span<const index_t> offsets, int threads, const caller& from) {
  progress watched;
  job.watched = &watched;
  const double items = job.items() * static_cast<double>(job.batches);
  const double patience_ms = 100 * from.patience;
  std::future<plan> running = std::async(std::launch::async, [&] {
    return run_batches(job, offsets, {threads, false, &watched.abandoned});
  });
  try {
    while (running.wait_for(std::chrono::duration<double, std::milli>(patience_ms)) !=
           std::future_status::ready) {
      from.watch(lesser(static_cast<double>(watched.items) / items, 1.0));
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
  std::vector<index_t> copy;
  const std::span<const index_t> offsets = checked_offsets(job, options, copy);
  for (id index = 0; index < std::ssize(job.segments); ++index) job.host_segments(index);
  if (on.report != nullptr) print_loops(*on.report, job, offsets.empty());
  if (job.is_idle()) return {.executor = "cpu"};
  if (on.memory) return run_in_pieces(*divided(job), *cpu_workplace(on), on);
  // Sums that were added to some batches could not be taken back.
  if (on.caller != nullptr && !options.dry && (!job.accumulates || job.batches == 1)) {
    constexpr double long_cost = 0x1p29;  // for each thread: about a tenth of a second
    const int threads = threads_for(enough_tasks, options.threads);
    if (job.items() * static_cast<double>(job.batches) * job.item_cost() >
        long_cost * threads * on.caller->patience)
      return run_watched(job, offsets, threads, *on.caller);
  }
  return run_batches(job, offsets, options);
}

}  // namespace tilefold::detail::engine
