// What only the CPU executor does with scatters and Fourier sums: tasks.
#include <tilefold/fourier.hpp>

#include "../scatters.hpp"

namespace {

using complex_float = tf::vec<float, 2>;

TEST(Cpu, ScattersHaveTheSameBitsOnAnyNumberOfThreads) {
  for (const index_t bins : {index_t{50}, many_bins}) {
    const auto x = random_between<float>(60000, -9, double(bins), 1);
    for (const index_t width : {3, 40}) {
      const auto on = [&](int threads) {
        std::vector<double> y(bins);
        const auto wave = [](float v, index_t bin) { return tf::sin(double{v} * int(bin)); };
        const tf::plan plan = tf::scatter_windows(tf::cpu{threads}, x, y, itself{}, width, wave);
        EXPECT_TRUE(threads == 1 || plan.threads > 1) << plan;
        return y;
      };
      for (const int threads : {2, 7}) EXPECT_EQ(on(threads), on(1));
    }
  }
}

TEST(Cpu, Float64BinsAreNoLongChain) {
  const auto tenth = [](index_t) { return 0.1; };
  const auto zero = [](index_t) { return 0; };
  EXPECT_NEAR(histogram_of<double>(tf::indices(1 << 22), 1, tf::even_edges(0, 1), zero, tenth)[0],
              0.1 * (1 << 22), 1e-7);
}

/// A call takes this path from 2^30 bins on, which is more memory than a test should use.
TEST(Cpu, BinsWith64BitNumbers) {
  const auto x = random_between<float>(3000, -50, 500, 2);
  for (const index_t width : {3, 40}) {
    std::vector<float> y(500);
    const tf::detail::scatter_job<tf::view<const float>, itself, tf::detail::window_rule, ramp,
                                  float>
        job{x, {}, {500, width}, {500, width}, {y, false}};
    tf::detail::scatter_on_cpu<index_t>(job, {2, false});
    EXPECT_EQ(y, windows_of<float>(x, 500, itself{}, width, ramp{500, width}));
  }
}

TEST(Cpu, FourierSumsHaveTheSameBitsOnAnyNumberOfThreads) {
  const auto x = random_array<float>(20000, 3);
  const auto axis = random_array<double>(20000, 4);
  for (const auto& [n, m] : {std::pair{20000, 300}, {20000, 30}, {40, 20000}}) {
    const auto on = [&](int threads) {
      std::vector y(3, std::vector<complex_float>(m));
      const auto values = std::span(x).first(n);
      const auto times = std::span(axis).first(n);
      const auto frequencies = std::span(axis).last(m);
      tf::fourier_sum(tf::cpu{threads}, values, tf::even(0, 1, n), frequencies, y[0]);
      tf::fourier_sum(tf::cpu{threads}, values, times, tf::even(0, 1, m), y[1]);
      tf::fourier_sum(tf::cpu{threads}, values, times, frequencies, y[2]);
      return y;
    };
    for (const int threads : {2, 7}) EXPECT_EQ(on(threads), on(1));
  }
}

TEST(Cpu, GridsHaveTheSameBitsOnAnyNumberOfThreads) {
  constexpr index_t count = 200000;
  const auto values = random_array<float>(count, 3);
  const auto axis = random_array<double>(count, 4);
  const auto points = random_array<tf::vec<double, 2>>(count, 5);
  const auto on = [&](int threads) {
    std::vector y(3, std::vector<complex_float>(count));
    const auto grid = tf::even_grid(tf::even(0, 1, 400), tf::even(0, 1, count / 400));
    tf::fourier_sum(tf::cpu{threads}, values, axis, tf::even(0, 0.1, count), y[0]);
    tf::fourier_sum(tf::cpu{threads}, values, grid, points, y[1]);
    tf::fourier_sum(tf::cpu{threads}, values, points, points, y[2]);
    return y;
  };
  EXPECT_TRUE(on(3) == on(1));
}

TEST(Cpu, FewSamplesAtManyEvenFrequencies) {
  for (const index_t n : {2, 3, 5, 48, 49, 96, 97}) {
    const auto x = random_array<float>(n, 5);
    const auto times = random_array<double>(n, 6);
    const auto frequencies = tf::even(-170, 0.71, 1029);
    std::vector<tf::vec<double, 2>> exact(1029);
    tf::fourier_sum(tf::reference{}, x, times, frequencies, exact);
    std::vector<complex_float> dense(1029), added(1029), spread(2058);
    const tf::view second(spread.data(), 1029, 2);
    EXPECT_STREQ(tf::fourier_sum(tf::cpu{}, x, times, frequencies, dense).kernel,
                 "even frequencies");
    tf::fourier_sum(tf::cpu{}, x, times, frequencies, second);
    for (int run = 0; run < 2; ++run)
      tf::fourier_sum(tf::cpu{}, x, times, frequencies, tf::add_to(added));
    EXPECT_LT(tf::compare(dense, exact).error, 1e-6) << n;
    for (index_t k = 0; k < 1029; ++k) {
      ASSERT_EQ(second[k], dense[k]);
      ASSERT_EQ(added[k], dense[k] + dense[k]);
    }
  }
}

}  // namespace
