// What the CPU and the GPU each do for a call: they run its plan.
#pragma once

#include <future>
#include <tilefold/ranks/memory.hpp>

#include "../call/caller.hpp"
#include "../call/strided_copy.hpp"
#include "../ir/bin_sums.hpp"
#include "../ir/half_copy.hpp"
#include "plan.hpp"

namespace tilefold::detail::engine {

/// Takes the arrays of one piece after another to a GPU, and their results back.
class transfer_queue {
 public:
  struct load {
    strided_copy on_host;
    char* on_gpu;
  };

  virtual ~transfer_queue() = default;
  /// Queues one piece: what is `arriving`, the kernels that `compute` starts, and what is `leaving`
  /// from the piece before. It first waits for the piece before that, whose memory it may reuse.
  virtual void advance(std::span<const load> arriving, const std::function<void()>& compute,
                       std::span<const load> leaving) = 0;
  /// Waits for every copy.
  virtual void drain() = 0;
};

/// The output of a scatter or a Fourier sum.
struct summed_output {
  named_array to;  // its first axis has the bins
  bool adds;

  /// Calls `run(step for one scalar, scalars)`.
  template <class Run>
  void with_step(const carry& step, const Run& run) const {
    const int parts = is_complex(to.dtype) ? 2 : 1;
    const auto components = static_cast<int>(to.shape.size() > 1 ? to.shape[1] : parts);
    with_number(facts_of(to.dtype).computes_in, [&]<class T>(T) {
      const sink<T> bins{{to.first<T>(), to.shape[0], to.strides[0] * parts}, adds};
      run(carry_step<by_scalars<T>, sum<T>>{step, {bins, components}, {}},
          to.shape[0] * components);
    });
  }
  /// For each bin.
  state_sizes sizes() const {
    state_sizes all;
    with_step({}, [&]<class Output, class Fold>(const carry_step<Output, Fold>&, index_t scalars) {
      const index_t each = scalars / greater<index_t>(to.shape[0], 1);
      all = {each * bytes_of<state_of<Fold>>, each * bytes_of<accumulator<Fold>>};
    });
    return all;
  }
};

class backend {
 public:
  struct options {
    bool dry = false;
    const caller* from = nullptr;
    /// If set, the call is a piece: its arrays are all within reach, and a GPU uses only this
    /// scratch.
    std::optional<view<char>> scratch = {};
    /// If set, a GPU runs a plan's tree only if that visits at most this share of the pairs.
    /// Otherwise it gives an empty plan, and no results.
    std::optional<double> tentative_share = {};
    /// Whether a dry run compiles every kernel, and not just those that the plan describes.
    bool compiles = false;
  };

  virtual ~backend() = default;
  virtual bool is_gpu() const = 0;
  /// `is_sent` where MPI will read and write it.
  virtual std::unique_ptr<local_memory> memory(bool is_sent) const = 0;
  /// Whether kernels use an array in place. If not, it is copied.
  virtual bool reaches(const named_array& items) const = 0;
  virtual std::unique_ptr<transfer_queue> make_transfer_queue() const = 0;
  /// The default of `memory`, if it has one.
  virtual std::optional<index_t> budget() const = 0;

  /// For a dense array.
  virtual void clear(const named_array& items) const = 0;

  virtual plan run(typed_call& job, const execution_plan& chosen, const options& how) const = 0;
  virtual plan run(fourier_call& sum, const options& how) const = 0;
  virtual void run(const half_copy& step, index_t count) const = 0;
  /// Starts `dry_run` on another thread, if that would compile kernels. It can report no error.
  virtual std::future<void> compile_ahead(const std::function<void()>& /*dry_run*/) const {
    return {};
  }
  /// Of a row of a reduction or a scan.
  virtual state_sizes sizes_of(const typed_call& job) const = 0;
  virtual void advance(const typed_call& job, const carry& step) const = 0;
  virtual void advance(const summed_output& bins, const carry& step) const = 0;
};

std::unique_ptr<backend> cpu_backend(const formula::executor& on);
std::unique_ptr<backend> gpu_backend(const formula::executor& on);
/// For `explain`. It needs no GPU.
std::string gpu_source(const typed_call& job, const execution_plan& chosen);

}  // namespace tilefold::detail::engine
