// Picks the widest SIMD that the processor has, for the interpreter's loops.
#pragma once

#include <tilefold/cpu/simd.hpp>

namespace tilefold::detail::engine {

template <int Bytes>
using register_bytes = std::integral_constant<int, Bytes>;

#if defined(__x86_64__) && !defined(__AVX2__) && defined(__OPTIMIZE__)
template <class Work>
__attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,fma"),
               flatten)) void with_avx512(const Work& work) {
  work();
}

/// Few processors need this version, and `cold` makes it quick to compile.
template <class Work>
__attribute__((cold, noinline, flatten)) void with_sse2(const Work& work) {
  work();
}

template <class Widest, class Other>
void by_processor(const Widest& widest, const Other& other) {
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw")) {
    with_avx512(widest);
  } else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    with_avx2(other);
  } else {
    with_sse2(other);
  }
}
#else
template <class Widest, class Other>
void by_processor(const Widest&, const Other& other) {
  vectorised(other);
}
#endif

/// As `vectorised`, but with AVX-512 where there is that.
template <class Work>
void widely_vectorised(const Work& work) {
  by_processor(work, work);
}

/// The same for `work(register_bytes)`, which spells out its own registers.
template <class Work>
void with_registers(const Work& work) {
  by_processor([&] { work(register_bytes<64>{}); }, [&] { work(register_bytes<32>{}); });
}

}  // namespace tilefold::detail::engine
