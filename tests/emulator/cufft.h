// Stands in for cuFFT in long double, and refuses what cuFFT would.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <complex>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

// NOLINTBEGIN(performance-enum-size): these are cuFFT's types
enum cufftResult { CUFFT_SUCCESS, CUFFT_ALLOC_FAILED, CUFFT_INVALID_VALUE, CUFFT_NO_WORKSPACE };
enum cufftType { CUFFT_R2C, CUFFT_C2C, CUFFT_D2Z, CUFFT_Z2Z };
// NOLINTEND(performance-enum-size)
inline constexpr int CUFFT_FORWARD = -1;
using cufftComplex = std::complex<float>;
using cufftDoubleComplex = std::complex<double>;

namespace emulator {

struct fft {
  std::vector<long long> lengths;
  long long batches = 1;
  void* work = nullptr;
  cudaStream_t stream = nullptr;
};
inline std::atomic<int> fft_plans_made = 0;

using signal = std::vector<std::complex<long double>>;

/// Of so many elements, `stride` apart. It splits them by their count's least factor.
inline signal spectrum_of(const std::complex<long double>* first, long long count, long long stride,
                          const signal& roots) {
  if (count == 1) return {*first};
  long long factor = 2;
  while (count % factor != 0) ++factor;
  signal sums(count);
  for (long long part = 0; part < factor; ++part) {
    const signal own = spectrum_of(first + part * stride, count / factor, stride * factor, roots);
    for (long long k = 0; k < count; ++k)
      sums[k] += own[k % std::ssize(own)] * roots[part * k % count * (std::ssize(roots) / count)];
  }
  return sums;
}

template <class From, class T>
cufftResult transform(fft* plan, const From* from, std::complex<T>* to) {
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to);
  if (addresses % sizeof *to != 0) return CUFFT_INVALID_VALUE;
  if (std::exchange(plan->work, nullptr) == nullptr) return CUFFT_NO_WORKSPACE;
  launches.push_back({plan->stream});
  long long inner = 1;
  for (const long long length : plan->lengths) inner *= length;
  signal all(from, from + inner * plan->batches);
  for (const long long n : plan->lengths) {
    signal roots(n);
    for (long long k = 0; k < n; ++k)
      roots[k] = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n);
    inner /= n;
    for (long long line = 0; line < std::ssize(all) / n; ++line) {
      auto* const first = &all[line / inner * inner * n + line % inner];
      const signal sums = spectrum_of(first, n, inner, roots);
      for (long long k = 0; k < n; ++k) first[k * inner] = sums[k];
    }
  }
  std::copy_n(all.begin(), sizeof(From) == sizeof(T) ? all.size() / 2 + 1 : all.size(), to);
  return CUFFT_SUCCESS;
}

}  // namespace emulator

using cufftHandle = emulator::fft*;

inline cufftResult cufftCreate(cufftHandle* plan) {
  *plan = new emulator::fft;
  ++emulator::fft_plans_made;
  return CUFFT_SUCCESS;
}
inline void cufftDestroy(cufftHandle plan) { delete plan; }
inline cufftResult cufftSetAutoAllocation(cufftHandle, int) { return CUFFT_SUCCESS; }
inline cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  plan->stream = stream;
  return CUFFT_SUCCESS;
}
inline cufftResult cufftSetWorkArea(cufftHandle plan, void* work) {
  plan->work = work;
  return CUFFT_SUCCESS;
}
inline cufftResult cufftMakePlanMany64(cufftHandle plan, int axes, const long long* lengths, void*,
                                       int, int, void*, int, int, cufftType, long long batches,
                                       std::size_t* bytes) {
  void* tables = nullptr;
  if (emulator::allocate_on_device(&tables, *lengths, false) != cudaSuccess)
    return CUFFT_ALLOC_FAILED;
  cudaFree(tables);
  plan->lengths.assign(lengths, lengths + axes);
  plan->batches = batches;
  *bytes = 1;
  return CUFFT_SUCCESS;
}

inline cufftResult cufftExecR2C(cufftHandle plan, float* from, cufftComplex* to) {
  return emulator::transform(plan, from, to);
}
inline cufftResult cufftExecD2Z(cufftHandle plan, double* from, cufftDoubleComplex* to) {
  return emulator::transform(plan, from, to);
}
inline cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* from, cufftComplex* to, int) {
  return emulator::transform(plan, from, to);
}
inline cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* from, cufftDoubleComplex* to,
                                int) {
  return emulator::transform(plan, from, to);
}
