#include "execute.hpp"

#include <future>
#include <tilefold/cpu/threads.hpp>

#include "stream.hpp"

namespace tilefold::detail::engine {
namespace {

bool is_long_on_cpu(const typed_call& job, const caller& from) {
  constexpr double long_cost = 0x1p29;  // for each thread: about a tenth of a second
  const double most_items = static_cast<double>(job.rows) * static_cast<double>(job.columns + 1) *
                            static_cast<double>(job.batches);
  if (most_items * static_cast<double>(job.width) < 0x1p10 * from.patience) return false;
  return job.items() * static_cast<double>(job.batches) * job.item_cost() >
         long_cost * threads_for(enough_tasks, 0) * from.patience;
}

/// Counts the bytes that must travel to a GPU. A few are copied whole, and more go in pieces.
class traffic {
 public:
  traffic(const backend& device, const formula::executor& on)
      : device_(device),
        may_exist_(device.is_gpu() && (on.caller == nullptr || on.caller->waits)) {}

  void operator()(const named_array& items) {
    if (may_exist_ && !device_.reaches(items)) bytes_ += items.span().second;
  }
  bool fits() const { return bytes_ <= device_.budget().value_or(0) / 4; }
  index_t bytes() const { return bytes_; }
  bool needs_pieces() const { return bytes_ > 16 << 20; }
  plan noted_in(plan chosen) const {
    if (bytes_ > 0) chosen.memory_bytes = device_.budget().value_or(0);
    return chosen;
  }

