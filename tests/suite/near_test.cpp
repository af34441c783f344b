// reduce_near.
#include "../near.hpp"

namespace {

using Near = executor_test;

constexpr bool on_gpu = std::same_as<decltype(executor), const tf::gpu>;
/// Enough to repay a tree.
constexpr index_t many_points = !on_gpu ? 4201 : emulated ? 6001 : 60001;
constexpr std::string_view tree_kernel = on_gpu ? "near" : "tree";

/// The reference takes only the first targets, among which are the hard ones.
template <class T, class Near, class... Fold>
tf::plan check_near(const array<point>& targets, const array<point>& points, const Near& near,
                    const Fold&... fold) {
  const auto weights = random_array<float>(std::ssize(points), 3);
  const auto sources = tf::zip(points, weights);
  guarded<T> found(std::ssize(targets));
  const tf::plan plan =
      tf::reduce_near(executor, targets, sources, found, near, heavy_source{}, fold...);
  finish();
  std::vector<T> expected(std::min<std::size_t>(targets.size(), emulated ? 120 : 1000));
  tf::reduce_near(tf::reference{}, std::span(targets.data(), expected.size()), sources, expected,
                  near, heavy_source{}, fold...);
  const auto compared = tf::compare(std::span(found.data(), expected.size()), expected);
  EXPECT_TRUE(compared) << compared << "\n" << plan;
  return plan;
}

TEST_F(Near, TheReferenceOnALine) {
  const std::vector<double> x{0, 1, 2, 9, 31, std::nan(""), HUGE_VAL};
  const auto tallies = [&](const auto& near) {
    std::vector<tally> out(x.size());
    tf::reduce_near(tf::reference{}, x, x, out, near, squared_distance{}, index_tally{});
    return out;
  };
  using all = std::vector<tally>;
  EXPECT_EQ(tallies(tf::radius(2, 10)),
            (all{{4, 8}, {4, 7}, {3, 7}, {2, 3}, {4, 7}, {0, 0}, {0, 0}}));
  EXPECT_EQ(tallies(tf::nearest<2>()),
            (all{{2, 1}, {2, 1}, {2, 3}, {2, 5}, {2, 7}, {0, 0}, {0, 0}}));
  EXPECT_EQ(tf::wrap(point{9, -7, 40}, point{10, 4, infinity}), (point{-1, 1, 40}));
}

TEST_F(Near, WithinARadius) {
  const auto points = hard_points(many_points, 1);
  const auto near = tf::radius(0.125, near_box);  // at which some pairs lie exactly
  EXPECT_EQ(check_near<float>(points, points, near).kernel, tree_kernel);
  EXPECT_EQ(check_near<tally>(hard_points(many_points, 2), points, near, index_tally{}).kernel,
            tree_kernel);
}

TEST_F(Near, TheNearest) {
  EXPECT_EQ(check_near<tally>(hard_points(many_points, 2), hard_points(many_points, 1),
                              tf::nearest<5>(near_box), index_tally{})
                .kernel,
            tree_kernel);
}

TEST_F(Near, SmallCallsVisitAllPairs) {
  const auto points = hard_points(150, 1);
  for (const int count : {0, 7, 150}) {
    const array<point> few(points.begin(), points.begin() + count);
    EXPECT_THAT(check_near<tally>(points, few, tf::radius(0.5, near_box), index_tally{}).reason,
                testing::HasSubstr("too few pairs"));
    check_near<tally>(points, few, tf::nearest<5>(near_box), index_tally{});
  }
}

#ifndef TILEFOLD_KERNELS
TEST_F(Near, DataThatDefeatsTheTree) {
  const array<point> equal(many_points);
  const auto points = hard_points(many_points, 1);
  for (const tf::plan& plan :
       {check_near<tally>(equal, equal, tf::nearest<5>(near_box), index_tally{}),
        check_near<tally>(points, points, tf::radius(HUGE_VAL, near_box), index_tally{})})
    EXPECT_STREQ(plan.reason, "the data defeats a tree");
}

TEST_F(Near, AnyNumberOfThreadsGivesTheSameBits) {
  const auto points = hard_points(many_points, 1);
  const auto weights = random_array<float>(many_points, 3);
  const auto sums = [&](int threads) {
    std::vector<float> out(many_points);
    tf::reduce_near(tf::cpu{threads}, points, tf::zip(points, weights), out,
                    tf::radius(0.2, near_box), heavy_source{});
    return out;
  };
  EXPECT_EQ(sums(1), sums(3));
}
#endif

TEST_F(Near, BadArguments) {
  const array<point> points(4);
  const array<float> weights(4);
  const auto call = [&](index_t results, double r, point box) {
    return [&, results, r, box] {
      array<float> out(results);
      tf::reduce_near(executor, points, tf::zip(points, weights), out, tf::radius(r, box),
                      heavy_source{});
    };
  };
  expect_error(call(4, -1, near_box), "radius must be 0 or more, but is -1");
  expect_error(call(4, std::nan(""), near_box), "radius must be 0 or more, but is nan");
  expect_error(call(4, 1, {1, -2, 1}), "side of the box must be 0 or more, but is -2");
  expect_error(call(3, 1, near_box), "reduce_near: output has 3 elements, but targets has 4");
}

}  // namespace
