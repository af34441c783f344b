// The CPU executor on one and two threads, beside the plain scalar loop.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <iostream>
#include <tilefold/fourier.hpp>
#include <tilefold/scatter.hpp>
#include <vector>

#include "workloads.hpp"

namespace {

/// The median of 9 runs, in nanoseconds. It throws unless they leave `expected` in `y`.
template <class T>
double time_checked(std::vector<T>& y, const std::vector<T>& expected, const tf::tolerance& allowed,
                    const std::function<void()>& run) {
  std::ranges::fill(y, tf::detail::filled<T>(-1));
  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    run();
    time =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  if (!tf::compare(y, expected, allowed)) throw std::runtime_error("a timed output is wrong");
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// `call(executor, y)` and `plain_loop(y)` each sum `terms` terms into `results` results. The loop
/// gets them as zeros, and may be less accurate.
template <class T, class Call, class Loop>
void bench(const char* name, index_t results, index_t terms, const Call& call,
           const Loop& plain_loop) {
  std::vector<T> expected(results);
  std::vector<T> y(results);
  call(tf::reference{}, expected);
  const auto rate = [&](const tf::tolerance& allowed, const std::function<void()>& run) {
    return static_cast<double>(terms) / time_checked(y, expected, allowed, run);
  };
  const double scalar = rate({.relative = 1e-2}, [&] {
    std::ranges::fill(y, T{});
    plain_loop(y);
  });
  const tf::tolerance allowed{.relative = std::is_integral_v<T> ? 1e-3 : 1e-5};  // fused or not
  const double one = rate(allowed, [&] { call(tf::cpu{1}, y); });
  const double two = rate(allowed, [&] { call(tf::cpu{2}, y); });
  std::printf("%-36s %8.2f  %10.2f  %11.2f  %10.1f  %7.2f\n", name, scalar, one, two, one / scalar,
              two / one);
}

void bench_rows(index_t rows, index_t columns) {
  const auto x = random_floats(rows * columns, 1, 10);
  bench<float>(
      "C1  R1, 64000 x 128", rows, rows * columns,
      [&](auto on, auto& y) { tf::reduce_rows(on, tf::matrix(x, rows, columns), y, exp_sin{}); },
      [&](auto& y) {
        for (index_t i = 0; i < rows; ++i) {
          float total = 0;
          for (index_t j = 0; j < columns; ++j) total += std::exp(std::sin(x[i * columns + j]));
          y[i] = total;
        }
      });
}

void bench_pairs(index_t count) {
  const auto p = random_points(count);
  const auto weights = random_floats(count, 4, 1);
  bench<float>(
      "C1  P1, 4096 x 4096", count, count * count,
      [&](auto on, auto& y) {
        tf::reduce_pairs(on, p, tf::zip(p, weights), y, weighted_gaussian{});
      },
      [&](auto& y) {
        for (index_t i = 0; i < count; ++i) {
          float total = 0;
          for (index_t j = 0; j < count; ++j)
            total += weights[j] * std::exp(-tf::sqdist(p[i], p[j]));
          y[i] = total;
        }
      });
}

void bench_table(index_t rows, index_t columns) {
  const psi<true> costly{64};
  bench<float>(
      "T1  16384 x 256, psi of 64 sines", rows * columns, rows * columns,
      [&](auto on, auto& y) {
        tf::tabulate(on, tf::generate<float>(rows, costly), tf::generate<float>(columns, sine{}), y,
                     product{});
      },
      [&](auto& y) {
        for (index_t i = 0; i < rows; ++i) {
          const float value = costly(i);
          for (index_t j = 0; j < columns; ++j) y[i * columns + j] = value * sine{}(j);
        }
      });
}

template <class F>
void bench_scan(const char* name, index_t rows, index_t columns, F f) {
  const auto x = random_floats(rows * columns, 1, 10);
  bench<float>(
      name, rows * columns, rows * columns,
      [&](auto on, auto& y) { tf::scan_rows(on, tf::matrix(x, rows, columns), y, f); },
      [&](auto& y) {
        for (index_t i = 0; i < rows; ++i) {
          float total = 0;
          for (index_t k = i * columns; k < (i + 1) * columns; ++k) y[k] = total += f(x[k]);
        }
      });
}

void bench_boxes(index_t count) {
  std::vector<place> a(count), b(count);
  for (index_t k = 0; k < count; ++k) {
    a[k] = random_place(k);
    b[k] = random_place(count + k);
  }
  bench<echo>(
      "W1  2^20 boxes", few_bins, count * pulse_width,
      [&](auto on, auto& y) {
        tf::scatter_windows(on, tf::zip(a, b), y, by_distance{}, pulse_width,
                            tf::box{echo_value()});
      },
      [&](auto& y) {
        for (index_t k = 0; k < count; ++k) {
          const int first = by_distance{}(a[k], b[k]);
          for (int bin = first; bin < std::min(first + pulse_width, few_bins); ++bin)
            y[bin] += echo_value();
        }
      });
}

void bench_pulses(const char* name, index_t count, int bins) {
  const auto x = random_floats(count, 1, static_cast<float>(bins));
  bench<float>(
      name, bins, count * pulse_width,
      [&](auto on, auto& y) {
        tf::scatter_windows(on, x, y, centred{pulse_width}, pulse_width, gaussian_pulse{});
      },
      [&](auto& y) {
        for (const float centre : x) {
          const int first = static_cast<int>(std::floor(centred{pulse_width}(centre)));
          for (int bin = std::max(first, 0); bin < std::min(first + pulse_width, bins); ++bin) {
            const float offset = static_cast<float>(bin) - centre;
            y[bin] += std::exp(offset * offset * (-0.5F / 64));
          }
        }
      });
}

void bench_distances(index_t count) {
  const auto p = random_points(count);
  bench<index_t>(
      "W4  4096 x 4096 distances", few_bins, count * count,
      [&](auto on, auto& y) {
        tf::histogram(on, tf::all_pairs(p, p), y, tf::even_edges(0, diagonal), distance{});
      },
      [&](auto& y) {
        for (const point& a : p) {
          for (const point& b : p)
            ++y[static_cast<int>(tf::dist(a, b) * float{few_bins / diagonal})];
        }
      });
}

void bench_fourier(index_t n) {
  using number = tf::vec<float, 2>;
  auto x = random_floats(n, 1, 2);
  std::vector<double> whole(n), given(n), fractions(n);
  for (index_t k = 0; k < n; ++k) {
    x[k] -= 1;
    whole[k] = static_cast<double>(k);
    given[k] = fine_uniform(k);
    fractions[k] = whole[k] / static_cast<double>(n);
  }
  const auto time = [&](const char* name, const auto& times, const auto& frequencies,
                        const auto&... axes) {
    bench<number>(
        name, n, n * n,
        [&](auto on, auto& y) {
          if constexpr (sizeof...(axes) == 0) {
            tf::fourier_sum(on, x, y);
          } else {
            tf::fourier_sum(on, x, axes..., y, {.method = tf::fourier_method::direct});
          }
        },
        [&](auto& y) {
          for (index_t k = 0; k < n; ++k) {
            for (index_t j = 0; j < n; ++j) {
              const double turns = frequencies[k] * times[j];
              const auto angle = static_cast<float>(-2 * M_PI * (turns - std::rint(turns)));
              y[k] += x[j] * number{std::cos(angle), std::sin(angle)};
            }
          }
        });
  };
  time("F1  DFT of 4096", whole, fractions);
  time("F2  4096 x 4096, even times", whole, given, tf::even(0, 1, n), given);
  time("F2  4096 x 4096, even frequencies", given, whole, given, tf::even(0, 1, n));
  time("F3  4096 x 4096, given axes", whole, given, whole, given);
}

}  // namespace

int main() try {
  std::puts(
      "id  terms a nanosecond                 scalar  one thread  two threads  one/scalar  "
      "two/one");
  bench_rows(64000, 128);
  bench_pairs(4096);
  bench_table(16384, 256);
  bench_scan("S1  32000 x 128", 32000, 128, exp_sin{});
  bench_scan("S2  one row of 2^22", 1, 1 << 22, [](float x) { return x; });
  bench_boxes(1 << 20);
  bench_pulses("W2  2^19 pulses, 4096 bins", 1 << 19, few_bins);
  bench_pulses("W3  2^20 pulses, 2^22 bins", 1 << 20, 1 << 22);
  bench_distances(4096);
  bench_fourier(4096);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
