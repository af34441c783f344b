// The math functions for callables. Each runs on every executor, vectorises on the CPU, and acts on
// each component of a vec.
#pragma once

#include "periodic.hpp"
#include "special_math.hpp"
#include "twofold.hpp"
#include "vec.hpp"

namespace tilefold {
namespace detail {

/// The type in which a function of reals takes these numbers: double where all are integers.
template <class... T>
using real_for = choose<real<decltype((T{} + ...))>, decltype((T{} + ...)), double>;

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define TILEFOLD_UNARY(name, type)                                                               \
  template <detail::numeric T>                                                                   \
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto name(const T& x) {                                   \
    using scalar = detail::scalar_of<T>;                                                         \
    return detail::each([](scalar v) { return detail::scalar::name(static_cast<type>(v)); }, x); \
  }
#define TILEFOLD_OF_REAL(name) TILEFOLD_UNARY(name, detail::real_for<scalar>)
#define TILEFOLD_BINARY(name, ...)                                                                 \
  template <detail::numeric A, detail::numeric B>                                                  \
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto name(const A& a, const B& b) {                         \
    using left = detail::scalar_of<A>;                                                             \
    using right = detail::scalar_of<B>;                                                            \
    using type = __VA_ARGS__;                                                                      \
    return detail::each([](left x, right y) { return detail::scalar::name(type(x), type(y)); }, a, \
                        b);                                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILEFOLD_OF_REAL(exp)
TILEFOLD_OF_REAL(exp2)
TILEFOLD_OF_REAL(expm1)
TILEFOLD_OF_REAL(log)
TILEFOLD_OF_REAL(log2)
TILEFOLD_OF_REAL(log10)
TILEFOLD_OF_REAL(log1p)
TILEFOLD_OF_REAL(sqrt)
TILEFOLD_OF_REAL(rsqrt)
TILEFOLD_OF_REAL(cbrt)
TILEFOLD_OF_REAL(sin)
TILEFOLD_OF_REAL(cos)
TILEFOLD_OF_REAL(tan)
TILEFOLD_OF_REAL(sinpi)
TILEFOLD_OF_REAL(cospi)
TILEFOLD_OF_REAL(sinc)
TILEFOLD_OF_REAL(asin)
TILEFOLD_OF_REAL(acos)
TILEFOLD_OF_REAL(atan)
TILEFOLD_OF_REAL(sinh)
TILEFOLD_OF_REAL(cosh)
TILEFOLD_OF_REAL(tanh)
TILEFOLD_OF_REAL(asinh)
TILEFOLD_OF_REAL(acosh)
TILEFOLD_OF_REAL(atanh)
TILEFOLD_OF_REAL(sigmoid)
TILEFOLD_OF_REAL(softplus)
TILEFOLD_OF_REAL(erf)
TILEFOLD_OF_REAL(erfc)
TILEFOLD_OF_REAL(lgamma)
TILEFOLD_OF_REAL(j0)
TILEFOLD_OF_REAL(j1)
TILEFOLD_OF_REAL(floor)
TILEFOLD_OF_REAL(ceil)
TILEFOLD_OF_REAL(round)  // halves go to the even neighbour
TILEFOLD_UNARY(abs, scalar)
TILEFOLD_UNARY(sign, scalar)
TILEFOLD_UNARY(isnan, scalar)
TILEFOLD_UNARY(isfinite, scalar)
TILEFOLD_BINARY(atan2, detail::real_for<left, right>)
TILEFOLD_BINARY(pow, detail::real_for<left, right>)
// NaN where either argument is. `min` and `max` are the folds.
TILEFOLD_BINARY(minimum,
                detail::choose<detail::same<left, right>, left, decltype(left{} + right{})>)
TILEFOLD_BINARY(maximum,
                detail::choose<detail::same<left, right>, left, decltype(left{} + right{})>)

#undef TILEFOLD_BINARY
#undef TILEFOLD_OF_REAL
#undef TILEFOLD_UNARY

template <detail::numeric T, detail::numeric Low, detail::numeric High>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto clip(const T& x, const Low& low, const High& high) {
  return tilefold::minimum(tilefold::maximum(x, low), high);
}

/// The shortest image of a difference in a periodic box, in the difference's type. A side of 0 or
/// infinity leaves its axis open.
template <detail::numeric T, detail::numeric Box>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto wrap(const T& difference, const Box& box) {
  using type = detail::real_for<detail::scalar_of<T>>;
  return detail::each([](auto x, auto side) { return detail::wrap(type(x), type(side)); },
                      difference, box);
}

// These act across a vector, and take a scalar as a vector of one.

template <detail::numeric T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto sum_of(const T& x) {
  constexpr int n = detail::components_of<T>;
  constexpr int run = 64;  // a long vector is summed in runs, not in one chain
  auto total = +detail::component(x, 0);
  detail::repeat<detail::lesser(n, run)>([&](int c) {
    if (c > 0) total += detail::component(x, c);
  });
  for (int first = run; first < n; first += run) {
    decltype(total) subtotal = 0;
    for (int c = first; c < detail::lesser(n, first + run); ++c)
      subtotal += detail::component(x, c);
    total += subtotal;
  }
  return total;
}

template <detail::numeric A, detail::numeric B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto dot(const A& a, const B& b) {
  return tilefold::sum_of(a * b);
}
/// Subtracts first, so that nearby points far from the origin keep their distance.
template <detail::numeric A, detail::numeric B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto sqdist(const A& a, const B& b) {
  const auto difference = a - b;
  return tilefold::dot(difference, difference);
}

namespace detail {

/// Below this, a sum of squares may have lost digits in squares that underflowed.
template <real T>
inline constexpr auto least_ordinary_squares = static_cast<T>(same<T, float> ? 0x1p-100 : 0x1p-900);

/// Whether the root of a sum of squares is the vector's length. False of 0, infinity and NaN.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool are_ordinary_squares(T squares) {
  return (squares >= least_ordinary_squares<T>)&(squares <= largest_finite<T>());
}

template <real T>
struct rescaling {
  T factor, inverse;
};

/// The power of two that brings into range a vector whose `squares` overflowed or underflowed, and
/// 1 where they are ordinary. It has no branch.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE rescaling<T> rescaling_for(T squares) {
  using bits = unsigned_like<T>;
  constexpr bits leap = same<T, float> ? 100ULL << 23U : 600ULL << 52U;  // of the exponent
  // By the sign of a difference of bits: GCC makes six selects of two comparisons.
  const auto if_below = [](T x, T y) {
    return (0 - ((bit_cast<bits>(x) - bit_cast<bits>(y)) >> (8 * sizeof(T) - 1))) & leap;
  };
  const bits up =
      if_below(squares, least_ordinary_squares<T>) - if_below(largest_finite<T>(), squares);
  return {bit_cast<T>(bit_cast<bits>(T{1}) + up), bit_cast<T>(bit_cast<bits>(T{1}) - up)};
}

/// The length of `x`, whatever became of its `squares`. Where they are ordinary it is their root.
template <class Vector, real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T rescaled_length(const Vector& x, T squares) {
  const rescaling<T> by = rescaling_for(squares);
  const Vector moved = x * by.factor;
  return scalar::sqrt_of_normal(tilefold::dot(moved, moved)) * by.inverse;
}

template <class A, class B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto real_distance(const A& a, const B& b) {
  constexpr int count = components_of<decltype(a - b)>;
  const auto squares = tilefold::sqdist(a, b);
#ifndef __CUDA_ARCH__
  // A branch would keep the caller's loop from vectorising, as a longer vector does anyway.
  if constexpr (count <= 64) return rescaled_length(a - b, squares);
#endif
  const auto length = scalar::sqrt_of_normal(squares);
  if (__builtin_expect(are_ordinary_squares(squares), 1)) return length;
  // These differences are new ones, of elements that are read again, so that the first need not
  // stay in registers.
  if constexpr (count > 4) asm volatile("" ::: "memory");
  return rescaled_length(b - a, squares);
}

}  // namespace detail

/// No square overflows or underflows on the way, and no difference of integers wraps.
template <detail::numeric A, detail::numeric B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto dist(const A& a, const B& b) {
  using namespace detail;
  if constexpr (integer<scalar_of<A>> && integer<scalar_of<B>>) {
    const auto apart =
        each([](auto x, auto y) { return difference(unrounded(x), unrounded(y)); }, a, b);
    return tilefold::sqrt(tilefold::dot(apart, apart));
  } else if constexpr (components_of<decltype(a - b)> == 1) {
    return tilefold::abs(tilefold::sum_of(a - b));
  } else {
    return real_distance(a, b);
  }
}
template <detail::numeric T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto norm(const T& x) {
  return tilefold::dist(x, detail::scalar_of<T>{});
}

/// The `norm` of (a, b), for each component. So NaN propagates, even beside an infinity.
template <detail::numeric A, detail::numeric B>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto hypot(const A& a, const B& b) {
  using type = detail::real_for<detail::scalar_of<A>, detail::scalar_of<B>>;
  return detail::each([](auto x, auto y) { return tilefold::norm(vec<type, 2>{type(x), type(y)}); },
                      a, b);
}

}  // namespace tilefold
