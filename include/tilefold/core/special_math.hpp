// The functions of statistics and physics that are written out for every executor: libmvec lacks
// them, or leaves their tails to scalar code, and CUDA's j0 and j1 lose digits far from 0.
// Unless its comment says otherwise, each polynomial interpolates the function that it names at
// Chebyshev points.
#pragma once

#include "scalar_math.hpp"

namespace tilefold::detail::scalar {

/// `condition ? yes() : no()`. The host computes both, so that the caller's loop vectorises.
template <class Yes, class No>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto either(bool condition, const Yes& yes, const No& no) {
#ifdef __CUDA_ARCH__
  return condition ? yes() : no();
#else
  using bits = unsigned_like<decltype(yes())>;
  return bit_cast<decltype(yes())>(bit_cast<bits>(zero_unless(condition, yes())) |
                                   bit_cast<bits>(zero_unless(!condition, no())));
#endif
}

/// 1 / x. A GPU takes subnormal float32 numbers as 0.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T reciprocal(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
#endif
  return 1 / x;
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T sigmoid(T x) {
  const T small = exp(-magnitude(x));
  return (x < 0 ? small : 1) * reciprocal(1 + small);
}

/// log(1 + x) for x from 0 to 1. The polynomial is that over x.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float log1p_of_fraction(float x) {
  return x * polynomial(x, -4.46621160e-03F, 2.52240543e-02F, -6.67577251e-02F, 1.15618454e-01F,
                        -1.58475657e-01F, 1.98541062e-01F, -2.49865262e-01F, 3.33328419e-01F,
                        -4.99999970e-01F, 1.0F);
}
/// That is also 2 atanh(s), where s is x / (2 + x). The polynomial is 2 (atanh(s) - s) / s^3.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double log1p_of_fraction(double x) {
  const double s = x / (2 + x);
  const double p =
      polynomial(s * s, 1.6164045611943531e-01, 8.8007384861446741e-02, 1.2001072809590713e-01,
                 1.3314144209654935e-01, 1.5385570064958623e-01, 1.8181789436132859e-01,
                 2.2222222717427864e-01, 2.8571428567108759e-01, 4.0000000000014585e-01,
                 6.6666666666666663e-01);
  return x - s * (x - s * s * p);
}

template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T softplus(T x) {
  return maximum(x, T{0}) + log1p_of_fraction(exp(-magnitude(x)));
}

#ifdef __CUDA_ARCH__
/// log(1 + x) for an x that is not negative. Above 1, the GPU's own logarithm is accurate. It takes
/// `half`, which is (1 + x) / 2, since x may have overflowed.
TILEFOLD_DEVICE TILEFOLD_INLINE float log1p_of_positive(float x, float half) {
  constexpr float log_of_two = 0x1.62e43p-1F;
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(half));
  const float near = log1p_of_fraction(x);
  return x <= 1 ? near : fma(half, log_of_two, log_of_two);
}
#endif

// In float32, CUDA's asinh and acosh took 1.3 and 1.5 times as long as these on an H100.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T asinh(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    const float size = magnitude(x);
    const float root = ::fminf(sqrt_of_normal(fma(x, x, 1.0F)), size + 1);  // x^2 may overflow
    const float near = fma(x * x, reciprocal(1 + root), size);
    return ::copysignf(log1p_of_positive(near, fma(size, 0.5F, root / 2)), x);
  }
#endif
  return library_asinh(x);
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T acosh(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) {
    const float above = x - 1;
    const float root = minimum(sqrt_of_normal(above * (magnitude(x) + 1)), x);
    return log1p_of_positive(above + root, fma(x, 0.5F, root / 2));
  }
#endif
  return library_acosh(x);
}

/// exp(-x^2), with what rounding takes from the exponent put back. The rounding of log(2) is left
/// in: a factor of 1 + 2.7e-9 x^2.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float near_gaussian(float x) {
  constexpr float log_of_two = 0x1.62e43p-1F;
  const float square = x * x;
  const float t = square * static_cast<float>(-log2_of_e);
  const float lost = fma(-t, log_of_two, -square) + fma(-x, x, square);
  const float near = exp2(t);
  return fma(near, lost, near);
}

/// For x >= 0 this is near_gaussian(x) (2 + q p(q)) / (x + 2), where q is x / (x + 2). The
/// polynomial has the least relative error of the result, up to x = 9.3.
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE float erfc(float x) {
  const float size = minimum(magnitude(x), 10.0F);  // where the result is 0
  const float inverse = reciprocal(size + 2);
  const float q = size * inverse;
  const float p = polynomial(q, -3.07954028e-02F, -2.05628201e-03F, 1.93025023e-01F,
                             -1.42071873e-01F, -1.24307081e-01F, -2.14807943e-01F, 4.25847501e-01F,
                             9.72792327e-01F, -2.51351237e+00F);
  const float tail = fma(q, p, 2.0F) * inverse * near_gaussian(size);
  return x < 0 ? 2 - tail : tail;
}
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE double erfc(double x) {
#ifdef __CUDA_ARCH__
  return library_erfc(x);
#else
  const bool in_range = !(x > 27.25);  // libmvec takes ten times as long to give 0
  return zero_unless(in_range, library_erfc(zero_unless(in_range, x)));
#endif
}

