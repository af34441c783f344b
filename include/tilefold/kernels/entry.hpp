// The one __global__ function: it runs a kernel on a job.
#pragma once

#include "../core/sequences.hpp"

#ifdef TF_MINB
#define TF_BOUNDS __launch_bounds__(Kernel::most_threads, TF_MINB)
#else
#define TF_BOUNDS __launch_bounds__(Kernel::most_threads)
#endif
namespace tilefold::detail {

template <class Kernel, class Job>
struct kernel_call {
  Kernel kernel;
  Job job;
};

template <class Kernel, class Job>
__global__ void TF_BOUNDS
    kernel_entry(const __grid_constant__ kernel_call<Kernel, Job> call) {
  call.job.visit(side_check<on_device>{});
  call.kernel(call.job);
}

}  // namespace tilefold::detail
