// Forward transforms by cuFFT. Their work area is the call's scratch, so streams can share a plan.
#pragma once

#include <set>

#include "../core/phase.hpp"
#include "../nufft/plan_cache.hpp"
#include "cufft_functions.hpp"
#include "launcher.hpp"

namespace tilefold::detail {

inline void check_cufft(cufftResult status, const char* step) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) {
    throw out_of_memory(std::string("tilefold: cuFFT is out of memory, and cannot ") + step);
  }
  throw gpu_error(std::string("tilefold: cuFFT cannot ") + step + ": its status is " +
                  std::to_string(status));
}

inline const cufft_functions& cufft_of(const compiled_kernels&) {
  static const cufft_functions linked{
      cufftCreate,      cufftDestroy, cufftSetAutoAllocation, cufftMakePlanMany64, cufftSetStream,
      cufftSetWorkArea, cufftExecC2C, cufftExecZ2Z,           cufftExecR2C,        cufftExecD2Z};
  return linked;
}

/// Dense signals, one after another.
struct fft_shape {
  vec<long long, 3> lengths = {};
  int axes = 1;
  index_t batches = 1;
  bool operator==(const fft_shape&) const = default;
};

/// `Sample` is a real or a `complex`.
template <class Sample>
class cufft_plan {
  using real_type = scalar_of<Sample>;
  static constexpr bool single = same<real_type, float>;

 public:
  struct key {
    const cufft_functions* library;
    int device;
    fft_shape shape;
    bool operator==(const key&) const = default;
  };

  explicit cufft_plan(key wanted) : cufft_plan(*wanted.library) {
    constexpr cufftType type =
        vector<Sample> ? (single ? CUFFT_C2C : CUFFT_Z2Z) : (single ? CUFFT_R2C : CUFFT_D2Z);
    check_cufft(library_.set_auto_allocation(handle_, 0), "make a plan");
    check_cufft(library_.make_plan(handle_, wanted.shape.axes, &wanted.shape.lengths[0], nullptr, 1,
                                   0, nullptr, 1, 0, type, wanted.shape.batches, &work_bytes_),
                "make a plan");
  }
  cufft_plan(const cufft_plan&) = delete;
  cufft_plan& operator=(const cufft_plan&) = delete;
  ~cufft_plan() { library_.destroy(handle_); }

  index_t work_bytes() const { return static_cast<index_t>(work_bytes_); }

  /// Out of place, it leaves `signal` as it is.
  void run(const stream_launcher& launcher, const Sample* signal, complex<real_type>* spectrum,
           void* work) {
    using number = choose<single, cufftComplex, cufftDoubleComplex>;
    auto* from =
        reinterpret_cast<choose<vector<Sample>, number, real_type>*>(const_cast<Sample*>(signal));
    auto* to = reinterpret_cast<number*>(spectrum);
    const std::scoped_lock lock(mutex_);  // a plan remembers its stream and its work area
    check_cufft(library_.set_stream(handle_, launcher.stream()), "take the stream");
    if (work_bytes_ > 0) check_cufft(library_.set_work_area(handle_, work), "take its work area");
    if constexpr (vector<Sample> && single) {
      check_cufft(library_.of_complex_floats(handle_, from, to, CUFFT_FORWARD), "run");
    } else if constexpr (vector<Sample>) {
      check_cufft(library_.of_complex_doubles(handle_, from, to, CUFFT_FORWARD), "run");
    } else if constexpr (single) {
      check_cufft(library_.of_floats(handle_, from, to), "run");
    } else {
      check_cufft(library_.of_doubles(handle_, from, to), "run");
    }
  }

 private:
  explicit cufft_plan(const cufft_functions& library) : library_(library) {
    check_cufft(library_.create(&handle_), "start");
  }

  const cufft_functions& library_;
  cufftHandle handle_{};
  std::size_t work_bytes_ = 0;
  std::mutex mutex_;
};

/// A plan that a CUDA graph captures is kept for good, since the graph reads its tables.
template <class Sample, class Launcher>
auto fft_plan_for(const Launcher& launcher, const fft_shape& shape) {
  using plan_type = cufft_plan<Sample>;
  const typename plan_type::key wanted{&cufft_of(launcher), current_device(), shape};
  auto found = retry_when_full(launcher.stream(), [&] { return cached_plan<plan_type>(wanted); });
  if (is_capturing(launcher.stream())) {
    static std::mutex mutex;
    static auto& captured = *new std::set<std::shared_ptr<plan_type>>;
    const std::scoped_lock lock(mutex);
    captured.insert(found);
  }
  return found;
}

}  // namespace tilefold::detail