/// lgamma(2 + z) for |z| up to 1/2. The polynomial is that over z.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T lgamma_near_two(T z) {
  if constexpr (same<T, float>) {
    return z * polynomial(z, 5.63159199e-04F, -1.31256238e-03F, 2.88196556e-03F, -7.36642185e-03F,
                          2.05812394e-02F, -6.73532657e-02F, 3.22467030e-01F, 4.22784343e-01F);
  } else {
    return z * polynomial(z, -5.7286449615352886e-07, 1.2159620602745015e-06,
                          -1.9825664863550475e-06, 4.2553702843110484e-06, -9.4529380950076415e-06,
                          2.0535581020500523e-05, -4.4924435446901985e-05, 9.9453713688416319e-05,
                          -2.2315489462646792e-04, 5.0966981194321159e-04, -1.1927539062607298e-03,
                          2.8905103192621994e-03, -7.3855510287714338e-03, 2.0580808427990122e-02,
                          -6.7352301053197589e-02, 3.2246703342411215e-01, 4.2278433509846713e-01);
  }
}

/// lgamma(x) - (x - 1/2) log(x / e), from x = 7.5 up. The polynomial, in 1 / x^2, is x times the
/// remainder of Stirling's formula.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T stirling_rest(T x) {
  constexpr T limit = 0.41893853320467274178;  // log(2 pi / e) / 2
  const T inverse = reciprocal(x);
  if constexpr (same<T, float>) {
    return limit + inverse * polynomial(inverse * inverse, -2.76382961e-03F, 8.33333024e-02F);
  } else {
    return limit + inverse * polynomial(inverse * inverse, -1.6209110012943666e-03,
                                        8.3609078219788464e-04, -5.9518704947891592e-04,
                                        7.9365058336620551e-04, -2.7777777774590962e-03,
                                        8.3333333333333259e-02);
  }
}

/// A small x steps to near 2, by gamma(x + 1) = x gamma(x). Large and small share one logarithm.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T lgamma_of_positive(T x) {
  const bool is_large = x >= T{7.5};
  const T whole = round(x);
  const T z = x - whole;
  T steps = whole == 0 ? fma(x, x, x) : whole == 1 ? x : 1;
  TILEFOLD_UNROLL
  for (int k = 2; k < 7; ++k) steps *= whole > static_cast<T>(k) ? z + static_cast<T>(k) : 1;
  const T logarithm = log(is_large ? x : steps);
  return either(
      is_large, [&] { return fma(x - T{0.5}, logarithm - 1, stirling_rest(x)); },
      [&] { return lgamma_near_two(z) + (whole < 2 ? -logarithm : logarithm); });
}

/// log |gamma(x)|. Unlike the C library's, it writes no global sign.
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T lgamma(T x) {
  const T positive = lgamma_of_positive(x < 0 ? 1 - x : x);
  const auto reflected = [&] {
    // At a pole the logarithm is infinite, and at minus infinity the sine has no value.
    const T sine = sinpi(maximum(x, -largest_finite<T>()));
    return -log(magnitude(sine) * static_cast<T>(1 / pi)) - minimum(positive, largest_finite<T>());
  };
  return either(x < 0, reflected, [&] { return positive; });
}

/// J of this order for |x| up to 5. The polynomial, in x^2 - 20, is what follows the first term of
/// the series of J / x^Order, over x^2.
template <int Order, real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T near_bessel(T x) {
  const T u = fma(x, x, T{-20});
  T p;
  if constexpr (Order == 0 && same<T, float>) {
    p = polynomial(u, 6.88082307e-15F, -1.34270040e-12F, 2.50029455e-10F, -3.28079741e-08F,
                   2.90341792e-06F, -1.57395883e-04F, 4.56632144e-03F, -6.63437640e-02F);
  } else if constexpr (Order == 0) {
    p = polynomial(u, -3.1215955676745103e-28, 1.7985096565056839e-25, -1.0161903623133807e-22,
                   4.7587146420273291e-20, -1.8311978909081074e-17, 5.6629526729111797e-15,
                   -1.3692226874121416e-12, 2.4982405140228586e-10, -3.2807745278640236e-08,
                   2.9034262962669260e-06, -1.5739587212881850e-04, 4.5663213708352496e-03,
                   -6.6343764091176691e-02);
  } else if constexpr (same<T, float>) {
    p = polynomial(u, 3.94541407e-16F, -9.00133035e-14F, 1.94216388e-11F, -3.05750865e-09F,
                   3.39262147e-07F, -2.47634232e-05F, 1.09123253e-03F, -2.74982663e-02F);
  } else {
    p = polynomial(u, 8.1267641717974145e-27, -4.3285393139584330e-24, 2.2430537628341668e-21,
                   -9.5595718220849126e-19, 3.3160336788186517e-16, -9.1379477166855792e-14,
                   1.9411080417336029e-11, -3.0574967801908322e-09, 3.3926257810982080e-07,
                   -2.4763422687749311e-05, 1.0912325309758654e-03, -2.7498266332552829e-02);
  }
  return Order == 0 ? fma(x * x, p, T{1}) : x * fma(x * x, p, T{0.5});
}

