// Stands in for the CUDA runtime, as far as the library calls it: a small device whose memory is
// the host's and whose launches return when they are done.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "scheduler.hpp"

#define CUDART_VERSION 13000

// NOLINTBEGIN(performance-enum-size): these are CUDA's types
enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice,
  cudaErrorLaunchTimeout
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice };
// Each has its value on the emulated device, which small inputs fill.
enum cudaDeviceAttr {
  cudaDevAttrPageableMemoryAccess = 0,
  cudaDevAttrComputeCapabilityMinor = 0,
  cudaDevAttrMultiProcessorCount = 3,
  cudaDevAttrComputeCapabilityMajor = 9,
  cudaDevAttrMaxThreadsPerMultiProcessor = 1024,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 64 * 1024
};
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
enum {
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaMemcpyDefault,
  cudaStreamNonBlocking,
  cudaEventDisableTiming,
  cudaHostAllocDefault,
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaLaunchAttributeProgrammaticStreamSerialization
};
// NOLINTEND(performance-enum-size)

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using cudaMemPool_t = void*;
struct cudaPointerAttributes {
  cudaMemoryType type;
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};
struct cudaFuncAttributes {
  std::size_t sharedSizeBytes;
  int numRegs, maxThreadsPerBlock, ptxVersion, maxDynamicSharedSizeBytes;
};
struct cudaLaunchAttribute {
  int id;
  struct {
    int programmaticStreamSerializationAllowed;
  } val;
};
struct cudaLaunchConfig_t {
  emulator::extent gridDim, blockDim;
  std::size_t dynamicSmemBytes = 0;
  cudaStream_t stream = nullptr;
  cudaLaunchAttribute* attrs = nullptr;
  unsigned numAttrs = 0;
};

namespace emulator {

// Faults that a test can switch on.
inline bool unplugged = false;
inline bool memory_is_full = false;

inline std::mutex allocations_mutex;
struct allocation {
  std::size_t bytes;
  cudaMemoryType type;
};
inline std::map<const char*, allocation, std::greater<>> allocations;
// Of the device's memory. A test may reset the second.
inline std::size_t bytes_in_use = 0, most_bytes_in_use = 0;

inline cudaError_t allocate(void** memory, allocation wanted) {
  if (posix_memalign(memory, 256, wanted.bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*memory, 0xa5, wanted.bytes);  // so that reading what nothing wrote is wrong
  const std::scoped_lock lock(allocations_mutex);
  allocations[static_cast<char*>(*memory)] = wanted;
  if (wanted.type == cudaMemoryTypeDevice) bytes_in_use += wanted.bytes;
  most_bytes_in_use = std::max(most_bytes_in_use, bytes_in_use);
  return cudaSuccess;
}

}  // namespace emulator

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchTimeout ? "deadlock"
         : status == cudaErrorNoDevice    ? "no CUDA-capable device is detected"
                                          : "out of memory";
}
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }

inline cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus*) {
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return emulator::unplugged ? cudaErrorNoDevice : cudaSuccess;
}
inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return emulator::unplugged ? cudaErrorNoDevice : cudaSuccess;
}
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute;
  return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = 1 << 30;
  return cudaSuccess;
}

// Tests take this for the device's memory.
inline cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  return emulator::allocate(memory, {bytes, cudaMemoryTypeDevice});
}
inline cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, int) {
  return emulator::allocate(memory, {bytes, cudaMemoryTypeHost});
}
inline cudaError_t cudaFreeHost(void* memory) {
  const std::scoped_lock lock(emulator::allocations_mutex);
  const auto freed = emulator::allocations.extract(static_cast<char*>(memory));
  if (freed && freed.mapped().type == cudaMemoryTypeDevice)
    emulator::bytes_in_use -= freed.mapped().bytes;
  std::free(memory);
  return cudaSuccess;
}
inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes,
                                            const void* address) {
  const std::scoped_lock lock(emulator::allocations_mutex);
  const auto* byte = static_cast<const char*>(address);
  const auto below = emulator::allocations.lower_bound(byte);
  const bool inside =
      below != emulator::allocations.end() && byte < below->first + below->second.bytes;
  attributes->type = inside ? below->second.type : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}
inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, int) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind,
                                   cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}

inline cudaError_t cudaMemset(void* memory, int byte, std::size_t bytes) {
  std::memset(memory, byte, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  *pool = &emulator::allocations;
  return cudaSuccess;
}
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
inline cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t,
                                           cudaStream_t) {
  return emulator::memory_is_full ? cudaErrorMemoryAllocation : cudaMallocHost(memory, bytes);
}
inline cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  return cudaMallocFromPoolAsync(memory, bytes, nullptr, stream);
}
inline cudaError_t cudaFreeAsync(void* memory, cudaStream_t) { return cudaFreeHost(memory); }
inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return cudaMallocAsync(memory, bytes, nullptr);
}
inline cudaError_t cudaFree(void* memory) { return cudaFreeHost(memory); }

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, int) { return cudaSuccess; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, int) { return cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel) {
  *attributes = {.sharedSizeBytes = 0,
                 .numRegs = 0,
                 .maxThreadsPerBlock = 1024,
                 .ptxVersion = 75,
                 .maxDynamicSharedSizeBytes = 48 * 1024};
  return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, int, int) {
  return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int threads,
                                                          std::size_t shared_bytes) {
  *blocks = std::min(
      cudaDevAttrMaxThreadsPerMultiProcessor / threads,
      cudaDevAttrMaxSharedMemoryPerBlockOptin / std::max(static_cast<int>(shared_bytes), 1));
  return cudaSuccess;
}
template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  constexpr unsigned char garbage = 0xa5;
  constexpr std::size_t guard_bytes = 4096;
  if (config->dynamicSmemBytes > cudaDevAttrMaxSharedMemoryPerBlockOptin) std::abort();
  std::vector<unsigned char> shared(config->dynamicSmemBytes + guard_bytes, garbage);
  const bool ended = emulator::run_grid(config->gridDim, config->blockDim.x, shared.data(),
                                        [&] { kernel(arguments...); });
  if (std::count(shared.end() - guard_bytes, shared.end(), garbage) != guard_bytes) std::abort();
  return ended ? cudaSuccess : cudaErrorLaunchTimeout;
}
