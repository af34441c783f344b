// DFTs by FFTW. Its bits change with its timings, its wisdom and alignment, so a plan is
// estimated, with no wisdom, for aligned arrays.
#pragma once

#include <fftw3.h>

#include <cstdlib>
#include <new>

#include "../nufft/plan_cache.hpp"
#include "fft.hpp"

namespace tilefold::detail {

template <class T>
struct fftw_api;
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define TILEFOLD_FFTW_API(type, prefix)                                       \
  template <>                                                                 \
  struct fftw_api<type> {                                                     \
    using handle = prefix##plan;                                              \
    static constexpr auto plan_complex = prefix##plan_guru64_dft;             \
    static constexpr auto plan_real = prefix##plan_guru64_dft_r2c;            \
    static constexpr auto run_complex = prefix##execute_dft;                  \
    static constexpr auto run_real = prefix##execute_dft_r2c;                 \
    static constexpr auto destroy = prefix##destroy_plan;                     \
    static constexpr auto save_wisdom = prefix##export_wisdom_to_string;      \
    static constexpr auto forget_wisdom = prefix##forget_wisdom;              \
    static constexpr auto restore_wisdom = prefix##import_wisdom_from_string; \
  };
// NOLINTEND(bugprone-macro-parentheses)
TILEFOLD_FFTW_API(float, fftwf_)
TILEFOLD_FFTW_API(double, fftw_)
#undef TILEFOLD_FFTW_API

/// Only FFTW's execute calls are thread-safe.
inline std::mutex fftw_planner;

/// `Sample` is a real or a `complex`.
template <class Sample>
class fftw_transform {
  using real_type = scalar_of<Sample>;
  using api = fftw_api<real_type>;
  using number = real_type[2];

 public:
  explicit fftw_transform(index_t length) {
    const std::scoped_lock lock(fftw_planner);
    const std::unique_ptr<char, void (*)(void*)> wisdom(api::save_wisdom(), std::free);
    api::forget_wisdom();
    const fftw_iodim64 axis{length, 1, 1};
    alignas(fft_alignment) number from;  // an estimate looks only at these addresses
    alignas(fft_alignment) number to;
    if constexpr (vector<Sample>) {
      handle_ = api::plan_complex(1, &axis, 0, nullptr, &from, &to, FFTW_FORWARD, FFTW_ESTIMATE);
    } else {
      handle_ = api::plan_real(1, &axis, 0, nullptr, from, &to, FFTW_ESTIMATE);
    }
    api::restore_wisdom(wisdom.get());
    if (handle_ == nullptr) throw std::bad_alloc();
  }
  fftw_transform(const fftw_transform&) = delete;
  fftw_transform& operator=(const fftw_transform&) = delete;
  ~fftw_transform() {
    const std::scoped_lock lock(fftw_planner);
    api::destroy(handle_);
  }

  /// A forward transform out of place leaves `signal` as it is.
  void run(const Sample* signal, complex<real_type>* spectrum) const {
    auto* to = reinterpret_cast<number*>(spectrum);
    if constexpr (vector<Sample>) {
      api::run_complex(handle_, reinterpret_cast<number*>(const_cast<Sample*>(signal)), to);
    } else {
      api::run_real(handle_, const_cast<Sample*>(signal), to);
    }
  }

 private:
  typename api::handle handle_;
};

/// FFTW ends the process where it finds no memory, so this throws `std::bad_alloc` first.
/// FFTW 3.3.10 took up to 1.04 complex numbers a point, and 6.1 more for each unit of the largest
/// prime factor.
inline void check_room_for_fftw(index_t length, index_t complex_bytes) {
  if (length < 1 << 16) return;  // the check would take a share of the time
  index_t largest = length;
  for (index_t factor = 2; factor * factor <= largest; ++factor) {
    while (largest % factor == 0 && largest > factor) largest /= factor;
  }
  void* const volatile room = ::operator new((length + length / 4 + 7 * largest) * complex_bytes);
  ::operator delete(room);
}

inline constexpr const char* library_fft_name = "FFTW";

template <class Sample, class T>
void library_fft(const Sample* signal, complex<T>* spectrum, index_t length) {
  check_room_for_fftw(length, sizeof *spectrum);
  cached_plan<fftw_transform<Sample>>(length)->run(signal, spectrum);
}

}  // namespace tilefold::detail
