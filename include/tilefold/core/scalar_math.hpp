// Each math function of one float or double, on the GPU and on the host. math.hpp is the public
// face. The bound is 4 ulp, and 4 + 2|x| ulp for float32 exp. special_math.hpp has more.
#pragma once

#include "traits.hpp"

// glibc 2.35 has a vector form of every function below. GCC calls one for a declaration marked
// `simd`; a private alias keeps that mark off the user's own `sinf`.
#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
#include <features.h>
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define TILEFOLD_LIBMVEC
#endif
#endif

#if defined(__CUDA_ARCH__)
#define TILEFOLD_EXACT(name) ::name
#else
#define TILEFOLD_EXACT(name) __builtin_##name
#endif

#ifdef TILEFOLD_LIBMVEC
#define TILEFOLD_LIBM(name) tilefold_##name
#define TILEFOLD_DECLARE(type, name, ...)                              \
  extern "C" type tilefold_##name(__VA_ARGS__) noexcept __asm__(#name) \
      __attribute__((const, simd("notinbranch")));
#else
#define TILEFOLD_LIBM(name) TILEFOLD_EXACT(name)
#define TILEFOLD_DECLARE(type, name, ...)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define TILEFOLD_FORWARD(name, library, function)                                              \
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float name(float x) { return library(function##f)(x); } \
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double name(double x) { return library(function)(x); }
#define TILEFOLD_UNARY(name, function)        \
  TILEFOLD_DECLARE(float, function##f, float) \
  TILEFOLD_DECLARE(double, function, double)  \
  TILEFOLD_FORWARD(name, TILEFOLD_LIBM, function)
#define TILEFOLD_BINARY(name)                                            \
  TILEFOLD_DECLARE(float, name##f, float, float)                         \
  TILEFOLD_DECLARE(double, name, double, double)                         \
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float name(float x, float y) {    \
    return TILEFOLD_LIBM(name##f)(x, y);                                 \
  }                                                                      \
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double name(double x, double y) { \
    return TILEFOLD_LIBM(name)(x, y);                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace tilefold::detail::scalar {

TILEFOLD_UNARY(library_sin, sin)
TILEFOLD_UNARY(library_cos, cos)
TILEFOLD_UNARY(expm1, expm1)
TILEFOLD_UNARY(log, log)
TILEFOLD_UNARY(log1p, log1p)
TILEFOLD_UNARY(library_log2, log2)
TILEFOLD_UNARY(log10, log10)
TILEFOLD_UNARY(cbrt, cbrt)
TILEFOLD_UNARY(tan, tan)
TILEFOLD_UNARY(asin, asin)
TILEFOLD_UNARY(acos, acos)
TILEFOLD_UNARY(atan, atan)
TILEFOLD_UNARY(sinh, sinh)
TILEFOLD_UNARY(cosh, cosh)
TILEFOLD_UNARY(tanh, tanh)
TILEFOLD_UNARY(library_asinh, asinh)
TILEFOLD_UNARY(library_acosh, acosh)
TILEFOLD_UNARY(atanh, atanh)
TILEFOLD_UNARY(erf, erf)
TILEFOLD_UNARY(library_erfc, erfc)
TILEFOLD_BINARY(atan2)
TILEFOLD_BINARY(pow)
TILEFOLD_FORWARD(exact_sqrt, TILEFOLD_EXACT, sqrt)
TILEFOLD_FORWARD(magnitude, TILEFOLD_EXACT, fabs)
TILEFOLD_FORWARD(floor, TILEFOLD_EXACT, floor)
TILEFOLD_FORWARD(ceil, TILEFOLD_EXACT, ceil)
TILEFOLD_FORWARD(round, TILEFOLD_EXACT, rint)

TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float fma(float a, float b, float c) {
  return TILEFOLD_EXACT(fmaf)(a, b, c);
}
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double fma(double a, double b, double c) {
  return TILEFOLD_EXACT(fma)(a, b, c);
}
/// a b, in a form that the compiler cannot fuse with a sum that follows.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double rounded_product(double a, double b) {
  return fma(a, b, 0.0);
}

/// `value` or 0, by masking bits: a branch here would keep the caller's loop from vectorising.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T zero_unless(bool keep, T value) {
  using bits = unsigned_like<T>;
  return bit_cast<T>(bit_cast<bits>(value) & (keep ? ~bits{0} : bits{0}));
}

/// By Horner's rule, from the highest power's coefficient down.
template <real T, class... Lower>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T polynomial(T x, T leading, Lower... lower) {
  ((leading = leading * x + lower), ...);
  return leading;
}

inline constexpr double pi = 3.14159265358979323846;
/// Adding this rounds a float below 2^22 to an integer, and leaves that in the low bits.
inline constexpr float rounder = 0x1.8p23F;

inline constexpr double log2_of_e = 1.44269504088896340736;

TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float exp2(float t) {
#ifdef __CUDA_ARCH__
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(t));
  return result;
#else
  // 2^t, written out: libmvec's is 15 times slower where it underflows, as far Gaussians do, and
  // GCC vectorises no library call behind an `if`. The polynomial is 2^r on [-1/2, 1/2], and the
  // rest of t goes straight into the exponent's bits, where 128 makes infinity.
  const float bounded = lesser(t, 128.0F);
  const float whole = bounded + rounder;
  const float r = bounded - (whole - rounder);
  const float p = polynomial(r, 1.535337069e-04F, 1.339887735e-03F, 9.618436918e-03F,
                             5.550332367e-02F, 2.402264774e-01F, 6.931471825e-01F, 1.0F);
  const auto power = bit_cast<unsigned>(p) + (bit_cast<unsigned>(whole) << 23U);
  const auto outside = bit_cast<unsigned>(greater(t, 0.0F));  // 0, or NaN
  return bit_cast<float>(t >= -126.0F ? power : outside);
#endif
}

TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float exp(float x) {
  return exp2(x * static_cast<float>(log2_of_e));
}

/// Adding this rounds a double to an integer, and leaves that in the low bits with two biases of an
/// exponent.
inline constexpr double biased_rounder = 0x1.8p52 + 2046;

/// e^r 2^n, for |r| up to ln(2) / 2, where `whole` is n + `biased_rounder`.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double reduced_exp(double r, double whole) {
  using bits = unsigned_like<double>;
  const double p = polynomial(
      r, 2.510038549551032e-08, 2.7620088445409746e-07, 2.7557268459997064e-06,
      2.4801521295954376e-05, 1.9841269863053618e-04, 1.3888888917213717e-03, 8.333333333330062e-03,
      4.166666666662413e-02, 1.6666666666666669e-01, 5.000000000000001e-01, 1.0, 1.0);
  // 2^n as two factors, each of which a double can hold.
  const bits half = bit_cast<bits>(whole) >> 1U;
  return p * bit_cast<double>(half << 52U) *
         bit_cast<double>((bit_cast<bits>(whole) - half) << 52U);
}

// Written out on the host, as the float32 `exp2` is.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double exp(double x) {
#ifdef __CUDA_ARCH__
  return ::exp(x);
#else
  const bool in_range = !(x < -746.0);  // to compute a 0 by underflow is slow
  const double bounded = zero_unless(in_range, x > 710.0 ? 710.0 : x);
  const double whole = bounded * log2_of_e + biased_rounder;
  const double n = whole - biased_rounder;
  const double r = (bounded - n * 0x1.62e42feep-1) - n * 0x1.a39ef35793c76p-33;
  return zero_unless(in_range, reduced_exp(r, whole));
#endif
}
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double exp2(double t) {
#ifdef __CUDA_ARCH__
  return ::exp2(t);
#else
  const bool in_range = !(t < -1075.0);
  const double bounded = zero_unless(in_range, t > 1024.0 ? 1024.0 : t);
  const double whole = bounded + biased_rounder;
  const double r = (bounded - (whole - biased_rounder)) * 0x1.62e42fefa39efp-1;  // ln 2
  return zero_unless(in_range, reduced_exp(r, whole));
#endif
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T log2(T x) {
  const T near = library_log2(x);
#ifdef __CUDA_ARCH__
  // CUDA's float64 log2 of 8 is not 3. A power of two has no bits below its exponent.
  if constexpr (same<T, double>)
    return bit_cast<unsigned_like<T>>(x) << 12U == 0 ? round(near) : near;
#endif
  return near;
}

/// `near_sin` and `near_cos` keep the error bound up to here.
inline constexpr float near_limit = 0x1p15F;

/// sin(x - turns pi), negated where `parity` is odd, for |x - turns pi| up to pi/2. Reducing by pi,
/// not pi/2, needs one polynomial and no selects: 15 instructions, against about 25 for `sinf`.
/// The coefficients give exactly 1 at pi/2, and never more.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float reduced_sin(float x, float turns, unsigned parity) {
  float r = fma(turns, -0x1.921fb6p+1F, x);
  r = fma(turns, 0x1.777a5cp-24F, r);
  r = fma(turns, 0x1.ee59dap-49F, r);
  const float square = r * r;
  float p = fma(2.600611424e-06F, square, -1.980841334e-04F);
  p = fma(p, square, 8.333067410e-03F);
  p = fma(p, square, -1.666665971e-01F);
  return bit_cast<float>(bit_cast<unsigned>(fma(p * square, r, r)) + (parity << 31U));
}
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float near_sin(float x) {
  const float turns = fma(x, static_cast<float>(1 / pi), rounder);
  return reduced_sin(x, turns - rounder, bit_cast<unsigned>(turns));
}
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float near_cos(float x) {
  const float turns = fma(x, static_cast<float>(1 / pi), 0.5F) + rounder;
  return reduced_sin(x, (turns - rounder) - 0.5F, bit_cast<unsigned>(turns));
}

#ifdef __CUDA_ARCH__
// Out of line: the reduction of a huge argument is long, and rare.
inline __device__ __noinline__ float far_sin(float x) { return library_sin(x); }
inline __device__ __noinline__ float far_cos(float x) { return library_cos(x); }
#endif

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sin(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    const float near = near_sin(x);
    return __builtin_expect(magnitude(x) > near_limit, 0) ? far_sin(x) : near;
  }
#endif
  return library_sin(x);
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T cos(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    const float near = near_cos(x);
    return __builtin_expect(magnitude(x) > near_limit, 0) ? far_cos(x) : near;
  }
#endif
  return library_cos(x);
}

/// In float64, a GPU reduces the argument once for both.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void sin_and_cos(T x, T& sine, T& cosine) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, double>) return ::sincos(x, &sine, &cosine);
#endif
  sine = sin(x);
  cosine = cos(x);
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sqrt(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
  }
#endif
  return exact_sqrt(x);
}

