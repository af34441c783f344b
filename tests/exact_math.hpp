// The math functions in long double, and the check of their error bounds.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>
#include <string>
#include <vector>

namespace exact_math {

using real = long double;
inline constexpr real pi = std::numbers::pi_v<real>;

inline real exact_sinpi(real x) {
  const real nearest = std::rint(x);
  return std::sin(pi * (x - nearest)) * (std::fmod(nearest, 2) == 0 ? 1 : -1);
}

// name, what it is exactly, and the largest argument tried
#define FUNCTIONS(X)                                                \
  X(exp, std::exp(x), 800)                                          \
  X(expm1, std::expm1(x), 80)                                       \
  X(log, std::log(x), 1e30)                                         \
  X(log1p, std::log1p(x), 1e30)                                     \
  X(sqrt, std::sqrt(x), 1e30)                                       \
  X(rsqrt, 1 / std::sqrt(x), 1e30)                                  \
  X(sin, std::sin(x), 1e9)                                          \
  X(cos, std::cos(x), 1e9)                                          \
  X(tan, std::tan(x), 1e4)                                          \
  X(sinpi, exact_sinpi(x), 1e9)                                     \
  X(cospi, exact_sinpi(0.5L - std::abs(std::remainder(x, 2))), 1e9) \
  X(sinc, x == 0 ? 1 : exact_sinpi(x) / (pi * x), 1e9)              \
  X(asin, std::asin(x), 1)                                          \
  X(acos, std::acos(x), 1)                                          \
  X(atan, std::atan(x), 1e9)                                        \
  X(sinh, std::sinh(x), 80)                                         \
  X(cosh, std::cosh(x), 80)                                         \
  X(tanh, std::tanh(x), 80)                                         \
  X(erf, std::erf(x), 10)                                           \
  X(floor, std::floor(x), 1e9)                                      \
  X(ceil, std::ceil(x), 1e9)                                        \
  X(round, std::rint(x), 1e9)                                       \
  X(abs, std::abs(x), 1e9)

struct function {
  std::string name;
  real (*exact)(real);
  double largest;
};
#define DESCRIBE(name, exact, largest) \
  function{#name, [](real x) -> real { return exact; }, largest},

inline std::vector<function> functions() {
  return {FUNCTIONS(DESCRIBE) function{"atan2", [](real x) { return std::atan2(x, -0.75L); }, 1e9},
          function{"pow", [](real x) { return std::pow(x, 2.5L); }, 1e9}};
}
inline constexpr int function_count = 25;

template <class T>
std::vector<T> arguments() {
  std::vector<T> x{0, 0.5, 1, 1.5, 2.5, -0.5, -1, -87.3, 88.7, INFINITY, -INFINITY, NAN};
  x.reserve(40000);
  for (const double edge : {-746.1, -745.1, -720.0, -708.3, -600.0, 600.0, 709.7, 709.8, 710.1})
    x.push_back(static_cast<T>(edge));  // of float64's exp
  std::mt19937 generator(1);
  std::uniform_real_distribution<T> uniform(-1, 1);
  for (int k = 1; k <= 3000; ++k) {
    x.push_back(uniform(generator));
    x.push_back(100 * uniform(generator));
    x.push_back(std::copysign(std::exp2(30 * uniform(generator)), uniform(generator)));
    x.push_back(static_cast<T>(k * 7 * pi / 2));  // where reducing the argument cancels most
  }
  return x;
}

/// The distance in units of the last place. Subnormal float32 results may be flushed.
template <class T>
real ulps(T got, real exact) {
  using limits = std::numeric_limits<T>;
  if (got == static_cast<T>(exact) || (std::isnan(got) && std::isnan(exact))) return 0;
  if (got == 0 && std::abs(exact) < limits::min()) return 0;
  const int exponent = std::max(std::ilogb(exact), limits::min_exponent - 1);
  const real distance = std::abs(got - exact) / std::scalbn(1.0L, exponent - limits::digits + 1);
  return std::isnan(distance) ? HUGE_VALL : distance;
}

/// `got(k, f)` is function number f of `x[k]`.
template <class T, class Got>
void check_bounds(const std::vector<T>& x, const Got& got) {
  int f = 0;
  for (const auto& [name, exact, largest] : functions()) {
    const bool rounds = name == "floor" || name == "ceil" || name == "round";
    const real growth = name == "exp" && sizeof(T) == 4 ? 2 : 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const bool finite = std::isfinite(x[k]);
      if (finite && std::abs(x[k]) > largest) continue;
      const real bound = rounds ? 0 : 4 + (finite ? growth * std::abs(x[k]) : 0);
      const real error = ulps<T>(got(k, f), exact(x[k]));
      EXPECT_LE(error, bound) << name << "(" << std::setprecision(17) << x[k]
                              << ") = " << got(k, f);
      if (error > bound) break;
    }
    ++f;
  }
  EXPECT_EQ(f, function_count);
}

}  // namespace exact_math
