// The GPU's back end. It brings a small call's arrays to the GPU, and launches its plan.
#include <cstring>
#include <tilefold/execute.hpp>

#include "launch.hpp"
#include "launcher.hpp"
#include "staging.hpp"
#include "transfer_queue.hpp"

namespace tilefold {
namespace detail::engine {
namespace {

void check_boundaries_on_host(const typed_call& job) {
  if (job.offsets && is_on_host(*job.offsets)) job.host_offsets();
  for (id index = 0; index < std::ssize(job.segments); ++index) {
    if (is_on_host(job.segments[index])) job.host_segments(index);
  }
  if (job.edges && is_on_host(*job.edges))
    with_number(job.edge_kind(), [&]<class Edge>(Edge) { job.host_edges<Edge>(); });
}

class on_gpu final : public backend {
 public:
  explicit on_gpu(const formula::executor& on) : on_(on), gpu_(std::get<gpu>(on.on)) {
    current_device();
  }

  bool is_gpu() const override { return true; }
  std::unique_ptr<local_memory> memory(bool is_sent) const override {
    return std::make_unique<gpu_memory>(gpu_.stream, is_sent);
  }
  /// Kernels can read pinned memory, but slowly, so it is left in place only for a call that would
  /// otherwise not block.
  bool reaches(const named_array& items) const override {
    const bool waits = on_.caller != nullptr && on_.caller->waits;
    if (items.size() == 0) return true;
    if (bit_cast<index_t>(items.data) == imagined_address) return !waits;
    const cudaMemoryType kind = memory_type(items.data);
    return kind != cudaMemoryTypeUnregistered &&
           (kind != cudaMemoryTypeHost || !(waits || on_.memory));
  }
  std::unique_ptr<transfer_queue> make_transfer_queue() const override {
    return std::make_unique<gpu_transfer_queue>(gpu_.stream);
  }
  /// Half of the current GPU's memory, however much is free.
  std::optional<index_t> budget() const override {
    thread_local std::pair<int, index_t> last{-1, 0};  // as asking is slow
    if (const int device = current_device(); last.first != device) {
      std::size_t free = 0;
      std::size_t total = 0;
      check_cuda(cudaMemGetInfo(&free, &total), "cannot query the GPU");
      last = {device, static_cast<index_t>(total / 2)};
    }
    return last.second;
  }

  void clear(const named_array& items) const override {
    const index_t bytes = items.size() * items.bytes();
    if (is_on_host(items)) {
      std::memset(items.first<char>(), 0, bytes);
    } else if (bytes > 0) {
      check_cuda(cudaMemsetAsync(items.first<char>(), 0, bytes, gpu_.stream),
                 "cannot clear an output");
    }
  }

  plan run(typed_call& job, const execution_plan& chosen, const options& how) const override {
    if (job.is_idle()) return {.executor = "gpu"};
    staging copies = staging_for(how);
    if (!how.dry && !how.scratch) {
      check_boundaries_on_host(job);
      for_each_input(job, [&](named_array& items) { copies.add_input(items); });
      for (result& out : job.results)
        copies.add_output(out.to, job.accumulates || job.is_ragged_scan());
    }
    if (!chosen.source) chosen.source = std::make_shared<generated>(generate_source(job, chosen));
    if (how.scratch) chosen.source->has_run = true;  // so that no piece starts a thread to compile
    const plan made = launch(job, chosen, options_for(how));
    finish(copies, how);
    return made;
  }

  plan run(fourier_call& sum, const options& how) const override {
    if (sum.output.size() == 0) return {.executor = "gpu"};
    staging copies = staging_for(how);
    if (!how.dry && !how.scratch) {
      sum.for_each_input([&](named_array& items, type) { copies.add_input(items); });
      copies.add_output(sum.output, false);
    }
    launch_options own = options_for(how);
    index_t taken = 0;  // of a piece's scratch
    sum.for_each_input([&](named_array& items, type wanted) {
      if (items.dtype == wanted) return;
      const index_t bytes = round_up(items.size() * facts_of(wanted).bytes, scratch_alignment);
      if (how.scratch) taken += bytes;
      if (how.dry) return;
      char* const memory = how.scratch ? own.scratch.data() : copies.allocate(bytes);
      if (how.scratch) own.scratch = {memory + bytes, own.scratch.size() - bytes};
      items = dense_copy(gpu{gpu_.stream}, items, wanted, memory);
    });
    plan made = launch(sum, own);
    made.scratch_bytes += taken;
    finish(copies, how);
    return made;
  }

  void run(const half_copy& step, index_t count) const override {
    plain_launcher launcher(gpu_.stream, {}, false);
    run_each(launcher, step, count);
  }

  std::future<void> compile_ahead(const std::function<void()>& dry_run) const override {
    return on_another_thread(dry_run);
  }

  state_sizes sizes_of(const typed_call& job) const override {
    const job_sizes sizes = generate_results(job).sizes;
    return {sizes.state_bytes, sizes.accumulator_bytes};
  }
  void advance(const typed_call& job, const carry& step) const override {
    launch(job, step, gpu_.stream);
  }
  void advance(const summed_output& bins, const carry& step) const override {
    plain_launcher launcher(gpu_.stream, {}, false);
    bins.with_step(step, [&](const auto& each, index_t count) { run_each(launcher, each, count); });
  }

 private:
  view<char> own_scratch() const {
    return {static_cast<char*>(gpu_.scratch), static_cast<index_t>(gpu_.scratch_bytes)};
  }
  launch_options options_for(const options& how) const {
    if (!how.scratch)
      return {gpu_.stream,        own_scratch(),       how.dry,
              highest<index_t>(), how.tentative_share, how.compiles};
    return {gpu_.stream, *how.scratch, how.dry, on_.memory.value_or(highest<index_t>()) / 2};
  }
  /// A caller that does not wait has no arrays in host memory.
  staging staging_for(const options& how) const {
    return {gpu_.stream, how.dry || how.scratch ? view<char>{} : own_scratch(),
            on_.caller == nullptr || on_.caller->waits};
  }
  void finish(const staging& copies, const options& how) const {
    if (how.from != nullptr && !how.dry) wait_for(gpu_.stream);
    copies.copy_back();
  }

  const formula::executor& on_;
  gpu gpu_;
};

}  // namespace

std::unique_ptr<backend> gpu_backend(const formula::executor& on) {
  return std::make_unique<on_gpu>(on);
}

}  // namespace detail::engine

bool formula::has_gpu() { return tilefold::has_gpu(); }
void formula::release_scratch() { tilefold::release_scratch(); }

}  // namespace tilefold
