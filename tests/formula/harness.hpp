// What the formula tests share. They are compiled once, and the variable FORMULA_ON_GPU moves those
// that derive from `executor_test` to the GPU.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <random>
#include <sstream>
#include <tilefold/formula.hpp>

namespace tf = tilefold;
namespace formula = tilefold::formula;
using formula::type;
using testing::ElementsAre;
using testing::HasSubstr;
using tf::index_t;
using floats = std::vector<float>;
using doubles = std::vector<double>;
using integers = std::vector<index_t>;
/// Holds any result exactly.
using numbers = std::vector<long double>;

inline constexpr float inf = HUGE_VALF;

bool on_gpu();
formula::executor on();
/// The emulator is slow, so some tests give it less to do.
bool is_emulated();

class executor_test : public testing::Test {
 protected:
  void SetUp() override {
    if (on_gpu() && !is_emulated() && !formula::has_gpu())
      GTEST_SKIP() << "skipped: this machine has no GPU";
  }
};

class Device : public testing::Test {
 protected:
  void SetUp() override {
    if (!formula::has_gpu()) GTEST_SKIP() << "skipped: this machine has no GPU";
  }
};

struct result {
  type dtype;
  integers shape;
  numbers values;
};

/// Gives `call` outputs that start as garbage, and checks that it wrote nothing around them.
std::vector<result> results_of(const std::function<void(const formula::output&)>& call);

std::vector<result> reduced_all(std::string_view text, const formula::data& names,
                                const formula::reduce_options& options);
result reduced(std::string_view text, const formula::data& names,
               const formula::reduce_options& options = {});
result scanned(std::string_view text, const formula::data& names,
               const formula::scan_options& options = {});
result tabulated(std::string_view text, const formula::data& names = {},
                 const formula::tabulate_options& options = {});
result scattered(std::string_view text, const formula::data& names,
                 const formula::scatter_options& options);
result binned(std::string_view text, const formula::data& names,
              const formula::histogram_options& options);
/// Real and imaginary parts alternate.
result transformed(const formula::array& values, const formula::fourier_options& options = {});

/// Each value is within `tolerance * (1 + |wanted|)`, or is the same infinity or NaN.
testing::AssertionResult holds(const result& got, const numbers& wanted, double tolerance = 0);

/// The message of the `std::invalid_argument` that `call` must throw.
std::string refusal_of(const std::function<void()>& call);
#define REFUSAL(...) refusal_of([&] { __VA_ARGS__; })

/// Uniform in [-1, 1).
template <class T = float>
std::vector<T> random_reals(index_t count, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<T> uniform(-1, 1);
  std::vector<T> values(count);
  for (T& x : values) x = uniform(generator);
  return values;
}

template <class Items>
formula::array shaped(Items& items, integers shape, integers strides = {}) {
  return {items.data(), std::move(shape), std::move(strides)};
}
