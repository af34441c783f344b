// The two reals of 16 bits. They are only stored: all arithmetic is that of float.
#pragma once

#include "traits.hpp"

namespace tilefold {

/// IEEE's binary16: 11 digits, and sizes up to 65,504.
struct float16 {
  unsigned short bits;

  /// Ties go to even.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static float16 nearest(float x) {
#ifdef __CUDA_ARCH__
    float16 own;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(own.bits) : "f"(x));
    return own;
#else
    using detail::bit_cast;
    const auto all = bit_cast<unsigned>(x);
    const unsigned size = all & 0x7fffffffU;
    unsigned own = (size - (112U << 23U) + 0xfffU + (size >> 13U & 1U)) >> 13U;
    // The last digit of 0.5 is worth as much as that of a subnormal float16.
    if (size < 113U << 23U)
      own = bit_cast<unsigned>(bit_cast<float>(size) + 0.5F) - bit_cast<unsigned>(0.5F);
    if (size >= 143U << 23U) own = size > 0x7f800000U ? 0x7e00U : 0x7c00U;
    return {static_cast<unsigned short>(own | (all >> 16U & 0x8000U))};
#endif
  }

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE operator float() const {
#ifdef __CUDA_ARCH__
    float own;
    asm("cvt.f32.f16 %0, %1;" : "=f"(own) : "h"(bits));
    return own;
#else
    using detail::bit_cast;
    const unsigned size = bits & 0x7fffU;
    const unsigned normal = (size << 13U) + ((size >= 0x7c00U ? 224U : 112U) << 23U);
    const auto subnormal =
        bit_cast<unsigned>(static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
    return bit_cast<float>((size < 0x400U ? subnormal : normal) | (bits & 0x8000U) << 16U);
#endif
  }
};

/// The upper half of a float: 8 digits, and the same range.
struct bfloat16 {
  unsigned short bits;

  /// Ties go to even.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static bfloat16 nearest(float x) {
    const auto all = detail::bit_cast<unsigned>(x);
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    const unsigned rounded = is_nan ? all | 0x400000U : all + 0x7fffU + (all >> 16U & 1U);
    return {static_cast<unsigned short>(rounded >> 16U)};
  }

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE operator float() const {
    return detail::bit_cast<float>(unsigned{bits} << 16U);
  }
};

namespace detail {

template <class T>
concept half_float = one_of<T, float16, bfloat16>;

}  // namespace detail
}  // namespace tilefold
