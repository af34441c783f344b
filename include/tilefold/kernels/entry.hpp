// The one __global__ function: it runs a kernel on a job.
#pragma once

#include "../core/sizes.hpp"

namespace tilefold::detail {

template <class Kernel, class Job>
struct kernel_call {
  Kernel kernel;
  Job job;
};

/// A cap on registers would only spill the items or terms of such a job.
template <class Job>
concept has_long_items = (greater(Job::items_type::bytes, bytes_of<typename Job::value_type>) > 64);

/// A kernel may ask for `fewest_blocks` on a multiprocessor, which caps its registers: a number, or
/// a function of the job's sizes. 0 leaves it to the compiler.
template <class Kernel, class Job>
TILEFOLD_HOST_DEVICE constexpr int fewest_blocks_of() {
  if constexpr (requires { typename Kernel::wrapped_kernel; }) {
    return fewest_blocks_of<typename Kernel::wrapped_kernel, Job>();
  } else if constexpr (requires { Kernel::fewest_blocks(job_sizes{}); }) {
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
  call.kernel(call.job);
}

}  // namespace tilefold::detail
