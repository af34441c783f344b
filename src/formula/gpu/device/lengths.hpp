// The operators that take the root of a sum of squares, and still hold where that sum has
// overflowed or underflowed.
#pragma once

#include "tilefold/core/math.hpp"

namespace tilefold::detail::engine {

enum class root { exact, quick, inverse };

/// Of squares that are ordinary. Or they are 0, and `not_zero` is ordinary.
template <root Form, real T>
TILEFOLD_DEVICE TILEFOLD_INLINE T root_of(T squares, [[maybe_unused]] T not_zero) {
  if constexpr (Form == root::inverse) return scalar::rsqrt(squares);
  if constexpr (Form == root::quick) return scalar::sqrt_of_normal(squares);
#ifdef __CUDA_ARCH__
  if constexpr (same<T,
                     float>) {  // one step of Newton's rounds correctly, and needs no second test
    const float inverse = scalar::rsqrt(not_zero);
    const float near = __fmul_rn(squares, inverse);
    return scalar::fma(scalar::fma(-near, near, squares), inverse / 2, near);
  }
#endif
  return scalar::exact_sqrt(squares);
}

/// The root of squares whose components were rescaled.
template <root Form, real T>
TILEFOLD_DEVICE TILEFOLD_INLINE T scaled_back(const rescaling<T>& by, T squares) {
  return Form == root::inverse ? scalar::rsqrt(squares) * by.factor
                               : scalar::exact_sqrt(squares) * by.inverse;
}

template <root Form, class Vector, real T>
TILEFOLD_DEVICE TILEFOLD_INLINE T rescaled_root(const Vector& apart, T squares) {
  const rescaling<T> by = rescaling_for(squares);
  const Vector moved = apart * by.factor;
  return scaled_back<Form>(by, tilefold::dot(moved, moved));
}

/// `squares` is `sqdist(a, b)`. As in `real_distance`, a long vector is read again.
template <root Form, real T, class A, class B>
TILEFOLD_DEVICE TILEFOLD_INLINE T checked_root(T squares, const A& a, const B& b) {
  const T usual = root_of<Form>(squares, squares);
  if (__builtin_expect(are_ordinary_squares(squares), 1)) return usual;
  if constexpr (components_of<decltype(a - b)> > 4) asm volatile("" ::: "memory");
  return rescaled_root<Form>(b - a, squares);
}

/// Of squares that are 0 or ordinary.
template <root Form, real T>
TILEFOLD_DEVICE TILEFOLD_INLINE T plain_root(T squares) {
  if constexpr (Form == root::exact && same<T, float>)
    return root_of<Form>(squares, scalar::maximum(squares, 0x1p-100F));
  return root_of<Form>(squares, squares);
}

/// The squares between two such points are 0 or ordinary, and no difference is minus 0.
template <class Point>
TILEFOLD_DEVICE TILEFOLD_INLINE bool is_plain_point(const Point& point) {
  using T = scalar_of<Point>;
  constexpr T least = same<T, float> ? 0x1p-26 : 0x1p-400, most = same<T, float> ? 0x1p56 : 0x1p500;
  bool all = true;
  repeat<components_of<Point>>([&](int c) {
    const T own = component(point, c);
    all &= (scalar::abs(own) <= most) &
           ((scalar::abs(own) >= least) | (bit_cast<unsigned_like<T>>(own) == 0));
  });
  return all;
}

/// Between two such points, each squared difference is 0 or a normal number, and so is their sum.
template <class Point>
TILEFOLD_DEVICE TILEFOLD_INLINE bool is_ordinary_point(const Point& point) {
  using T = scalar_of<Point>;
  constexpr T least = same<T, float> ? 0x1p-39 : 0x1p-450, most = same<T, float> ? 0x1p56 : 0x1p500;
  bool all = true;
  repeat<components_of<Point>>([&](int c) {
    const T size = scalar::abs(component(point, c));
    all &= (size <= most) & ((size >= least) | (size == 0));
  });
  return all;
}

}  // namespace tilefold::detail::engine
