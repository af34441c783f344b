// The one __global__ function: it runs a kernel on a job.
#pragma once

#include "../core/jobs.hpp"

namespace tilefold::detail {

template <class Kernel, class Job>
struct kernel_call {
  Kernel kernel;
  Job job;
};

template <class Kernel, class Job>
__global__ void __launch_bounds__(Kernel::most_threads)
    kernel_entry(const __grid_constant__ kernel_call<Kernel, Job> call) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  // The launcher lets these blocks start while the stream's last kernel ends, which hides the
  // launch. Nothing may touch memory before this wait.
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  call.job.visit(side_check<on_device>{});
  check_side<on_device>(call.job.fold);
  call.kernel(call.job);
}

}  // namespace tilefold::detail
