// Tells a loop that spells out its own registers how wide the processor's are.
#pragma once

#include <tilefold/cpu/simd.hpp>

namespace tilefold::detail::engine {

template <int Bytes>
using register_bytes = std::integral_constant<int, Bytes>;

/// As `widely_vectorised`, for `work(register_bytes)`.
template <class Work>
void with_registers(const Work& work) {
  by_processor([&] { work(register_bytes<64>{}); }, [&] { work(register_bytes<32>{}); });
}

}  // namespace tilefold::detail::engine