/// J of this order from x = 5 up, in Hankel's form. The polynomials, in 1 / x^2, are his P and x Q,
/// over the root of pi. No multiple of pi / 4 is taken from x, which would lose a large one's
/// phase.
template <int Order, real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T far_bessel(T x) {
  const T inverse = reciprocal(x);
  const T w = inverse * inverse;
  T p, q;
  if constexpr (Order == 0 && same<T, float>) {
    p = polynomial(w, 1.10236805e+00F, -2.66439233e-01F, 6.25852091e-02F, -3.96663631e-02F,
                   5.64189581e-01F);
    q = polynomial(w, 4.54227851e-01F, -1.18049276e-01F, 4.12494716e-02F, -7.05236084e-02F);
  } else if constexpr (Order == 0) {
    p = polynomial(w, 2.8028975159643605e+15, -1.0006746669337832e+15, 1.6486457253171881e+14,
                   -1.6671667361798301e+13, 1.1629181927262822e+12, -5.9799520903744652e+10,
                   2.3799481526766176e+09, -7.6898646435545370e+07, 2.1476106057955492e+06,
                   -5.7043362403115760e+04, 1.6564009574009735e+03, -6.1823694740891789e+01,
                   3.4261817461734756e+00, -3.2299798550666153e-01, 6.3275045016866913e-02,
                   -3.9669580092651514e-02, 5.6418958354775628e-01);
    q = polynomial(w, 7.1967664653651891e+17, -2.6970368527991024e+17, 4.6751471742192080e+16,
                   -4.9824377189833780e+15, 3.6634931294250438e+14, -1.9802293326646750e+13,
                   8.2116179911241504e+11, -2.7076790959768333e+10, 7.3866792598963964e+08,
                   -1.7633587433561068e+07, 4.0218483048588847e+05, -9.9569422063386501e+03,
                   3.0975705256273341e+02, -1.3751833695743173e+01, 9.7476024665293026e-01,
                   -1.2813196389651260e-01, 4.1322479261940430e-02, -7.0523697943469424e-02);
  } else if constexpr (same<T, float>) {
    p = polynomial(w, -1.28178721e+00F, 3.18022335e-01F, -8.05744493e-02F, 6.61123286e-02F,
                   5.64189586e-01F);
    q = polynomial(w, -5.35759767e-01F, 1.45138689e-01F, -5.77682649e-02F, 2.11570992e-01F);
  } else {
    p = polynomial(w, -2.9772101514937310e+15, 1.0631201495039835e+15, -1.7519893878218931e+14,
                   1.7723062727647109e+13, -1.2368813028139646e+12, 6.3650111925437820e+10,
                   -2.5361168351797237e+09, 8.2099650685835317e+07, -2.3003547599589811e+06,
                   6.1453440254366746e+04, -1.8021895760283410e+03, 6.8343325396849806e+01,
                   -3.8830612405145848e+00, 3.8172505965097847e-01, -8.1353629616073717e-02,
                   6.6115966821420610e-02, 5.6418958354775628e-01);
    q = polynomial(w, -7.6148160335097971e+17, 2.8541204262357238e+17, -4.9483677355968864e+16,
                   5.2749140196460280e+15, -3.8798383743713319e+14, 2.0981528383419410e+13,
                   -8.7066027992663232e+11, 2.8739368376539871e+10, -7.8537510973211133e+08,
                   1.8803608055338908e+07, -4.3105227186761075e+05, 1.0762755132839769e+04,
                   -3.3931185276731395e+02, 1.5369913328353633e+01, -1.1247239205773203e+00,
                   1.5660573449167514e-01, -5.7851470967342389e-02, 2.1157109383040848e-01);
  }
  T sine, cosine;
  sin_and_cos(minimum(x, largest_finite<T>()), sine, cosine);  // so that J is 0 at infinity
  const T sum = p + q * inverse, difference = p - q * inverse;
  return rsqrt(x) *
         (Order == 0 ? sum * cosine + difference * sine : sum * sine - difference * cosine);
}

template <int Order, real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T bessel(T x) {
  const auto far = [&] {
    const T own = far_bessel<Order>(magnitude(x));
    return Order == 1 && x < 0 ? -own : own;
  };
  return either(magnitude(x) < 5, [&] { return near_bessel<Order>(x); }, far);
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T j0(T x) {
  return bessel<0>(x);
}
template <real T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T j1(T x) {
  return bessel<1>(x);
}

}  // namespace tilefold::detail::scalar
