// C1: the CPU executor on one and two threads, beside the plain scalar loop.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <iostream>
#include <vector>

#include "workloads.hpp"

namespace {

/// The median of 9 runs, in nanoseconds. It throws unless they leave `expected` in `y`.
double time_checked(std::vector<float>& y, const std::vector<float>& expected,
                    const std::function<void()>& run) {
  std::ranges::fill(y, NAN);
  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    run();
    time =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  if (!tf::compare(y, expected)) throw std::runtime_error("a timed output is wrong");
  std::ranges::sort(times);
  return times[times.size() / 2];
}

template <class Call, class Loop>
void bench(const char* name, index_t rows, index_t columns, const Call& call,
           const Loop& plain_loop) {
  std::vector<float> expected(rows);
  std::vector<float> y(rows);
  call(tf::reference{}, expected);
  const auto rate = [&](const std::function<void()>& run) {
    return static_cast<double>(rows * columns) / time_checked(y, expected, run);
  };
  const double scalar = rate([&] {
    for (index_t i = 0; i < rows; ++i) y[i] = plain_loop(i);
  });
  const double one = rate([&] { call(tf::cpu{1}, y); });
  const double two = rate([&] { call(tf::cpu{2}, y); });
  std::printf("C1  %-22s %8.2f  %10.2f  %11.2f  %10.1f  %7.2f\n", name, scalar, one, two,
              one / scalar, two / one);
}

void bench_rows(index_t rows, index_t columns) {
  std::vector<float> x(rows * columns);
  for (index_t k = 0; k < rows * columns; ++k) x[k] = 10 * uniform{1}(k);
  bench(
      "R1, 64000 x 128", rows, columns,
      [&](auto on, auto& y) { tf::reduce_rows(on, tf::matrix(x, rows, columns), y, exp_sin{}); },
      [&](index_t i) {
        float total = 0;
        for (index_t j = 0; j < columns; ++j) total += std::exp(std::sin(x[i * columns + j]));
        return total;
      });
}

void bench_pairs(index_t count) {
  std::vector<point> p(count);
  std::vector<float> weights(count);
  for (index_t k = 0; k < count; ++k) {
    p[k] = {uniform{1}(k), uniform{2}(k), uniform{3}(k)};
    weights[k] = uniform{4}(k);
  }
  bench(
      "P1, 4096 x 4096", count, count,
      [&](auto on, auto& y) {
        tf::reduce_pairs(on, p, tf::zip(p, weights), y, weighted_gaussian{});
      },
      [&](index_t i) {
        float total = 0;
        for (index_t j = 0; j < count; ++j) total += weights[j] * std::exp(-tf::sqdist(p[i], p[j]));
        return total;
      });
}

}  // namespace

int main() try {
  std::puts("id  terms a nanosecond       scalar  one thread  two threads  one/scalar  two/one");
  bench_rows(64000, 128);
  bench_pairs(4096);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
