// Hands a plan to the CPU's code for it. The CPU reads every array in place, so pieces only bound
// its scratch.
#include "../plan/backend.hpp"

#include <tilefold/cpu/readable.hpp>

#include "calls.hpp"
#include "wide.hpp"

namespace tilefold::detail::engine {
namespace {

/// Offsets that are sound and lie as an array of int64 are read in place, and others go to `copy`.
std::span<const index_t> checked_offsets(const typed_call& job, const cpu_options& options,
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

plan run_batch(const typed_call& job, const execution_plan& planned,
               std::span<const index_t> offsets, const cpu_options& options) {
  const auto& schedule = std::get<cpu_schedule>(planned.schedule);
  switch (job.operation) {
    case call_kind::reduce:
      return reduce_on_cpu(job, planned, offsets, options);
    case call_kind::scan:
      return scan_on_cpu(job, schedule, offsets, options);
    case call_kind::tabulate:
      return tabulate_on_cpu(job, schedule.way, options);
    case call_kind::pairs:
      return pairs_on_cpu(job, planned, options);
    default:
      return scatter_on_cpu(job, planned, options);
  }
}

/// Small batches run side by side, each on one thread. Large ones share the threads in turn.
plan run_batches(const typed_call& job, const execution_plan& planned,
                 std::span<const index_t> offsets, const cpu_options& options) {
  if (job.batches == 1) return run_batch(job, planned, offsets, options);
  const int most = threads_for(enough_tasks, options.threads);
  const bool are_small = job.items() < static_cast<double>(most * task_terms);
  const int threads = are_small ? threads_for(job.batches - 1, options.threads) : 1;
  const cpu_options each{threads > 1 ? 1 : options.threads, options.dry, options.abandoned};
  std::vector<typed_call> own(threads, job);
  const auto run = [&](index_t batch, int thread) {
    own[thread].take_batches(job, {batch, batch + 1});
    return run_batch(own[thread], planned, offsets, each);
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

class on_cpu final : public backend {
 public:
  explicit on_cpu(const formula::executor& on)
      : options_{std::get<cpu>(on.on).threads, false}, checks_memory_(on.caller == nullptr) {
    check_extent("cpu: threads", options_.threads);
  }

  bool is_gpu() const override { return false; }
  std::unique_ptr<local_memory> memory(bool) const override {
    return std::make_unique<local_memory>();
  }
  bool reaches(const named_array&) const override { return true; }
  std::unique_ptr<transfer_queue> make_transfer_queue() const override { return nullptr; }
  std::optional<index_t> budget() const override { return {}; }

  void clear(const named_array& items) const override {
    std::fill_n(items.first<char>(), items.size() * items.bytes(), 0);
  }

  plan run(typed_call& job, const execution_plan& planned, const options& how) const override {
    for_each_input(job, [&](const named_array& items) { check_readable(items, how); });
    for (const result& out : job.results) check_readable(out.to, how);
    std::vector<index_t> copy;
    const std::span<const index_t> offsets = checked_offsets(job, options_, copy);
    for (id index = 0; index < std::ssize(job.segments); ++index) job.host_segments(index);
    if (job.is_idle()) return {.executor = "cpu"};
    const auto* const abandoned = job.watched == nullptr ? nullptr : &job.watched->abandoned;
    return with_threads(how, [&](int threads) {
      return run_batches(job, planned, offsets, {threads, how.dry, abandoned});
    });
  }
  plan run(fourier_call& sum, const options& how) const override {
    sum.for_each_input([&](const named_array& items, type) { check_readable(items, how); });
    check_readable(sum.output, how);
    if (sum.output.size() == 0) return {.executor = "cpu"};
    plan chosen = with_threads(how, [&](int threads) {
      return fourier_on_cpu(sum, how.scratch.has_value(), {threads, how.dry}, how.from);
    });
    // An FFT's library takes about this for itself: a table of factors, and room to work.
    if (how.scratch && sum.is_fft())
      chosen.scratch_bytes += 2 * sum.values.size() * sum.output.bytes();
    return chosen;
  }
  void run(const half_copy& step, index_t count) const override { run_each(options_, step, count); }
  state_sizes sizes_of(const typed_call& job) const override {
    return job.operation == call_kind::scan ? scan_sizes(job) : reduction_sizes(job);
  }
  void advance(const typed_call& job, const carry& step) const override {
    (job.operation == call_kind::scan ? advance_scan : advance_reduction)(job, step, options_);
  }
  void advance(const summed_output& bins, const carry& step) const override {
    bins.with_step(step, [&](const auto& each, index_t count) { run_each(options_, each, count); });
  }

 private:
  void check_readable(const named_array& items, const options& how) const {
    if (checks_memory_ && !how.dry && items.size() > 0 && !is_readable(items.data))
      refuse("the host cannot read ", items.name, ". If it is in GPU memory, use tf::gpu");
  }

  /// The scratch that settles the pieces is that of one thread, so that the bits do not depend on
  /// their number.
  template <class Run>
  plan with_threads(const options& how, const Run& run) const {
    plan chosen = run(options_.threads);
    if (how.dry && how.scratch) chosen.scratch_bytes = run(1).scratch_bytes;
    return chosen;
  }

  cpu_options options_;
  bool checks_memory_;  // Python knows where its arrays lie
};

}  // namespace

std::unique_ptr<backend> cpu_backend(const formula::executor& on) {
  return std::make_unique<on_cpu>(on);
}

}  // namespace tilefold::detail::engine
