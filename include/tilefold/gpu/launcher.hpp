// Launches kernels through the CUDA runtime. steps.hpp says what a launcher is.
#pragma once

#include <tuple>
#include <utility>

#include "../core/plan.hpp"
#include "../kernels/entry.hpp"
#include "memory.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

struct kernel_facts {
  int static_bytes, registers, resident_blocks;
};

template <class... Parameters>
kernel_facts facts_of(void (*kernel)(Parameters...), int threads, int dynamic_bytes,
                      const device_facts& device) {
  const cudaFuncAttributes attributes = attributes_of(kernel);
  const auto static_bytes = static_cast<int>(attributes.sharedSizeBytes);
  if (dynamic_bytes > attributes.maxDynamicSharedSizeBytes) {
    // To the most that there is, so that no thread's call lowers the limit under another's.
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    device.shared_bytes_per_block - static_bytes),
               "cannot give a kernel its shared memory");
  }
  return {static_bytes, attributes.numRegs, resident_blocks(kernel, threads, dynamic_bytes)};
}

/// Asking takes CUDA microseconds, so a repeated call does not. But a raised limit on shared memory
/// belongs to a context, so it is checked again unless the same call `has_asked`.
template <class... Parameters>
void describe_kernel(plan& chosen, void (*kernel)(Parameters...), int device_number,
                     bool has_asked = false) {
  constexpr int default_limit = 48 * 1024;
  using question = std::tuple<void (*)(Parameters...), int, int, int>;
  // A planner asks once for a whole wave, and again for the blocks that it chose.
  thread_local std::pair<question, kernel_facts> last{}, earlier{};
  const question asked{kernel, device_number, chosen.threads, chosen.shared_bytes};
  const device_facts device = facts_of(device_number);
  if (asked != last.first) std::swap(last, earlier);
  if (asked != last.first ||
      (!has_asked && chosen.shared_bytes + last.second.static_bytes > default_limit))
    last = {asked, facts_of(kernel, chosen.threads, chosen.shared_bytes, device)};
  const kernel_facts& facts = last.second;
  chosen.executor = "gpu";
  chosen.shared_bytes += facts.static_bytes;
  chosen.registers = facts.registers;
  chosen.occupancy = static_cast<double>(facts.resident_blocks) * chosen.threads /
                     device.threads_per_multiprocessor;
}

/// The part of a launcher that knows no kernel.
class stream_launcher {
 public:
  /// `lent` is the caller's scratch, if any. With `plans_only`, nothing is allocated or launched.
  stream_launcher(cudaStream_t stream, view<char> lent, bool plans_only, index_t batches)
      : stream_(stream), lent_(lent), dry_(plans_only) {
    facts_.batches = batches;
  }

  const device_facts& device() const { return facts_; }
  int device_number() const { return device_; }
  void limit_partials(index_t bytes) { facts_.most_partial_bytes = bytes; }
  bool dry() const { return dry_; }
  cudaStream_t stream() const { return stream_; }
  scratch_arena& arena() { return arena_; }

  /// Calls `sequence()` to measure its scratch, gets that in one block, and calls it again to
  /// launch. So a lack of memory shows before any kernel runs. Returns the sequence's plan, which
  /// is empty if it gave up on what it `read`.
  template <class Sequence>
  plan run_sequence(const Sequence& sequence) {
    const bool plans_only = std::exchange(dry_, true);
    arena_ = {};
    plan chosen = sequence();
    chosen.grid *= facts_.batches;
    chosen.scratch_bytes = arena_.peak();
    if (plans_only) return chosen;
    const device_buffer own = reserve(chosen.scratch_bytes);
    dry_ = false;
    const bool has_given_up = sequence().grid == 0 && chosen.grid > 0;
    return has_given_up ? plan{} : chosen;
  }

  /// Runs a sequence that `read`s what another is to be planned from. It does not where that plan
  /// must come from shapes alone: in a dry run, in the caller's scratch, and in a graph.
  template <class Sequence>
  void look_ahead(const Sequence& sequence) {
    if (dry_ || lent_.data() != nullptr || is_capturing(stream_)) return;
    run_sequence([&] {
      sequence();
      return plan{};
    });
  }