/// The same for an `x` that is not subnormal, which saves a GPU three instructions.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sqrt_of_normal(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
#endif
  return exact_sqrt(x);
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T rsqrt(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  } else {
    return ::rsqrt(x);
  }
#else
  return 1 / exact_sqrt(x);
#endif
}

// The host has no sinpi or cospi. Taking the nearest integer off x is exact; float32 goes through
// float64 because the product with pi would use up most of its bound.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sinpi(T x) {
#ifdef __CUDA_ARCH__
  return same<T, float> ? ::sinpif(x) : static_cast<T>(::sinpi(static_cast<double>(x)));
#else
  const double n = round(x);
  return static_cast<T>((1 - 2 * (n - 2 * floor(n / 2))) * library_sin(pi * (x - n)));
#endif
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T cospi(T x) {
#ifdef __CUDA_ARCH__
  return same<T, float> ? ::cospif(x) : static_cast<T>(::cospi(static_cast<double>(x)));
#else
  const double n = round(x);
  return static_cast<T>((1 - 2 * (n - 2 * floor(n / 2))) *
                        library_sin(pi * (0.5 - magnitude(x - n))));
#endif
}

/// sin(pi x) / (pi x), and 1 at 0.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sinc(T x) {
  const T away = greater(magnitude(x), static_cast<T>(0x1p-40));  // sinc is even, and flat near 0
  return sinpi(away) / (static_cast<T>(pi) * away);
}

template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool isnan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression): true of NaN alone
}

template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool isfinite(T x) {
  if constexpr (real<T>) return magnitude(x) < highest<T>();
  return true;
}

template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T abs(T x) {
  if constexpr (real<T>) {
    return magnitude(x);
  } else {
    return x > 0 ? x : static_cast<T>(unsigned_like<T>{0} - static_cast<unsigned_like<T>>(x));
  }
}

template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sign(T x) {
  return x > 0 ? T(1) : x == 0 || isnan(x) ? x : T(-1);
}

template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T minimum(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (same<T, float>) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return isnan(b) ? b : lesser(a, b);
}
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T maximum(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (same<T, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return isnan(b) ? b : greater(a, b);
}

}  // namespace tilefold::detail::scalar

#undef TILEFOLD_BINARY
#undef TILEFOLD_UNARY
#undef TILEFOLD_FORWARD
#undef TILEFOLD_DECLARE
#undef TILEFOLD_LIBM
#undef TILEFOLD_EXACT
#undef TILEFOLD_LIBMVEC
