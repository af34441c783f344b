// The facts about this machine that caller.hpp declares.
#include <tilefold/gpu/runtime.hpp>

#include "../caller.hpp"
#include "compiler.hpp"

namespace tilefold::detail::engine {

void with_gpu(int device, const std::function<void()>& run) {
  struct restorer {
    int before, during;
    ~restorer() {
      if (before != during) cudaSetDevice(before);
    }
  };
  const restorer devices{current_device(), device};
  if (devices.before != device)
    check_cuda(cudaSetDevice(device), "cannot use the GPU that holds the data");
  run();
}

std::vector<gpu_facts> list_gpus() {
  int count = 0;
  check_cuda(cudaGetDeviceCount(&count), "CUDA says");
  std::vector<gpu_facts> all;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp facts{};
    check_cuda(cudaGetDeviceProperties(&facts, device), "cannot query the GPU");
    all.push_back({facts.name, 10 * facts.major + facts.minor, facts.totalGlobalMem});
  }
  return all;
}

std::size_t scratch_peak() {
  auto* const pool = scratch_pool(current_device());
  std::uint64_t peak = 0;
  std::uint64_t none = 0;
  check_cuda(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &peak),
             "cannot query a pool");
  check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &none),
             "cannot reset a pool");
  return peak;
}

int cuda_version() { return CUDART_VERSION / 1000; }
void load_cufft() { loaded_cufft(); }

}  // namespace tilefold::detail::engine