  /// Calls `passes()` as if there were one batch. All batches then share the scratch that it takes.
  template <class Passes>
  void without_batches(const Passes& passes) {
    const index_t batches = std::exchange(facts_.batches, 1);
    passes();
    facts_.batches = batches;
  }

  /// Waits for the stream, and gives a value from scratch. It is 0 in a dry run.
  template <class T>
  T read(const T* on_device) const {
    T value{};
    if (dry_) return value;
    check_cuda(cudaMemcpyAsync(&value, on_device, sizeof value, cudaMemcpyDefault, stream_),
               "cannot read from the GPU");
    check_cuda(cudaStreamSynchronize(stream_), "cannot wait for the GPU");
    return value;
  }

  /// The kernels that `passes()` launches run only if the gate is open. CUB's run anyway.
  template <class Passes>
  plan behind(const gate& entrance, const Passes& passes) {
    const gate outer = std::exchange(entrance_, entrance);
    const plan chosen = passes();
    entrance_ = outer;
    return chosen;
  }

 protected:
  const gate& entrance() const { return entrance_; }

  template <class Call>
  void start(void (*entry)(Call), const Call& call, index_t grid, int threads,
             int shared_bytes) const {
    thread_local std::pair<int, bool> early_on{-1, false};  // the last device, as asking is slow
    if (early_on.first != device_) early_on = {device_, can_start_early(entry)};
    start_kernel(entry, {grid, threads, stream_, early_on.second, shared_bytes, facts_.batches},
                 call);
  }

 private:
  /// Gives the arena its memory, and returns that unless it is the caller's.
  device_buffer reserve(index_t bytes) {
    device_buffer own;
    if (bytes > 0 && lent_.data() == nullptr) {
      own = allocate_on_device(bytes, stream_, "scratch");
    } else if (bytes > 0 && bit_cast<index_t>(lent_.data()) % scratch_alignment != 0) {
      refuse("scratch must start on a multiple of ", scratch_alignment,
             " bytes, as cudaMalloc's does");
    } else if (bytes > 0 && lent_.size() < bytes) {
      refuse("scratch holds ", lent_.size(), " bytes, but this call needs ", bytes);
    }
    arena_ = {own ? own.get() : lent_.data(), bytes};
    return own;
  }

  cudaStream_t stream_;
  view<char> lent_;
  bool dry_;
  gate entrance_;
  int device_ = current_device();
  device_facts facts_ = facts_of(device_);
  scratch_arena arena_{nullptr, 0};
};

/// `Kernels` has `sizes`, `sizes_vary`, and `entry<Kernel, Job>()`, which CUDA can launch. With
/// several batches, its kernels must have been compiled for them: see block/batches.hpp.
template <class Kernels>
class basic_launcher : public stream_launcher, public Kernels {
 public:
  basic_launcher(cudaStream_t stream, view<char> lent, bool plans_only, Kernels kernels = {},
                 index_t batches = 1)
      : stream_launcher(stream, lent, plans_only, batches), Kernels(std::move(kernels)) {}

  template <class Kernel, class Job>
  void describe(plan& chosen, const Kernel&, const Job&) const {
    chosen.kernel = Kernel::name;
    describe_kernel(chosen, this->template entry<Kernel, Job>(), device_number(), !dry());
  }

  template <class Kernel, class Job>
  void run(const Kernel& kernel, const Job& job, index_t grid, int threads,
           int shared_bytes = 0) const {
    if constexpr (requires { this->template expect<Kernel, Job>(); })
      this->template expect<Kernel, Job>();
    if (dry()) return;
    start(this->template entry<Kernel, Job>(), {kernel, job, device().batches, entrance()}, grid,
          threads, shared_bytes);
  }
};

/// The kernels that nvcc compiles, and the cuFFT that the program links.
struct compiled_kernels {
  static constexpr bool sizes_vary = false;

  template <class Job>
  static constexpr job_sizes sizes(const Job&) {
    return sizes_of<Job>();
  }
  template <class Kernel, class Job>
  static auto entry() {
    return kernel_entry<Kernel, Job>;
  }
};
using compiled_launcher = basic_launcher<compiled_kernels>;

}  // namespace tilefold::detail
