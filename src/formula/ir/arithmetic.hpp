// What the table of functions needs beyond the library's own math. The interpreter and the
// generated source both include this. Integers wrap, and nothing here is undefined for any
// argument.
#pragma once

#include "tilefold/core/folds.hpp"
#include "tilefold/core/periodic.hpp"
#include "tilefold/core/product_shape.hpp"

namespace tilefold::detail::engine {

template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T add(T x, T y) {
  return plus<T>::apply(x, y);
}
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T subtract(T x, T y) {
  return T(wrapping<T>(x) - wrapping<T>(y));
}
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T multiply(T x, T y) {
  return times<T>::apply(x, y);
}
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T negate(T x) {
  return T(-wrapping<T>(x));
}
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T square(T x) {
  return multiply(x, x);
}

/// A product that no sum takes into a multiply-add, as none does in the interpreter.
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T multiply_unfused(T x, T y) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) return __fmul_rn(x, y);
  if constexpr (same<T, double>) return __dmul_rn(x, y);
#endif
  return multiply(x, y);
}

/// Within 2 ulp. A GPU takes subnormal float32 numbers as 0.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T divide_quickly(T x, T y) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    asm("div.full.ftz.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
  }
#endif
  return x / y;
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T inverse_hypot(T x, T y) {
#ifdef __CUDA_ARCH__
  const T squares = x * x + y * y;
  const T usual = scalar::rsqrt(squares);
  if (__builtin_expect(are_ordinary_squares(squares), 1)) return usual;
#endif
  return divide_quickly(T{1}, tilefold::hypot(x, y));
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T not_a_number() {
  return bit_cast<T>(~unsigned_like<T>{0} >> 1U);
}
/// Whether x is 0, or subnormal and so may become 0.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool is_tiny(T x) {
  return scalar::abs(x) < static_cast<T>(same<T, float> ? 0x1p-126 : 0x1p-1022);
}

/// The parts of the root of x + iy, from the size of the larger one. The sign of an imaginary 0
/// picks the side of the cut.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T real_root(T x, T y, T larger) {
  const T smaller = scalar::abs(y) / (larger == 0 ? 1 : 2 * larger);
  return x < 0 ? smaller : larger;
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T imag_root(T x, T y, T larger) {
  using bits = unsigned_like<T>;
  const bits sign = bit_cast<bits>(y) ^ bit_cast<bits>(scalar::abs(y));
  const T smaller = scalar::abs(y) / (larger == 0 ? 1 : 2 * larger);
  return bit_cast<T>(bit_cast<bits>(x < 0 ? larger : smaller) ^ sign);
}

/// The power of two that brings a normal x to a size between 2 and 4. It is never 0 or infinite.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T unit_scale(T x) {
  const auto all = bit_cast<unsigned_like<T>>(highest<T>());  // the exponent's bits
  const auto one = all & -all;
  return bit_cast<T>(all - clamp(bit_cast<unsigned_like<T>>(x) & all, one, all - one));
}

/// 1 for the two that would trap. A branch around each division instead would take NVRTC minutes.
template <integer T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T safe_divisor(T y) {
  return y == 0 || y == -1 ? 1 : y;
}

/// What is left of x after whole ys are taken towards 0. It is exact.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T rest_of(T x, T y) {
  if constexpr (real<T>) {
#ifdef __CUDA_ARCH__
    return ::fmod(x, y);
#else
    return static_cast<T>(__builtin_fmod(x, y));
#endif
  } else {
    return x % safe_divisor(y);
  }
}
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool rounds_up(T rest, T y) {
  return rest != 0 && (rest < 0) != (y < 0);
}

