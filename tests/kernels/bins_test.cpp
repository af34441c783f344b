// block::private_bins, and both sides of the thresholds of the scatters' planners.
#include "../scatters.hpp"
#include "../thresholds.hpp"

namespace {

using Bins = executor_test;
using testing::UnorderedElementsAre;

constexpr int own_bins = 100;
constexpr int own_threads = 64;

/// Each block writes two rows: one of single bins, and one of windows.
__global__ void __launch_bounds__(own_threads)
    fill_own_bins(tf::view<const float> x, index_t width, tf::matrix_view<float> rows) {
  const index_t i = tf::block::thread_in_grid();
  const float own = i < x.size() ? x[i] : -1;
  tf::block::private_bins<float, own_bins, own_threads> bins;
  bins.add(own, own);
  bins.flush([&](int bin, float total) { rows(blockIdx.x, bin) = total; });
  bins.add_window(own, i < x.size() ? width : 0,
                  [&](index_t bin) { return ramp{own_bins, width}(own, bin); });
  bins.flush([&](int bin, float total) { rows(blockIdx.x, own_bins + bin) = total; });
}

TEST_F(Bins, PrivateBinsInAUsersKernel) {
  const auto x = random_between<float>(150, -30, 110, 1);
  for (const index_t width : {0, 1, 5, 16, 17, 70, 500}) {
    constexpr index_t blocks = 3;
    array<float> subtotals(blocks * 2 * own_bins);
    const auto rows = tf::matrix(subtotals, blocks, index_t{2} * own_bins);
    tf::launch<own_threads>(executor, blocks, fill_own_bins, x, width, rows);
    const auto totals = rows_of<float>(tf::transpose(rows));
    std::vector<float> singles(own_bins);
    std::vector<float> windows(own_bins);
    tf::histogram(tf::reference{}, tf::zip(x, x), singles, tf::even_edges(0, own_bins));
    tf::scatter_windows(tf::reference{}, x, windows, itself{}, width, ramp{own_bins, width});
    EXPECT_TRUE(tf::compare(std::span(totals).first(own_bins), singles));
    EXPECT_TRUE(tf::compare(std::span(totals).last(own_bins), windows)) << width;
  }
}

tf::plan plan_of_ramps(index_t count, index_t bins, index_t width) {
  const array<float> x(1);
  std::vector<float> output(bins);
  return tf::scatter_windows(tf::plan_only{executor}, tf::view(x.data(), count, 0), output,
                             itself{}, width, ramp{bins, width});
}

TEST_F(Bins, WindowsCrossEveryThreshold) {
  const auto layout = [](const tf::plan& plan) { return std::pair(kernel_of(plan), plan.threads); };
  const auto layouts = cross_thresholds(
      40, many_bins, [&](index_t bins) { return layout(plan_of_ramps(500, bins, 40)); },
      [](index_t bins) { check_ramps(500, bins, 40); });
  EXPECT_GE(layouts.size(), 4);
  EXPECT_EQ(layouts.begin()->first, "private, long");
  EXPECT_EQ(layouts.rbegin()->first, "sorted");
  EXPECT_THAT(cross_thresholds(
                  1, 99, [](index_t width) { return kernel_of(plan_of_ramps(500, 99, width)); },
                  [](index_t width) { check_ramps(500, 99, width); }),
              UnorderedElementsAre("private, few", "private, short", "private, long"));
}

TEST_F(Bins, FewBinsHaveCopiesForTheLanes) {
  for (const index_t width : {1, 3}) {
    const auto layout = [&](index_t bins) {
      const tf::plan plan = plan_of_ramps(3000, bins, width);
      return std::pair(kernel_of(plan), plan.shared_bytes / plan.threads * index_t{8} / bins);
    };
    const auto layouts =
        cross_thresholds(33, 700, layout, [&](index_t bins) { check_ramps(3000, bins, width); });
    EXPECT_EQ(layouts.begin()->first, "private, few");
    EXPECT_EQ(layouts.rbegin()->first, "private, short");
  }
  // Enough for each block to flush more than once.
  const index_t count = 80 * tf::detail::facts_of(0).resident_threads();
  const auto x = random_between<float>(count, -1, 301, 8);
  EXPECT_EQ(kernel_of(check_histogram<float>(tf::zip(x, x), 299, tf::even_edges(0, 300))),
            "private, few");
}

TEST_F(Bins, CountsCrossEveryThreshold) {
  const auto boxes = [](index_t bins, index_t width) {
    const auto x = random_between<float>(5000, -double(width), double(bins), 2);
    return check_windows<float>(x, bins, itself{}, width, tf::box{1});
  };
  const auto kernel = [&](index_t bins) { return kernel_of(boxes(bins, 3)); };
  EXPECT_THAT(cross_thresholds(3, many_bins, kernel, kernel),
              UnorderedElementsAre("counts", "cached counts"));
  for (const index_t width : {128, 129}) boxes(1000, width);
}

TEST_F(Bins, NarrowWindowsInManyBinsAreAddedExactly) {
  const auto kernel = [](index_t width) { return kernel_of(check_ramps(3000, many_bins, width)); };
  EXPECT_THAT(cross_thresholds(1, 16, kernel, kernel), UnorderedElementsAre("exact", "sorted"));
  EXPECT_EQ(kernel_of(plan_of_ramps(3000, 100 * many_bins, 1)), "sorted");
}

TEST_F(Bins, ExactSumsSpanEveryExponent) {
  using limits = std::numeric_limits<float>;
  const std::vector<std::vector<float>> terms{{limits::max(), 1, -limits::max()},
                                              {limits::max(), limits::max()},
                                              {limits::denorm_min(), limits::min(), -0.0F},
                                              {infinity, 1, infinity},
                                              {-infinity, 1},
                                              {infinity, -infinity},
                                              {not_a_number, 1},
                                              std::vector<float>(5000, -0.1F)};
  array<float> places, weights;
  std::vector<float> expected{1,
                              infinity,
                              limits::min() + limits::denorm_min(),
                              infinity,
                              -infinity,
                              not_a_number,
                              not_a_number,
                              static_cast<float>(5000 * double{-0.1F})};
  for (std::size_t bin = 0; bin < terms.size(); ++bin) {
    places.insert(places.end(), terms[bin].size(), static_cast<float>(bin));
    weights.insert(weights.end(), terms[bin].begin(), terms[bin].end());
  }
  for (int exponent = -126; exponent < 127; ++exponent) {
    places.insert(places.end(), 2, static_cast<float>(expected.size()));
    weights.insert(weights.end(), {std::ldexp(1.25F, exponent), std::ldexp(-1.0F, exponent + 1)});
    expected.push_back(std::ldexp(-0.75F, exponent));
  }
  expected.resize(many_bins);
  const auto sums = results_of<float>(many_bins, [&](auto on, auto& out) {
    EXPECT_EQ(
        kernel_of(tf::histogram(on, tf::zip(places, weights), out, tf::even_edges(0, many_bins))),
        "exact");
  });
  EXPECT_TRUE(std::ranges::equal(
      sums, expected, [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }));

  const auto x = random_between<float>(3000, 0, 900, 6);
  const auto integers = random_array<std::int32_t>(3000, 7);
  EXPECT_EQ(kernel_of(check_histogram<std::int32_t>(tf::zip(x, integers), many_bins,
                                                    tf::even_edges(0, many_bins))),
            "exact");
}

TEST_F(Bins, LentScratchIsAsLargeAsThePlanSays) {
  for (const index_t bins : {index_t{99}, many_bins}) {
    const auto x = random_between<float>(3000, 0, double(bins), 5);
    array<float> y(bins, -1);
    const auto bytes = static_cast<std::size_t>(plan_of_ramps(3000, bins, 40).scratch_bytes);
    array<char> scratch(bytes + 1, 'x');
    const auto call = [&](std::size_t lent) {
      tf::scatter_windows(tf::gpu{nullptr, scratch.data(), lent}, x, y, itself{}, 40,
                          ramp{bins, 40});
      finish();
    };
    expect_error([&] { call(bytes - 1); }, "but this call needs " + std::to_string(bytes));
    EXPECT_THAT(y, testing::Each(-1));
    call(bytes);
    EXPECT_EQ(scratch.back(), 'x');
    EXPECT_TRUE(tf::compare(y, windows_of<float>(x, bins, itself{}, 40, ramp{bins, 40})));
  }
}

TEST_F(Bins, ItemsComeInSeveralRunsAndBatches) {
#ifdef EMULATOR_TSAN
  GTEST_SKIP() << "skipped: too long under the sanitizer; the plain emulator runs it";
#endif
  index_t count = 1000;
  while (plan_of_ramps(count, many_bins, 9).split < 3) count += count / 2;
  const auto x = random_between<float>(count, -2, many_bins, 3);
  EXPECT_EQ(check_ramps(x, many_bins, 9).split, 3);
  EXPECT_EQ(kernel_of(check_ramps(x, many_bins, 2)), "exact");
  check_windows<float>(x, many_bins, itself{}, 2, tf::box{1});
  const auto crowded = random_between<float>(count, -2, 2000, 4);
  for (const index_t width : {16, 17})
    EXPECT_GT(count, 64 * check_ramps(crowded, 2000, width).grid);
}

}  // namespace
