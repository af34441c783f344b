// Stands in for the CUDA runtime, as far as the library calls it: a small device whose memory is
// the host's and whose launches return when they are done.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "scheduler.hpp"

#define CUDART_VERSION 13000
// As on the oldest GPUs. Tiles for tensor cores need more.
#ifndef EMULATED_SHARED_KB
#define EMULATED_SHARED_KB 64
#endif

// NOLINTBEGIN(performance-enum-size): these are CUDA's types
enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice,
  cudaErrorLaunchTimeout,
  cudaErrorNotSupported,
  cudaErrorStreamCaptureUnsupported
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice };
// All but the first have their values on the emulated device, which small inputs fill.
enum cudaDeviceAttr {
  cudaDevAttrMemoryPoolsSupported = -1,
  cudaDevAttrPageableMemoryAccess = 0,
  cudaDevAttrComputeCapabilityMinor = 0,
  cudaDevAttrMultiProcessorCount = 3,
  cudaDevAttrComputeCapabilityMajor = 9,
  cudaDevAttrMaxThreadsPerMultiProcessor = 1024,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = EMULATED_SHARED_KB * 1024
};
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed };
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
#define cudaStreamLegacy reinterpret_cast<cudaStream_t>(0x1)
#define cudaStreamPerThread reinterpret_cast<cudaStream_t>(0x2)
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

/// A test may add a device, which the library then meets for the first time.
struct device {
  bool has_pools = true;
  int driver_version = CUDART_VERSION;
  int ptx_version = 75;
  std::size_t capacity = ~std::size_t{0};
  bool has_context = false;
  /// What the library's pool keeps. It never reuses any, as if it were all in fragments, and it can
  /// release only what was freed before the host last waited.
  std::size_t freed_bytes = 0, idle_bytes = 0;
};
inline std::deque<device> devices(1);  // NOLINT(bugprone-throwing-static-initialization)
inline thread_local int current_device = 0;
inline thread_local device* current_context = nullptr;

/// Makes a new device the current one for as long as it lives.
class added_device {
 public:
  explicit added_device(const device& facts = {}) {
    devices.push_back(facts);
    current_device = static_cast<int>(devices.size()) - 1;
  }
  added_device(const added_device&) = delete;
  added_device& operator=(const added_device&) = delete;
  ~added_device() { current_device = 0; }
};

/// Kernels still run in a capture. Calls that a graph could not replay fail, as they do in CUDA.
inline bool is_capturing = false;
inline thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
inline cudaError_t outside_capture() {
  const bool allowed = !is_capturing || capture_mode == cudaStreamCaptureModeRelaxed;
  return allowed ? cudaSuccess : cudaErrorStreamCaptureUnsupported;
}

/// What this thread has queued, since a test last emptied the list. FFTs count too.
struct launch {
  cudaStream_t stream;
  bool early = false;
};
inline thread_local std::vector<launch> launches;

inline std::mutex allocations_mutex;
struct allocation {
  std::size_t bytes;
  cudaMemoryType type;
  bool from_pool = false;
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

inline cudaError_t allocate_on_device(void** memory, std::size_t bytes, bool from_pool) {
  {
    const std::scoped_lock lock(allocations_mutex);
    const device& own = devices[current_device];
    if (memory_is_full || own.freed_bytes + own.idle_bytes + bytes > own.capacity)
      return cudaErrorMemoryAllocation;
  }
  return allocate(memory, {bytes, cudaMemoryTypeDevice, from_pool});
}

}  // namespace emulator

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchTimeout      ? "deadlock"
         : status == cudaErrorNoDevice         ? "no CUDA-capable device is detected"
         : status == cudaErrorMemoryAllocation ? "out of memory"
                                               : "operation not permitted";
}
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int* version) {
  *version = emulator::devices[emulator::current_device].driver_version;
  return cudaSuccess;
}
inline cudaError_t cudaDeviceSynchronize() {
  if (emulator::is_capturing) return cudaErrorStreamCaptureUnsupported;
  const std::scoped_lock lock(emulator::allocations_mutex);
  emulator::device& own = emulator::devices[emulator::current_device];
  own.idle_bytes += std::exchange(own.freed_bytes, 0);
  return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }

inline cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  *status = emulator::is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, emulator::capture_mode);
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int device) {
  const std::scoped_lock lock(emulator::allocations_mutex);
  emulator::current_device = device;
  emulator::current_context = &emulator::devices[device];
  emulator::current_context->has_context = true;
  return cudaSuccess;
}
inline cudaError_t cudaGetDevice(int* device) {
  *device = emulator::current_device;
  return emulator::unplugged ? cudaErrorNoDevice : cudaSuccess;
}
inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(emulator::devices.size());
  return emulator::unplugged ? cudaErrorNoDevice : cudaSuccess;
}
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  *value = attribute == cudaDevAttrMemoryPoolsSupported ? int{emulator::devices[device].has_pools}
                                                        : attribute;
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
  if (freed && freed.mapped().from_pool)
    emulator::devices[emulator::current_device].freed_bytes += freed.mapped().bytes;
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
inline cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes, cudaStream_t) {
  return cudaMemset(memory, byte, bytes);
}

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  emulator::device& own = emulator::devices[properties->location.id];
  *pool = &own;
  return own.has_pools ? emulator::outside_capture() : cudaErrorNotSupported;
}
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) {
  return emulator::outside_capture();
}
inline cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t) {
  const std::scoped_lock lock(emulator::allocations_mutex);
  static_cast<emulator::device*>(pool)->idle_bytes = 0;
  return emulator::outside_capture();
}
inline cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t,
                                           cudaStream_t) {
  return emulator::allocate_on_device(memory, bytes, true);
}
inline cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t) {
  if (!emulator::devices[emulator::current_device].has_pools) return cudaErrorNotSupported;
  return emulator::allocate_on_device(memory, bytes, false);
}
inline cudaError_t cudaFreeAsync(void* memory, cudaStream_t) {
  if (!emulator::devices[emulator::current_device].has_pools) return cudaErrorNotSupported;
  return cudaFreeHost(memory);
}
inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (emulator::outside_capture() != cudaSuccess) return emulator::outside_capture();
  return emulator::allocate_on_device(memory, bytes, false);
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
                 .ptxVersion = emulator::devices[emulator::current_device].ptx_version,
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
  emulator::launches.push_back({config->stream, config->numAttrs > 0});
  constexpr unsigned char garbage = 0xa5;
  constexpr std::size_t guard_bytes = 4096;
  if (config->dynamicSmemBytes > cudaDevAttrMaxSharedMemoryPerBlockOptin) std::abort();
  std::vector<unsigned char> shared(config->dynamicSmemBytes + guard_bytes, garbage);
  const bool ended = emulator::run_grid(config->gridDim, config->blockDim.x, shared.data(),
                                        [&] { kernel(arguments...); });
  if (std::count(shared.end() - guard_bytes, shared.end(), garbage) != guard_bytes) std::abort();
  return ended ? cudaSuccess : cudaErrorLaunchTimeout;
}
