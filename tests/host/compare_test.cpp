// `compare`, which the other tests lean on.
#include "../harness.hpp"

namespace {

TEST(Compare, CountsAndFindsTheWorst) {
  const std::vector<float> expected{1, 2, 3, 4};
  const tf::comparison found = tf::compare(std::vector<float>{1, 2.5, 3.000001F, 6.5}, expected);
  EXPECT_FALSE(found);
  EXPECT_EQ(testing::PrintToString(found),
            "2 of 4 differ; error 0.47; worst at [3]: 6.5, expected 4");
  EXPECT_EQ(testing::PrintToString(tf::compare(expected, expected)), "0 of 4 differ");
}

TEST(Compare, AVectorCountsOnce) {
  const tf::comparison found =
      tf::compare(std::vector<point>{{1, 1, 1}, {2, 9, 1}}, std::vector<point>(2, {1, 1, 1}));
  EXPECT_EQ(found.differing, 1);
  EXPECT_EQ(found.worst_index, 1);
  EXPECT_EQ(found.worst_component, 1);
}

TEST(Compare, NanAndInfinityMatchOnlyThemselves) {
  const std::vector<float> odd{not_a_number, infinity, -infinity};
  EXPECT_TRUE(tf::compare(odd, odd));
  EXPECT_EQ(tf::compare(odd, std::vector<float>{1, -infinity, not_a_number}).differing, 3);
  EXPECT_EQ(tf::compare(std::vector<float>(3), odd).differing, 3);
}

TEST(Compare, IntegersMustBeEqual) {
  EXPECT_FALSE(tf::compare(std::vector{(1LL << 62) + 1}, std::vector{1LL << 62}));
}

TEST(Compare, Tolerances) {
  const std::vector<double> expected{100, 100, 0};
  const std::vector<double> actual{101, 100, 0.5};
  EXPECT_EQ(tf::compare(actual, expected).differing, 2);
  EXPECT_TRUE(tf::compare(actual, expected, {.relative = 0.01}));
  EXPECT_EQ(tf::compare(actual, expected, {.relative = 0.02, .absolute = 0}).worst_index, 2);
  expect_error([&] { tf::compare(actual, expected, {.relative = -1}); }, "relative is -1");
  expect_error([&] { tf::compare(actual, std::vector<double>(2)); },
               "actual has 3 elements, but expected has 2");
}

}  // namespace