template <real T>
struct division {
  T whole, rest;
  bool holds;
};
/// x // y and x % y in a few instructions. They hold unless the quotient is huge or not finite. The
/// rest from the nearest whole quotient is exact, so only adding y to it rounds, as in NumPy.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE division<T> divided_quickly(T x, T y, T inverse_size) {
  using bits = unsigned_like<T>;
  const T size = scalar::abs(y);
  const auto turned = [sign = bit_cast<bits>(y) ^ bit_cast<bits>(size)](T own) {
    return bit_cast<T>(bit_cast<bits>(own) ^ sign);
  };
  // Adding `shift` rounds, sooner than a GPU's own instruction does.
  constexpr T shift = same<T, float> ? 0x1.8p23 : 0x1.8p52;
  const T nearest = scalar::fma(turned(x), inverse_size, shift) - shift;
  const T off = scalar::fma(-nearest, size, turned(x));
  return {off < 0 ? nearest - 1 : nearest, turned(off < 0 ? off + size : off),
          (int{scalar::abs(off) < size} & int{scalar::abs(nearest) < shift / 4}) != 0};
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_NOINLINE T modulo_slowly(T x, T y) {
  const T rest = rest_of(x, y);
  if (rest == 0) return y < 0 ? -T(0) : T(0);
  return rounds_up(rest, y) ? rest + y : rest;
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_NOINLINE T floor_divide_slowly(T x, T y) {
  const T rest = rest_of(x, y);
  const T whole = scalar::round((x - rest) / y - (rounds_up(rest, y) ? 1 : 0));
  return y == 0 ? x / y : whole == 0 ? T(0) * (x / y) : whole;
}

/// Of reals. Lowering gives them 1 / |y| as a node, which is then hoisted.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T modulo_by(T x, T y, T inverse_size) {
  const division<T> found = divided_quickly(x, y, inverse_size);
  return __builtin_expect(found.holds, 1) ? found.rest : modulo_slowly(x, y);
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T floor_divide_by(T x, T y, T inverse_size) {
  const division<T> found = divided_quickly(x, y, inverse_size);
  return __builtin_expect(found.holds, 1) ? found.whole : floor_divide_slowly(x, y);
}

/// Has the sign of y.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T modulo(T x, T y) {
  if constexpr (real<T>) {
    return modulo_by(x, y, 1 / scalar::abs(y));
  } else {
    const T rest = rest_of(x, y);
    return rounds_up(rest, y) ? rest + y : rest;
  }
}
/// Agrees with `modulo`, so 1 // 0.1 is 9.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T floor_divide(T x, T y) {
  if constexpr (real<T>) {
    return floor_divide_by(x, y, 1 / scalar::abs(y));
  } else {
    const T whole = x / safe_divisor(y) - (rounds_up(rest_of(x, y), y) ? 1 : 0);
    return y == 0 ? 0 : y == -1 ? negate(x) : whole;
  }
}

/// For an n that is not negative.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T whole_power(T x, index_t n) {
  T result = 1;
  for (; n > 0; n /= 2, x = square(x)) {
    if (n % 2 != 0) result = multiply(result, x);
  }
  return result;
}

/// An integer's negative power is truncated, though a call refuses to use it.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T power(T x, T y) {
  if constexpr (real<T>) {
    return scalar::pow(x, y);
  } else {
    if (y < 0) return x == -1 && y % 2 != 0 ? -1 : x == 1 || x == -1 ? 1 : 0;
    return whole_power(x, y);
  }
}

/// Six steps of digamma(x) = digamma(x + 1) - 1 / x lead to the asymptotic form. Its polynomial, in
/// 1 / x^2, interpolates x^2 (log(x) - 1 / 2x - digamma(x)) from x = 6 up.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T digamma_of_positive(T x) {
  // The steps' sum is the slope of x (x + 1) ... (x + 5) over its value. Those factors pair up as
  // u (u + 4) (u + 6).
  const T near = lesser(x, T{6});
  const T u = near * (near + 5);
  const T steps =
      (2 * near + 5) * scalar::polynomial(u, T{3}, T{20}, T{24}) / (u * (u + 4) * (u + 6));
  const T far = x < 6 ? x + 6 : x;
  const T inverse = scalar::reciprocal(far);
  const T w = inverse * inverse;
  T p;
  if constexpr (same<T, float>) {
    p = scalar::polynomial(w, 3.80380325e-03F, -8.33164659e-03F, 8.33333307e-02F);
  } else {
    p = scalar::polynomial(w, 5.2783578802027699e-02, -2.0057813199354960e-02,
                           7.5572403498293970e-03, -4.1664921338011897e-03, 3.9682531741967782e-03,
                           -8.3333333319667302e-03, 8.3333333333332940e-02);
  }
  return scalar::log(far) - (inverse / 2 + w * p + scalar::zero_unless(x < 6, steps));
}

