// Fourier sums through a grid, and with several axes, against the reference.
#include <tilefold/fourier.hpp>
#include <tilefold/near.hpp>  // no name may clash with one of these
#include <tilefold/scatter.hpp>

#include "../harness.hpp"

namespace {

using Nufft = executor_test;
constexpr auto by_grid = tf::fourier_method::nufft;

template <class Point>
array<Point> points_in(index_t count, double start, double span, unsigned seed) {
  array<Point> points = random_array<Point>(count, seed);
  for (Point& point : points) point = start + span / 2 * (point + 1.0);
  return points;
}

/// Bounds ‖result - exact‖ / ‖exact‖ by the tolerance, or else by the manual's accuracy.
template <class Out, class Values, class Times, class Frequencies>
tf::plan check_grid(const Values& values, const Times& times, const Frequencies& frequencies,
                    const tf::fourier_options& options = {.method = by_grid}) {
  const auto count = static_cast<index_t>(frequencies.size());
  guarded<Out> actual(count);
  const tf::plan plan = tf::fourier_sum(executor, values, times, frequencies, actual, options);
  finish();
  std::vector<decltype(Out{} * 1.0)> exact(count);
  tf::fourier_sum(tf::reference{}, values, times, frequencies, exact);
  constexpr double own = std::is_same_v<tf::detail::scalar_of<Out>, float> ? 1e-6 : 4e-15;
  EXPECT_LT(tf::compare(actual, exact).error, std::max(options.tol, own)) << plan;
  return plan;
}

template <class T, class Point, class Grid>
void check_each_kind(const Grid& grid, double span) {
  using number = tf::vec<T, 2>;
  const auto times = points_in<Point>(300, 2460000.5, span, 1);
  const auto frequencies = points_in<Point>(200, 3, 2, 2);
  for (const double tol : {0.0, std::is_same_v<T, float> ? 1e-3 : 1e-9}) {
    const auto check = [&](const auto& when, const auto& rates) {
      const auto values = random_array<number>(when.size(), 3);
      EXPECT_STREQ(check_grid<number>(values, when, rates, {tol, by_grid}).kernel,
                   "non-uniform FFT");
    };
    check(times, grid);
    check(grid, frequencies);
    check(times, frequencies);
  }
}

TEST_F(Nufft, OneAxis) {
  check_each_kind<float, double>(tf::even(-1.7, 0.0071, 301), 200);
  check_each_kind<double, double>(tf::even(2460000.5, -0.3, 300), 200);
}

TEST_F(Nufft, TwoAxes) {
  check_each_kind<float, tf::vec<double, 2>>(
      tf::even_grid(tf::even(-1.7, 0.3, 31), tf::even(5, -0.1, 8)), 5);
}

TEST_F(Nufft, ThreeAxes) {
  check_each_kind<double, tf::vec<double, 3>>(
      tf::even_grid(tf::even(-1.7, 0.3, 9), tf::even(5, -0.1, 1), tf::even(0, 0.2, 12)), 0.3);
}

TEST_F(Nufft, SeveralAxesDirectlyAndAsADft) {
  using number = tf::vec<float, 2>;
  const auto image = random_array<number>(60, 1);
  const auto pixels = tf::even_grid(tf::even(3, 1, 6), tf::even(0, 0.5, 10));
  const auto bins = tf::even_grid(tf::even(0, 0.125, 8), tf::even(0.5, -0.125, 10));
  EXPECT_THAT(check_grid<number>(image, pixels, bins, {}).reason, testing::HasSubstr("DFT"));
  EXPECT_STREQ(
      check_grid<number>(image, pixels, points_in<tf::vec<double, 2>>(40, 0, 9, 2), {}).kernel,
      "phases");
}

TEST_F(Nufft, ComputedSequencesAndARealOutputThatIsAddedTo) {
  const auto values = random_array<double>(400, 1);
  const auto frequencies = tf::even(0.1, 0.003, 200);
  check_grid<float>(values, random_array<float>(400, 2), frequencies);
  array<float> total(200, 1);
  tf::fourier_sum(executor, values, tf::indices(400), frequencies, tf::add_to(total),
                  {0.1, by_grid});
  finish();
  std::vector<double> exact(200, 1);
  tf::fourier_sum(tf::reference{}, values, tf::indices(400), frequencies, tf::add_to(exact));
  EXPECT_LT(tf::compare(total, exact).error, 1e-6);
}

TEST_F(Nufft, SpansTooLargeForAGridGiveADirectSum) {
  using number = tf::vec<float, 2>;
  const auto values = random_array<number>(100, 1);
  for (const double tol : {0.0, 1e-4})
    check_grid<number>(values, points_in<double>(100, 0, 1e9, 2), points_in<double>(90, 0, 1e3, 3),
                       {tol, by_grid});
}

TEST_F(Nufft, CrowdedPointsKeepTheirAccuracyAndTheirBits) {
  using number = tf::vec<float, 2>;
  const index_t count = emulated ? 3000 : 100000;
  const auto values = random_array<number>(count, 1);
  const auto times = points_in<double>(count, 0.3, 1e-4, 2);
  const auto frequencies = tf::even(0, 1, 50);
  check_grid<number>(values, times, frequencies);
  const auto run = [&] {
    return results_of<number>(50, [&](auto on, auto& out) {
      tf::fourier_sum(on, values, times, frequencies, out, {.method = by_grid});
    });
  };
  EXPECT_EQ(run(), run());
}

TEST_F(Nufft, ResultsThatCancelAreComputedAgain) {
  using number = tf::vec<double, 2>;
  array<number> values = random_array<number>(256, 1);
  array<double> times(256);
  for (int j = 0; j < 256; ++j) {
    values[j][0] += j % 2 == 0 ? 1e6 : -1e6;
    times[j] = j / 256.0;
  }
  check_grid<number>(values, times, tf::even(-40, 1, 80), {1e-5, by_grid});
}

TEST_F(Nufft, NaNPropagates) {
  using number = tf::vec<float, 2>;
  const array<number> values(100, number{1, 1});
  const auto good = points_in<double>(100, 0, 1, 1);
  auto bad = good;
  bad[7] = HUGE_VAL;
  const auto nans = [&](const auto& times, const auto& frequencies) {
    const auto sums = results_of<number>(100, [&](auto on, auto& out) {
      tf::fourier_sum(on, values, times, frequencies, out, {.method = by_grid});
    });
    return std::ranges::count_if(sums, [](number x) { return std::isnan(x[0]); });
  };
  EXPECT_EQ(nans(bad, good), 100);
  EXPECT_EQ(nans(bad, tf::even(0, 0.3, 100)), 100);
  EXPECT_EQ(nans(good, bad), 1);
  EXPECT_EQ(nans(tf::even(0, 0.3, 100), bad), 1);
}

TEST_F(Nufft, IsPlannedForLargeSumsAlone) {
  const auto kernel_for = [](index_t count, const tf::fourier_options& options) {
    using number = tf::vec<float, 2>;
    const array<number> values(count);
    const array<double> times(count);
    array<number> sums(count);
    return tf::fourier_sum(tf::plan_only{executor}, values, times, tf::even(0, 0.3, count), sums,
                           options)
        .kernel;
  };
  EXPECT_STREQ(kernel_for(100000, {}), "non-uniform FFT");
  EXPECT_STREQ(kernel_for(100000, {.method = tf::fourier_method::direct}), "even frequencies");
  EXPECT_STREQ(kernel_for(50, {}), "even frequencies");
  expect_error([&] { kernel_for(50, {.tol = -1}); }, "tol must be at least 0 and below 1");
}

}  // namespace
