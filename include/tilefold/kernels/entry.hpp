// The one __global__ function: it runs a kernel on a job.
//
// A kernel is a struct with `operator()(job)`, `most_threads`, and `header`, the name of its file.
// A formula's source includes only the headers that its kernel, its job and their template
// arguments name, so a step or any other part that lies elsewhere names its own.
#pragma once

#include "../block/batches.hpp"
#include "../core/sizes.hpp"

namespace tilefold::detail {

/// Lets a count on the device decide whether a kernel runs, so that the host need not wait for it.
struct gate {
  batch_ptr<const unsigned> count = {};  // with none, it is open
  unsigned least = 0, most = 0;

  TILEFOLD_DEVICE TILEFOLD_INLINE bool is_open() const {
    return !count || (*count >= least && *count <= most);
  }
};

template <class Kernel, class Job>
struct kernel_call {
  Kernel kernel;
  Job job;
  index_t batches;
  gate entrance = {};
};

/// A cap on registers would only spill the items or terms of such a job.
template <class Job>
concept has_long_items = (greater(Job::items_type::bytes, bytes_of<typename Job::value_type>) > 64);

/// A kernel may ask for `fewest_blocks` on a multiprocessor, which caps its registers: a number, or
/// a function of the job's sizes. 0 leaves it to the compiler.
template <class Kernel, class Job>
TILEFOLD_HOST_DEVICE constexpr int fewest_blocks_of() {
  if constexpr (requires { Kernel::fewest_blocks(job_sizes{}); }) {
    return Kernel::fewest_blocks(sizes_of<Job>());
  } else if constexpr (requires { Kernel::fewest_blocks; }) {
    return has_long_items<Job> ? 0 : Kernel::fewest_blocks;
  }
  return 0;
}

template <class Kernel, class Job>
__global__ void __launch_bounds__(Kernel::most_threads, (fewest_blocks_of<Kernel, Job>()))
    kernel_entry(const __grid_constant__ kernel_call<Kernel, Job> call) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  // The launcher lets these blocks start while the stream's last kernel ends, which hides the
  // launch. Nothing may touch memory before this wait.
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  if constexpr (requires { call.job.visit(side_check<on_device>{}); })
    call.job.visit(side_check<on_device>{});
  if constexpr (requires { call.job.fold; }) check_side<on_device>(call.job.fold);
  // Past 65,535 batches, the grid's last plane may have a few copies too many.
  if (batch_number() > 0 && batch_number() >= call.batches) return;
  if (call.entrance.is_open()) call.kernel(call.job);
}

}  // namespace tilefold::detail