/// The derivative of lgamma. It is NaN at a negative integer, where the two sides disagree.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T digamma(T x) {
  const T positive = digamma_of_positive(x < 0 ? 1 - x : x);
  const auto reflected = [&] {
    const T sine = scalar::sinpi(x);
    return positive -
           static_cast<T>(scalar::pi) * scalar::cospi(x) / (sine == 0 ? not_a_number<T>() : sine);
  };
  return scalar::either(x < 0, reflected, [&] { return positive; });
}

/// Hurwitz's sum of (x + k)^-s over k from 0, for x >= 0. Euler and Maclaurin give its tail.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double zeta(index_t s, double x) {
  const auto order = static_cast<double>(s);
  double total = 0;
  int taken = 0;
  for (; x + taken < 10 + order; ++taken) total += whole_power(1 / (x + taken), s);
  const double inverse = 1 / (x + taken);
  constexpr double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                  5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  double tail = 1 / (order - 1) + inverse / 2;
  double factor = 1 / (order - 1);
  TILEFOLD_UNROLL
  for (int k = 0; k < 8; ++k) {
    factor *= (order + 2 * k - 1) * (order + 2 * k) * (1.0 / ((2 * k + 1) * (2 * k + 2))) *
              inverse * inverse;
    tail += bernoulli[k] * factor;
  }
  return total + tail * whole_power(inverse, s - 1);
}

/// Derivative number `order` of digamma, from 1 up. Only second derivatives need it, so it is short
/// rather than quick.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_NOINLINE T polygamma(T x, T order) {
  if (!(order >= 1 && order <= 170))
    return not_a_number<T>();  // past that, its factorial overflows
  const index_t s = static_cast<index_t>(order) + 1;
  const double sign = s % 2 == 0 ? 1 : -1;
  double scale = sign;
  for (int k = 2; k < s; ++k) scale *= k;
  const double at = x;
  if (!(at < 0)) return static_cast<T>(scale * zeta(s, at));
  const double below = scalar::floor(at);
  const double of_negative = zeta(s, (below + 1) - at) - zeta(s, 1 - at);
  return static_cast<T>(scale * (zeta(s, at - below) + sign * of_negative));
}

/// NaN and whatever does not fit give the lowest integer, which is outside every array.
template <number T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE index_t truncate(T x) {
  if constexpr (real<T>) {
    if (!(scalar::abs(x) < T(0x1p63))) return lowest<index_t>();
  }
  return static_cast<index_t>(x);
}

TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool is_inside(index_t subscript, index_t extent) {
  return static_cast<unsigned long long>(subscript) < static_cast<unsigned long long>(extent);
}

/// In a small table, each axis adds its own part of the offset, which a loop can hoist. A subscript
/// that misses makes the sum negative.
inline constexpr int most_small_axes = 8, small_table_span = 1 << 28;
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE int small_offset(index_t subscript, index_t extent,
                                                      index_t stride) {
  return is_inside(subscript, extent) ? static_cast<int>(subscript) * static_cast<int>(stride)
                                      : -small_table_span;
}
/// It loads in any case, which is quicker than a branch. So the table must not be empty.
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T small_entry(const T* first, int offset) {
  const T value = first[greater(offset, 0)];
  return offset < 0 ? T{} : value;
}

/// Adds up `run<Count>(first)` over the runs of N components: see `summed_run`.
template <int N, class Run>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto sum_of_runs(Run run) {
  auto total = run.template operator()<lesser(N, summed_run)>(0);
  if constexpr (N > summed_run) {
    constexpr int rest = (N - 1) % summed_run + 1;
    TILEFOLD_ROLLED
    for (int first = summed_run; first < N - rest; first += summed_run) {
      total = add(total, run.template operator()<summed_run>(first));
    }
    total = add(total, run.template operator()<rest>(N - rest));
  }
  return total;
}

template <int N, class F>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto sum_over(F component) {
  return sum_of_runs<N>([&]<int Count>(int first) {
    auto total = component(first);
    repeat<Count - 1>([&](int c) { total = add(total, component(first + c + 1)); });
    return total;
  });
}

// A sine and a cosine that reduce their argument once.
using scalar::sin_and_cos;
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void sinpi_and_cospi(T x, T& sine, T& cosine) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    ::sincospif(x, &sine, &cosine);
  } else {
    ::sincospi(x, &sine, &cosine);
  }
#else
  sine = scalar::sinpi(x);
  cosine = scalar::cospi(x);
#endif
}

}  // namespace tilefold::detail::engine
