// The facts about this machine that caller.hpp declares.
#include <tilefold/gpu/runtime.hpp>

#include "../caller.hpp"
#include "compiler.hpp"

namespace tilefold::detail::engine {

device_scope::device_scope(int device) {
  const int current = current_device();
  if (current == device) return;
  check_cuda(cudaSetDevice(device), "cannot use the GPU that holds the data");
  before_ = current;
}

device_scope::~device_scope() {
  if (before_ >= 0) cudaSetDevice(before_);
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

int cuda_version() { return CUDART_VERSION / 1000; }
void load_cufft() { loaded_cufft(); }

}  // namespace tilefold::detail::engine
