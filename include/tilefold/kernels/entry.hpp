// The one __global__ function: it runs a kernel on a job.
#pragma once

#include "../core/sequences.hpp"

namespace tilefold::detail {

template <class Kernel, class Job>
struct kernel_call {
  Kernel kernel;
  Job job;
};

template <class Kernel, class Job>
__global__ void __launch_bounds__(Kernel::most_threads)
    kernel_entry(const __grid_constant__ kernel_call<Kernel, Job> call) {
  call.job.visit(side_check<on_device>{});
  call.kernel(call.job);
}

}  // namespace tilefold::detail