 private:
  const backend& device_;
  bool may_exist_;
  index_t bytes_ = 0;
};

/// Whether a call that its caller waits for must be cut, so that it can be cancelled.
bool is_long(const typed_call& job, const execution_plan& chosen, const backend& device,
             const caller* from) {
  if (from == nullptr || !device.is_gpu() || job.is_idle()) return false;
  const double items = from->patience / share_of_gpu_piece(job, chosen.products.get()) /
                       static_cast<double>(job.batches);
  if (static_cast<double>(job.offsets ? 1 : job.rows) * static_cast<double>(job.columns) <= items)
    return false;
  typed_call counted{
      .operation = job.operation, .rows = job.rows, .columns = job.columns, .offsets = job.offsets};
  std::array<buffer, 2> storage;
  for (const named_array& offsets : job.segments)
    counted.segments.push_back(on_host(offsets, device, storage[counted.segments.size()]));
  return counted.items() > items;
}

plan reported(const plan& chosen, const formula::executor& on) {
  if (on.report != nullptr) *on.report << "plan: " << chosen << '\n';
  return chosen;
}

constexpr plan no_gpu{.executor = "gpu", .reason = "there is no GPU"};

}  // namespace

std::unique_ptr<backend> backend_for(const formula::executor& on) {
  if (std::holds_alternative<cpu>(on.on)) return cpu_backend(on);
  return on.report != nullptr && !formula::has_gpu() ? nullptr : gpu_backend(on);
}

plan execute(typed_call& job, std::optional<execution_plan>& cached, const backend* device,
             const formula::executor& on) {
  const bool on_gpu = std::holds_alternative<gpu>(on.on);
  // The CPU's plan for a distance depends on the numbers that scale it.
  if (!cached || std::holds_alternative<gpu_schedule>(cached->schedule) != on_gpu ||
      (!on_gpu && cached->distance))
    cached = make_plan(job, on_gpu);
  const execution_plan& chosen = *cached;
  if (on.report != nullptr) {
    typed_call as_run = job;
    if (on.memory) as_run.first_column = 0;
    explain(*on.report, job, make_plan(as_run, on_gpu));
    if (on_gpu && chosen.tables.nodes.empty()) *on.report << "source:\n" << gpu_source(job, chosen);
  }
  if (device == nullptr) return reported(no_gpu, on);

  traffic copied(*device, on);
  for_each_input(job, std::ref(copied));
  for (const result& out : job.results) copied(out.to);
  const caller* const from = waiting_caller(on);
  const bool in_pieces = !job.is_idle() && job.can_be_cut() &&
                         (on.memory || copied.needs_pieces() || !chosen.tables.nodes.empty() ||
                          is_long(job, chosen, *device, from));
  if (in_pieces && on_gpu && chosen.near && !on.memory && job.batches == 1 && copied.fits() &&
      job.method != method_kind::tree) {
    // Each piece would build a tree of its own, so the call runs whole if that is soon done.
    constexpr double most_pieces = 16;
    const double pieces = share_of_gpu_piece(job, nullptr) * static_cast<double>(job.rows) *
                          static_cast<double>(job.columns);
    const double share = from == nullptr ? 1 : most_pieces * from->patience / pieces;
    typed_call own = job;  // which comes to point to its copies on the GPU
    const plan whole = run_plan(own, chosen, *device, {on.plans_only, from, {}, share});
    if (whole.grid > 0) return reported(copied.noted_in(whole), on);
  }
  const auto run = [&] {
    return in_pieces ? run_in_pieces(*splittable_of(job), *device, on)
                     : copied.noted_in(run_plan(job, chosen, *device, {on.plans_only, from}));
  };
  return reported(
      job.accumulates && (in_pieces || !on_gpu) ? with_rollback(job, *device, on, run) : run(), on);
}

plan execute(fourier_call& sum, const backend* device, const formula::executor& on) {
  if (device == nullptr) return reported(no_gpu, on);
  traffic copied(*device, on);
  copied(sum.output);
  sum.for_each_input([&](const named_array& items, type) { copied(items); });
  const caller* const from = waiting_caller(on);
  const double items = static_cast<double>(sum.batches()) * static_cast<double>(sum.times.rows()) *
                       static_cast<double>(sum.frequencies.rows());
  const bool is_long =
      from != nullptr && items * share_of_piece(sum, device->is_gpu()) > from->patience;
  const bool in_pieces = sum.output.size() > 0 && (on.memory || copied.needs_pieces() || is_long);
  // Each piece would have a grid of its own, so the call runs whole if one grid serves. Under a
  // budget, the pieces of a sum with an even side are as large as they can be anyway.
  if (in_pieces && copied.fits() && !sum.is_fft() &&
      (!on.memory || (sum.times.given && sum.frequencies.given))) {
    fourier_call own = sum;  // which comes to point to its copies
    own.needs_grid = true;
    if (on.memory) own.most_bytes = *on.memory - copied.bytes();
    plan whole;
    if (may_take_grid(own, device->is_gpu()))
      whole = copied.noted_in(device->run(own, {on.plans_only, from}));
    whole.memory_bytes = on.memory.value_or(whole.memory_bytes);
    if (whole.grid > 0) return reported(whole, on);
  }
  return reported(in_pieces ? run_in_pieces(*splittable_of(sum), *device, on)
                            : copied.noted_in(device->run(sum, {on.plans_only, from})),
                  on);
}

plan run_plan(typed_call& job, const execution_plan& chosen, const backend& device,
              const backend::options& how) {
  if (device.is_gpu() || how.from == nullptr || how.dry || !is_long_on_cpu(job, *how.from))
    return device.run(job, chosen, how);
  progress watched;
  typed_call own = job;
  own.watched = &watched;
  const double items = job.items() * static_cast<double>(job.batches);
  const std::chrono::duration<double, std::milli> pause(100 * how.from->patience);
  std::future<plan> running =
      std::async(std::launch::async, [&] { return device.run(own, chosen, how); });
  try {
    while (running.wait_for(pause) != std::future_status::ready)
      how.from->watch(lesser(static_cast<double>(watched.items) / items, 1.0));
  } catch (...) {
    watched.abandoned = true;
    throw;  // the future waits for the threads as it ends
  }
  return running.get();
}

/// One batch adds to its output only as it ends, so that needs no copy.
plan with_rollback(const typed_call& job, const backend& device, const formula::executor& on,
                   const std::function<plan()>& run) {
  if (!job.accumulates || job.batches <= 1 || waiting_caller(on) == nullptr || on.plans_only ||
      job.is_idle())
    return run();
  const named_array& output = job.results[0].to;
  buffer fetched;
  const named_array copy = on_host(output.whole(), device, fetched);
  const strided_copy elements(copy, packed_strides(copy));
  std::vector<char> saved(fetched ? 0 : elements.bytes());
  elements.gather(saved.data(), {0, std::ssize(saved)});
  try {
    return run();
  } catch (...) {
    const auto [before, bytes] = output.span();
    if (fetched) device.memory(false)->copy(output.first<char>() - before, fetched.get(), bytes);
    elements.scatter(saved.data(), {0, std::ssize(saved)});
    throw;
  }
}

}  // namespace tilefold::detail::engine
